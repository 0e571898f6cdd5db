/* Predictions of the general filter. New points join the stretches around them as rows with no
 * observation, and the passes run over that window alone, from what was kept at its two ends. */
#ifndef COVARY_STATESPACE_GENERAL_WINDOWS_H
#define COVARY_STATESPACE_GENERAL_WINDOWS_H

#include "solver/statespace/general/passes.h"

/* New points, in order of time. */
typedef struct ranking {
  term_range terms;
  const points *at;
  size_t *order; /* by rank: which point it is */
  size_t *after; /* by rank: the first row that is later */
} ranking;

/* Check the arena afterwards. */
ranking rank_points(const factored *f, term_range terms, const points *at, arena *memory);

typedef struct window {
  size_t first, end; /* stretches */
  track track;       /* with no factor yet */
  size_t count;      /* of new points */
  const size_t *which;
  size_t *rows; /* of each in the track */
} window;

/* Some stretches, with the new points of `count` ranks from `rank` on. Check the arena afterwards.
 */
window window_new(const factored *f, const ranking *r, size_t rank, size_t count, size_t first,
                  size_t end, arena *memory);

/* What predictions share, until the next factoring. It starts as {0}. */
typedef struct boundaries {
  arena memory;
  /* For each vector of weights and each stretch: the smoothed state before it, and the adjoint of
   * the rows after it. */
  size_t vector_count;
  double *states, *adjoints;
  /* For so many stretches at the end: the root of the information in the rows after each. */
  size_t rooted;
  double **roots;
} boundaries;

/* Finds what a request needs. `adjoints` is room for a state at each row. */
cov_status boundaries_find(boundaries *b, const factored *f, walker *w, const cross_request *r,
                           const ranking *ranked, double *adjoints, cov_error *error);

/* Answers the request, but in place of `explained` writes the posterior variances, and in place of
 * lowering `posterior`, sets it. */
cov_status windows_predict(const boundaries *b, const factored *f, walker *w,
                           const cross_request *r, const ranking *ranked, cov_error *error);

/* In draws.c. Draws with mean 0, by simulation. The noise may not be negative. */
cov_status factored_simulate(const factored *f, walker *w, const ranking *ranked,
                             gsl_rng *generator, vectors draws, cov_error *error);

#endif
