/* Draws from a kernel alone, and the choice of how to make them. */
#include "base/matrix.h"
#include "tools/study/embedding.h"

#include <covary/study.h>
#include <covary/system.h>
#include <string.h>

enum { FEWEST_EMBEDDED = 1000 };

static cov_status check_matrix_fits(cov_points at, cov_error *error) {
  return cov_check_memory(8 * square((double)at.rows), "sampling at so many points", error);
}

static cov_status by_cholesky(const cov_kernel *kernel, cov_points at, size_t count, uint64_t seed,
                              double *draws, cov_error *error) {
  size_t size = at.rows;
  TRY(check_matrix_fits(at, error));
  SCRATCH(scratch);
  double *matrix = NUMBERS(&scratch, size * size), *variance = NUMBERS(&scratch, size);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_kernel_matrix(kernel, at, at, matrix, error));
  TRY(check_finite_kernel(matrix, size * size, error));
  for (size_t i = 0; i < size; i++) variance[i] = matrix[i * size + i];
  return matrix_draw(matrix, variance, size, count, generator, draws, error);
}

/* A model with no rows is its prior. Fails for a kernel that has no state-space form. */
static cov_status by_state_space(const cov_kernel *kernel, cov_points at, size_t count,
                                 uint64_t seed, double *draws) {
  cov_model_spec spec = {
      .kernel = kernel, .inputs = 1, .variables = at.variables, .solver = "statespace"};
  cov_model *model;
  TRY(cov_model_new(&spec, &model, NULL));
  cov_status status =
      cov_model_sample(model, (cov_query){at.x, at.rows}, false, count, seed, draws, NULL);
  cov_model_free(model);
  return status;
}

static bool is_fractional(const covariance *cov, const node *term) {
  return term->leaf && node_declares(cov, term, COV_FRACTIONAL);
}

/* The terms of a sum are independent, so each kind is drawn in its own way. */
static cov_status by_embedding(const grid_draws *job, uint64_t seed, cov_error *error) {
  const covariance *cov = &job->process->cov;
  if (cov->globe.present) return FAIL(error, COV_INVALID, "the points are on a sphere");
  for (size_t i = 0; i < cov->term_count; i++)
    if (!is_fractional(cov, cov->terms[i]) && !node_declares(cov, cov->terms[i], COV_STATIONARY))
      return FAIL(error, COV_INVALID,
                  "term %zu of the kernel is not declared stationary, or a fractional Brownian "
                  "motion",
                  i + 1);
  memset(job->out, 0, job->count * job->x->count * sizeof *job->out);
  TRY(add_stationary(job, seed, error));
  for (size_t i = 0; i < cov->term_count; i++)
    if (is_fractional(cov, cov->terms[i]))
      TRY(add_fractional(job, cov->terms[i], hash_numbers(seed, &(double){(double)i}, 1), error));
  return COV_OK;
}

/* The cells of an embedding that takes as long as the factor would, by rough nanoseconds. */
static double cells_worth_trying(double rows, double count) {
  return (rows * rows * rows / 100 + count * rows * rows / 15) / (25 * (count + 4));
}

cov_status cov_kernel_sample_by(cov_sampler sampler, const cov_kernel *kernel, cov_points at,
                                size_t count, uint64_t seed, double *draws, cov_error *error) {
  if (sampler == COV_CHOLESKY || at.rows == 0 ||
      (sampler == COV_ANY_SAMPLER && at.rows < FEWEST_EMBEDDED))
    return by_cholesky(kernel, at, count, seed, draws, error);
  PROCESS(p);
  points x;
  TRY(process_open(&p, kernel, at, error));
  TRY(process_load(&p, at.x, at.rows, &p.memory, &x, error));
  if (count == 0) return COV_OK;
  double rows = (double)at.rows, cells_per_row = at.inputs > 1 ? 128 : 32;
  grid_draws job = {&p, &x, count, fmax(cells_per_row * rows, 1 << 22), draws};
  if (sampler == COV_ANY_SAMPLER)
    job.most_cells = fmin(job.most_cells, cells_worth_trying(rows, (double)count));
  cov_error obstacle, lack;
  cov_status status = by_embedding(&job, seed, &obstacle);
  if (status == COV_OK) return COV_OK;
  if (sampler == COV_CIRCULANT)
    return FAIL(error, status, "circulant embedding cannot serve: %s", obstacle.message);
  if (at.inputs == 1 && by_state_space(kernel, at, count, seed, draws) == COV_OK) return COV_OK;
  if (check_matrix_fits(at, &lack))
    return FAIL(error, lack.status, "%s. Circulant embedding needs less, but %s", lack.message,
                obstacle.message);
  return by_cholesky(kernel, at, count, seed, draws, error);
}

cov_status cov_kernel_sample(const cov_kernel *kernel, cov_points at, size_t count, uint64_t seed,
                             double *draws, cov_error *error) {
  return cov_kernel_sample_by(COV_ANY_SAMPLER, kernel, at, count, seed, draws, error);
}
