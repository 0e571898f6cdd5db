#include "formula/rows.h"

#include "base/vector.h"
#include "formula/derivative.h"
#include "formula/formula.h"

#include <string.h>

enum { NODES_PER_STEP = 64 };

/* A program whose first variables are rows, and whose last are the parameters. */
typedef struct stage {
  program code;
  uniform *uniforms;
  size_t first_param;
} stage;

typedef struct row_programs {
  stage load, values, derivatives;
} row_programs;

typedef struct compiler {
  arena scratch;
  row_formulas *f;
  arena *memory;
  cov_error *error;
  graph whole;
  node_id *results; /* the outputs, then the features */
  bool *moves;      /* by node: it depends on a parameter */
  bool *needed;
} compiler;

static void compiler_release(compiler *c) { arena_free(&c->scratch); }

static cov_status finish(compiler *c, stage *s, const graph *g, size_t rows, const node_id *results,
                         size_t count) {
  TRY(program_compile(&s->code, g, rows + c->f->params, results, count, c->memory, c->error));
  s->first_param = rows;
  s->uniforms = NEW(c->memory, uniform, s->code.uniforms);
  return s->uniforms ? COV_OK : OUT_OF_MEMORY(c->error);
}

static void set_stage(const stage *s, size_t count, const double *values, const size_t *places) {
  for (size_t k = 0; k < count; k++)
    uniform_set(s->uniforms[s->code.variables[s->first_param + k].index],
                values[places ? places[k] : k]);
  program_set_up(&s->code, s->uniforms);
}

static cov_status add_output(compiler *c, const char *text, const char *const *names,
                             const node_id *variables, node_id *result) {
  SCOPED(formula_release) cov_formula *formula = NULL;
  TRY(cov_formula_parse(text, NULL, 0, NULL, &formula, c->error));
  node_id own[COV_FORMULA_MOST_STEPS];
  for (size_t i = 0; i < formula->variable_count; i++) {
    size_t k = 0;
    while (strcmp(names[k], formula->variables[i]) != 0) k++;
    own[i] = variables[k];
  }
  *result = formula_build(formula, &c->whole, own, formula_plain_node, NULL);
  return COV_OK;
}

/* The features are the largest parts that vary by row but do not move with the parameters. */
static void find_features(compiler *c) {
  const graph *g = &c->whole;
  for (node_id id = 0; id < g->count; id++) {
    const node *n = &g->nodes[id];
    c->moves[id] = n->op == OP_VARIABLE && !n->varies;
    for (size_t k = 0; k < operation_arity(n->op); k++) c->moves[id] |= c->moves[n->in[k]];
  }
  for (size_t i = 0; i < c->f->outputs; i++) c->needed[c->results[i]] = true;
  for (node_id id = g->count; id-- > 0;) {
    const node *n = &g->nodes[id];
    if (!c->needed[id]) continue;
    if (n->varies && !c->moves[id])
      c->results[c->f->outputs + c->f->features++] = id;
    else
      for (size_t k = 0; k < operation_arity(n->op); k++) c->needed[n->in[k]] = true;
  }
}

/* Copies what lies above the features to a graph that has them for its variables. */
static cov_status compile_above(compiler *c, stage *s, bool derivatives) {
  const row_formulas *f = c->f;
  size_t rows = f->features + (derivatives ? f->outputs : 0);
  graph g;
  node_id *copies = NEW(&c->scratch, node_id, c->whole.count);
  node_id *params = NEW(&c->scratch, node_id, f->params + f->outputs),
          *outputs = params + f->params;
  TRY(graph_start(&g, NODES_PER_STEP * (c->whole.count + f->outputs), &c->scratch, c->error));
  g.zero_wins = true;
  for (size_t i = 0; i < f->features; i++)
    copies[c->results[f->outputs + i]] = graph_variable(&g, i, true, 1);
  for (size_t k = 0; k < f->params; k++) params[k] = graph_variable(&g, rows + k, false, 1);
  for (node_id id = 0; id < c->whole.count; id++) {
    const node *n = &c->whole.nodes[id];
    if (!c->needed[id] || (n->varies && !c->moves[id])) continue;
    copies[id] = n->op == OP_NUMBER ? graph_number(&g, n->value)
                 : n->op == OP_VARIABLE
                     ? params[n->in[0] - f->inputs]
                     : graph_node(&g, n->op, copies[n->in[0]], copies[n->in[1]], copies[n->in[2]]);
  }
  for (size_t i = 0; i < f->outputs; i++) outputs[i] = copies[c->results[i]];
  if (!derivatives) return finish(c, s, &g, rows, outputs, f->outputs);
  node_id sum = NODE_ZERO;
  for (size_t i = 0; i < f->outputs; i++) {
    node_id weight = graph_variable(&g, f->features + i, true, 1);
    sum = graph_binary(&g, OP_ADD, sum, graph_binary(&g, OP_MULTIPLY, weight, outputs[i]));
  }
  TRY(derivative_gradient(&g, sum, params, f->params, params, c->error));
  return finish(c, s, &g, rows, params, larger(f->params, 1));
}

