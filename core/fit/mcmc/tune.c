#include "fit/mcmc/tune.h"

#include "fit/maximise.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

enum {
  MOST_ROUNDS = 40,
  MOST_HALVINGS = 20,
  MOST_CORRELATED = 24, /* a short warm-up cannot learn the correlations of more parameters */
  FIRST_WINDOW = 20
};

/* A row-major lower triangle is LAPACK's upper one. */
static bool factorise(double *matrix, size_t size) {
  return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)size) == 0;
}

/* ---- The Laplace approximation ---- */

/* Leaves the inverse of the curvature at the centre in the lower triangle of o->shape. */
static cov_status measure(approximation *o, target *t, cov_error *error) {
  int size = (int)t->size;
  TRY(target_curvature(t, o->centre, o->shape, error));
  for (int k = 0; k < size; k++) o->difference_steps[k] = 1e-3 / sqrt(o->shape[k * size + k]);
  if (factorise(o->shape, t->size) &&
      LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', size, o->shape, size) == 0 &&
      first_not_finite(o->shape, t->size * t->size) == t->size * t->size)
    return COV_OK;
  /* Rounding has made the curvature singular, so the warm-up must find the correlations. */
  memset(o->shape, 0, t->size * t->size * sizeof *o->shape);
  for (int k = 0; k < size; k++) {
    if (!(o->difference_steps[k] > 0 && o->difference_steps[k] < 1)) o->difference_steps[k] = 1e-4;
    o->shape[k * size + k] = square(1e3 * o->difference_steps[k]);
  }
  return COV_OK;
}

/* Sets `to` to from + move, halving the move until the density there is above `floor`. */
static cov_status step_above(target *t, const double *from, const double *move, double floor,
                             site *to, bool *found, cov_error *error) {
  *found = false;
  for (int halvings = 0; !*found && halvings < MOST_HALVINGS; halvings++) {
    for (size_t k = 0; k < t->size; k++) to->u[k] = from[k] + ldexp(move[k], -halvings);
    cov_status status = target_density(t, to->u, &to->density, NULL, error);
    if (status == COV_OK && to->density > floor) {
      status = target_density(t, to->u, &to->density, to->gradient, error);
      *found = status == COV_OK;
    }
    if (status != COV_OK && !is_bad_point(status)) return status;
  }
  return COV_OK;
}

/* The priors and the Jacobians put the peak away from the fit: far away, for a parameter that the
 * fit left at a bound. */
static cov_status find_mode(approximation *o, target *t, site *at, double *move, cov_error *error) {
  const double longest_move = 2, close_enough = 0.02;
  int size = (int)t->size;
  bool rose = true;
  for (int rounds = 0; rose && rounds < MOST_ROUNDS; rounds++) {
    TRY(measure(o, t, error));
    cblas_dsymv(CblasRowMajor, CblasLower, size, 1, o->shape, size, at->gradient, 1, 0, move, 1);
    if (dot(move, at->gradient, t->size) < close_enough) break;
    cblas_dscal(size, fmin(1, longest_move / fabs(move[cblas_idamax(size, move, 1)])), move, 1);
    TRY(step_above(t, o->centre, move, at->density, at, &rose, error));
    if (rose) memcpy(o->centre, at->u, t->size * sizeof *at->u);
  }
  return COV_OK;
}

/* The mode is rounded, since a fit's last digits depend on its threads and would grow into
 * different draws. */
static cov_status round_centre(approximation *o, target *t, site *at, cov_error *error) {
  for (size_t k = 0; k < t->size; k++) {
    double grid = exp2(floor(log2(100 * o->difference_steps[k])));
    at->u[k] = grid * round(o->centre[k] / grid);
  }
  cov_status status = target_density(t, at->u, &at->density, at->gradient, error);
  if (status == COV_OK) memcpy(o->centre, at->u, t->size * sizeof *at->u);
  return is_bad_point(status) ? COV_OK : status;
}

cov_status find_approximation(approximation *o, target *t, arena *memory, cov_error *error) {
  size_t size = t->size;
  *o = (approximation){NUMBERS(memory, size), NUMBERS(memory, size * size), NUMBERS(memory, size)};
  site at = {NUMBERS(memory, size), NUMBERS(memory, size)};
  double *move = NUMBERS(memory, size);
  if (memory->failed) return OUT_OF_MEMORY(error);
  target_point(t, o->centre);
  /* A nearly singular fit may become singular once it is rounded, and more noise then mends it. */
  cov_status status = target_density(t, o->centre, &at.density, at.gradient, error);
  for (int tries = 0; status == COV_NOT_DEFINITE && tries < MOST_HALVINGS; tries++) {
    for (size_t k = 0; k < size; k++)
      for (size_t j = 0; j < t->model->noise_count; j++)
        o->centre[k] += t->sampled[k].index == t->model->noise_slots[j];
    status = target_density(t, o->centre, &at.density, at.gradient, error);
  }
  TRY(status);
  TRY(find_mode(o, t, &at, move, error));
  TRY(round_centre(o, t, &at, error));
  TRY(measure(o, t, error));
  if (!factorise(o->shape, size))
    return FAIL(error, COV_INVALID,
                "the data tie some parameters together exactly; fix one of them");
  for (size_t k = 0; k < size; k++)
    memset(o->shape + k * size + k + 1, 0, (size - k - 1) * sizeof(double));
  return COV_OK;
}

