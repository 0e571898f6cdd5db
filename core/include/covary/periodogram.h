/* The Lomb-Scargle periodogram, with weights and a fitted constant (Zechmeister and Kuerster,
 * 2009). For that of a model's residuals, take y from cov_model_quantile_residuals. */
#ifndef COVARY_PERIODOGRAM_H
#define COVARY_PERIODOGRAM_H

#include <covary/status.h>

#include <stddef.h>

enum { COV_MOST_FREQUENCIES = 1 << 22, COV_MOST_PEAKS = 10 };

typedef struct cov_periodogram_spec {
  const double *x, *y;  /* in any order */
  const double *errors; /* each row weighs 1 / error^2; null for equal weights */
  size_t count;
  double shortest;     /* period. 0 for two steps of even times, or half the median of others */
  double longest;      /* 0 for the extent of x */
  double oversampling; /* frequencies in the width of a peak; 0 for 10, or fewer if need be */
} cov_periodogram_spec;

typedef struct cov_peak {
  double period, power;
  double false_alarm; /* the chance that white noise has a peak so high (Baluev, 2008) */
} cov_peak;

typedef struct cov_periodogram {
  double first, step; /* frequency k is first + k step, in cycles for each unit of x */
  size_t count, peak_count;
  cov_peak peaks[COV_MOST_PEAKS]; /* the highest first */
  double power[];                 /* the share of y's variance that a sine wave explains */
} cov_periodogram;

/* The caller frees the result with free(). */
COV_API cov_status cov_periodogram_new(const cov_periodogram_spec *spec,
                                       cov_periodogram **periodogram, cov_error *error);

#endif
