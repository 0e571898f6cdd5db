/* The Lomb-Scargle periodogram. As Press and Rybicki (1989) do, the data are spread on a fine grid,
 * where an FFT does the sums. A trend hides weak cycles, and taking it out hides long ones, so data
 * with a trend are looked at with several strengths of detrending. */
#include "model/start/periodogram.h"

#include "base/arena.h"
#include "base/fft.h"
#include "base/vector.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

enum {
  OVERSAMPLING = 4,    /* frequencies in the width of a peak */
  CELLS_PER_CYCLE = 4, /* at the highest frequency */
  LONGEST_GRID = 1 << 24,
  HARMONICS = 4,          /* that are summed to show a cycle that is far from a sine wave */
  FEWEST_CYCLES = 3,      /* fewer cannot be told from a trend */
  BACKGROUND_PEAKS = 8,   /* the least width of the background on each side of a peak */
  LEAST_IN_A_PIECE = 8,   /* rows, for a line to be taken off them */
  MOST_PIECES = 125,      /* into which the strongest detrending cuts the data */
  DETRENDING_FACTOR = 5,  /* between the numbers of pieces */
  LOG_ODDS_OF_A_PEAK = 4, /* against noise, for it to be significant */
};

typedef struct spectrum {
  const double *x, *y;
  size_t count;
  double span; /* of the grid: frequency k is k / span */
  size_t cells, lowest, frequencies;
  double *grid, *window; /* the transforms of the data, and of ones at twice the times */
  double *power, *running, *contrast; /* running[k] sums the power below k */
  fftw_plan plan;
} spectrum;

static void spread(const spectrum *s, double *grid, double along, double value) {
  double place = along / s->span * (double)s->cells, beyond = place - floor(place);
  grid[(size_t)place] += value * (1 - beyond);
  grid[(size_t)place + 1] += value * beyond;
}

/* Spreads what a straight line leaves of these rows. */
static void spread_piece(const spectrum *s, size_t first, size_t end) {
  double rows = (double)(end - first), mean_x = 0, mean_y = 0, xx = 0, xy = 0;
  for (size_t i = first; i < end; i++) {
    mean_x += (s->x[i] - s->x[0]) / rows;
    mean_y += s->y[i] / rows;
  }
  for (size_t i = first; i < end; i++) {
    xx += square(s->x[i] - s->x[0] - mean_x);
    xy += (s->x[i] - s->x[0] - mean_x) * (s->y[i] - mean_y);
  }
  double slope = xx > 0 ? xy / xx : 0;
  for (size_t i = first; i < end; i++) {
    double along = s->x[i] - s->x[0];
    spread(s, s->grid, along, s->y[i] - mean_y - slope * (along - mean_x));
  }
}

static void compute_window(const spectrum *s) {
  for (size_t i = 0; i < s->count; i++) spread(s, s->window, 2 * (s->x[i] - s->x[0]), 1);
  fftw_execute_dft_r2c(s->plan, s->window, (fftw_complex *)s->window);
}

/* The sum of squares that a sine and a cosine explain. Where the times cannot tell one of the two
 * from zero, as at the Nyquist frequency, a ridge keeps that sum finite. */
static double explained(const spectrum *s, size_t k) {
  const double ridge = 1.02;
  double n = ridge * (double)s->count, c = s->grid[2 * k], d = s->grid[2 * k + 1];
  double wc = s->window[2 * k], wd = s->window[2 * k + 1];
  return (n * (c * c + d * d) - wc * (c * c - d * d) - 2 * wd * c * d) /
         (n * n - wc * wc - wd * wd);
}

/* The mean power on whichever side of k has more, so that a slope is no peak. */
static double background(const spectrum *s, size_t k) {
  size_t own = OVERSAMPLING, reach = own + larger(BACKGROUND_PEAKS * own, k / 4);
  size_t low = k > reach ? k - reach : 1, high = smaller(k + reach, s->frequencies);
  double below = 0, above = 0;
  if (k > low + own) below = (s->running[k - own] - s->running[low]) / (double)(k - own - low);
  if (high > k + own + 1)
    above = (s->running[high] - s->running[k + own + 1]) / (double)(high - k - own - 1);
  return fmax(below, above);
}

