/* The periods at which data along one input stand out. */
#ifndef COVARY_MODEL_START_PERIODOGRAM_H
#define COVARY_MODEL_START_PERIODOGRAM_H

#include "base/error.h"

enum { MOST_PEAKS = 12 };

typedef struct peaks {
  double periods[MOST_PEAKS]; /* the most striking first */
  size_t count;
  bool significant[MOST_PEAKS]; /* noise alone would hardly give such a peak at any frequency */
} peaks;

typedef struct periodogram_request {
  const double *x, *y; /* x is sorted, and may be uneven */
  size_t count;
  double shortest, longest; /* periods */
  bool has_trend;
} periodogram_request;

/* Periods below a millionth of the extent of x are not considered. */
cov_status find_peaks(periodogram_request request, peaks *found, cov_error *error);

/* The real and imaginary parts of the sums of values times exp(-2 pi i k x / span), for each k
 * below `frequencies`, to about a millionth of the sum of their sizes. No x is negative. */
cov_status fourier_sums(const double *x, const double *values, size_t count, double span,
                        size_t frequencies, double *sums, cov_error *error);

/* A lattice that times favour. */
typedef struct cadence {
  double step;      /* 0 if there is none */
  double coherence; /* the spectral window at its frequency: 1 if all the times lie on it */
} cadence;

/* Looks for one whose step is within a few times the closest spacing. x may be in any order. */
cov_status find_cadence(const double *x, size_t count, double closest, cadence *found,
                        cov_error *error);

#endif
