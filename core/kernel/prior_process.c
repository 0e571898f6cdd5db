/* A kernel on its own, without a model: its matrix and its draws. */
#include "base/matrix.h"
#include "base/parallel.h"
#include "kernel/tiles.h"

#include <covary/system.h>
#include <string.h>

static cov_status load(const covariance *cov, cov_points from, arena *memory, points *to,
                       cov_error *error) {
  *to = points_new(memory, from.rows, cov->columns);
  if (!to->data) return OUT_OF_MEMORY(error);
  return covariance_load(cov, to, (incoming){from.x, from.rows, 1}, error);
}

cov_status cov_kernel_matrix(const cov_kernel *kernel, cov_points a, cov_points b, double *matrix,
                             cov_error *error) {
  if (a.rows == 0 || b.rows == 0) return COV_OK;
  if (a.inputs != b.inputs)
    return FAIL(error, COV_INVALID, "the first points have %zu coordinates, and the second %zu",
                a.inputs, b.inputs);
  SCRATCH(scratch);
  params table = {&scratch};
  SCOPED(covariance_release) covariance cov = {0};
  TRY(covariance_bind(&cov, kernel, a, a.inputs, &table, error));
  TRY(covariance_update(&cov, error));
  points first, second;
  TRY(load(&cov, a, &scratch, &first, error));
  TRY(load(&cov, b, &scratch, &second, error));

  /* The caller's rows are not padded, so they are filled by way of a block that is. */
  size_t block_rows = smaller(a.rows, 1 + (1 << 17) / second.stride);
  matrix_view block = {NUMBERS(&scratch, block_rows * second.stride), second.stride};
  crew workers = crew_new(&scratch, &cov, threads_available());
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t row = 0; row < a.rows; row += block_rows) {
    points some = {first.data + row, smaller(block_rows, a.rows - row), first.stride};
    fill_cross(&workers, all_terms(&cov), &some, &second, block);
    for (size_t i = 0; i < some.count; i++)
      memcpy(matrix + (row + i) * b.rows, block.data + i * block.stride, b.rows * sizeof *matrix);
  }
  return COV_OK;
}

cov_status cov_kernel_sample(const cov_kernel *kernel, cov_points at, size_t count, uint64_t seed,
                             double *draws, cov_error *error) {
  size_t size = at.rows;
  TRY(cov_check_memory(8 * square((double)size), "sampling at so many points", error));
  SCRATCH(scratch);
  double *matrix = NUMBERS(&scratch, size * size), *variance = NUMBERS(&scratch, size);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_kernel_matrix(kernel, at, at, matrix, error));
  if (first_not_finite(matrix, size * size) < size * size)
    return FAIL(error, COV_INVALID, "the kernel is not finite at these points");
  for (size_t i = 0; i < size; i++) variance[i] = matrix[i * size + i];
  return matrix_draw(matrix, variance, size, count, generator, draws, error);
}
