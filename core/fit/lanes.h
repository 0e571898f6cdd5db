/* Climbing from several starts at once. Each lane is a thread's own copy of the model. */
#ifndef COVARY_FIT_LANES_H
#define COVARY_FIT_LANES_H

#include "fit/climb.h"

enum { MOST_LANES = 16 };

/* Starts with the first two fields set. */
typedef struct lanes {
  const survey *survey;
  objective *whole; /* counts the lanes' evaluations, and has the monitor */
  arena memory;
  objective each[MOST_LANES];
  int count;
  size_t rows;

  atomic_bool stopped;
  cov_error failure; /* of the lane that stopped the others */
} lanes;

/* Puts the lanes on the first `count` of these rows. */
cov_status lanes_open(lanes *l, const size_t *rows, size_t count, cov_error *error);
void lanes_close(lanes *l);

/* Each start's result is its own, whichever thread takes it, so a seed always gives one answer. */
cov_status lanes_climb(lanes *l, summit *starts, size_t count, effort limit, cov_error *error);

#endif
