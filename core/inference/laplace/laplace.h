/* Laplace's method. Near its mode the posterior is that of a Gaussian model whose noise at each row
 * is 1 / curvature. */
#ifndef COVARY_INFERENCE_LAPLACE_LAPLACE_H
#define COVARY_INFERENCE_LAPLACE_LAPLACE_H

#include "inference/inference.h"

/* f = known mean + H beta + K alpha, where H' alpha = 0. */
typedef struct latent {
  double *f, *alpha, *beta;
} latent;

typedef struct laplace {
  /* These follow the rows. */
  arena memory;
  size_t stride, revision;
  double log_constant;
  latent mode, step, direction;
  double *force;     /* the slope of the log posterior: l' - alpha */
  double *curvature; /* of the log likelihood alone */
  double *trial;
  double *guess, *guess_precision; /* from each row alone */

  /* No noise can stand for a curvature that is negative or next to zero. Such a non-concave row
   * gets ordinary noise, and a coefficient of its own whose prior precision makes up the
   * difference. With X the indicators of those rows and then H, and X' A^-1 X plus those precisions
   * = L L', the weights after alpha are Z = A^-1 X L^-T. */
  arena system_memory;
  size_t *nonconcave, nonconcave_count, nonconcave_room;
  double *weights;
  double *root;  /* L^-1, row-major */
  double *parts; /* room for one number for each column of X */
} laplace;

static inline laplace *state_of(const latent_posterior *p) { return p->state; }

/* The natural scale of f at a row, in which steps are measured. */
static inline double unit_at(const latent_posterior *p, size_t row) {
  return p->data.noise ? sqrt(p->data.noise[row]) : 1;
}

/* ---- mode.c ---- */

/* Sets the starting point of the iteration for the mode. */
cov_status mode_start(latent_posterior *p, cov_error *error);
/* Goes on from there, and leaves the weights and the factor of the Gaussian at the mode. */
cov_status mode_find(latent_posterior *p, cov_error *error);

/* ---- newton.c ---- */

/* Factors the Gaussian model with the present curvatures, and finds the Newton step for the present
 * `force`. With `bend`, the curvatures may have any sign. `definite` says whether the posterior's
 * curvature is positive in every direction, without which there is no step. */
cov_status newton_factor(latent_posterior *p, bool bend, bool *definite, cov_error *error);
/* The Newton step for another right-hand side, by the last factor. */
void newton_step(latent_posterior *p, const double *force);
cov_status newton_refactor(latent_posterior *p, cov_error *error);
double laplace_false_peak(const latent_posterior *p, size_t *row);

/* ---- gradient.c ---- */

cov_status laplace_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                            evidence_slopes *slopes, cov_error *error);

#endif
