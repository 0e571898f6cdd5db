/* A formula while it is compiled: nodes that are simplified and shared as they are made. */
#ifndef COVARY_FORMULA_GRAPH_H
#define COVARY_FORMULA_GRAPH_H

#include "base/arena.h"
#include "formula/operation.h"

/* A position in the graph. Arguments come before their users. */
typedef uint32_t node_id;

/* Every graph starts with these numbers. Unused arguments are NODE_ZERO. */
enum { NODE_ZERO, NODE_ONE };

typedef struct node {
  operation op;
  node_id in[MOST_ARGUMENTS]; /* a variable has its index in the first */
  bool varies;                /* from one row or pair to the next */
  double value;               /* when every variable has the value that it was declared with */
} node;

typedef struct graph {
  node *nodes;
  node_id count, capacity, *table;
  bool full;    /* set when a node did not fit: all results are then void */
  bool regroup; /* whether factors may be regrouped for speed, which changes the rounding */
  /* Whether 0 times anything is 0, even times infinity or NaN, and exp is 0 where it underflows. */
  bool zero_wins;
} graph;

cov_status graph_start(graph *g, size_t capacity, arena *memory, cov_error *error);

node_id graph_number(graph *g, double value);
node_id graph_variable(graph *g, size_t index, bool varies, double value);

/* The operation as it stands, or its result if the arguments are numbers. */
node_id graph_node(graph *g, operation op, node_id x, node_id y, node_id z);

/* The operation in its fastest form. */
node_id graph_binary(graph *g, operation op, node_id x, node_id y);
node_id graph_unary(graph *g, operation op, node_id x);

#endif
