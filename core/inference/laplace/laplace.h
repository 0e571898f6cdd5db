/* Laplace's method. Near its mode the posterior is that of a Gaussian model whose noise at each row
 * is 1 / curvature. */
#ifndef COVARY_INFERENCE_LAPLACE_LAPLACE_H
#define COVARY_INFERENCE_LAPLACE_LAPLACE_H

#include "inference/inference.h"

/* f = known mean + H beta + K alpha. At the joint mode, H' alpha = 0. */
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
  double *variance; /* of f, as `follow_determinant` found it */
  double roughness;
  aim met;                         /* what the mode was found for */
  bool holds_coefficients;         /* steps leave them alone */
  bool followed;                   /* the solver and `step` are as `follow_determinant` left them */
  double *guess, *guess_precision; /* from each row alone */

  /* Unless the solver takes negative noise, none can stand for a curvature that is negative or next
   * to zero. Such a non-concave row gets ordinary noise, and a coefficient of its own whose prior
   * precision makes up the difference. With X the indicators of those rows and then H, and X' A^-1
   * X plus those precisions = L L', the weights after alpha are Z = A^-1 X L^-T. */
  arena system_memory;
  size_t *nonconcave, nonconcave_count, nonconcave_room;
  double *weights;
  double *root;  /* L^-1, row-major */
  double *parts; /* room for one number for each column of X */
} laplace;

static inline laplace *state_of(const latent_posterior *p) { return p->state; }

/* Twice the evidence at the present mode, but for a constant. */
double laplace_height(latent_posterior *p);

/* ---- mode.c ---- */

/* Sets the starting point of the iteration for the mode. */
cov_status mode_start(latent_posterior *p, cov_error *error);
/* Goes on from there, and leaves the weights and the factor of the Gaussian at the mode. */
cov_status mode_find(latent_posterior *p, cov_error *error);
/* The same after a small change, whose effect on the slopes is in `force`, by the last factor. */
cov_status mode_follow(latent_posterior *p, cov_error *error);

/* ---- coefficients.c ---- */

/* Goes on from the joint mode. */
cov_status maximise_coefficients(latent_posterior *p, cov_error *error);

/* ---- newton.c ---- */

/* Factors the Gaussian model with the present curvatures, and finds the Newton step for the present
 * `force`. With `bend`, the curvatures may have any sign. `definite` says whether the posterior's
 * curvature is positive in every direction, without which there is no step. */
cov_status newton_factor(latent_posterior *p, bool bend, bool *definite, cov_error *error);
/* The Newton step for another right-hand side, by the last factor. */
void newton_step(latent_posterior *p, const double *force);
double laplace_false_peak(const latent_posterior *p, size_t *row);

/* ---- gradient.c ---- */

/* Makes `step` the mode's response to the determinant's slope. Its alpha, plus the mode's, is the
 * slope of the evidence by each row's mean. Uses up the factor. */
cov_status follow_determinant(latent_posterior *p, bool restricted, cov_error *error);
cov_status laplace_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                            evidence_slopes *slopes, cov_error *error);

#endif
