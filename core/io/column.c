/* Deciding what a column holds, and converting its cells. */
#include "io/column.h"

#include "io/dates.h"
#include "io/decimal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

cov_status fail_at(const converter *job, size_t row, const char *complaint, cov_error *error) {
  return FAIL(error, COV_INVALID, "line %zu, column '%s': '%s' %s", job->in->table->lines[row],
              job->name.text, excerpt_of(job->cells[row]).text, complaint);
}

cov_status fail_on_stray(const converter *job, size_t row, const char *kind, cov_error *error) {
  char complaint[COV_MESSAGE_SIZE / 2];
  snprintf(
      complaint, sizeof complaint,
      "is not %s; give missing=\"%s\" if it marks a gap, or text=\"%s\" if the column is text%s",
      kind, excerpt_of(job->cells[row]).text, job->name.text,
      row < 5 ? " (skip= and header= say where the data start, or header_rows=)" : "");
  return fail_at(job, row, complaint, error);
}

/* What follows the number in a cell such as 11.0* or 3.2E, or "". */
static const char *flag_of(const char *cell) {
  const char *flag = cell + strlen(cell);
  while (flag > cell && (unsigned char)flag[-1] > ' ' && !strchr("0123456789.,+-", flag[-1]))
    flag--;
  return strlen(flag) <= 3 && *without_flags(cell, flag).text ? flag : "";
}

static cov_status fail_on_number(const converter *job, size_t row, cov_error *error) {
  if (!*flag_of(job->cells[row])) return fail_on_stray(job, row, "a number", error);
  char flags[32], complaint[COV_MESSAGE_SIZE / 2];
  const char *given = job->in->options.flags;
  size_t length = (size_t)snprintf(flags, sizeof flags, "%s", given ? given : "");
  for (size_t i = row; i < job->rows && length + 4 < sizeof flags; i++)
    if (!gap_at(job, i) && !strstr(flags, flag_of(job->cells[i])))
      length += (size_t)sprintf(flags + length, "%s", flag_of(job->cells[i]));
  snprintf(complaint, sizeof complaint,
           "is not a number; give flags=\"%s\" to read it without its flag, missing=\"%s\" if it "
           "marks a gap, or text=\"%s\" if the column is text",
           flags, excerpt_of(job->cells[row]).text, job->name.text);
  return fail_at(job, row, complaint, error);
}

/* The cells with the user's flags taken off and Fortran's exponents spelt out, or null if memory
 * runs out. 0.5-100 is more likely a range, unless the column has other exponents. */
static const char **respell_numbers(const converter *job) {
  arena *memory = &job->in->scratch;
  const char **cells = job->cells, *flags = job->in->options.flags;
  int has_exponents = -1;
  for (size_t i = 0; cells && i < job->rows; i++) {
    const char *cell = job->cells[i], *sign = bare_exponent(cell), *plain = NULL;
    for (size_t k = 0; sign && has_exponents < 0; k++) {
      if (k == job->rows)
        has_exponents = 0;
      else if (strpbrk(job->cells[k], "eEdD") && is_value(job->cells[k]))
        has_exponents = 1;
    }
    if (sign && (has_exponents || sign - strchr(cell, '.') > 3))
      plain = arena_format(memory, "%.*se%s", (int)(sign - cell), cell, sign);
    else if (flags && !gap_at(job, i) && *without_flags(cell, flags).text)
      plain = arena_string(memory, without_flags(cell, flags).text);
    if (plain && cells == job->cells) cells = arena_copy(memory, cells, job->rows, sizeof *cells);
    if (plain && cells) cells[i] = plain;
  }
  return cells;
}

/* The common case, in one pass: nothing but gaps and plain numbers. */
static bool read_plain_numbers(const converter *job, char mark) {
  for (size_t i = 0; i < job->rows; i++) {
    if (decimal_parse(job->cells[i], mark, &job->numbers[i])) continue;
    if (!gap_at(job, i)) return false;
    job->numbers[i] = NAN;
  }
  return true;
}

typedef struct census {
  size_t filled, numbers, dates, clocks;
  size_t strays;                /* the other cells that might be numbers in another spelling */
  finding point, comma, either; /* numbers that need that mark, and those that it changes */
} census;

