/* Fitting many models at once, as a search among kernels does. */
#ifndef COVARY_MANY_H
#define COVARY_MANY_H

#include <covary/fit.h>

/* How far to optimise each model. All but the first keep to the maximum nearest the values that the
 * model was given, with periods no finer than the rows, and changepoints short and within the data.
 * Of the fit's options they use only `method` and `seed`. */
typedef enum cov_effort {
  COV_WHOLE_FIT, /* as cov_model_fit */
  COV_SCOUT,     /* draws starts for the parameters without a value, and takes a few steps */
  COV_ADVANCE,   /* optimises to near the maximum */
  COV_FINISH     /* optimises to the maximum, and gives the fit its warnings */
} cov_effort;

typedef struct cov_many_options {
  cov_fit_options fit; /* without a checkpoint */
  cov_effort effort;
  cov_monitor monitor; /* is told how many models are done. The models' own are not called */
} cov_many_options;

/* Fits distinct models in place, each on one thread, so that no result depends on the number of
 * threads. If any holds a function of the caller's, or under MPI, they take turns on this thread.
 *
 * outcomes[i].status is COV_OK where model i has a new cov_model_last_fit. One model's failure does
 * not stop the others. If the monitor cancels, so are those not yet done, and so is the call. */
COV_API cov_status cov_fit_many(cov_model *const *models, size_t count, cov_many_options options,
                                cov_error *outcomes, cov_error *error);

#endif
