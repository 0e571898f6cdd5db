#include "fit/mcmc/target.h"

#include "fit/maximise.h"
#include "kernel/derived.h"
#include "kernel/prior.h"
#include "kernel/type.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* ---- Coordinates ---- */

/* A parameter's value, its Jacobian d value / d u, and the derivative of the log Jacobian. */
typedef struct mapped {
  double value, slope, bend;
} mapped;

/* Only a normal prior leaves both ends open, and it then gives the origin and the unit. */
static mapped map(const cov_sampled *p, double u) {
  if (isinf(p->min) && isinf(p->max)) return (mapped){p->prior.a + p->prior.b * u, p->prior.b, 0};
  if (isinf(p->max)) return (mapped){p->min + exp(u), exp(u), 1};
  if (isinf(p->min)) return (mapped){p->max - exp(u), -exp(u), 1};
  double below = 1 / (1 + exp(-u)), above = 1 / (1 + exp(u)), width = p->max - p->min;
  return (mapped){u < 0 ? p->min + width * below : p->max - width * above, width * below * above,
                  above - below};
}

static double unmap(const cov_sampled *p, double value) {
  if (isinf(p->min) && isinf(p->max)) return (value - p->prior.a) / p->prior.b;
  double spread = p->max - p->min;
  if (p->prior.kind)
    spread = fmin(spread, prior_quantile(p->prior, 0.75) - prior_quantile(p->prior, 0.25));
  double below = value > p->min ? value - p->min : 1e-3 * spread;
  double above = value < p->max ? p->max - value : 1e-3 * spread;
  return log(isinf(above) ? below : isinf(below) ? above : below / above);
}

/* The prior as a log density over u, so with the Jacobian, and its derivative. */
static double log_prior(const cov_sampled *p, double u, double *derivative) {
  mapped at = map(p, u);
  double slope, density = prior_log_density(p->prior, at.value, &slope);
  *derivative = slope * at.slope + at.bend;
  return density + log(fabs(at.slope));
}

target target_new(cov_model *m, const cov_sampled *sampled, size_t size, arena *memory) {
  size_t count = m->params.count;
  /* The priors are counted here, so the fit's curvature must leave them out. */
  for (size_t i = 0; i < count; i++) m->params.list[i].spec.prior = (cov_prior){COV_NO_PRIOR};
  double log_mass = 0;
  for (const cov_sampled *p = sampled; p < sampled + size; p++)
    log_mass += prior_log_mass(p->prior, p->min, p->max);
  return (target){.model = m,
                  .log_prior_mass = log_mass,
                  .sampled = sampled,
                  .size = size,
                  .values = arena_copy(memory, m->params.values, count, sizeof(double)),
                  .gradient = NUMBERS(memory, count),
                  .curve_values = NUMBERS(memory, m->spec.mean.param_count),
                  .coefficients = NEW(memory, cov_coefficient, m->mean.feature_count)};
}

void target_point(const target *t, double *u) {
  for (size_t k = 0; k < t->size; k++)
    u[k] = unmap(&t->sampled[k], t->model->params.values[t->sampled[k].index]);
}

double target_coordinate(const target *t, size_t k, double value) {
  return unmap(&t->sampled[k], value);
}

double target_value(const target *t, size_t k, double u) { return map(&t->sampled[k], u).value; }

void target_values(const target *t, const double *u, double *values) {
  memcpy(values, t->values, t->model->params.count * sizeof *values);
  for (size_t k = 0; k < t->size; k++) values[t->sampled[k].index] = target_value(t, k, u[k]);
  params_derive(&t->model->params, values);
}

static cov_status move_to(target *t, const double *u, cov_error *error) {
  cov_model *m = t->model;
  for (size_t k = 0; k < t->size; k++) {
    size_t i = t->sampled[k].index;
    t->values[i] = map(&t->sampled[k], u[k]).value;
    if (!param_def_admits(&m->params.list[i].def, t->values[i]))
      return FAIL(error, COV_INVALID, "%s is at the very end of its range", t->sampled[k].name);
  }
  params_derive(&m->params, t->values);
  if (memcmp(t->values, m->params.values, m->params.count * sizeof *t->values) != 0)
    model_set_values(m, t->values);
  return model_reach_evidence(m, true, t->slack, error);
}

/* ---- The density ---- */

/* The model leaves the fixed parameters out of its gradient. */
void target_use_differences(target *t, const double *difference_steps) {
  t->difference_steps = difference_steps;
  if (t->model->spec.mean.emulator) return;
  for (size_t j = 0; j < t->model->spec.mean.param_count; j++) {
    parameter *param = &t->model->params.list[t->model->mean.slots[j]];
    param->spec.fixed |= param->uses == 1 && !param->derived;
  }
}

