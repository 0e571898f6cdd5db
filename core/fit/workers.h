/* Optimising from several starts at once. Each worker is a thread with its own copy of the model.
 */
#ifndef COVARY_FIT_WORKERS_H
#define COVARY_FIT_WORKERS_H

#include "fit/maximise.h"
#include "fit/rungs.h"

enum { MOST_WORKERS = 16 };

/* Starts with the first two fields set. */
typedef struct workers {
  const data_scales *scales;
  objective *whole; /* counts the workers' evaluations, and has the monitor */
  arena memory;
  objective each[MOST_WORKERS];
  int count;
  rung rung;
  double cost;      /* of one evaluation, in nanoseconds */
  double tolerance; /* smaller gains mean nothing to the last rung */

  atomic_bool stopped;
  cov_error failure; /* of the worker that stopped the others */
} workers;

/* Puts the workers on a rung, whose sample is the first so many of these rows. */
cov_status workers_open(workers *l, const size_t *rows, rung at, cov_error *error);
void workers_close(workers *l);

/* Each start's result is its own, whichever thread takes it, so a seed always gives one answer. */
cov_status workers_maximise(workers *l, optimum *starts, size_t count, stopping limit,
                            cov_error *error);

#endif
