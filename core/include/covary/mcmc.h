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
  bool marginal; /* also estimate the marginal likelihood */
  /* A run that is cancelled after its warm-up then succeeds, with the draws so far. */
  bool keep_interrupted;
} cov_mcmc_options;

/* All are NaN for chains of fewer than 8 draws, and for draws that are all equal. */
typedef struct cov_mixing {
  double rhat;          /* rank-normalised, of split chains: the worse of location and scale */
  double ess, ess_tail; /* effective draws for the bulk, and for the 5% and 95% quantiles */
} cov_mixing;

/* Of one quantity's draws. All are NaN for a coefficient that is not determined. */
typedef struct cov_estimate {
  double mean, sd;
  double lower, median, upper; /* the 2.5%, 50% and 97.5% quantiles */
} cov_estimate;

/* A parameter that was sampled. Its prior is cut off at `min` and `max`, which may be infinite.
 * COV_NO_PRIOR is uniform between them. */
typedef struct cov_sampled {
  const char *name;
  size_t index; /* among the model's parameters */
  cov_prior prior;
  double min, max;
  bool default_prior;
  cov_mixing mixing;
  cov_estimate estimate;
} cov_sampled;

/* A run of the sampler. The matrices are row-major, with one chain after another. */
typedef struct cov_draws {
  size_t count, chains, warmup;
  const double *values;       /* count x cov_model_param_count, the fixed ones included */
  const double *coefficients; /* count x cov_model_coefficient_count; NaN where not determined */
  const cov_sampled *sampled;
  size_t sampled_count;
  const char *const *coefficient_names;
  /* Counts of the `paths` that diverged, met a point without a likelihood, or were cut short. */
  size_t divergences, rejections, cut_short;
  size_t evaluations;          /* of the gradient, warm-up included */
  const char *const *warnings; /* in plain words */
  size_t warning_count;
  const cov_estimate *coefficient_estimates;
  size_t paths; /* of the No-U-Turn sampler, after the warm-up */
  size_t modes; /* the separate ones that were found */
  /* The log of the integral of the evidence times the priors, and its standard error; or NaN. Each
   * prior is normalised within its bounds, and a coefficient's flat prior has the density 1. */
  double log_marginal, log_marginal_error;
  bool interrupted;
  /* The run's own copy of the model, as fitted. It may be given a monitor, but must not change. */
  cov_model *model;
} cov_draws;

/* The No-U-Turn sampler, with jumps within and between the posterior's modes. The mean's estimated
 * coefficients are integrated out under a flat prior. It starts from the model's fit, or else fits
 * a copy. The number of threads does not change the draws. */
COV_API cov_status cov_model_mcmc(const cov_model *model, cov_mcmc_options options,
                                  cov_draws **draws, cov_error *error);
/* A new run, in which the chains have gone on for `more` draws in all, and which has a marginal
 * likelihood if one was first asked for. If the monitor of the run's model cancels it, it succeeds
 * with the draws so far. */
COV_API cov_status cov_draws_continue(const cov_draws *draws, size_t more, cov_draws **longer,
                                      cov_error *error);
/* A copy of the run's model, whose predictions average over up to 32 evenly spaced draws. */
COV_API cov_status cov_draws_model(const cov_draws *draws, cov_model **model, cov_error *error);
COV_API void cov_draws_free(cov_draws *draws);

/* The summary that Lua prints, for the caller to free(). Null when out of memory. */
COV_API char *cov_draws_text(const cov_draws *draws);

typedef struct cov_prior_line {
  char text[144];
} cov_prior_line;

/* Such as "gamma(2, 1), max 5". */
COV_API cov_prior_line cov_sampled_prior_text(const cov_sampled *sampled);

/* The equal mixture of the predictions at `count` rows of parameter values, laid out as in
 * cov_draws. The query's workspace must be null. Beyond about two million points times rows, it
 * keeps only its summary. Under a transform or a log link, a fitted model, such as a run's own,
 * gives the mean and sds of its fit, and keeps the whole distribution at any size. */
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
