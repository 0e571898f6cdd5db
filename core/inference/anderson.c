#include "inference/anderson.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>

/* The last vector of each set holds the latest iterate's own. */
anderson anderson_new(size_t size, arena *memory) {
  size_t count = ANDERSON_DEPTH + 1, stride = padded(size);
  return (anderson){.size = size,
                    .damping = 1,
                    .weight = NUMBERS(memory, stride),
                    .moves = {NUMBERS(memory, count * stride), count, stride},
                    .changes = {NUMBERS(memory, count * stride), count, stride}};
}

/* Least squares by the normal equations. The ridge keeps them sound when the changes line up. */
static bool solve_mixture(const anderson *a, int count, double *mix) {
  const double ridge = 1e-9;
  double root[ANDERSON_DEPTH * ANDERSON_DEPTH];
  for (int j = 0; j < count; j++)
    for (int k = 0; k < count; k++) root[j * count + k] = a->gram[j][k] * (1 + ridge * (j == k));
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', count, root, count) != 0) return false;
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, root, count, mix, 1);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, count, root, count, mix, 1);
  return true;
}

COV_VECTOR static void remember(anderson *a, const double *x, const double *residual, double *next,
                                double *mix) {
  size_t size = a->size, newest = (a->steps + ANDERSON_DEPTH - 1) % ANDERSON_DEPTH;
  double *end = vector_at(a->moves, ANDERSON_DEPTH), *left = vector_at(a->changes, ANDERSON_DEPTH);
  double *move = vector_at(a->moves, newest), *change = vector_at(a->changes, newest);
  const double *weight = a->weight;
  EACH (i, size) {
    next[i] = x[i] + a->damping * residual[i];
    move[i] = next[i] - end[i];
    change[i] = weight[i] * residual[i] - left[i];
    end[i] = next[i];
    left[i] = weight[i] * residual[i];
  }
  for (size_t k = 0; k < smaller(a->steps, ANDERSON_DEPTH); k++) {
    a->gram[k][newest] = a->gram[newest][k] = dot(change, vector_at(a->changes, k), size);
    mix[k] = dot(left, vector_at(a->changes, k), size);
  }
}

void anderson_step(anderson *a, const double *x, const double *residual, double *next) {
  double mix[ANDERSON_DEPTH];
  remember(a, x, residual, next, mix);
  size_t count = smaller(a->steps++, ANDERSON_DEPTH);
  if (count == 0 || !solve_mixture(a, (int)count, mix)) return;
  for (size_t k = 0; k < count; k++) add_scaled(next, -mix[k], vector_at(a->moves, k), a->size);
}
