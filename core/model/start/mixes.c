#include "model/start/mixes.h"

#include "kernel/functional/mix.h"
#include "kernel/prior.h"

/* A fit keeps weights within so many times their usual sizes. */
static const double WEIGHT_REACH = 1e6;

/* The sd of the process over that of its derivative, at the first row. */
static cov_status find_time_scale(const data_scales *s, const node *n, double *scale,
                                  cov_error *error) {
  const cov_model *m = s->model;
  SCRATCH(scratch);
  pair_work d = pair_work_new(&scratch, &m->kernel, m->problem.workers.evaluators, &m->problem.x);
  cov_row *variances = NEW(&scratch, cov_row, 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  d.count = COV_LANES;
  for (size_t c = 0; c < m->kernel.columns; c++) {
    pair_work_hold(&d, &d.a, c, column(&m->problem.x, c)[s->order[0]]);
    pair_work_hold(&d, &d.b, c, column(&m->problem.x, c)[s->order[0]]);
  }
  add_partials(&d, n->parts[0], variances[0]);
  size_t along = n->parts[1]->leaf->along;
  d.along = (cov_derivative){2, 1, {along, along}};
  add_partials(&d, n->parts[0], variances[1]);
  *scale = sqrt(variances[0][0] / variances[1][0]);
  if (!(*scale > 0 && isfinite(*scale))) *scale = 1;
  return COV_OK;
}

/* The size that a weight has if it alone accounts for its output. */
static double full_weight(const data_scales *s, const leaf *l, size_t level, size_t order,
                          double time_scale) {
  return size_at_level(s, l->columns[0], level + 1) * (order ? time_scale : 1);
}

/* What the full weights are multiplied by, to agree with one that is fixed. */
static double unit_of_weights(const data_scales *s, const leaf *l, double time_scale) {
  const params *table = &s->model->params;
  for (size_t order = 0; order < 2; order++)
    for (size_t level = 0; level < l->setup.levels; level++) {
      size_t slot = l->slots[mix_place(l, level, order)];
      if (table->list[slot].spec.fixed && table->values[slot] != 0)
        return fabs(table->values[slot]) / full_weight(s, l, level, order, time_scale);
    }
  return 1;
}

/* Without values, the job is to set the ranges. */
typedef struct job {
  const data_scales *scales;
  proposal how;
  double *values;
} job;

/* An output may follow the process at any phase, which an angle gives. */
static void treat_level(job j, const leaf *l, size_t level, double time_scale, double unit) {
  const params *table = &j.scales->model->params;
  double angle = j.how.generator ? 2 * M_PI * gsl_rng_uniform(j.how.generator) : 0;
  const size_t slots[] = {l->slots[mix_place(l, level, 0)], l->slots[mix_place(l, level, 1)]};
  for (size_t order = 0; order < 2; order++) {
    const parameter *param = &table->list[slots[order]];
    param_range *range = &j.scales->ranges[slots[order]];
    double full = unit * full_weight(j.scales, l, level, order, time_scale);
    if (range->leaf != l) continue;
    if (!j.values) {
      range->finest = 0, range->widest = 2 * full;
      range->low = -WEIGHT_REACH * full, range->high = WEIGHT_REACH * full;
    } else if (!param->spec.fixed && !j.how.kept[slots[order]]) {
      double share = order ? sin(angle) : cos(angle);
      if (table->list[slots[1 - order]].spec.fixed && table->values[slots[1 - order]] == 0)
        share = copysign(1, share);
      if (prior_is_positive(param->spec.prior)) share = 1;
      j.values[slots[order]] = param_confine(param, share * full);
    }
  }
}

static cov_status treat_node(job j, const node *n, cov_error *error) {
  for (size_t i = 0; i < n->part_count; i++) TRY(treat_node(j, n->parts[i], error));
  if (!node_is_mix(n)) return COV_OK;
  const leaf *l = n->parts[1]->leaf;
  double time_scale;
  TRY(find_time_scale(j.scales, n, &time_scale, error));
  double unit = unit_of_weights(j.scales, l, time_scale);
  for (size_t level = 0; level < l->setup.levels; level++)
    treat_level(j, l, level, time_scale, unit);
  return COV_OK;
}

static cov_status treat_terms(job j, cov_error *error) {
  cov_model *m = j.scales->model;
  if (!covariance_has_mix(&m->kernel)) return COV_OK;
  if (j.values) model_set_values(m, j.values);
  TRY(covariance_update(&m->kernel, error));
  for (size_t t = 0; t < m->kernel.term_count; t++) TRY(treat_node(j, m->kernel.terms[t], error));
  return COV_OK;
}

cov_status propose_mixes(const data_scales *s, proposal how, double *values, cov_error *error) {
  return treat_terms((job){s, how, values}, error);
}

cov_status set_mix_ranges(data_scales *s, cov_error *error) {
  return treat_terms((job){.scales = s}, error);
}