static void compute_power(const spectrum *s, size_t pieces) {
  memset(s->grid, 0, s->cells * sizeof *s->grid);
  for (size_t p = 0; p < pieces; p++)
    spread_piece(s, s->count * p / pieces, s->count * (p + 1) / pieces);
  fftw_execute(s->plan);
  for (size_t k = 1; k < s->frequencies; k++) {
    s->power[k] = explained(s, k);
    s->running[k + 1] = s->running[k] + s->power[k];
  }
  for (size_t k = (size_t)FEWEST_CYCLES * OVERSAMPLING; k < s->frequencies; k++)
    s->contrast[k] = s->power[k] / background(s, k);
}

typedef struct ranking {
  double frequency[MOST_PEAKS], score[MOST_PEAKS];
  size_t count;
} ranking;

static bool same_peak(double a, double b) { return fabs(a - b) < OVERSAMPLING / 2.0; }

static void offer(ranking *r, double frequency, double score) {
  if (r->count == MOST_PEAKS && !(score > r->score[MOST_PEAKS - 1])) return;
  size_t place = 0;
  while (place < r->count && !same_peak(r->frequency[place], frequency)) place++;
  if (place == MOST_PEAKS) place--;
  if (!(score > (place < r->count ? r->score[place] : 0))) return;
  if (place == r->count) r->count++;
  for (; place > 0 && score > r->score[place - 1]; place--) {
    r->frequency[place] = r->frequency[place - 1];
    r->score[place] = r->score[place - 1];
  }
  r->frequency[place] = frequency;
  r->score[place] = score;
}

/* A peak may stand out by its contrast, by its share of the power, or with its harmonics, so the
 * peaks are ranked in each way. */
enum { SHARP, STRONG, HARMONIC, RANKINGS };

static void rank_peaks(const spectrum *s, ranking *rankings) {
  const double *p = s->power;
  for (size_t k = s->lowest; k + 1 < s->frequencies; k++) {
    double sum = 0, fundamental = (double)k / HARMONICS;
    for (size_t h = 1; h <= HARMONICS; h++) sum += s->contrast[(k * h + HARMONICS / 2) / HARMONICS];
    if (fundamental >= (double)s->lowest) offer(&rankings[HARMONIC], fundamental, sum);
    if (!(p[k] > p[k - 1] && p[k] >= p[k + 1])) continue;
    double vertex = (double)k + (p[k + 1] - p[k - 1]) / (2 * (2 * p[k] - p[k - 1] - p[k + 1]));
    offer(&rankings[SHARP], vertex, s->contrast[k]);
    offer(&rankings[STRONG], vertex, p[k] / s->running[s->frequencies]);
  }
}

/* Noise gives a contrast above c with a chance of exp(-c) at each independent frequency. */
static double significant_contrast(size_t frequencies) {
  return log((double)frequencies / OVERSAMPLING) + LOG_ODDS_OF_A_PEAK;
}

static bool is_significant(const spectrum *s, const ranking *sharp, double frequency) {
  double least = significant_contrast(s->frequencies);
  for (size_t i = 0; i < sharp->count; i++)
    if (same_peak(sharp->frequency[i], frequency)) return sharp->score[i] > least;
  return false;
}

static fftw_plan plan_transform(double *grid, size_t cells) {
  fft_lock();
  fftw_plan plan = fftw_plan_dft_r2c_1d((int)cells, grid, (fftw_complex *)grid, FFTW_ESTIMATE);
  fft_unlock();
  return plan;
}

/* Lagrange's weights on the cells about a place, which share out a value so that its sum against
 * any smooth function stays the same. */
static void spread_finely(double *grid, size_t cells, double place, double value) {
  enum { ORDER = 12, BEFORE = ORDER / 2 - 1 };
  double beyond = place - floor(place) + BEFORE, weights[ORDER], product = value;
  for (int k = 0; k < ORDER; k++) weights[k] = product, product *= (beyond - k) / (k + 1);
  product = 1;
  for (int k = ORDER - 1; k >= 0; k--) {
    grid[((size_t)place + cells + (size_t)k - BEFORE) & (cells - 1)] += weights[k] * product;
    product *= (k - beyond) / (ORDER - k);
  }
}

cov_status fourier_sums(const double *x, const double *values, size_t count, double span,
                        size_t frequencies, double *sums, cov_error *error) {
  enum { FINE_CELLS_PER_CYCLE = 8 };
  size_t cells = 64;
  while (cells < FINE_CELLS_PER_CYCLE * frequencies) cells *= 2;
  SCRATCH(scratch);
  double *grid = NUMBERS(&scratch, cells + 2);
  if (!grid) return OUT_OF_MEMORY(error);
  SCOPED(fft_release) fftw_plan plan = plan_transform(grid, cells);
  for (size_t i = 0; i < count; i++)
    spread_finely(grid, cells, fmod(x[i] / span, 1) * (double)cells, values[i]);
  fftw_execute(plan);
  memcpy(sums, grid, 2 * frequencies * sizeof *sums);
  return COV_OK;
}

