#include "fit/average/weights.h"

#include "base/arena.h"
#include "base/vector.h"

#include <gsl/gsl_sort.h>

enum { SHORTEST_TAIL = 5, GRID = 40 };

void normalise_logs(double *weights, size_t count) {
  double highest = -INFINITY, total = 0;
  for (size_t i = 0; i < count; i++) highest = fmax(highest, weights[i]);
  for (size_t i = 0; i < count; i++) total += weights[i] = exp(weights[i] - highest);
  for (size_t i = 0; i < count; i++) weights[i] /= total;
}

double effective_count(const double *weights, size_t count) {
  return count ? 1 / dot(weights, weights, count) : 0;
}

/* The likeliest shape, given `rate`, which is the shape over the scale. */
static double shape_at(double rate, const double *excess, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += log1p(rate * excess[i]);
  return sum / (double)count;
}

/* Zhang and Stephens's (2009) posterior mean of the rate, from excesses in rising order. */
static double estimate_rate(const double *excess, size_t count) {
  double rates[GRID], weights[GRID], quartile = excess[(count + 2) / 4 - 1];
  for (size_t j = 0; j < GRID; j++) {
    rates[j] = (sqrt(GRID / ((double)j + 0.5)) - 1) / (3 * quartile) - 1 / excess[count - 1];
    double shape = shape_at(rates[j], excess, count);
    weights[j] = (double)count * (log(rates[j] / shape) - shape - 1);
  }
  normalise_logs(weights, GRID);
  return dot(weights, rates, GRID);
}

cov_status pareto_smooth(double *weights, size_t count, double *shape, cov_error *error) {
  const double prior_shape = 0.5, prior_count = 10;
  normalise_logs(weights, count);
  *shape = INFINITY;
  size_t tail = smaller(count / 5, (size_t)(3 * sqrt((double)count)));
  if (tail < SHORTEST_TAIL) return COV_OK;
  SCRATCH(scratch);
  size_t *order = NEW(&scratch, size_t, count);
  double *excess = NUMBERS(&scratch, tail);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  gsl_sort_index(order, weights, 1, count);
  const size_t *largest = order + count - tail;
  double cutoff = weights[largest[-1]], top = weights[largest[tail - 1]], n = (double)tail;
  for (size_t i = 0; i < tail; i++) excess[i] = weights[largest[i]] - cutoff;
  double rate = estimate_rate(excess, tail), fitted = shape_at(rate, excess, tail);
  /* Ties among the largest weights, as from a chain that stood still, leave no tail to fit. */
  if (!isfinite(fitted / rate)) return COV_OK;
  *shape = (n * fitted + prior_count * prior_shape) / (n + prior_count);
  for (size_t i = 0; i < tail; i++) {
    double quantile = expm1(-*shape * log1p(-((double)i + 0.5) / n)) / *shape * fitted / rate;
    weights[largest[i]] = fmin(top, cutoff + quantile);
  }
  for (size_t i = 0; i < count; i++) weights[i] = log(weights[i]);
  normalise_logs(weights, count);
  return COV_OK;
}
