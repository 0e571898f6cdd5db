/* Conditioning on the data: the evidence, its gradient, and the mean's coefficients. */
#include "base/differences.h"
#include "kernel/derived.h"
#include "model/emulator.h"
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
  /* A failure leaves the column half written, so it is marked as valid for no parameter values. */
  if (status != COV_OK) curve->values[0] = NAN;
  return status;
}

static bool is_by_row(const cov_model *m) {
  return m->noise_count > 1 || m->spec.noise.kernel || m->problem.x.functionals;
}

static void update_noise(cov_model *m) {
  const double *errors = own_column(m, COLUMN_ERROR);
  if (!is_by_row(m)) {
    double *noise = m->noise;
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
    m->noise[i] =
        square(errors[i]) + (slot == NO_PARAM ? 0 : m->params.values[slot] * noise_weight(m, i));
  }
}

static void fill_feature(const void *model, size_t k, double *out) {
  const cov_model *m = model;
  mean_feature(&m->mean, k, &m->problem.x, out);
}

static const char *feature_name(const void *model, size_t k) {
  const mean *trend = &((const cov_model *)model)->mean;
  return trend->features[trend->kept[k]].name;
}

static const double *column_if_any(const cov_model *m, size_t index) {
  return index == NO_COLUMN ? NULL : column(&m->problem.x, index);
}

/* Chooses the mean's features, and shows the present rows to the inference. */
static void take_up_rows(cov_model *m) {
  latent_posterior *p = &m->posterior;
  const mean *trend = &m->mean;
  mean_choose_features(&m->mean, &m->problem.x, some_of(p->weights, 1, trend->feature_count));
  bool has_intercept = trend->rank && !m->problem.x.functionals && !trend->outputs &&
                       !trend->has_cuts && !trend->is_uncentred;
  p->design = (design){trend->rank,
                       trend->feature_count,
                       trend->log_volume,
                       has_intercept,
                       fill_feature,
                       feature_name,
                       m};
  p->data = (observations){p->family,
                           model_rows(m),
                           m->observed.values,
                           own_column(m, COLUMN_Y),
                           m->noise,
                           column_if_any(m, m->observed.datum_column),
                           column_if_any(m, m->observed.offset_column)};
  p->stage = FEATURES_CHOSEN;
}

/* What has to be in place before the solver factors anew. */
static cov_status prepare_factor(cov_model *m, cov_error *error) {
  TRY(functionals_admit(&m->problem.workers, all_terms(&m->kernel), &m->problem.x, error));
  if (m->spec.mean.emulator)
    TRY(emulator_covariance(m, m->mean.values, m->problem.noise_cov, error));
  if (!m->noise) return COV_OK;
  update_noise(m);
  for (size_t i = 0; m->problem.reweighted && i < model_rows(m); i++)
    if (!(m->noise[i] > 1e-300))
      return FAIL(error, COV_INVALID,
                  "the %s likelihood needs noise, but row %zu has none; give it errors",
                  model_family(m)->name, row_number(m, i));
  return COV_OK;
}

static cov_status advance(cov_model *m, stage wanted, bool factored, cov_error *error) {
  latent_posterior *p = &m->posterior;
  if (m->params_stale) {
    TRY(params_check_derived(&m->params, m->params.values, error));
    TRY(covariance_update(&m->kernel, error));
    TRY(update_curve(m, error));
    variant_update(m, model_rows(m));
    memcpy(m->observed.values, model_likelihood(m).params, sizeof m->observed.values);
    m->params_stale = false;
  }
  if (p->stage < FEATURES_CHOSEN && wanted >= FEATURES_CHOSEN) take_up_rows(m);
  bool behind = p->stage < wanted;
  bool needs_factor = behind || (factored && (p->method->exact || wanted >= EVIDENCE_KNOWN));
  if (needs_factor && !plan_is_factored(&m->plan)) TRY(prepare_factor(m, error));
  cov_status status = p->method->advance(p, wanted, factored, error);
  return status == COV_NOT_DEFINITE && p->singular ? model_explain_failure(m, error) : status;
}

cov_status cov_model_poll(const cov_model *model, cov_progress progress, cov_error *error) {
  return monitor_poll(model->problem.monitor, progress, error);
}

