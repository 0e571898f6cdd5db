/* Quantiles, scores and draws of a mixture at one point. */
#include "model/marginal.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_integration.h>

static const double FARTHEST_LOG = 350;

/* The value at a standardised quantile. Under Gaussian noise it is a value of y. Under another
 * likelihood it is a value of the latent variable, since the response rises with that. */
static double value_at(marginal at, double standard) {
  double latent = at.mean + standard * at.sd;
  return has_gaussian_noise(at.seen) ? marginal_response(at, latent) : latent;
}

/* The probability below a value, or with a `side` of -1, above it. */
static double tail(mixture mix, double value, double side) {
  double sum = 0;
  for (const marginal *at = mix.components; at < mix.components + mix.count; at++) {
    /* A component without spread has no tail at its own mean. */
    double own = marginal_tail(*at, value, side);
    sum += at->weight * (isnan(own) && at->sd == 0 ? 0.5 : own);
  }
  return sum;
}

static double below_value(mixture mix, double value) { return tail(mix, value, 1); }
static double below_exponential(mixture mix, double value) { return tail(mix, exp(value), 1); }

/* In sds from the mean, for a node that need not be whole. */
static double place_of(double node) { return (node - (RESPONSE_NODES - 1) / 2.0) / 2; }

static double below_tabulated(mixture mix, double value) {
  double sum = 0;
  for (size_t k = 0; k < mix.count; k++) {
    const double *row = mix.table + k * RESPONSE_NODES;
    size_t j = 1;
    while (j < RESPONSE_NODES - 1 && row[j] <= value) j++;
    double rise = row[j] - row[j - 1], past = value - row[j - 1];
    double node = (double)j - 1 + (rise > 0 ? past / rise : copysign(INFINITY, past));
    sum += mix.components[k].weight * erfc(-place_of(node) * M_SQRT1_2) / 2;
  }
  return sum;
}

/* Where the probability `below` a value is as asked. It is the Illinois form of false position, and
 * every fourth step bisects, for modes that lie apart. */
static double invert_tail(mixture mix, double probability, double low, double high,
                          double (*below)(mixture, double)) {
  enum { MOST_STEPS = 200 };
  const double resolution = 0x1p-48 * (high - low), near_enough = 0x1p-50 * probability;
  double ends[] = {low, high}, misses[2], at = low;
  for (int e = 0; e < 2; e++) misses[e] = below(mix, ends[e]) - probability;
  for (int step = 1, last = -1; step < MOST_STEPS && ends[1] - ends[0] > resolution; step++) {
    double share = misses[0] / (misses[0] - misses[1]);
    at = ends[0] + (ends[1] - ends[0]) * (step % 4 && share >= 0 && share <= 1 ? share : 0.5);
    double miss = below(mix, at) - probability;
    if (fabs(miss) <= near_enough) break;
    int moved = !(miss < 0);
    if (moved == last) misses[!moved] /= 2;
    ends[moved] = at;
    misses[moved] = miss;
    last = moved;
  }
  return at;
}

static double scaled(double response, bool by_log) {
  return by_log ? clamp(log(fmax(0, response)), -FARTHEST_LOG, FARTHEST_LOG) : response;
}

/* Where the components' responses differ, each is tabulated every half sd and joined by straight
 * lines. Positive ones are taken as logarithms, in which those of a log link or transform are
 * straight already. */
static double quantile_of_responses(mixture mix, double probability, double standard) {
  double low = INFINITY, high = -INFINITY;
  bool by_log = true;
  for (size_t k = 0; k < mix.count; k++) {
    marginal at = mix.components[k];
    double own = marginal_response(at, at.mean + standard * at.sd);
    low = fmin(low, own);
    high = fmax(high, own);
    double *row = mix.table + k * RESPONSE_NODES;
    for (int j = 0; j < RESPONSE_NODES; j++)
      row[j] = marginal_response(at, at.mean + place_of(j) * at.sd);
    by_log &= row[0] >= 0;
  }
  if (!(low < high)) return low;
  for (size_t i = 0; i < mix.count * RESPONSE_NODES; i++)
    mix.table[i] = scaled(mix.table[i], by_log);
  double found =
      invert_tail(mix, probability, scaled(low, by_log), scaled(high, by_log), below_tabulated);
  return clamp(by_log ? exp(found) : found, low, high);
}

static bool respond_alike(mixture mix, double latent) {
  double first = marginal_response(mix.components[0], latent);
  for (size_t k = 1; k < mix.count; k++)
    if (marginal_response(mix.components[k], latent) != first) return false;
  return true;
}

