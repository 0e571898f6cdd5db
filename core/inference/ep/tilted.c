#include "inference/ep/tilted.h"

typedef struct accuracy {
  double negligible; /* terms so far below the largest, in the logarithm, are left out */
  double reach;      /* of the first range, in standard deviations on each side */
  double step, fewest_nodes;
  double agreement; /* between the even nodes and the odd ones */
} accuracy;

static const accuracy FINE = {25, 8, 0.14, 32, 2e-5}, COARSE = {14, 6.5, 0.28, 16, 1e-2};

static const accuracy *accuracy_of(const tilting *t) { return t->coarse ? &COARSE : &FINE; }

/* Turns logarithms into weights that add up to 1, and gives the logarithm of their sum. */
static inline double normalise(const double *logs, double top, nodes *rule) {
  size_t count = rule->count;
  double sum = 0, *weight = rule->weight;
#pragma omp simd reduction(+ : sum)
  for (size_t k = 0; k < count; k++) sum += weight[k] *= cov_exp(logs[k] - top);
  double share = 1 / sum;
  EACH (k, count) weight[k] *= share;
  return top + log(sum);
}

/* ---- A cavity that is narrow beside the likelihood ---- */

/* Gauss-Hermite quadrature. The tilted variance hardly differs from the cavity's, so the results
 * come from the likelihood's derivatives and not from a difference. Says whether the likelihood
 * was smooth enough over the nodes. */
COV_VECTOR static bool tilt_narrow(const tilting *t, nodes *rule, tilted *out) {
  enum { COUNT = 8 };
  static const double z[COUNT] = {-4.144547186125894,  -2.802485861287542, -1.636519042435108,
                                  -0.5390798113513751, 0.5390798113513751, 1.636519042435108,
                                  2.802485861287542,   4.144547186125894},
                      share[COUNT] = {1.126145383753678e-4, 9.635220120788267e-3,
                                      0.1172399076617590,   0.3730122576790774,
                                      0.3730122576790774,   0.1172399076617590,
                                      9.635220120788267e-3, 1.126145383753678e-4};
  const double steepest = 3;
  double value[COUNT], slope[COUNT], curvature[COUNT], sd = sqrt(t->cavity.variance);
  rule->count = COUNT;
  EACH (k, COUNT) {
    rule->f[k] = t->cavity.mean + sd * z[k];
    rule->weight[k] = share[k];
  }
  t->data->family->at_row(t->data, t->row, rule->f, COUNT,
                          (density_terms){value, slope, curvature});
  if (!(fabs(value[0] - value[COUNT - 1]) < steepest)) return false;
  out->log_mass = normalise(value, value[COUNT / 2], rule);
  out->slope = dot(rule->weight, slope, COUNT);
  EACH (k, COUNT) curvature[k] -= square(slope[k] - out->slope);
  double bend = dot(rule->weight, curvature, COUNT);
  out->precision = bend / (1 - bend * t->cavity.variance);
  return true;
}

/* ---- Any cavity ---- */

/* The trapezoid rule in t, where f = centre + scale sinh t, converges geometrically. Its nodes are
 * close where the likelihood bends, and so few are needed even under a cavity that is a thousand
 * times as wide. Writes the integrand's logarithm at each node, and gives the greatest. */
COV_VECTOR static double place_nodes(const tilting *t, double low, double high, size_t fineness,
                                     nodes *rule, double *logs) {
  const accuracy *a = accuracy_of(t);
  const double span = high - low, mean = t->cavity.mean;
  double centre = clamp(t->bend, low - span, high + span), scale = 2.5 * t->width;
  double first = asinh((low - centre) / scale), range = asinh((high - centre) / scale) - first;
  size_t count =
      (size_t)fmin(fmax(range / a->step, a->fewest_nodes) * (double)fineness, MOST_NODES);
  rule->count = count = padded(count);
  double step = range / (double)(count - 1), *f = rule->f, *weight = rule->weight;
#pragma omp simd
  for (int k = 0; k < (int)count; k++) {
    double up = cov_exp(first + k * step), down = 1 / up;
    f[k] = centre + scale / 2 * (up - down);
    weight[k] = step * scale / 2 * (up + down);
  }
  t->data->family->at_row(t->data, t->row, f, count, (density_terms){logs});
  double top = -INFINITY, rate = 0.5 / t->cavity.variance;
#pragma omp simd reduction(max : top)
  for (size_t k = 0; k < count; k++) {
    logs[k] -= rate * square(f[k] - mean);
    top = logs[k] > top ? logs[k] : top;
  }
  return top;
}

