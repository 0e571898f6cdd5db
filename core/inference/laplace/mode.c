/* Finding the mode of the posterior. The iteration always starts afresh, so a model's results
 * depend on its rows and parameters and never on what it was asked before. */
#include "inference/annealing.h"
#include "inference/laplace/laplace.h"

#include <float.h>
#include <string.h>

/* Steps are measured in the units of unit_at. */
static const double CONVERGED = 1e-9, NEAR = 1e-4;

/* out = keep out + amount d */
static void combine(const latent_posterior *p, latent out, double keep, double amount, latent d) {
  EACH (i, p->data.count) {
    out.f[i] = keep * out.f[i] + amount * d.f[i];
    out.alpha[i] = keep * out.alpha[i] + amount * d.alpha[i];
  }
  EACH (k, p->design.rank) out.beta[k] = keep * out.beta[k] + amount * d.beta[k];
}

static void clear(const latent_posterior *p, latent out) {
  memset(out.f, 0, p->data.count * sizeof *out.f);
  memset(out.alpha, 0, p->data.count * sizeof *out.alpha);
  memset(out.beta, 0, p->design.most * sizeof *out.beta);
}

static void find_force(const latent_posterior *p) {
  laplace *l = state_of(p);
  p->family->slopes(&p->data, l->mode.f, l->force, l->curvature);
  add_scaled(l->force, -1, l->mode.alpha, p->data.count);
}

/* The largest change of f, beyond its rounding. */
static double step_size(const latent_posterior *p) {
  const laplace *l = state_of(p);
  double size = 0;
  for (size_t i = 0; i < p->data.count; i++) {
    double change = fabs(l->step.f[i]) - 4 * DBL_EPSILON * fabs(l->mode.f[i]);
    change /= unit_at(p, i);
    if (isnan(change)) return NAN;
    if (change > size) size = change;
  }
  return size;
}

/* ---- The starting point ---- */

static void start_level(latent_posterior *p) {
  laplace *l = state_of(p);
  const double *known = known_mean(p);
  size_t n = p->data.count;
  clear(p, l->mode);
  double level = has_heavy_tails(p->family) ? robust_level(p) : 0;
  if (p->design.has_intercept) l->mode.beta[0] = level;
  EACH (i, n) l->mode.f[i] = known[i] + level;
}

/* Moves to the posterior mean given the guesses, with the present curvatures as their precisions.
 */
static cov_status follow_guesses(latent_posterior *p, cov_error *error) {
  laplace *l = state_of(p);
  EACH (i, p->data.count)
    l->force[i] = l->curvature[i] * (l->guess[i] - l->mode.f[i]) - l->mode.alpha[i];
  bool definite;
  TRY(newton_factor(p, false, &definite, error));
  combine(p, l->mode, 1, 1, l->step);
  return COV_OK;
}

cov_status mode_start(latent_posterior *p, cov_error *error) {
  laplace *l = state_of(p);
  l->holds_coefficients = false;
  start_level(p);
  if (p->family->concave && !p->family->starts_from_guess) return COV_OK;
  p->family->guesses(&p->data, l->guess, l->guess_precision);
  if (has_heavy_tails(p->family))
    return narrow_noise(p, (annealing){l->mode.f, l->curvature, follow_guesses}, error);
  if (!p->family->starts_from_guess) return COV_OK;
  memcpy(l->curvature, l->guess_precision, p->data.count * sizeof(double));
  return follow_guesses(p, error);
}

/* ---- The iteration ---- */

/* A line search for the maximum along the direction. It uses slopes alone, as near the mode the
 * values differ by less than their rounding. Says whether the maximum was within reach. */
static bool search_line(latent_posterior *p, double reach) {
  enum { MOST_TRIALS = 40 };
  laplace *l = state_of(p);
  size_t n = p->data.count;
  const latent at = l->mode, d = l->direction;
  double first_slope = dot(l->force, d.f, n), low = 0, high = INFINITY, t = 1;
  if (!(first_slope > 0)) return false;
  for (int trials = 1;; trials++) {
    EACH (i, n) l->trial[i] = at.f[i] + t * d.f[i];
    p->family->slopes(&p->data, l->trial, l->force, l->curvature);
    double slope = 0, bend = 0;
#pragma omp simd reduction(+ : slope, bend)
    for (size_t i = 0; i < n; i++) {
      l->force[i] -= at.alpha[i] + t * d.alpha[i];
      slope += l->force[i] * d.f[i];
      bend += (l->curvature[i] * d.f[i] + d.alpha[i]) * d.f[i];
    }
    if (fabs(slope) <= first_slope / 10 || trials == MOST_TRIALS || (slope > 0 && t == reach))
      break;
    *(slope > 0 ? &low : &high) = t;
    double next = t + slope / bend;
    if (!(next > low && next < high && slope > -3 * first_slope))
      next = isinf(high) ? 4 * t : low > 0 ? (low + high) / 2 : high / 4;
    t = fmin(next, fmin(4 * t, reach));
  }
  combine(p, at, 1, t, d);
  return t < reach;
}

