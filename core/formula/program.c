#include "formula/program.h"

/* These stand for a node's last user where no result needs the node, or where it is a result. */
static const node_id UNUSED = 0, KEPT = UINT32_MAX;

typedef struct compiler {
  program *p;
  const graph *g;
  node_id *last_user;
  place *places;
  uint32_t *spare_rows;
  size_t spare_count;
} compiler;

/* Counts the instructions too. */
static size_t find_last_users(compiler *c, const node_id *results, size_t result_count) {
  size_t needed = 0;
  c->last_user[NODE_ZERO] = KEPT;
  for (size_t k = 0; k < result_count; k++) c->last_user[results[k]] = KEPT;
  for (node_id id = c->g->count; id-- > 0;) {
    const node *n = &c->g->nodes[id];
    if (c->last_user[id] == UNUSED) continue;
    needed++;
    for (size_t k = 0; k < operation_arity(n->op); k++)
      if (c->last_user[n->in[k]] == UNUSED) c->last_user[n->in[k]] = id;
  }
  return needed;
}

/* The row freed last is the likeliest to be in the cache. */
static place new_place(compiler *c, bool varies) {
  if (!varies) return (place){(uint32_t)c->p->uniforms++, false};
  return (place){c->spare_count ? c->spare_rows[--c->spare_count] : (uint32_t)c->p->rows++, true};
}

static void emit(compiler *c, node_id id) {
  const node *n = &c->g->nodes[id];
  instruction made = {.op = n->op, .number = n->value};
  for (size_t k = 0; k < MOST_ARGUMENTS; k++) {
    made.in[k] = c->places[n->in[k]];
    if (made.in[k].varies && c->last_user[n->in[k]] == id) {
      c->spare_rows[c->spare_count++] = made.in[k].index;
      c->last_user[n->in[k]] = UNUSED;
    }
  }
  made.out = c->places[id] = new_place(c, n->varies);
  if (n->varies)
    c->p->body[c->p->body_length++] = made;
  else
    c->p->setup[c->p->setup_length++] = made;
}

cov_status program_compile(program *p, const graph *g, size_t variable_count,
                           const node_id *results, size_t result_count, arena *memory,
                           cov_error *error) {
  if (g->full) return FAIL(error, COV_INVALID, "the formula is too intricate to compile");
  SCRATCH(scratch);
  compiler c = {p, g, NEW(&scratch, node_id, g->count), NEW(&scratch, place, g->count),
                NEW(&scratch, uint32_t, g->count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t needed = find_last_users(&c, results, result_count);
  *p = (program){.setup = NEW(memory, instruction, needed),
                 .body = NEW(memory, instruction, needed),
                 .variables = NEW(memory, place, variable_count),
                 .results = NEW(memory, place, result_count)};
  if (memory->failed) return OUT_OF_MEMORY(error);

  for (node_id id = 0; id < g->count; id++)
    if (g->nodes[id].op == OP_VARIABLE)
      p->variables[g->nodes[id].in[0]] = c.places[id] = new_place(&c, g->nodes[id].varies);
  for (node_id id = 0; id < g->count; id++) {
    if (g->nodes[id].op != OP_VARIABLE && c.last_user[id] != UNUSED) emit(&c, id);
    if (id == results[0]) p->first_length = p->body_length;
  }
  for (size_t k = 0; k < result_count; k++) p->results[k] = c.places[results[k]];
  return COV_OK;
}

void uniform_set(uniform lanes, double value) {
  for (size_t j = 0; j < COV_LANES; j++) lanes[j] = value;
}

static void execute(const instruction *step, const frame *f, double *out) {
  operand in[MOST_ARGUMENTS];
  for (size_t k = 0; k < MOST_ARGUMENTS; k++) in[k] = frame_operand(f, step->in[k]);
  operation_run(step->op, in, f->count, out);
}

void program_set_up(const program *p, uniform *uniforms) {
  frame f = {.uniforms = (const uniform *)uniforms, .count = COV_LANES};
  for (const instruction *step = p->setup; step < p->setup + p->setup_length; step++)
    if (step->op == OP_NUMBER)
      uniform_set(uniforms[step->out.index], step->number);
    else
      execute(step, &f, uniforms[step->out.index]);
}

void program_run(const program *p, size_t length, const frame *f) {
  for (size_t i = 0; i < length; i++) execute(&p->body[i], f, frame_row(f, p->body[i].out));
}
