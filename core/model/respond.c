/* The calls of <covary/likelihood.h>, for callers that hold latent predictions of their own. */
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
    row_data row = model_row_data(model, &query, i);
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
    row_data row = model_row_data(model, &query, i);
    out[i] = NAN;
    if (!isfinite(y[i] + centre + sd + row.noise + row.datum)) continue;
    TRY(likelihood_check(&l, row, y[i], i + 1, error));
    out[i] = likelihood_log_predictive(&l, row, y[i], centre, sd);
  }
  return COV_OK;
}