/* Starts are overdispersed, so that chains which agree have had to move to do so. */
static cov_status scatter(nuts *s, const approximation *o, double *move, cov_error *error) {
  const double width = 1.5;
  target *t = s->target;
  int size = (int)t->size;
  memcpy(s->shape, o->shape, t->size * t->size * sizeof *s->shape);
  s->step = 0.5 / pow(size, 0.25);
  for (int k = 0; k < size; k++) move[k] = gsl_ran_gaussian_ziggurat(s->generator, width);
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, s->shape, size, move, 1);
  double peak;
  bool found;
  TRY(target_density(t, o->centre, &peak, NULL, error));
  TRY(step_above(t, o->centre, move, peak - 10 - 2 * size, &s->now, &found, error));
  if (found) return COV_OK;
  memcpy(s->now.u, o->centre, t->size * sizeof *o->centre);
  return target_density(t, s->now.u, &s->now.density, s->now.gradient, error);
}

/* ---- The step, by dual averaging ---- */

typedef struct averaging {
  double anchor, log_step; /* the log step that it shrinks towards, and the running average */
  double count, shortfall;
} averaging;

static averaging averaging_from(double step) { return (averaging){log(2 * step), log(step)}; }

static double next_step(averaging *a, double shortfall) {
  const double delay = 10, shrinkage = 0.1, forgetting = 0.75;
  a->count++;
  a->shortfall += (shortfall - a->shortfall) / (a->count + delay);
  double log_step = a->anchor - sqrt(a->count) / shrinkage * a->shortfall;
  a->log_step += (log_step - a->log_step) * pow(a->count, -forgetting);
  return exp(log_step);
}

/* ---- The shape, from windows of draws ---- */

/* Running moments of the draws, in the coordinates that the present mass matrix whitens. */
typedef struct window {
  double count, *mean, *squares, *work;
} window;

static void window_add(window *w, const nuts *s) {
  int size = (int)s->target->size;
  double *z = w->work;
  memcpy(z, s->now.u, s->target->size * sizeof *z);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, s->shape, size, z, 1);
  add_scaled(z, -1, w->mean, s->target->size);
  w->count++;
  add_scaled(w->mean, 1 / w->count, z, s->target->size);
  cblas_dsyr(CblasRowMajor, CblasLower, size, 1 - 1 / w->count, z, 1, w->squares, size);
}

/* The estimate shrinks towards the present mass matrix, so a short window only refines it. */
static void window_close(window *w, nuts *s) {
  size_t size = s->target->size;
  double trust = 5 + (double)smaller(size, MOST_CORRELATED);
  for (size_t k = 0; k < size; k++) {
    double *row = w->squares + k * size;
    row[k] += trust;
    for (size_t j = 0; j <= k; j++)
      row[j] = j < k && size > MOST_CORRELATED ? 0 : row[j] / (w->count - 1 + trust);
  }
  if (factorise(w->squares, size))
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
                (int)size, 1, w->squares, (int)size, s->shape, (int)size);
  w->count = 0;
  memset(w->mean, 0, size * sizeof *w->mean);
  memset(w->squares, 0, size * size * sizeof *w->squares);
}

/* As in Stan, the first twentieth is burn-in, windows of doubling length learn the mass matrix, and
 * the last fifth tunes the step size for it. */
cov_status warm_up(nuts *s, const approximation *o, size_t steps, double acceptance,
                   _Atomic size_t *done, cov_error *error) {
  size_t size = s->target->size, first = steps / 20, end = steps - steps / 5, length = FIRST_WINDOW;
  SCRATCH(scratch);
  window w = {0, NUMBERS(&scratch, size), NUMBERS(&scratch, size * size), NUMBERS(&scratch, size)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(scatter(s, o, w.work, error));
  averaging a = averaging_from(s->step);
  for (size_t i = 0; i < steps; i++, ++*done) {
    TRY(nuts_advance(s, error));
    s->step = next_step(&a, acceptance - s->acceptance / (double)s->leapfrogs);
    if (i < first || i >= end) continue;
    window_add(&w, s);
    size_t left = end - 1 - i;
    if (w.count < (double)length || (left > 0 && left < 2 * length)) continue;
    window_close(&w, s);
    length *= 2;
    s->step = exp(a.log_step);
    a = averaging_from(s->step);
  }
  s->step = exp(a.log_step);
  return COV_OK;
}
