#include "model/timeline.h"

#include "io/dates.h"

#include <float.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <time.h>

static const double SECONDS_A_DAY = 86400;
static const double MOST_TIMES_AHEAD = 1e7;
static const double LIKE_STEPS = 0.1; /* steps that differ by this share count as the same */
static const double FIRST_DATE = -719528, LAST_DATE = 2932896; /* the years 0 to 9999 */

/* ---- The calendar ---- */

typedef struct calendar_day {
  int month; /* counted from the start of the year 0 */
  int day;
} calendar_day;

static calendar_day calendar_day_of(double days) {
  time_t instant = (time_t)(floor(clamp(days, FIRST_DATE, LAST_DATE)) * SECONDS_A_DAY);
  struct tm civil;
  gmtime_r(&instant, &civil);
  return (calendar_day){12 * (civil.tm_year + 1900) + civil.tm_mon, civil.tm_mday};
}

/* The last day of the month stands in for one that it lacks. */
static double days_of(calendar_day at) {
  written_date date = {at.month / 12, at.month % 12 + 1, at.day};
  while (date.day > 28 && isnan(date_days(date, COV_DATES_DETECT, 0))) date.day--;
  return date_days(date, COV_DATES_DETECT, 0);
}

/* The months that most of these rising times lie apart, if all keep to one day of the month. */
static size_t months_apart(const double *times, size_t count, double usual_gap, int *day) {
  const double shortest_month = 28;
  if (usual_gap < shortest_month) return 0;
  int latest = 1;
  for (size_t i = 0; i < count; i++) latest = (int)fmax(latest, calendar_day_of(times[i]).day);
  bool are_ends = true;
  for (size_t i = 0; i < count; i++) {
    int month = calendar_day_of(times[i]).month;
    if (days_of((calendar_day){month, latest}) != floor(times[i])) return 0;
    are_ends &= days_of((calendar_day){month, 31}) == floor(times[i]);
  }
  *day = are_ends ? 31 : latest;
  return (size_t)round(usual_gap / span_length((cov_span){.months = 1}));
}

double timeline_advance(const timeline *t, double from, cov_span span, double times) {
  if (!span.months) {
    double to = from + times * span.length, day = floor(to);
    /* Whole seconds give the same number as a date that is read from a file. */
    if (t->is_date && span.length * SECONDS_A_DAY >= 1 / (1 + DBL_EPSILON)) {
      double seconds = (to - day) * SECONDS_A_DAY;
      return fabs(seconds - round(seconds)) < 1e-4 ? day + round(seconds) / SECONDS_A_DAY : to;
    }
    /* Steps of 0.1 should lead to 0.3, and not to its neighbour. */
    double scale = pow(10, ceil(9 - log10(span.length)));
    return scale >= 1 && fabs(to * scale) < 1e15 ? round(to * scale) / scale : to;
  }
  calendar_day at = calendar_day_of(from);
  if (t->day_of_month > at.day && days_of((calendar_day){at.month, 31}) == floor(from))
    at.day = t->day_of_month;
  double month = at.month + times * (double)span.months;
  if (month < 0 || month >= 12 * 10000) return from + times * span_length(span);
  at.month = (int)month;
  return days_of(at) + (from - floor(from));
}

/* ---- Finding it ---- */

static cov_status find_input(const cov_model *m, const char *name, size_t *input,
                             cov_error *error) {
  const cov_variable *variables = m->spec.variables;
  if (name) {
    TRY(find_column(&m->spec, name, "the time", input, error));
    if (*input < m->spec.inputs && !variables[*input].levels) return COV_OK;
    return FAIL(error, COV_INVALID, "the time must be an input of numbers or dates, unlike '%s'",
                name);
  }
  size_t dates = 0, numbers = 0;
  for (size_t c = 0; c < m->spec.inputs; c++) {
    if (variables[c].levels) continue;
    if (variables[c].is_date || dates == 0) *input = c;
    dates += variables[c].is_date;
    numbers++;
  }
  if (dates == 1 || numbers == 1) return COV_OK;
  if (numbers == 0) return FAIL(error, COV_INVALID, "the model has no input that could be time");
  return FAIL(error, COV_INVALID,
              "the model has %zu inputs that could be time; name one by time=", numbers);
}

