/* Bayes factors between models of the same data, from their marginal likelihoods. */
#ifndef COVARY_COMPARE_H
#define COVARY_COMPARE_H

#include <covary/mcmc.h>

typedef struct cov_compared {
  size_t index;      /* among the runs, as they were given */
  const char *label; /* its name, or else such as "model 2" */
  double log_marginal, log_marginal_error;
  double log_bayes_factor, log_bayes_factor_error; /* against the best, so at most 0 */
  double weight; /* its probability, if all were equally likely beforehand */
} cov_compared;

typedef struct cov_comparison {
  const cov_compared *rows; /* the best first */
  size_t count;
  /* In plain words: each default prior that the result rests on, and any other caveat. */
  const char *const *notes;
  size_t note_count;
} cov_comparison;

/* Each run needs a marginal likelihood. `names`, or any of them, may be null. Models that differ
 * in their terms with flat priors are refused, since their Bayes factor would be arbitrary. */
COV_API cov_status cov_draws_compare(const cov_draws *const *runs, const char *const *names,
                                     size_t count, cov_comparison **comparison, cov_error *error);
COV_API void cov_comparison_free(cov_comparison *comparison);

/* The table that Lua prints, for the caller to free(). Null when out of memory. */
COV_API char *cov_comparison_text(const cov_comparison *comparison);

#endif
