/* The bare linear algebra that a job cannot do without.
 * usage: bench_floor TASK ROWS POINTS LENGTH
 * The matrix is a Matern 3/2 over even steps, LENGTH of which make one length. */
#include "serve.h"

#include <covary/plugin.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <lapacke.h>

static gsl_matrix *original, *matrix, *sides;
static gsl_vector *row;

static void restore(void) { gsl_matrix_memcpy(matrix, original); }

static void cholesky(void) { gsl_linalg_cholesky_decomp1(matrix); }

static void inverse(void) {
  cholesky();
  gsl_linalg_cholesky_invert(matrix);
}

static void unit(void) {
  int n = (int)matrix->size1;
  for (int i = 0; i < 100000; i++) {
    memcpy(matrix->data, original->data, sizeof(double) * n * n);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, matrix->data, n) != 0) stop("dpotrf failed");
  }
}

static void eigen(void) {
  int n = (int)matrix->size1;
  if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', n, matrix->data, n, row->data) != 0)
    stop("dsyevd failed");
}

static void two_eigens(void) {
  eigen();
  restore();
  eigen();
}

static void fill_sides(void) { gsl_matrix_set_all(sides, 1); }

static void solve_many(void) {
  gsl_blas_dtrsm(CblasRight, CblasLower, CblasTrans, CblasNonUnit, 1, matrix, sides);
}

COV_VECTOR static void fill_row(double *values, int count) {
  double step = 10.0 / count;
  for (int i = 0; i < count; i++) values[i] = cov_exp(-0.5 * (i * step - 5) * (i * step - 5));
}

static void solve_one(void) {
  fill_row(row->data, (int)row->size);
  gsl_blas_dtrsv(CblasLower, CblasNoTrans, CblasNonUnit, matrix, row);
}

static const task tasks[] = {{"cholesky", restore, cholesky},
                             {"inverse", restore, inverse},
                             {"eigen", restore, two_eigens},
                             {"solve_many", fill_sides, solve_many},
                             {"solve_one", NULL, solve_one},
                             {"unit", NULL, unit},
                             {0}};

int main(int argc, char **argv) {
  if (argc != 5) stop("usage: bench_floor TASK ROWS POINTS LENGTH");
  size_t n = strtoul(argv[2], NULL, 10);
  double length = strtod(argv[4], NULL);
  original = gsl_matrix_alloc(n, n);
  matrix = gsl_matrix_alloc(n, n);
  sides = gsl_matrix_alloc(strtoul(argv[3], NULL, 10), n);
  row = gsl_vector_alloc(n);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double z = sqrt(3) * fabs((double)i - (double)j) / length;
      gsl_matrix_set(original, i, j, (1 + z) * exp(-z) + (i == j ? 0.1 : 0));
    }
  restore();
  cholesky();
  serve(tasks, argv[1]);
  return EXIT_SUCCESS;
}
