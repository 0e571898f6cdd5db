#include "solver/definite.h"

#include <float.h>

static size_t rows_of(const cholesky *c) { return c->solver->problem->x.count; }

/* A is judged with its diagonal scaled to 1. An eigenvalue this small may be rounding alone. */
static double least_eigenvalue(const cholesky *c) { return 2 * (double)rows_of(c) * DBL_EPSILON; }

static bool noise_keeps_definite(const cholesky *c) {
  const problem *p = c->solver->problem;
  for (size_t i = 0; i < p->x.count; i++)
    if (!(p->noise[i] > least_eigenvalue(c) * square(c->scale[i]))) return false;
  return true;
}

/* Every pivot can look sound although A is singular to rounding. Two steps of inverse iteration
 * find such a direction. Gives the row with most weight in it, or n if there is none. */
static size_t row_of_null_direction(const cholesky *c) {
  size_t n = rows_of(c), heaviest = 0;
  double *v = c->work, growth = 1;
  for (size_t i = 0; i < n; i++) v[i] = sin(square((double)i + 1));
  for (int step = 0; step < 2; step++) {
    double length = sqrt(dot(v, v, n));
    EACH (i, n) v[i] *= c->scale[i] / length;
    c->divide(c->solver, v);
    EACH (i, n) v[i] *= c->scale[i];
    growth = sqrt(dot(v, v, n));
  }
  if (growth * least_eigenvalue(c) < 1) return n;
  for (size_t i = 0; i < n; i++)
    if (fabs(v[i]) >= fabs(v[heaviest])) heaviest = i;
  return heaviest;
}

/* LAPACK and GSL stop at a pivot that is not positive and leave it on the diagonal, but they let
 * NaN and mere rounding pass. So the diagonal is read, and not the status. */
size_t first_failed_row(const cholesky *c, size_t first) {
  for (size_t i = first; i < rows_of(c); i++) {
    double pivot = c->pivots[i * c->stride] / c->scale[i];
    if (!(pivot > 0 && square(pivot) > least_eigenvalue(c))) return i;
  }
  return noise_keeps_definite(c) ? rows_of(c) : row_of_null_direction(c);
}
