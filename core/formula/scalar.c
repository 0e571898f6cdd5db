#include "formula/scalar.h"

#include "formula/derivative.h"
#include "formula/formula.h"

enum { NODES_PER_STEP = 64 };

struct scalar_formula {
  size_t count; /* of variables */
  program value, gradient;
};

cov_status scalar_compile(const cov_formula *formula, arena *memory,
                          const scalar_formula **compiled, cov_error *error) {
  SCRATCH(scratch);
  graph g;
  size_t count = formula->variable_count;
  scalar_formula *f = NEW(memory, scalar_formula, 1);
  node_id *results = NEW(&scratch, node_id, 1 + count), *variables = results + 1;
  if (!f || !results) return OUT_OF_MEMORY(error);
  TRY(graph_start(&g, NODES_PER_STEP * formula->step_count, &scratch, error));
  g.zero_wins = true;
  for (size_t i = 0; i < count; i++) variables[i] = graph_variable(&g, i, false, 1);
  results[0] = formula_build(formula, &g, variables, formula_plain_node, NULL);
  TRY(program_compile(&f->value, &g, count, results, 1, memory, error));
  TRY(derivative_gradient(&g, results[0], variables, count, variables, error));
  f->count = count;
  *compiled = f;
  return program_compile(&f->gradient, &g, count, results, 1 + count, memory, error);
}

double scalar_evaluate(const scalar_formula *f, const double *values, const size_t *places,
                       double *slopes) {
  const program *p = slopes ? &f->gradient : &f->value;
  _Alignas(sizeof(uniform)) uniform numbers[p->uniforms];
  for (size_t i = 0; i < f->count; i++)
    uniform_set(numbers[p->variables[i].index], values[places[i]]);
  program_set_up(p, numbers);
  for (size_t i = 0; slopes && i < f->count; i++) slopes[i] = numbers[p->results[1 + i].index][0];
  return numbers[p->results[0].index][0];
}
