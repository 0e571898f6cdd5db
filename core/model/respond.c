/* From a Gaussian belief about the latent value to what is seen. */
#include "model/model.h"

#include <covary/likelihood.h>
#include <gsl/gsl_cdf.h>

static cov_status check_query(const cov_model *m, cov_query query, cov_error *error) {
  if (model_family(m)->gaussian)
    return FAIL(error, COV_INVALID, "the model's likelihood is Gaussian");
  return model_check_row_data(m, query, error);
}

cov_status cov_model_respond(const cov_model *model, cov_query query, cov_latent belief,
                             cov_response out, cov_error *error) {
  if (!(out.level >= 0 && out.level < 1))
    return FAIL(error, COV_INVALID, "the level of an interval is between 0 and 1");
  const double edge = gsl_cdf_ugaussian_Qinv(out.level > 0 ? (1 - out.level) / 2 : 0.025);
  TRY(check_query(model, query, error));
  likelihood l = model_likelihood(model);
  for (size_t i = 0; i < query.count; i++) {
    double centre = belief.mean[i], sd = belief.sd[i];
    row_data row = model_row_data(model, query, i);
    response_moments response = likelihood_moments(&l, row, centre, sd);
    if (out.mean) out.mean[i] = response.mean;
    if (out.sd) out.sd[i] = sqrt(response.variance);
    if (out.sd_obs) out.sd_obs[i] = sqrt(response.observed_variance);
    if (out.median) out.median[i] = likelihood_response(&l, row, centre);
    if (out.lower) out.lower[i] = likelihood_response(&l, row, centre - edge * sd);
    if (out.upper) out.upper[i] = likelihood_response(&l, row, centre + edge * sd);
  }
  return COV_OK;
}

cov_status cov_model_log_density(const cov_model *model, cov_query query, cov_latent belief,
                                 const double *y, double *out, cov_error *error) {
  TRY(check_query(model, query, error));
  likelihood l = model_likelihood(model);
  for (size_t i = 0; i < query.count; i++) {
    double centre = belief.mean[i], sd = belief.sd[i];
    row_data row = model_row_data(model, query, i);
    out[i] = NAN;
    if (!isfinite(y[i] + centre + sd + row.noise + row.datum)) continue;
    TRY(likelihood_check(&l, row, y[i], i + 1, error));
    out[i] = likelihood_log_predictive(&l, row, y[i], centre, sd);
  }
  return COV_OK;
}

/* Exposures are no concern of the latent function. */
static cov_query latent_query(const cov_model *m, cov_query query) {
  query.latent = true;
  if (!model_family(m)->has_noise) query.errors = NULL;
  return query;
}

cov_status observed_predict(const cov_model *m, cov_query query, cov_prediction out,
                            cov_error *error) {
  const cov_family_traits *traits = model_family(m);
  if (out.cov && !traits->has_noise)
    return FAIL(error, COV_INVALID, "under the %s likelihood, only the latent function has a cov",
                traits->name);
  if (traits->has_noise && !out.sd_obs)
    return cov_model_predict(m, latent_query(m, query), out, error);
  SCRATCH(scratch);
  cov_prediction belief = {out.mean ? out.mean : NUMBERS(&scratch, query.count),
                           out.sd ? out.sd : NUMBERS(&scratch, query.count), .cov = out.cov};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_predict(m, latent_query(m, query), belief, error));
  return cov_model_respond(m, query, (cov_latent){belief.mean, belief.sd},
                           (cov_response){out.mean, out.sd, out.sd_obs}, error);
}

cov_status observed_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                           uint64_t seed, double *draws, cov_error *error) {
  TRY(check_query(m, query, error));
  TRY(cov_model_sample(m, latent_query(m, query), false, count, seed, draws, error));
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 1);
  if (!generator) return OUT_OF_MEMORY(error);
  likelihood l = model_likelihood(m);
  for (double *draw = draws; count-- > 0; draw += query.count)
    for (size_t i = 0; i < query.count; i++) {
      row_data row = model_row_data(m, query, i);
      draw[i] = noisy ? likelihood_draw(&l, row, draw[i], generator)
                      : likelihood_response(&l, row, draw[i]);
    }
  return COV_OK;
}