static cov_status reach(const cov_model *m, aim purpose, stage wanted, bool factored,
                        cov_error *error) {
  if (wanted > NOTHING_KNOWN || factored) REFUSE_COMPOSITE(m, "this", error);
  cov_model *shared = (cov_model *)m;
  pthread_mutex_lock(&shared->lock);
  if (wanted >= EVIDENCE_KNOWN) shared->posterior.aim = purpose;
  cov_status status = advance(shared, wanted, factored, error);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

cov_status model_reach(const cov_model *m, stage wanted, bool factored, cov_error *error) {
  return reach(m, (aim){0}, wanted, factored, error);
}

cov_status model_reach_coefficients(const cov_model *m, cov_error *error) {
  return model_reach(m, m->posterior.method->exact ? EVIDENCE_KNOWN : WEIGHTS_KNOWN, false, error);
}

cov_status model_reach_evidence(cov_model *m, bool restricted, double slack, cov_error *error) {
  return reach(m, (aim){true, restricted, slack}, EVIDENCE_KNOWN, false, error);
}

cov_status model_reach_slopes(cov_model *m, bool restricted, bool factored, cov_error *error) {
  aim purpose = {true, restricted, m->posterior.aim.slack};
  return reach(m, purpose, WEIGHTS_KNOWN, factored || m->posterior.method->exact, error);
}

cov_status cov_model_evidence(const cov_model *model, cov_evidence *evidence, cov_error *error) {
  DELEGATE(model, evidence, error, evidence);
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  *evidence = variant_evidence(model, 1, false);
  if (!model->posterior.method->exact) {
    evidence->fit += evidence->constant;
    evidence->constant = 0;
  }
  evidence->value = evidence->fit + evidence->complexity + evidence->constant;
  return COV_OK;
}

cov_status cov_model_bounds(cov_model *model, cov_bounds *bounds, cov_error *error) {
  REFUSE_COMPOSITE(model, "bounding the evidence", error);
  const solver_ops *asked = asked_solver(model);
  const inference_ops *method = model->posterior.method;
  if (!method->bound)
    return FAIL(error, COV_INVALID, "%s gives no bounds on the evidence", method->title);
  if (asked->approximate && !asked->whiten_above)
    return FAIL(error, COV_INVALID, "the %s solver gives no bounds on the evidence", asked->name);
  cov_evidence evidence;
  TRY(cov_model_evidence(model, &evidence, error));
  *bounds = (cov_bounds){evidence.value, evidence.value};
  if (!asked->approximate) return COV_OK;
  TRY(model_reach(model, EVIDENCE_KNOWN, true, error));
  double least;
  TRY(method->bound(&model->posterior, &least, error));
  bounds->upper = fmax(bounds->lower, evidence.constant - least / 2);
  return COV_OK;
}

cov_status cov_model_rkhs_norm(const cov_model *model, double *norm, cov_error *error) {
  const solver_ops *asked = asked_solver(model);
  if (asked->approximate)
    return FAIL(error, COV_INVALID, "the RKHS norm needs an exact solver, and %s is approximate",
                asked->name);
  TRY(model_reach(model, WEIGHTS_KNOWN, false, error));
  *norm = sqrt(fmax(model->posterior.method->roughness(&model->posterior), 0));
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

/* From the derivatives by each row's noise and mean to those by their parameters. */
static cov_status add_slopes(cov_model *m, const evidence_slopes *slopes, double scale,
                             double *gradient, cov_error *error) {
  size_t n = model_rows(m);
  for (size_t k = 0; k < m->observed.param_count; k++)
    gradient[m->observed.slots[k]] += slopes->by_param[k];
  if (m->noise_count == 1 && !is_by_row(m)) gradient[m->noise_slots[0]] += slopes->by_all_noise;
  for (size_t i = 0; is_by_row(m) && i < n; i++) {
    size_t slot = noise_slot(m, &m->problem.x, i);
    if (slot != NO_PARAM) gradient[slot] += noise_weight(m, i) * slopes->by_noise[i];
  }
  /* Raising a row's transformed y is the same as lowering its mean. */
  if (m->variant.power != NO_PARAM) {
    variant_power_slope(m, m->spare);
    gradient[m->variant.power] -= dot(slopes->by_mean, m->spare, n) / sqrt(scale);
  }
  for (size_t k = 0; !m->spec.mean.emulator && k < m->spec.mean.param_count; k++) {
    if (m->params.list[m->mean.slots[k]].spec.fixed) continue;
    TRY(model_curve_slope(m, k, m->spare, error));
    gradient[m->mean.slots[k]] += dot(slopes->by_mean, m->spare, n) / sqrt(scale);
  }
  return COV_OK;
}

cov_status model_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                          cov_error *error) {
  memset(gradient, 0, m->params.count * sizeof *gradient);
  TRY(model_reach_slopes(m, restricted, false, error));
  if (model_rows(m) == 0) return COV_OK;
  if (m->spec.mean.emulator) TRY(emulator_add_gradient(m, scale, restricted, gradient, error));
  evidence_slopes slopes;
  TRY(m->posterior.method->gradient(&m->posterior, scale, restricted, gradient, &slopes, error));
  TRY(add_slopes(m, &slopes, scale, gradient, error));
  params_chain(&m->params, (vectors){gradient, m->params.count, 1}, 1);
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
  /* The scale of a Student-t process depends on the misfit. */
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  return variant_gradient(model, 1, false, gradient, error);
}

/* ---- Coefficients ---- */

size_t cov_model_coefficient_count(const cov_model *model) {
  return model->composite ? model->composite->coefficient_count : model->mean.feature_count;
}

cov_status model_present_coefficients(const cov_model *model, cov_coefficient *coefficients,
                                      cov_error *error) {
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
    coefficients[trend->kept[f]].value = dot(mix, model->posterior.beta, rank);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)rank,
                model->posterior.triangle, (int)rank, mix, 1);
    coefficients[trend->kept[f]].standard_error =
        sqrt(dot(mix, mix, rank) * variant_widening(model));
  }
  return COV_OK;
}

cov_status cov_model_coefficients(const cov_model *model, cov_coefficient *coefficients,
                                  cov_error *error) {
  if (model->composite) return composite_coefficients(model, coefficients, error);
  TRY(model_reach_coefficients(model, error));
  TRY(model_present_coefficients(model, coefficients, error));
  return allow_for_cuts(model, coefficients, error);
}
