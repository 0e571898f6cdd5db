/* The calls of <covary/law.h>, each of which is one of marginal.h. */
#include "model/marginal.h"
#include "model/model.h"

#include <covary/law.h>

static observation_model seen_by(cov_law law) {
  observation_model seen = observed_directly(law.df);
  seen.transformed = law.transformed;
  seen.transform = (box_cox){law.power, law.reference};
  seen.of_median = law.of_median;
  return seen;
}

cov_status cov_model_law(const cov_model *model, cov_law *law, cov_error *error) {
  TRY(model_reach(model, EVIDENCE_KNOWN, false, error));
  observation_model seen = model_observation(model);
  *law = (cov_law){seen.df, seen.transformed, seen.transform.power, seen.transform.reference,
                   seen.of_median};
  return COV_OK;
}

void cov_law_quantiles(cov_law law, double probability, const double *means, const double *sd,
                       size_t count, double *quantiles) {
  observation_model seen = seen_by(law);
  double standard = standard_quantile(&seen, probability);
  for (size_t i = 0; i < count; i++)
    quantiles[i] = marginal_response((marginal){&seen}, means[i] + standard * sd[i]);
}

cov_moments cov_law_moments(cov_law law, cov_moments z) {
  observation_model seen = seen_by(law);
  response_moments found = marginal_moments((marginal){&seen, z.mean, z.sd});
  return (cov_moments){found.mean, sqrt(found.variance)};
}

void cov_law_predict(cov_law law, cov_prediction latent, size_t count, cov_prediction out) {
  observation_model seen = seen_by(law);
  for (size_t i = 0; i < count; i++) {
    cov_moments observed = cov_law_moments(law, (cov_moments){latent.mean[i], latent.sd_obs[i]});
    if (out.sd) {
      marginal function = {&seen, latent.mean[i], latent.sd[i],
                           .noise_sd = noise_in_mean(&seen, latent.sd[i], latent.sd_obs[i])};
      out.sd[i] = law.transformed ? transformed_sd(function, observed) : latent.sd[i];
    }
    if (out.sd_obs) out.sd_obs[i] = observed.sd;
    if (out.mean) out.mean[i] = observed.mean;
  }
}

cov_verdict cov_law_judge(cov_law law, cov_moments z, double y) {
  observation_model seen = seen_by(law);
  return marginal_judge((marginal){&seen, z.mean, z.sd}, y);
}
