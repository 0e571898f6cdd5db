/* Structure that a fit has left in its residuals. */
#ifndef COVARY_FIT_RESIDUALS_H
#define COVARY_FIT_RESIDUALS_H

#include "model/start/data_scales.h"

enum { MOST_PATTERN_INPUTS = 3, MOST_PATTERNS = 2 };

/* Rows that lie within these distances of each other, along these columns, have like residuals. */
typedef struct pattern {
  size_t count, columns[MOST_PATTERN_INPUTS];
  double distances[MOST_PATTERN_INPUTS];
  double score; /* in standard deviations of what chance gives */
} pattern;

typedef struct patterns {
  pattern list[MOST_PATTERNS]; /* the clearest first */
  size_t count;
} patterns;

/* Looks along each measured input, each pair of them, and the best pair with a third. `x` has the
 * columns of the model that `s` describes, and may have fewer rows. */
cov_status find_patterns(const data_scales *s, const points *x, const double *residuals,
                         patterns *found, cov_error *error);

#endif