static census take_census(const converter *job) {
  census seen = {0};
  size_t terse = 0, flagged = 0;
  bool has_decimals = false;
  for (size_t i = 0; i < job->rows; i++) {
    if (gap_at(job, i)) continue;
    const char *cell = job->cells[i];
    double by_point = 0, by_comma = 0;
    written_date date;
    seen.filled++;
    if (date_scan(cell, &date)) {
      seen.dates++;
      terse += date.is_terse;
      seen.clocks += date.short_year && clock_parse(cell, &by_point);
      continue;
    }
    bool point = decimal_parse_grouped(cell, '.', &by_point);
    bool comma = decimal_parse_grouped(cell, ',', &by_comma);
    if (point != comma) found(point ? &seen.point : &seen.comma, i);
    if (point && comma && by_point != by_comma) found(&seen.either, i);
    seen.numbers += point || comma;
    seen.clocks += !point && !comma && clock_parse(cell, &by_point);
    if (point || comma || (is_letter(*cell) && !job->in->options.flags)) continue;
    seen.strays++;
    if (!strpbrk(cell, usual_flags) || !*without_flags(cell, usual_flags).text) continue;
    flagged++;
    has_decimals |= strchr(cell, '.') != NULL;
  }
  /* A column of nothing but the likes of 3* or #12 holds labels. */
  if (seen.numbers || has_decimals) seen.numbers += flagged;
  if (terse == seen.dates && !job->in->options.century) seen.dates = 0;
  return seen;
}

/* In a file that is separated by semicolons, 1.200 may well mean twelve hundred. */
static bool doubts_points(const layout *shape) {
  return shape->has_decimal_comma || (shape->separator == ';' && !shape->has_decimal_point);
}

/* The decimal mark of a column, or 0 if neither it nor the rest of the file settles that. */
static char choose_mark(const converter *job, const census *seen) {
  const layout *shape = &job->in->layout;
  if (job->in->options.decimal) return job->in->options.decimal;
  if (seen->comma.count > seen->point.count) return ',';
  if (seen->point.count || !seen->either.count) return '.';
  bool commas_only = shape->has_decimal_comma && !shape->has_decimal_point;
  if (strchr(job->cells[seen->either.row], '.')) {
    if (!doubts_points(shape)) return '.';
    return commas_only && shape->separator == ';' ? ',' : 0;
  }
  if (shape->has_decimal_comma) return commas_only ? ',' : 0;
  return shape->has_decimal_point && shape->separator == ',' ? '.' : 0;
}

static cov_status read_numbers(const converter *job, const census *seen, cov_error *error) {
  char mark = choose_mark(job, seen);
  if (!mark)
    return fail_at(job, seen->either.row,
                   "could have decimals or thousands; give decimal=\".\" or decimal=\",\"", error);
  finding grouped = {0};
  for (size_t i = 0; i < job->rows; i++) {
    double *number = &job->numbers[i];
    if (gap_at(job, i))
      *number = NAN;
    else if (decimal_parse(unguarded(job->cells[i]), mark, number))
      continue;
    else if (decimal_parse_grouped(job->cells[i], mark, number))
      found(&grouped, i);
    else if (decimal_parse_grouped(job->cells[i], mark == '.' ? ',' : '.', number))
      return fail_at(job, i,
                     "has another decimal mark than the rest; mend it, or check decimal=", error);
    else
      return fail_on_number(job, i, error);
  }
  job->in->used_decimal_comma |= mark == ',';
  if (grouped.count)
    note(job->in, "column '%s' sets thousands apart: '%s' is %s", job->name.text,
         excerpt_of(job->cells[grouped.row]).text, decimal_format(job->numbers[grouped.row]).text);
  return COV_OK;
}

/* Among codes of two capitals, NA is Namibia or North America. */
static bool holds_codes(const converter *job) {
  for (size_t i = 0; i < job->rows; i++) {
    const char *cell = job->cells[i];
    if (*cell && (lower(cell[0]) == cell[0] || lower(cell[1]) == cell[1] || cell[2])) return false;
  }
  return true;
}

static void read_text(const converter *job, bool verbatim) {
  finding words = {0};
  verbatim = verbatim || holds_codes(job);
  for (size_t i = 0; i < job->rows; i++) {
    const char *cell = job->cells[i];
    bool is_word = !verbatim && is_gap_in_text(cell);
    if (is_word) found(&words, i);
    job->cells[i] = is_word || is_marker(cell, job->in->options.missing) ? "" : unguarded(cell);
  }
  if (words.count)
    note(job->in, "column '%s' has %zu gap%s such as NA (line %zu); text=\"%s\" keeps them as text",
         job->name.text, words.count, plural(words.count), job->in->table->lines[words.row],
         job->name.text);
  job->column->kind = COV_COLUMN_TEXT;
}

static void blank_nulls(const converter *job, const char *null) {
  double value = number_in_option(null);
  finding uses = {0};
  for (size_t i = 0; *null && i < job->rows; i++) {
    if (strcmp(job->cells[i], null) != 0 && number_in_option(job->cells[i]) != value) continue;
    job->cells[i] = "";
    found(&uses, i);
  }
  if (uses.count && !is_gap(null, NULL))
    note(job->in, "column '%s' has %zu gap%s, which its header marks by %s", job->name.text,
         uses.count, plural(uses.count), excerpt_of(null).text);
}

/* A marker such as -200 also stands for -200.0. */
static void blank_marked_numbers(const converter *job) {
  for (const char *const *marker = job->in->options.missing; marker && *marker; marker++) {
    double value = number_in_option(*marker);
    for (size_t i = 0; !isnan(value) && i < job->rows; i++)
      if (job->numbers[i] == value) job->numbers[i] = NAN;
  }
}

