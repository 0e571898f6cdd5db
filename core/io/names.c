/* Naming columns, and finding them by name. */
#include "io/cells.h"
#include "io/decimal.h"
#include "io/reader.h"
#include "io/units.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

/* The next character of UTF-8 text, in the form in which names are compared. */
static wint_t take_folded(const char **at, locale_t unicode) {
  char first = *(*at)++;
  if ((first & 0xC0) != 0xC0) return first == '_' ? ' ' : (unsigned char)lower(first);
  wint_t code = (unsigned char)first & ((first & 0x20) ? 0x0F : 0x1F);
  for (; (**at & 0xC0) == 0x80; ++*at) code = code << 6 | (**at & 0x3F);
  return unicode ? towlower_l(code, unicode) : code;
}

typedef enum likeness { UNLIKE, SHORTENED, DESCRIBED, WITH_REMARK, LOOSE, EXACT } likeness;

static bool has_wide_gap(const char *text) { return strstr(text, "  ") || strchr(text, '\t'); }

/* Whether the rest of a name, which starts after some blanks, is a unit or a description. */
static bool starts_description(const char *blanks, const char *rest) {
  if (strncmp(rest, "in ", 3) == 0 || strncmp(rest, "- ", 2) == 0) return true;
  size_t length = strcspn(rest, " \t");
  if (has_wide_gap(blanks) && (rest > blanks + 1 || *blanks == '\t')) return true;
  excerpt word = excerpt_of(rest);
  if (length < sizeof word.text) word.text[length] = '\0';
  /* "T min" is likelier to be a minimum than a time in minutes. */
  if (is_unit(word.text)) return !same_word(word.text, "min");
  return has_wide_gap(rest + length) || (rest[length] && may_be_unit(word.text));
}

static likeness compare(const char *name, const char *wanted, locale_t unicode) {
  if (strcmp(name, wanted) == 0) return EXACT;
  name += strspn(name, " \t");
  wanted += strspn(wanted, " \t");
  while (wanted[strspn(wanted, " \t")] != '\0')
    if (!*name || take_folded(&name, unicode) != take_folded(&wanted, unicode)) return UNLIKE;
  const char *rest = name + strspn(name, " \t");
  if (*rest == '\0') return LOOSE;
  if (strchr("([,", *rest)) return WITH_REMARK;
  /* Any other word may make it another quantity, as in "x error". */
  return rest > name && (strchr(rest, ',') || starts_description(name, rest)) ? DESCRIBED : UNLIKE;
}

/* A model that was fitted to "X m   metres east" still finds a plain "X". */
static likeness compare_both_ways(const char *name, const char *wanted, locale_t unicode) {
  likeness found = compare(name, wanted, unicode);
  return found == UNLIKE && has_wide_gap(wanted) && compare(wanted, name, unicode) ? SHORTENED
                                                                                   : found;
}

size_t cov_find_column(const cov_column *columns, size_t width, const char *name, size_t *index) {
  bool ascii = true;
  for (const char *at = name; *at; at++) ascii &= (*at & 0x80) == 0;
  locale_t unicode = ascii ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  likeness best = SHORTENED;
  size_t count = 0;
  for (size_t j = 0; j < width && best != EXACT; j++) {
    likeness found = compare_both_ways(columns[j].name, name, unicode);
    if (found > best) best = found, count = 0;
    if (found == best && count++ == 0) *index = j;
  }
  if (unicode) freelocale(unicode);
  return count;
}

cov_status find_asked(const cov_column *all, size_t width, const char *name, size_t *index,
                      cov_error *error) {
  size_t matches = cov_find_column(all, width, name, index);
  if (matches == 1) return COV_OK;
  if (matches == 0 && name[strspn(name, "0123456789")] == '\0') {
    *index = strtoul(name, NULL, 10) - 1;
    if (*index < width) return COV_OK;
  }
  SCRATCH(memory);
  const char *list = "";
  size_t listed = 0;
  for (; list && listed < width && strlen(list) < COV_MESSAGE_SIZE / 2; listed++)
    list = arena_format(&memory, "%s%s'%s'", list, listed ? ", " : "",
                        excerpt_of(all[listed].name).text);
  if (!list) return OUT_OF_MEMORY(error);
  return FAIL(error, COV_INVALID, "%s '%s'; the columns are %s%s",
              matches ? "several columns answer to" : "there is no column", excerpt_of(name).text,
              list, listed < width ? ", ..." : "");
}

static int by_name(const void *a, const void *b) {
  const cov_column *left = a, *right = b;
  int order = strcmp(left->name, right->name);
  return order ? order : left->position < right->position ? -1 : 1;
}

static int is_named(const void *name, const void *column) {
  return strcmp(name, ((const cov_column *)column)->name);
}

/* The second "x" becomes "x_2", or "x_3" if that is taken. */
static void rename_repeats(reader *in, cov_column *all, size_t width) {
  cov_column *sorted = arena_copy(&in->scratch, all, width, sizeof *all);
  if (!sorted) return;
  qsort(sorted, width, sizeof *sorted, by_name);
  for (size_t j = 1, suffix = 1; j < width; j++) {
    if (strcmp(sorted[j].name, sorted[j - 1].name) != 0) {
      suffix = 1;
      continue;
    }
    const char *name = NULL;
    do name = arena_format(&in->table->memory, "%s_%zu", sorted[j].name, ++suffix);
    while (name && bsearch(name, sorted, width, sizeof *sorted, is_named));
    if (!name) return;
    all[sorted[j].position - 1].name = name;
    note(in, "column %zu repeats a name, and goes by '%s'", sorted[j].position,
         excerpt_of(name).text);
  }
}

size_t count_index_columns(const layout *shape) {
  /* The last two are what pandas and readr call such a column when they write it out again. */
  for (size_t j = 0; shape->names && j < shape->width; j++) {
    const char *name = shape->names[j];
    if (*name && strncmp(name, "Unnamed: ", 9) != 0 && strcmp(name, "...1") != 0) return j;
  }
  return 0;
}

/* An index goes by its number, unless that is another column's name: then as it does in pandas. */
static void rename_index(reader *in, cov_column *all) {
  const layout *shape = &in->layout;
  size_t count = count_index_columns(shape);
  for (size_t k = count; count && k < shape->width; k++) {
    size_t j = strtoul(shape->names[k], NULL, 10) - 1;
    if (j < count && !*shape->names[j] && strcmp(shape->names[k], all[j].name) == 0) {
      const char *name = arena_format(&in->table->memory, "Unnamed: %zu", j);
      if (name) all[j].name = name;
    }
  }
}

cov_column *name_columns(reader *in) {
  const layout *shape = &in->layout;
  arena *memory = &in->table->memory;
  cov_column *all = NEW(memory, cov_column, shape->width);
  for (size_t j = 0; all && j < shape->width; j++) {
    bool named = shape->names && *shape->names[j];
    all[j].position = j + 1;
    all[j].name =
        named ? arena_string(memory, shape->names[j]) : arena_format(memory, "%zu", j + 1);
  }
  if (all && !memory->failed) rename_index(in, all);
  if (all && !memory->failed) rename_repeats(in, all, shape->width);
  return memory->failed || in->scratch.failed ? NULL : all;
}
