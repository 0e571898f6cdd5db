/* The cheaper likelihoods that a fit optimises on its way to the model's own. As in successive
 * halving, each rung costs more than the last, and fewer starts reach it. */
#ifndef COVARY_FIT_RUNGS_H
#define COVARY_FIT_RUNGS_H

#include "model/start/data_scales.h"
#include "solver/duration.h"

typedef struct rung {
  size_t rows;
  size_t proxy; /* the neighbours of Vecchia's approximation, where it stands in for the solver */
} rung;

typedef struct proxy_use {
  size_t neighbours; /* 0 if there is no such rung */
  bool early;        /* on every rung after the first; otherwise only on all the rows */
} proxy_use;

proxy_use choose_proxy(const data_scales *s);

/* False after the last rung, which is the model's own likelihood on all its rows. */
bool next_rung(const data_scales *s, proxy_use proxy, rung *at);

/* About how many nanoseconds the evidence and its gradient take. The solvers must be ranked. */
double evaluation_cost(const cov_model *m);

/* Tells the monitor how long the work will take, if that is long. */
cov_status announce(cov_model *m, workload work, cov_error *error);

#endif
