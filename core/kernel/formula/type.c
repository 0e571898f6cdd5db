/* Makes a kernel type from a formula. */
#include "kernel/formula/type.h"

#include "formula/derivative.h"
#include "formula/limit.h"

#include <stdlib.h>
#include <string.h>

enum { NODES_PER_STEP = 100, SPARE_NODES = 5000, HIGHEST_COORDINATE = 1000000 };

static void release(void *kernel) {
  cov_formula_free(((formula_kernel *)kernel)->formula);
  arena_free(&((formula_kernel *)kernel)->memory);
}

static bool is_coordinate(const char *name, source *from) {
  if ((name[0] != 'a' && name[0] != 'b') || name[1] != '[' || name[2] < '1' || name[2] > '9')
    return false;
  char *end = NULL;
  *from = (source){name[0] == 'a' ? FROM_A : FROM_B, strtoul(name + 2, &end, 10) - 1};
  return from->index < HIGHEST_COORDINATE && strcmp(end, "]") == 0;
}

bool formula_input(const char *name, source *from) {
  *from = (source){strcmp(name, "r") == 0 ? FROM_DISTANCE : FROM_DOT};
  return from->kind == FROM_DISTANCE || strcmp(name, "dot") == 0 || is_coordinate(name, from);
}

/* Finds each variable's source, and with them the kernel's structure. */
static cov_status bind(formula_kernel *kernel, cov_kernel_def *def, cov_error *error) {
  for (size_t i = 0; i < kernel->formula->variable_count; i++) {
    const char *name = kernel->formula->variables[i];
    source *from = &kernel->sources[i];
    if (formula_input(name, from)) {
      if (from->kind != FROM_DISTANCE) def->flags &= ~(unsigned)(COV_STATIONARY | COV_ISOTROPIC);
      if (from->index >= def->min_inputs) def->min_inputs = from->index + 1;
      continue;
    }
    size_t k = 0;
    while (k < def->param_count && strcmp(def->params[k].name, name) != 0) k++;
    if (k == def->param_count)
      return FAIL(
          error, COV_INVALID,
          "the formula of '%s' uses '%.70s', which is not r, dot, a[i], b[i] or a parameter",
          def->name, name);
    *from = (source){FROM_PARAM, k};
  }
  return COV_OK;
}

/* A formula with jumps must keep its rounding: 49 * (1 / 49) is less than 1, which floor shows. */
static bool has_jumps(const cov_formula *formula) {
  for (size_t i = 0; i < formula->step_count; i++) {
    operation op = formula->steps[i].op;
    if (op == OP_STEP || op == OP_SIGN || op == OP_FLOOR || op == OP_CEIL || op == OP_MODULO)
      return true;
  }
  return false;
}

/* A value near the start but not round, so that nothing cancels by chance, as p - 1 would. */
static double typical(const cov_param_def *param, size_t index) {
  double max = param->min == 0 && param->max == 0 ? INFINITY : param->max;
  double room = (max > param->initial ? max : param->min) - param->initial;
  double size = param->initial == 0 ? 1 : fabs(param->initial);
  return param->initial + copysign(fmin(fabs(room), size), room) / (100 + M_PI * (double)index);
}

/* Builds the value in `results[0]`, with the nodes of the parameters after it. The graph's own
 * values are those of two points that lie `gap` apart along each input. */
static cov_status build(const formula_kernel *kernel, const cov_kernel_def *def, double gap,
                        graph *g, node_id *results, arena *memory, cov_error *error) {
  const cov_formula *formula = kernel->formula;
  node_id *variables = NEW(memory, node_id, formula->variable_count), r = NODE_ZERO;
  TRY(graph_start(g, NODES_PER_STEP * formula->step_count + SPARE_NODES, memory, error));
  g->zero_wins = true;
  g->regroup = !has_jumps(formula);
  for (size_t i = 0; i < formula->variable_count; i++) {
    source from = kernel->sources[i];
    double coordinate = M_LN2 / (1 + (double)from.index);
    double value = from.kind == FROM_PARAM      ? typical(&def->params[from.index], from.index)
                   : from.kind == FROM_DISTANCE ? gap
                   : from.kind == FROM_B        ? coordinate + gap
                                                : coordinate;
    variables[i] = graph_variable(g, i, from.kind != FROM_PARAM, value);
    if (from.kind == FROM_DISTANCE) r = variables[i];
    if (from.kind == FROM_PARAM) results[1 + from.index] = variables[i];
  }
  limits l;
  TRY(limits_start(&l, g, r, memory, error));
  results[0] = formula_build(formula, g, variables, limits_node, &l);
  return COV_OK;
}

