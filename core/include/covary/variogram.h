/* The empirical variogram: half the mean squared difference of y, by the distance between rows. */
#ifndef COVARY_VARIOGRAM_H
#define COVARY_VARIOGRAM_H

#include <covary/model.h>

enum { COV_MOST_BINS = 100000 /* over all directions */ };

typedef struct cov_variogram_spec {
  cov_points at; /* under COV_LONLAT, only longitude and latitude count */
  const double *y;
  double cutoff; /* the longest distance; 0 for a third of the diagonal of the points' box */
  double width;  /* of a bin, which includes its upper end; 0 for a fifteenth of the cutoff */
  /* In degrees from the first input towards the second. Null: one variogram for all directions. */
  const double *directions;
  size_t direction_count;
  double tolerance; /* degrees either side; 0 for 90 / direction_count */
  cov_monitor monitor;
} cov_variogram_spec;

typedef struct cov_variogram_bin {
  size_t direction; /* its index */
  size_t pairs;
  double distance, gamma; /* means over the pairs */
} cov_variogram_bin;

typedef struct cov_variogram {
  double cutoff, width, tolerance; /* as used */
  size_t count;
  cov_variogram_bin bins[]; /* those with any pair, by direction and then by distance */
} cov_variogram;

/* The caller frees the result with free(). Rows at one place go to the first bin of each direction.
 */
COV_API cov_status cov_variogram_new(const cov_variogram_spec *spec, cov_variogram **variogram,
                                     cov_error *error);

#endif