cov_status find_peaks(periodogram_request request, peaks *found, cov_error *error) {
  size_t count = request.count;
  found->count = 0;
  double extent = count ? request.x[count - 1] - request.x[0] : 0;
  if (count < 4 || !(extent > 0 && isfinite(extent))) return COV_OK;
  spectrum s = {request.x, request.y, count, OVERSAMPLING * extent, .cells = 64};
  double wanted = fmin(s.span / request.shortest, LONGEST_GRID);
  while (s.cells < LONGEST_GRID && (double)s.cells < CELLS_PER_CYCLE * wanted) s.cells *= 2;
  s.frequencies = smaller((size_t)(wanted + 0.25), s.cells / CELLS_PER_CYCLE) + 1;
  s.lowest = (size_t)clamp(s.span / request.longest, OVERSAMPLING, LONGEST_GRID);
  SCRATCH(scratch);
  s.grid = NUMBERS(&scratch, s.cells + 2);
  s.window = NUMBERS(&scratch, s.cells + 2);
  s.power = NUMBERS(&scratch, s.frequencies + 1);
  s.contrast = NUMBERS(&scratch, s.frequencies + 1);
  s.running = NUMBERS(&scratch, s.frequencies + 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  SCOPED(fft_release) fftw_plan plan = plan_transform(s.grid, s.cells);
  s.plan = plan;

  compute_window(&s);
  ranking rankings[RANKINGS] = {0}, all = {0};
  size_t most_pieces = request.has_trend ? smaller(MOST_PIECES, count / LEAST_IN_A_PIECE) : 1;
  for (size_t pieces = 1; pieces <= larger(most_pieces, 1); pieces *= DETRENDING_FACTOR) {
    compute_power(&s, pieces);
    rank_peaks(&s, rankings);
  }
  /* The rankings take turns. */
  for (size_t i = 0; i < MOST_PEAKS; i++)
    for (size_t r = 0; r < RANKINGS; r++)
      if (i < rankings[r].count)
        offer(&all, rankings[r].frequency[i], 1 / (double)(1 + i * RANKINGS + r));
  for (size_t i = 0; i < all.count; i++) {
    found->periods[found->count++] = s.span / all.frequency[i];
    found->significant[i] = is_significant(&s, &rankings[SHARP], all.frequency[i]);
  }
  return COV_OK;
}

static double window_at(const double *x, size_t count, double frequency) {
  double cosines = 0, sines = 0;
  for (size_t i = 0; i < count; i++) {
    cosines += cos(2 * M_PI * frequency * (x[i] - x[0]));
    sines += sin(2 * M_PI * frequency * (x[i] - x[0]));
  }
  return hypot(cosines, sines) / (double)count;
}

/* The transform finds the highest peak of the spectral window, and direct sums measure it. */
cov_status find_cadence(const double *x, size_t count, double closest, cadence *found,
                        cov_error *error) {
  enum { REACH = 3, PROBES = 8 };
  double low, high;
  gsl_stats_minmax(&low, &high, x, 1, count);
  spectrum s = {.span = OVERSAMPLING * (high - low), .cells = 64};
  size_t last = (size_t)(REACH * s.span / closest), first = last / REACH / REACH + 1, top = first;
  while (s.cells < CELLS_PER_CYCLE * last) s.cells *= 2;
  SCRATCH(scratch);
  double *window = NUMBERS(&scratch, s.cells + 2);
  if (!window) return OUT_OF_MEMORY(error);
  SCOPED(fft_release) fftw_plan plan = plan_transform(window, s.cells);
  for (size_t i = 0; i < count; i++) spread(&s, window, x[i] - low, 1);
  fftw_execute(plan);
  for (size_t k = first; k <= last; k++) {
    window[k] = square(window[2 * k]) + square(window[2 * k + 1]);
    if (window[k] > window[top]) top = k;
  }
  *found = (cadence){s.span / (double)top};
  for (int i = -PROBES; i <= PROBES; i++) {
    double frequency = ((double)top + 0.5 * i / PROBES) / s.span;
    found->coherence = fmax(found->coherence, window_at(x, count, frequency));
  }
  if (square(found->coherence) * (double)count < significant_contrast(last)) found->step = 0;
  return COV_OK;
}
