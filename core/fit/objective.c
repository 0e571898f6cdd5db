#include "fit/objective.h"

#include "fit/constants.h"
#include "kernel/derived.h"
#include "kernel/prior.h"

#include <string.h>

objective objective_new(const space *sp, cov_model *m, arena *memory) {
  return (objective){.space = sp,
                     .model = m,
                     .values =
                         arena_copy(memory, m->params.values, m->params.count, sizeof(double)),
                     .gradient = NUMBERS(memory, m->params.count),
                     .scale = 1,
                     .slack = FIRST_SLACK};
}

static bool is_restricted(const objective *f) { return f->space->method == COV_REML; }

/* The curvature is taken to be that of a Gaussian process at this scale. */
static double gaussian_scale(const objective *f) {
  return variant_scale(f->model, f->scale, is_restricted(f));
}

static double log_prior(const objective *f, size_t index, double *slope) {
  return prior_log_density(f->model->params.list[index].spec.prior, f->values[index], slope);
}

cov_status objective_value(objective *f, const double *u, double *value, cov_error *error) {
  cov_model *m = f->model;
  const space *sp = f->space;
  space_values(sp, &m->params, u, 1, f->values);
  if (memcmp(f->values, m->params.values, m->params.count * sizeof *f->values) != 0) {
    model_set_values(m, f->values);
    f->evaluations++;
  }
  cov_status status = model_reach_evidence(m, is_restricted(f), f->slack, error);
  const cov_error *obstacle = &m->plan.candidates[0].obstacle;
  if (m->plan.asked && obstacle->status == COV_DECLINED) f->declined = *obstacle;
  TRY(status);
  f->scale = sp->held == NO_PARAM ? 1 : variant_best_scale(m, is_restricted(f));
  *value =
      variant_evidence(m, f->scale, is_restricted(f)).value - fmax(0, model_false_peak(m, NULL));
  double unused;
  for (size_t k = 0; k < sp->size; k++) *value += log_prior(f, sp->coordinates[k].param, &unused);
  if (isfinite(*value)) return COV_OK;
  return FAIL(error, COV_INVALID, "the objective is not finite: a prior may rule the start out");
}

cov_status objective_gradient(objective *f, double *gradient, cov_error *error) {
  TRY(variant_gradient(f->model, f->scale, is_restricted(f), f->gradient, error));
  for (size_t k = 0; k < f->space->size; k++) {
    const coordinate *c = &f->space->coordinates[k];
    double prior_slope;
    log_prior(f, c->param, &prior_slope);
    gradient[k] = (f->gradient[c->param] + prior_slope) * coordinate_slope(c, f->values[c->param]);
  }
  return COV_OK;
}

/* Vector p becomes (dA / d parameter p) alpha. A change of the mean, or of y by its transform,
 * counts for twice as much. */
static cov_status find_effects(const objective *f, vectors effects, cov_error *error) {
  cov_model *m = f->model;
  const double *alpha = m->posterior.weights.data;
  if (!solver_of(m)->ops->inform) {
    TRY(solver_of(m)->ops->multiply_derivatives(solver_of(m), alpha, effects, error));
    for (size_t i = 0; m->noise_count && i < model_rows(m); i++)
      if (noise_slot(m, &m->problem.x, i) != NO_PARAM)
        vector_at(effects, noise_slot(m, &m->problem.x, i))[i] += noise_weight(m, i) * alpha[i];
  }
  for (size_t k = 0; k < m->spec.mean.param_count; k++) {
    if (m->params.list[m->mean.slots[k]].spec.fixed) continue;
    TRY(model_curve_slope(m, k, m->spare, error));
    add_scaled(vector_at(effects, m->mean.slots[k]), M_SQRT2, m->spare, model_rows(m));
  }
  if (m->variant.power == NO_PARAM) return COV_OK;
  variant_power_slope(m, m->spare);
  add_scaled(vector_at(effects, m->variant.power), -M_SQRT2, m->spare, model_rows(m));
  return COV_OK;
}

/* The curvature of a prior in the coordinate, by a difference of its slopes. */
static double prior_curvature(const objective *f, const coordinate *c) {
  const double step = 1e-4;
  cov_prior prior = f->model->params.list[c->param].spec.prior;
  double here = f->values[c->param], there = here + step * coordinate_slope(c, here), slopes[2];
  prior_log_density(prior, here, &slopes[0]);
  prior_log_density(prior, there, &slopes[1]);
  double change = slopes[0] * coordinate_slope(c, here) - slopes[1] * coordinate_slope(c, there);
  return fmax(0, change / step);
}

