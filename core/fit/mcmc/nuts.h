/* One transition of the No-U-Turn sampler (Hoffman and Gelman, 2014), choosing among the points of
 * a path by their weights (Betancourt, 2017). */
#ifndef COVARY_FIT_MCMC_NUTS_H
#define COVARY_FIT_MCMC_NUTS_H

#include "fit/mcmc/target.h"

enum { MOST_DOUBLINGS = 10 };

typedef struct site {
  double *u, *gradient;
  double density;
} site;

/* Consecutive points of a path. `first` and `last` are the momenta at its ends, and `sum` adds up
 * those of all its points. */
typedef struct subtree {
  double *first, *last, *sum;
  site chosen;
  double log_weight;
} subtree;

typedef struct phase_point {
  site at;
  double *momentum;
} phase_point;

typedef enum ending { TURNED, DIVERGED, REJECTED, CUT_SHORT, ENDINGS } ending;

typedef struct nuts {
  target *target;
  gsl_rng *generator;
  /* A lower triangle L, with L L' near the posterior's covariance. Momenta belong to the
   * coordinates L^-1 u, in which every direction has about unit width. */
  double *shape;
  double step;
  int most_doublings; /* of a path's length; at most MOST_DOUBLINGS */
  site now;

  /* These describe the last transition. */
  ending ending;
  double acceptance; /* summed over its leapfrog steps */
  size_t leapfrogs;

  double energy;
  phase_point ends[2];
  subtree path, parts[MOST_DOUBLINGS];
} nuts;

/* The caller then sets `shape`, `step` and `now`. */
nuts nuts_new(target *t, gsl_rng *generator, arena *memory);

/* Moves `now` to the next draw. */
cov_status nuts_advance(nuts *s, cov_error *error);

#endif
