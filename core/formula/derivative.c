#include "formula/derivative.h"

static node_id add(graph *g, node_id x, node_id y) { return graph_binary(g, OP_ADD, x, y); }
static node_id less(graph *g, node_id x, node_id y) { return graph_binary(g, OP_SUBTRACT, x, y); }
static node_id times(graph *g, node_id x, node_id y) { return graph_binary(g, OP_MULTIPLY, x, y); }
static node_id over(graph *g, node_id x, node_id y) { return graph_binary(g, OP_DIVIDE, x, y); }
static node_id square(graph *g, node_id x) { return times(g, x, x); }
static node_id scaled(graph *g, double c, node_id x) { return times(g, graph_number(g, c), x); }

static node_id if_zero(graph *g, node_id x, node_id then, node_id otherwise) {
  return graph_node(g, OP_IF_ZERO, x, then, otherwise);
}

/* x / y, for a slope that is infinite at the edge of a function's domain, where y is 0. An argument
 * that stays in the domain cannot be moving when it touches the edge, so the slope counts as 0. */
static node_id inside(graph *g, node_id x, node_id y) {
  return if_zero(g, y, NODE_ZERO, over(g, x, y));
}

static node_id log_slope(graph *g, double scale, node_id x) {
  return inside(g, graph_number(g, scale), x);
}

static node_id arcsine_slope(graph *g, node_id x) {
  node_id root = graph_unary(g, OP_SQRT, times(g, less(g, NODE_ONE, x), add(g, NODE_ONE, x)));
  return inside(g, NODE_ONE, root);
}

static node_id bell(graph *g, node_id x) {
  return graph_unary(g, OP_EXP, scaled(g, -1, square(g, x)));
}

/* The derivative of f = op(x). */
static node_id unary_slope(graph *g, operation op, node_id f, node_id x) {
  switch (op) {
  case OP_ABS: return graph_unary(g, OP_SIGN, x);
  case OP_SQRT: return inside(g, graph_number(g, 0.5), f);
  case OP_CBRT: return inside(g, graph_number(g, 1.0 / 3), square(g, f));
  case OP_QUICK_EXP: return f;
  case OP_EXPM1: return graph_unary(g, OP_EXP, x);
  case OP_LOG: return log_slope(g, 1, x);
  case OP_LOG1P: return log_slope(g, 1, add(g, NODE_ONE, x));
  case OP_LOG2: return log_slope(g, M_LOG2E, x);
  case OP_LOG10: return log_slope(g, M_LOG10E, x);
  case OP_SIN: return graph_unary(g, OP_COS, x);
  case OP_COS: return scaled(g, -1, graph_unary(g, OP_SIN, x));
  case OP_TAN: return add(g, NODE_ONE, square(g, f));
  case OP_SINC: return inside(g, less(g, graph_unary(g, OP_COS, x), f), x);
  case OP_ASIN: return arcsine_slope(g, x);
  case OP_ACOS: return scaled(g, -1, arcsine_slope(g, x));
  case OP_ATAN: return over(g, NODE_ONE, add(g, NODE_ONE, square(g, x)));
  case OP_SINH: return graph_unary(g, OP_COSH, x);
  case OP_COSH: return graph_unary(g, OP_SINH, x);
  case OP_TANH: return less(g, NODE_ONE, square(g, f));
  case OP_ERF: return scaled(g, M_2_SQRTPI, bell(g, x));
  case OP_ERFC: return scaled(g, -M_2_SQRTPI, bell(g, x));
  case OP_LGAMMA: return graph_unary(g, OP_DIGAMMA, x);
  case OP_DIGAMMA: return graph_unary(g, OP_TRIGAMMA, x);
  case OP_TRIGAMMA: return graph_number(g, NAN); /* only the limit of a 0 / 0 could ask for it */
  case OP_SOFTPLUS: return graph_unary(g, OP_LOGISTIC, x);
  case OP_LOGISTIC: return times(g, f, graph_unary(g, OP_LOGISTIC, scaled(g, -1, x)));
  default: return NODE_ZERO; /* flat between its jumps */
  }
}

/* The derivative of f = x^y with respect to x, without a second pow. Where x is 0 it is 1 if y is
 * 1, and else 0: truly so for y > 1, and as the edge of the domain for y < 1. */
static node_id power_slope(graph *g, node_id f, node_id x, node_id y) {
  node_id at_zero = if_zero(g, less(g, y, NODE_ONE), NODE_ONE, NODE_ZERO);
  return if_zero(g, x, at_zero, times(g, y, over(g, f, x)));
}

/* The derivative of f = op(x, y) with respect to x (k = 0) or y. */
static node_id binary_slope(graph *g, operation op, node_id f, node_id x, node_id y, size_t k) {
  switch (op) {
  case OP_SUBTRACT: return graph_number(g, k ? -1 : 1);
  case OP_MULTIPLY:
  case OP_TIMES: return k ? x : y;
  case OP_DIVIDE: return times(g, over(g, NODE_ONE, y), k ? scaled(g, -1, f) : NODE_ONE);
  case OP_MODULO: return k ? over(g, less(g, f, x), y) : NODE_ONE;
  case OP_POWER: return k ? times(g, f, graph_unary(g, OP_LOG, x)) : power_slope(g, f, x, y);
  case OP_ATAN2: return inside(g, k ? scaled(g, -1, x) : y, add(g, square(g, x), square(g, y)));
  case OP_MIN:
  case OP_MAX: return if_zero(g, less(g, f, x), k ? NODE_ZERO : NODE_ONE, k ? NODE_ONE : NODE_ZERO);
  default: return NODE_ONE; /* a sum */
  }
}

node_id derivative_by_argument(graph *g, node_id of, size_t k, node_id weight) {
  const node *n = &g->nodes[of];
  node_id x = n->in[0], y = n->in[1];
  if (n->op == OP_IF_ZERO)
    return k == 0 ? NODE_ZERO
                  : if_zero(g, x, k == 1 ? weight : NODE_ZERO, k == 1 ? NODE_ZERO : weight);
  bool unary = operation_arity(n->op) == 1;
  return times(g, weight,
               unary ? unary_slope(g, n->op, of, x) : binary_slope(g, n->op, of, x, y, k));
}

cov_status derivative_gradient(graph *g, node_id result, const node_id *variables, size_t count,
                               node_id *gradient, cov_error *error) {
  SCRATCH(scratch);
  node_id *slopes = NEW(&scratch, node_id, g->count);
  bool *moves = NEW(&scratch, bool, g->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) moves[variables[i]] = true;
  for (node_id id = 0; id <= result; id++)
    for (size_t k = 0; k < operation_arity(g->nodes[id].op); k++)
      moves[id] |= moves[g->nodes[id].in[k]];

  slopes[result] = NODE_ONE;
  for (node_id id = result; id > NODE_ONE; id--) {
    const node *n = &g->nodes[id];
    for (size_t k = 0; slopes[id] != NODE_ZERO && k < operation_arity(n->op); k++)
      if (moves[n->in[k]])
        slopes[n->in[k]] = add(g, slopes[n->in[k]], derivative_by_argument(g, id, k, slopes[id]));
  }
  for (size_t i = 0; i < count; i++) gradient[i] = slopes[variables[i]];
  return COV_OK;
}
