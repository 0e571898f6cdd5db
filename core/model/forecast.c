/* From a Gaussian process's predictions and draws to those of y, as response.h describes it. */
#include "model/model.h"

#include <string.h>

/* The law of a prediction from all but some rows, and the factor on its variance. Given the rows,
 * the overall scale is (df - 2 + misfit) over a chi-square of the law's degrees of freedom. */
static cov_law law_without(const cov_model *m, left_rows left, double *widening) {
  cov_law law = response_law(m);
  *widening = 1;
  if (!m->spec.process.student) return law;
  double df = m->params.values[m->response.df];
  law.df = df + fmax(0, (double)(model_rows(m) - left.count) - (double)m->mean.rank);
  *widening = (df - 2 + fmax(0, m->misfit - left.misfit)) / (law.df - 2);
  return law;
}

double response_widening(const cov_model *m) {
  double widening;
  law_without(m, (left_rows){0}, &widening);
  return widening;
}

double response_draw_scale(const cov_model *m, gsl_rng *generator) {
  double widening, df = law_without(m, (left_rows){0}, &widening).df;
  return isinf(df) ? 1 : sqrt(widening * (df - 2) / gsl_ran_chisq(generator, df));
}

cov_status cov_model_law(const cov_model *model, cov_law *law, cov_error *error) {
  double unused;
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  *law = law_without(model, (left_rows){0}, &unused);
  return COV_OK;
}

/* ---- Prediction ---- */

/* Components add up only on the transform's scale, and so stay on it. */
static bool restores(const cov_model *m, cov_query query) {
  return m->spec.transform.kind && !query.latent && !query.component;
}

static cov_status check_query(const cov_model *m, cov_query query, bool joint, cov_error *error) {
  if (!m->spec.transform.kind) return COV_OK;
  if (query.errors) return FAIL(error, COV_INVALID, "a model with a transform takes no errors");
  if (!joint || !restores(m, query)) return COV_OK;
  return FAIL(error, COV_INVALID,
              "with a transform, the covariance is given only on its scale: ask for latent = true");
}

/* The variance of a new observation's noise at each point, before any widening. */
static cov_status find_noise(const cov_model *m, cov_query query, double *noise, cov_error *error) {
  TRY(noise_factors(m, query.x, query.count, NULL, noise, error));
  const points at = {.functionals = query.functionals};
  for (size_t i = 0; i < query.count; i++)
    noise[i] =
        (noise_slot(m, &at, i) == NO_PARAM ? 0 : noise[i] * m->params.values[m->noise_slots[0]]) +
        (query.errors ? square(query.errors[i]) : 0);
  return COV_OK;
}

static void multiply(double *x, size_t count, double factor) {
  for (size_t i = 0; x && i < count; i++) x[i] *= factor;
}

