#include "fit/autocorrelation.h"

#include "base/arena.h"
#include "base/fft.h"
#include "base/vector.h"
#include "fit/constants.h"

#include <gsl/gsl_statistics.h>

/* Replaces a grid by the sums of its products at each lag, smoothed over `width` cells. */
static void autocorrelate(double *grid, size_t cells, double width) {
  fftw_complex *transform = (fftw_complex *)grid;
  fft_lock();
  SCOPED(fft_release)
  fftw_plan there = fftw_plan_dft_r2c_1d((int)cells, grid, transform, FFTW_ESTIMATE);
  SCOPED(fft_release)
  fftw_plan back = fftw_plan_dft_c2r_1d((int)cells, transform, grid, FFTW_ESTIMATE);
  fft_unlock();
  fftw_execute(there);
  for (size_t k = 0; k <= cells / 2; k++) {
    double gain = exp(-square(2 * M_PI * width * (double)k / (double)cells) / 2) / (double)cells;
    grid[2 * k] = gain * (square(grid[2 * k]) + square(grid[2 * k + 1]));
    grid[2 * k + 1] = 0;
  }
  fftw_execute(back);
}

static cov_status add_peaks(periodogram_request series, double step, double width, peaks *found,
                            cov_error *error) {
  size_t lags = (size_t)((series.x[series.count - 1] - series.x[0]) / step) + 2, cells = 2;
  while (cells < 2 * lags) cells *= 2;
  SCRATCH(scratch);
  double *score = NUMBERS(&scratch, cells + 2), *couples = NUMBERS(&scratch, cells + 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < series.count; i++) {
    size_t cell = (size_t)round((series.x[i] - series.x[0]) / step);
    score[cell] += series.y[i];
    couples[cell]++;
  }
  autocorrelate(score, cells, width);
  autocorrelate(couples, cells, width);
  size_t clearance = (size_t)(ACF_CLEARANCE * width);
  for (size_t k = 0; k < lags; k++) {
    double lag = (double)k * step;
    bool allowed = k > clearance && lag >= series.shortest && lag <= series.longest;
    score[k] = allowed ? score[k] / sqrt(couples[k] + 1) : 0;
  }
  for (int taken = 0; taken < ACF_PEAKS_PER_WIDTH; taken++) {
    size_t top = gsl_stats_max_index(score, 1, lags);
    if (!(score[top] > 0)) break;
    found->periods[found->count++] = (double)top * step;
    for (size_t k = top - clearance; k < smaller(top + clearance, lags); k++) score[k] = 0;
  }
  return COV_OK;
}

cov_status autocorrelation_peaks(periodogram_request series, double spacing, peaks *found,
                                 cov_error *error) {
  double step = fmax(spacing, (series.x[series.count - 1] - series.x[0]) / MOST_ACF_LAGS);
  found->count = 0;
  for (size_t k = 0; step > 0 && isfinite(step) && k < sizeof ACF_WIDTHS / sizeof(double); k++)
    TRY(add_peaks(series, step, ACF_WIDTHS[k], found, error));
  return COV_OK;
}
