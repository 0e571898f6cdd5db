#include "io/header.h"

#include "io/cells.h"
#include "io/decimal.h"
#include "io/markers.h"
#include "io/sample.h"
#include "io/units.h"

#include <math.h>
#include <string.h>

enum { MOST_LINES_ABOVE = 40, MOST_COMPARED = 64, MOST_JUDGED = 100 };

static bool is_listed(const char *cell, const char *const *names) {
  size_t index = 0;
  for (size_t k = 0; names && names[k] && k < MOST_COMPARED; k++)
    if (!is_digit(*names[k]) && cov_find_column(&(cov_column){cell}, 1, names[k], &index))
      return true;
  return false;
}

static bool is_null_marker(const char *cell) {
  double value = number_in_option(cell);
  return isnan(value) ? is_gap(cell, NULL) : is_marker_shaped(value) && (value < 0 || value >= 999);
}

wording wording_of(const reader *in, const record *row) {
  wording seen = {.is_rule = true};
  for (size_t j = 0; j < row->width && j < MOST_JUDGED; j++) {
    const char *cell = row->cells[j];
    if (!*cell) continue;
    seen.filled++;
    seen.is_rule &= is_rule(cell);
    seen.nulls += is_null_marker(cell);
    /* A pure number has the unit 1. */
    if (is_value(cell)) {
      ++*(j > 0 && is_one_of(cell, "1|1e-3|0.001|1e-6") ? &seen.dashes : &seen.values);
      continue;
    }
    seen.dashes += is_rule(cell);
    seen.has_long_dash |= is_rule(cell) && cell[1];
    seen.units += is_unit(cell);
    seen.known_units += is_known_unit(cell);
    seen.likely_units += may_be_unit(cell);
    seen.types += is_type(cell);
    seen.likely_types += may_be_type(cell);
    seen.asked += is_listed(cell, in->options.columns) || is_listed(cell, in->options.names);
    for (size_t k = j > MOST_COMPARED ? j - MOST_COMPARED : 0; k < j; k++)
      seen.repeats |= strcmp(cell, row->cells[k]) == 0;
  }
  seen.is_rule &= seen.filled > 0;
  return seen;
}

bool holds_types(wording row) { return row.types > 0 && 4 * row.likely_types >= 3 * row.filled; }

bool is_plainly_description(wording row) {
  bool has_units = row.known_units > 0 && 2 * (row.known_units + row.dashes) > row.filled;
  return row.values == 0 && (has_units || holds_types(row));
}

bool holds_nulls(wording row) { return row.filled > 0 && row.nulls == row.filled && !row.is_rule; }

bool is_prose(const record *row, char separator) {
  size_t capitals = 0, plain = 0;
  for (size_t j = 0; j < row->width; j++) {
    const char *cell = row->cells[j];
    size_t length = strlen(cell), small = strspn(cell + !!length, "abcdefghijklmnopqrstuvwxyz");
    if (strchr(cell, '=') || (length && strchr(":,", cell[length - 1]))) return true;
    if (separator == BLANKS && is_one_of(cell, "the|of|from|for|with|and|by|is|are")) return true;
    capitals += lower(*cell) != *cell;
    plain += length > (j ? 2 : 1) && small + 1 == length;
  }
  return separator == BLANKS && row->width > 1 && plain == row->width && capitals == 1 &&
         lower(*row->cells[0]) != *row->cells[0];
}

bool describes(wording row, const record *names, wording above, char separator) {
  if (row.values || above.values || above.repeats || row.asked > above.asked) return false;
  if (count_filled(names) + 1 < names->width || is_prose(names, separator)) return false;
  if (above.asked > row.asked || holds_types(row)) return true;
  size_t likely = row.likely_units + row.dashes;
  if (row.likely_units <= above.likely_units && !row.repeats) return false;
  if (row.known_units > 0 && row.repeats && row.filled > 2) return true;
  /* In a file split by blanks, a title often has as many words as there are columns by chance. */
  if (separator == BLANKS && row.known_units == 0) return likely == row.filled;
  return 2 * likely > row.filled || (2 * likely == row.filled && row.filled > 2);
}

const char *uncommented(const reader *in, const char *line) {
  line += strspn(line, " \t");
  size_t length = strlen(in->comment);
  if (length && strncmp(line, in->comment, length) == 0) line += length;
  line += strspn(line, *line == '/' ? "/" : "#%!");
  const char *word = line + strspn(line, " ");
  excerpt label = {{0}};
  length = strcspn(word, ":\n");
  if (word[length] == ':' && length < sizeof label.text) memcpy(label.text, word, length);
  return is_one_of(label.text, "columns|fields|variables|names|units|types") ? word + length + 1
                                                                             : line;
}

