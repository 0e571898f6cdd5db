#include "formula/formula.h"

#include <string.h>

enum { NODES_PER_STEP = 16, STACK_NUMBERS = 2048 };

static size_t variable_index(cov_formula *f, const char *name) {
  for (size_t i = 0; i < f->variable_count; i++)
    if (f->variables[i] && strcmp(f->variables[i], name) == 0) return i;
  f->variables[f->variable_count] = arena_string(&f->memory, name);
  return f->variable_count++;
}

static cov_status add_step(cov_formula *f, const cov_step *given, cov_error *error) {
  size_t at = f->step_count++;
  formula_step *step = &f->steps[at];
  if (!operation_find(given->operation, &step->op))
    return FAIL(error, COV_INVALID, "step %zu of the formula has the unknown operation '%.40s'", at,
                given->operation ? given->operation : "");
  if (given->argument_count != operation_arity(step->op))
    return FAIL(error, COV_INVALID, "step %zu of the formula gives '%s' %zu arguments, not %zu", at,
                given->operation, given->argument_count, operation_arity(step->op));
  for (size_t k = 0; k < given->argument_count; k++) {
    step->in[k] = given->arguments[k];
    if (step->in[k] >= at)
      return FAIL(error, COV_INVALID, "step %zu of the formula must refer to earlier steps", at);
  }
  if (step->op == OP_NUMBER) {
    step->number = given->number;
    if (!isfinite(step->number))
      return FAIL(error, COV_INVALID, "step %zu of the formula is not a finite number", at);
  }
  if (step->op == OP_VARIABLE) {
    if (!given->variable || strlen(given->variable) > COV_FORMULA_LONGEST_TEXT)
      return FAIL(error, COV_INVALID, "step %zu of the formula has no valid variable name", at);
    step->in[0] = variable_index(f, given->variable);
  }
  return COV_OK;
}

node_id formula_build(const cov_formula *formula, graph *g, const node_id *variables,
                      node_maker *make, void *context) {
  node_id nodes[COV_FORMULA_MOST_STEPS] = {0}, last = NODE_ZERO;
  for (size_t i = 0; i < formula->step_count; i++) {
    const formula_step *step = &formula->steps[i];
    if (step->op == OP_NUMBER)
      last = graph_number(g, step->number);
    else if (step->op == OP_VARIABLE)
      last = variables[step->in[0]];
    else
      last = make(g, step->op, nodes[step->in[0]],
                  operation_arity(step->op) == 2 ? nodes[step->in[1]] : NODE_ZERO, context);
    nodes[i] = last;
  }
  return last;
}

node_id formula_plain_node(graph *g, operation op, node_id x, node_id y, void *context) {
  (void)context;
  return graph_binary(g, op, x, y);
}

static cov_status compile_for_columns(cov_formula *f, cov_error *error) {
  SCRATCH(scratch);
  graph g;
  node_id *variables = NEW(&scratch, node_id, f->variable_count);
  TRY(graph_start(&g, NODES_PER_STEP * f->step_count, &scratch, error));
  for (size_t i = 0; i < f->variable_count; i++) variables[i] = graph_variable(&g, i, true, 1);
  node_id result = formula_build(f, &g, variables, formula_plain_node, NULL);
  TRY(program_compile(&f->columns, &g, f->variable_count, &result, 1, &f->memory, error));
  f->uniforms = NEW(&f->memory, uniform, f->columns.uniforms);
  if (!f->uniforms) return OUT_OF_MEMORY(error);
  program_set_up(&f->columns, f->uniforms);
  return COV_OK;
}

cov_status formula_check_size(size_t count, cov_error *error) {
  if (count == 0 || count > COV_FORMULA_MOST_STEPS)
    return FAIL(error, COV_INVALID, "a formula has from 1 to %d steps, not %zu",
                COV_FORMULA_MOST_STEPS, count);
  return COV_OK;
}

cov_status cov_formula_new(const char *text, const cov_step *steps, size_t count,
                           cov_formula **formula, cov_error *error) {
  TRY(formula_check_size(count, error));
  if (!text || strlen(text) > COV_FORMULA_LONGEST_TEXT)
    return FAIL(error, COV_INVALID, "a formula needs a text of at most %d bytes",
                COV_FORMULA_LONGEST_TEXT);
  arena memory = {0};
  SCOPED(formula_release) cov_formula *made = NEW(&memory, cov_formula, 1);
  if (!made) return OUT_OF_MEMORY(error);
  *made = (cov_formula){.memory = memory, .holders = 1};
  made->text = arena_string(&made->memory, text);
  made->steps = NEW(&made->memory, formula_step, count);
  made->variables = NEW(&made->memory, const char *, count);
  if (made->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) TRY(add_step(made, &steps[i], error));
  TRY(compile_for_columns(made, error));
  *formula = cov_formula_retain(made);
  return COV_OK;
}

cov_formula *cov_formula_retain(const cov_formula *formula) {
  cov_formula *held = (cov_formula *)formula;
  if (held) held->holders++;
  return held;
}

void cov_formula_free(cov_formula *formula) {
  if (formula && --formula->holders == 0) arena_free(&formula->memory);
}

void formula_release(cov_formula **formula) { cov_formula_free(*formula); }

const char *cov_formula_text(const cov_formula *formula) { return formula->text; }

const char *cov_formula_variable(const cov_formula *formula, size_t index) {
  return index < formula->variable_count ? formula->variables[index] : NULL;
}

void cov_formula_evaluate(const cov_formula *formula, const double *const *columns, size_t rows,
                          double *out) {
  const program *p = &formula->columns;
  size_t stride = COV_LANES;
  while (stride < rows && 2 * stride * (p->rows + 1) <= STACK_NUMBERS) stride *= 2;
  _Alignas(sizeof(uniform)) double work[(p->rows + 1) * stride];
  frame f = {(const uniform *)formula->uniforms, work, stride};
  for (size_t start = 0; start < rows; start += stride) {
    size_t count = rows - start < stride ? rows - start : stride;
    /* Whole vectors only, since the scalar forms of exp and the like round differently. */
    f.count = (count + COV_LANES - 1) / COV_LANES * COV_LANES;
    for (size_t i = 0; i < formula->variable_count; i++) {
      double *row = memcpy(frame_row(&f, p->variables[i]), columns[i] + start, count * sizeof *row);
      for (size_t j = count; j < f.count; j++) row[j] = columns[i][start];
    }
    program_run(p, p->body_length, &f);
    operand result = frame_operand(&f, p->results[0]);
    for (size_t j = 0; j < count; j++) out[start + j] = result.numbers[result.uniform ? 0 : j];
  }
}
