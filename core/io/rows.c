/* Going through the body of a file: which lines are rows, and whether each has its cells. */
#include "io/cells.h"
#include "io/reader.h"
#include "io/sample.h"

#include <string.h>

typedef struct tally {
  size_t count, first_line;
} tally;

typedef struct collector {
  reader *in;
  const char **cells; /* column by column, `capacity` of each */
  size_t capacity;
  size_t fewest; /* cells in a row: unnamed columns at the end may be left out */
  tally comments, empty, footer, filled, totals, remarks;
  tally padded; /* the last rows, while they might be a footer with a full set of separators */
} collector;

static void count(tally *lines, const record *row) {
  if (lines->count++ == 0) lines->first_line = row->line;
}

static void report(reader *in, const char *verb, tally lines, const char *what) {
  if (lines.count == 0) return;
  note(in, "%s %zu %s%s (%sline %zu)", verb, lines.count, what, plural(lines.count),
       lines.count > 1 ? "from " : "", lines.first_line);
}

/* "#12,3.5" under a column of text is ambiguous: a comment, or a row labelled "#12". */
static cov_status check_comment(const reader *in, const record *row, cov_error *error) {
  const layout *shape = &in->layout;
  if (in->options.comment || !shape->starts_with_text || !shape->names) return COV_OK;
  if (shape->separator == BLANKS || shape->width == 1 || row->start[1] == ' ') return COV_OK;
  size_t width = 1;
  for (const char *at = row->start; at < row->end; at++) width += *at == shape->separator;
  if (width != shape->width) return COV_OK;
  return FAIL(error, COV_INVALID,
              "line %zu starts with # but looks like a row; give comment=\"#\" to skip such lines, "
              "or comment=\"\" to read them",
              row->line);
}

static bool has_values(const record *row) {
  for (size_t j = 0; j < row->width; j++)
    if (is_value(row->cells[j])) return true;
  return false;
}

/* A remark under the table, such as its source. */
static bool is_footer(const collector *rows, const record *row) {
  const reader *in = rows->in;
  if (in->table->rows == 0 || rows->fewest == 1 || in->options.fill) return false;
  if (rows->footer.count && row->width < rows->fewest && !has_values(row)) return true;
  if (row->width == in->layout.width && row->cells[1][0] != '\0') return false;
  const char *first = row->cells[0];
  if (is_gap(first, in->options.missing) || is_value(first) || is_limit(first)) return false;
  /* Numbers with another separator are a row that has gone wrong. */
  if (!first[strspn(first, "0123456789.eE+-,;| \t")] && strpbrk(first, ",;| \t")) return false;
  if (in->layout.separator == BLANKS) return !in->layout.starts_with_text;
  return count_filled(row) == 1 && (row->width < rows->fewest || !in->layout.starts_with_text);
}

/* Whether a long row is whole up to its last number, and goes on with words that are not read. */
static bool ends_in_remark(const reader *in, const record *row) {
  const layout *shape = &in->layout;
  size_t end = shape->holds_text ? shape->width : 0;
  while (end > 0 && shape->holds_text[end - 1]) end--;
  const char *first = row->cells[end];
  if (end == 0 || (*first ? !is_text_cell(in, first) : end == shape->width)) return false;
  for (size_t j = 0; j < in->table->width; j++)
    if (in->table->columns[j].position > end) return false;
  /* Where a cell has been cut in two, those after it are out of place. */
  for (size_t j = 0; j < end; j++)
    if (!shape->holds_text[j] && is_text_cell(in, row->cells[j])) return false;
  return true;
}

