/* The posterior of some terms at new times, given a factored series. */
#ifndef COVARY_STATESPACE_POSTERIOR_H
#define COVARY_STATESPACE_POSTERIOR_H

#include "base/random.h"
#include "kernel/tiles.h"
#include "solver/statespace/series.h"

typedef struct query {
  term_range terms;
  const double *time;
  size_t count;
} query;

/* What series_smooth found for each of `count` vectors, one after another, and the roots of N. */
typedef struct smoothing {
  size_t count;
  strip *adjoints, *states, *roots;
} smoothing;

/* As a cross_request's. Each point needs only the rows on either side of it. */
void posterior_marginals(const series *x, stepper *s, const smoothing *known, query at,
                         double *products, double *explained);

/* Sets the lower triangle to the covariance. */
cov_status posterior_covariance(const series *x, stepper *s, query at, matrix_view out,
                                cov_error *error);

/* Draws with mean 0. */
cov_status posterior_draw(const series *x, stepper *s, query at, gsl_rng *generator, vectors draws,
                          cov_error *error);

#endif
