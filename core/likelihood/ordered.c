/* One trapezoid rule over f serves all the classes and the moments, which therefore agree. Its
 * steps are even, since a cut may lie anywhere, and give about eight digits. */
#include "likelihood/ordered.h"

static const double REACH = 7.5, LONGEST_IN_SDS = 0.8, LONGEST_IN_F = 0.8;
static const double LEVEL = 1e-10; /* a rise of the response that counts as none */
enum { NODES_AT_ONCE = 64, MOST_NODES = 1 << 14 };

typedef struct class_sums {
  size_t classes;
  double *probabilities, constants[COV_MOST_FAMILY_CLASSES];
  double origin;         /* near the mean, so that a small variance keeps its digits */
  double second, within; /* of the response about the origin, and of the class about the response */
} class_sums;

COV_VECTOR static void weigh(double from, double step, int count, double *z, double *weight) {
#pragma omp simd
  for (int j = 0; j < count; j++) {
    z[j] = from + j * step;
    weight[j] = cov_exp(-z[j] * z[j] / 2);
  }
}

COV_VECTOR static void add_nodes(observations one, const double *f, const double *weight,
                                 size_t count, class_sums *sums) {
  double value[NODES_AT_ONCE], first[NODES_AT_ONCE] = {0}, second[NODES_AT_ONCE] = {0};
  for (size_t k = 0; k < sums->classes; k++) {
    double y = (double)k, off = y - sums->origin, constant = sums->constants[k], total = 0;
    one.y = &y;
    one.family->at_row(&one, 0, f, count, (density_terms){value});
#pragma omp simd reduction(+ : total)
    for (size_t j = 0; j < count; j++) {
      double chance = cov_exp(value[j] + constant);
      total += weight[j] * chance;
      first[j] += off * chance;
      second[j] += off * off * chance;
    }
    sums->probabilities[k] += total;
  }
  for (size_t j = 0; j < count; j++) {
    sums->second += weight[j] * square(first[j]);
    sums->within += weight[j] * (second[j] - square(first[j]));
  }
}

response_moments ordered_moments(const likelihood *l, row_data row, double centre, double sd,
                                 double *probabilities) {
  size_t classes = l->family->traits.classes;
  for (size_t k = 0; k < classes; k++) probabilities[k] = isfinite(centre + sd) ? 0 : NAN;
  if (!isfinite(centre + sd)) return (response_moments){NAN, NAN, NAN};
  observations one = {l->family, 1, l->params, NULL, &row.noise, &row.datum};
  class_sums sums = {classes, probabilities, .origin = likelihood_response(l, row, centre)};
  for (size_t k = 0; k < classes; k++) {
    one.y = &(double){(double)k};
    sums.constants[k] = l->family->log_constant(&one);
  }
  double longest = fmin(LONGEST_IN_SDS, LONGEST_IN_F * unit_of(l->family, l->params, 0) / sd);
  size_t nodes = padded((size_t)fmin(2 * REACH / longest + 2, MOST_NODES));
  double step = 2 * REACH / (double)(nodes - 1), f[NODES_AT_ONCE], weight[NODES_AT_ONCE];
  for (size_t done = 0; done < nodes; done += NODES_AT_ONCE) {
    size_t count = smaller(NODES_AT_ONCE, nodes - done);
    weigh((double)done * step - REACH, step, (int)count, f, weight);
    EACH (j, count) f[j] = centre + sd * f[j];
    /* A wide f lies mostly far from every cut, where one node can stand for many. */
    if (nodes > NODES_AT_ONCE &&
        likelihood_response(l, row, f[count - 1]) - likelihood_response(l, row, f[0]) < LEVEL) {
      f[0] = f[count / 2];
      while (count > 1) weight[0] += weight[--count];
    }
    add_nodes(one, f, weight, count, &sums);
  }
  double total = 0, shift = 0;
  for (size_t k = 0; k < classes; k++) total += probabilities[k];
  for (size_t k = 0; k < classes; k++) {
    probabilities[k] /= total;
    shift += ((double)k - sums.origin) * probabilities[k];
  }
  double variance = fmax(0, sums.second / total - square(shift));
  return (response_moments){sums.origin + shift, variance, variance + fmax(0, sums.within / total)};
}
