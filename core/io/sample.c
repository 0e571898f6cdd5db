#include "io/sample.h"

#include "io/cells.h"
#include "io/header.h"

#include <string.h>

enum { MOST_ROWS = 500, FEWEST_ROWS = 20, ENOUGH_BYTES = 1 << 18 };

static char **keep_cells(reader *in, record *row) {
  row->cells = arena_copy(&in->scratch, row->cells, row->width, sizeof *row->cells);
  if (!row->cells) row->width = 0;
  return row->cells;
}

record cut_line(reader *in, const char *start, char separator) {
  size_t size = strcspn(start, "\n") + 1;
  char *copy = arena_copy(&in->scratch, start, size, 1);
  record row = {0};
  if (!copy || *start == '\0') return row;
  SCOPED(scanner_free) scanner scan = {copy, copy + size, 1, separator, ""};
  if (scanner_next(&scan, &row, NULL) != COV_OK) return (record){0};
  keep_cells(in, &row);
  return row;
}

char *copy_line(reader *in, const char *start) {
  size_t length = strcspn(start, "\n");
  char *copy = arena_copy(&in->scratch, start, length + 1, 1);
  return copy ? trim(copy, copy + length) : "";
}

scanner scanner_from(const reader *in, char *start, char *end, char separator) {
  const source *file = &in->table->file;
  char **unnumbered = file->unnumbered;
  while (unnumbered && *unnumbered && *unnumbered <= start) unnumbered++;
  return (scanner){start, end, source_line(file, start), separator, in->comment, unnumbered};
}

static bool is_reading(const reader *in, const char *cell) {
  if (is_value(cell) || is_limit(cell)) return true;
  /* Names such as #1 have the sign in front. */
  if (!is_letter(*cell) && !strchr(usual_flags, *cell) && strpbrk(cell, usual_flags) &&
      *without_flags(cell, usual_flags).text)
    return true;
  return in->options.flags && *without_flags(cell, in->options.flags).text;
}

static size_t sample_size(const reader *in) {
  const char *start = in->layout.body, *at = start;
  size_t rows = 0, bytes = 0;
  while (*at && rows < MOST_ROWS && (rows < FEWEST_ROWS || bytes < ENOUGH_BYTES)) {
    const char *next = strchr(at, '\n') + 1, *first = at + strspn(at, " \t,;");
    if (*first != '\n' && *first != in->comment[0]) rows++, bytes += (size_t)(next - at);
    at = next;
  }
  return (size_t)(at - start);
}

/* In "site,<5,>5" the limits are names, unless a row above has a word for each column. */
static bool has_limits_as_names(const sample *top, const sample_row *row) {
  size_t limits = 0;
  for (size_t j = 0; j < row->cut.width; j++) limits += is_limit(row->cut.cells[j]);
  if (limits == 0 || limits < row->values || limits == row->filled) return false;
  for (size_t i = 0; i < top->count; i++)
    if (top->rows[i].filled >= row->filled || top->rows[i].values > 1) return false;
  return true;
}

static void cut_rows(reader *in, sample *top) {
  size_t size = sample_size(in);
  char *body = in->layout.body, *copy = arena_copy(&in->scratch, body, size, 1);
  top->rows = NEW(&in->scratch, sample_row, MOST_ROWS);
  if (in->scratch.failed) return;
  SCOPED(scanner_free)
  scanner scan = {copy, copy + size, source_line(&in->table->file, body), top->separator,
                  in->comment};
  for (bool after_blank = false; scan.at < scan.end && top->count < MOST_ROWS;) {
    sample_row row = {.after_blank = after_blank};
    row.is_broken = scanner_next(&scan, &row.cut, NULL) != COV_OK;
    if (row.cut.is_comment) continue;
    if (row.is_broken) row.cut.width = 0;
    row.filled = count_filled(&row.cut);
    after_blank = row.filled == 0 && !row.is_broken && !row.cut.is_enclosed;
    if (after_blank) continue;
    keep_cells(in, &row.cut);
    row.cut.start = body + (row.cut.start - copy);
    row.cut.end = body + (row.cut.end - copy);
    if (in->table->file.unnumbered) row.cut.line = source_line(&in->table->file, row.cut.start);
    for (size_t j = 0; j < row.cut.width; j++) row.values += is_reading(in, row.cut.cells[j]);
    if (has_limits_as_names(top, &row)) row.values = 0;
    top->rows[top->count++] = row;
  }
}

