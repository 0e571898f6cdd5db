#include "fit/mcmc/judge.h"

#include <math.h>

enum { MOST_WARNINGS = 5, ENOUGH_DRAWS = 100 };

static double fewest(const cov_sampled *p) { return fmin(p->mixing.ess, p->mixing.ess_tail); }

/* Each warning names only the worst parameter; the others have their figures beside them. */
static size_t warn_of_mixing(const cov_draws *d, const char **warnings, arena *memory) {
  const double agreement = 1.02;
  const cov_sampled *split = d->sampled, *slow = d->sampled;
  for (const cov_sampled *p = d->sampled; p < d->sampled + d->sampled_count; p++) {
    if (isnan(p->mixing.rhat)) {
      warnings[0] = "the chains are too short to judge, or never moved; take more draws";
      return 1;
    }
    if (p->mixing.rhat > split->mixing.rhat) split = p;
    if (fewest(p) < fewest(slow)) slow = p;
  }
  size_t count = 0;
  if (split->mixing.rhat > agreement)
    warnings[count++] =
        arena_format(memory,
                     "the chains disagree, most about %s (R-hat %.3f); take more draws, "
                     "or if it has several likely values, bound it to one",
                     split->name, split->mixing.rhat);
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
                     d->divergences, d->count);
  if (d->rejections)
    warnings[count++] = arena_format(
        memory,
        "%zu of %zu paths met values at which the covariance matrix is not "
        "positive definite or the mean is not finite; the posterior leaves such values out",
        d->rejections, d->count);
  if (d->cut_short)
    warnings[count++] =
        arena_format(memory,
                     "%zu of %zu paths were cut short, which slows the chains; give a longer "
                     "warmup, or fix a parameter that the data cannot determine",
                     d->cut_short, d->count);
  return count;
}

cov_status judge_draws(cov_draws *draws, cov_sampled *sampled, size_t width, arena *memory,
                       cov_error *error) {
  SCRATCH(scratch);
  double *one = NUMBERS(&scratch, draws->count);
  const char **warnings = NEW(memory, const char *, MOST_WARNINGS);
  if (!one || !warnings) return OUT_OF_MEMORY(error);
  for (cov_sampled *p = sampled; p < sampled + draws->sampled_count; p++) {
    for (size_t d = 0; d < draws->count; d++) one[d] = draws->values[d * width + p->index];
    TRY(cov_mixing_of(one, draws->chains, draws->count / draws->chains, &p->mixing, error));
  }
  size_t count = warn_of_mixing(draws, warnings, memory);
  draws->warning_count = count + warn_of_paths(draws, warnings + count, memory);
  draws->warnings = warnings;
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}
