/* A checked copy of a formula's steps. */
#ifndef COVARY_FORMULA_FORMULA_H
#define COVARY_FORMULA_FORMULA_H

#include "formula/program.h"

#include <covary/formula.h>
#include <stdatomic.h>

typedef struct formula_step {
  operation op;
  size_t in[2]; /* earlier steps; a variable has its index in the first */
  double number;
} formula_step;

struct cov_formula {
  arena memory;
  atomic_size_t holders;
  const char *text;
  formula_step *steps;
  const char **variables;
  size_t step_count, variable_count;
  program columns;
  uniform *uniforms;
};

cov_status formula_check_size(size_t count, cov_error *error);

typedef node_id node_maker(graph *g, operation op, node_id x, node_id y, void *context);

/* Makes each operation in its fastest form, and needs no context. */
node_maker formula_plain_node;

/* Adds the steps to a graph that has a node for each variable, and gives the result's node. */
node_id formula_build(const cov_formula *formula, graph *g, const node_id *variables,
                      node_maker *make, void *context);

/* For SCOPED. */
void formula_release(cov_formula **formula);

#endif
