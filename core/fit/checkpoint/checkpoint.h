/* How far a fit has come, kept in a file so that a later run can go on from there. Without a path,
 * none of this does anything. */
#ifndef COVARY_FIT_CHECKPOINT_CHECKPOINT_H
#define COVARY_FIT_CHECKPOINT_CHECKPOINT_H

#include "fit/checkpoint/identity.h"
#include "fit/pool.h"

typedef struct checkpoint {
  const char *path;
  const objective *whole;
  identity identity;
  bool explored; /* only the last optimisation is left, from the first of the points */
  size_t rows;   /* that the points are being optimised on */
  const pool *pool;
  size_t count; /* of its points, from the first, that are in contention */
} checkpoint;

/* Resumes from the file, adding its points to the pool, or else starts a file. One that belongs to
 * another fit is refused, and left alone. */
cov_status checkpoint_open(checkpoint *c, const objective *whole, cov_fit_options options, pool *p,
                           cov_error *error);

/* Saves the points that are in the pool now as the state of a new stage. */
cov_status checkpoint_reach(checkpoint *c, bool explored, size_t rows, const pool *p,
                            cov_error *error);

/* Saves them again if `improved` is one of them. The checkpoint may be null. */
cov_status checkpoint_note(const checkpoint *c, const optimum *improved, cov_error *error);

#endif
