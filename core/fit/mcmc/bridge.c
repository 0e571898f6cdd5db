#include "fit/mcmc/bridge.h"

#include "base/arena.h"
#include "base/vector.h"

#include <gsl/gsl_statistics.h>

enum { HALVINGS = 60 };

typedef struct samples {
  const double *log_ratios;
  size_t count;
  double *terms;
} samples;

/* Each term is the chance that its point came from the other sample, given the log odds that a
 * point with a ratio of 1 came from this one. */
static double mean_term(samples s, double sign, double log_odds) {
  for (size_t i = 0; i < s.count; i++)
    s.terms[i] = 1 / (1 + exp(sign * s.log_ratios[i] + log_odds));
  return gsl_stats_mean(s.terms, 1, s.count);
}

/* The optimal estimate makes the expected counts of misplaced points equal. The one count rises
 * with it and the other falls, so bisection finds it. */
static double solve(samples draws, double effective, samples proposals) {
  const double reach = 50;
  double low, high, balance = log(effective / (double)proposals.count);
  gsl_stats_minmax(&low, &high, draws.log_ratios, 1, draws.count);
  low -= reach;
  high += reach;
  for (int i = 0; i < HALVINGS; i++) {
    double middle = (low + high) / 2;
    bool too_high = effective * mean_term(draws, 1, balance - middle) >
                    (double)proposals.count * mean_term(proposals, -1, middle - balance);
    *(too_high ? &high : &low) = middle;
  }
  return (low + high) / 2;
}

static double relative_variance(samples s) {
  double mean = gsl_stats_mean(s.terms, 1, s.count);
  return gsl_stats_variance_m(s.terms, 1, s.count, mean) / square(mean);
}

cov_status bridge(cov_draws *d, const double *at_draws, const double *at_proposals, size_t count,
                  cov_error *error) {
  SCRATCH(scratch);
  samples draws = {at_draws, d->count, NUMBERS(&scratch, d->count)};
  samples proposals = {at_proposals, count, NUMBERS(&scratch, count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* The terms are monotone in the ratios, and so have the same ranks. */
  cov_mixing mixing;
  TRY(cov_mixing_of(at_draws, d->chains, d->count / d->chains, &mixing, error));
  if (isnan(mixing.ess)) return COV_OK;
  /* A mode's share of the draws may mix more slowly than the ratios show. */
  double effective = fmin((double)d->count, fmin(mixing.ess, mixing.ess_tail));
  for (size_t k = 0; d->modes > 1 && k < d->sampled_count; k++)
    effective = fmin(effective, d->sampled[k].mixing.ess);
  double estimate = solve(draws, effective, proposals);
  /* The error is that of Fruehwirth-Schnatter (2004). */
  double variance =
      relative_variance(draws) / effective + relative_variance(proposals) / (double)count;
  if (!isfinite(variance)) return COV_OK;
  d->log_marginal = estimate;
  d->log_marginal_error = sqrt(variance);
  return COV_OK;
}
