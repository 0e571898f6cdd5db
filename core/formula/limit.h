/* Values at r = 0 for formulas that are 0 / 0 there, such as sin(r) / r, by l'Hopital's rule. */
#ifndef COVARY_FORMULA_LIMIT_H
#define COVARY_FORMULA_LIMIT_H

#include "formula/graph.h"

/* The graph's variables must be declared with the values of two equal points. */
typedef struct limits {
  node_id r; /* NODE_ZERO if the formula does not use it */
  struct limit_notes *notes;
} limits;

cov_status limits_start(limits *l, const graph *g, node_id r, arena *memory, cov_error *error);

/* As graph_binary, with `context` a `limits`. Where no limit is found, the value stays NaN. */
node_id limits_node(graph *g, operation op, node_id x, node_id y, void *context);

#endif