static cov_status curve_derivative(target *t, size_t k, double u, double *derivative,
                                   cov_error *error) {
  const cov_model *m = t->model;
  const cov_sampled *p = &t->sampled[k];
  double there = map(p, u + t->difference_steps[k]).value, step = there - t->values[p->index];
  for (size_t j = 0; j < m->spec.mean.param_count; j++)
    t->curve_values[j] = m->mean.slots[j] == p->index ? there : m->mean.values[j];
  TRY(mean_known(&m->mean, &m->problem.x, 0, t->curve_values, m->spare, error));
  add_scaled(m->spare, -1, column(&m->problem.x, m->mean.known), model_rows(m));
  /* The gradient has already divided the weights by the root of the scale. */
  step *= sqrt(variant_scale(m, 1, true));
  *derivative = step == 0 ? 0 : dot(m->posterior.weights.data, m->spare, model_rows(m)) / step;
  return COV_OK;
}

static cov_status add_likelihood_gradient(target *t, const double *u, double *gradient,
                                          cov_error *error) {
  t->evaluations++;
  TRY(variant_gradient(t->model, 1, true, t->gradient, error));
  for (size_t k = 0; k < t->size; k++) {
    size_t i = t->sampled[k].index;
    if (t->model->params.list[i].spec.fixed)
      TRY(curve_derivative(t, k, u[k], &t->gradient[i], error));
    gradient[k] += t->gradient[i] * map(&t->sampled[k], u[k]).slope;
    if (!isfinite(gradient[k]))
      return FAIL(error, COV_INVALID, "the gradient for %s is not finite", t->sampled[k].name);
  }
  return COV_OK;
}

cov_status target_density(target *t, const double *u, double *density, double *gradient,
                          cov_error *error) {
  const cov_model *m = t->model;
  TRY(monitor_poll(m->problem.monitor, (cov_progress){"preparing to sample", .objective = NAN},
                   error));
  TRY(move_to(t, u, error));
  double unused;
  /* The restricted likelihood has a flat prior whose density is the volume of the features. */
  *density = variant_evidence(m, 1, true).value - m->mean.log_volume - t->log_prior_mass;
  for (size_t k = 0; k < t->size; k++)
    *density += log_prior(&t->sampled[k], u[k], gradient ? &gradient[k] : &unused);
  if (!isfinite(*density)) return FAIL(error, COV_INVALID, "a prior rules out the fitted values");
  return gradient ? add_likelihood_gradient(t, u, gradient, error) : COV_OK;
}

cov_status target_height(target *t, const double *u, double *density, cov_error *error) {
  cov_status status = target_density(t, u, density, NULL, error);
  if (status != COV_OK) *density = -INFINITY;
  return is_bad_point(status) ? COV_OK : status;
}

cov_status target_curvature(target *t, const double *u, double *matrix, cov_error *error) {
  const double step = 1e-4, least = 0.25;
  TRY(move_to(t, u, error));
  SCRATCH(scratch);
  /* The fit's objective needs coordinates, so it is given the linearisation of each one at u. */
  space tangent = {.method = COV_REML,
                   .coordinates = NEW(&scratch, coordinate, t->size),
                   .size = t->size,
                   .held = NO_PARAM};
  objective f = objective_new(&tangent, t->model, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < t->size; k++)
    tangent.coordinates[k] =
        (coordinate){.param = t->sampled[k].index, .unit = map(&t->sampled[k], u[k]).slope};
  TRY(objective_curvature(&f, matrix, error));
  for (size_t k = 0; k < t->size; k++) {
    double here, there, *diagonal = &matrix[k * t->size + k];
    log_prior(&t->sampled[k], u[k], &here);
    log_prior(&t->sampled[k], u[k] + step, &there);
    *diagonal += fmax((here - there) / step, least) + 1e-10 * *diagonal;
  }
  return COV_OK;
}

cov_status target_record(target *t, const double *u, gsl_rng *generator, double *values,
                         double *coefficients, cov_error *error) {
  cov_model *m = t->model;
  target_values(t, u, values);
  if (m->mean.feature_count == 0) return COV_OK;
  TRY(move_to(t, u, error));
  /* The estimate has covariance (T'T)^-1. A draw overwrites it, so that the model reports the
   * draw. */
  int rank = (int)m->mean.rank;
  for (int k = 0; k < rank; k++) m->spare[k] = gsl_ran_gaussian_ziggurat(generator, 1);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, rank, m->posterior.triangle,
              rank, m->spare, 1);
  add_scaled(m->posterior.beta, variant_draw_scale(m, generator), m->spare, m->mean.rank);
  TRY(model_present_coefficients(m, t->coefficients, error));
  model_set_values(m, t->values);
  for (size_t f = 0; f < m->mean.feature_count; f++) coefficients[f] = t->coefficients[f].value;
  return COV_OK;
}
