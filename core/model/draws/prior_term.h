/* One term of a kernel's sum, as a linear function of normal numbers.
 *
 * The term is a product of factors. Those of low rank at the points, such as kernels on a few
 * levels, multiply out to the sum over j of g_j(a) g_j(b), where the g_j are called loadings. The
 * others make one kernel, on the distinct points of their own columns: the sites. A draw is then
 * the sum over j of g_j times an independent field on the sites. */
#ifndef COVARY_MODEL_DRAWS_PRIOR_TERM_H
#define COVARY_MODEL_DRAWS_PRIOR_TERM_H

#include "model/draws/sparse_root.h"

typedef struct prior_term {
  size_t rank;
  const double *loadings;             /* `rank` for each distinct point of their factors */
  const uint32_t *loading_of, *sites; /* by point: its row of loadings, and its site's rank */
  sparse_root field;
} prior_term;

typedef struct term_request {
  const kernel_workers *workers;
  node *term;
  points x;
  size_t leading; /* so many of the points have their sites first */
  conditioning conditioning;
  cov_monitor monitor;
} term_request;

cov_status prior_term_new(const term_request *request, arena *memory, prior_term *term,
                          cov_error *error);

/* The k-th of some indices below `count`, which spread evenly and fall in step with no grid. */
static inline size_t spread_index(size_t k, size_t count) {
  const double golden = 0.6180339887498949;
  return (size_t)(fmod(golden * (double)k, 1) * (double)count);
}

/* `width` numbers for each of `count` points, from the term's point `first` on. */
typedef struct point_values {
  double *data;
  size_t first, count, width;
} point_values;

/* Adds the loadings times the fields, which have rank * width numbers for each site. */
void prior_term_gather(const prior_term *term, const double *fields, point_values to);
/* The transpose of that, which adds to the fields. */
void prior_term_scatter(const prior_term *term, point_values from, double *fields);

#endif
