/* A declaration's predictions at one point: in closed form where it has one, and otherwise from
 * its density. */
#include "base/hash.h"
#include "likelihood/host.h"

#include <pthread.h>

static const double REACH = 7; /* of an average over f, in sds */

static cov_observation observation_at(const likelihood *l, row_data row, double y, double f) {
  bool is_exposed = l->family->traits.log_link && row.datum != 1;
  return (cov_observation){y, is_exposed ? f + log(row.datum) : f, row.noise, row.datum};
}

/* With no exposure, or no trials, the only possible y is 0. */
static bool is_empty(const likelihood *l, row_data row) {
  return row.datum == 0 && l->family->traits.row_data;
}

/* Whether f is in the units of y, so that nothing special happens near f = 0. */
static bool is_on_scale_of_y(const cov_likelihood_def *def) {
  return def->link == COV_IDENTITY_LINK ||
         (def->link == COV_OTHER_LINK && def->support == COV_REALS);
}

static double trials_of(const likelihood *l, double datum) {
  return l->family->traits.support == COV_SUCCESSES ? datum : 1;
}

/* ---- The moments of y at one f, where they are not declared ----
 *
 * Each takes hundreds of values of the density. So they are found on a lattice in f, remembered,
 * and interpolated. */

enum { CACHED = 1 << 13, STENCIL = 6 };
static const double LATTICE_STEP = 0.125;
/* Beyond this f, the log of the variance goes on as a straight line under a known link. */
static const double LAST_LINKED = 16, LAST_UNLINKED = 300;

typedef struct knot {
  uint64_t key;
  union {
    struct {
      double mean, log_variance;
    };
    struct {
      double linear, quadratic; /* the terms of a variance function */
    };
  };
} knot;

typedef struct moment_cache {
  pthread_mutex_t lock;
  knot knots[CACHED];
} moment_cache;

moment_cache *moment_cache_new(arena *memory) {
  moment_cache *cache = NEW(memory, moment_cache, 1);
  if (cache) pthread_mutex_init(&cache->lock, NULL);
  return cache;
}

static uint64_t key_of(const likelihood *l, cov_observation at) {
  uint64_t key = hash_numbers(HASH_START, l->params, l->family->hosted->param_count);
  return hash_numbers(key, &at.datum, !l->family->traits.log_link);
}

static knot *place_of(const likelihood *l, uint64_t key) {
  return &l->family->hosted->cache->knots[(key ^ key >> 32) / 2 % CACHED];
}

/* Says whether the key, which is odd, was found. */
static bool recall(const likelihood *l, uint64_t key, knot *found) {
  pthread_mutex_lock(&l->family->hosted->cache->lock);
  *found = *place_of(l, key);
  pthread_mutex_unlock(&l->family->hosted->cache->lock);
  return found->key == key;
}

static knot remember(const likelihood *l, knot found) {
  pthread_mutex_lock(&l->family->hosted->cache->lock);
  *place_of(l, found.key) = found;
  pthread_mutex_unlock(&l->family->hosted->cache->lock);
  return found;
}

static knot knot_at(const likelihood *l, uint64_t key, cov_observation at) {
  knot found;
  key = hash_numbers(key, &at.f, 1) | 1;
  if (recall(l, key, &found)) return found;
  outcome_moments own = outcomes_moments(l, at);
  return remember(l, (knot){key, {{own.mean, log(fmax(own.variance, 1e-300))}}});
}

static knot interpolate(const likelihood *l, cov_observation at) {
  const cov_likelihood_def *def = def_of(l->family);
  uint64_t key = key_of(l, at);
  if (l->family->traits.has_noise) {
    knot standard = knot_at(l, key, (cov_observation){0, 0, 1, 1});
    return (knot){0, {{at.f, standard.log_variance + log(at.noise)}}};
  }
  double f = at.f, step = LATTICE_STEP * unit_of(l->family, l->params, 0);
  double last = is_on_scale_of_y(def)         ? INFINITY
                : def->link == COV_OTHER_LINK ? LAST_UNLINKED
                                              : LAST_LINKED;
  if (fabs(f) > last) {
    at.f = copysign(last, f);
    knot end = knot_at(l, key, at);
    at.f = copysign(last - 1, f);
    end.log_variance += (fabs(f) - last) * (end.log_variance - knot_at(l, key, at).log_variance);
    return end;
  }
  double first = floor(f / step) - (STENCIL / 2.0 - 1), x = f / step - first;
  knot sum = {0};
  for (int i = 0; i < STENCIL; i++) {
    double weight = 1;
    for (int j = 0; j < STENCIL; j++) weight *= j == i ? 1 : (x - j) / (i - j);
    at.f = (first + i) * step;
    knot own = knot_at(l, key, at);
    if (isinf(own.log_variance)) return own;
    sum.mean += weight * own.mean, sum.log_variance += weight * own.log_variance;
  }
  return sum;
}