/* The mean of the gaps that are near the median one, since times are often rounded. */
static void find_step(timeline *t, const double *times, size_t count, double *gaps) {
  size_t alike = 0, gap_count = count - 1;
  bool are_whole = true;
  for (size_t i = 0; i < gap_count; i++) {
    gaps[i] = times[i + 1] - times[i];
    are_whole &= gaps[i] == floor(gaps[i]);
  }
  double median = gsl_stats_select(gaps, 1, gap_count, (gap_count - 1) / 2), sum = 0;
  for (size_t i = 0; i < gap_count; i++) {
    if (fabs(gaps[i] - median) > LIKE_STEPS * median) continue;
    sum += gaps[i];
    alike++;
  }
  double step = sum / (double)alike;
  if (t->is_date && step * SECONDS_A_DAY > 0.9) step = round(step * SECONDS_A_DAY) / SECONDS_A_DAY;
  t->is_regular = 2 * alike > gap_count;
  t->step = (cov_span){are_whole ? round(step) : step};
  if (!t->is_date) return;
  t->day_of_month = calendar_day_of(t->last).day;
  t->step.months = months_apart(times, count, median, &t->day_of_month);
  if (t->step.months) t->step.length = 0;
}

cov_status timeline_find(const cov_model *m, const char *name, timeline *t, cov_error *error) {
  *t = (timeline){0};
  TRY(find_input(m, name, &t->input, error));
  const cov_variable *variable = &m->spec.variables[t->input];
  t->name = variable->name ? variable->name : "x";
  t->is_date = variable->is_date;
  t->time = column(&m->problem.x, t->input);
  size_t n = model_rows(m), count = 0;
  SCRATCH(scratch);
  double *times = arena_copy(&scratch, t->time, n, sizeof *times), *gaps = NUMBERS(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  gsl_sort(times, 1, n);
  for (size_t i = 0; i < n; i++)
    if (count == 0 || times[i] > times[count - 1]) times[count++] = times[i];
  if (count < 2) return FAIL(error, COV_INVALID, "forecasting needs rows at two times or more");
  t->first = times[0];
  t->last = times[count - 1];
  find_step(t, times, count, gaps);
  return COV_OK;
}

cov_status timeline_admit(const timeline *t, cov_span span, const char *what, cov_error *error) {
  if (!(span_length(span) > 0 && isfinite(span.length)) || (span.months && span.length != 0))
    return FAIL(error, COV_INVALID, "%s must be a positive stretch of time", what);
  if (t->is_date || !(span.has_unit || span.months)) return COV_OK;
  return FAIL(error, COV_INVALID,
              "'%s' holds plain numbers and not dates, so give %s as a number in the same unit",
              t->name, what);
}

/* ---- The times to come ---- */

cov_status cov_model_ahead(const cov_model *model, cov_ahead ahead, size_t *input, size_t *count,
                           double *times, cov_error *error) {
  timeline t;
  TRY(timeline_find(model, ahead.time, &t, error));
  TRY(timeline_admit(&t, ahead.span, "the span", error));
  cov_span step = span_is_given(ahead.step) ? ahead.step : t.step;
  TRY(timeline_admit(&t, step, "the step", error));
  double end = timeline_advance(&t, t.last, ahead.span, 1) + 1e-2 * span_length(step);
  double steps = floor((end - t.last) / span_length(step)) + 1;
  if (steps > MOST_TIMES_AHEAD)
    return FAIL(error, COV_INVALID,
                "that is %.3g times, and at most %.0f are made; give a longer step", steps,
                MOST_TIMES_AHEAD);
  while (steps > 0 && timeline_advance(&t, t.last, step, steps) > end) steps--;
  if (steps == 0)
    return FAIL(error, COV_INVALID,
                "the span is shorter than the step of %.4g%s; give a longer one, or a shorter step",
                span_length(step), t.is_date ? " days" : "");
  *input = t.input;
  *count = (size_t)steps;
  for (size_t i = 0; times && i < *count; i++)
    times[i] = timeline_advance(&t, t.last, step, (double)i + 1);
  return COV_OK;
}
