/* Forecasts from rolling origins. Each is a cross-validation with one fold, the rows after the
 * origin, in a model that ends at the horizon. */
#include "fit/average/average.h"
#include "fit/naive.h"
#include "model/inducing.h"

#include <covary/system.h>
#include <covary/table.h>
#include <gsl/gsl_sort.h>
#include <stdio.h>
#include <string.h>

enum { USUAL_ORIGINS = 10, MOST_USUAL_BINS = 31, UNEVEN_BINS = 10, MOST_ORIGINS = 1000000 };

/* The share of the series that origins leave before them, unless they are placed by the caller. */
static const double KEPT_SHARE = 0.5;

typedef struct backtest {
  cov_backtest shown;
  arena memory;
} backtest;

typedef struct study {
  const cov_model *model;
  cov_backtest_spec spec;
  timeline line;
  backtest *made;
  double *origins;
} study;

static void backtest_release(backtest **made) { cov_backtest_free((cov_backtest *)*made); }

void cov_backtest_free(cov_backtest *shown) {
  if (shown) arena_free(&((backtest *)shown)->memory);
}

/* ---- The origins ---- */

static cov_date_text time_text(const timeline *line, double time) {
  cov_date_text shown;
  if (line->is_date) return cov_date_format(time);
  snprintf(shown.text, sizeof shown.text, "%.10g", time);
  return shown;
}

static cov_status place_origins(study *s, cov_error *error) {
  const timeline *line = &s->line;
  cov_span every = span_is_given(s->spec.every) ? s->spec.every : s->spec.horizon;
  TRY(timeline_admit(line, every, "every", error));
  double last = timeline_advance(line, line->last, s->spec.horizon, -1);
  double room = fmax(0, last - line->first - KEPT_SHARE * (line->last - line->first));
  double fitting = floor(room / span_length(every)) + 1, step = span_length(line->step);
  size_t count = s->spec.origin_count ? s->spec.origin_count : (size_t)fmin(USUAL_ORIGINS, fitting);
  if ((double)count > fitting && !span_is_given(s->spec.every)) {
    double steps = fmax(1, floor(room / (double)(count - 1) / step));
    every = (cov_span){steps * line->step.length, (size_t)steps * line->step.months};
  }
  s->origins = NUMBERS(&s->made->memory, count);
  if (!s->origins) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++)
    s->origins[k] = timeline_advance(line, last, every, -(double)(count - 1 - k));
  s->made->shown.origin_count = count;
  return COV_OK;
}

static cov_status find_origins(study *s, cov_error *error) {
  cov_backtest *shown = &s->made->shown;
  size_t count = shown->origin_count = s->spec.origin_count;
  if (count > MOST_ORIGINS)
    return FAIL(error, COV_INVALID, "there can be at most %d origins", MOST_ORIGINS);
  if (!s->spec.origins) {
    TRY(place_origins(s, error));
  } else {
    if (count == 0 || first_not_finite(s->spec.origins, count) < count)
      return FAIL(error, COV_INVALID, "the origins must be one or more times, without gaps");
    if (span_is_given(s->spec.every))
      return FAIL(error, COV_INVALID,
                  "every goes with a count of origins, and not with their times");
    s->origins = arena_copy(&s->made->memory, s->spec.origins, count, sizeof(double));
    if (!s->origins) return OUT_OF_MEMORY(error);
    gsl_sort(s->origins, 1, count);
  }
  shown->origins = s->origins;
  double slack = timeline_slack(&s->line), last = s->origins[shown->origin_count - 1];
  if (s->origins[0] <= s->line.first + slack)
    return FAIL(
        error, COV_INVALID,
        "the first origin, %s, leaves too little to forecast from, as the rows start at %s; "
        "give a shorter horizon, or fewer or later origins",
        time_text(&s->line, s->origins[0]).text, time_text(&s->line, s->line.first).text);
  if (last < s->line.last - slack) return COV_OK;
  return FAIL(error, COV_INVALID, "the origin %s leaves nothing to forecast, as the rows end at %s",
              time_text(&s->line, last).text, time_text(&s->line, s->line.last).text);
}

/* The times after `from`, through `to`, are forecast. */
typedef struct window {
  double from, to;
} window;

static window window_of(const study *s, size_t k) {
  double slack = timeline_slack(&s->line);
  return (window){s->origins[k] + slack,
                  timeline_advance(&s->line, s->origins[k], s->spec.horizon, 1) + slack};
}

