/* What a row or a prediction is of, when that is not the function's value at its point: a slope, a
 * combination of derivatives, or an integral. Give these as `functionals` in cov_rows and
 * cov_query. */
#ifndef COVARY_FUNCTIONAL_H
#define COVARY_FUNCTIONAL_H

#include <stdbool.h>
#include <stddef.h>

enum { COV_MOST_POTENTIALS = 3 };

/* `weight` times the function, differentiated along `order` inputs: 0, 1 or 2. */
typedef struct cov_partial {
  double weight;
  size_t order, inputs[2];
  /* 0 for the function itself. The others are independent functions with the same kernel and no
   * mean, which with it make up a vector potential. */
  size_t potential;
} cov_partial;

/* All zero, it is an ordinary value. */
typedef struct cov_functional {
  const cov_partial *partials; /* the sum of these */
  size_t count;
  /* Or the integral over the box from the row's point to this one, which has a coordinate for each
   * input. Where the two are equal, that input is held there. */
  const double *to;
  bool average; /* the integral is divided by the size of the box */
  bool noisy;   /* the model's noise is added, as it is to every ordinary value */
} cov_functional;

typedef enum cov_field_kind { COV_NO_FIELD, COV_DIVERGENCE_FREE, COV_CURL_FREE } cov_field_kind;

static inline bool cov_functional_is_value(const cov_functional *f) { return !f->count && !f->to; }

#endif
