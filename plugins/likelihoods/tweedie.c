/* y is the sum of a Poisson number of gamma amounts, with mean mu = exposure exp(f) and variance
 * dispersion mu^power. So it is 0, or has a density above 0 (Dunn and Smyth, 2005). */
#include <covary/plugin.h>

enum { DISPERSION, POWER };

static const double NEGLIGIBLE = 38; /* the log of the ratio at which a sum's terms end */

/* The expected number of amounts, where mu = exp(f), and the shape of each. */
static inline double count_at(const double *p, double f) {
  return cov_held_exp((2 - p[POWER]) * f) / (p[DISPERSION] * (2 - p[POWER]));
}
static inline double shape_of(const double *p) { return (2 - p[POWER]) / (p[POWER] - 1); }

/* Minus half the deviance, over the dispersion. */
static inline double below_peak(cov_observation at, const double *p) {
  double log_y = at.y > 0 ? cov_log(at.y) : at.f, excess = at.f - log_y;
  double fall = expm1((2 - p[POWER]) * excess) + shape_of(p) * expm1((1 - p[POWER]) * excess);
  return -count_at(p, log_y) * (at.y > 0 ? fall : 1);
}
COV_DENSITY_FORMULA(log_density, below_peak)

/* Where mu is y, the density is sqrt(shape) / (2 pi y) times the sum over j from 1 of
 *     exp(-S(j) - S(j shape) - (1 + shape) (j log(j / count) + count - j)),
 * with S for Stirling's error. The terms for small j share a table, and a wide sum takes only
 * every so many terms, which is the trapezoid rule. */
enum { TABLED = 64 };

static inline double log_term(double j, double count, double shape) {
  return -cov_stirling_error(j) - cov_stirling_error(j * shape) -
         (1 + shape) * (j * cov_log1p((j - count) / count) + count - j);
}

static inline double log_sum(const double *terms, size_t count) {
  double top = -INFINITY, sum = 0;
  for (size_t k = 0; k < count; k++) top = terms[k] > top ? terms[k] : top;
#pragma omp simd reduction(+ : sum)
  for (size_t k = 0; k < count; k++) sum += cov_exp(terms[k] - top);
  return top + cov_log(sum);
}

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  double shape = shape_of(setup->p), table[TABLED], terms[TABLED], shared = log(shape) / 2;
  bool tabled = false;
  for (size_t i = 0; i < batch->count; i++) {
    double y = batch->y[i];
    batch->value[i] = i > 0 && y == batch->y[i - 1] ? batch->value[i - 1] : 0;
    if (y == 0 || (i > 0 && y == batch->y[i - 1])) continue;
    double count = count_at(setup->p, cov_log(y)), sd = sqrt(count / (1 + shape)), stride = 1;
    double reach = sqrt(2 * NEGLIGIBLE) * sd,
           last = count + reach + NEGLIGIBLE / 2.5 / (1 + shape) + 2;
    int size = TABLED;
    if (last <= TABLED) {
      if (!tabled) {
#pragma omp simd
        for (int k = 0; k < TABLED; k++) table[k] = log_term(k + 1, 1, shape) + 1 + shape;
      }
      tabled = true;
      size = ((int)last + COV_LANES - 1) & -COV_LANES;
      double rate = (1 + shape) * cov_log(count);
      for (int k = 0; k < size; k++) terms[k] = table[k] + (k + 1) * rate - (1 + shape) * count;
    } else {
      double first = fmax(1, floor(count - reach));
      stride = ceil((last - first) / TABLED);
#pragma omp simd
      for (int k = 0; k < TABLED; k++) terms[k] = log_term(first + k * stride, count, shape);
    }
    batch->value[i] = log_sum(terms, (size_t)size) + shared + cov_log(stride / (2 * COV_PI * y));
  }
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  double up = 2 - setup->p[POWER], down = setup->p[POWER] - 1, weight = 1 / setup->p[DISPERSION];
  COV_EACH (j, batch) {
    double rising = weight * cov_held_exp(up * batch->f[j]);
    double falling = weight * batch->y[j] * cov_held_exp(-down * batch->f[j]);
    batch->slope[j] = falling - rising;
    batch->curvature[j] = down * falling + up * rising;
  }
}

/* A zero counts as about half of one amount. */
static double guess(const cov_likelihood_setup *setup, cov_observation at) {
  const double *p = setup->p, furthest = 30;
  double log_half = log(p[DISPERSION] * (2 - p[POWER]) / 2) / (2 - p[POWER]);
  return at.y > 0 ? cov_log(at.y) : fmin(fmax(log_half, -furthest), furthest);
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  double count = count_at(setup->p, at.f), shape = shape_of(setup->p);
  double amounts = setup->math->poisson(generator, count);
  return amounts > 0 ? setup->math->gamma(generator, amounts * shape) * exp(at.f) / (count * shape)
                     : 0;
}

/* The sum over the number of amounts. Where it is wide, it takes only every so many terms. */
static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  double count = count_at(setup->p, at.f), shape = shape_of(setup->p), sum = exp(-count);
  if (at.y == 0 || count == 0) return sum;
  const double reach = 7, many = 1e12;
  if (count > many) return at.y > exp(at.f);
  double scaled = at.y * count * shape * exp(-at.f), spread = reach * sqrt(count);
  double first = fmax(1, floor(count - spread));
  double stride = first > 1 ? fmax(1, floor(sqrt(count / (1 + shape)) / 1.5)) : 1;
  for (size_t k = 0; first + (double)k * stride < count + spread + 2 * reach; k++) {
    double j = first + (double)k * stride;
    double weight =
        stride * exp(j - count - j * log(j / count) - cov_stirling_error(j)) / sqrt(2 * COV_PI * j);
    double below = setup->math->gamma_cdf(scaled, j * shape);
    sum += weight * below;
    if (below < 1e-12 || (j > count && weight < 1e-12)) break;
  }
  return fmin(1, sum);
}

/* The mean is lognormal. */
static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)at;
  double power = setup->p[POWER], spread = mean > 0 ? 1 + variance / mean / mean : 1;
  return setup->p[DISPERSION] * pow(mean, power) * pow(spread, power * (power - 1) / 2);
}

static const cov_param_def params[] = {
    {"dispersion", "the variance where the mean is 1", 1, .search_min = 1e-9, .search_max = 1e9},
    {"power", "near 1 like counts, and near 2 like gamma amounts", 1.5, 1, 2, .search_min = 1.01,
     .search_max = 1.99}};

COV_LIKELIHOOD_PLUGIN({.name = "tweedie",
                       .summary = "Amounts that may be 0, with mean mu = exposure * exp(f) and "
                                  "variance dispersion * mu^power.",
                       .support = COV_NONNEGATIVE,
                       .link = COV_LOG_LINK,
                       .flags = COV_CONCAVE,
                       COV_PARAMS(params),
                       .row_data = "exposure",
                       .log_density = log_density,
                       .log_constant = log_constant,
                       .slopes = slopes,
                       .draw = draw,
                       .cdf = cdf,
                       .average_variance = average_variance,
                       .guess = guess,
                       .title = "Tweedie amounts",
                       .scatter = "Tweedie noise"});
