/* Converting a column of dates or times. */
#include "io/column.h"
#include "io/dates.h"
#include "io/decimal.h"

#include <math.h>
#include <string.h>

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

cov_status read_dates(const converter *job, cov_error *error) {
  const cov_read_options *options = &job->in->options;
  cov_date_order order = options->dates;
  if (order == COV_DATES_DETECT) TRY(choose_date_order(job, &order, error));
  bool has_offset = false;
  for (size_t i = 0; i < job->rows; i++) {
    written_date date;
    job->numbers[i] = NAN;
    if (gap_at(job, i)) continue;
    if (!date_scan(job->cells[i], &date) && !date_scan_iso(job->cells[i], &date))
      return fail_on_stray(job, i, "a date", error);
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

void read_clocks(const converter *job) {
  for (size_t i = 0; i < job->rows; i++)
    if (gap_at(job, i) || !clock_parse(job->cells[i], &job->numbers[i])) job->numbers[i] = NAN;
  note(job->in, "column '%s' has times of day, read as fractions of a day", job->name.text);
}

/* The days since 1970 of a cell in any form of ISO 8601, or NaN. */
static double iso_days(const converter *job, const char *cell, bool is_named) {
  int century = job->in->options.century;
  written_date date;
  bool is_date =
      date_scan_iso(cell, &date) || (is_named && date_scan_compact(cell, century, &date));
  double days = NAN;
  if (is_date) return date_days(date, COV_DATES_DETECT, century);
  return cov_date_parse(cell, &days) ? days : NAN;
}

/* Numbers that are all days of the calendar may still be codes, so they only get a note. */
static void note_unnamed_dates(const converter *job) {
  enum { FEWEST_TELLING = 10 };
  finding dates = {0};
  for (size_t i = 0; i < job->rows; i++) {
    if (isnan(job->numbers[i])) continue;
    if (strlen(job->cells[i]) != 8 || isnan(iso_days(job, job->cells[i], true))) return;
    found(&dates, i);
  }
  if (dates.count >= FEWEST_TELLING)
    note(job->in, "column '%s' is read as numbers; if %s is a date, call the column 'date'",
         job->name.text, job->cells[dates.row]);
}

void recognise_dates(const converter *job) {
  cov_column *column = job->column;
  bool is_named = names_dates(column->name), is_text = column->kind == COV_COLUMN_TEXT;
  if (!is_named && !is_text) {
    note_unnamed_dates(job);
    return;
  }
  arena *memory = &job->in->table->memory;
  double *days = NULL;
  finding dates = {0}, others = {0}, januaries = {0};
  for (size_t i = 0; i < job->rows && others.count <= dates.count + 2; i++) {
    const char *cell = job->cells[i];
    bool is_gap = is_text ? gap_at(job, i) : isnan(job->numbers[i]);
    double day = is_gap ? NAN : iso_days(job, cell, is_named);
    /* A spreadsheet may have set its thousands apart. */
    if (!is_gap && !is_text && isnan(day))
      day = iso_days(job, decimal_format(job->numbers[i]).text, is_named);
    if (!is_gap) found(isnan(day) ? &others : &dates, i);
    if (!days && dates.count) {
      if (!(days = NUMBERS(memory, job->rows))) return;
      for (size_t k = 0; k < i; k++) days[k] = NAN;
    }
    if (days) days[i] = day;
    if (!is_gap && strlen(cell) == 6 && strcmp(cell + 4, "01") == 0) found(&januaries, i);
  }
  /* 200101, 200201, 200301 are more likely months of 2020 than the Januaries of three years. */
  if (januaries.count == dates.count && dates.count > 1 && !job->in->options.century) return;
  if (dates.count > others.count && others.count)
    note(job->in, "column '%s' is not read as dates, since '%s' on line %zu is none",
         job->name.text, excerpt_of(job->cells[others.row]).text,
         job->in->table->lines[others.row]);
  if (!dates.count || others.count) return;
  job->origin->undated = arena_copy(memory, column, 1, sizeof *column);
  *column = (cov_column){column->name, COV_COLUMN_DATES, days, .position = column->position};
  if (!is_text)
    note(job->in, "column '%s' holds dates: %s is %s; numbers=\"%s\" keeps them as numbers",
         job->name.text, excerpt_of(job->cells[dates.row]).text,
         cov_date_format(days[dates.row]).text, job->name.text);
}