cov_status row_formulas_compile(row_formulas *f, const char *const *texts, const char *const *names,
                                const double *starts, arena *memory, cov_error *error) {
  SCOPED(compiler_release) compiler c = {.f = f, .memory = memory, .error = error};
  size_t variable_count = f->inputs + f->params, room = variable_count + 8;
  for (size_t i = 0; i < f->outputs; i++) room += NODES_PER_STEP / 4 * strlen(texts[i]);
  row_programs *p = f->programs = NEW(memory, row_programs, 1);
  node_id *variables = NEW(&c.scratch, node_id, variable_count);
  c.results = NEW(&c.scratch, node_id, f->outputs + room);
  c.moves = NEW(&c.scratch, bool, room);
  c.needed = NEW(&c.scratch, bool, room);
  TRY(graph_start(&c.whole, room, &c.scratch, error));
  if (!p) return OUT_OF_MEMORY(error);
  c.whole.zero_wins = true;
  for (size_t i = 0; i < variable_count; i++)
    variables[i] = graph_variable(&c.whole, i, i < f->inputs, 1);
  for (size_t i = 0; i < f->outputs; i++)
    TRY(add_output(&c, texts[i], names, variables, &c.results[i]));
  f->features = 0;
  find_features(&c);
  TRY(finish(&c, &p->load, &c.whole, f->inputs, c.results, f->outputs + f->features));
  set_stage(&p->load, f->params, starts, NULL);
  TRY(compile_above(&c, &p->values, false));
  TRY(compile_above(&c, &p->derivatives, true));
  f->work_rows = larger(p->values.code.rows, p->derivatives.code.rows);
  f->steps = f->features + p->values.code.body_length;
  return COV_OK;
}

static const double *result_of(const stage *s, const frame *at, size_t index, double *room) {
  operand result = frame_operand(at, s->code.results[index]);
  if (!result.uniform) return result.numbers;
  for (size_t j = 0; j < at->count; j++) room[j] = result.numbers[0];
  return room;
}

bool row_formulas_load(const row_formulas *f, const double *const *inputs, size_t rows,
                       double *const *out) {
  const stage *s = &f->programs->load;
  SCRATCH(scratch);
  cov_row *work = NEW(&scratch, cov_row, 1 + s->code.rows);
  if (!work) return false;
  for (size_t first = 0; first < rows; first += COV_BATCH) {
    size_t count = smaller(rows - first, COV_BATCH);
    frame at = {(const uniform *)s->uniforms, work[1], COV_BATCH, padded(count)};
    for (size_t i = 0; i < f->inputs; i++)
      memcpy(frame_row(&at, s->code.variables[i]), inputs[i] + first, count * sizeof(double));
    program_run(&s->code, s->code.body_length, &at);
    for (size_t i = 0; i < f->outputs + f->features; i++)
      if (out[i]) memcpy(out[i] + first, result_of(s, &at, i, work[0]), count * sizeof(double));
  }
  return true;
}

void row_formulas_set(const row_formulas *f, const double *values, const size_t *places) {
  set_stage(&f->programs->values, f->params, values, places);
  set_stage(&f->programs->derivatives, f->params, values, places);
}

static const stage *stage_of(row_run run) {
  return run.derivatives ? &run.formulas->programs->derivatives : &run.formulas->programs->values;
}

static frame frame_of(row_run run) {
  return (frame){(const uniform *)stage_of(run)->uniforms, run.work[0], COV_BATCH, run.count};
}

double *row_run_argument(row_run run, size_t index) {
  return run.work[stage_of(run)->code.variables[index].index];
}

void row_run_execute(row_run run) {
  frame at = frame_of(run);
  program_run(&stage_of(run)->code, stage_of(run)->code.body_length, &at);
}

const double *row_run_result(row_run run, size_t index, double *room) {
  frame at = frame_of(run);
  return result_of(stage_of(run), &at, index, room);
}
