/* y is 1 with probability 1 / (1 + exp(-f)), and otherwise 0. */
#include <covary/plugin.h>

static inline double log_probability(cov_observation at, const double *p) {
  (void)p;
  return -cov_softplus(at.y == 1 ? -at.f : at.f);
}
COV_DENSITY_FORMULA(log_density, log_probability)

/* The slope comes from the probability of the other class, which 1 - p would round to zero. */
COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  (void)setup;
  COV_EACH (j, batch) {
    double f = batch->f[j], sign = 2 * batch->y[j] - 1, e = cov_exp(-fabs(f)), share = 1 / (1 + e);
    batch->slope[j] = sign * share * (sign * f > 0 ? e : 1);
    batch->curvature[j] = e * share * share;
  }
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  return setup->math->uniform(generator) < cov_logistic(at.f);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  (void)setup;
  return at.y == 1 ? 1 : cov_logistic(-at.f);
}

COV_LIKELIHOOD_PLUGIN({.name = "bernoulli",
                       .summary = "One of two classes: y is 1 with probability 1 / (1 + exp(-f)).",
                       .support = COV_BINARY,
                       .link = COV_LOGIT_LINK,
                       .flags = COV_CONCAVE,
                       .log_density = log_density,
                       .slopes = slopes,
                       .draw = draw,
                       .cdf = cdf,
                       .title = "Bernoulli"});
