/* Finding where a file's table starts, and what its columns are called. */
#include "io/cells.h"
#include "io/decimal.h"
#include "io/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *next_line(char *line) { return *line ? strchr(line, '\n') + 1 : line; }

static void skip_lines(layout *shape, size_t count) {
  for (; count > 0 && *shape->body; count--, shape->body_line++)
    shape->body = next_line(shape->body);
}

static char *copy_line(reader *in, const char *line) {
  size_t length = strcspn(line, "\n");
  char *copy = arena_copy(&in->scratch, line, length + 1, 1);
  return copy ? trim(copy, copy + length) : "";
}

/* A title, the number of columns, a line to name each, then rows of that many numbers. */
static void read_geo_eas_header(reader *in) {
  layout *shape = &in->layout;
  char *line = next_line(shape->body), *end = NULL;
  if (!is_digit(line[strspn(line, " \t")])) return;
  size_t width = strtoul(line, &end, 10);
  if (width < 2 || width > COV_MAX_COLUMNS || end[strspn(end, " \t0123456789.")] != '\n') return;
  const char **names = NEW(&in->scratch, const char *, width);
  for (size_t j = 0; names && j < width; j++) {
    line = next_line(line);
    record words = cut_line(in, line, BLANKS);
    if (!words.width || is_value(words.cells[0]) || *words.cells[0] == in->comment[0]) return;
    names[j] = copy_line(in, line);
  }
  record first = cut_line(in, next_line(line), BLANKS);
  if (!names || first.width != width || !is_value(first.cells[0])) return;
  shape->names = names;
  shape->width = width;
  shape->separator = BLANKS;
  skip_lines(shape, width + 2);
  note(in, "read as Geo-EAS");
}

static bool is_wordy(const sample_row *row) { return row->words > 0 && row->values == 0; }

/* R leaves the column of row names out of its header. */
static bool lacks_row_name(const sample *top, const sample_row *row) {
  return top->separator == BLANKS && row->cut.is_enclosed && row->cut.width + 1 == top->width;
}

static bool could_be_header(const sample *top, const sample_row *row) {
  if (row->is_broken) return false;
  if (row->words <= row->values && (row->values > 0 || top->value_columns > 0)) return false;
  if (top->separator == BLANKS) return row->cut.width == top->width || lacks_row_name(top, row);
  if (top->value_columns == 0 && row->cut.width < top->width) return false;
  return 2 * row->filled + (*row->cut.cells[0] == '\0') > top->used_columns;
}

/* Such as "Station,12". */
static bool is_labelled_value(const sample_row *row) {
  return row->filled == 2 && row->values == 1 && *row->cut.cells[0] && !is_value(row->cut.cells[0]);
}

static bool is_surely_data(const sample *top, const sample_row *row) {
  if (row->is_broken) return true;
  if (is_labelled_value(row) && top->used_columns > 2) return false;
  return row->cut.width >= top->width && row->values > 0 && row->words == 0;
}

/* Above a table of two columns, details of the export look like rows, but for the blank line.
 * A row with a single word after that may still be data with a fault. */
static size_t skip_details(const sample *top) {
  size_t start = 0;
  bool labelled = false;
  for (size_t i = 0; i + 1 < top->count; i++) {
    const sample_row *row = &top->rows[i];
    if (is_labelled_value(row))
      labelled = true;
    else if (is_surely_data(top, row))
      break;
    bool data_follows = row[1].values > 0 && (row->words > 1 || !labelled);
    if (row->after_blank && could_be_header(top, row) && data_follows) start = i;
  }
  return start;
}

static bool holds_units(const sample_row *row) {
  size_t units = 0, dashes = 0;
  for (size_t j = 0; j < row->cut.width; j++) {
    units += is_unit(row->cut.cells[j]);
    dashes += strcmp(row->cut.cells[j], "-") == 0;
  }
  if (dashes > 0 && dashes == row->filled && row->cut.width > 1) return true;
  return is_wordy(row) && units > 0 && 2 * (units + dashes) >= row->filled;
}