static double mean_at(const likelihood *l, cov_observation at) {
  const cov_likelihood_def *def = def_of(l->family);
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  switch (def->link) {
  case COV_IDENTITY_LINK: return at.f;
  case COV_LOG_LINK: return exp(at.f);
  case COV_LOGIT_LINK: return trials_of(l, at.datum) * logistic(at.f);
  default: return def->mean ? def->mean(&setup, at) : isnan(at.f) ? NAN : interpolate(l, at).mean;
  }
}

static double variance_at(const likelihood *l, cov_observation at, double mean) {
  const cov_likelihood_def *def = def_of(l->family);
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  if (def->variance) return def->variance(&setup, at);
  if (def->average_variance) return def->average_variance(&setup, at, mean, 0);
  return def->support == COV_BINARY ? mean * (1 - mean) : exp(interpolate(l, at).log_variance);
}

/* Under a log or logit link, most families have the variance a mean + b mean^2 (Morris, 1982),
 * whose average over f has a closed form. Two values of f give a and b, and two more test them.
 * Both are NaN if the variance is of another kind. */
static knot variance_function(const likelihood *l, cov_observation at) {
  static const double some_f[] = {-2, 0, -4, 2};
  const double close = 1e-5;
  uint64_t key = key_of(l, at) | 1;
  knot found;
  if (recall(l, key, &found)) return found;
  double mean[4], ratio[4];
  for (size_t k = 0; k < 4; k++) {
    at.f = some_f[k];
    mean[k] = mean_at(l, at);
    ratio[k] = outcomes_moments(l, at).variance / mean[k];
  }
  double b = (ratio[1] - ratio[0]) / (mean[1] - mean[0]), a = ratio[0] - b * mean[0];
  /* What rounding leaves of a term that is not there would rule at some mean. */
  if (fabs(a) < close * ratio[0]) a = 0;
  if (fabs(b) * mean[1] < close * ratio[1]) b = 0;
  for (size_t k = 2; k < 4; k++)
    if (!(fabs(a + b * mean[k] - ratio[k]) <= 10 * close * ratio[k])) a = b = NAN;
  return remember(l, (knot){key, {{a, b}}});
}

/* ---- The moments of the logistic function of a Gaussian ---- */

/* The trapezoid rule, whose steps here give about ten digits. The variance is summed about the
 * median, so a small one keeps its digits. */
COV_VECTOR static response_moments sum_over_latent(double centre, double sd) {
  double step = 0.6 / fmax(1, sd), median = logistic(centre), first = 0, second = 0;
  int reach = (int)((8 + sd) / step);
#pragma omp simd reduction(+ : first, second)
  for (int k = -reach; k <= reach; k++) {
    double z = k * step, weight = cov_exp(-z * z / 2), off = logistic(centre + sd * z) - median;
    first += weight * off;
    second += weight * off * off;
  }
  double scale = step / sqrt(2 * M_PI);
  return (response_moments){median + scale * first,
                            fmax(0, scale * second - square(scale * first))};
}

/* Integrates by parts, which suits a latent distribution much wider than the logistic curve. */
static response_moments sum_over_threshold(double centre, double sd) {
  enum { STEPS = 50 };
  const double step = 0.6;
  double first = 0, second = 0;
  for (int k = -STEPS; k <= STEPS; k++) {
    double t = k * step, p = logistic(t);
    double weight = step * p * logistic(-t) * erfc((t - centre) / sd / M_SQRT2) / 2;
    first += weight;
    second += 2 * p * weight;
  }
  return (response_moments){first, fmax(0, second - square(first))};
}

static response_moments logistic_moments(double centre, double sd, double trials) {
  response_moments rarer = (sd < 12 ? sum_over_latent : sum_over_threshold)(-fabs(centre), sd);
  return (response_moments){trials * (centre > 0 ? 1 - rarer.mean : rarer.mean),
                            square(trials) * rarer.variance};
}

/* ---- The table's functions ---- */

static double response(const likelihood *l, row_data row, double f) {
  if (l->family->traits.log_link) return row.datum * exp(f);
  return is_empty(l, row) ? 0 : mean_at(l, observation_at(l, row, 0, f));
}

