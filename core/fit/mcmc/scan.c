#include "fit/mcmc/scan.h"

typedef struct grid {
  double low, high;
  double step; /* at the mode */
} grid;

/* Peaks are evenly spaced in frequency, so their width goes with the square of the period. */
static double next_value(const scan *s, grid g, double value, double stretch) {
  double growth = g.low > 0 ? square(value / s->value) : 1;
  if (s->is_period) return value + stretch * fmin(g.step * growth, WIDEST_STEP * value);
  return value + stretch * fmin(g.step * fmin(growth, 1), WIDEST_STEP * (g.high - g.low));
}

/* The factor by which the steps must grow, so that the scan has at most so many points. */
static double stretch_for(const scan *s, grid g, size_t most) {
  double stretch = 1, value = g.low;
  for (size_t count = 0; value < g.high && isfinite(stretch); count++) {
    value = next_value(s, g, value, stretch);
    if (count < most) continue;
    stretch *= 1.5;
    value = g.low;
    count = 0;
  }
  return stretch;
}

static void keep_peak(scan *s, double place, double height) {
  s->found++;
  if (s->kept == PEAKS_CLIMBED && height <= s->heights[PEAKS_CLIMBED - 1]) return;
  size_t i = s->kept < PEAKS_CLIMBED ? s->kept++ : PEAKS_CLIMBED - 1;
  for (; i > 0 && s->heights[i - 1] < height; i--) {
    s->places[i] = s->places[i - 1];
    s->heights[i] = s->heights[i - 1];
  }
  s->places[i] = place;
  s->heights[i] = height;
}

cov_status scan_along(target *t, double *u, scan *s, cov_error *error) {
  size_t k = s->coordinate;
  const cov_sampled *p = &t->sampled[k];
  grid g = {sampled_quantile(p, SCAN_TAIL), sampled_quantile(p, 1 - SCAN_TAIL), SCAN_STEP * s->sd};
  s->found = s->kept = 0;
  if (!(g.step > 0 && isfinite(g.high - g.low))) return COV_OK;
  size_t most =
      smaller(larger(SCANNED_ROWS / model_rows(t->model), FEWEST_SCAN_POINTS), MOST_SCAN_POINTS);
  double stretch = stretch_for(s, g, most), place = 0, extreme = -INFINITY, value = g.low;
  bool rising = true;
  while (value < g.high) {
    double height;
    u[k] = target_coordinate(t, k, value);
    TRY(target_height(t, u, &height, error));
    bool turns = rising ? height < extreme - PROMINENCE : height > extreme + PROMINENCE;
    if (turns && rising) keep_peak(s, place, extreme);
    rising ^= turns;
    if (rising ? height > extreme : height < extreme) {
      extreme = height;
      place = u[k];
    }
    value = next_value(s, g, value, stretch);
  }
  if (rising && isfinite(extreme)) keep_peak(s, place, extreme);
  return COV_OK;
}
