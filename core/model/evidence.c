/* Conditioning on the data: the evidence, its gradient, and the mean's coefficients. */
#include "base/differences.h"
#include "likelihood/laplace.h"
#include "model/functionals.h"
#include "model/model.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* ---- Bringing a model up to date ---- */

static cov_status update_curve(cov_model *m, cov_error *error) {
  mean *curve = &m->mean;
  bool changed = false;
  for (size_t k = 0; k < curve->spec->param_count; k++) {
    changed |= curve->values[k] != m->params.values[curve->slots[k]];
    curve->values[k] = m->params.values[curve->slots[k]];
  }
  if (!changed) return COV_OK;
  double *known = column(&m->problem.x, curve->known);
  cov_status status = mean_known(curve, &m->problem.x, 0, curve->values, known, error);
  size_t bad = first_not_finite(known, model_rows(m));
  if (status == COV_OK && bad < model_rows(m))
    status = FAIL(error, COV_INVALID, "the mean function is %s in row %zu",
                  not_finite_name(known[bad]), row_number(m, bad));
  /* The column is now good for no values at all. */
  if (status != COV_OK) curve->values[0] = NAN;
  return status;
}

static bool is_by_row(const cov_model *m) {
  return m->noise_count > 1 || m->spec.noise.kernel || m->problem.x.functionals;
}

static void update_noise(cov_model *m) {
  const double *errors = own_column(m, COLUMN_ERROR);
  if (!is_by_row(m)) {
    double *noise = m->problem.noise;
    double variance = m->noise_count ? m->params.values[m->noise_slots[0]] : 0;
    size_t n = model_rows(m);
    if (n > 0 && m->problem.noise_is_uniform) {
      variance += square(errors[0]);
      EACH (i, n) noise[i] = variance;
    } else
      EACH (i, n) noise[i] = square(errors[i]) + variance;
    return;
  }
  for (size_t i = 0; i < model_rows(m); i++) {
    size_t slot = noise_slot(m, &m->problem.x, i);
    m->problem.noise[i] =
        square(errors[i]) + (slot == NO_PARAM ? 0 : m->params.values[slot] * noise_weight(m, i));
  }
}

static bool is_factored(const cov_model *m) {
  return m->plan.ranked && m->plan.settled && solver_of(m)->factored == model_rows(m);
}

static cov_status whiten(cov_model *m, vectors b, double *log_det, cov_error *error) {
  if (!is_factored(m)) {
    TRY(functionals_admit(&m->problem.crew, all_terms(&m->kernel), &m->problem.x, error));
    update_noise(m);
  }
  cov_status status = plan_whiten(&m->plan, b, log_det, error);
  return status == COV_NOT_DEFINITE ? model_explain_failure(m, error) : status;
}

/* Fills the weights with the data and then the features, and gives what it took off the data. */
static double load_weights(cov_model *m) {
  const mean *trend = &m->mean;
  size_t n = model_rows(m), rank = trend->rank;
  m->weights.count = 1 + rank;
  vectors basis = some_of(m->weights, 1, rank);
  double *residual = m->weights.data;
  const double *y = own_column(m, COLUMN_Y), *known = column(&m->problem.x, trend->known);
  /* The constant can take up any offset, and one taken out first costs no digits. */
  double offset = rank && !m->problem.x.functionals && !trend->outputs ? y[0] - known[0] : 0;
  EACH (i, n) residual[i] = y[i] - known[i] - offset;
  for (size_t k = 0; k < rank; k++) mean_feature(trend, k, &m->problem.x, vector_at(basis, k));
  for (size_t k = 0; k <= rank; k++)
    memset(vector_at(m->weights, k) + n, 0, (padded(n) - n) * sizeof(double));
  return offset;
}

/* Generalised least squares, by a QR factorisation of the whitened features. */
static cov_status regress(cov_model *m, double offset, cov_error *error) {
  size_t n = model_rows(m), rank = m->mean.rank;
  vectors basis = some_of(m->weights, 1, rank);
  double *residual = m->weights.data;
  m->log_det_features = -2 * m->mean.log_volume;
  for (size_t k = 0; k < rank; k++) {
    double *q = vector_at(basis, k), *parts = m->triangle + k * rank;
    double length = parts[k] = orthogonalise(q, some_of(basis, 0, k), n, parts);
    EACH (i, n) q[i] /= length;
    m->log_det_features += 2 * log(length);
  }
  m->misfit = square(orthogonalise(residual, basis, n, m->beta));
  if (!isfinite(m->misfit))
    return FAIL(error, COV_NOT_DEFINITE,
                "the evidence overflows: the variances are far too small for y");
  if (rank == 0) return COV_OK;
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)rank, m->triangle,
              (int)rank, m->beta, 1);
  m->beta[0] += offset;
  return COV_OK;
}

