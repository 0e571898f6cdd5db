/* Sobol's indices by pick and freeze. The function is found on two samples, A and B, and on A with
 * one input from B. The estimators are Saltelli's and Jansen's (Saltelli and others, 2010). */
#include "tools/sensitivity/study.h"

#include <gsl/gsl_statistics_double.h>
#include <string.h>

enum { VARIANCE, FIRST, TOTAL, PARTS };
/* The points of A in a small sample, which has three times as many in all. */
enum { SMALL_SAMPLE = 128 };

typedef struct pick_freeze {
  const input_study *study;
  lattice_rule rule;
  double *pairs; /* each point of A, with that of B beside it */
  size_t input;
} pick_freeze;

static pick_freeze pick_freeze_new(input_study *s, size_t count) {
  lattice_rule rule = lattice_rule_new(&s->memory, count, 2 * s->width);
  return (pick_freeze){s, rule, NUMBERS(&s->memory, rule.count * rule.dims)};
}

/* Fills x with A and then B. */
static void sample_both(const pick_freeze *p, double *x) {
  size_t width = p->study->width, n = p->rule.count;
  study_sample(p->study, &p->rule, p->pairs);
  for (size_t i = 0; i < 2 * n; i++)
    memcpy(x + (i % 2 * n + i / 2) * width, p->pairs + i * width, width * sizeof *x);
}

/* Puts the mixed points after those. */
static void mix_input(const pick_freeze *p, double *x) {
  size_t width = p->study->width, size = p->rule.count * width;
  memcpy(x + 2 * size, x, size * sizeof *x);
  for (size_t i = p->input; i < size; i += width) x[2 * size + i] = x[size + i];
}

static void sample_all(void *context, double *x) {
  sample_both(context, x);
  mix_input(context, x);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as a statistic's `compute` */
static void split_variance(void *context, double *values, double *parts) {
  size_t n = ((const pick_freeze *)context)->rule.count;
  const double *a = values, *b = values + n, *mixed = values + 2 * n;
  double centre = gsl_stats_mean(values, 1, 2 * n), halves = 2 * (double)n;
  memset(parts, 0, PARTS * sizeof *parts);
  for (size_t i = 0; i < n; i++) {
    parts[VARIANCE] += (square(a[i] - centre) + square(b[i] - centre)) / halves;
    parts[FIRST] += 2 * (b[i] - centre) * (mixed[i] - a[i]) / halves;
    parts[TOTAL] += square(mixed[i] - a[i]) / halves;
  }
}

static bool varies(const input_study *s, size_t input) { return s->given.inputs[input].count != 1; }

/* Fills the parts of the control's variance, for each large sample and input. */
static cov_status split_control(input_study *s, double *parts, cov_error *error) {
  pick_freeze p = pick_freeze_new(s, s->given.points);
  size_t n = p.rule.count;
  double *x = NUMBERS(&s->memory, 3 * n * s->width), *values = NUMBERS(&s->memory, 3 * n);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < LARGE_SAMPLES; k++) {
    sample_both(&p, x);
    TRY(study_control(s, x, 2 * n, (cov_prediction){values}, error));
    for (p.input = 0; p.input < s->width; p.input++, parts += PARTS) {
      if (!varies(s, p.input)) continue;
      mix_input(&p, x);
      TRY(study_control(s, x + 2 * n * s->width, n, (cov_prediction){values + 2 * n}, error));
      split_variance(&p, values, parts);
    }
  }
  return COV_OK;
}

cov_status cov_model_sobol(const cov_model *model, cov_uncertain uncertain, cov_estimate *first,
                           cov_estimate *total, cov_error *error) {
  STUDY(s);
  TRY(study_open(&s, model, uncertain, cov_model_spec_of(model)->inputs + 2, error));
  size_t count = s.given.draws, varying = 0;
  for (size_t j = 0; j < s.width; j++) varying += varies(&s, j);
  if (varying == 0) return FAIL(error, COV_INVALID, "no input varies, so none has an index");
  double *control = NUMBERS(&s.memory, LARGE_SAMPLES * s.width * PARTS);
  double *parts = NUMBERS(&s.memory, count * PARTS), *indices = NUMBERS(&s.memory, 2 * count);
  pick_freeze p = pick_freeze_new(&s, smaller(SMALL_SAMPLE, s.given.points));
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(split_control(&s, control, error));
  for (; p.input < s.width; p.input++) {
    first[p.input] = total[p.input] = (cov_estimate){0};
    if (!varies(&s, p.input)) continue;
    statistic of = {PARTS, 3 * p.rule.count,          sample_all,     split_variance,
                    &p,    control + p.input * PARTS, s.width * PARTS};
    TRY(study_statistic(&s, of, parts, error));
    for (size_t j = 0; j < count; j++) {
      const double *own = parts + j * PARTS;
      indices[2 * j + 1] = varying == 1 ? 1 : clamp(own[TOTAL] / own[VARIANCE], 0, 1);
      indices[2 * j] = varying == 1 ? 1 : clamp(own[FIRST] / own[VARIANCE], 0, indices[2 * j + 1]);
    }
    cov_estimate both[2];
    TRY(cov_summarise(indices, count, 2, s.given.level, both, error));
    first[p.input] = both[0], total[p.input] = both[1];
  }
  return COV_OK;
}