static cov_status predict_latent(const cov_model *m, cov_query query, cov_prediction out,
                                 cov_error *error) {
  SCRATCH(scratch);
  bool varies = out.sd_obs && m->response.process;
  if (varies && !out.sd) out.sd = NUMBERS(&scratch, query.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(model_predict_unshaped(m, query, out, error));
  if (varies) TRY(find_noise(m, query, out.sd_obs, error));
  for (size_t i = 0; varies && i < query.count; i++)
    out.sd_obs[i] = sqrt(square(out.sd[i]) + out.sd_obs[i]);
  double widening = response_widening(m);
  multiply(out.sd, query.count, sqrt(widening));
  multiply(out.sd_obs, query.count, sqrt(widening));
  multiply(out.cov, query.count * query.count, widening);
  return COV_OK;
}

void cov_law_predict(cov_law law, cov_prediction latent, size_t count, cov_prediction out) {
  for (size_t i = 0; i < count; i++) {
    cov_moments observed = cov_law_moments(law, (cov_moments){latent.mean[i], latent.sd_obs[i]});
    if (out.sd) out.sd[i] = cov_law_moments(law, (cov_moments){latent.mean[i], latent.sd[i]}).sd;
    if (out.sd_obs) out.sd_obs[i] = observed.sd;
    if (out.mean) out.mean[i] = observed.mean;
  }
}

cov_status cov_model_predict(const cov_model *model, cov_query query, cov_prediction out,
                             cov_error *error) {
  if (!spec_is_shaped(&model->spec)) return model_predict_unshaped(model, query, out, error);
  TRY(check_query(model, query, out.cov, error));
  if (!restores(model, query)) return predict_latent(model, query, out, error);
  SCRATCH(scratch);
  cov_prediction latent = {.mean = NUMBERS(&scratch, query.count),
                           .sd = NUMBERS(&scratch, query.count),
                           .sd_obs = NUMBERS(&scratch, query.count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(predict_latent(model, query, latent, error));
  cov_law_predict(response_law(model), latent, query.count, out);
  return COV_OK;
}

/* ---- Draws ---- */

static cov_status add_varying_noise(const cov_model *m, cov_query query, vectors draws,
                                    gsl_rng *generator, cov_error *error) {
  SCRATCH(scratch);
  double *noise = NUMBERS(&scratch, query.count);
  if (!noise) return OUT_OF_MEMORY(error);
  TRY(find_noise(m, query, noise, error));
  for (size_t j = 0; j < draws.count; j++)
    for (size_t i = 0; i < query.count; i++)
      vector_at(draws, j)[i] += gsl_ran_gaussian_ziggurat(generator, sqrt(noise[i]));
  return COV_OK;
}

/* Each draw has one overall scale of its own. */
static cov_status draw_scales(const cov_model *m, cov_query query, vectors draws,
                              gsl_rng *generator, cov_error *error) {
  SCRATCH(scratch);
  double *means = NUMBERS(&scratch, query.count);
  if (!means) return OUT_OF_MEMORY(error);
  TRY(model_predict_unshaped(m, query, (cov_prediction){.mean = means}, error));
  for (size_t j = 0; j < draws.count; j++) {
    double *draw = vector_at(draws, j);
    double scale = response_draw_scale(m, generator);
    EACH (i, query.count) draw[i] = means[i] + scale * (draw[i] - means[i]);
  }
  return COV_OK;
}

cov_status cov_model_sample(const cov_model *model, cov_query query, bool noisy, size_t count,
                            uint64_t seed, double *draws, cov_error *error) {
  TRY(check_query(model, query, false, error));
  bool varies = noisy && model->response.process;
  TRY(model_sample_unshaped(model, query, noisy && !varies, count, seed, draws, error));
  if (!spec_is_shaped(&model->spec)) return COV_OK;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 1);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  vectors all = {draws, count, query.count};
  if (varies) TRY(add_varying_noise(model, query, all, generator, error));
  if (model->spec.process.student) TRY(draw_scales(model, query, all, generator, error));
  cov_law law = response_law(model);
  for (size_t i = 0; restores(model, query) && i < count * query.count; i++)
    draws[i] = law_restore(law, draws[i]);
  return COV_OK;
}

/* ---- Rows that are held out ---- */

void law_hold_out(cov_law law, cov_moments z, double y, size_t row, cov_held_out out) {
  cov_moments own = cov_law_moments(law, z);
  out.mean[row] = own.mean;
  out.sd[row] = own.sd;
  if (out.medians) out.medians[row] = law_restore(law, z.mean);
  if (!out.log_density && !out.crps && !out.z) return;
  cov_verdict verdict = cov_law_judge(law, z, y);
  if (out.log_density) out.log_density[row] = verdict.log_density;
  if (out.crps) out.crps[row] = verdict.crps;
  if (out.z) out.z[row] = verdict.z;
}

void response_hold_out(const cov_model *m, size_t row, left_rows left, cov_moments gaussian,
                       cov_held_out out) {
  double widening;
  cov_law law = law_without(m, left, &widening);
  /* A row's own residual helped to set its noise, and must not help to predict it. */
  if (m->response.process)
    gaussian.sd =
        sqrt(square(gaussian.sd) + m->params.values[m->noise_slots[0]] *
                                       (expected_noise_factor(m)[row] - noise_factor(m)[row]));
  law_hold_out(law, (cov_moments){gaussian.mean, gaussian.sd * sqrt(widening)}, given_y(m)[row],
               row, out);
}