static cov_status advance(cov_model *m, stage wanted, bool factored, cov_error *error) {
  if (m->params_stale) {
    TRY(covariance_update(&m->kernel, error));
    TRY(update_curve(m, error));
    response_update(m, model_rows(m));
    m->params_stale = false;
  }
  if (m->stage < FEATURES_CHOSEN && wanted >= FEATURES_CHOSEN) {
    mean_choose_features(&m->mean, &m->problem.x, some_of(m->weights, 1, m->mean.feature_count));
    m->stage = FEATURES_CHOSEN;
  }
  if (m->laplace) return laplace_advance(m, wanted, factored, error);
  if (m->stage < EVIDENCE_KNOWN && wanted >= EVIDENCE_KNOWN) {
    double offset = load_weights(m);
    TRY(whiten(m, m->weights, &m->log_det, error));
    TRY(regress(m, offset, error));
    m->stage = EVIDENCE_KNOWN;
  }
  bool lacks_weights = m->stage < WEIGHTS_KNOWN && wanted >= WEIGHTS_KNOWN;
  if ((factored || lacks_weights) && !is_factored(m)) TRY(whiten(m, (vectors){0}, NULL, error));
  if (lacks_weights) {
    solver_of(m)->ops->whiten_transposed(solver_of(m), m->weights);
    m->stage = WEIGHTS_KNOWN;
  }
  return COV_OK;
}

cov_status model_reach(const cov_model *m, stage wanted, bool factored, cov_error *error) {
  if (wanted > NOTHING_KNOWN || factored) REFUSE_COMPOSITE(m, "this", error);
  cov_model *shared = (cov_model *)m;
  pthread_mutex_lock(&shared->lock);
  cov_status status = advance(shared, wanted, factored, error);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

cov_status cov_model_evidence(const cov_model *model, cov_evidence *evidence, cov_error *error) {
  DELEGATE(model, evidence, error, evidence);
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  *evidence = response_evidence(model, 1, false);
  if (model->laplace) {
    evidence->fit += evidence->constant;
    evidence->constant = 0;
  }
  evidence->value = evidence->fit + evidence->complexity + evidence->constant;
  return COV_OK;
}

cov_status cov_model_bounds(cov_model *model, cov_bounds *bounds, cov_error *error) {
  REFUSE_COMPOSITE(model, "bounding the evidence", error);
  const solver_ops *asked = model->plan.candidates[0].ops;
  if (model->laplace)
    return FAIL(error, COV_INVALID, "Laplace's method gives no bounds on the evidence");
  if (asked->approximate && !asked->whiten_above)
    return FAIL(error, COV_INVALID, "the %s solver gives no bounds on the evidence", asked->name);
  cov_evidence evidence;
  TRY(cov_model_evidence(model, &evidence, error));
  *bounds = (cov_bounds){evidence.value, evidence.value};
  if (!asked->approximate) return COV_OK;
  TRY(model_reach(model, EVIDENCE_KNOWN, true, error));
  /* The same model, with results of its own. */
  SCRATCH(scratch);
  cov_model above = *model;
  above.weights.data = NUMBERS(&scratch, above.weights.count * above.weights.stride);
  above.triangle = NUMBERS(&scratch, above.mean.rank * above.mean.rank);
  above.beta = NUMBERS(&scratch, above.mean.rank);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  double offset = load_weights(&above);
  TRY(asked->whiten_above(solver_of(model), above.weights, &above.log_det, error));
  TRY(regress(&above, offset, error));
  bounds->upper = fmax(bounds->lower, evidence.constant - (above.misfit + above.log_det) / 2);
  return COV_OK;
}

/* ---- The gradient ---- */

typedef struct curve_variation {
  const cov_model *model;
  double *values;
  size_t varied;
  cov_error *error;
} curve_variation;

static cov_status vary_curve(void *context, double x, size_t place, double *known) {
  (void)place;
  const curve_variation *v = context;
  v->values[v->varied] = x;
  return mean_known(&v->model->mean, &v->model->problem.x, 0, v->values, known, v->error);
}

cov_status model_curve_slope(const cov_model *m, size_t k, double *slope, cov_error *error) {
  const parameter *param = &m->params.list[m->mean.slots[k]];
  SCRATCH(scratch);
  double *values = arena_copy(&scratch, m->mean.values, m->spec.mean.param_count, sizeof *values);
  double *work = NUMBERS(&scratch, 5 * model_rows(m)), value = m->mean.values[k];
  if (scratch.failed) return OUT_OF_MEMORY(error);
  differences d = {.evaluate = vary_curve,
                   .context = &(curve_variation){m, values, k, error},
                   .x = value,
                   .min = param->spec.has_min ? param->spec.min : param->def.min,
                   .max = param->spec.has_max ? param->spec.max : param->def.max,
                   .scale = fmax(fabs(value), param->spec.value != 0 ? fabs(param->spec.value) : 1),
                   .at_x = column(&m->problem.x, m->mean.known),
                   .count = model_rows(m),
                   .work = work};
  memset(slope, 0, d.count * sizeof *slope);
  return differentiate(&d, slope);
}

/* For one variance that all rows share. Overwrites the diagonal. */
COV_VECTOR static double noise_slope(vectors u, double *inverse_diagonal, size_t n) {
  for (size_t k = 1; k < u.count; k++)
    EACH (i, n) inverse_diagonal[i] -= square(vector_at(u, k)[i]);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < n; i++) sum += square(u.data[i]) - inverse_diagonal[i];
  return sum / 2;
}

