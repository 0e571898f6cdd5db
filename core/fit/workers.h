/* Climbing from several starts at once. Each lane is a thread's own copy of the model. */
#ifndef COVARY_FIT_WORKERS_H
#define COVARY_FIT_WORKERS_H

#include "fit/maximise.h"

enum { MOST_WORKERS = 16 };

/* Starts with the first two fields set. */
typedef struct workers {
  const survey *survey;
  objective *whole; /* counts the workers' evaluations, and has the monitor */
  arena memory;
  objective each[MOST_WORKERS];
  int count;
  size_t rows;

  atomic_bool stopped;
  cov_error failure; /* of the lane that stopped the others */
} workers;

/* Puts the workers on the first `count` of these rows. */
cov_status workers_open(workers *l, const size_t *rows, size_t count, cov_error *error);
void workers_close(workers *l);

/* Each start's result is its own, whichever thread takes it, so a seed always gives one answer. */
cov_status workers_maximise(workers *l, optimum *starts, size_t count, stopping limit,
                            cov_error *error);

#endif
