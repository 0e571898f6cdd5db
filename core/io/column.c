/* Deciding what a column holds, and converting its cells. */
#include "io/cells.h"
#include "io/dates.h"
#include "io/decimal.h"
#include "io/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct converter {
  reader *in;
  cov_column *column;
  const char **cells;
  size_t rows;
  double *numbers;
  excerpt name;
} converter;

/* How many cells are of some sort, and the row of the first. */
typedef struct finding {
  size_t count, row;
} finding;

static void found(finding *sort, size_t row) {
  if (sort->count++ == 0) sort->row = row;
}

static bool gap_at(const converter *job, size_t row) {
  return is_gap(job->cells[row], job->in->options.missing);
}

static cov_status fail_at(const converter *job, size_t row, const char *complaint,
                          cov_error *error) {
  return FAIL(error, COV_INVALID, "line %zu, column '%s': '%s' %s", job->in->table->lines[row],
              job->name.text, excerpt_of(job->cells[row]).text, complaint);
}

static cov_status fail_on_stray(const converter *job, size_t row, const char *kind,
                                cov_error *error) {
  char complaint[COV_MESSAGE_SIZE / 2];
  snprintf(
      complaint, sizeof complaint,
      "is not %s; give missing=\"%s\" if it marks a gap, or text=\"%s\" if the column is text%s",
      kind, excerpt_of(job->cells[row]).text, job->name.text,
      row < 5 ? " (skip= and header= say where the data start)" : "");
  return fail_at(job, row, complaint, error);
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
  finding point, comma, either; /* numbers that need that mark, and those that it changes */
} census;

static census take_census(const converter *job) {
  census seen = {0};
  size_t terse = 0;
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
  }
  if (terse == seen.dates && !job->in->options.century) seen.dates = 0;
  return seen;
}

/* Where semicolons separate, 1.200 is as likely to be a whole number. */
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
    else if (decimal_parse(job->cells[i], mark, number))
      continue;
    else if (decimal_parse_grouped(job->cells[i], mark, number))
      found(&grouped, i);
    else if (decimal_parse_grouped(job->cells[i], mark == '.' ? ',' : '.', number))
      return fail_at(job, i,
                     "has another decimal mark than the rest; mend it, or check decimal=", error);
    else
      return fail_on_stray(job, i, "a number", error);
  }
  job->in->used_decimal_comma |= mark == ',';
  if (grouped.count)
    note(job->in, "column '%s' sets thousands apart: '%s' is %s", job->name.text,
         excerpt_of(job->cells[grouped.row]).text, decimal_format(job->numbers[grouped.row]).text);
  return COV_OK;
}

static cov_status choose_date_order(const converter *job, cov_date_order *order, cov_error *error) {
  finding day_first = {0}, month_first = {0}, either = {0};
  for (size_t i = 0; i < job->rows; i++) {
    written_date date;
    if (gap_at(job, i) || !date_scan(job->cells[i], &date) || !date.either_way) continue;
    if (date.day > 12) found(&day_first, i);
    if (date.month > 12) found(&month_first, i);
    if (date.day != date.month) found(&either, i);
  }
  if (!either.count) return COV_OK;
  if (!day_first.count && !month_first.count)
    return fail_at(job, either.row,
                   "could have the day or the month first; give dates=\"dmy\" or dates=\"mdy\"",
                   error);
  *order = day_first.count >= month_first.count ? COV_DATES_DMY : COV_DATES_MDY;
  note(job->in, "column '%s' has the %s first", job->name.text,
       *order == COV_DATES_DMY ? "day" : "month");
  return COV_OK;
}

static cov_status read_dates(const converter *job, cov_error *error) {
  const cov_read_options *options = &job->in->options;
  cov_date_order order = options->dates;
  if (order == COV_DATES_DETECT) TRY(choose_date_order(job, &order, error));
  bool has_offset = false;
  for (size_t i = 0; i < job->rows; i++) {
    written_date date;
    job->numbers[i] = NAN;
    if (gap_at(job, i)) continue;
    if (!date_scan(job->cells[i], &date)) return fail_on_stray(job, i, "a date", error);
    if (date.short_year && !options->century)
      return fail_at(job, i, "has no century; century=1950 reads such years as 1950 to 2049",
                     error);
    job->numbers[i] = date_days(date, order, options->century);
    const char *kind = !date.either_way         ? "a day of the calendar"
                       : order == COV_DATES_MDY ? "a date with the month first"
                                                : "a date with the day first";
    if (isnan(job->numbers[i])) return fail_on_stray(job, i, kind, error);
    has_offset |= date.has_offset;
  }
  if (has_offset) note(job->in, "column '%s' has time zones, and is now in UTC", job->name.text);
  job->column->kind = COV_COLUMN_DATES;
  return COV_OK;
}

