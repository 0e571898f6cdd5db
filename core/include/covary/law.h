/* The predictive distribution of y under a Student-t process or a transform, from latent
 * predictions that the caller holds. predictive.h does the same, and more, for any model. */
#ifndef COVARY_LAW_H
#define COVARY_LAW_H

#include <covary/predictive.h>

/* A prediction of z is Student's t, or normal. z is y itself, or if `transformed`,
 *     z = log(reference) + ((y / reference)^power - 1) / power,
 * which is log y at power 0. The calls below take z's mean and standard deviation, as a query with
 * `latent` gives them, and answer in the units of y. */
typedef struct cov_law {
  double df; /* INFINITY for the normal, as it is with a transform */
  bool transformed;
  double power, reference;
  bool of_median; /* as in cov_transform */
} cov_law;

/* Describes the model's predictive distribution, at its present rows and parameters, and so
 * without any averaging over them. */
COV_API cov_status cov_model_law(const cov_model *model, cov_law *law, cov_error *error);

/* The values below which y lies with this probability. */
COV_API void cov_law_quantiles(cov_law law, double probability, const double *means,
                               const double *sd, size_t count, double *quantiles);

/* With a positive power, a z below every y counts as y = 0. With a negative one, a z above every y
 * is left out if it is over 3 sd away, and otherwise makes both moments infinite. */
COV_API cov_moments cov_law_moments(cov_law law, cov_moments z);

/* From a latent prediction, with its mean, sd and sd_obs, to the one that the model gives. */
COV_API void cov_law_predict(cov_law law, cov_prediction latent, size_t count, cov_prediction out);

COV_API cov_verdict cov_law_judge(cov_law law, cov_moments z, double y);

#endif