/* The quantile lies among the components' own. Under a transform those may be zero or infinite. */
double mixture_quantile(mixture mix, double probability, const double *standard) {
  marginal first = mix.components[0];
  if (mix.count == 1) return marginal_response(first, first.mean + standard[0] * first.sd);
  if (isnan(first.mean + first.sd + first.weight)) return NAN;
  if (first.noise_sd > 0) return quantile_of_responses(mix, probability, standard[0]);
  double low = INFINITY, high = -INFINITY;
  for (size_t k = 0; k < mix.count; k++) {
    double own = value_at(mix.components[k], standard[k]);
    low = fmin(low, own);
    high = fmax(high, own);
  }
  if (first.seen->transformed)
    return low == high ? low
                       : exp(invert_tail(mix, probability, fmax(log(low), -FARTHEST_LOG),
                                         fmin(log(high), FARTHEST_LOG), below_exponential));
  double latent = invert_tail(mix, probability, low, high, below_value);
  return respond_alike(mix, latent) ? marginal_response(first, latent)
                                    : quantile_of_responses(mix, probability, standard[0]);
}

/* E|X - y| - E|X - X'| / 2 (Grimit and others, 2006). */
static double normal_crps(mixture mix, double y) {
  double crps = 0;
  for (const marginal *a = mix.components; a < mix.components + mix.count; a++) {
    double between = a->weight * a->sd * M_2_SQRTPI / 2;
    for (const marginal *b = mix.components; b < a; b++)
      between +=
          b->weight * normal_mean_size(a->mean - b->mean, sqrt(square(a->sd) + square(b->sd)));
    crps += a->weight * (normal_mean_size(y - a->mean, a->sd) - between);
  }
  return crps;
}

/* The variance, among the components, of the probability below a value. */
static double disagreement(double value, void *context) {
  const mixture *mix = context;
  mixture_sum sum = {0};
  for (const marginal *at = mix->components; at < mix->components + mix->count; at++)
    mixture_include(&sum, at->weight, marginal_tail(*at, value, 1));
  return sum.scatter;
}

/* The CRPS is the components' mean CRPS, less the integral of their disagreement. That is taken in
 * pieces, which end where the components, on average, are a whole number of sds from their means.
 * The outermost reach as far as any component does. */
static double general_crps(mixture mix, double y) {
  enum { NODES = 16 };
  static const double ends[] = {-12, -6, -3, -2, -1, 0, 1, 2, 3, 6, 12};
  const size_t last = sizeof ends / sizeof *ends - 1;
  double crps = 0, from = NAN;
  for (size_t k = 0; k < mix.count; k++)
    crps += mix.components[k].weight * marginal_judge(mix.components[k], y).crps;
  /* GSL has a table of this size built in, and allocates nothing for it. */
  gsl_integration_glfixed_table *nodes = gsl_integration_glfixed_table_alloc(NODES);
  for (size_t e = 0; e <= last && isfinite(crps); e++) {
    double average = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t k = 0; k < mix.count; k++) {
      double own = value_at(mix.components[k], ends[e]);
      average += mix.components[k].weight * own;
      lowest = fmin(lowest, own);
      highest = fmax(highest, own);
    }
    double to = e == 0 ? lowest : e == last ? highest : average;
    if (to > from && isfinite(to))
      crps -= gsl_integration_glfixed(&(gsl_function){disagreement, &mix}, from, to, nodes);
    from = to;
  }
  gsl_integration_glfixed_table_free(nodes);
  return crps;
}

cov_verdict mixture_judge(mixture mix, double y) {
  marginal first = mix.components[0];
  if (mix.count == 1) return marginal_judge(first, y);
  double log_density = -INFINITY;
  for (size_t k = 0; k < mix.count; k++) {
    double own = log(mix.components[k].weight) + marginal_log_density(mix.components[k], y);
    if (isnan(own)) return (cov_verdict){NAN, NAN, NAN};
    if (own > -INFINITY) log_density = fmax(log_density, own) + softplus(-fabs(log_density - own));
  }
  if (!has_gaussian_noise(first.seen)) return (cov_verdict){log_density, NAN, NAN};
  double below = tail(mix, y, 1);
  return (cov_verdict){log_density, (is_normal(first.seen) ? normal_crps : general_crps)(mix, y),
                       below < 0.5 ? gsl_cdf_ugaussian_Pinv(below)
                                   : gsl_cdf_ugaussian_Qinv(tail(mix, y, -1))};
}

size_t draw_index(const double *probabilities, size_t count, size_t stride, gsl_rng *generator) {
  double left = gsl_rng_uniform(generator);
  size_t index = 0;
  for (; index + 1 < count; index++) {
    left -= *(const double *)((const char *)probabilities + index * stride);
    if (left < 0) break;
  }
  return index;
}

double mixture_draw(mixture mix, bool noisy, gsl_rng *generator) {
  size_t k = draw_index(&mix.components->weight, mix.count, sizeof(marginal), generator);
  return marginal_draw(mix.components[k], noisy, generator);
}
