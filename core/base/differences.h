/* Derivatives of functions that give only their values. */
#ifndef COVARY_BASE_DIFFERENCES_H
#define COVARY_BASE_DIFFERENCES_H

#include <covary/status.h>

/* The step takes at most 12 sizes, and each needs the function at four points. */
enum { DIFFERENCE_RUNGS = 12, DIFFERENCE_POINTS = 4 * DIFFERENCE_RUNGS };

typedef struct differences {
  /* Writes the `count` values at x. One `place` always means one x, so set-up may be cached. */
  cov_status (*evaluate)(void *context, double x, size_t place, double *values);
  void *context;
  double x, min, max; /* where to differentiate, and the interval not to leave */
  double scale;       /* the largest distance over which the function might still look straight */
  const double *at_x;
  size_t count;
  double *work; /* 5 * count */
} differences;

/* Fourth-order differences, with the step shortened until the values look smooth across it. */
cov_status differentiate(const differences *problem, double *derivative);

#endif
