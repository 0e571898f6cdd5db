/* Replicates, or rows at one site, merged exactly. Each repeat in turn is split into its difference
 * from the site's mean so far, which is noise alone and independent of all else, and its share in
 * that mean. Call this map T. It takes a vector by rank to the sites' precision-weighted means,
 * followed by the differences at unit variance. */
#ifndef COVARY_VECCHIA_REPEATS_H
#define COVARY_VECCHIA_REPEATS_H

#include "solver/vecchia/sites.h"

typedef struct repeat {
  uint32_t place;
  double gain, per_sd; /* its weight in the mean so far, and one over the difference's sd */
} repeat;

/* Max-min order puts one row of each site before all the repeats. */
typedef struct repeats {
  size_t site_count, count;
  repeat *list; /* from rank `site_count` on */
  double log_det;
} repeats;

/* Check the arena afterwards. */
repeats repeats_find(arena *memory, const sites *s, const metric *m);

/* Gives each site the noise of its mean. Returns the first repeat that has no noise at a site that
 * has none, or else their count. */
size_t repeats_weigh(repeats *r, double *noise);

/* These replace x by T x, by T' x, and by T^-T x. */
void repeats_merge(const repeats *r, double *x);
void repeats_merge_transposed(const repeats *r, double *x);
void repeats_add_up(const repeats *r, double *x);

/* From the diagonal of a precision of the sites' means to that of the rows' precision. */
void repeats_spread_diagonal(const repeats *r, double *diagonal);

#endif
