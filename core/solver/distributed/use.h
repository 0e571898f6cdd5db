/* What the rest of the engine must allow for when a model is spread over ranks. */
#ifndef COVARY_SOLVER_DISTRIBUTED_USE_H
#define COVARY_SOLVER_DISTRIBUTED_USE_H

#include "cluster/cluster.h"
#include "solver/solver.h"

static inline bool names_distributed(const char *solver_name) {
  return cov_solver_traits_named(solver_name).distributed;
}

/* Ranks keep in step only while each works on one model at a time. */
static inline bool allows_workers(const cov_model_spec *spec) {
  return !names_distributed(spec->solver) && cov_cluster_size() == 1;
}

#endif
