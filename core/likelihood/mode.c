/* Finding the mode of the posterior, and the evidence there. The search always sets out afresh, so
 * a model's results depend on its rows and parameters and never on what it was asked before. */
#include "likelihood/laplace.h"

#include <float.h>
#include <gsl/gsl_statistics.h>
#include <string.h>

/* Steps are measured in the family's units. */
static const double CONVERGED = 1e-9, NEAR = 1e-4;

/* out = keep out + amount d */
static void combine(const cov_model *m, latent out, double keep, double amount, latent d) {
  EACH (i, model_rows(m)) {
    out.f[i] = keep * out.f[i] + amount * d.f[i];
    out.alpha[i] = keep * out.alpha[i] + amount * d.alpha[i];
  }
  EACH (k, m->mean.rank) out.beta[k] = keep * out.beta[k] + amount * d.beta[k];
}

static void clear(const cov_model *m, latent out) {
  memset(out.f, 0, model_rows(m) * sizeof *out.f);
  memset(out.alpha, 0, model_rows(m) * sizeof *out.alpha);
  memset(out.beta, 0, m->mean.feature_count * sizeof *out.beta);
}

static void find_force(laplace *l) {
  family_slopes(&l->data, l->mode.f, l->force, l->curvature);
  add_scaled(l->force, -1, l->mode.alpha, l->data.count);
}

/* The largest change of f, beyond its rounding. */
static double step_size(const laplace *l) {
  double size = 0;
  for (size_t i = 0; i < l->data.count; i++) {
    double change = fabs(l->step.f[i]) - 4 * DBL_EPSILON * fabs(l->mode.f[i]);
    change /= family_unit(&l->data, i);
    if (isnan(change)) return NAN;
    if (change > size) size = change;
  }
  return size;
}

/* ---- Setting out ---- */

static double median(double *values, size_t count) { return gsl_stats_median(values, 1, count); }

static void start_level(cov_model *m) {
  laplace *l = m->laplace;
  const double *known = column(&m->problem.x, m->mean.known);
  size_t n = model_rows(m);
  clear(m, l->mode);
  double level = 0;
  if (m->mean.rank && has_outliers(m)) {
    EACH (i, n) l->trial[i] = l->data.y[i] - known[i];
    level = l->mode.beta[0] = median(l->trial, n);
  }
  EACH (i, n) l->mode.f[i] = known[i] + level;
}

/* Student-t noise of at least this scale, as the Gaussian that lies below it at the present f. */
static void weigh_residuals(laplace *l, double least_scale) {
  for (size_t i = 0; i < l->data.count; i++)
    l->curvature[i] = student_weight(l->data.df, fmax(l->given[i], square(least_scale)),
                                     l->data.y[i] - l->mode.f[i]);
}

/* Moves to the posterior mean given the guesses, with the present curvatures as their precisions.
 */
static cov_status follow_guesses(cov_model *m, cov_error *error) {
  laplace *l = m->laplace;
  for (size_t i = 0; i < model_rows(m); i++)
    l->force[i] = l->curvature[i] * (family_guess(&l->data, i) - l->mode.f[i]) - l->mode.alpha[i];
  bool definite;
  TRY(newton_factor(m, false, &definite, error));
  combine(m, l->mode, 1, 1, l->step);
  return COV_OK;
}

/* Student-t noise allows many modes. Narrowing it by stages from the spread of y leads to one that
 * follows the bulk of the rows, and not those that happen to lie near the start. */
static cov_status narrow_noise(cov_model *m, cov_error *error) {
  enum { MOST_STAGES = 12 };
  laplace *l = m->laplace;
  size_t n = model_rows(m);
  double finest = INFINITY;
  for (size_t i = 0; i < n; i++) {
    l->trial[i] = fabs(l->data.y[i] - l->mode.f[i]);
    finest = fmin(finest, family_unit(&l->data, i));
  }
  double scale = median(l->trial, n), ratio = fmax(3, pow(scale / finest, 1.0 / MOST_STAGES));
  do {
    weigh_residuals(l, scale);
    TRY(follow_guesses(m, error));
    scale /= ratio;
  } while (scale > finest);
  return COV_OK;
}

static cov_status set_out(cov_model *m, cov_error *error) {
  laplace *l = m->laplace;
  start_level(m);
  if (has_outliers(m)) return narrow_noise(m, error);
  /* From far below a large count, a Newton step would overshoot by the count itself. */
  if (l->data.family != COV_POISSON) return COV_OK;
  EACH (i, model_rows(m)) l->curvature[i] = l->data.y[i] + 0.5;
  return follow_guesses(m, error);
}

/* ---- Climbing ---- */

/* Moves to near the top along the direction. It goes by slopes alone, as near the mode the values
 * differ by less than their rounding. Says whether the top was within reach. */
