/* Points in max-min order, and a distance between them that follows the kernel. */
#ifndef COVARY_VECCHIA_SITES_H
#define COVARY_VECCHIA_SITES_H

#include "kernel/covariance.h"
#include "solver/vecchia/tree.h"

/* A point's coordinates are (x - origin) * scale, for each of the columns that a leaf sees.
 * Two of them may be turned before they are scaled. */
typedef struct metric {
  size_t dims, *columns;
  double *origin, *scale;
  size_t plane[2]; /* the two among the dims */
  double cosine, sine;
  size_t needed; /* of `columns`, which go on past the dims with the others that the kernel reads */
} metric;

/* For these rows, at the kernel's present values. The angle and the ratios of the scales move in
 * steps, so most changes to the parameters leave it as it was. Check the arena afterwards. */
metric metric_new(arena *memory, const covariance *cov, const points *x);
bool metric_equals(const metric *a, const metric *b);
void metric_place(const metric *m, const points *x, size_t row, double *coordinates);

typedef struct sites {
  uint32_t *row; /* by rank */
  points x;      /* the kernel's columns, by rank */
  tree tree;
} sites;

/* The order depends on the values in the first `key_columns` columns, and not on the order of the
 * rows or on the kernel's parameters. The tree is in the metric. Check the arena afterwards. */
sites sites_new(arena *memory, const covariance *cov, const metric *m, const points *x,
                size_t key_columns);

/* Keeps the order, and makes a tree in another metric. Check the arena afterwards. */
void sites_remeasure(arena *memory, sites *s, const metric *m);

#endif
