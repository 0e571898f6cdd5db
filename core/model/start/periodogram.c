/* A trend hides weak cycles, and taking it out hides long ones, so the data are looked at with
 * several strengths of detrending. Each is spread on a fine grid, where an FFT does the sums. */
#include "model/start/periodogram.h"

#include "base/arena.h"
#include "base/vector.h"

#include <gsl/gsl_fft_real.h>
#include <string.h>

enum {
  OVERSAMPLING = 4,    /* frequencies in the width of a peak */
  CELLS_PER_CYCLE = 4, /* at the highest frequency */
  LONGEST_GRID = 1 << 21,
  LEAST_IN_A_PIECE = 8
};

typedef struct spectrum {
  const double *x, *y;
  size_t count;
  double span; /* of the grid: frequency k is k / span */
  size_t cells, frequencies;
  double *grid, *power, *running; /* running[k] sums the power below k */
} spectrum;

/* Adds what a straight line leaves of these rows to the two cells beside each. */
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
    double along = s->x[i] - s->x[0], left = s->y[i] - mean_y - slope * (along - mean_x);
    double place = along / s->span * (double)s->cells, beyond = place - floor(place);
    s->grid[(size_t)place] += left * (1 - beyond);
    s->grid[(size_t)place + 1] += left * beyond;
  }
}

static void compute_power(const spectrum *s, size_t pieces) {
  memset(s->grid, 0, s->cells * sizeof *s->grid);
  for (size_t p = 0; p < pieces; p++)
    spread_piece(s, s->count * p / pieces, s->count * (p + 1) / pieces);
  gsl_fft_real_radix2_transform(s->grid, 1, s->cells);
  for (size_t k = 1; k < s->frequencies; k++) {
    s->power[k] = square(s->grid[k]) + square(s->grid[s->cells - k]);
    s->running[k + 1] = s->running[k] + s->power[k];
  }
}

/* The power at k against that on whichever side of it has more, so that a slope is no peak. */
static double contrast(const spectrum *s, size_t k) {
  size_t own = OVERSAMPLING, reach = own + larger(8 * own, k / 4);
  size_t low = k > reach ? k - reach : 1, high = smaller(k + reach, s->frequencies);
  double below = 0, above = 0;
  if (k > low + own) below = (s->running[k - own] - s->running[low]) / (double)(k - own - low);
  if (high > k + own + 1)
    above = (s->running[high] - s->running[k + own + 1]) / (double)(high - k - own - 1);
  return s->power[k] / fmax(below, above);
}

typedef struct ranking {
  double frequency[MOST_PEAKS], score[MOST_PEAKS];
  size_t count;
} ranking;

static bool same_peak(double a, double b) { return fabs(a - b) < OVERSAMPLING; }

static void offer(ranking *r, double frequency, double score) {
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

static void rank_peaks(const spectrum *s, ranking *sharp, ranking *strong) {
  const double *p = s->power;
  for (size_t k = OVERSAMPLING; k + 1 < s->frequencies; k++) {
    if (!(p[k] > p[k - 1] && p[k] >= p[k + 1])) continue;
    double vertex = (double)k + (p[k + 1] - p[k - 1]) / (2 * (2 * p[k] - p[k - 1] - p[k + 1]));
    /* Fewer than three cycles cannot be told from a trend. */
    if (k >= 3 * OVERSAMPLING) offer(sharp, vertex, contrast(s, k));
    offer(strong, vertex, p[k] / s->running[s->frequencies]);
  }
}

cov_status find_peaks(const double *x, const double *y, size_t count, double spacing, peaks *found,
                      cov_error *error) {
  found->count = 0;
  double extent = count ? x[count - 1] - x[0] : 0;
  if (count < 4 || !(extent > 0 && isfinite(extent))) return COV_OK;
  /* Clustered times would ask for a grid out of all proportion to their number. */
  double wanted = OVERSAMPLING * fmin(extent / (2 * spacing), 32 * (double)count);
  spectrum s = {x, y, count, OVERSAMPLING * extent, .cells = 64};
  while (s.cells < LONGEST_GRID && (double)s.cells < CELLS_PER_CYCLE * wanted) s.cells *= 2;
  s.frequencies = smaller((size_t)(wanted + 0.25), s.cells / CELLS_PER_CYCLE) + 1;
  SCRATCH(scratch);
  s.grid = NUMBERS(&scratch, s.cells);
  s.power = NUMBERS(&scratch, s.frequencies + 1);
  s.running = NUMBERS(&scratch, s.frequencies + 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);

  ranking sharp = {0}, strong = {0}, both = {0};
  for (size_t pieces = 1; pieces == 1 || (pieces < 200 && pieces * LEAST_IN_A_PIECE <= count);
       pieces *= 5) {
    compute_power(&s, pieces);
    rank_peaks(&s, &sharp, &strong);
  }
  /* The two rankings take turns. */
  for (size_t i = 0; i < MOST_PEAKS; i++) {
    if (i < sharp.count) offer(&both, sharp.frequency[i], 1 / (1.0 + (double)i));
    if (i < strong.count) offer(&both, strong.frequency[i], 1 / (1.5 + (double)i));
  }
  for (; found->count < both.count; found->count++)
    found->periods[found->count] = s.span / both.frequency[found->count];
  return COV_OK;
}
