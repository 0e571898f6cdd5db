/* The mean's coefficients that maximise the evidence. At the joint mode of the coefficients and the
 * process they do not, since they also move the curvatures and so the determinant. For classes and
 * small counts, the joint mode shrinks them by a tenth or more. */
#include "inference/anderson.h"
#include "inference/laplace/laplace.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

enum { MOST_STEPS = 60, MOST_HALVINGS = 8, MOST_SETBACKS = 2 };

/* In standard errors. */
static const double LONGEST_STEP = 4;
static const double UNSEEN_STEP = 1e-3; /* rounding may hide what a shorter one gains */

/* The mode follows the coefficients to first order, and is then found again. */
static cov_status move_by(latent_posterior *p, double share, const double *change,
                          cov_error *error) {
  laplace *l = state_of(p);
  size_t n = p->data.count;
  memset(l->force, 0, n * sizeof *l->force);
  for (size_t k = 0; k < p->design.rank; k++) {
    design_column(p, k, l->trial);
    add_scaled(l->force, share * change[k], l->trial, n);
    l->mode.beta[k] += share * change[k];
  }
  EACH (i, n) {
    l->mode.f[i] += l->force[i];
    l->force[i] *= -l->curvature[i];
  }
  return mode_follow(p, error);
}

static void find_slopes(const latent_posterior *p, double *slopes) {
  laplace *l = state_of(p);
  for (size_t k = 0; k < p->design.rank; k++) {
    design_column(p, k, l->trial);
    slopes[k] =
        dot(l->trial, l->mode.alpha, p->data.count) + dot(l->trial, l->step.alpha, p->data.count);
  }
}

/* Moves by the change, or by a part of it if the whole loses. Gives whether it took the whole. */
static cov_status climb(latent_posterior *p, const double *change, double length, bool *whole,
                        cov_error *error) {
  double before = laplace_height(p), share = fmin(1, LONGEST_STEP / length);
  TRY(move_by(p, share, change, error));
  /* A solver that iterates has only a rough determinant so far. */
  int halvings = p->plan->current->ops->complete_log_det ? 0 : MOST_HALVINGS;
  for (int k = 0; k < halvings && share * length > UNSEEN_STEP && laplace_height(p) < before; k++) {
    share /= 2;
    TRY(move_by(p, -share, change, error));
  }
  *whole = share == 1;
  return COV_OK;
}

/* Newton's method without the determinant's curvature, which acceleration makes up for. It works in
 * z = T beta, where the rest of the curvature is nearly the identity. */
static cov_status ascend(latent_posterior *p, double tolerance, bool *sound, cov_error *error) {
  int rank = (int)p->design.rank;
  size_t size = p->design.rank;
  SCRATCH(scratch);
  const double *root = arena_copy(&scratch, p->triangle, size * size, sizeof *root);
  double *z = NUMBERS(&scratch, size), *slopes = NUMBERS(&scratch, size);
  double *change = NUMBERS(&scratch, size), before = INFINITY;
  anderson mixer = anderson_new(size, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  EACH (k, size) mixer.weight[k] = 1;
  for (int steps = 0, setbacks = 0; steps < MOST_STEPS; steps++) {
    *sound = laplace_false_peak(p, NULL) < 0;
    if (!*sound) break;
    TRY(follow_determinant(p, false, error));
    find_slopes(p, slopes);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, rank, root, rank, slopes, 1);
    double left = sqrt(dot(slopes, slopes, size));
    if (left < tolerance || (left < UNSEEN_STEP && left > 0.9 * before)) break;
    before = left;
    anderson_step(&mixer, z, slopes, change);
    add_scaled(change, -1, z, size);
    /* Where the evidence is not concave, the accelerated step leads downhill. */
    if (dot(change, slopes, size) < 0)
      EACH (k, size) change[k] = -change[k];
    add_scaled(z, 1, change, size);
    double length = sqrt(dot(change, change, size));
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, rank, root, rank, change, 1);
    bool whole;
    TRY(climb(p, change, length, &whole, error));
    if (!whole) mixer.steps = 0;
    *sound = p->family->concave || whole || ++setbacks < MOST_SETBACKS;
    if (!*sound) break;
  }
  return COV_OK;
}

cov_status maximise_coefficients(latent_posterior *p, cov_error *error) {
  const double finest = 1e-8;
  state_of(p)->holds_coefficients = true;
  bool sound;
  TRY(ascend(p, fmax(finest, sqrt(p->aim.slack)), &sound, error));
  if (sound) return COV_OK;
  /* The climb is up a false peak, which only a likelihood that is not concave can have. */
  TRY(mode_start(p, error));
  return mode_find(p, error);
}