/* Half the products of the effects through A^-1, less what the coefficients and the scale absorb.
 */
static cov_status multiply_effects(const objective *f, double *matrix, cov_error *error) {
  cov_model *m = f->model;
  const space *sp = f->space;
  size_t n = model_rows(m), size = sp->size;
  SCRATCH(scratch);
  vectors effects = {NUMBERS(&scratch, m->params.count * padded(n)), m->params.count, padded(n)};
  vectors absorbed = {NUMBERS(&scratch, size * m->posterior.weights.count), size,
                      m->posterior.weights.count};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(find_effects(f, effects, error));
  params_chain(&m->params, effects, n);
  for (size_t k = 0; k < size; k++) {
    const coordinate *c = &sp->coordinates[k];
    const double *from = vector_at(effects, c->param);
    double *effect = vector_at(effects, k), *parts = vector_at(absorbed, k);
    double slope = coordinate_slope(c, f->values[c->param]) / sqrt(2 * gaussian_scale(f));
    for (size_t i = 0; i < n; i++) effect[i] = slope * from[i];
    for (size_t j = 0; j < m->posterior.weights.count; j++)
      parts[j] = dot(effect, vector_at(m->posterior.weights, j), n);
    parts[0] = sp->held == NO_PARAM ? 0 : parts[0] / sqrt(m->posterior.misfit);
  }
  solver *s = solver_of(m);
  vectors left = some_of(effects, 0, size), right = left;
  if (s->ops->divide_all)
    right.data = arena_copy(&scratch, left.data, size, padded(n) * sizeof(double));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(s->ops->divide_all ? s->ops->divide_all(s, right, error)
                         : s->ops->whiten(s, right, NULL, error));
  for (size_t k = 0; k < size; k++)
    for (size_t j = 0; j <= k; j++)
      matrix[k * size + j] = matrix[j * size + k] =
          dot(vector_at(left, k), vector_at(right, j), n) -
          dot(vector_at(absorbed, k), vector_at(absorbed, j), absorbed.stride);
  return COV_OK;
}

/* From a solver that gives the covariance's part itself. */
static cov_status add_information(const objective *f, double *matrix, cov_error *error) {
  cov_model *m = f->model;
  size_t size = f->space->size, count = m->params.count;
  SCRATCH(scratch);
  information_request request = {
      .alpha = m->posterior.weights.data,
      .scale = gaussian_scale(f),
      .profiled = f->space->held != NO_PARAM,
      .noise_slots = m->noise_slots,
      .noise_levels = m->noise_column == NO_COLUMN ? NULL : column(&m->problem.x, m->noise_column),
      .matrix = NUMBERS(&scratch, count * count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(solver_of(m)->ops->inform(solver_of(m), &request, error));
  params_chain_matrix(&m->params, request.matrix);
  for (size_t k = 0; k < size; k++)
    for (size_t j = 0; j < size; j++) {
      const coordinate *a = &f->space->coordinates[k], *b = &f->space->coordinates[j];
      matrix[k * size + j] +=
          request.matrix[larger(a->param, b->param) * count + smaller(a->param, b->param)] *
          coordinate_slope(a, f->values[a->param]) * coordinate_slope(b, f->values[b->param]);
    }
  return COV_OK;
}

cov_status objective_curvature(objective *f, double *matrix, cov_error *error) {
  size_t size = f->space->size;
  TRY(model_reach_slopes(f->model, is_restricted(f), true, error));
  bool informs = solver_of(f->model)->ops->inform;
  memset(matrix, 0, size * size * sizeof *matrix);
  bool moves_residuals = f->model->spec.mean.param_count > 0 || f->model->variant.power != NO_PARAM;
  if (!informs || moves_residuals) TRY(multiply_effects(f, matrix, error));
  if (informs) TRY(add_information(f, matrix, error));
  for (size_t k = 0; k < size; k++) {
    const coordinate *c = &f->space->coordinates[k];
    matrix[k * size + k] +=
        prior_curvature(f, c) + model_family_information(f->model, c->param) *
                                    square(coordinate_slope(c, f->values[c->param]));
  }
  return COV_OK;
}
