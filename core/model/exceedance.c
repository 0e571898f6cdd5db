/* The probability that the function is above a threshold, point by point. The function rises with
 * the latent variable, so that is a tail of each component's latent distribution. */
#include "model/predictive.h"

#include <covary/total.h>
#include <gsl/gsl_cdf.h>

/* How many sds from its mean the latent variable is where the function reaches the threshold. It is
 * the Illinois form of false position, and every third step bisects, as the function may be steep.
 */
static double crossing(marginal at, double threshold, double farthest) {
  enum { MOST_STEPS = 200 };
  const double resolution = 1e-10;
  double ends[] = {-1, 1}, misses[2], z = 0;
  for (int e = 0; e < 2; e++)
    for (;; ends[e] *= 4) {
      misses[e] = marginal_response(at, at.mean + ends[e] * at.sd) - threshold;
      if ((misses[e] > 0) == (e == 1)) break;
      if (fabs(ends[e]) > farthest) return ends[e] * INFINITY;
    }
  for (int step = 1, last = -1; step < MOST_STEPS && ends[1] - ends[0] > resolution; step++) {
    double share = misses[0] / (misses[0] - misses[1]);
    z = ends[0] + (ends[1] - ends[0]) * (step % 3 && share > 0 && share < 1 ? share : 0.5);
    double miss = marginal_response(at, at.mean + z * at.sd) - threshold;
    if (fabs(miss) <= 0x1p-52 * fabs(threshold) && threshold != 0) break;
    int moved = miss > 0;
    if (moved == last) misses[!moved] /= 2;
    ends[moved] = z;
    misses[moved] = miss;
    last = moved;
  }
  return z;
}

static double marginal_exceedance(marginal at, double threshold) {
  const double farthest_normal = 16, farthest_student = 1e6;
  double df = at.seen->df;
  if (isnan(marginal_response(at, at.mean) + at.sd)) return NAN;
  if (at.sd == 0) return marginal_response(at, at.mean) > threshold;
  if (has_gaussian_noise(at.seen) && !at.seen->transformed) return marginal_tail(at, threshold, -1);
  /* Far out a positive function may round to 0, which it never reaches. */
  bool is_positive = at.seen->transformed ? at.seen->transform.power <= 0
                                          : at.seen->likelihood.family->traits.log_link;
  if (is_positive && threshold <= 0 && marginal_response(at, at.mean) > 0) return 1;
  double z = crossing(at, threshold, isinf(df) ? farthest_normal : farthest_student);
  if (isinf(z)) return z < 0;
  return isinf(df) ? gsl_cdf_ugaussian_Q(z) : gsl_cdf_tdist_Q(z / sqrt(1 - 2 / df), df);
}

static double mixture_exceedance(mixture mix, double threshold) {
  double sum = 0;
  for (const marginal *at = mix.components; at < mix.components + mix.count; at++)
    if (at->weight != 0) sum += at->weight * marginal_exceedance(*at, threshold);
  return sum > 1 ? 1 : sum;
}

cov_status cov_predictive_exceedance(const cov_predictive *predictive, double threshold,
                                     double *probabilities, cov_error *error) {
  if (isnan(threshold)) return FAIL(error, COV_INVALID, "the threshold is NaN");
  if (predictive->ops && !predictive->ops->exceedance)
    return FAIL(error, COV_INVALID, "this model gives exceedance only from draws, as in a total");
  if (predictive->ops)
    return predictive->ops->exceedance(predictive, threshold, probabilities, error);
  SCRATCH(scratch);
  marginal *room;
  TRY(predictive_room(predictive, "probabilities of exceeding", false, &scratch, &room, error));
  for (size_t i = 0; i < predictive->summary.count; i++)
    probabilities[i] = mixture_exceedance(predictive_at(predictive, i, false, room), threshold);
  return COV_OK;
}