static bool is_within(window w, double time) { return time > w.from && time <= w.to; }

/* ---- The rows that are forecast ---- */

static cov_pointwise pointwise_new(arena *memory, size_t count) {
  cov_pointwise p = {0};
  double **arrays[] = {&p.mean, &p.sd, &p.log_density, &p.crps, &p.z, &p.likeliest, &p.brier};
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) *arrays[k] = NUMBERS(memory, count);
  return p;
}

static void pointwise_copy(cov_pointwise to, size_t i, cov_pointwise from, size_t j) {
  to.mean[i] = from.mean[j];
  to.sd[i] = from.sd[j];
  to.log_density[i] = from.log_density[j];
  to.crps[i] = from.crps[j];
  to.z[i] = from.z[j];
  to.likeliest[i] = from.likeliest[j];
  to.brier[i] = from.brier[j];
}

static cov_status list_rows(study *s, cov_error *error) {
  const cov_model *m = s->model;
  cov_backtest *shown = &s->made->shown;
  arena *memory = &s->made->memory;
  size_t n = model_rows(m), count = 0, output = NO_COLUMN;
  for (size_t k = 0; k < shown->origin_count; k++) {
    window w = window_of(s, k);
    TRY(cov_model_poll(m, (cov_progress){"origins", 0, shown->origin_count, NAN}, error));
    for (size_t i = 0; i < n; i++) count += is_within(w, s->line.time[i]);
  }
  if (count == 0)
    return FAIL(error, COV_INVALID,
                "no row follows an origin within the horizon; give a longer one");
  TRY(cov_check_memory(128 * (double)count, "so many forecasts", error));
  if (m->spec.mean.by) TRY(find_column(&m->spec, m->spec.mean.by, "the output", &output, error));
  size_t *rows = NEW(memory, size_t, count), *outputs = NEW(memory, size_t, count);
  double *origin = NUMBERS(memory, count), *time = NUMBERS(memory, count);
  double *y = NUMBERS(memory, count),
         *sides = cov_model_censored(m) ? NUMBERS(memory, count) : NULL;
  shown->judged = pointwise_new(memory, count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0, j = 0; k < shown->origin_count; k++) {
    window w = window_of(s, k);
    for (size_t i = 0; i < n; i++) {
      if (!is_within(w, s->line.time[i])) continue;
      if (sides) sides[j] = cov_model_censored(m)[i];
      if (output != NO_COLUMN) outputs[j] = (size_t)column(&m->problem.x, output)[i] - 1;
      origin[j] = s->origins[k];
      time[j] = s->line.time[i];
      y[j] = given_y(m)[i];
      rows[j++] = i;
    }
  }
  shown->count = count;
  shown->rows = rows, shown->outputs = outputs;
  shown->origin = origin, shown->time = time, shown->y = y;
  shown->judged.censored = sides;
  return COV_OK;
}

static cov_status bin_horizons(study *s, cov_error *error) {
  cov_backtest *shown = &s->made->shown;
  size_t *bins = NEW(&s->made->memory, size_t, shown->count);
  if (!bins) return OUT_OF_MEMORY(error);
  /* Months differ in length by up to a tenth. */
  double step = shown->step, slack = s->line.step.months ? step / 10 : timeline_slack(&s->line);
  double horizon = span_length(s->spec.horizon), steps = fmax(1, round(horizon / step));
  size_t usual = s->line.is_regular ? MOST_USUAL_BINS : UNEVEN_BINS;
  double wanted = fmin(steps, (double)(s->spec.bins ? s->spec.bins : usual));
  shown->bin_width = s->line.is_regular ? ceil(steps / wanted) * step : horizon / wanted;
  for (size_t j = 0; j < shown->count; j++) {
    double lead = shown->time[j] - shown->origin[j] - slack;
    bins[j] = (size_t)fmax(0, ceil(lead / shown->bin_width) - 1);
    shown->bin_count = larger(shown->bin_count, bins[j] + 1);
  }
  shown->bins = bins;
  return COV_OK;
}

