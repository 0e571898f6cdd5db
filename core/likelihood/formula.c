/* A formula as a likelihood's declaration, with exact derivatives by f. */
#include "likelihood/formula.h"

#include "base/hash.h"
#include "formula/derivative.h"
#include "formula/formula.h"

enum { NODES_PER_STEP = 200, SPARE_NODES = 100, STACK_NUMBERS = 4096, MOST_PLACES = 500 };

/* Under a log or logit link, f is held to this, beyond which a formula would overflow. */
static const double FURTHEST_F = 300;

/* The graph's variables: these, and then the parameters. */
enum { Y, F, NOISE, DATUM, ROW_VARIABLES };

typedef struct compiled {
  arena memory;
  cov_formula *formula;
  size_t param_count;
  cov_link link;
  bool uses[ROW_VARIABLES];
  program density, constant, slopes;
} compiled;

/* ---- Running ---- */

COV_VECTOR static void load(const compiled *c, const program *p, const frame *at,
                            const cov_observations *batch, size_t first) {
  const double *columns[] = {batch->y, batch->f, batch->noise, batch->datum};
  size_t count = at->count & -(size_t)COV_LANES;
  for (size_t k = 0; k < ROW_VARIABLES; k++) {
    if (!c->uses[k]) continue;
    double low = -INFINITY, high = INFINITY, *row = frame_row(at, p->variables[k]);
    if (k == F && c->link >= COV_LOG_LINK) low = -FURTHEST_F, high = FURTHEST_F;
    /* The host has put the exposure into f already. */
    if (k == DATUM && c->link == COV_LOG_LINK) low = high = 1;
    const double *from = columns[k] + first;
    EACH (j, count) row[j] = from[j] > high ? high : from[j] < low ? low : from[j];
  }
}

static inline void run(const program *p, const cov_likelihood_setup *setup,
                       const cov_observations *batch, double *const *out, size_t results) {
  const compiled *c = setup->data;
  size_t stride = COV_LANES;
  while (stride < batch->count && 2 * stride * p->rows <= STACK_NUMBERS) stride *= 2;
  _Alignas(sizeof(uniform)) double work[p->rows * stride];
  _Alignas(sizeof(uniform)) uniform uniforms[p->uniforms];
  for (size_t k = 0; k < c->param_count; k++)
    uniform_set(uniforms[p->variables[ROW_VARIABLES + k].index], setup->p[k]);
  program_set_up(p, uniforms);
  frame at = {(const uniform *)uniforms, work, stride};
  for (size_t first = 0; first < batch->count; first += stride) {
    at.count = smaller(stride, batch->count - first);
    load(c, p, &at, batch, first);
    program_run(p, p->body_length, &at);
    for (size_t k = 0; k < results; k++) {
      operand result = frame_operand(&at, p->results[k]);
      for (size_t j = 0; j < at.count; j += COV_LANES)
        memcpy(out[k] + first + j, result.numbers + (result.uniform ? 0 : j), sizeof(uniform));
    }
  }
}

static void log_density(const cov_likelihood_setup *setup, const cov_observations *batch) {
  run(&((const compiled *)setup->data)->density, setup, batch, &batch->value, 1);
}

static void log_constant(const cov_likelihood_setup *setup, const cov_observations *batch) {
  run(&((const compiled *)setup->data)->constant, setup, batch, &batch->value, 1);
}

static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  run(&((const compiled *)setup->data)->slopes, setup, batch,
      (double *[]){batch->slope, batch->curvature}, 2);
}

/* ---- Compiling ---- */

static cov_status find_variable(const cov_likelihood_def *def, const char *name, size_t *index,
                                cov_error *error) {
  const char *own[] = {"y", "f", def->flags & COV_TAKES_NOISE ? "noise" : NULL, def->row_data};
  for (*index = 0; *index < ROW_VARIABLES + def->param_count; ++*index) {
    const char *known =
        *index < ROW_VARIABLES ? own[*index] : def->params[*index - ROW_VARIABLES].name;
    if (known && strcmp(known, name) == 0) return COV_OK;
  }
  return FAIL(error, COV_INVALID, "the formula of '%s' uses '%.70s', which it does not declare",
              def->name, name);
}

static node_id plain_node(graph *g, operation op, node_id x, node_id y, void *context) {
  (void)context;
  return graph_binary(g, op, x, y);
}

