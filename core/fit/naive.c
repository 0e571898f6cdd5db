#include "fit/naive.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { TRIAL_ROWS = 400, MOST_LAGS = 400, MOST_SEASONS_BACK = 50 };

/* A season that the kernel does not have must cut the naive squared error to this share. */
static const double CONVINCING = 0.7;
/* A much longer season must cut a shorter one's to this share, since its multiples do as well. */
static const double BETTER = 0.8;
/* A period this near to a whole number of steps, as a share of itself, is taken for that. */
static const double NEARLY_WHOLE = 0.02;

typedef struct event {
  uint64_t series;
  double time, value; /* the mean over the rows of that series and time, for a row datum of 1 */
  size_t row, start;  /* the series starts at that event */
} event;

static int compare_events(const void *first, const void *second) {
  const event *a = first, *b = second;
  if (a->series != b->series) return a->series < b->series ? -1 : 1;
  if (a->time != b->time) return a->time < b->time ? -1 : 1;
  return (a->row > b->row) - (a->row < b->row);
}

static bool coincide(const event *a, const event *b) {
  return a->series == b->series && a->time == b->time;
}

static bool is_value(const cov_model *m, size_t row) {
  return !m->problem.x.functionals || cov_functional_is_value(&m->problem.x.functionals[row]);
}

/* The expected y grows in proportion to an exposure or a number of trials. */
static double size_of_row(const cov_model *m, size_t row) {
  return m->spec.rows.row_data ? model_errors_or_row_data(m)[row] : 1;
}

/* What may tell one series from another, from the least to the most. */
typedef enum key { BY_OUTPUT, BY_LEVELS, BY_ALL_INPUTS } key;

/* Sorts the events, and gives the number that repeat a series and time. */
static size_t sort_events(const history *h, key by) {
  const cov_model *m = h->model;
  size_t n = model_rows(m), repeats = 0;
  for (size_t i = 0; i < n; i++) {
    uint64_t series = is_value(m, i);
    for (size_t c = 0; c < m->spec.inputs; c++) {
      const cov_variable *v = &m->spec.variables[c];
      bool is_output = m->spec.mean.by && v->name && strcmp(v->name, m->spec.mean.by) == 0;
      if (c == h->line->input || by < (is_output   ? BY_OUTPUT
                                       : v->levels ? BY_LEVELS
                                                   : BY_ALL_INPUTS))
        continue;
      series = hash_numbers(series, column(&m->problem.x, c) + i, 1);
    }
    h->events[i] = (event){series, h->line->time[i], given_y(m)[i] / size_of_row(m, i), i};
  }
  qsort(h->events, n, sizeof *h->events, compare_events);
  for (size_t i = 1; i < n; i++) repeats += coincide(&h->events[i - 1], &h->events[i]);
  return repeats;
}

static size_t count_series(const history *h) {
  size_t count = 1;
  for (size_t i = 1; i < model_rows(h->model); i++)
    count += h->events[i].series != h->events[i - 1].series;
  return count;
}

/* Other inputs, such as sites, part the rows only where times repeat and series of some length
 * result. A weekday or a temperature does not. */
static void find_series(const history *h) {
  size_t n = model_rows(h->model), repeats = sort_events(h, BY_OUTPUT);
  key chosen = BY_OUTPUT;
  for (key by = BY_LEVELS; by <= BY_ALL_INPUTS && repeats > 0; by++) {
    size_t left = sort_events(h, by);
    if (2 * left > repeats || 2 * count_series(h) > n) {
      sort_events(h, chosen);
      continue;
    }
    chosen = by;
    repeats = left;
  }
}

cov_status history_make(const cov_model *m, const timeline *line, arena *memory, history *h,
                        cov_error *error) {
  size_t n = model_rows(m);
  *h = (history){m, line, NEW(memory, event, n), NEW(memory, size_t, n)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  find_series(h);
  const cov_family_traits *family = model_family(m);
  for (size_t first = 0, end, start = 0; first < n; first = end) {
    event *e = h->events;
    double sum = 0;
    if (e[first].series != e[start].series) start = first;
    for (end = first; end < n && coincide(&e[first], &e[end]); end++) sum += e[end].value;
    double value =
        family->binary || family->ordered ? e[end - 1].value : sum / (double)(end - first);
    for (size_t i = first; i < end; i++) {
      e[i].value = is_value(m, e[i].row) ? value : NAN;
      e[i].start = start;
      h->place[e[i].row] = i;
    }
  }
  return COV_OK;
}

/* The first event of a row's series that is after the time, which must be before the row's own. */
static const event *first_after(const history *h, size_t row, double time) {
  size_t high = h->place[row], low = h->events[high].start;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (h->events[middle].time > time)
      high = middle;
    else
      low = middle + 1;
  }
  return h->events + low;
}

