#include "tools/sensitivity/lattice.h"

#include "base/vector.h"

enum { CANDIDATES = 64 };

/* The second Bernoulli polynomial is the kernel of the worst-case error. Its weight is small, so
 * that projections on few dimensions count most. */
static double error_kernel(size_t place, size_t count) {
  const double weight = 2;
  double u = (double)place / (double)count;
  return 1 + weight * (u * u - u + 1.0 / 6);
}

/* Chooses the steps component by component, each from some candidates. */
lattice_rule lattice_rule_new(arena *memory, size_t count, size_t dims) {
  lattice_rule rule = {2, dims, NEW(memory, size_t, dims)};
  while (rule.count < count) rule.count *= 2;
  size_t n = rule.count;
  SCRATCH(scratch);
  double *products = NUMBERS(&scratch, n), *kernel = NUMBERS(&scratch, n);
  gsl_rng *generator = random_new(&scratch, 0, 0);
  memory->failed |= scratch.failed;
  if (memory->failed) return rule;
  for (size_t i = 0; i < n; i++) products[i] = 1, kernel[i] = error_kernel(i, n);
  for (size_t d = 0; d < dims; d++) {
    double least = INFINITY;
    for (int k = 0; k < CANDIDATES; k++) {
      size_t step = 2 * gsl_rng_uniform_int(generator, n / 2) + 1;
      double sum = 0;
      for (size_t i = 0; i < n; i++) sum += products[i] * kernel[i * step & (n - 1)];
      if (sum < least) least = sum, rule.steps[d] = step;
    }
    for (size_t i = 0; i < n; i++) products[i] *= kernel[i * rule.steps[d] & (n - 1)];
  }
  return rule;
}

void lattice_rule_draw(const lattice_rule *rule, gsl_rng *generator, double *points) {
  const double margin = 0x1p-50;
  for (size_t d = 0; d < rule->dims; d++) {
    double shift = gsl_rng_uniform_pos(generator);
    for (size_t i = 0; i < rule->count; i++) {
      double u = (double)(i * rule->steps[d] & (rule->count - 1)) / (double)rule->count + shift;
      points[i * rule->dims + d] = clamp(fabs(2 * (u - floor(u)) - 1), margin, 1 - margin);
    }
  }
}