static bool search_line(cov_model *m, double reach) {
  enum { MOST_TRIALS = 40 };
  laplace *l = m->laplace;
  size_t n = model_rows(m);
  const latent at = l->mode, d = l->direction;
  double first_slope = dot(l->force, d.f, n), low = 0, high = INFINITY, t = 1;
  if (!(first_slope > 0)) return false;
  for (int trials = 1;; trials++) {
    EACH (i, n) l->trial[i] = at.f[i] + t * d.f[i];
    family_slopes(&l->data, l->trial, l->force, l->curvature);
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
  combine(m, at, 1, t, d);
  return t < reach;
}

/* How many steps by an old factor cost about as much as a new one. */
static size_t cheap_steps(const cov_model *m) {
  if (has_outliers(m)) return 30;
  return solver_of(m)->ops == &dense_solver ? 6 + model_rows(m) / 200 : 0;
}

/* Conjugate gradients, by Polak and Ribiere's rule, with the factor as the preconditioner. Gives
 * the size of the last step. */
static double climb(cov_model *m) {
  laplace *l = m->laplace;
  size_t n = model_rows(m);
  clear(m, l->direction);
  combine(m, l->direction, 0, 1, l->step);
  for (size_t steps = 0;; steps++) {
    double before = dot(l->force, l->step.f, n);
    /* A true Newton step clears the errors that the long steps before it have magnified, unless it
     * is made longer itself. */
    bool is_newton = steps == 0 && !has_outliers(m), reached = search_line(m, is_newton ? 1 : 16);
    if (!(reached || is_newton) || steps == cheap_steps(m)) break;
    double overlap = dot(l->force, l->step.f, n);
    newton_step(m, l->force);
    if (!(step_size(l) > CONVERGED / 30)) break;
    double keep = fmax(0, (dot(l->force, l->step.f, n) - overlap) / before);
    /* Steps that grow show that the factor is far out of date, and they would magnify rounding. */
    if (!(keep < 2)) break;
    combine(m, l->direction, keep, 1, l->step);
    if (!(dot(l->force, l->direction.f, n) > 0)) combine(m, l->direction, 0, 1, l->step);
  }
  return step_size(l);
}

/* Rows that pull equally in opposite ways leave the search on a saddle. Any uneven push will do. */
static void leave_saddle(cov_model *m) {
  laplace *l = m->laplace;
  for (size_t i = 0; i < model_rows(m); i++)
    l->trial[i] = l->curvature[i] * family_unit(&l->data, i) * sin(square((double)i + 1)) / 10;
  newton_step(m, l->trial);
  combine(m, l->mode, 1, 1, l->step);
  find_force(l);
  newton_step(m, l->force);
}

/* Ends with the factor for the true curvature at the mode. Until it is near, Student-t noise goes
 * by its weights, which are positive and so cheaper. */
static cov_status find_mode(cov_model *m, cov_error *error) {
  enum { MOST_FACTORS = 100 };
  laplace *l = m->laplace;
  double size = INFINITY, before = INFINITY;
  for (int factors = 0; factors < MOST_FACTORS && !isnan(size); factors++) {
    find_force(l);
    bool exact = !has_outliers(m) || size < NEAR, definite;
    if (exact) TRY(newton_factor(m, has_outliers(m), &definite, error));
    if (exact && definite) {
      size = step_size(l);
      /* With an ill-conditioned matrix, rounding keeps the steps from shrinking further. */
      if (size < CONVERGED || (size < NEAR && size > before / 2)) return COV_OK;
      before = size;
    } else {
      weigh_residuals(l, 0);
      TRY(newton_factor(m, false, &definite, error));
      if (exact) leave_saddle(m);
    }
    size = climb(m);
  }
  return FAIL(error, COV_INVALID,
              "Laplace's method found no mode of the posterior at these parameter values");
}

/* ---- The evidence ---- */

static cov_status adopt_mode(cov_model *m, cov_error *error) {
  TRY(find_mode(m, error));
  memcpy(m->weights.data, m->laplace->mode.alpha, model_rows(m) * sizeof(double));
  memcpy(m->beta, m->laplace->mode.beta, m->mean.rank * sizeof(double));
  return COV_OK;
}

cov_status laplace_shift_exposures(cov_model *m, const double *shifts, cov_error *error) {
  add_scaled(m->laplace->given, 1, shifts, model_rows(m));
  return adopt_mode(m, error);
}

static cov_status settle(cov_model *m, cov_error *error) {
  laplace *l = m->laplace;
  size_t n = model_rows(m);
  cov_model_free(l->twin);
  l->twin = NULL;
  l->is_widened = false;
  TRY(laplace_prepare(m, error));
  if (n == 0) {
    m->weights.count = 1;
    m->misfit = m->log_det = m->log_det_features = 0;
    return newton_refactor(m, error);
  }
  TRY(set_out(m, error));
  TRY(adopt_mode(m, error));
  /* alpha' K alpha; the estimated mean adds nothing to it, but its level would add rounding. */
  const double *known = column(&m->problem.x, m->mean.known);
  double roughness = 0, level = m->mean.rank ? m->beta[0] : 0;
  for (size_t i = 0; i < n; i++) roughness += l->mode.alpha[i] * (l->mode.f[i] - known[i] - level);
  double log_likelihood = family_log_likelihood(&l->data, l->mode.f) + l->log_constant;
  m->misfit = roughness - 2 * log_likelihood - (double)n * log(2 * M_PI);
  if (isfinite(m->misfit + m->log_det)) return COV_OK;
  return FAIL(error, COV_INVALID, "the evidence overflows at these parameter values");
}

cov_status laplace_advance(cov_model *m, stage wanted, bool factored, cov_error *error) {
  if (wanted < EVIDENCE_KNOWN) return COV_OK;
  if (m->stage < WEIGHTS_KNOWN) {
    TRY(settle(m, error));
    m->stage = WEIGHTS_KNOWN;
  }
  return factored && solver_of(m)->factored < model_rows(m) ? newton_refactor(m, error) : COV_OK;
}
