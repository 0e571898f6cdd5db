/* After a fit, predictions, draws and scores average over what the data leave open about the
 * parameters, by way of a few dozen weighted sets of values. The sets are made when first needed.
 *
 * Under a transform or a log link the averaged mean has no finite value, so there `mean` and the
 * sds are those of the best parameters. Changing the parameters or the rows, or reserving room,
 * ends the averaging. */
#ifndef COVARY_AVERAGE_H
#define COVARY_AVERAGE_H

#include <covary/model.h>

typedef enum cov_averaging {
  COV_AVERAGING_OFF, /* there is no fit to average about, or it was told not to */
  COV_AVERAGING_USED,
  COV_AVERAGING_NEGLIGIBLE, /* it would change the sds by under 2% */
  COV_AVERAGING_TOO_COSTLY, /* it would pass the budget of rows, time or memory */
  COV_AVERAGING_FAILED      /* the posterior could not be evaluated around the fit */
} cov_averaging;

typedef struct cov_average {
  cov_averaging outcome;
  double change;         /* the typical share by which it changes the sds at the rows; or NaN */
  size_t count;          /* of sets; 0 unless they are used */
  const double *values;  /* count x cov_model_param_count, the fixed ones included */
  const double *weights; /* they add up to 1 */
} cov_average;

/* Decides, if that is still to do. The arrays last until the model changes. With several classes
 * each part has sets of its own, and the whole has only an outcome: USED if any part's is. */
COV_API cov_status cov_model_average(const cov_model *model, cov_average *average,
                                     cov_error *error);

/* "off", "used", "negligible", "too costly" or "failed"; null past the last. */
COV_API const char *cov_averaging_name(cov_averaging outcome);

/* Turns averaging off, or on as cov_model_fit does. Without a last fit it stays off. */
COV_API cov_status cov_model_set_averaging(cov_model *model, bool on, cov_error *error);

#endif
