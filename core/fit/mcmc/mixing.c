/* R-hat and effective sample sizes, after Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
 */
#include "base/arena.h"
#include "base/vector.h"

#include <covary/mcmc.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <string.h>

enum { SHORTEST_CHAIN = 8 };

/* The chains of split R-hat: each is cut in two, so that one which drifts disagrees with itself. */
typedef struct halves {
  size_t count, length, total;
  double *x;     /* the quantity being judged, half after half */
  size_t *order; /* total */
  double *means; /* count */
  size_t period; /* of the transforms: a power of two, with room for every lag */
  double *wave, *power;
} halves;

/* Sets x to the normal scores of the values' ranks. Equal values share a rank. */
static void normalise(const halves *h, const double *values) {
  gsl_sort_index(h->order, values, 1, h->total);
  for (size_t first = 0, end = 0; first < h->total; first = end) {
    do end++;
    while (end < h->total && values[h->order[end]] == values[h->order[first]]);
    double rank = (double)(first + 1 + end) / 2;
    double score = gsl_cdf_ugaussian_Pinv((rank - 0.375) / ((double)h->total + 0.25));
    for (size_t i = first; i < end; i++) h->x[h->order[i]] = score;
  }
}

typedef struct variances {
  double within, pooled;
} variances;

static variances variances_of(const halves *h) {
  double within = 0, length = (double)h->length;
  for (size_t c = 0; c < h->count; c++) {
    const double *x = h->x + c * h->length;
    h->means[c] = gsl_stats_mean(x, 1, h->length);
    within += gsl_stats_variance_m(x, 1, h->length, h->means[c]) / (double)h->count;
  }
  return (variances){within,
                     within * (length - 1) / length + gsl_stats_variance(h->means, 1, h->count)};
}

static double rhat(const halves *h) {
  variances v = variances_of(h);
  return sqrt(v.pooled / v.within);
}

/* Leaves in `power` the mean of the halves' autocovariances, by lag. */
static void autocovariances(const halves *h) {
  memset(h->power, 0, h->period * sizeof *h->power);
  for (size_t c = 0; c < h->count; c++) {
    for (size_t i = 0; i < h->period; i++)
      h->wave[i] = i < h->length ? h->x[c * h->length + i] - h->means[c] : 0;
    gsl_fft_real_radix2_transform(h->wave, 1, h->period);
    for (size_t i = 0; i < h->period; i++)
      h->power[smaller(i, h->period - i)] += square(h->wave[i]) / (double)h->total;
  }
  gsl_fft_halfcomplex_radix2_inverse(h->power, 1, h->period);
}

/* Geyer's initial monotone sequence: sums of pairs of autocorrelations count for as long as they
 * are positive and falling, since beyond that they are noise. */
static double effective_size(const halves *h) {
  variances v = variances_of(h);
  if (v.pooled == 0) return NAN;
  autocovariances(h);
  double time = -1, pair = INFINITY, total = (double)h->total;
  for (size_t lag = 0; lag + 1 < h->length; lag += 2) {
    double even = lag ? h->power[lag] : v.within;
    pair = fmin(pair, 2 - (2 * v.within - even - h->power[lag + 1]) / v.pooled);
    if (pair <= 0) break;
    time += 2 * pair;
  }
  return total / fmax(time, 1 / log10(total));
}

static double effective_size_below(const halves *h, const double *values, double limit) {
  EACH (i, h->total) h->x[i] = values[i] <= limit;
  return effective_size(h);
}

cov_status cov_mixing_of(const double *draws, size_t chains, size_t length, cov_mixing *mixing,
                         cov_error *error) {
  *mixing = (cov_mixing){NAN, NAN, NAN};
  if (first_not_finite(draws, chains * length) < chains * length)
    return FAIL(error, COV_INVALID, "the draws must be finite");
  if (chains == 0 || length < SHORTEST_CHAIN) return COV_OK;
  SCRATCH(scratch);
  halves h = {2 * chains, length / 2, 2 * chains * (length / 2), .period = 1};
  while (h.period < length) h.period *= 2;
  h.x = NUMBERS(&scratch, h.total);
  h.order = NEW(&scratch, size_t, h.total);
  h.means = NUMBERS(&scratch, h.count);
  h.wave = NUMBERS(&scratch, h.period);
  h.power = NUMBERS(&scratch, h.period);
  double *values = NUMBERS(&scratch, h.total);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c < h.count; c++)
    memcpy(values + c * h.length, draws + c / 2 * length + c % 2 * (length - h.length),
           h.length * sizeof *values);

  normalise(&h, values);
  double location = rhat(&h), median = values[h.order[h.total / 2]];
  double low = values[h.order[h.total / 20]], high = values[h.order[h.total - 2 - h.total / 20]];
  mixing->ess = effective_size(&h);
  mixing->ess_tail =
      fmin(effective_size_below(&h, values, low), effective_size_below(&h, values, high));
  EACH (i, h.total) values[i] = fabs(values[i] - median);
  normalise(&h, values);
  mixing->rhat = fmax(location, rhat(&h));
  return COV_OK;
}
