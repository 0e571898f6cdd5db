/* The periodogram as users see it: from the same transform as the starts' peaks, but accurate, and
 * with no trend taken out. */
#include "base/arena.h"
#include "base/vector.h"
#include "model/start/periodogram.h"

#include <covary/periodogram.h>
#include <gsl/gsl_sf_gamma.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <stdlib.h>

enum {
  FEWEST_ROWS = 4, /* a constant and a sine wave pass through any three */
  USUAL_OVERSAMPLING = 10,
  LEAST_OVERSAMPLING = 2,
  MOST_CYCLES_PER_ROW = 32, /* by default, however clustered the times are */
  CADENCE_ROWS = 2000
};
/* Times count as even if so coherent on a lattice. Calendar months are. */
static const double EVEN_COHERENCE = 0.98;
/* A wave with less variance at the times than this is lost in the error of the transform. */
static const double LEAST_VARIANCE = 1e-5;

/* The rows, with weights that sum to 1, and y at a weighted mean of 0 and a variance of 1. */
typedef struct series {
  size_t count;
  double *x, *weights, *weighted; /* x starts at 0 */
  double extent, sd_of_x;
} series;

static cov_status check_rows(const cov_periodogram_spec *spec, cov_error *error) {
  if (spec->count < FEWEST_ROWS || !spec->x || !spec->y)
    return FAIL(error, COV_INVALID, "a periodogram needs at least %d rows", FEWEST_ROWS);
  for (size_t i = 0; i < spec->count; i++) {
    if (!isfinite(spec->x[i]) || !isfinite(spec->y[i]))
      return FAIL(error, COV_INVALID, "x or y is not finite in row %zu", i + 1);
    if (spec->errors && !(spec->errors[i] > 0 && isfinite(spec->errors[i])))
      return FAIL(error, COV_INVALID, "a periodogram needs positive errors, but row %zu has %g",
                  i + 1, spec->errors[i]);
  }
  return COV_OK;
}

