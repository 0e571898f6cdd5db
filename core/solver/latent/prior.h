/* Vecchia's approximation of the process alone. In max-min order, the value at each site is a
 * weighted sum of those at the nearest sites before it, plus an independent innovation. With B the
 * unit triangle of the negated weights and D the innovations' variances, K is B^-1 D B^-T.
 *
 * The values of a smooth process fix one another to within rounding. So each site borrows a little
 * of its own rows' noise, its nugget. That leaves the sum A as it was, which jitter would not. */
#ifndef COVARY_LATENT_PRIOR_H
#define COVARY_LATENT_PRIOR_H

#include "solver/vecchia/blocks.h"

/* A site's number is its place in an order that has it after its neighbours, its "parents", and
 * that otherwise follows the tree. So a sweep finds most of its values in the cache. */
typedef struct prior {
  const problem *problem;
  const sites *sites;
  const metric *metric;
  size_t count, neighbours;
  bool follows_cycles; /* half the neighbours go by correlation, and so by the parameters */
  uint32_t *site_at;   /* by rank in the max-min order */
  /* The rest go by site. */
  points x;
  uint32_t *parents; /* a row of `neighbours` for each site, the nearest first */
  double *weights;   /* likewise */
  double *sd;        /* of the innovations */
  double *nugget;    /* the caller fills this */
} prior;

/* So many of the coarsest sites keep their ranks for numbers. No site has more neighbours. */
enum { LEADING_SITES = 1024 };

/* The first sites have fewer before them. */
static inline size_t parent_count(const prior *k, size_t site) {
  return smaller(site, k->neighbours);
}

static inline const uint32_t *parents_of(const prior *k, size_t site) {
  return k->parents + site * k->neighbours;
}

static inline const double *weights_of(const prior *k, size_t site) {
  return k->weights + site * k->neighbours;
}

/* Allocates the arrays, finds the neighbours, and numbers the sites. */
cov_status prior_connect(prior *k, arena *memory, cov_error *error);

/* Finds the weights and sds. An sd is NaN where the kernel is not positive definite. */
cov_status prior_condition(prior *k, cov_error *error);

/* These replace x by B^-T x, and that in turn by K x. */
void prior_to_innovations(const prior *k, double *x);
void prior_from_innovations(const prior *k, double *x);

/* The derivatives of some function by each weight, and by each innovation's variance. */
typedef struct prior_slopes {
  double *by_weight, *by_variance;
} prior_slopes;

/* Adds those of  scale u' K u. Overwrites u, and `work`. */
void prior_add_quadratic(const prior *k, double scale, double *u, double *work, prior_slopes to);

/* Gathers the function's derivatives by the kernel's parameters in the evaluators, and adds those
 * by each site's nugget to `by_nugget`. */
cov_status prior_contract(const prior *k, prior_slopes slopes, double *by_nugget, cov_error *error);

/* Vector p of `out`, which starts as zeros, becomes (dK / d parameter p) v. Overwrites v. */
cov_status prior_multiply_derivatives(const prior *k, double *v, vectors out, cov_error *error);

#endif