static cov_status add_covariance_gradient(cov_model *m, vectors u, double *gradient,
                                          cov_error *error) {
  double *inverse_diagonal = m->spare;
  TRY(solver_of(m)->ops->contract(solver_of(m), u, gradient, inverse_diagonal, error));
  if (m->noise_count == 1 && !is_by_row(m))
    gradient[m->noise_slots[0]] += noise_slope(u, inverse_diagonal, model_rows(m));
  for (size_t i = 0; is_by_row(m) && i < model_rows(m); i++) {
    if (noise_slot(m, &m->problem.x, i) == NO_PARAM) continue;
    double outer = 0;
    for (size_t k = 0; k < u.count; k++) outer += square(vector_at(u, k)[i]);
    gradient[noise_slot(m, &m->problem.x, i)] +=
        noise_weight(m, i) * (outer - inverse_diagonal[i]) / 2;
  }
  return COV_OK;
}

static cov_status gaussian_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                                    cov_error *error) {
  size_t n = model_rows(m);
  double *alpha = m->weights.data, root = sqrt(scale);
  for (size_t k = 0; k < m->spec.mean.param_count; k++) {
    if (m->params.list[m->mean.slots[k]].spec.fixed) continue;
    TRY(model_curve_slope(m, k, m->spare, error));
    gradient[m->mean.slots[k]] += dot(alpha, m->spare, n) / scale;
  }
  if (scale != 1) {
    EACH (i, n) alpha[i] /= root;
    m->stage = FEATURES_CHOSEN;
  }
  vectors u = some_of(m->weights, 0, restricted ? m->weights.count : 1);
  return add_covariance_gradient(m, u, gradient, error);
}

cov_status model_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                          cov_error *error) {
  memset(gradient, 0, m->params.count * sizeof *gradient);
  TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
  if (model_rows(m) == 0) return COV_OK;
  TRY(m->laplace ? laplace_gradient(m, restricted, gradient, error)
                 : gaussian_gradient(m, scale, restricted, gradient, error));
  for (size_t i = 0; i < m->params.count; i++) {
    if (m->params.list[i].spec.fixed) gradient[i] = 0;
    if (!isfinite(gradient[i]))
      return FAIL(error, COV_INVALID, "the gradient for %s is %s at these parameters",
                  m->params.list[i].name, not_finite_name(gradient[i]));
  }
  return COV_OK;
}

cov_status cov_model_gradient(cov_model *model, double *gradient, cov_error *error) {
  if (model->composite && model->composite->ops->evidence)
    return composite_by_param(model, cov_model_gradient, gradient, error);
  REFUSE_COMPOSITE(model, "the gradient", error);
  return response_gradient(model, 1, false, gradient, error);
}

/* ---- Coefficients ---- */

size_t cov_model_coefficient_count(const cov_model *model) {
  return model->composite ? model->composite->coefficient_count : model->mean.feature_count;
}

cov_status cov_model_coefficients(const cov_model *model, cov_coefficient *coefficients,
                                  cov_error *error) {
  if (model->composite) return composite_coefficients(model, coefficients, error);
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  const mean *trend = &model->mean;
  SCRATCH(scratch);
  double *mix = NUMBERS(&scratch, trend->rank);
  if (!mix) return OUT_OF_MEMORY(error);
  for (size_t f = 0; f < trend->feature_count; f++)
    coefficients[f] = (cov_coefficient){trend->features[f].name, NAN, NAN};
  /* The coefficients of the centred features have covariance (T'T)^-1. */
  for (size_t f = 0, rank = trend->rank; f < rank; f++) {
    const feature *plain = &trend->features[trend->kept[f]];
    for (size_t k = 0; k < rank; k++)
      mix[k] = mean_uncentre(trend, &trend->features[trend->kept[k]], plain);
    coefficients[trend->kept[f]].value = dot(mix, model->beta, rank);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)rank, model->triangle,
                (int)rank, mix, 1);
    coefficients[trend->kept[f]].standard_error =
        sqrt(dot(mix, mix, rank) * response_widening(model));
  }
  return COV_OK;
}