/* Rows with values count for more, so that a long preamble does not outvote a short table. */
static void find_width(sample *top) {
  size_t most = 0;
  for (size_t i = 0; i < top->count; i++) {
    size_t width = top->rows[i].cut.width, votes = 0;
    if (width == top->width || width == 0) continue;
    for (size_t k = i; k < top->count; k++) {
      const sample_row *row = &top->rows[k];
      if (row->cut.width == width) votes += row->values > 1 ? 9 : row->values ? 5 : 1;
    }
    if (votes > most || (votes == most && width > top->width)) most = votes, top->width = width;
  }
  size_t values = 0, filled = 0;
  for (const sample_row *row = top->rows; row < top->rows + top->count; row++) {
    if (row->cut.width != top->width) continue;
    top->agreeing++;
    if (row->values) values += row->values, filled += row->filled;
  }
  top->value_share = filled ? (double)values / (double)filled : 0;
}

static sample sample_with(reader *in, char separator) {
  sample top = {separator};
  cut_rows(in, &top);
  find_width(&top);
  return top;
}

/* Whether `a` finds rows of values where those that agree with `b` have all gone before. */
static bool starts_below(const sample *a, const sample *b) {
  const sample_row *last = b->rows + b->count - 1;
  while (last > b->rows && last->cut.width != b->width) last--;
  size_t below = 0;
  for (const sample_row *row = a->rows; row < a->rows + a->count; row++)
    below += row->cut.start > last->cut.start && row->cut.width == a->width &&
             2 * row->values > a->width;
  return below > 1;
}

static bool is_better(const sample *a, const sample *b) {
  if (b->count > 0 && b->value_share == 0 && starts_below(a, b)) return true;
  if (a->agreeing < b->agreeing || a->value_share < b->value_share) return false;
  if (a->agreeing > b->agreeing) return true;
  /* Spaces also cut values out of labels, as in "Site 1". */
  if (a->separator == BLANKS && a->value_share < 1 && b->value_share > 0) return false;
  return a->value_share > b->value_share;
}

/* The separators that are rarest inside cells are tried first, and the earlier wins a tie. */
static cov_status choose_separator(reader *in, sample *best, cov_error *error) {
  size_t size = sample_size(in);
  for (const char *separator = "\t;,| "; *separator; separator++) {
    if (*separator != BLANKS && !memchr(in->layout.body, *separator, size)) continue;
    sample next = sample_with(in, *separator);
    /* If no line can be split, reporting why is more useful than a table of one column. */
    bool splits = next.width > 1 || (next.width == 0 && !best->separator);
    if (splits && (best->width == 0 || is_better(&next, best))) *best = next;
  }
  sample single = sample_with(in, NO_SEPARATOR);
  size_t values = 0;
  for (size_t i = 0; i < single.count; i++) values += single.rows[i].values;
  bool fits = values > 0 && values + 1 >= single.count;
  bool has_name = fits && best->width > 0 && single.rows[0].values == 0 &&
                  best->rows[0].cut.width == 1 && single.agreeing > best->agreeing;
  if (best->separator == ',' && has_name && best->count > 1 && !in->options.decimal)
    return FAIL(error, COV_INVALID,
                "line %zu, '%s', could be one number or two columns; give decimal=\",\" or "
                "separator=\",\"",
                best->rows[1].cut.line, excerpt_of(single.rows[1].cut.cells[0]).text);
  bool whole = best->separator == ',' ? fits && in->options.decimal == ',' : has_name;
  if (!best->separator || whole) *best = single;
  return COV_OK;
}