/* Gives by how much the even nodes and the odd ones disagree. The error of all of them together is
 * about the square of that. */
COV_VECTOR static double sum_nodes(const tilting *t, const double *logs, double top, nodes *rule,
                                   tilted *out) {
  const double *f = rule->f, *weight = rule->weight, origin = t->cavity.mean;
  int count = (int)rule->count;
  out->log_mass = normalise(logs, top, rule) - log(2 * M_PI * t->cavity.variance) / 2;
  double shift = 0, variance = 0, mass_gap = 0, shift_gap = 0;
#pragma omp simd reduction(+ : shift)
  for (int k = 0; k < count; k++) shift += weight[k] * (f[k] - origin);
#pragma omp simd reduction(+ : variance, mass_gap, shift_gap)
  for (int k = 0; k < count; k++) {
    double off = f[k] - origin - shift, signed_weight = weight[k] * (1 - 2 * (k & 1));
    variance += weight[k] * square(off);
    mass_gap += signed_weight;
    shift_gap += signed_weight * off;
  }
  out->slope = shift / t->cavity.variance;
  out->precision = 1 / variance - 1 / t->cavity.variance;
  return fabs(mass_gap) + fabs(shift_gap) / sqrt(variance);
}

/* A log-concave product has one peak, and no tail longer than the cavity's. Any other may have a
 * second peak where the likelihood bends, however far off that is. */
static void first_range(const tilting *t, double *low, double *high) {
  double sd = sqrt(t->cavity.variance), mean = t->cavity.mean;
  if (t->data->family->concave) {
    double reach = accuracy_of(t)->reach * fmin(sd, 2 * sqrt(t->expected.variance));
    *low = t->expected.mean - reach;
    *high = t->expected.mean + reach;
    return;
  }
  double value[2], beyond = accuracy_of(t)->reach * fmin(sd, t->width);
  t->data->family->at_row(t->data, t->row, (double[]){mean, t->bend}, 2, (density_terms){value});
  bool matters =
      value[1] - square((t->bend - mean) / sd) / 2 > value[0] - accuracy_of(t)->negligible;
  *low = fmin(mean - accuracy_of(t)->reach * sd, matters ? t->bend - beyond : mean);
  *high = fmax(mean + accuracy_of(t)->reach * sd, matters ? t->bend + beyond : mean);
}

/* The range grows until it holds all the mass, and shrinks to what holds any. */
static tilted tilt_wide(const tilting *t, nodes *rule) {
  enum { MOST_ROUNDS = 80 };
  double logs[MOST_NODES], low, high;
  tilted out = {NAN, NAN, NAN};
  first_range(t, &low, &high);
  for (size_t round = 0, fineness = 1; round < MOST_ROUNDS; round++) {
    double top = place_nodes(t, low, high, fineness, rule, logs), span = high - low;
    size_t end = rule->count - 1, first = 0, last = end;
    double least = top - accuracy_of(t)->negligible;
    while (first < last && logs[first] < least) first++;
    while (first < last && logs[last] < least) last--;
    low = first == 0 ? low - (last == 0 ? 2 : 0.5) * span : rule->f[first - 1];
    high = last == end ? high + (first == end ? 2 : 0.5) * span : rule->f[last + 1];
    if (first == 0 || last == end) continue;
    if (sum_nodes(t, logs, top, rule, &out) < accuracy_of(t)->agreement ||
        rule->count == MOST_NODES)
      break;
    if (last - first > end / 2) fineness *= 2;
  }
  return out;
}

tilted tilt(const tilting *t, nodes *rule) {
  const double narrow = 0.15;
  tilted out;
  if (t->cavity.variance < square(narrow * t->width) && tilt_narrow(t, rule, &out)) return out;
  return tilt_wide(t, rule);
}
