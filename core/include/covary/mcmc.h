/* Drawing a model's parameters from their posterior, and predicting over the draws. */
#ifndef COVARY_MCMC_H
#define COVARY_MCMC_H

#include <covary/predictive.h>

/* All zero gives the defaults. */
typedef struct cov_mcmc_options {
  size_t draws;  /* over all chains, and rounded up so that they are equally long; 2000 */
  size_t chains; /* 4 */
  bool has_warmup;
  size_t warmup;     /* steps that each chain spends on tuning itself; 200 */
  double acceptance; /* what the tuning aims at: nearer 1 takes shorter steps; 0.95 */
  uint64_t seed;
} cov_mcmc_options;

/* All are NaN for chains of fewer than 8 draws, and for draws that are all equal. */
typedef struct cov_mixing {
  double rhat;          /* rank-normalised, of split chains: the worse of location and scale */
  double ess, ess_tail; /* effective draws for the bulk, and for the 5% and 95% quantiles */
} cov_mixing;

/* A parameter that was sampled. Its prior is cut off at `min` and `max`, which may be infinite.
 * COV_NO_PRIOR is uniform between them. */
typedef struct cov_sampled {
  const char *name;
  size_t index; /* among the model's parameters */
  cov_prior prior;
  double min, max;
  bool default_prior;
  cov_mixing mixing;
} cov_sampled;

/* It does not refer to the model. The matrices are row-major, with one chain after another. */
typedef struct cov_draws {
  size_t count, chains, warmup;
  const double *values;       /* count x cov_model_param_count, the fixed ones included */
  const double *coefficients; /* count x cov_model_coefficient_count; NaN where not determined */
  const cov_sampled *sampled;
  size_t sampled_count;
  const char *const *coefficient_names;
  /* Counts of the draws whose path diverged, met a point without a likelihood, or was cut short. */
  size_t divergences, rejections, cut_short;
  size_t evaluations;          /* of the gradient, warm-up included */
  const char *const *warnings; /* in plain words */
  size_t warning_count;
} cov_draws;

/* The No-U-Turn sampler, with the mean's coefficients integrated out under a flat prior. It starts
 * from the model's fit, or else fits a copy. The number of threads does not change the draws. */
COV_API cov_status cov_model_mcmc(const cov_model *model, cov_mcmc_options options,
                                  cov_draws **draws, cov_error *error);
COV_API void cov_draws_free(cov_draws *draws);

/* The equal mixture of the predictions at `count` rows of parameter values, laid out as in
 * cov_draws. The query's workspace must be null. Beyond about two million points times rows, it
 * keeps only its summary. */
COV_API cov_status cov_model_mixture(const cov_model *model, const double *values, size_t count,
                                     cov_query query, cov_predictive **predictive,
                                     cov_error *error);
/* Its moments alone. `out.cov` must be null. */
COV_API cov_status cov_model_predict_mixture(const cov_model *model, const double *values,
                                             size_t count, cov_query query, cov_prediction out,
                                             cov_error *error);

/* R-hat and effective sample sizes of one quantity. Its draws must be finite, and come as `chains`
 * runs of `length`, one after another. */
COV_API cov_status cov_mixing_of(const double *draws, size_t chains, size_t length,
                                 cov_mixing *mixing, cov_error *error);

#endif