/* ---- Limits, such as <0.4 ---- */

/* Limits alone, as in a column of "<5" and ">5", may as well be labels, and stay as they are. */
static bool holds_limits(const converter *job, const census *seen) {
  size_t limits = 0;
  for (size_t i = 0; seen->strays && i < job->rows; i++)
    limits += !gap_at(job, i) && is_limit(job->cells[i]);
  return limits > 0 && seen->numbers > 0 &&
         (2 * seen->numbers >= seen->filled || seen->numbers + limits == seen->filled);
}

/* The numbers are read as in any column, and then spelt in the one way that cov_limit_parse knows.
 */
static cov_status read_limits(const converter *job, const char **texts, cov_error *error) {
  converter bare = *job;
  double *sides = NUMBERS(&job->in->scratch, job->rows);
  bare.cells = NEW(&job->in->scratch, const char *, job->rows);
  if (job->in->scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < job->rows; i++)
    bare.cells[i] = !gap_at(job, i) && is_limit(job->cells[i])
                        ? after_limit_sign(job->cells[i], &sides[i])
                        : job->cells[i];
  census seen = take_census(&bare);
  TRY(read_numbers(&bare, &seen, error));
  blank_marked_numbers(job);
  list_markers(&bare);
  finding limits = {0};
  for (size_t i = 0; i < job->rows; i++) {
    const char *sign = sides[i] < 0 ? "<" : sides[i] > 0 ? ">" : "";
    if (*sign) found(&limits, i);
    texts[i] = isnan(job->numbers[i]) ? ""
                                      : arena_format(&job->in->table->memory, "%s%s", sign,
                                                     decimal_format(job->numbers[i]).text);
  }
  if (job->in->table->memory.failed) return OUT_OF_MEMORY(error);
  note(job->in,
       "column '%s' has %zu limit%s such as %s (line %zu), which a model takes as censored",
       job->name.text, limits.count, plural(limits.count), texts[limits.row],
       job->in->table->lines[limits.row]);
  job->column->kind = COV_COLUMN_TEXT;
  job->origin->has_limits = true;
  return COV_OK;
}

/* ---- Any column ---- */

/* A column is of numbers or dates if half of its cells are, and the others are then faults. */
static cov_status read_mixed(const converter *job, cov_error *error) {
  converter respelt = *job;
  census seen = take_census(job);
  if (seen.strays && !(respelt.cells = respell_numbers(job))) return OUT_OF_MEMORY(error);
  if (respelt.cells != job->cells) seen = take_census(&respelt);
  if (holds_limits(&respelt, &seen)) return read_limits(&respelt, job->cells, error);
  if (2 * seen.numbers >= seen.filled && seen.numbers >= seen.dates)
    return read_numbers(&respelt, &seen, error);
  if (seen.clocks == seen.filled && seen.dates < seen.filled) {
    read_clocks(job);
    return COV_OK;
  }
  if (2 * seen.dates >= seen.filled) return read_dates(job, error);
  if (seen.numbers)
    note(job->in, "column '%s' is text, though %zu of its %zu values are numbers", job->name.text,
         seen.numbers, seen.filled);
  read_text(job, false);
  return COV_OK;
}

/* While the decimal mark is in doubt, this gives one that no number has, so that only whole numbers
 * are read. */
static char expected_mark(const reader *in) {
  if (in->options.decimal) return in->options.decimal;
  if (in->layout.has_decimal_comma) return ',';
  return doubts_points(&in->layout) ? '\r' : '.';
}

cov_status convert_column(reader *in, size_t j, column_wishes wishes, cov_error *error) {
  cov_table *table = in->table;
  cov_column *column = &table->columns[j];
  converter job = {in,
                   column,
                   &table->origins[j],
                   (const char **)column->texts,
                   table->rows,
                   .name = excerpt_of(column->name)};
  if (in->layout.nulls) blank_nulls(&job, in->layout.nulls[column->position - 1]);
  if (wishes.text || in->options.all_text) {
    read_text(&job, true);
    return COV_OK;
  }
  job.numbers = NUMBERS(&table->memory, job.rows);
  if (!job.numbers) return OUT_OF_MEMORY(error);
  char mark = expected_mark(in);
  if (read_plain_numbers(&job, mark))
    in->used_decimal_comma |= mark == ',';
  else
    TRY(read_mixed(&job, error));
  if (column->kind != COV_COLUMN_TEXT) column->numbers = job.numbers, column->texts = NULL;
  if (column->kind == COV_COLUMN_NUMBERS) blank_marked_numbers(&job);
  if (column->kind != COV_COLUMN_DATES && !wishes.numbers) recognise_dates(&job);
  if (column->kind == COV_COLUMN_NUMBERS) list_markers(&job);
  return COV_OK;
}
