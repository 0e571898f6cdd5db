/* The periods at which data along one input stand out. */
#ifndef COVARY_MODEL_START_PERIODOGRAM_H
#define COVARY_MODEL_START_PERIODOGRAM_H

#include "base/error.h"

enum { MOST_PEAKS = 8 };

typedef struct peaks {
  double periods[MOST_PEAKS]; /* the most striking first */
  size_t count;
} peaks;

/* x is sorted, and may be uneven; `spacing` is its usual step. */
cov_status find_peaks(const double *x, const double *y, size_t count, double spacing, peaks *found,
                      cov_error *error);

#endif
