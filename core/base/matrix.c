#include "base/matrix.h"

#include "base/vector.h"

#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

cov_status matrix_check_covariance(const double *matrix, size_t size, const char *what,
                                   cov_error *error) {
  const double typed = 1e-6;
  size_t bad = first_not_finite(matrix, size * size);
  if (bad < size * size)
    return FAIL(error, COV_INVALID, "%s is %s in row %zu, column %zu", what,
                not_finite_name(matrix[bad]), bad / size + 1, bad % size + 1);
  for (size_t i = 0; i < size; i++)
    for (size_t j = 0; j < i; j++) {
      double lower = matrix[i * size + j], upper = matrix[j * size + i];
      if (fabs(lower - upper) > typed * sqrt(fabs(matrix[i * size + i] * matrix[j * size + j])))
        return FAIL(
            error, COV_INVALID,
            "%s is not symmetric: row %zu, column %zu holds %.15g, and its mirror image %.15g",
            what, i + 1, j + 1, lower, upper);
    }
  SCRATCH(scratch);
  double *copy = arena_copy(&scratch, matrix, size * size, sizeof *matrix);
  if (!copy) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < size; i++) copy[i * size + i] = copy[i * size + i] * (1 + typed) + DBL_MIN;
  int failed = size ? LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, copy, (int)size) : 0;
  if (failed)
    return FAIL(error, COV_INVALID,
                "%s is no covariance matrix: it is not positive definite or semi-definite, as its "
                "first %d rows show",
                what, failed);
  return COV_OK;
}

void matrix_mirror(double *matrix, size_t size) {
  enum { STRIP = 32 };
  for (size_t first = 0; first < size; first += STRIP)
    for (size_t i = first + 1; i < size; i++)
      for (size_t j = first; j < smaller(first + STRIP, i); j++)
        matrix[j * size + i] = matrix[i * size + j];
}

/* Cholesky with pivoting stops at the matrix's rank, so nothing is added to the diagonal. */
cov_status matrix_draw(double *covariance, const double *scale, size_t size, size_t count,
                       gsl_rng *generator, double *draws, cov_error *error) {
  if (size == 0 || count == 0) return COV_OK;
  enum { BLOCK = 256 };
  SCRATCH(scratch);
  int *order = NEW(&scratch, int, size), n = (int)size, rank = 0;
  double *sd = NUMBERS(&scratch, size), *work = NUMBERS(&scratch, 2 * size);
  double *diagonal = NUMBERS(&scratch, size);
  double *normals = NUMBERS(&scratch, smaller(count, BLOCK) * size);
  if (scratch.failed) return OUT_OF_MEMORY(error);

  const double beyond_rounding = 1e-3;
  double largest = 0, negligible = 8 * (double)size * DBL_EPSILON;
  for (size_t i = 0; i < size; i++) {
    sd[i] = scale[i] > 0 ? sqrt(scale[i]) : 1;
    for (size_t j = 0; j <= i; j++) covariance[i * size + j] /= sd[i] * sd[j];
    diagonal[i] = covariance[i * size + i];
    largest = fmax(largest, diagonal[i]);
  }
  if (largest > negligible)
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', n, covariance, n, order, &rank, negligible, work);
  /* What the factor leaves over of each variance is next to nothing, unless it is negative. */
  for (size_t i = (size_t)rank; i < size; i++) {
    const double *row = covariance + i * size;
    size_t point = rank ? (size_t)order[i] - 1 : i;
    if (dot(row, row, (size_t)rank) > diagonal[point] + beyond_rounding)
      return FAIL(error, COV_NOT_DEFINITE,
                  "the kernel is not positive definite at these points, as point %zu shows "
                  "(k:check() tests that)",
                  point + 1);
  }
  if (rank == 0) {
    memset(draws, 0, count * size * sizeof *draws);
    return COV_OK;
  }
  for (size_t i = 0; i < size; i++)
    memset(covariance + i * size + i + 1, 0, (size - i - 1) * sizeof *covariance);

  for (size_t first = 0; first < count; first += BLOCK) {
    size_t rows = smaller(BLOCK, count - first);
    for (size_t i = 0; i < rows * (size_t)rank; i++)
      normals[i] = gsl_ran_gaussian_ziggurat(generator, 1);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, n, rank, 1, normals, rank,
                covariance, n, 0, draws + first * size, n);
    for (double *draw = draws + first * size; rows-- > 0; draw += size) {
      memcpy(work, draw, size * sizeof *draw);
      for (size_t i = 0; i < size; i++) draw[order[i] - 1] = work[i] * sd[order[i] - 1];
    }
  }
  return COV_OK;
}