static cov_status forecast_baselines(study *s, cov_error *error) {
  cov_backtest *shown = &s->made->shown;
  SCRATCH(scratch);
  history past;
  TRY(history_make(s->model, &s->line, &scratch, &past, error));
  shown->season = NAN;
  if (span_is_given(s->spec.season)) {
    TRY(timeline_admit(&s->line, s->spec.season, "the season", error));
    shown->season = span_length(s->spec.season);
  } else if (!s->spec.no_season) {
    shown->season = choose_season(&past, s->origins[0], span_length(s->spec.horizon));
  }
  double *naive = NUMBERS(&s->made->memory, 2 * shown->count), *seasonal = naive + shown->count;
  if (!naive) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < shown->count; j++) {
    naive[j] = forecast_naively(&past, shown->rows[j], shown->origin[j]);
    seasonal[j] = forecast_seasonally(&past, shown->rows[j], shown->origin[j], shown->season);
  }
  shown->naive = naive, shown->seasonal = seasonal;
  return COV_OK;
}

/* ---- The model's forecasts ---- */

/* The parts of a composite, or else the model itself; null past the last. */
static cov_model *single(const cov_model *m, size_t k) {
  return m->composite ? cov_model_part(m, k) : k == 0 ? (cov_model *)m : NULL;
}

/* A model of the rows up to a time, with the parameters of `source`. */
static cov_status truncate_at(const study *s, double time, const cov_model *source,
                              cov_model **early, cov_error *error) {
  const cov_model *m = s->model;
  SCRATCH(scratch);
  size_t *rows = NEW(&scratch, size_t, model_rows(m)), count = 0;
  if (!rows) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < model_rows(m); i++)
    if ((s->line.time[i] > time) == (m->composite != NULL)) rows[count++] = i;
  if (m->composite) {
    TRY(cov_model_clone(m, early, error));
    TRY(cov_model_remove(*early, rows, count, error));
  } else {
    TRY(model_subset(m, rows, count, early, error));
  }
  cov_model_monitor(*early, m->problem.monitor);
  for (size_t k = 0; single(m, k); k++) {
    cov_model *own = single(*early, k);
    model_set_values(own, single(source, k)->params.values);
    TRY(model_set_inducing(own, &single(source, k)->problem.inducing, error));
    if (source == m && !s->spec.refit) TRY(average_copy(single(m, k), own, error));
  }
  return COV_OK;
}

/* Fills in the forecasts from one origin, the first of which is `next`, and moves that on. */
static cov_status forecast_from(const study *s, size_t k, const cov_model *source, size_t *next,
                                cov_error *error) {
  const cov_backtest *shown = &s->made->shown;
  window w = window_of(s, k);
  if (*next == shown->count || shown->origin[*next] != s->origins[k]) return COV_OK;
  SCOPED(model_release) cov_model *early = NULL;
  TRY(truncate_at(s, w.to, source, &early, error));
  size_t n = model_rows(early);
  const double *time = column(&early->problem.x, s->line.input);
  SCRATCH(scratch);
  size_t *folds = NEW(&scratch, size_t, n);
  cov_pointwise judged = pointwise_new(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) folds[i] = time[i] > w.from ? 0 : COV_NO_FOLD;
  TRY(cov_model_cv(early, folds, s->spec.refit_once ? NULL : s->spec.refit, judged, error));
  for (size_t i = 0; i < n; i++)
    if (folds[i] == 0) pointwise_copy(shown->judged, (*next)++, judged, i);
  return COV_OK;
}

static cov_status find_learning(const study *s, cov_learning *learning, cov_error *error) {
  bool is_free = false, is_afresh = true;
  for (size_t i = 0; i < cov_model_param_count(s->model); i++)
    is_free |= !cov_model_param(s->model, i).spec.fixed;
  for (size_t k = 0; !s->spec.refit && single(s->model, k); k++) {
    bool flatters;
    TRY(flatters_folds(single(s->model, k), &flatters, error));
    is_afresh &= flatters;
  }
  *learning = !is_free             ? COV_NOTHING_TO_LEARN
              : s->spec.refit_once ? COV_LEARNT_ONCE
              : is_afresh          ? COV_LEARNT_AT_EACH
                                   : COV_NEVER_LEARNT;
  return COV_OK;
}

static cov_status blame(const study *s, size_t k, cov_status status, const cov_error *cause,
                        cov_error *error) {
  if (status == COV_OK) return COV_OK;
  if (status == COV_CANCELLED) return FAIL(error, status, "%s", cause->message);
  return FAIL(error, status, "from the origin %s: %s", time_text(&s->line, s->origins[k]).text,
              cause->message);
}