static cov_status compile(formula_kernel *kernel, const cov_kernel_def *def, cov_error *error) {
  SCRATCH(scratch);
  graph g, apart;
  size_t count = def->param_count;
  node_id *results = NEW(&scratch, node_id, 1 + count);
  if (!results) return OUT_OF_MEMORY(error);
  TRY(build(kernel, def, 1e-3, &apart, results, &scratch, error));
  bool finite_apart = isfinite(apart.nodes[results[0]].value);
  TRY(build(kernel, def, 0, &g, results, &scratch, error));
  if ((finite_apart || def->flags & COV_STATIONARY) && !isfinite(g.nodes[results[0]].value))
    return FAIL(error, COV_INVALID,
                "the formula of '%s' has no finite value where the two points are equal (r = 0), "
                "near its starting values; write it so that it has one, for example with sinc(x) "
                "for sin(x) / x",
                def->name);
  for (size_t k = 0; k < count; k++)
    if (results[1 + k] == NODE_ZERO)
      return FAIL(error, COV_INVALID, "the formula of '%s' does not use its parameter '%.70s'",
                  def->name, def->params[k].name);
  TRY(derivative_gradient(&g, results[0], results + 1, count, results + 1, error));
  return program_compile(&kernel->pairs, &g, kernel->formula->variable_count, results, 1 + count,
                         &kernel->memory, error);
}

/* Copies what the declaration points to, and completes it. */
static cov_status declare(formula_kernel *kernel, cov_kernel_def *def, cov_error *error) {
  arena *memory = &kernel->memory;
  cov_param_def *params = NEW(memory, cov_param_def, def->param_count);
  if (!params) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < def->param_count; k++) {
    params[k] = def->params[k];
    if (!params[k].name || params[k].flags & COV_PER_INPUT)
      return FAIL(error, COV_INVALID, "each parameter of a formula is one number, with a name");
    params[k].name = arena_string(memory, params[k].name);
    params[k].summary = arena_string(memory, params[k].summary);
  }
  def->params = params;
  def->name = arena_string(memory, def->name);
  kernel->sources = NEW(memory, source, kernel->formula->variable_count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(bind(kernel, def, error));
  if (def->max_inputs && def->max_inputs < def->min_inputs)
    return FAIL(error, COV_INVALID, "the formula of '%s' uses input %zu, but its max_inputs is %zu",
                def->name, def->min_inputs, def->max_inputs);
  TRY(compile(kernel, def, error));
  def->work_rows = kernel->pairs.rows;
  return COV_OK;
}

cov_status cov_formula_type_new(const char *name, const cov_formula *formula,
                                const cov_param_def *params, size_t param_count, size_t max_inputs,
                                cov_type **type, cov_error *error) {
  if (!name || (param_count && !params))
    return FAIL(error, COV_INVALID, "a formula kernel needs a name and its list of parameters");
  arena memory = {0};
  formula_kernel *kernel = NEW(&memory, formula_kernel, 1);
  if (!kernel) return OUT_OF_MEMORY(error);
  *kernel = (formula_kernel){memory, cov_formula_retain(formula), .param_count = param_count};
  cov_kernel_def def = {.name = name,
                        .summary = formula->text,
                        .form = COV_PAIR,
                        .flags = COV_GIVES_GRADIENT | COV_STATIONARY | COV_ISOTROPIC,
                        .params = params,
                        .param_count = param_count,
                        .evaluate = formula_kernel_evaluate,
                        .max_inputs = max_inputs,
                        .prepare = formula_kernel_prepare,
                        .release = free,
                        .smoothness = formula_kernel_smoothness,
                        .derivative = formula_kernel_derivative,
                        .data = kernel};
  cov_status status = declare(kernel, &def, error);
  if (status == COV_OK) return cov_type_new(&def, release, kernel, type, error);
  release(kernel);
  return status;
}

const cov_formula *cov_type_formula(const cov_type *type) {
  const cov_kernel_def *def = cov_type_def(type);
  if (def->evaluate != formula_kernel_evaluate) return NULL;
  return ((const formula_kernel *)def->data)->formula;
}