/* The observed variance that this gives is only the average of the variance of y given f. */
static response_moments average_over_latent(const likelihood *l, cov_observation at, double sd) {
  const cov_likelihood_def *def = def_of(l->family);
  /* The square of exp(f) has its weight this far up. */
  bool is_unbounded = def->support <= COV_COUNTS && def->support != COV_PROPORTIONS;
  double tilt = is_unbounded && !is_on_scale_of_y(def) ? 2 * square(sd) : 0;
  double centre = at.f, median = mean_at(l, at), total = 0, first = 0, second = 0, scatter = 0;
  double width = is_on_scale_of_y(def) ? REACH * sd : 2;
  latent_rule rule =
      latent_rule_for((latent_range){centre, l->family->traits.has_noise ? 0 : sd,
                                     centre - REACH * sd, centre + REACH * sd + tilt, 0, width});
  for (size_t k = 0; k < rule.count; k++) {
    double weight;
    at.f = latent_node(&rule, k, &weight);
    weight = exp(weight);
    if (weight == 0) continue;
    double mean = mean_at(l, at), off = mean - median;
    total += weight, first += weight * off, second += weight * off * off;
    scatter += weight * variance_at(l, at, mean);
  }
  first /= total;
  return (response_moments){median + first, fmax(0, second / total - square(first)),
                            scatter / total};
}

/* The variance of y given f, averaged over an f under which the response has these moments. */
static double average_variance(const likelihood *l, cov_observation at, double sd,
                               response_moments found) {
  const cov_likelihood_def *def = def_of(l->family);
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  if (def->average_variance) return def->average_variance(&setup, at, found.mean, found.variance);
  if (def->link == COV_OTHER_LINK) return found.observed_variance;
  if (def->link != COV_IDENTITY_LINK && !def->variance) {
    knot terms = variance_function(l, at);
    if (!isnan(terms.linear))
      return fmax(0, terms.linear * found.mean +
                         terms.quadratic * (square(found.mean) + found.variance));
  }
  return average_over_latent(l, at, sd).observed_variance;
}

static response_moments moments(const likelihood *l, row_data row, double centre, double sd) {
  if (is_empty(l, row)) return (response_moments){0, 0, 0};
  if (isnan(centre + sd + row.datum)) return (response_moments){NAN, NAN, NAN};
  const cov_likelihood_def *def = def_of(l->family);
  cov_observation at = observation_at(l, row, 0, centre);
  response_moments found = {centre, square(sd)};
  if (def->link == COV_OTHER_LINK) found = average_over_latent(l, at, sd);
  if (def->link == COV_LOGIT_LINK) found = logistic_moments(centre, sd, trials_of(l, row.datum));
  if (def->link == COV_LOG_LINK) {
    found.mean = response(l, row, centre + square(sd) / 2);
    found.variance = square(found.mean) * expm1(square(sd));
  }
  found.observed_variance = def->support == COV_BINARY
                                ? found.mean * (1 - found.mean)
                                : found.variance + average_variance(l, at, sd, found);
  return found;
}

static double log_predictive(const likelihood *l, row_data row, double y, double centre,
                             double sd) {
  const cov_likelihood_def *def = def_of(l->family);
  if (!def->log_predictive || is_empty(l, row))
    return log_predictive_by_quadrature(l, row, y, centre, sd);
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  return def->log_predictive(&setup, observation_at(l, row, y, centre), sd);
}

static double cdf_at(const likelihood *l, cov_observation at) {
  const cov_likelihood_def *def = def_of(l->family);
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  return def->cdf ? def->cdf(&setup, at) : outcomes_cdf(l, at);
}

static cumulative cdf(const likelihood *l, row_data row, double y, double centre, double sd) {
  const cov_family_traits *traits = &l->family->traits;
  if (is_empty(l, row)) return (cumulative){y > 0, y >= 0};
  if (isnan(y + centre + sd + row.noise + row.datum)) return (cumulative){NAN, NAN};
  bool is_least = y == 0 && traits->support != COV_REALS;
  latent_rule rule = latent_rule_for(range_for_row(l, row, y, centre, sd, REACH));
  double total = 0, below = 0, through = 0;
  for (size_t k = 0; k < rule.count; k++) {
    double weight, f = latent_node(&rule, k, &weight);
    weight = exp(weight);
    double own = cdf_at(l, observation_at(l, row, y, f));
    total += weight, through += weight * own;
    if (is_least) continue;
    below += weight * (traits->discrete ? cdf_at(l, observation_at(l, row, y - 1, f)) : own);
  }
  return (cumulative){below / total, through / total};
}

static double draw(const likelihood *l, row_data row, double f, gsl_rng *generator) {
  const cov_likelihood_def *def = def_of(l->family);
  if (is_empty(l, row)) return 0;
  cov_observation at = observation_at(l, row, 0, f);
  if (isnan(at.f + at.noise + at.datum)) return NAN;
  cov_likelihood_setup setup = setup_of(l->family, l->params);
  return def->draw ? def->draw(&setup, at, (cov_generator *)generator)
                   : outcomes_quantile(l, at, gsl_rng_uniform_pos(generator));
}

void host_prediction(likelihood_ops *ops) {
  ops->response = response;
  ops->moments = moments;
  ops->log_predictive = log_predictive;
  ops->cdf = cdf;
  ops->draw = draw;
}