static record cut_names(reader *in, const char *text, char separator, size_t width) {
  record row = cut_line(in, text, separator);
  if (separator == BLANKS) join_units(in, &row, width);
  if (row.width > width && !*row.cells[0] && (separator == '|' || separator == '\t'))
    row.cells++, row.width--;
  while (row.width > width && !*row.cells[row.width - 1]) row.width--;
  return row;
}

/* Cuts by the first separator that gives the width, and says which. Failing that, by blanks. */
static record cut_to_width(reader *in, const char *text, char *separator, size_t width) {
  size_t length = strcspn(text, "\n");
  bool has_bars = *separator == BLANKS && memchr(text, '|', length);
  const char choices[] = {(char)(has_bars ? '|' : *separator), '\t', ';', ',', '|', BLANKS, '\0'};
  for (const char *choice = choices; *choice; choice++) {
    if (choice > choices && (width == 1 || !memchr(text, *choice, length))) continue;
    record row = cut_names(in, text, *choice, width);
    if (row.width != width) continue;
    /* As in "x, y" above rows that have only blanks. */
    const char *comma = width > 1 ? strrchr(row.cells[0], ',') : NULL;
    if (*choice == BLANKS && comma && !comma[1] && choice == choices) continue;
    *separator = *choice;
    return row;
  }
  *separator = BLANKS;
  return cut_line(in, text, BLANKS);
}

bool has_phrases(const record *row) {
  for (size_t j = 0; j < row->width; j++)
    if (strchr(row->cells[j], ' ') && !strpbrk(row->cells[j], "([")) return true;
  return false;
}

static bool has_title_word(const record *row) {
  for (size_t j = 0; j < row->width; j++)
    if (is_one_of(row->cells[j], "data|results|measurements|table|test|made|created|generated|"
                                 "exported|new|some|this|below"))
      return true;
  return false;
}

/* Whether a line belongs to the header that goes on with the row below it, and is no title. */
static bool stands_over(const record *row, wording said, char separator, wording below,
                        bool is_spelt_alike) {
  bool is_sure = is_plainly_description(below);
  if (is_sure && is_plainly_description(said)) return true;
  if (row->width == 1 && has_phrases(row)) return false;
  if (!is_sure && !is_spelt_alike) return false;
  bool is_all_plain = below.known_units == below.filled || below.types == below.filled;
  if (separator == BLANKS && has_title_word(row) && !is_all_plain) return false;
  return describes(below, row, said, separator);
}

names_above find_names_above(reader *in, const char *start, char separator, size_t width) {
  names_above found = {0};
  record nulls = {0};
  wording best = {0};
  char best_cut_by = separator;
  const char *top = in->layout.body, *line = start;
  for (int count = 0; line > top && count < MOST_LINES_ABOVE; count++) {
    for (line--; line > top && line[-1] != '\n';) line--;
    const char *text = uncommented(in, line);
    if (text[strspn(text, " \t-=+_|:;,*")] == '\n') continue;
    char cut_by = separator;
    record row = cut_to_width(in, text, &cut_by, width);
    wording seen = wording_of(in, &row);
    bool fits = row.width == width && seen.filled > 0;
    if (found.names.width) {
      if (!fits || !stands_over(&row, seen, cut_by, best, cut_by == best_cut_by)) break;
      found.is_described = true;
    } else if (fits && (holds_nulls(seen) || seen.values > 0)) {
      /* Commented-out rows of data may stand under the names. */
      if (holds_nulls(seen)) nulls = row;
      continue;
    } else if (!fits || (seen.dashes > 0 && seen.likely_units == 0)) {
      if (!is_plainly_description(seen)) break;
      found.is_described = true;
      continue;
    }
    bool is_own = cut_by == separator, is_next = count == 0 && is_own;
    bool is_unlike_names = is_prose(&row, cut_by) || (!is_own && has_phrases(&row)) ||
                           (cut_by == BLANKS && has_title_word(&row));
    if (!is_next && !found.is_described && !seen.asked && (is_unlike_names || width == 1)) break;
    found.is_doubtful = !is_next && !found.is_described && !seen.asked;
    found.names = row;
    found.names.start = (char *)line;
    best = seen;
    best_cut_by = cut_by;
  }
  if (found.is_described) found.nulls = nulls;
  return found;
}

void take_names(reader *in, const record *header, size_t offset) {
  layout *shape = &in->layout;
  shape->width = header->width + offset;
  shape->names = NEW(&in->scratch, const char *, shape->width);
  for (size_t j = 0; shape->names && j < shape->width; j++)
    shape->names[j] = j < offset ? "" : unguarded(header->cells[j - offset]);
}

void take_nulls(reader *in, const record *row) {
  if (row->width == in->layout.width) in->layout.nulls = row->cells;
}
