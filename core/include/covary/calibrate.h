/* Inferring a simulator's unknown inputs from observations (Kennedy and O'Hagan, 2001).
 *
 * The result is a model of the observations like any other, so cov_model_mcmc gives the posterior.
 * Its mean is the emulator's prediction, its covariance includes the emulator's, and its kernel is
 * that of the discrepancy between the simulator and reality. The emulator itself learns nothing
 * from the observations (Liu, Bayarri and Berger, 2009). */
#ifndef COVARY_CALIBRATE_H
#define COVARY_CALIBRATE_H

#include <covary/model.h>

enum { COV_MOST_CALIBRATED_ROWS = 2000 };

typedef struct cov_calibration {
  const cov_model *emulator; /* it is copied */
  /* Each of the emulator's inputs is the observations' column of that name, or else a parameter of
   * that name. Those that are not listed here, or that have no prior and are not fixed, are uniform
   * over the range of the runs. An input without a name is x1, x2 and so on, or if alone, x. */
  const cov_arg *unknowns;
  size_t unknown_count;
  bool discrepancy; /* without this, the spec's kernel is ignored */
} cov_calibration;

/* The spec has the observations and their noise, which must be Gaussian. Its mean is added to the
 * emulator's, and so should usually have COV_NO_TREND. It takes the emulator's transform. */
COV_API cov_status cov_calibration_new(const cov_model_spec *spec, cov_calibration calibration,
                                       cov_model **model, cov_error *error);

#endif
