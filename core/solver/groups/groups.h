/* The mixed-model equations (Henderson, 1959; Bates and others, 2015). Each term of the kernel is,
 * within each of its groups, F F' for a matrix F of as few columns as rounding allows. Each column
 * is one independent effect. With U the sparse matrix of all of them, by row, A = R + U U', and
 * everything follows from the effects' posterior precision, M = I + U' R^-1 U.
 *
 * The effects of the local terms come first, cluster by cluster, and then the shared ones. So M is
 * block diagonal but for its last rows and columns, and its factor L has the same shape. */
#ifndef COVARY_SOLVER_GROUPS_GROUPS_H
#define COVARY_SOLVER_GROUPS_GROUPS_H

#include "solver/groups/block.h"
#include "solver/groups/layout.h"

/* One group of one term. */
typedef struct group_factor {
  block f;        /* sites x effects */
  block inverse;  /* of the lower triangle that the pivots' rows of f make */
  size_t *pivots; /* among the group's sites */
  size_t first;   /* effect: within its cluster, or among the shared ones */
} group_factor;

typedef struct term_factor {
  points sites;
  group_factor *groups;
  size_t *border_column; /* of a shared term, by row: where its group's effects are in the border */
} term_factor;

/* The blocks of one cluster in a symmetric matrix of M's shape. */
typedef struct cluster_blocks {
  block own, border;
} cluster_blocks;

typedef struct cluster {
  size_t first, size; /* of its effects */
  size_t width;       /* of its border */
  size_t *touched;    /* the shared effect of each column of that; or null if it has them all */
  cluster_blocks l, work;
  block l_inverse; /* of l.own */
} cluster;

/* The blocks called `work` hold M, and later the same blocks of M^-1. */
typedef struct equations {
  cluster *clusters;
  size_t local_count, shared_count, largest_cluster;
  block l, work;                 /* among the shared effects */
  block l_borders, work_borders; /* those that touch them all, one below another */
  double *effects;               /* scratch: a number for each */
  double *by_site;               /* and for each site of a term */
} equations;

typedef struct groups {
  solver base;
  /* These follow the rows, */
  arena layout_memory;
  size_t revision;
  group_layout layout;
  double *precision, *root; /* R^-1, and the root of its size */
  double *spare;
  /* and these the kernel's parameters, so they serve for any noise. */
  arena factor_memory;
  double *values;   /* of all the parameters; or null if these are out of date */
  double *variance; /* K's diagonal */
  term_factor *terms;
  equations m;
  double log_det;
  bool inverted;
} groups;

/* One term of a kernel, as a kernel of its own. Its workers point into it. */
typedef struct lone_term {
  node node, *root;
  covariance cov;
  kernel_workers workers;
} lone_term;

void lone_term_start(lone_term *t, const kernel_workers *workers, size_t index);

static inline points sites_of(const groups *s, size_t term, size_t group) {
  const grouped_term *t = &s->layout.terms[term];
  return points_part(&s->terms[term].sites, t->first_site[group], sites_in(t, group));
}

/* ---- factors.c ---- */

/* Finds each group's F, and sets the layout's ranks. May decline. */
cov_status factor_terms(groups *s, cov_error *error);

/* out[site] = the sum of v over the site's rows. */
void sum_by_site(const groups *s, size_t term, const double *v, double *out);

/* ---- equations.c ---- */

/* Numbers the effects, and makes room for the matrices. */
cov_status equations_lay_out(groups *s, cov_error *error);
/* Needs the precisions. Makes M and L, and adds log det M to `log_det`. */
cov_status equations_factor(groups *s, cov_error *error);
/* Puts M^-1 in the work blocks. L stays. */
cov_status equations_invert(groups *s, cov_error *error);

/* Replaces the cluster's effects z by (L + shift I)^-1 z, and takes their part from the shared. */
void solve_cluster(const cluster *c, double shift, double *z, double *shared);

/* v loses `weight` .* U (L + second I)^-T (L + first I)^-1 U' `from`, which may be v itself. */
void subtract_effects(const groups *s, const double *from, double first, double second,
                      const double *weight, double *v);

/* ---- pairs.c ---- */

/* Adds U' R^-1 U to the work blocks. */
cov_status add_cross_products(groups *s, cov_error *error);

/* Needs M^-1. Gives the diagonal of U M^-1 U'. Unless `sums` is null, it has zeros for each group
 * of each term, in the shape of its F, and gets the sums by site of its columns of A^-1 U. */
cov_status find_variances(const groups *s, double *variance, block *const *sums, cov_error *error);

/* ---- derivatives.c ---- */

/* Needs M^-1. Adds 1/2 sum((a a' - b b' + U U' - A^-1) .* dK) to the gradient, where a and b may be
 * null, and gives the variances as above. */
cov_status groups_contract(groups *s, const double *a, const double *b, vectors u, double *gradient,
                           double *variance, cov_error *error);
cov_status groups_multiply_derivatives(solver *base, const double *v, vectors out,
                                       cov_error *error);

/* ---- cross.c ---- */

cov_status groups_cross(const solver *base, const cross_request *request, cov_error *error);

#endif
