#include "fit/mcmc/tune.h"

#include "fit/maximise.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

enum { MOST_ROUNDS = 40, MOST_HALVINGS = 20 };

/* A row-major lower triangle is LAPACK's upper one. */
bool factorise_lower(double *matrix, size_t size) {
  return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)size) == 0;
}

/* Leaves the inverse of the curvature at the centre in the lower triangle of o->shape. */
static cov_status measure(approximation *o, target *t, cov_error *error) {
  int size = (int)t->size;
  TRY(target_curvature(t, o->centre, o->shape, error));
  for (int k = 0; k < size; k++) o->difference_steps[k] = 1e-3 / sqrt(o->shape[k * size + k]);
  if (factorise_lower(o->shape, t->size) &&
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

cov_status measure_shape(approximation *o, target *t, cov_error *error) {
  size_t size = t->size;
  TRY(measure(o, t, error));
  if (!factorise_lower(o->shape, size))
    return FAIL(error, COV_INVALID,
                "the data tie some parameters together exactly; fix one of them");
  for (size_t k = 0; k < size; k++)
    memset(o->shape + k * size + k + 1, 0, (size - k - 1) * sizeof(double));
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
 * different draws. The grid starts from the prior, and so follows the units of the data. */
static cov_status round_centre(approximation *o, target *t, site *at, cov_error *error) {
  for (size_t k = 0; k < t->size; k++) {
    double grid = exp2(floor(log2(100 * o->difference_steps[k])));
    double origin = target_coordinate(t, k, sampled_quantile(&t->sampled[k], 0.5));
    if (!isfinite(origin)) origin = 0;
    at->u[k] = origin + grid * round((o->centre[k] - origin) / grid);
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
  return measure_shape(o, t, error);
}

/* Starts are overdispersed, so that chains which agree have had to move to do so. */
cov_status scatter(target *t, const approximation *o, gsl_rng *generator, site *start,
                   cov_error *error) {
  const double width = 1.5;
  int size = (int)t->size;
  SCRATCH(scratch);
  double *move = NUMBERS(&scratch, t->size), peak;
  if (!move) return OUT_OF_MEMORY(error);
  for (int k = 0; k < size; k++) move[k] = gsl_ran_gaussian_ziggurat(generator, width);
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, o->shape, size, move, 1);
  bool found;
  TRY(target_density(t, o->centre, &peak, NULL, error));
  TRY(step_above(t, o->centre, move, peak - 10 - 2 * size, start, &found, error));
  if (found) return COV_OK;
  memcpy(start->u, o->centre, t->size * sizeof *o->centre);
  return target_density(t, start->u, &start->density, start->gradient, error);
}
