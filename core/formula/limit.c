#include "formula/limit.h"

#include "formula/derivative.h"

enum { HIGHEST_ORDER = 4, DEEPEST = 200 };

/* What is known of a node, so that each thing is worked out once. */
struct limit_notes {
  node_id slope, at_zero;
  bool has_slope, has_at_zero;
};

cov_status limits_start(limits *l, const graph *g, node_id r, arena *memory, cov_error *error) {
  *l = (limits){r, NEW(memory, struct limit_notes, g->capacity)};
  return l->notes ? COV_OK : OUT_OF_MEMORY(error);
}

/* Whether the node has every derivative around r = 0, given that its arguments do. */
static bool is_smooth(const graph *g, const node *n) {
  double x = g->nodes[n->in[0]].value, y = g->nodes[n->in[1]].value;
  switch (n->op) {
  case OP_ABS:
  case OP_SIGN:
  case OP_STEP:
  case OP_SQRT:
  case OP_CBRT:
  case OP_POWER:
  case OP_SINC:
  case OP_IF_ZERO: return x != 0 && isfinite(n->value);
  case OP_ASIN:
  case OP_ACOS: return fabs(x) < 1;
  case OP_MIN:
  case OP_MAX: return x != y;
  case OP_FLOOR:
  case OP_CEIL:
  case OP_MODULO:
  case OP_ATAN2: return false;
  default: return isfinite(n->value) && isfinite(x) && isfinite(y);
  }
}

/* The derivative with respect to r. False if it may not exist at r = 0. */
static bool slope(limits *l, graph *g, node_id id, int depth, node_id *result) {
  struct limit_notes *notes = &l->notes[id];
  const node *n = &g->nodes[id];
  if (!notes->has_slope) {
    node_id sum = id == l->r ? NODE_ONE : NODE_ZERO, inner = NODE_ZERO;
    /* Coordinates move with r, in a way that the graph does not know. */
    if (depth > DEEPEST || (n->op == OP_VARIABLE && n->varies && id != l->r)) return false;
    if (n->varies && !is_smooth(g, n)) return false;
    for (size_t k = 0; n->varies && k < operation_arity(n->op); k++) {
      if (!slope(l, g, n->in[k], depth + 1, &inner)) return false;
      sum = graph_binary(g, OP_ADD, sum, derivative_by_argument(g, id, k, inner));
    }
    notes->slope = sum;
    notes->has_slope = true;
  }
  *result = notes->slope;
  return true;
}

/* The node with 0 in place of r. */
static node_id at_zero(limits *l, graph *g, node_id id, int depth) {
  struct limit_notes *notes = &l->notes[id];
  const node *n = &g->nodes[id];
  if (id == l->r) return NODE_ZERO;
  if (!n->varies || n->op == OP_VARIABLE || depth > DEEPEST) return id;
  if (!notes->has_at_zero) {
    node_id in[MOST_ARGUMENTS];
    for (size_t k = 0; k < MOST_ARGUMENTS; k++) in[k] = at_zero(l, g, n->in[k], depth + 1);
    notes->at_zero = graph_node(g, n->op, in[0], in[1], in[2]);
    notes->has_at_zero = true;
  }
  return notes->at_zero;
}

static bool both_vanish(const graph *g, node_id x, node_id y) {
  return g->nodes[x].value == 0 && g->nodes[y].value == 0;
}

static node_id quotient(limits *l, graph *g, node_id x, node_id y) {
  node_id plain = graph_binary(g, OP_DIVIDE, x, y);
  if (l->r == NODE_ZERO || !both_vanish(g, x, y)) return plain;
  for (int order = 0; both_vanish(g, x, y); order++)
    if (order == HIGHEST_ORDER || !slope(l, g, x, 0, &x) || !slope(l, g, y, 0, &y)) return plain;
  node_id limit = graph_binary(g, OP_DIVIDE, at_zero(l, g, x, 0), at_zero(l, g, y, 0));
  return graph_node(g, OP_IF_ZERO, l->r, limit, plain);
}

/* Whether the node is infinite by a logarithm alone, which any vanishing power outweighs. */
static bool is_logarithm(const graph *g, node_id id, int *budget) {
  const node *n = &g->nodes[id];
  if (isfinite(n->value) || n->op == OP_LOG || n->op == OP_LOG2 || n->op == OP_LOG10) return true;
  if (--*budget < 0) return false;
  if (n->op == OP_DIVIDE) return g->nodes[n->in[1]].value != 0 && is_logarithm(g, n->in[0], budget);
  return (n->op == OP_TIMES || n->op == OP_ADD || n->op == OP_SUBTRACT || n->op == OP_ABS) &&
         is_logarithm(g, n->in[0], budget) && is_logarithm(g, n->in[1], budget);
}

/* In this graph 0 times anything is 0, which is wrong against a pole, as in sin(r) * (1 / r). */
static node_id product(limits *l, graph *g, node_id x, node_id y) {
  node_id zero = g->nodes[x].value == 0 ? x : y, other = zero == x ? y : x;
  const node *n = &g->nodes[other];
  int budget = DEEPEST;
  /* Without r, a NaN is likelier to mean a coordinate outside the domain than 0 / 0. */
  bool singular = isinf(n->value) || (isnan(n->value) && l->r != NODE_ZERO);
  if (g->nodes[zero].value != 0 || g->nodes[zero].op == OP_STEP || !singular ||
      is_logarithm(g, other, &budget))
    return graph_binary(g, OP_MULTIPLY, x, y);
  if (n->op != OP_DIVIDE) return graph_node(g, OP_MULTIPLY, x, y, NODE_ZERO);
  return quotient(l, g, graph_node(g, OP_MULTIPLY, zero, n->in[0], NODE_ZERO), n->in[1]);
}

node_id limits_node(graph *g, operation op, node_id x, node_id y, void *context) {
  if (op == OP_DIVIDE) return quotient(context, g, x, y);
  if (op == OP_MULTIPLY) return product(context, g, x, y);
  return graph_binary(g, op, x, y);
}
