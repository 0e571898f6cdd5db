/* Reproducing kernel Hilbert spaces: Driscoll's traces. */
#include "kernel/prior_process.h"

#include <covary/study.h>
#include <float.h>
#include <gsl/gsl_cblas.h>

enum { MOST_POINTS = (1 << (COV_MOST_TRACES - 1)) + 1 };

/* Grid 0 is the corners, and each after it halves the steps. */
static double grid_size(size_t grid, size_t inputs) {
  return pow(ldexp(1, (int)grid) + 1, (double)inputs);
}

/* The points of each grid that the one before lacks. */
static void spread_points(cov_points corners, size_t grids, double *x) {
  size_t inputs = corners.inputs;
  const double *from = corners.x, *to = corners.x + inputs;
  for (size_t grid = 0; grid < grids; grid++) {
    size_t steps = (size_t)1 << grid;
    for (size_t cell = 0; cell < (size_t)grid_size(grid, inputs); cell++) {
      bool is_new = grid == 0;
      for (size_t c = 0, rest = cell; c < inputs; c++, rest /= steps + 1) {
        size_t level = rest % (steps + 1);
        x[c] = fmin(from[c] + (to[c] - from[c]) * (double)level / (double)steps, to[c]);
        is_new |= level % 2;
      }
      x += is_new ? inputs : 0;
    }
  }
}

typedef struct variance {
  double value, rounding;
} variance;

/* The variance of a weighted sum of the first points' values. */
static variance variance_of(matrix_view k, const double *w, size_t count, double *work) {
  double size = 0;
  for (size_t i = 0; i < count; i++) size += fabs(w[i]) * sqrt(fabs(k.data[i * k.stride + i]));
  cblas_dsymv(CblasRowMajor, CblasLower, (int)count, 1, k.data, (int)k.stride, w, 1, 0, work, 1);
  return (variance){dot(w, work, count), DBL_EPSILON * square(size)};
}

/* The rows of `w` become those of R's inverse Cholesky factor. Each is the error of predicting one
 * point from those before it, and adds to the trace that error's variance under K over that under
 * R.
 */
static cov_status add_up(matrix_view k, matrix_view r, size_t count, size_t inputs,
                         cov_traces *traces, cov_error *error) {
  const double trusted = 100; /* times the rounding */
  SCRATCH(scratch);
  double *inverse = NUMBERS(&scratch, count * count), *work = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  cov_trace sum = {0};
  for (size_t i = 0; i < count; i++) {
    size_t end = (size_t)grid_size(traces->count, inputs);
    double *w = inverse + i * count, own = k.data[i * k.stride + i];
    for (size_t j = 0; j < i; j++) w[j] = -r.data[i * r.stride + j];
    cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)i, inverse, (int)count,
                w, 1);
    cblas_dtrmv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)i, inverse, (int)count, w,
                1);
    w[i] = 1;
    variance in_k = variance_of(k, w, i + 1, work), in_r = variance_of(r, w, i + 1, work);
    if (in_r.value < -trusted * in_r.rounding || in_k.value < -trusted * in_k.rounding)
      return FAIL(error, COV_NOT_DEFINITE,
                  "a kernel is not positive definite here (k:check() tests that)");
    traces->infinite = in_r.rounding == 0 && own > 0;
    traces->rounded = in_r.rounding > 0 && in_r.value < trusted * in_r.rounding;
    if (traces->infinite || traces->rounded) break;
    double per_r = in_r.value > 0 ? 1 / in_r.value : 0, term = fmax(in_k.value, 0) * per_r;
    cblas_dscal((int)i + 1, sqrt(per_r), w, 1);
    sum.value += term;
    sum.error += (in_k.rounding + term * in_r.rounding) * per_r;
    sum.unexplained += own > 0 ? fmax(in_k.value, 0) / own / (double)(end - sum.points) : 0;
    if (i + 1 < end) continue;
    sum.points = end;
    traces->on[traces->count++] = sum;
    sum.unexplained = 0;
  }
  return COV_OK;
}

cov_status cov_kernel_traces(const cov_kernel *k, const cov_kernel *r, cov_points corners,
                             size_t most, cov_traces *traces, cov_error *error) {
  size_t inputs = corners.inputs, grids = 0;
  bool is_box = corners.rows == 2 && inputs > 0;
  for (size_t c = 0; is_box && c < inputs; c++)
    is_box = corners.x[c] < corners.x[inputs + c] && isfinite(corners.x[inputs + c] - corners.x[c]);
  if (!is_box)
    return FAIL(error, COV_INVALID,
                "the first corner must be less than the second, and both finite");
  if ((double)most < grid_size(0, inputs) || most > MOST_POINTS)
    return FAIL(error, COV_INVALID,
                "the traces need the %g corners, and take up to %d points, not %zu",
                grid_size(0, inputs), MOST_POINTS, most);
  while (grid_size(grids, inputs) <= (double)most) grids++;
  size_t count = (size_t)grid_size(grids - 1, inputs);
  PROCESS(paths);
  PROCESS(space);
  TRY(process_open(&paths, k, corners, error));
  TRY(process_open(&space, r, corners, error));
  double *x = NUMBERS(&paths.memory, (count + 1) * inputs);
  if (!x) return OUT_OF_MEMORY(error);
  spread_points(corners, grids, x);
  matrix_view of_k, of_r;
  TRY(process_matrix(&paths, x, count, &paths.memory, &of_k, error));
  TRY(process_matrix(&space, x, count, &space.memory, &of_r, error));
  *traces = (cov_traces){0};
  return add_up(of_k, of_r, count, inputs, traces, error);
}
