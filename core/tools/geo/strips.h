/* Finds the pairs of points within some reach. The points are put in strips as wide as the reach,
 * and sorted along each, so that a point's neighbours lie in a few runs of rows. */
#ifndef COVARY_TOOLS_GEO_STRIPS_H
#define COVARY_TOOLS_GEO_STRIPS_H

#include "base/error.h"
#include "kernel/points.h"

enum { MOST_STRIP_RUNS = 5 };

typedef struct strip_key {
  int32_t across[2];
  double along;
  size_t row; /* its index before sorting */
} strip_key;

typedef struct strips {
  strip_key *keys; /* sorted */
  size_t count, run_count;
  double reach;
} strips;

typedef struct row_run {
  size_t first, end;
} row_run;

/* The least and the greatest value in a column. */
void column_range(const points *set, size_t index, double *low, double *high);

cov_status strips_new(strips *s, const points *set, size_t axes, double reach, arena *memory,
                      cov_error *error);

/* Run k, below run_count, of the sorted rows. The runs hold every later row within reach. */
row_run strips_run(const strips *s, size_t row, size_t k);

#endif
