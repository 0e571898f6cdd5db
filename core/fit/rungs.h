/* The cheaper likelihoods that a fit optimises on its way to the model's own. As in successive
 * halving, each rung costs more than the last, and fewer starts reach it. */
#ifndef COVARY_FIT_RUNGS_H
#define COVARY_FIT_RUNGS_H

#include "model/start/data_scales.h"

typedef struct rung {
  size_t rows;
  bool is_proxy; /* Vecchia's approximation with few neighbours stands in for the model's solver */
} rung;

/* Whether the rungs after the first use that approximation. */
bool has_proxy(const data_scales *s);

/* False after the last rung, which is the model's own likelihood on all its rows. */
bool next_rung(const data_scales *s, bool with_proxy, rung *at);

/* About how many nanoseconds the evidence and its gradient take. The solvers must be ranked. */
double evaluation_cost(const cov_model *m);

#endif