/* Sorts the terms of the outermost sum into those that depend on f, and the constant. */
static cov_status split(graph *g, node_id whole, node_id f, node_id *density, node_id *constant,
                        cov_error *error) {
  SCRATCH(scratch);
  bool *moves = NEW(&scratch, bool, g->count);
  double *times = NUMBERS(&scratch, g->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  moves[f] = true;
  for (node_id id = f + 1; id <= whole; id++)
    for (size_t k = 0; k < operation_arity(g->nodes[id].op); k++)
      moves[id] |= moves[g->nodes[id].in[k]];
  times[whole] = 1;
  node_id sums[2][2] = {{NODE_ZERO}}; /* by whether a term moves, and whether it is added */
  for (node_id id = whole; id > NODE_ZERO; id--) {
    node n = g->nodes[id];
    if (times[id] == 0) continue;
    if (moves[id] && (n.op == OP_ADD || n.op == OP_SUBTRACT)) {
      times[n.in[0]] += times[id];
      times[n.in[1]] += n.op == OP_ADD ? times[id] : -times[id];
      continue;
    }
    node_id *sum = &sums[moves[id]][times[id] > 0];
    node_id term = graph_binary(g, OP_MULTIPLY, graph_number(g, fabs(times[id])), id);
    *sum = graph_binary(g, OP_ADD, *sum, term);
  }
  *constant = graph_binary(g, OP_SUBTRACT, sums[false][true], sums[false][false]);
  *density = graph_binary(g, OP_SUBTRACT, sums[true][true], sums[true][false]);
  return COV_OK;
}

static cov_status compile(compiled *c, const cov_likelihood_def *def, cov_error *error) {
  SCRATCH(scratch);
  const cov_formula *formula = c->formula;
  size_t count = ROW_VARIABLES + def->param_count;
  graph g;
  node_id *own = NEW(&scratch, node_id, count),
          *used = NEW(&scratch, node_id, formula->variable_count);
  TRY(graph_start(&g, NODES_PER_STEP * formula->step_count + SPARE_NODES + count, &scratch, error));
  g.zero_wins = true;
  for (size_t k = 0; k < count; k++) own[k] = graph_variable(&g, k, k < ROW_VARIABLES, M_LN2);
  for (size_t i = 0, k; i < formula->variable_count; i++) {
    TRY(find_variable(def, formula->variables[i], &k, error));
    used[i] = own[k];
    if (k < ROW_VARIABLES) c->uses[k] = true;
  }
  node_id density, constant, derivatives[2];
  TRY(split(&g, formula_build(formula, &g, used, plain_node, NULL), own[F], &density, &constant,
            error));
  TRY(derivative_gradient(&g, density, &own[F], 1, &derivatives[0], error));
  TRY(derivative_gradient(&g, derivatives[0], &own[F], 1, &derivatives[1], error));
  derivatives[1] = graph_unary(&g, OP_NEGATE, derivatives[1]);
  TRY(program_compile(&c->density, &g, count, &density, 1, &c->memory, error));
  TRY(program_compile(&c->constant, &g, count, &constant, 1, &c->memory, error));
  TRY(program_compile(&c->slopes, &g, count, derivatives, 2, &c->memory, error));
  const program *all[] = {&c->density, &c->constant, &c->slopes};
  for (size_t k = 0; k < 3; k++)
    if (larger(all[k]->rows, all[k]->uniforms) > MOST_PLACES)
      return FAIL(error, COV_INVALID, "the formula is too intricate to compile");
  return COV_OK;
}

cov_status formula_likelihood_compile(const cov_formula *formula, cov_likelihood_def *def,
                                      cov_error *error) {
  arena memory = {0};
  compiled *c = NEW(&memory, compiled, 1);
  if (!c) return OUT_OF_MEMORY(error);
  *c = (compiled){memory, cov_formula_retain(formula), def->param_count, def->link};
  def->data = c;
  def->log_density = log_density;
  def->log_constant = log_constant;
  def->slopes = slopes;
  return compile(c, def, error);
}

void formula_likelihood_link(cov_likelihood_def *def, cov_link link) {
  ((compiled *)def->data)->link = def->link = link;
}

void formula_likelihood_release(cov_likelihood_def *def) {
  compiled *c = (compiled *)def->data;
  if (!c) return;
  cov_formula_free(c->formula);
  arena_free(&c->memory);
}

static uint64_t identify(const cov_formula *formula, const cov_likelihood_def *def) {
  uint64_t hash = hash_text(hash_text(HASH_START, def->name), formula->text);
  hash = hash_text(hash, def->row_data ? def->row_data : "");
  hash = hash_numbers(hash, (double[]){def->support, def->link, def->flags}, 3);
  for (const formula_step *s = formula->steps; s < formula->steps + formula->step_count; s++)
    hash = hash_numbers(hash, (double[]){s->op, (double)s->in[0], (double)s->in[1], s->number}, 4);
  for (size_t i = 0; i < formula->variable_count; i++)
    hash = hash_text(hash, formula->variables[i]);
  for (const cov_param_def *p = def->params; p < def->params + def->param_count; p++) {
    const double numbers[] = {p->initial, p->min,        p->max,       p->role,
                              p->flags,   p->search_min, p->search_max};
    hash = hash_numbers(hash_text(hash, p->name), numbers, sizeof numbers / sizeof *numbers);
  }
  return hash;
}

cov_status formula_family_new(const cov_formula *formula, cov_likelihood_def def,
                              cov_family *family, cov_error *error) {
  family_source from = {sizeof(cov_param_def), .identity = identify(formula, &def)};
  *family = family_identified(from.identity);
  if (*family != COV_NO_FAMILY) return COV_OK;
  SCOPED(formula_likelihood_release) cov_likelihood_def own = def;
  own.data = NULL;
  own.summary = formula->text;
  TRY(formula_likelihood_compile(formula, &own, error));
  TRY(family_declare(&own, from, family, error));
  /* Another thread may have come first. */
  if (def_of(family_ops(*family))->data == own.data) own.data = NULL;
  return COV_OK;
}

const cov_formula *cov_family_formula_of(cov_family family) {
  const likelihood_ops *ops = family_ops(family);
  if (!ops || !ops->hosted || def_of(ops)->log_density != log_density) return NULL;
  return ((const compiled *)def_of(ops)->data)->formula;
}