static const event *start_of_series(const history *h, size_t row) {
  return h->events + h->events[h->place[row]].start;
}

double forecast_naively(const history *h, size_t row, double origin) {
  const event *after = first_after(h, row, origin + timeline_slack(h->line));
  return after > start_of_series(h, row) ? after[-1].value * size_of_row(h->model, row) : NAN;
}

double forecast_seasonally(const history *h, size_t row, double origin, double season) {
  const event *start = start_of_series(h, row);
  double time = h->line->time[row], limit = origin + timeline_slack(h->line);
  double near = fmin(0.5 * span_length(h->line->step), season / 4);
  double fewest = fmax(1, ceil((time - limit - near) / season));
  for (size_t k = 0; k < MOST_SEASONS_BACK; k++) {
    double then = time - (fewest + (double)k) * season;
    if (!(then + near >= start->time)) break;
    const event *best = first_after(h, row, fmin(then, limit));
    if (best > start && (best->time > limit || then - best[-1].time <= best->time - then)) best--;
    if (best->time <= limit && fabs(best->time - then) <= near)
      return best->value * size_of_row(h->model, row);
  }
  return NAN;
}

/* ---- Choosing the season ---- */

typedef struct contest {
  const history *history;
  double origin, horizon;
  double season, ratio; /* the best so far, and its squared error over the naive forecast's */
} contest;

/* Rows that are spread over the past are each forecast from some way before them. */
static double trial_ratio(const contest *c, double season) {
  const history *h = c->history;
  const double golden = 0.6180339887498949, *y = given_y(h->model), *time = h->line->time;
  double step = span_length(h->line->step), steps = fmax(1, floor(c->horizon / step));
  double own = 0, plain = 0;
  size_t n = model_rows(h->model), count = smaller(n, TRIAL_ROWS);
  for (size_t i = 0; i < count; i++) {
    double spread = fmod(golden * (double)i, 1);
    size_t row = h->events[n > count ? (size_t)(spread * (double)n) : i].row;
    if (time[row] > c->origin) continue;
    double origin = time[row] - step * (0.5 + fmod((double)i, steps));
    double seasonal = forecast_seasonally(h, row, origin, season);
    if (isnan(seasonal)) continue;
    own += square(y[row] - seasonal);
    plain += square(y[row] - forecast_naively(h, row, origin));
  }
  return own / plain;
}

/* The ratio that a season must beat falls with each one that is taken, so offer the short first. */
static void offer(contest *c, double season) {
  const timeline *line = c->history->line;
  double step = span_length(line->step), whole = round(season / step) * step;
  if (line->is_regular && fabs(whole - season) <= NEARLY_WHOLE * season) season = whole;
  if (!(season > 1.5 * step && season <= (c->origin - line->first) / 2)) return;
  double ratio = trial_ratio(c, season);
  if (!(ratio < c->ratio * (season > 1.5 * c->season ? BETTER : 1))) return;
  c->season = season;
  c->ratio = ratio;
}

double choose_season(const history *h, double origin, double horizon) {
  contest c = {h, origin, horizon, NAN, INFINITY};
  for (size_t i = 0; i < cov_model_param_count(h->model); i++) {
    cov_param_info param = cov_model_param(h->model, i);
    if (param.role == COV_ROLE_PERIOD) offer(&c, param.value);
  }
  if (!isnan(c.season)) return c.season;
  c.ratio = CONVINCING;
  const double calendar[] = {1, 7, span_length((cov_span){.months = 12})};
  for (size_t i = 0; h->line->is_date && i < 3; i++) offer(&c, calendar[i]);
  if (!isnan(c.season) || !h->line->is_regular) return c.season;
  for (size_t lag = 2; lag <= MOST_LAGS; lag++) offer(&c, (double)lag * span_length(h->line->step));
  return c.season;
}