static cov_status standardise(const cov_periodogram_spec *spec, series *s, arena *memory,
                              cov_error *error) {
  size_t n = spec->count;
  *s = (series){n, NUMBERS(memory, n), NUMBERS(memory, n), NUMBERS(memory, n)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  double low, high, least, most, total = 0;
  gsl_stats_minmax(&low, &high, spec->x, 1, n);
  gsl_stats_minmax(&least, &most, spec->y, 1, n);
  s->extent = high - low;
  if (!(s->extent > 0 && isfinite(s->extent) && most > least && isfinite(most - least)))
    return FAIL(error, COV_INVALID, "a periodogram needs %s to vary", high > low ? "y" : "x");
  double best = spec->errors ? gsl_stats_min(spec->errors, 1, n) : 1;
  for (size_t i = 0; i < n; i++) {
    s->x[i] = spec->x[i] - low;
    s->weighted[i] = (spec->y[i] - least) / (most - least);
    total += s->weights[i] = spec->errors ? square(best / spec->errors[i]) : 1;
  }
  EACH (i, n) s->weights[i] /= total;
  double mean = dot(s->weights, s->weighted, n), middle = dot(s->weights, s->x, n), variance = 0;
  for (size_t i = 0; i < n; i++) {
    variance += s->weights[i] * square(s->weighted[i] - mean);
    s->sd_of_x += s->weights[i] * square((s->x[i] - middle) / s->extent);
  }
  s->sd_of_x = s->extent * sqrt(s->sd_of_x);
  if (!(variance > 0)) return FAIL(error, COV_INVALID, "a periodogram needs y to vary");
  EACH (i, n) s->weighted[i] = s->weights[i] * (s->weighted[i] - mean) / sqrt(variance);
  return COV_OK;
}

/* Even times cannot tell a period below two steps from its alias, and uneven ones can. */
static cov_status usual_shortest(const series *s, double *shortest, cov_error *error) {
  SCRATCH(scratch);
  double *x = arena_copy(&scratch, s->x, s->count, sizeof *x), *steps = NUMBERS(&scratch, s->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  gsl_sort(x, 1, s->count);
  size_t distinct = 1;
  for (size_t i = 1; i < s->count; i++) {
    if (x[i] == x[distinct - 1]) continue;
    steps[distinct - 1] = x[i] - x[distinct - 1];
    x[distinct++] = x[i];
  }
  double median = gsl_stats_median(steps, 1, distinct - 1);
  size_t first = smaller(distinct, CADENCE_ROWS);
  cadence found;
  TRY(find_cadence(x, first, fmax(median, x[first - 1] / MOST_CYCLES_PER_ROW / (double)first),
                   &found, error));
  double step = found.step > 0 ? found.step : median;
  *shortest = fmax(found.coherence > EVEN_COHERENCE ? 2 * step : median / 2,
                   s->extent / fmin(MOST_CYCLES_PER_ROW * (double)s->count,
                                    (double)COV_MOST_FREQUENCIES / LEAST_OVERSAMPLING - 1));
  return COV_OK;
}

/* What the best sine wave explains, from the sums of y and of the weights at its frequency, and of
 * the weights at twice that. The cosine and sine are first turned so as to be uncorrelated. */
static double power_of(const double *y, const double *once, const double *twice) {
  double cc = (1 + twice[0]) / 2 - square(once[0]), ss = (1 - twice[0]) / 2 - square(once[1]);
  double cs = twice[1] / 2 - once[0] * once[1], angle = atan2(2 * cs, cc - ss) / 2;
  double gap = hypot(2 * cs, cc - ss), major = (cc + ss + gap) / 2, minor = (cc + ss - gap) / 2;
  double along = cos(angle) * y[0] + sin(angle) * y[1];
  double across = cos(angle) * y[1] - sin(angle) * y[0];
  return fmin(1, (major > LEAST_VARIANCE ? square(along) / major : 0) +
                     (minor > LEAST_VARIANCE ? square(across) / minor : 0));
}

/* Baluev's bound, from the chance at one frequency and the expected number of upward crossings. */
static double false_alarm(const series *s, double highest_frequency, double power) {
  double n = (double)s->count, width = highest_frequency * sqrt(4 * M_PI) * s->sd_of_x;
  double gamma = sqrt(2 / (n - 1)) * exp(gsl_sf_lngamma((n - 1) / 2) - gsl_sf_lngamma((n - 2) / 2));
  double crossings = gamma * width * pow(1 - power, (n - 4) / 2) * sqrt((n - 1) * power / 2);
  return -expm1(-crossings) + pow(1 - power, (n - 3) / 2) * exp(-crossings);
}

/* A peak is the top of the parabola through three frequencies, or an end that the power rises to.
 */
static void list_peaks(const series *s, cov_periodogram *p) {
  const double *power = p->power;
  for (size_t k = 0; k < p->count; k++) {
    bool inner = k > 0 && k + 1 < p->count;
    if ((k > 0 && power[k] <= power[k - 1]) || (k + 1 < p->count && power[k] < power[k + 1]))
      continue;
    double rise = inner ? (power[k + 1] - power[k - 1]) / 2 : 0;
    double shift = inner ? rise / (2 * power[k] - power[k - 1] - power[k + 1]) : 0;
    cov_peak peak = {1 / (p->first + ((double)k + shift) * p->step),
                     fmin(1, power[k] + rise * shift / 2)};
    size_t place = p->peak_count;
    if (place < COV_MOST_PEAKS) p->peak_count++;
    for (; place > 0 && peak.power > p->peaks[place - 1].power; place--)
      if (place < COV_MOST_PEAKS) p->peaks[place] = p->peaks[place - 1];
    if (place < COV_MOST_PEAKS) p->peaks[place] = peak;
  }
  for (cov_peak *peak = p->peaks; peak < p->peaks + p->peak_count; peak++)
    peak->false_alarm = false_alarm(s, p->first + (double)(p->count - 1) * p->step, peak->power);
}

cov_status cov_periodogram_new(const cov_periodogram_spec *spec, cov_periodogram **periodogram,
                               cov_error *error) {
  TRY(check_rows(spec, error));
  if (!(spec->shortest >= 0 && spec->longest >= 0 && spec->oversampling >= 0))
    return FAIL(error, COV_INVALID, "shortest, longest and oversampling must be positive");
  SCRATCH(scratch);
  series s;
  TRY(standardise(spec, &s, &scratch, error));
  double shortest = spec->shortest, longest = spec->longest ? spec->longest : s.extent;
  if (shortest == 0) TRY(usual_shortest(&s, &shortest, error));
  double cycles = s.extent / shortest, oversampling = spec->oversampling;
  if (oversampling == 0)
    oversampling =
        clamp((COV_MOST_FREQUENCIES - 1) / cycles, LEAST_OVERSAMPLING, USUAL_OVERSAMPLING);
  if (!(cycles * oversampling < COV_MOST_FREQUENCIES))
    return FAIL(error, COV_INVALID,
                "periods down to %g would take %.3g frequencies, and the most is %d; raise "
                "`shortest`",
                shortest, cycles * oversampling, COV_MOST_FREQUENCIES);
  double span = oversampling * s.extent, lowest = fmax(1, ceil(span / longest - 1e-9));
  size_t end = (size_t)(span / shortest + 1e-9) + 1;
  if (!(lowest + 1 < (double)end))
    return FAIL(error, COV_INVALID, "there are too few periods from %g to %g for a periodogram",
                shortest, longest);
  double *y = NUMBERS(&scratch, 2 * end), *once = NUMBERS(&scratch, 2 * end),
         *twice = NUMBERS(&scratch, 2 * end);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(fourier_sums(s.x, s.weighted, s.count, span, end, y, error));
  TRY(fourier_sums(s.x, s.weights, s.count, span, end, once, error));
  TRY(fourier_sums(s.x, s.weights, s.count, span / 2, end, twice, error));
  size_t first = (size_t)lowest;
  cov_periodogram *p = calloc(1, sizeof *p + (end - first) * sizeof *p->power);
  if (!p) return OUT_OF_MEMORY(error);
  *p = (cov_periodogram){lowest / span, 1 / span, end - first};
  for (size_t k = first; k < end; k++)
    p->power[k - first] = power_of(y + 2 * k, once + 2 * k, twice + 2 * k);
  list_peaks(&s, p);
  *periodogram = p;
  return COV_OK;
}
