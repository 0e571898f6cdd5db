/* Exact derivatives of a graph, as further nodes of it. The graph must have `zero_wins` set. */
#ifndef COVARY_FORMULA_DERIVATIVE_H
#define COVARY_FORMULA_DERIVATIVE_H

#include "formula/graph.h"

/* `weight` times the derivative of a node with respect to its argument k. */
node_id derivative_by_argument(graph *g, node_id of, size_t k, node_id weight);

/* The derivatives of `result` with respect to each of `variables`, in one pass backwards. */
cov_status derivative_gradient(graph *g, node_id result, const node_id *variables, size_t count,
                               node_id *gradient, cov_error *error);

#endif