static cov_status forecast_all(const study *s, cov_error *error) {
  cov_backtest *shown = &s->made->shown;
  cov_error cause;
  TRY(find_learning(s, &shown->learning, error));
  SCOPED(model_release) cov_model *first = NULL;
  if (s->spec.refit_once) {
    TRY(truncate_at(s, window_of(s, 0).from, s->model, &first, error));
    TRY(blame(s, 0, cov_model_fit(first, *s->spec.refit, &cause), &cause, error));
  }
  for (size_t k = 0, next = 0; k < shown->origin_count; k++) {
    TRY(cov_model_poll(s->model, (cov_progress){"origins", k, shown->origin_count, NAN}, error));
    TRY(blame(s, k, forecast_from(s, k, first ? first : s->model, &next, &cause), &cause, error));
  }
  return COV_OK;
}

cov_status cov_model_backtest(const cov_model *model, cov_backtest_spec spec, cov_backtest **shown,
                              cov_error *error) {
  if (model->composite && !model->composite->ops->add)
    return FAIL(error, COV_INVALID,
                "%s cannot go back to an origin; fit one to the early rows, and score the rest",
                model->composite->ops->name);
  if (spec.refit_once && !spec.refit)
    return FAIL(error, COV_INVALID, "refit_once needs the options of `refit`");
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  study s = {model, spec};
  TRY(timeline_find(model, spec.time, &s.line, error));
  TRY(timeline_admit(&s.line, spec.horizon, "the horizon", error));
  arena memory = {0};
  SCOPED(backtest_release) backtest *made = s.made = NEW(&memory, backtest, 1);
  if (!made) return OUT_OF_MEMORY(error);
  *made = (backtest){{.input = s.line.input, .step = span_length(s.line.step)}, memory};
  TRY(find_origins(&s, error));
  TRY(list_rows(&s, error));
  TRY(bin_horizons(&s, error));
  TRY(forecast_baselines(&s, error));
  if (!spec.plan_only) TRY(forecast_all(&s, error));
  *shown = &made->shown;
  made = NULL;
  return COV_OK;
}

/* ---- Scores ---- */

static cov_baseline_scores score_baseline(const cov_backtest *b, const double *forecasts,
                                          const size_t *chosen, size_t count) {
  cov_baseline_scores sum = {0};
  double n = 0;
  for (const size_t *j = chosen; j < chosen + count; j++) {
    double y = b->y[*j], expected = b->judged.mean[*j];
    if (isnan(forecasts[*j] + b->judged.log_density[*j])) continue;
    if (b->judged.censored && b->judged.censored[*j] != 0) continue;
    /* Classes that have no order have no mean, and no distance between them. */
    double miss = isnan(expected) ? NAN : y - forecasts[*j];
    sum.rmse += square(miss);
    sum.mae += fabs(miss);
    sum.ratio += square(y - expected);
    sum.accuracy += isnan(b->judged.likeliest[*j]) ? NAN : (double)(y == forecasts[*j]);
    n++;
  }
  return (cov_baseline_scores){sqrt(sum.rmse / n), sum.mae / n, sqrt(sum.ratio / sum.rmse),
                               sum.accuracy / n};
}

cov_status cov_backtest_score(const cov_backtest *b, size_t output, size_t bin,
                              cov_backtest_scores *scores, cov_error *error) {
  SCRATCH(scratch);
  size_t *chosen = NEW(&scratch, size_t, b->count), count = 0;
  if (!chosen) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < b->count; j++)
    if ((output == COV_ALL || b->outputs[j] == output) && (bin == COV_ALL || b->bins[j] == bin))
      chosen[count++] = j;
  cov_pointwise some = pointwise_new(&scratch, count);
  double *y = NUMBERS(&scratch, count), *sides = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    pointwise_copy(some, i, b->judged, chosen[i]);
    y[i] = b->y[chosen[i]];
    sides[i] = b->judged.censored ? b->judged.censored[chosen[i]] : 0;
  }
  some.censored = sides;
  *scores = (cov_backtest_scores){cov_pointwise_score(y, some, count),
                                  score_baseline(b, b->naive, chosen, count),
                                  score_baseline(b, b->seasonal, chosen, count)};
  return COV_OK;
}