static bool opens_bracket(const char *cell) { return *cell == '(' || *cell == '['; }

void join_units(reader *in, record *row, size_t wanted) {
  char **cells = row->cells;
  size_t units = 0, width = 1;
  for (size_t j = 1; j < row->width; j++) units += opens_bracket(cells[j]);
  if (units == 0 || units > wanted || row->width - units != wanted) return;
  for (size_t j = 1; j < row->width && !in->scratch.failed; j++) {
    if (opens_bracket(cells[j]) && !strpbrk(cells[width - 1], "(["))
      cells[width - 1] = arena_format(&in->scratch, "%s %s", cells[width - 1], cells[j]);
    else
      cells[width++] = cells[j];
  }
  row->width = in->scratch.failed ? 0 : width;
}

bool is_text_cell(const reader *in, const char *cell) {
  return !is_gap(cell, in->options.missing) && !is_reading(in, cell);
}

/* Where most rows end in a remark, it is the names that tell how wide the table is. */
static void leave_out_remarks(reader *in, sample *top) {
  const sample_row *first = top->rows, *last = first + top->count - 1;
  while (last > first && (last->cut.width != top->width || !last->values)) last--;
  size_t width = last->cut.width;
  while (width > 0 && is_text_cell(in, last->cut.cells[width - 1])) width--;
  if (width == 0 || width >= top->width || last->cut.width != top->width) return;
  bool has_plain_row = false;
  for (const sample_row *row = first; row < first + top->count; row++)
    has_plain_row |= row->cut.width == width && row->values > 0;
  while (first < last && (first->cut.width < width || 2 * first->values <= last->values ||
                          is_text_cell(in, first->cut.cells[width - 1])))
    first++;
  names_above found = find_names_above(in, first->cut.start, top->separator, width);
  if (found.names.width && (has_plain_row || found.is_described) &&
      !find_names_above(in, first->cut.start, top->separator, top->width).names.width)
    top->width = width, top->has_remarks = true;
}

/* A column is judged by the rows that hold some value, which titles and headers seldom do. */
static void judge_column(const reader *in, sample *top, size_t j) {
  size_t values = 0, words = 0, filled = 0;
  for (const sample_row *row = top->rows; row < top->rows + top->count; row++) {
    if (row->cut.width != top->width && !(top->has_remarks && row->cut.width > top->width))
      continue;
    const char *cell = row->cut.cells[j];
    filled += *cell != '\0';
    if (!row->values || is_gap(cell, in->options.missing)) continue;
    ++*(row->values == row->filled || is_reading(in, cell) ? &values : &words);
  }
  top->holds_values[j] = values > 0 && values >= words;
  top->holds_text[j] = words > values;
  top->value_columns += top->holds_values[j];
  top->used_columns += filled > 0;
  for (sample_row *row = top->rows; top->holds_values[j] && row < top->rows + top->count; row++)
    row->words +=
        row->values < row->filled && j < row->cut.width &&
        (is_text_cell(in, row->cut.cells[j]) || (!row->values && is_limit(row->cut.cells[j])));
}

cov_status take_sample(reader *in, sample *best, cov_error *error) {
  *best = (sample){0};
  if (in->layout.separator)
    *best = sample_with(in, in->layout.separator);
  else
    TRY(choose_separator(in, best, error));
  if (best->count > 0 && !in->options.fill && !in->layout.names) leave_out_remarks(in, best);
  for (sample_row *row = best->rows; row < best->rows + best->count; row++) {
    if (best->separator != BLANKS || row->values > 0) continue;
    join_units(in, &row->cut, best->width);
    row->filled = count_filled(&row->cut);
  }
  best->holds_values = NEW(&in->scratch, bool, best->width + 1);
  best->holds_text = NEW(&in->scratch, bool, best->width + 1);
  if (in->scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < best->width; j++) judge_column(in, best, j);
  return COV_OK;
}
