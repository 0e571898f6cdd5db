#include "formula/graph.h"

#include <string.h>

enum { HIGHEST_MULTIPLIED_POWER = 16 };

static uint64_t bits(double value) {
  uint64_t result;
  memcpy(&result, &value, sizeof result);
  return result;
}

static bool same(const node *a, const node *b) {
  return a->op == b->op && memcmp(a->in, b->in, sizeof a->in) == 0 &&
         bits(a->value) == bits(b->value);
}

/* The node's position, after adding it if it is new. The table holds positions plus one. */
static node_id intern(graph *g, node fresh) {
  uint64_t hash = bits(fresh.value) + fresh.op;
  for (size_t k = 0; k < MOST_ARGUMENTS; k++)
    hash = (hash ^ (hash >> 32) ^ fresh.in[k]) * 0x9E3779B97F4A7C15U;
  size_t size = 2 * (size_t)g->capacity, slot = (hash >> 32) % size;
  for (; g->table[slot]; slot = (slot + 1) % size)
    if (same(&g->nodes[g->table[slot] - 1], &fresh)) return g->table[slot] - 1;
  if (g->count == g->capacity) {
    g->full = true;
    return NODE_ZERO;
  }
  g->nodes[g->count] = fresh;
  g->table[slot] = ++g->count;
  return g->count - 1;
}

cov_status graph_start(graph *g, size_t capacity, arena *memory, cov_error *error) {
  capacity += 2;
  *g = (graph){.nodes = NEW(memory, node, capacity),
               .table = NEW(memory, node_id, 2 * capacity),
               .capacity = (node_id)capacity};
  if (memory->failed) return OUT_OF_MEMORY(error);
  graph_number(g, 0);
  graph_number(g, 1);
  return COV_OK;
}

node_id graph_number(graph *g, double value) {
  return intern(g, (node){.op = OP_NUMBER, .value = value});
}

node_id graph_variable(graph *g, size_t index, bool varies, double value) {
  return intern(g, (node){OP_VARIABLE, {(node_id)index}, varies, value});
}

node_id graph_node(graph *g, operation op, node_id x, node_id y, node_id z) {
  bool swap = (op == OP_ADD || op == OP_MULTIPLY || op == OP_TIMES) && x > y;
  node fresh = {op, {swap ? y : x, swap ? x : y, z}};
  double lanes[MOST_ARGUMENTS][COV_LANES], result[COV_LANES];
  operand in[MOST_ARGUMENTS];
  bool known = true;
  for (size_t k = 0; k < MOST_ARGUMENTS; k++) {
    const node *argument = &g->nodes[fresh.in[k]];
    for (size_t j = 0; j < COV_LANES; j++) lanes[k][j] = argument->value;
    in[k] = (operand){lanes[k], true};
    fresh.varies |= argument->varies;
    known &= argument->op == OP_NUMBER;
  }
  operation_run(op, in, COV_LANES, result);
  fresh.value = result[0];
  return known ? graph_number(g, fresh.value) : intern(g, fresh);
}

static node_id product(graph *g, node_id x, node_id y) {
  if (x == NODE_ONE || y == NODE_ONE) return x == NODE_ONE ? y : x;
  if (g->zero_wins && (x == NODE_ZERO || y == NODE_ZERO)) return NODE_ZERO;
  operation op = g->zero_wins ? OP_TIMES : OP_MULTIPLY;
  node_id row = g->nodes[x].varies ? x : y, factor = row == x ? y : x;
  const node *inner = &g->nodes[row];
  /* Factors that are the same for all rows are gathered, as in (r * 5) * length, to be multiplied
   * only once. */
  if (g->regroup && inner->op == op && inner->varies && !g->nodes[factor].varies)
    for (size_t k = 0; k < 2; k++)
      if (!g->nodes[inner->in[k]].varies)
        return product(g, inner->in[1 - k], product(g, inner->in[k], factor));
  return graph_node(g, op, x, y, NODE_ZERO);
}

static node_id quotient(graph *g, node_id x, node_id y) {
  if (y == NODE_ONE) return x;
  if (g->regroup && g->nodes[x].varies && !g->nodes[y].varies && g->nodes[y].value != 0)
    return product(g, x, quotient(g, NODE_ONE, y));
  return graph_node(g, OP_DIVIDE, x, y, NODE_ZERO);
}

/* Raises x to a positive multiple of 1/2 by products and a square root, which beat pow. */
static node_id multiplied_power(graph *g, node_id x, double exponent) {
  if (exponent <= 1) return exponent == 1 ? x : graph_unary(g, OP_SQRT, x);
  double half = floor(exponent / 2), rest = exponent - 2 * half;
  if (half == 0) return product(g, x, multiplied_power(g, x, exponent - 1));
  node_id root = multiplied_power(g, x, half), square = product(g, root, root);
  return rest == 0 ? square : product(g, square, multiplied_power(g, x, rest));
}

static node_id power(graph *g, node_id x, node_id y) {
  double exponent = g->nodes[y].value, size = fabs(exponent);
  if (g->nodes[y].op != OP_NUMBER || size == 0 || size > HIGHEST_MULTIPLIED_POWER ||
      2 * size != floor(2 * size))
    return graph_node(g, OP_POWER, x, y, NODE_ZERO);
  node_id result = multiplied_power(g, x, size);
  return exponent > 0 ? result : quotient(g, NODE_ONE, result);
}

node_id graph_binary(graph *g, operation op, node_id x, node_id y) {
  switch (op) {
  case OP_ADD:
    if (x == NODE_ZERO || y == NODE_ZERO) return x == NODE_ZERO ? y : x;
    break;
  case OP_MULTIPLY: return product(g, x, y);
  case OP_NEGATE: return product(g, x, graph_number(g, -1));
  case OP_DIVIDE: return quotient(g, x, y);
  case OP_POWER: return power(g, x, y);
  case OP_EXP: op = g->zero_wins ? OP_QUICK_EXP : op; break;
  default: break;
  }
  return graph_node(g, op, x, y, NODE_ZERO);
}

node_id graph_unary(graph *g, operation op, node_id x) { return graph_binary(g, op, x, NODE_ZERO); }
