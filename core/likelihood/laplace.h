/* Laplace's method. Near its mode the posterior is that of a Gaussian model whose noise at each row
 * is 1 / curvature. That model is what the solver factors and what the model's weights describe,
 * so prediction, fitting and sampling need to know little of the likelihood. */
#ifndef COVARY_LIKELIHOOD_LAPLACE_H
#define COVARY_LIKELIHOOD_LAPLACE_H

#include "likelihood/family.h"
#include "model/model.h"

#include <covary/validate.h>

/* f = known mean + H beta + K alpha, where H' alpha = 0. */
typedef struct latent {
  double *f, *alpha, *beta;
} latent;

typedef struct laplace {
  size_t df_slot;

  /* These follow the rows. */
  arena memory;
  size_t stride, revision;
  family_rows data;
  double *given, log_constant;
  latent mode, step, direction;
  double *force;     /* the slope of the log posterior: l' - alpha */
  double *curvature; /* of the log likelihood alone */
  double *trial;

  /* No noise can stand for a curvature that is negative or next to zero. Such a row is "bent": it
   * gets ordinary noise, and a coefficient of its own whose prior precision makes up the
   * difference. With X the bent rows' indicators and then H, and X' A^-1 X plus those precisions =
   * L L', the model's weights after alpha are Z = A^-1 X L^-T. */
  arena system_memory;
  size_t *bent, bent_count, bent_room;
  double *weights;
  double *root;  /* L^-1, row-major */
  double *parts; /* room for one number for each column of X */

  /* For counts: whether laplace_widen has been at this mode, and the model that it made, if any. */
  bool is_widened;
  cov_model *twin;
} laplace;

static inline bool has_outliers(const cov_model *m) {
  return m->spec.likelihood.family == COV_STUDENT_NOISE;
}

/* ---- What the model asks for ---- */

/* Checks the likelihood against the rest of the spec, and settles whether there is noise. */
cov_status laplace_admit(cov_model *m, cov_error *error);
/* Adds its own parameters. */
cov_status laplace_bind(cov_model *m, cov_error *error);
void laplace_free(laplace *l);
size_t laplace_bytes(const laplace *l);
cov_status laplace_check_rows(const cov_model *m, cov_rows rows, incoming named, cov_error *error);

/* The model's stages from EVIDENCE_KNOWN on, which come together. */
cov_status laplace_advance(cov_model *m, stage wanted, bool factored, cov_error *error);
/* As model_gradient, for a model that has its weights and its factor. */
cov_status laplace_gradient(cov_model *m, bool restricted, double *gradient, cov_error *error);
/* About the negative second derivative of the evidence by a parameter that is not in A; else 0. */
double laplace_information(const cov_model *m, size_t param);
/* Where a mode is about to vanish, the posterior is flat in one direction, and the approximation
 * has a false peak of unlimited height. This is positive there, and rises faster than the peak, so
 * a fit takes it off. `row`, which may be null, gets the row most to blame. */
double laplace_false_peak(const cov_model *m, size_t *row);
/* Numbers on the scale of f that stand in for y, where a fit looks for starting values. */
void laplace_guesses(const cov_model *m, double *out);

/* Replaces a model by the one whose Gaussian its predictions come from. That is itself, except for
 * counts whose posterior is wide. The other lives until this one changes. */
cov_status laplace_widen(const cov_model **model, cov_error *error);
/* As cov_model_predict and cov_model_sample, on the scale of the response. */
cov_status laplace_predict(const cov_model *m, cov_query query, cov_prediction out,
                           cov_error *error);
cov_status laplace_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                          uint64_t seed, double *draws, cov_error *error);
cov_status laplace_loo(const cov_model *m, cov_held_out out, cov_error *error);
/* Predicts `size` of the rows from the others. */
cov_status laplace_hold_out(const cov_model *m, const size_t *rows, size_t size,
                            const size_t *others, cov_held_out out, cov_error *error);

/* ---- Among its own parts ---- */

/* Takes up the present rows and parameters. */
cov_status laplace_prepare(cov_model *m, cov_error *error);
/* Adds to the logs of the exposures, and follows the mode from where it is. */
cov_status laplace_shift_exposures(cov_model *m, const double *shifts, cov_error *error);

/* Factors the Gaussian model with the present curvatures, and finds the step that the present force
 * calls for. With `bend`, the curvatures may have any sign. `definite` says whether the posterior's
 * curvature is positive in every direction, without which there is no step. */
cov_status newton_factor(cov_model *m, bool bend, bool *definite, cov_error *error);
/* The step for another force, by the last factor. */
void newton_step(cov_model *m, const double *force);
cov_status newton_refactor(cov_model *m, cov_error *error);

#endif
