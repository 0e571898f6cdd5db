/* How a kernel's terms divide the rows. It depends on the rows, and not on the parameters. */
#ifndef COVARY_SOLVER_GROUPS_LAYOUT_H
#define COVARY_SOLVER_GROUPS_LAYOUT_H

#include "kernel/grouping.h"
#include "solver/solver.h"

/* A term that has no factor such as `white` has one group. Its sites are the distinct points that
 * it sees, and are numbered group by group. */
typedef struct grouped_term {
  node *node;
  partition groups;
  size_t *first_site; /* by group, and then the count of all */
  size_t *site_of_row, *row_of_site;
  size_t *rank;  /* of each group's covariance: a guess, until it has been factored */
  bool is_local; /* each of its groups lies within one cluster */
} grouped_term;

/* The clusters are the groups of one term, chosen for the least cost. Effects of local terms are
 * tied to those of other clusters only through the effects of the other terms, which are shared. */
typedef struct group_layout {
  grouped_term *terms;
  size_t term_count, rows;
  const partition *clusters;
  size_t *order;     /* the rows by cluster, and within that by group */
  size_t *first_row; /* in that order, by cluster, and then the count of all */
} group_layout;

static inline size_t sites_in(const grouped_term *t, size_t group) {
  return t->first_site[group + 1] - t->first_site[group];
}

static inline size_t site_count(const grouped_term *t) { return t->first_site[t->groups.count]; }

static inline size_t cluster_of(const group_layout *l, const grouped_term *t, size_t group) {
  return l->clusters->of_row[t->groups.first_row[group]];
}

/* Fails if no term has groups. */
cov_status group_layout_find(group_layout *l, const problem *p, arena *memory, cov_error *error);

/* For the evidence and its gradient, at the present ranks. */
typedef struct expense {
  double nanoseconds, bytes;
} expense;

cov_status group_layout_expense(const group_layout *l, const covariance *cov, expense *found,
                                cov_error *error);

/* The part of that time that goes to one group's own matrices. */
double group_cost(const covariance *cov, size_t sites, size_t rank);

/* Whether a cluster with so many effects, which touch `width` of the shared ones, is quicker to
 * work with as if it touched them all. */
bool is_nearly_full(double size, double width, double shared);

#endif