static cov_status check_width(collector *rows, const record *row, cov_error *error) {
  const reader *in = rows->in;
  size_t width = row->width, wanted = in->layout.width;
  while (width > wanted && row->cells[width - 1][0] == '\0') width--;
  if (width > wanted && row->cells[wanted][0] == in->comment[0] && *in->comment) width = wanted;
  if (width >= rows->fewest && width <= wanted) return COV_OK;
  if (width < wanted && in->options.fill) {
    count(&rows->filled, row);
    return COV_OK;
  }
  if (width > wanted && ends_in_remark(in, row)) {
    count(&rows->remarks, row);
    return COV_OK;
  }
  return FAIL(error, COV_INVALID, "line %zu has %zu cell%s, but the %s %zu; %s", row->line, width,
              plural(width), in->layout.names ? "header has" : "other rows have", wanted,
              width < wanted
                  ? "if the last ones are gaps, give fill=true"
                  : "quote a cell that holds the separator, or give separator= or skip=");
}

static bool is_total(const char *cell) {
  return is_letter(*cell) && is_one_of(cell, "total|totals|total:|grand total|sum");
}

static cov_status take_row(collector *rows, const record *row, cov_error *error) {
  cov_table *table = rows->in->table;
  if (rows->footer.count)
    return FAIL(error, COV_INVALID,
                "line %zu has text in place of a row; remove it, start it with #, or give skip=%zu "
                "if the table starts below it",
                rows->footer.first_line, rows->footer.first_line);
  TRY(check_width(rows, row, error));
  if (is_total(row->cells[0])) count(&rows->totals, row);
  for (size_t j = 0; j < table->width; j++) {
    size_t from = table->columns[j].position - 1;
    rows->cells[j * rows->capacity + table->rows] = from < row->width ? row->cells[from] : "";
  }
  table->lines[table->rows++] = row->line;
  return COV_OK;
}

static cov_status take_record(collector *rows, const record *row, cov_error *error) {
  if (row->is_comment) {
    count(&rows->comments, row);
    return check_comment(rows->in, row, error);
  }
  bool starts_empty = row->width == 0 || row->cells[0][0] == '\0';
  bool is_ruled = row->width == 1 && rows->fewest > 1 && is_rule(row->cells[0]) && row->cells[0][1];
  if (is_ruled || (starts_empty && !row->is_enclosed && count_filled(row) == 0)) {
    count(&rows->empty, row);
    return COV_OK;
  }
  if (!is_footer(rows, row)) {
    rows->padded = (tally){0};
  } else if (row->width == rows->in->layout.width && !rows->footer.count) {
    count(&rows->padded, row);
  } else {
    count(&rows->footer, row);
    return COV_OK;
  }
  return take_row(rows, row, error);
}

static void finish(collector *rows) {
  reader *in = rows->in;
  cov_table *table = in->table;
  report(in, "skipped", rows->comments, "comment line");
  report(in, "skipped", rows->empty, "empty row");
  report(in, "put gaps at the end of", rows->filled, "short row");
  report(in, "skipped the remark at the end of", rows->remarks, "row");
  table->rows -= rows->padded.count;
  rows->footer.count += rows->padded.count;
  if (rows->padded.count) rows->footer.first_line = rows->padded.first_line;
  /* Anywhere else, or more than once, "Total" is a label like any other. */
  if (table->rows > 1 && rows->totals.first_line == table->lines[table->rows - 1]) {
    table->rows--;
    note(in, "skipped the totals on line %zu", rows->totals.first_line);
  }
  report(in, "skipped", rows->footer, "footer line");
}

cov_status collect_rows(reader *in, cov_error *error) {
  cov_table *table = in->table;
  const layout *shape = &in->layout;
  char *end = table->file.text + table->file.size;
  collector rows = {in, .capacity = count_lines(shape->body, end), .fewest = shape->width};
  while (rows.fewest > 1 && shape->names && !*shape->names[rows.fewest - 1]) rows.fewest--;
  rows.cells = NEW(&table->memory, const char *, rows.capacity * table->width);
  table->lines = NEW(&table->memory, size_t, rows.capacity);
  if (table->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < table->width; j++)
    table->columns[j].texts = rows.cells + j * rows.capacity;
  SCOPED(scanner_free)
  scanner scan = scanner_from(in, shape->body, end, shape->separator);
  while (scan.at < scan.end) {
    record row;
    TRY(scanner_next(&scan, &row, error));
    TRY(take_record(&rows, &row, error));
  }
  finish(&rows);
  return COV_OK;
}
