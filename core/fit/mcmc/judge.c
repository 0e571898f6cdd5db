#include "fit/mcmc/judge.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>

enum { MOST_WARNINGS = 8, ENOUGH_DRAWS = 100 };

static double fewest(const cov_sampled *p) { return fmin(p->mixing.ess, p->mixing.ess_tail); }

/* Each warning names only the worst parameter; the others have their figures beside them. */
static size_t warn_of_mixing(const cov_draws *d, const char **warnings, arena *memory) {
  const double agreement = 1.02;
  const cov_sampled *apart = d->sampled, *slow = d->sampled;
  for (const cov_sampled *p = d->sampled; p < d->sampled + d->sampled_count; p++) {
    if (isnan(p->mixing.rhat)) {
      warnings[0] = "the chains are too short to judge, or never moved; take more draws";
      return 1;
    }
    if (p->mixing.rhat > apart->mixing.rhat) apart = p;
    if (fewest(p) < fewest(slow)) slow = p;
  }
  size_t count = 0;
  if (apart->mixing.rhat > agreement)
    warnings[count++] =
        arena_format(memory,
                     "the chains disagree, most about %s (R-hat %.3f); take more draws, "
                     "or if it has several likely values, bound it to one",
                     apart->name, apart->mixing.rhat);
  if (fewest(slow) < ENOUGH_DRAWS)
    warnings[count++] = arena_format(
        memory, "the draws of %s are worth only about %.0f independent ones; take more", slow->name,
        fewest(slow));
  return count;
}

static size_t warn_of_paths(const cov_draws *d, const char **warnings, arena *memory) {
  size_t count = 0;
  if (d->divergences)
    warnings[count++] =
        arena_format(memory,
                     "%zu of %zu paths diverged, so a narrow part of the posterior may be "
                     "missed; raise acceptance towards 1, or give firmer priors",
                     d->divergences, d->paths);
  if (d->rejections)
    warnings[count++] = arena_format(
        memory,
        "%zu of %zu paths met values at which the covariance matrix is not "
        "positive definite or the mean is not finite; the posterior leaves such values out",
        d->rejections, d->paths);
  if (d->cut_short)
    warnings[count++] =
        arena_format(memory,
                     "%zu of %zu paths were cut short, which slows the chains; give a longer "
                     "warmup, or fix a parameter that the data cannot determine",
                     d->cut_short, d->paths);
  return count;
}

static size_t warn_of_run(const run *r, const char **warnings) {
  size_t count = 0;
  if (r->draws.interrupted)
    warnings[count++] = "the run was interrupted, and has the draws so far; it can be continued";
  else if (r->marginal && isnan(r->draws.log_marginal))
    warnings[count++] = "the draws are too few to give the marginal likelihood; take more";
  if (r->tuned.modes.crowded)
    warnings[count++] = "the posterior has more separate modes than the sampler can follow, so the "
                        "draws and the marginal likelihood may miss some; bound the parameters";
  return count;
}

cov_status warn_of_draws(run *r, cov_error *error) {
  const char **warnings = NEW(&r->memory, const char *, MOST_WARNINGS);
  if (!warnings) return OUT_OF_MEMORY(error);
  size_t count = warn_of_run(r, warnings);
  count += warn_of_mixing(&r->draws, warnings + count, &r->memory);
  r->draws.warning_count = count + warn_of_paths(&r->draws, warnings + count, &r->memory);
  r->draws.warnings = warnings;
  return r->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* Sorts the draws. */
static cov_estimate estimate_of(double *x, size_t count) {
  if (first_not_finite(x, count) < count) return (cov_estimate){NAN, NAN, NAN, NAN, NAN};
  gsl_sort(x, 1, count);
  return (cov_estimate){gsl_stats_mean(x, 1, count), count > 1 ? gsl_stats_sd(x, 1, count) : NAN,
                        gsl_stats_quantile_from_sorted_data(x, 1, count, 0.025),
                        gsl_stats_quantile_from_sorted_data(x, 1, count, 0.5),
                        gsl_stats_quantile_from_sorted_data(x, 1, count, 0.975)};
}

cov_status summarise_draws(run *r, cov_error *error) {
  cov_draws *d = &r->draws;
  size_t width = d->model->params.count, features = d->model->mean.feature_count;
  SCRATCH(scratch);
  double *one = NUMBERS(&scratch, d->count);
  cov_estimate *estimates = NEW(&r->memory, cov_estimate, features);
  if (!one || !estimates) return OUT_OF_MEMORY(error);
  for (cov_sampled *p = r->sampled; p < r->sampled + d->sampled_count; p++) {
    for (size_t i = 0; i < d->count; i++) one[i] = d->values[i * width + p->index];
    TRY(cov_mixing_of(one, d->chains, d->count / d->chains, &p->mixing, error));
    p->estimate = estimate_of(one, d->count);
  }
  for (size_t f = 0; f < features; f++) {
    for (size_t i = 0; i < d->count; i++) one[i] = d->coefficients[i * features + f];
    estimates[f] = estimate_of(one, d->count);
  }
  d->coefficient_estimates = estimates;
  d->modes = r->tuned.modes.count;
  return COV_OK;
}