/* As "0h,<0.1", "#VALUE!,ERR" or "n.d.,n.d.", which are failed readings sooner than names. */
static bool holds_faults(const sample *top, const sample_row *row) {
  char *const *cells = row->cut.cells;
  for (size_t j = 0; j < row->cut.width && j < top->width; j++) {
    if (!top->holds_values[j] || !*cells[j]) continue;
    if (strchr("0123456789<>#~+-", *cells[j]) || (j > 0 && strcmp(cells[j], cells[j - 1]) == 0))
      return true;
  }
  return false;
}

static bool names_every_column(const sample *top, const sample_row *row) {
  return row->filled >= top->used_columns && !holds_faults(top, row);
}

/* The row with the names, or top->count. A title or group names may look like one, so of several
 * the last is taken. A row with a single word may be data with a fault, and is left to fail. */
static size_t find_header(const sample *top) {
  size_t i = skip_details(top);
  for (; i < top->count && !could_be_header(top, &top->rows[i]); i++)
    if (is_surely_data(top, &top->rows[i])) return top->count;
  size_t header = i;
  for (i++; i < top->count && is_wordy(&top->rows[i]) && !holds_units(&top->rows[i]); i++) {
    const sample_row *row = &top->rows[i];
    if (holds_faults(top, row) && names_every_column(top, &top->rows[header])) break;
    bool as_full = row->filled >= top->rows[header].filled || row->filled == top->used_columns;
    bool no_data = row->words > 1 || top->rows[header].cut.width != top->width;
    if (as_full && no_data && could_be_header(top, row)) header = i;
  }
  return header;
}

/* As in "country,2019,2020,2021" or ",0,1,2". */
static bool counts_up(const record *row) {
  double previous = NAN, value = NAN;
  for (size_t j = 1; j < row->width; j++, previous = value)
    if (!decimal_parse(row->cells[j], '.', &value) || (j > 1 && value != previous + 1))
      return false;
  bool is_telling = value > 1800 || value == (double)row->width - 2;
  return row->width > (is_telling ? 2 : 3) && !is_value(row->cells[0]);
}

/* Which is how names such as 2024 are told from data. */
static bool is_quoted_needlessly(const sample_row *row) {
  for (size_t j = 0; j < row->cut.width; j++)
    if (strchr(row->cut.cells[j], ',')) return false;
  return row->cut.is_enclosed && row->filled == row->cut.width;
}

/* A short row of values is no title, and is left to fail. */
static bool is_title(const sample *top, const sample_row *row) {
  if (row->is_broken) return false;
  return is_wordy(row) || (row->cut.width < top->width && (row->words > 0 || row->values == 0));
}

/* Without a row of words: the first row of the table, and whether it names the columns. */
static cov_status find_first_row(const sample *top, size_t *first, bool *is_header,
                                 cov_error *error) {
  const sample_row *row = top->rows, *last = row + top->count - 1;
  while (row < last && is_title(top, row)) row++;
  /* A narrow header is taken at its word, so that the rows under it are reported. */
  bool narrow = row > top->rows && top->separator != BLANKS && row[-1].filled > 1;
  *first = (size_t)(row - top->rows) - narrow;
  *is_header = narrow || (row < last && is_quoted_needlessly(row) && !row[1].cut.is_enclosed);
  if (*is_header || row == last) return COV_OK;
  if (row->words == 0 && (!counts_up(&row->cut) || counts_up(&row[1].cut))) return COV_OK;
  return FAIL(error, COV_INVALID,
              "line %zu could be the columns' names or data; give header=true or header=false",
              row->cut.line);
}

static void take_names(reader *in, const record *header, size_t offset) {
  layout *shape = &in->layout;
  shape->width = header->width + offset;
  shape->names = NEW(&in->scratch, const char *, shape->width);
  for (size_t j = 0; shape->names && j < shape->width; j++)
    shape->names[j] = j < offset ? "" : unguarded(header->cells[j - offset]);
}

/* As NumPy and gnuplot have it: "# x y", right above the data. */
static void take_names_from_comment(reader *in, const record *first) {
  char *top = in->layout.body, *line = first->start - 1;
  if (first->start == top || !*in->comment) return;
  while (line > top && line[-1] != '\n') line--;
  if (strncmp(line, in->comment, strlen(in->comment)) != 0) return;
  record names = cut_line(in, line + strlen(in->comment), in->layout.separator);
  if (names.width != in->layout.width || count_filled(&names) == 0) return;
  for (size_t j = 0; j < names.width; j++)
    if (is_value(names.cells[j])) return;
  take_names(in, &names, 0);
  note(in, "took the columns' names from the comment on line %zu", first->line - 1);
}

