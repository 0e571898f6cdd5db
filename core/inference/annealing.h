/* Where to start under noise with heavy tails, which allows many modes. Annealing the noise down
 * from the spread of y leads to one that follows the bulk of the rows, and not those that happen to
 * lie near the start. */
#ifndef COVARY_INFERENCE_ANNEALING_H
#define COVARY_INFERENCE_ANNEALING_H

#include "inference/inference.h"

/* The median of y less the known mean, or 0 if the mean has no intercept. Uses `spare`. */
double robust_level(const latent_posterior *p);

/* Iteratively reweighted least squares: the noise, of at least this scale, is replaced by the
 * Gaussian that bounds its density from below at f. */
void bounding_precisions(const latent_posterior *p, const double *f, double least_scale,
                         double *precision);

typedef struct annealing {
  const double *f;
  double *precision;
  /* Moves f to the posterior mean given y with those precisions. */
  cov_status (*follow)(latent_posterior *p, cov_error *error);
} annealing;

cov_status narrow_noise(latent_posterior *p, annealing a, cov_error *error);

#endif
