/* Sets of random points that a goal allows. */
#ifndef COVARY_TOOLS_SUGGEST_SCATTER_H
#define COVARY_TOOLS_SUGGEST_SCATTER_H

#include "tools/suggest/acquisition.h"
#include "tools/suggest/sampler.h"

typedef struct scatterer {
  const cov_goal *goal;
  arena memory;
  gsl_rng *generator;
  region region;
  sampler sampler;
  double *verdict; /* what the rule returns */
} scatterer;

/* Checks the goal. It starts as {0}, must not move, and needs closing even after a failure. */
cov_status scatterer_open(scatterer *s, const cov_goal *goal, cov_error *error);
static inline void scatterer_close(scatterer *s) { arena_free(&s->memory); }

/* Whether a point meets the goal's constraints and its rule. */
cov_status scatterer_allows(scatterer *s, const double *x, bool *allows, cov_error *error);

/* Appends up to `count` points to a set that has room for them. */
cov_status scatter_points(scatterer *s, size_t count, vectors *set, cov_error *error);

/* Whether two points of the goal's space are one, to a millionth of each axis. */
bool is_same_point(const cov_goal *goal, const double *a, const double *b);

/* Writes a Latin hypercube of so many points, which ignores the constraints. */
cov_status latin_hypercube(scatterer *s, size_t count, double *x, cov_error *error);

#endif