static void take_names_from_options(reader *in) {
  size_t count = 0;
  while (in->options.names && in->options.names[count]) count++;
  if (count == 0 || count != in->layout.width) return;
  in->layout.names = arena_copy(&in->scratch, in->options.names, count, sizeof(char *));
  note(in, "no header, so the columns are taken in order, from '%s'",
       excerpt_of(in->options.names[0]).text);
}

static void start_body(reader *in, const record *after) {
  in->layout.body = after->end;
  in->layout.body_line = after->line + count_lines(after->start, after->end);
}

static void take_header(reader *in, const sample *top, const sample_row *header) {
  take_names(in, &header->cut, lacks_row_name(top, header));
  start_body(in, &header->cut);
  const sample_row *next = header + 1;
  if (next == top->rows + top->count || !holds_units(next)) return;
  /* With a label in front, as in "A,5%", it is more likely a row with a fault. */
  const char *first = next->cut.cells[0];
  if (next->words == 1 && !is_unit(first) && !is_gap(first, NULL)) return;
  note(in, "skipped the units on line %zu", next->cut.line);
  start_body(in, &next->cut);
}

static cov_status split_off_header(reader *in, const sample *top, cov_error *error) {
  bool detect = in->options.header == COV_HEADER_DETECT;
  size_t first = detect ? find_header(top) : 0;
  bool is_header = in->options.header != COV_HEADER_ABSENT;
  if (first == top->count) TRY(find_first_row(top, &first, &is_header, error));
  const sample_row *row = &top->rows[first];
  if (first > 0)
    note(in, "skipped %zu title row%s above line %zu: '%s'%s", first, plural(first), row->cut.line,
         excerpt_of(copy_line(in, top->rows[0].cut.start)).text, first > 1 ? ", ..." : "");
  if (is_header && !row->is_broken) {
    take_header(in, top, row);
    return COV_OK;
  }
  if (detect) take_names_from_comment(in, &row->cut);
  if (!in->layout.names) take_names_from_options(in);
  if (detect && !in->layout.names) note(in, "no header, so the columns go by number");
  if (first > 0) start_body(in, &row[-1].cut);
  return COV_OK;
}

static void find_decimal_marks(layout *shape, const sample *top) {
  for (const sample_row *row = top->rows; row < top->rows + top->count; row++) {
    if (row->cut.start < shape->body) continue;
    for (size_t j = 0; j < row->cut.width && j < top->width; j++) {
      if (!top->holds_values[j]) continue;
      double value = 0;
      bool point = decimal_parse_grouped(row->cut.cells[j], '.', &value);
      bool comma = decimal_parse_grouped(row->cut.cells[j], ',', &value);
      shape->has_decimal_point |= point && !comma;
      shape->has_decimal_comma |= comma && !point;
    }
  }
}

cov_status find_layout(reader *in, cov_error *error) {
  layout *shape = &in->layout;
  *shape = (layout){in->table->file.text, 1, in->options.separator};
  skip_lines(shape, in->options.skip);
  /* Excel's own way of naming the separator. */
  if (strncmp(shape->body, "sep=", 4) == 0 && strcspn(shape->body, "\n") == 5) {
    if (!shape->separator) shape->separator = shape->body[4];
    skip_lines(shape, 1);
  }
  if (!shape->separator && in->options.header == COV_HEADER_DETECT) read_geo_eas_header(in);
  if (shape->names) return COV_OK;
  sample top;
  TRY(take_sample(in, &top, error));
  if (top.count == 0)
    return FAIL(error, COV_INVALID, "there is no table: %s",
                in->table->file.size ? "every line is blank, skipped or a comment"
                                     : "the file is empty");
  shape->separator = top.separator;
  shape->width = top.width;
  shape->starts_with_text = !top.holds_values[0];
  TRY(split_off_header(in, &top, error));
  find_decimal_marks(shape, &top);
  return in->scratch.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
