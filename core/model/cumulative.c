/* Where an observation lies in its predictive distribution, and the scores of one that is a limit.
 */
#include "likelihood/censored.h"
#include "model/predictive.h"

static cumulative marginal_cdf(marginal at, double y) {
  if (isnan(y + at.mean + at.sd)) return (cumulative){NAN, NAN};
  if (!has_gaussian_noise(at.seen))
    return likelihood_cdf(&at.seen->likelihood, at.row, y, at.mean, at.sd);
  double below = marginal_tail(at, y, 1);
  return (cumulative){below, below};
}

static cumulative mixture_cdf(mixture mix, double y) {
  cumulative sum = {0};
  for (const marginal *at = mix.components; at < mix.components + mix.count; at++) {
    cumulative own = marginal_cdf(*at, y);
    sum.below += at->weight * own.below;
    sum.through += at->weight * own.through;
  }
  return sum;
}

static double probability_of_zero(mixture mix) {
  const cov_family_traits *traits = &mix.components->seen->likelihood.family->traits;
  double sum = 0;
  if (!traits->discrete && traits->support != COV_NONNEGATIVE) return 0;
  for (const marginal *at = mix.components; at < mix.components + mix.count; at++)
    sum += at->weight * exp(marginal_log_density(*at, 0));
  return sum;
}

static void put(double *array, size_t row, double value) {
  if (array) array[row] = value;
}

/* The true value is on one side of y, so the probability of that side stands in for a density. */
static void judge_limit(double z, double side, size_t row, cov_pointwise out) {
  double below = exp(log_normal_cdf(z));
  put(out.log_density, row, log_normal_cdf(-side * z));
  put(out.below, row, side < 0 ? 0 * below : below);
  put(out.through, row, side < 0 ? below : 1 + 0 * below);
  put(out.z, row, NAN);
  put(out.crps, row, NAN);
}

cov_status judge_with_quantiles(const cov_predictive *p, const double *y, const size_t *rows,
                                cov_pointwise out, cov_error *error) {
  if (out.censored && !p->summary.gaussian_noise)
    return FAIL(error, COV_INVALID, "only a prediction with Gaussian noise can judge limits");
  cov_pointwise plain = out;
  plain.below = plain.through = plain.zero = NULL, plain.censored = NULL;
  TRY(predictive_judge(p, y, rows, plain, error));
  SCRATCH(scratch);
  marginal *room;
  TRY(predictive_room(p, "quantiles", true, &scratch, &room, error));
  for (size_t i = 0; i < p->summary.count; i++) {
    size_t row = rows ? rows[i] : i;
    mixture mix = predictive_at(p, i, true, room);
    cumulative own = out.below || out.through ? mixture_cdf(mix, y[i]) : (cumulative){0};
    put(out.below, row, own.below);
    put(out.through, row, own.through);
    if (out.zero) out.zero[row] = probability_of_zero(mix);
    if (out.censored && out.censored[row] != 0)
      judge_limit(mixture_judge(mix, y[i]).z, out.censored[row], row, out);
  }
  return COV_OK;
}

cov_status cov_score_censored(const double *y, const double *censored, const double *means,
                              const double *sd, size_t count, cov_scores *scores,
                              cov_error *error) {
  SCOPED(predictive_release) cov_predictive *p = predictive_new(count, 0);
  if (!p) return OUT_OF_MEMORY(error);
  p->seen = observed_directly(INFINITY);
  p->latent = (cov_prediction){(double *)means, (double *)sd, (double *)sd};
  TRY(predictive_finish_single(p, error));
  return cov_predictive_score_censored(p, y, censored, scores, error);
}
