/* The function's distribution over the inputs, and its mean with one of them held. */
#include "tools/sensitivity/study.h"

#include <covary/system.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <string.h>

/* Finds a statistic of the control on the large samples, and then that of each draw. */
static cov_status draw_statistic(input_study *s, statistic large, statistic small, double **found,
                                 cov_error *error) {
  TRY(cov_check_memory(8 * ((double)large.points * (double)(s->width + 1) +
                            (double)s->given.draws * (double)(small.count + small.points)),
                       "so many points and draws", error));
  double *x = NUMBERS(&s->memory, large.points * s->width);
  double *values = NUMBERS(&s->memory, large.points);
  double *control = NUMBERS(&s->memory, LARGE_SAMPLES * large.count);
  *found = NUMBERS(&s->memory, s->given.draws * small.count);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < LARGE_SAMPLES; k++) {
    large.sample(large.context, x);
    TRY(study_control(s, x, large.points, (cov_prediction){values}, error));
    large.compute(large.context, values, control + k * large.count);
  }
  small.control = control;
  small.control_stride = small.count;
  return study_statistic(s, small, *found, error);
}

typedef struct sample {
  const input_study *study;
  lattice_rule rule;
  const double *at; /* probabilities, or values of the input that is held */
  size_t count, input;
} sample;

/* ---- The distribution ---- */

enum { MEAN, SD, QUANTILES };

static void sample_inputs(void *context, double *x) {
  const sample *p = context;
  study_sample(p->study, &p->rule, x);
}

static void describe(void *context, double *values, double *out) {
  const sample *p = context;
  size_t n = p->rule.count;
  gsl_sort(values, 1, n);
  out[MEAN] = gsl_stats_mean(values, 1, n);
  out[SD] = gsl_stats_sd_with_fixed_mean(values, 1, n, out[MEAN]);
  /* Each of evenly spread points stands in the middle of its share. */
  for (size_t k = 0; k < p->count; k++)
    out[QUANTILES + k] = gsl_stats_quantile_from_sorted_data(
        values, 1, n, clamp((p->at[k] * (double)n - 0.5) / (double)(n - 1), 0, 1));
}

static statistic distribution_on(sample *p) {
  return (statistic){QUANTILES + p->count, p->rule.count, sample_inputs, describe, p};
}

/* Moves each draw's quantiles outwards by the emulator's shortfall there. */
static cov_status allow_for_shortfall(input_study *s, sample *p, double *found, cov_error *error) {
  size_t n = p->rule.count, stride = QUANTILES + p->count;
  double *x = NUMBERS(&s->memory, n * s->width);
  cov_prediction control = {NUMBERS(&s->memory, n), NUMBERS(&s->memory, n)};
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  sample_inputs(p, x);
  TRY(study_control(s, x, n, control, error));
  gsl_sort2(control.mean, 1, control.sd, 1, n);
  for (size_t k = 0; k < p->count; k++) {
    double side = p->at[k] > 0.5 ? 1 : -1, shortfall;
    size_t place = (size_t)(p->at[k] * (double)n), reach = smaller(place, n - 1 - place) / 2;
    TRY(study_shortfall(s, control.mean[place], side, &shortfall, error));
    double sd = gsl_stats_mean(control.sd + place - reach, 1, 2 * reach + 1);
    for (size_t j = 0; j < s->given.draws; j++)
      found[j * stride + QUANTILES + k] += side * sd * study_draw_shortfall(s, shortfall);
  }
  return COV_OK;
}

cov_status cov_model_propagate(const cov_model *model, cov_uncertain uncertain,
                               const double *probabilities, size_t count, cov_estimate *estimates,
                               cov_error *error) {
  /* A small sample has no points further out than this. */
  const double rarest = 1e-3;
  for (size_t k = 0; k < count; k++)
    if (!(probabilities[k] >= rarest && probabilities[k] <= 1 - rarest))
      return FAIL(error, COV_INVALID,
                  "a quantile's probability is from %g to %g, not %g; for rarer events, ask for a "
                  "probability of failure",
                  rarest, 1 - rarest, probabilities[k]);
  STUDY(s);
  TRY(study_open(&s, model, uncertain, 1, error));
  sample large = {&s, lattice_rule_new(&s.memory, s.given.points, s.width), probabilities, count};
  sample small = large;
  small.rule = lattice_rule_new(&s.memory, smaller(POINTS_OF_A_BATCH, s.given.points), s.width);
  double *found;
  TRY(draw_statistic(&s, distribution_on(&large), distribution_on(&small), &found, error));
  TRY(allow_for_shortfall(&s, &large, found, error));
  for (size_t j = 0; j < s.given.draws; j++)
    found[j * (QUANTILES + count) + SD] = fmax(0, found[j * (QUANTILES + count) + SD]);
  return cov_summarise(found, s.given.draws, QUANTILES + count, s.given.level, estimates, error);
}

/* ---- Main effects ---- */

/* One sample of the other inputs serves all the held values, so that the curve is smooth. */
static void sample_held(void *context, double *x) {
  const sample *p = context;
  size_t width = p->study->width, size = p->rule.count * width;
  study_sample(p->study, &p->rule, x);
  for (size_t k = 0; k < p->count; k++) {
    memmove(x + k * size, x, size * sizeof *x);
    for (size_t i = p->input; i < size; i += width) x[k * size + i] = p->at[k];
  }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as a statistic's `compute` */
static void average_held(void *context, double *values, double *out) {
  const sample *p = context;
  size_t n = p->rule.count;
  double centre = gsl_stats_mean(values, 1, p->count * n);
  for (size_t k = 0; k < p->count; k++) out[k] = gsl_stats_mean(values + k * n, 1, n) - centre;
}

static statistic effect_on(sample *p) {
  return (statistic){p->count, p->count * p->rule.count, sample_held, average_held, p};
}

cov_status cov_model_main_effect(const cov_model *model, cov_uncertain uncertain, size_t column,
                                 size_t count, double *at, cov_estimate *effects,
                                 cov_error *error) {
  enum { SMALL_SAMPLE = 16 };
  STUDY(s);
  TRY(study_open(&s, model, uncertain, 1, error));
  if (column >= s.width) return FAIL(error, COV_INVALID, "there is no input %zu", column + 1);
  if (count < 2) return FAIL(error, COV_INVALID, "a main effect needs at least two values");
  for (size_t k = 0; k < count; k++)
    at[k] = study_quantile(&s, column, ((double)k + 0.5) / (double)count);
  sample large = {&s, lattice_rule_new(&s.memory, s.given.points / count, s.width), at, count,
                  column};
  sample small = large;
  small.rule = lattice_rule_new(&s.memory, SMALL_SAMPLE, s.width);
  double *found;
  TRY(draw_statistic(&s, effect_on(&large), effect_on(&small), &found, error));
  return cov_summarise(found, s.given.draws, count, s.given.level, effects, error);
}
