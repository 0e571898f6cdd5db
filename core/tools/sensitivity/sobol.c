/* Sobol's indices by pick and freeze. The function is found on two samples, A and B, and on A with
 * one input from B. The estimators are Saltelli's and Jansen's (Saltelli and others, 2010). */
#include "tools/sensitivity/study.h"

#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/system.h>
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

/* Adds a model's parts of the variance to `sums`, which for each input has those of the control,
 * pooled, and then those of each draw. */
static cov_status add_parts(const cov_model *model, cov_uncertain uncertain, double *sums,
                            cov_error *error) {
  STUDY(s);
  TRY(study_open(&s, model, uncertain, cov_model_spec_of(model)->inputs + 2, error));
  size_t count = s.given.draws, stride = s.width * PARTS;
  double *control = NUMBERS(&s.memory, LARGE_SAMPLES * stride);
  double *parts = NUMBERS(&s.memory, count * PARTS);
  pick_freeze p = pick_freeze_new(&s, smaller(SMALL_SAMPLE, s.given.points));
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(split_control(&s, control, error));
  for (; p.input < s.width; p.input++, control += PARTS, sums += (1 + count) * PARTS) {
    if (!varies(&s, p.input)) continue;
    statistic of = {PARTS, 3 * p.rule.count, sample_all, split_variance, &p, control, stride};
    TRY(study_statistic(&s, of, parts, error));
    for (size_t k = 0; k < LARGE_SAMPLES; k++) add_scaled(sums, 1, control + k * stride, PARTS);
    add_scaled(sums + PARTS, 1, parts, count * PARTS);
  }
  return COV_OK;
}

/* The components of standardised curves are orthogonal and in one unit, so their variances add
 * (Lamboni, Monod and Makowski, 2011). */
static cov_status add_components(const cov_model *model, cov_uncertain uncertain, double *sums,
                                 cov_error *error) {
  const double enough = 0.999;
  if (!cov_model_part(model, 0)) return FAIL(error, COV_INVALID, "fit the model of curves first");
  double share = 0;
  for (size_t k = 0; cov_model_part(model, k) && share < enough; k++, uncertain.seed++) {
    TRY(add_parts(cov_model_part(model, k), uncertain, sums, error));
    share += cov_curves_share(model, k);
  }
  return COV_OK;
}

/* The first-order index and the total, in an order that sampling error might upset. */
static void find_indices(const double *parts, bool is_alone, double *indices) {
  indices[1] = is_alone ? 1 : clamp(parts[TOTAL] / parts[VARIANCE], 0, 1);
  indices[0] = is_alone ? 1 : clamp(parts[FIRST] / parts[VARIANCE], 0, indices[1]);
}

static cov_index index_within(double value, cov_estimate posterior) {
  return (cov_index){clamp(value, posterior.lower, posterior.upper), posterior};
}

cov_status cov_model_sobol(const cov_model *model, cov_uncertain uncertain, cov_index *first,
                           cov_index *total, cov_error *error) {
  if (!uncertain.inputs) return FAIL(error, COV_INVALID, "the inputs need distributions");
  const cov_model_spec *spec = cov_model_spec_of(model);
  size_t width = spec->inputs + spec->covariates, varying = 0;
  size_t count = uncertain.draws ? uncertain.draws : USUAL_DRAWS;
  bool is_of_curves = cov_model_curves(model) && uncertain.inputs[width - 1].count != 1;
  for (size_t j = 0; j < width; j++) {
    first[j] = total[j] = (cov_index){0};
    varying += j < width - is_of_curves && uncertain.inputs[j].count != 1;
  }
  if (varying == 0) return FAIL(error, COV_INVALID, "no input varies, so none has an index");
  TRY(cov_check_memory(8 * (double)count * (double)(width + 1) * PARTS, "so many draws", error));
  SCRATCH(scratch);
  double *sums = NUMBERS(&scratch, width * (1 + count) * PARTS);
  double *indices = NUMBERS(&scratch, 2 * (1 + count));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY((is_of_curves ? add_components : add_parts)(model, uncertain, sums, error));
  for (size_t input = 0; input < width - is_of_curves; input++, sums += (1 + count) * PARTS) {
    if (uncertain.inputs[input].count == 1) continue;
    for (size_t j = 0; j <= count; j++)
      find_indices(sums + j * PARTS, varying == 1, indices + 2 * j);
    cov_estimate posterior[2];
    TRY(cov_summarise(indices + 2, count, 2, uncertain.level, posterior, error));
    first[input] = index_within(indices[0], posterior[0]);
    total[input] = index_within(indices[1], posterior[1]);
  }
  return COV_OK;
}
