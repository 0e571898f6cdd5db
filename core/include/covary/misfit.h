/* Whether the likelihood suits the data. */
#ifndef COVARY_MISFIT_H
#define COVARY_MISFIT_H

#include <covary/model.h>

/* Randomised quantile residuals (Dunn and Smyth, 1996): for each row, the standard normal value at
 * the quantile that its y has when predicted from the other rows. Where y stands for a range of
 * quantiles, as a count, a class or a limit does, one is drawn from the range by the seed. So they
 * are standard normal under any likelihood that is right. A row without a prediction gets NaN. */
COV_API cov_status cov_model_quantile_residuals(cov_model *model, uint64_t seed, double *residuals,
                                                cov_error *error);

typedef struct cov_misfit {
  bool overdispersed, excess_zeros; /* if neither, nothing else is set */
  cov_family family;                /* one that suits the data, which may be zero-inflated */
  /* By how much its fitted evidence is higher, on so many of the rows. NaN if it was not fitted. */
  double gain;
  size_t rows;
  char message[COV_MESSAGE_SIZE]; /* as the report gives it */
  bool varying_zeros; /* the excess is in some places only, so a hurdle needs its own process */
} cov_misfit;

/* Looks for overdispersion and excess zeros in a fitted model; one that is not fitted has neither.
 * If leave-one-out predictions give cause, the wider families are fitted to a few hundred rows. The
 * answer is remembered until the model changes. */
COV_API cov_status cov_model_misfit(cov_model *model, cov_misfit *misfit, cov_error *error);

#endif
