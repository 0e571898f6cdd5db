/* What the rest of the engine must allow for when a model is spread over ranks. */
#ifndef COVARY_SOLVER_DISTRIBUTED_USE_H
#define COVARY_SOLVER_DISTRIBUTED_USE_H

#include "cluster/cluster.h"
#include "solver/solver.h"

#include <string.h>

static inline bool names_distributed(const char *solver_name) {
  return solver_name && strcmp(solver_name, distributed_solver.name) == 0;
}

static inline bool stays_distributed(const cov_model_spec *spec, size_t rows) {
  return names_distributed(spec->solver) && rows > ROWS_WORTH_SHARING;
}

/* Ranks keep in step only while each works on one model at a time. */
static inline bool allows_workers(const cov_model_spec *spec) {
  return !names_distributed(spec->solver) && cov_cluster_size() == 1;
}

#endif