static void read_clocks(const converter *job) {
  for (size_t i = 0; i < job->rows; i++)
    if (gap_at(job, i) || !clock_parse(job->cells[i], &job->numbers[i])) job->numbers[i] = NAN;
  note(job->in, "column '%s' has times of day, read as fractions of a day", job->name.text);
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

/* A marker such as -200 also stands for -200.0. */
static void blank_marked_numbers(const converter *job) {
  for (const char *const *marker = job->in->options.missing; marker && *marker; marker++) {
    double value = 0;
    if (!decimal_parse(*marker, '.', &value) && !decimal_parse(*marker, ',', &value)) continue;
    for (size_t i = 0; i < job->rows; i++)
      if (job->numbers[i] == value) job->numbers[i] = NAN;
  }
}

static bool is_usual_marker(double value) {
  static const double sizes[] = {9.99,  99,     99.9, 99.99,  999,   999.25,
                                 999.9, 999.99, 9999, 9999.9, 99999, 999999,
                                 1e20,  1e30,   1e31, 1e32,   1e35,  9.96921e36};
  for (size_t i = 0; i < COUNT(sizes); i++)
    if (fabs(value) == sizes[i]) return true;
  return false;
}

typedef struct range {
  double low, high;
} range;

static range range_without(const converter *job, range excluded) {
  range seen = {INFINITY, -INFINITY};
  for (size_t i = 0; i < job->rows; i++) {
    double value = job->numbers[i];
    if (value == excluded.low || value == excluded.high) continue;
    if (value < seen.low) seen.low = value;
    if (value > seen.high) seen.high = value;
  }
  return seen;
}

/* `gap` is how far the value lies outside the others, and `spread` is their range. */
static void note_if_marker(const converter *job, double value, double gap, double spread) {
  if (!(spread >= 0 && gap > spread / 2)) return;
  finding uses = {0};
  for (size_t i = 0; i < job->rows; i++)
    if (job->numbers[i] == value) found(&uses, i);
  if (uses.count < 2) return;
  excerpt cell = excerpt_of(job->cells[uses.row]);
  note(job->in,
       "column '%s' has %s in %zu rows, far from its other values; give missing=\"%s\" if it "
       "marks a gap",
       job->name.text, cell.text, uses.count, cell.text);
}

static void note_likely_markers(const converter *job) {
  range ends = range_without(job, (range){NAN, NAN});
  if (!is_usual_marker(ends.low)) ends.low = NAN;
  if (!is_usual_marker(ends.high)) ends.high = NAN;
  if (isnan(ends.low) && isnan(ends.high)) return;
  range others = range_without(job, ends);
  note_if_marker(job, ends.low, others.low - ends.low, others.high - others.low);
  note_if_marker(job, ends.high, ends.high - others.high, others.high - others.low);
}

/* A column is of numbers or dates if half of its cells are, and the others are then faults. */
static cov_status read_mixed(const converter *job, cov_error *error) {
  census seen = take_census(job);
  if (2 * seen.numbers >= seen.filled && seen.numbers >= seen.dates)
    return read_numbers(job, &seen, error);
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

/* While the mark is in doubt, one that no number has lets only whole numbers through. */
static char expected_mark(const reader *in) {
  if (in->options.decimal) return in->options.decimal;
  if (in->layout.has_decimal_comma) return ',';
  return doubts_points(&in->layout) ? '\r' : '.';
}

cov_status convert_column(reader *in, cov_column *column, bool keep_text, cov_error *error) {
  converter job = {in, column, (const char **)column->texts, in->table->rows,
                   .name = excerpt_of(column->name)};
  if (keep_text) {
    read_text(&job, true);
    return COV_OK;
  }
  job.numbers = NUMBERS(&in->table->memory, job.rows);
  if (!job.numbers) return OUT_OF_MEMORY(error);
  char mark = expected_mark(in);
  if (read_plain_numbers(&job, mark))
    in->used_decimal_comma |= mark == ',';
  else
    TRY(read_mixed(&job, error));
  if (column->kind == COV_COLUMN_TEXT) return COV_OK;
  if (column->kind == COV_COLUMN_NUMBERS) {
    blank_marked_numbers(&job);
    note_likely_markers(&job);
  }
  column->numbers = job.numbers;
  column->texts = NULL;
  return COV_OK;
}
