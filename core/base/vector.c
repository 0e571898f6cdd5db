#include "base/vector.h"

COV_VECTOR static double add_logs(const double *x, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < count; i++) sum += log(x[i]);
  return sum;
}

double sum_of_logs(const double *x, size_t count) { return add_logs(x, count); }

/* Gram-Schmidt. A second pass is needed only where the first cancelled most of v. */
COV_VECTOR static double take_out(double *v, vectors basis, size_t length, double *parts) {
  for (size_t k = 0; parts && k < basis.count; k++) parts[k] = 0;
  double left = 0;
  for (int pass = 0; pass < 2; pass++) {
    double taken = 0;
    for (size_t k = 0; k < basis.count; k++) {
      double part = dot(v, vector_at(basis, k), length);
      add_scaled(v, -part, vector_at(basis, k), length);
      taken += square(part);
      if (parts) parts[k] += part;
    }
    left = dot(v, v, length);
    if (left >= 1e-2 * taken) break;
  }
  return sqrt(left);
}

double orthogonalise(double *v, vectors basis, size_t length, double *parts) {
  return take_out(v, basis, length, parts);
}