/* How many steps by an old factor cost about as much as a new one. */
static size_t cheap_steps(const latent_posterior *p) {
  if (has_heavy_tails(p->family)) return 30;
  return p->plan->current->ops->solves_cheaply ? 6 + p->data.count / 200 : 0;
}

/* Conjugate gradients, by Polak and Ribiere's rule, with the factor as the preconditioner. Gives
 * the size of the last step. */
static double conjugate_steps(latent_posterior *p) {
  laplace *l = state_of(p);
  size_t n = p->data.count;
  clear(p, l->direction);
  combine(p, l->direction, 0, 1, l->step);
  for (size_t steps = 0;; steps++) {
    double before = dot(l->force, l->step.f, n);
    /* A true Newton step clears the errors that the long steps before it have magnified, unless it
     * is made longer itself. */
    bool is_newton = steps == 0 && !has_heavy_tails(p->family),
         reached = search_line(p, is_newton ? 1 : 16);
    if (!(reached || is_newton) || steps == cheap_steps(p)) break;
    double overlap = dot(l->force, l->step.f, n);
    newton_step(p, l->force);
    if (!(step_size(p) > CONVERGED / 30)) break;
    double keep = fmax(0, (dot(l->force, l->step.f, n) - overlap) / before);
    /* Steps that grow show that the factor is far out of date, and they would magnify rounding. */
    if (!(keep < 2)) break;
    combine(p, l->direction, keep, 1, l->step);
    if (!(dot(l->force, l->direction.f, n) > 0)) combine(p, l->direction, 0, 1, l->step);
  }
  return step_size(p);
}

/* Rows that pull equally in opposite ways leave the iteration on a saddle point. Any asymmetric
 * push moves it off. */
static void leave_saddle(latent_posterior *p) {
  laplace *l = state_of(p);
  for (size_t i = 0; i < p->data.count; i++)
    l->trial[i] = l->curvature[i] * unit_at(p, i) * sin(square((double)i + 1)) / 10;
  newton_step(p, l->trial);
  combine(p, l->mode, 1, 1, l->step);
  find_force(p);
  newton_step(p, l->force);
}

static void make_curvatures_positive(const latent_posterior *p) {
  double *curvature = state_of(p)->curvature;
  if (has_heavy_tails(p->family))
    bounding_precisions(p, state_of(p)->mode.f, 0, curvature);
  else
    EACH (i, p->data.count) curvature[i] = fabs(curvature[i]);
}

/* Ends with the factor for the true curvature at the mode. Until it is near, a density that is not
 * concave goes by positive curvatures, which are cheaper. */
static cov_status converge(latent_posterior *p, cov_error *error) {
  enum { MOST_FACTORS = 100 };
  double size = INFINITY, before = INFINITY;
  for (int factors = 0; factors < MOST_FACTORS && !isnan(size); factors++) {
    find_force(p);
    bool exact = p->family->concave || size < NEAR, definite;
    if (exact) TRY(newton_factor(p, !p->family->concave, &definite, error));
    if (exact && definite) {
      size = step_size(p);
      /* With an ill-conditioned matrix, rounding keeps the steps from shrinking further. */
      if (size < CONVERGED || (size < NEAR && size > before / 2)) return COV_OK;
      before = size;
    } else {
      make_curvatures_positive(p);
      TRY(newton_factor(p, false, &definite, error));
      if (exact) leave_saddle(p);
    }
    size = conjugate_steps(p);
  }
  return FAIL(error, COV_INVALID,
              "Laplace's method found no mode of the posterior at these parameter values");
}

cov_status mode_find(latent_posterior *p, cov_error *error) {
  TRY(converge(p, error));
  memcpy(p->weights.data, state_of(p)->mode.alpha, p->data.count * sizeof(double));
  memcpy(p->beta, state_of(p)->mode.beta, p->design.rank * sizeof(double));
  return COV_OK;
}

cov_status mode_follow(latent_posterior *p, cov_error *error) {
  laplace *l = state_of(p);
  newton_step(p, l->force);
  combine(p, l->mode, 1, 1, l->step);
  find_force(p);
  newton_step(p, l->force);
  /* After a long move the factor is far out of date, and its steps would magnify rounding. */
  if (step_size(p) < 1 && dot(l->force, l->step.f, p->data.count) < 1) conjugate_steps(p);
  return mode_find(p, error);
}
