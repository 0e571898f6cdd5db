/* What any model says about some points: its predictive distribution at each of them.
 *
 * It is a mixture of latent Gaussians, each seen through a likelihood or a transform. One component
 * is the plain case, and experts and draws of the parameters give more. It does not refer to the
 * model and never changes, so any thread may use it. */
#ifndef COVARY_PREDICTIVE_H
#define COVARY_PREDICTIVE_H

#include <covary/model.h>

COV_API cov_status cov_model_predictive(const cov_model *model, cov_query query,
                                        cov_predictive **predictive, cov_error *error);
COV_API void cov_predictive_free(cov_predictive *predictive);

/* Each array has an entry, or a row, for each point, and is null where it does not apply. The
 * "function" is m + f in the units of y: the probability, say, or the expected count. */
typedef struct cov_summary {
  size_t count;
  const double *mean;                    /* of a new observation */
  const double *sd;                      /* of the function */
  const double *sd_obs;                  /* of a new observation */
  const double *latent_mean, *latent_sd; /* of m + f, under a likelihood that is not Gaussian */
  const double *rate;                    /* the mean for an exposure of 1 */

  size_t classes;              /* 0 unless y is a class, counted from 0 */
  const double *probabilities; /* count x classes */
  const double *likeliest;

  size_t experts;
  const double *weights; /* count x experts */

  bool normal;         /* `mean` and the sds say all that there is to say */
  bool skewed;         /* by a log link or a transform, so that the median is worth giving */
  bool gaussian_noise; /* on the latent scale; only then has a new observation quantiles */
  size_t bytes;        /* the memory that the distribution holds */

  /* With a hurdle: the probability of a y above 0, and the mean of such a y. */
  const double *presence, *amount;
} cov_summary;

/* The summary lasts as long as the distribution. */
COV_API const cov_summary *cov_predictive_summary(const cov_predictive *predictive);

/* With more than two classes, the distribution of class k against the rest. Otherwise null. */
COV_API const cov_predictive *cov_predictive_of_class(const cov_predictive *predictive, size_t k);

/* The values below which the function, or with `noisy` a new observation, has this probability. */
COV_API cov_status cov_predictive_quantiles(const cov_predictive *predictive, double probability,
                                            bool noisy, double *quantiles, cov_error *error);

/* `count` rows of draws, in which the points are independent. cov_model_sample gives joint ones. */
COV_API cov_status cov_predictive_sample(const cov_predictive *predictive, bool noisy, size_t count,
                                         uint64_t seed, double *draws, cov_error *error);

/* Predictions of some observations, and how well each did. A null array is not computed, and one
 * that does not apply gets NaN. So do all of them where there is no prediction. */
typedef struct cov_pointwise {
  double *mean, *sd; /* of the observation */
  double *log_density;
  double *medians;
  double *crps;
  /* The standard normal value at the same quantile as y. Under a likelihood that is not Gaussian,
   * it is the residual over `sd`. */
  double *z;
  double *probabilities; /* count x classes; left alone unless y is a class */
  double *likeliest;
  double *brier; /* the squared error of the probabilities; of two, that of either */
  /* The probabilities of a value below y, of one up to y, and of exactly 0. More than two classes
   * leave these alone. */
  double *below, *through, *zero;
  /* This one is read, and is as in cov_rows. A limit has the log probability of its side as its
   * density, that side's range as `below` and `through`, and no `z` or `crps`. It counts in the log
   * score alone. cov_model_loo and cov_model_cv go by the model's own rows. */
  const double *censored;
} cov_pointwise;

/* Fails for a y that the model cannot have. One that is NaN is not judged. */
COV_API cov_status cov_predictive_judge(const cov_predictive *predictive, const double *y,
                                        cov_pointwise out, cov_error *error);

/* Means over the observations. Those that do not apply are NaN. */
typedef struct cov_scores {
  size_t count; /* of those that have both a value and a prediction */
  double rmse, mae;
  double log_score; /* the mean log density of y: higher is better */
  double crps;      /* lower is better */
  double coverage;  /* the share of y inside the 95% intervals */
  double brier, accuracy;
} cov_scores;

COV_API cov_status cov_predictive_score(const cov_predictive *predictive, const double *y,
                                        cov_scores *scores, cov_error *error);

/* The same where some y are limits, as `censored` in cov_pointwise says. That may be null. */
COV_API cov_status cov_predictive_score_censored(const cov_predictive *predictive, const double *y,
                                                 const double *censored, cov_scores *scores,
                                                 cov_error *error);
COV_API cov_status cov_score_censored(const double *y, const double *censored, const double *means,
                                      const double *sd, size_t count, cov_scores *scores,
                                      cov_error *error);

/* From what cov_predictive_judge, cov_model_loo or cov_model_cv gave, which must include the log
 * densities. A score is NaN if its array is null; the coverage needs both `z` and `crps`. */
COV_API cov_scores cov_pointwise_score(const double *y, cov_pointwise judged, size_t count);

/* The scores of normal predictions. */
COV_API cov_scores cov_score(const double *y, const double *means, const double *sd, size_t count);

/* ---- Of one point ---- */

typedef struct cov_moments {
  double mean, sd;
} cov_moments;

typedef struct cov_verdict {
  double log_density, crps, z; /* as in cov_pointwise */
} cov_verdict;

#endif
