#include "io/preamble.h"

#include "io/cells.h"
#include "io/decimal.h"
#include "io/header.h"
#include "io/sample.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TITLES = 40 };

static bool could_name_variable(reader *in, const char *line, size_t width) {
  record words = cut_line(in, line, BLANKS);
  if (!words.width || is_value(words.cells[0]) || *words.cells[0] == in->comment[0]) return false;
  /* One variable looks like a single column that starts with 1 and goes on with a fault. */
  return width > 1 || (is_letter(*words.cells[0]) && !is_gap(words.cells[0], in->options.missing));
}

/* A title, the number of columns, a line to name each, then rows of that many numbers. */
void read_geo_eas_header(reader *in) {
  layout *shape = &in->layout;
  char *line = next_line(shape->body), *end = NULL;
  if (!is_digit(line[strspn(line, " \t")])) return;
  size_t width = strtoul(line, &end, 10);
  if (width < 1 || width > COV_MAX_COLUMNS || end[strspn(end, " \t0123456789.")] != '\n') return;
  if (width == 1 && (*end == '.' || is_value(copy_line(in, shape->body)))) return;
  const char **names = NEW(&in->scratch, const char *, width);
  for (size_t j = 0; names && j < width; j++) {
    line = next_line(line);
    if (!could_name_variable(in, line, width)) return;
    names[j] = copy_line(in, line);
  }
  char *body = next_line(line);
  for (line = body; *line && line[strspn(line, " \t")] == '\n';) line = next_line(line);
  char separator = width > 1 && cut_line(in, line, ',').width == width ? ',' : BLANKS;
  record first = cut_line(in, line, separator);
  if (!names || first.width != width || !is_value(first.cells[0])) return;
  *shape = (layout){body, separator, width, names, .holds_text = NEW(&in->scratch, bool, width)};
  note(in, "read as Geo-EAS");
}

/* As in "POINTS = 12", "Points: 12" or "\POINTS=12", but not a row such as "k = 1,k = 2". */
static bool is_keyword_line(const reader *in, const char *line) {
  if (*line == '\\') return line[1] != 'N' || is_letter(line[2]);
  const char *sign = line + strcspn(line, "=:\n,;\t|");
  if (!is_letter(*line) || !strchr("=:", *sign) || sign[1] != ' ') return false;
  const char *value = sign + 1 + strspn(sign + 1, " ");
  bool is_alone = *value == '"' || value[strcspn(value, "=\n,;\t|")] == '\n';
  return is_alone && uncommented(in, line) == line;
}

void skip_keyword_lines(reader *in) {
  char *first = in->layout.body, *line = first;
  size_t count = 0;
  for (; is_keyword_line(in, line); count++) line = next_line(line);
  /* One alone may be a name, and with nothing under them they are the rows. */
  if (count < (*first == '\\' ? 1 : 2) || !strpbrk(next_line(line), "0123456789")) return;
  note(in, "skipped %zu keyword line%s: '%s'%s", count, plural(count),
       excerpt_of(copy_line(in, first)).text, count > 1 ? ", ..." : "");
  in->layout.body = line;
}

/* Whether the line has a blank, or has ended, under each of the header's bars. */
static bool lies_between_bars(const char *line, const char *bars) {
  for (; *line != '\n' && *bars != '\n'; line++, bars++)
    if (*line == '\t' || (*bars == '|' && *line != ' ')) return false;
  return true;
}

static size_t count_words(const char *line) {
  size_t count = 0;
  for (; *line != '\n'; line++) count += *line != ' ' && (line[1] == ' ' || line[1] == '\n');
  return count;
}

/* Cells between bars may be empty or hold blanks. If any do, tabs are put under the bars. */
static void cut_under_bars(reader *in, const char *bars) {
  layout *shape = &in->layout;
  bool is_needed = false;
  for (char *line = shape->body; *line; line = next_line(line)) {
    if (*line == '\n' || *line == in->comment[0]) continue;
    if (!lies_between_bars(line, bars)) return;
    is_needed = is_needed || count_words(line) != shape->width;
  }
  if (!is_needed) return;
  for (char *line = shape->body; *line; line = next_line(line))
    for (size_t at = 0; line[at] != '\n' && bars[at] != '\n' && *line != in->comment[0]; at++)
      if (at > 0 && bars[at] == '|') line[at] = '\t';
  shape->separator = '\t';
  in->options.fill = true;
}

static record cut_between_bars(reader *in, const char *line) {
  record row = cut_line(in, line + 1, '|');
  if (row.width > 0 && !*row.cells[row.width - 1]) row.width--;
  return row;
}

/* Keyword lines, then names, types, units and null markers between bars, then rows with none. */
void read_barred_header(reader *in) {
  layout *shape = &in->layout;
  char *first = shape->body;
  for (int others = 0; *first != '|'; first = next_line(first))
    if (!*first || (!strchr("\\#\n", *first) && ++others > MOST_TITLES)) return;
  char *body = first;
  while (*body == '|') body = next_line(body);
  const char *row = body + strspn(body, " \n");
  if (!*row || memchr(row, '|', strcspn(row, "\n")) || *row == in->comment[0]) return;
  record names = cut_between_bars(in, first);
  wording seen = wording_of(in, &names);
  if (seen.filled == 0 || count_filled(&names) < names.width || seen.values || seen.is_rule) return;
  if (!lies_between_bars(body, first) && cut_line(in, row, BLANKS).width != names.width &&
      cut_line(in, row, ',').width != names.width)
    return;
  size_t rows = 0;
  record nulls = {0};
  for (char *line = first; line < body; line = next_line(line), rows++) {
    record cut = cut_between_bars(in, line);
    wording said = wording_of(in, &cut);
    if (rows == 3 || (rows > 0 && holds_nulls(said)))
      nulls = cut;
    else if (said.values > 0)
      return;
  }
  if (rows > 5) return;
  /* Older files pad the names with dashes. */
  for (size_t j = 0; j < names.width; j++) {
    char *name = names.cells[j] + strspn(names.cells[j], "-"), *end = name + strlen(name);
    while (end > name && end[-1] == '-') end--;
    names.cells[j] = trim(name, end);
  }
  take_names(in, &names, 0);
  take_nulls(in, &nulls);
  note(in, "took the columns' names from line %zu", source_line(&in->table->file, first));
  shape->body = body;
  cut_under_bars(in, first);
}
