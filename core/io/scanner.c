#include "io/scanner.h"

#include "io/cells.h"

#include <covary/table.h>
#include <string.h>

void scanner_free(scanner *scan) {
  free(scan->cells);
  csv_free(&scan->parser);
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }
static bool is_no_break(const char *at) { return at[0] == '\xC2' && at[1] == '\xA0'; }

char *trim(char *start, char *end) {
  while (start < end && (is_blank(*start) || is_no_break(start))) start += is_blank(*start) ? 1 : 2;
  while (start < end && (is_blank(end[-1]) || (end - start > 1 && is_no_break(end - 2))))
    end -= is_blank(end[-1]) ? 1 : 2;
  *end = '\0';
  return start;
}

size_t count_filled(const record *row) {
  size_t filled = 0;
  for (size_t j = 0; j < row->width; j++) filled += row->cells[j][0] != '\0';
  return filled;
}

/* A cell that finds no room is only counted, and scanner_next reports it. */
static void add_cell(scanner *scan, record *row, char *cell) {
  if (row->width == scan->capacity && scan->capacity <= COV_MAX_COLUMNS) {
    size_t capacity = 2 * scan->capacity + 64;
    char **cells = realloc(scan->cells, capacity * sizeof *cells);
    if (cells) scan->cells = cells;
    if (cells) scan->capacity = capacity;
  }
  if (row->width < scan->capacity) scan->cells[row->width] = cell;
  row->width++;
}

/* Most lines have no quotes, and need neither libcsv's state nor its copy. */
static void split_plain(scanner *scan, record *row) {
  char *at = row->start, *last = row->end - 1;
  while (at <= last) {
    char *stop = at;
    if (scan->separator == BLANKS)
      while (stop < last && !is_blank(*stop)) stop++;
    else if (!(stop = memchr(at, scan->separator, (size_t)(last - at))))
      stop = last;
    if (stop > at || scan->separator != BLANKS) add_cell(scan, row, trim(at, stop));
    at = stop + 1;
  }
}

/* A quote inside a cell, as in 5", is only a character. */
static bool opens_quote(const scanner *scan, const record *row) {
  for (const char *at = row->start; (at = memchr(at, '"', (size_t)(row->end - at))); at++) {
    const char *before = at;
    while (before > row->start && is_blank(before[-1]) && before[-1] != scan->separator) before--;
    if (before == row->start || before[-1] == scan->separator) return true;
    if (before < at && scan->separator == BLANKS) return true;
  }
  return false;
}

enum { OPTIONS = CSV_STRICT | CSV_EMPTY_IS_NULL };

typedef struct unquoting {
  scanner *scan;
  record *row;
  char *to; /* never ahead of what libcsv has read, as cells only shrink */
  bool done;
} unquoting;

static void take_cell(void *text, size_t length, void *context) {
  unquoting *state = context;
  if (!text && state->scan->separator == BLANKS) return;
  if (text) memcpy(state->to, text, length);
  add_cell(state->scan, state->row, trim(state->to, state->to + length));
  state->to += length + 1;
}

static void end_row(int ending, void *context) {
  (void)ending;
  ((unquoting *)context)->done = true;
}

static size_t parse(unquoting *state, const char *text, size_t length) {
  return csv_parse(&state->scan->parser, text, length, take_cell, end_row, state);
}

static bool feed_line(unquoting *state, char *start) {
  struct csv_parser *parser = &state->scan->parser;
  size_t length = (size_t)(state->row->end - start);
  for (size_t i = 0; state->scan->separator == BLANKS && i < length; i++)
    if (start[i] == '\t') start[i] = ' ';
  size_t done = parse(state, start, length);
  /* Strict mode stops at the quote of 5" too, so it is lifted for that one character. */
  while (done < length && start[done] == '"' && !parser->quoted &&
         csv_error(parser) == CSV_EPARSE) {
    csv_set_opts(parser, OPTIONS & ~CSV_STRICT);
    done += parse(state, start + done, 1);
    csv_set_opts(parser, OPTIONS);
    done += parse(state, start + done, length - done);
  }
  return done == length;
}

static void take_line(scanner *scan, record *row) {
  row->end = scan->at = (char *)memchr(scan->at, '\n', (size_t)(scan->end - scan->at)) + 1;
  if (scan->unnumbered && *scan->unnumbered == scan->at)
    scan->unnumbered++;
  else
    scan->line++;
}

static bool is_too_long(const record *row) { return row->end - row->start > COV_MAX_LINE_BYTES; }

static cov_status split_quoted(scanner *scan, record *row, cov_error *error) {
  if (!scan->parser.options) {
    csv_init(&scan->parser, OPTIONS);
    csv_set_blk_size(&scan->parser, 1 << 16);
    csv_set_delim(&scan->parser, scan->separator == NO_SEPARATOR ? 0 : scan->separator);
  }
  size_t quotes = 0;
  for (const char *at = row->start; at < row->end; at++) quotes += *at == '"';
  unquoting state = {scan, row, row->start};
  bool sound = feed_line(&state, row->start);
  while (sound && !state.done && scan->at < scan->end && !is_too_long(row)) {
    char *start = scan->at;
    take_line(scan, row);
    sound = feed_line(&state, start);
  }
  row->is_enclosed = state.done && quotes >= 2 * row->width;
  if (state.done) return COV_OK;
  if (csv_error(&scan->parser) == CSV_ENOMEM) return OUT_OF_MEMORY(error);
  csv_fini(&scan->parser, NULL, NULL, NULL);
  return FAIL(error, COV_INVALID,
              "line %zu has a quote that is not closed at the end of its cell; a quote inside a "
              "quoted cell is written twice",
              row->line);
}

static bool is_comment(const scanner *scan, const char *line) {
  while (is_blank(*line) && (*line != scan->separator || *line == BLANKS)) line++;
  return *line == scan->comment[0] && strncmp(line, scan->comment, strlen(scan->comment)) == 0 &&
         !starts_with_sheet_error(line);
}

cov_status scanner_next(scanner *scan, record *row, cov_error *error) {
  *row = (record){.start = scan->at, .line = scan->line};
  take_line(scan, row);
  if (is_too_long(row))
    return FAIL(error, COV_INVALID, "line %zu is longer than %d MB", row->line,
                COV_MAX_LINE_BYTES >> 20);
  row->is_comment = is_comment(scan, row->start);
  if (row->is_comment) return COV_OK;
  if (opens_quote(scan, row))
    TRY(split_quoted(scan, row, error));
  else
    split_plain(scan, row);
  if (row->width > COV_MAX_COLUMNS)
    return FAIL(error, COV_INVALID, "line %zu has more than %d columns", row->line,
                COV_MAX_COLUMNS);
  row->cells = scan->cells;
  return row->width > scan->capacity ? OUT_OF_MEMORY(error) : COV_OK;
}
