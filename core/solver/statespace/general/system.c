#include "solver/statespace/general/system.h"

#include "kernel/functional/mix.h"

#include <string.h>

/* ---- Tables ---- */

/* Waves come in the order 1, cos z, sin z, cos 2z, ... */
static size_t harmonic_of(size_t wave) { return (wave + 1) / 2; }

static cov_status too_many_states(cov_error *error) {
  return FAIL(error, COV_INVALID, "the kernel needs more than %d states", MOST_GENERAL_STATES);
}

static cov_status size_table(const covariance *cov, const part *p, double *weights, table *t,
                             cov_error *error) {
  const leaf *l = p->leaf;
  *t = (table){t->first, 0, 1};
  if (p->loading == MIXTURE) t->count = 2 * l->setup.levels;
  if (p->loading == LEVELS) {
    t->members = leaf_levels(l);
    t->count = t->members * t->members;
    if (t->members > MOST_GENERAL_STATES) return too_many_states(error);
  }
  if (p->loading != HARMONICS) return COV_OK;
  double values[l->slot_count + 1];
  cov_setup setup = leaf_setup(cov, l, NO_PARAM, 0, values);
  const char *fault = find_harmonics(l->def, &setup, weights, &t->count);
  if (fault) return FAIL(error, COV_INVALID, "the modes of %s are faulty: %s", l->def->name, fault);
  t->members = 2 * t->count - 1;
  if (t->count < COV_MOST_HARMONICS) return COV_OK;
  return FAIL(error, COV_INVALID, "%s needs more than %d harmonics for so sharp a pattern",
              l->label, COV_MOST_HARMONICS - 1);
}

/* Evaluates a kernel on levels at every pair of them, a batch at a time. */
typedef struct level_pairs {
  const leaf *leaf;
  size_t levels, first, count; /* the batch's pairs, by rows */
  cov_batch batch;
  cov_row *rows;
} level_pairs;

static level_pairs pairs_of(const leaf *l, bool gradient, arena *memory) {
  size_t work = l->def->work_rows + NUMERIC_ROWS + l->slot_count / COV_BATCH;
  cov_row *rows = NEW(memory, cov_row, 4 + l->slot_count + work);
  if (!rows) return (level_pairs){0};
  cov_batch batch = {.a = (const cov_row *)rows,
                     .b = (const cov_row *)rows + 1,
                     .value = rows[2],
                     .gradient = gradient && l->def->flags & COV_GIVES_GRADIENT,
                     .slope = rows[3],
                     .dp = rows + 4,
                     .work = rows + 4 + l->slot_count};
  return (level_pairs){l, leaf_levels(l), .batch = batch, .rows = rows};
}

static bool next_pairs(level_pairs *p) {
  p->first += p->count;
  p->count = smaller(COV_BATCH, p->levels * p->levels - p->first);
  if (p->count == 0) return false;
  p->batch.count = padded(p->count);
  for (size_t j = 0; j < p->batch.count; j++) {
    size_t pair = p->first + smaller(j, p->count - 1), row = pair / p->levels;
    p->rows[0][j] = (double)(row + 1);
    p->rows[1][j] = (double)(pair % p->levels + 1);
  }
  p->leaf->def->evaluate(&p->leaf->setup, &p->batch);
  return true;
}

static cov_status find_tables(linear_system *s, const covariance *cov, arena *memory,
                              cov_error *error) {
  const form *f = &s->form;
  double *values[MOST_PARTS], weights[COV_MOST_HARMONICS];
  s->number_count = (f->part_count + 1) * FIELDS;
  for (size_t i = 0; i < f->part_count; i++) {
    const part *p = &f->parts[i];
    table *t = &s->tables[i];
    t->first = s->number_count;
    TRY(size_table(cov, p, weights, t, error));
    s->number_count += t->count;
    values[i] =
        p->loading == HARMONICS ? arena_copy(memory, weights, t->count, sizeof *weights) : NULL;
  }
  s->numbers = NUMBERS(memory, s->number_count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < f->part_count; i++) {
    const part *p = &f->parts[i];
    double *out = s->numbers + s->tables[i].first;
    if (values[i]) memcpy(out, values[i], s->tables[i].count * sizeof *out);
    if (p->loading == MIXTURE)
      memcpy(out, p->leaf->p + MIX_WEIGHTS, s->tables[i].count * sizeof *out);
    if (p->loading != LEVELS) continue;
    for (level_pairs some = pairs_of(p->leaf, false, memory); next_pairs(&some);)
      memcpy(out + some.first, some.batch.value, some.count * sizeof *out);
  }
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* ---- Groups ---- */

/* Lists the combinations of the loadings' members. Of a product of several series of harmonics,
 * it leaves out those that are each so weak that all together are negligible. */
typedef struct listing {
  const linear_system *system;
  group *group;
  double least, totals[MOST_FACTORS];
  size_t members[MOST_FACTORS], room;
} listing;

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_FACTORS deep */
static void list_copies(listing *l, size_t depth, double share) {
  group *g = l->group;
  if (share < l->least || g->copies > l->room) return;
  if (depth == g->loading_count) {
    if (g->members) memcpy(g->members + g->copies * depth, l->members, depth * sizeof(size_t));
    g->copies++;
    return;
  }
  const table *t = &l->system->tables[g->loadings[depth]];
  for (size_t member = 0; member < t->members; member++) {
    double total = l->totals[depth];
    l->members[depth] = member;
    list_copies(l, depth + 1,
                total > 0 ? share * l->system->numbers[t->first + harmonic_of(member)] / total
                          : share);
  }
}

static cov_status find_copies(const linear_system *s, group *g, arena *memory, cov_error *error) {
  listing l = {s, g, NEGLIGIBLE_SHARE, .room = (MOST_GENERAL_STATES - s->size) / g->chain.size};
  size_t periodic = 0;
  for (size_t i = 0; i < g->loading_count; i++) {
    const table *t = &s->tables[g->loadings[i]];
    if (s->form.parts[g->loadings[i]].loading != HARMONICS) continue;
    for (size_t k = 0; k < t->count; k++) l.totals[i] += s->numbers[t->first + k];
    l.least /= (double)t->count;
    periodic++;
  }
  if (periodic < 2) l.least = 0;
  list_copies(&l, 0, 1);
  if (g->copies > l.room) return too_many_states(error);
  g->members = NEW(memory, size_t, g->copies * g->loading_count);
  if (!g->members) return OUT_OF_MEMORY(error);
  g->copies = 0;
  list_copies(&l, 0, 1);
  return COV_OK;
}

static size_t highest_order(const cov_mode *m) {
  if (m->kind == COV_MODE_MATERN) return m->order - 1;
  if (m->kind == COV_MODE_OSCILLATOR && m->damping > 0) return 1;
  return m->kind == COV_MODE_WALK ? 0 : ORDERS - 1;
}

/* A block with nothing that moves has for its chain the constant `still`. */
static void split_block(const form *f, const block *b, size_t still, group *g) {
  *g = (group){*b, {b->term, 0, b->size}, .highest_order = ORDERS - 1};
  for (size_t i = 0; i < b->count; i++) {
    const part *p = &f->parts[b->parts[i]];
    if (p->loading) {
      g->loadings[g->loading_count++] = b->parts[i];
    } else if (p->mode.is.kind != COV_MODE_CONSTANT) {
      g->chain.parts[g->chain.count++] = b->parts[i];
      g->highest_order = smaller(g->highest_order, highest_order(&p->mode.is));
    }
  }
  if (g->chain.count == 0) g->chain.parts[g->chain.count++] = (unsigned char)still;
}

static void measure(linear_system *s) {
  const group *last = &s->groups[s->group_count - 1];
  s->size = last->first + last->copies * last->chain.size;
  s->width = padded(s->size);
  s->reach = last->chain.size - 1;
}

cov_status system_find(linear_system *s, const covariance *cov, bool lasting, arena *memory,
                       cov_error *error) {
  form *f = &s->form;
  TRY(form_find_general(f, cov, lasting, error));
  TRY(find_tables(s, cov, memory, error));
  f->parts[f->part_count] = (part){{{COV_MODE_CONSTANT, .variance = 1}}};
  memset(s->matern, 0, sizeof s->matern);
  s->groups = NEW(memory, group, f->block_count);
  if (!s->groups) return OUT_OF_MEMORY(error);
  for (s->size = s->group_count = 0; s->group_count < f->block_count; measure(s)) {
    group *g = &s->groups[s->group_count];
    split_block(f, &f->blocks[s->group_count++], f->part_count, g);
    g->first = s->size;
    TRY(find_copies(s, g, memory, error));
  }
  return COV_OK;
}

void system_isolate(const linear_system *s, size_t index, linear_system *alone, arena *memory) {
  *alone = *s;
  alone->numbers = arena_copy(memory, s->numbers, s->number_count, sizeof *s->numbers);
  alone->groups = arena_copy(memory, &s->groups[index], 1, sizeof *s->groups);
  if (memory->failed) return;
  alone->group_count = 1;
  alone->groups->first = 0;
  alone->groups->couplings = NULL;
  alone->groups->readers = NULL;
  measure(alone);
  system_tune(alone, memory);
}

/* ---- Couplings ---- */

static const size_t NO_NUMBER = SIZE_MAX;

/* The number that one loading brings to the product that is an entry of W, if it brings any. */
static size_t coupling_number(const linear_system *s, const group *g, coupling c, size_t i) {
  const table *t = &s->tables[g->loadings[i]];
  size_t a = g->members[c.copy * g->loading_count + i],
         b = g->members[c.other * g->loading_count + i];
  switch (s->form.parts[g->loadings[i]].loading) {
  case HARMONICS: return t->first + harmonic_of(a);
  case LEVELS: return t->first + a * t->members + b;
  default: return NO_NUMBER;
  }
}

static double coupling_product(const linear_system *s, const group *g, coupling c, size_t except) {
  double product = 1;
  for (size_t i = 0; i < g->loading_count; i++) {
    size_t number = coupling_number(s, g, c, i);
    if (i != except && number != NO_NUMBER) product *= s->numbers[number];
  }
  return product;
}

/* Different waves are independent. */
static bool are_coupled(const linear_system *s, const group *g, size_t a, size_t b) {
  for (size_t i = 0; i < g->loading_count; i++)
    if (s->form.parts[g->loadings[i]].loading != LEVELS &&
        g->members[a * g->loading_count + i] != g->members[b * g->loading_count + i])
      return false;
  return true;
}

static void list_couplings(const linear_system *s, group *g, arena *memory) {
  size_t partners = 1;
  for (size_t i = 0; i < g->loading_count; i++)
    if (s->form.parts[g->loadings[i]].loading == LEVELS)
      partners *= s->tables[g->loadings[i]].members;
  g->couplings = NEW(memory, coupling, g->copies * partners);
  g->coupling_count = 0;
  for (size_t a = 0; g->couplings && a < g->copies; a++)
    for (size_t b = partners > 1 ? 0 : a; b < (partners > 1 ? g->copies : a + 1); b++)
      if (are_coupled(s, g, a, b)) g->couplings[g->coupling_count++] = (coupling){a, b};
}

void add_coupling_slopes(const linear_system *s, const group *g, const double *by_value,
                         double *by_number) {
  double variance = block_variance(&s->form, &g->whole, SIZE_MAX), by_variance = 0;
  for (size_t k = 0; k < g->coupling_count; k++) {
    coupling c = g->couplings[k];
    by_variance += by_value[k] * coupling_product(s, g, c, SIZE_MAX);
    for (size_t i = 0; i < g->loading_count; i++) {
      size_t number = coupling_number(s, g, c, i);
      if (number != NO_NUMBER)
        by_number[number] += by_value[k] * variance * coupling_product(s, g, c, i);
    }
  }
  for (size_t i = 0; i < g->whole.count; i++)
    by_number[number_of(g->whole.parts[i], BY_VARIANCE)] +=
        by_variance * block_variance(&s->form, &g->whole, i);
}

/* ---- Reading derivatives from a chain ---- */

/* The weight of one of a mode's states in a derivative of its value. */
static double mode_reader(const cov_mode *m, size_t order, size_t state) {
  if (m->kind == COV_MODE_OSCILLATOR && order == 2) return state == 0 ? -square(m->rate) : 0;
  if (state != order) return 0;
  return m->kind == COV_MODE_LINE ? 1 : pow(m->rate, (double)order);
}

/* By Leibniz's rule over the modes, or with `varied`, its slope by that one's log rate. */
static void find_reader(const linear_system *s, const block *chain, size_t varied, double *out) {
  for (size_t state = 0; state < chain->size; state++) {
    double so_far[ORDERS] = {1};
    for (size_t i = chain->count, rest = state; i-- > 0;) {
      const cov_mode *m = &s->form.parts[chain->parts[i]].mode.is;
      double own[ORDERS];
      for (size_t order = 0; order < ORDERS; order++)
        own[order] =
            mode_reader(m, order, rest % mode_states(m)) * (i == varied ? (double)order : 1);
      multiply_derivatives_by(so_far, own);
      rest /= mode_states(m);
    }
    for (size_t order = 0; order < ORDERS; order++)
      out[order * chain->size + state] = so_far[order];
  }
}

void system_tune(linear_system *s, arena *memory) {
  form *f = &s->form;
  for (size_t i = 0; i <= f->part_count; i++)
    if (!f->parts[i].loading) mode_prepare(&f->parts[i].mode, s->matern, memory);
  for (group *g = s->groups; g < s->groups + s->group_count; g++) {
    size_t each = ORDERS * g->chain.size;
    if (!g->couplings) list_couplings(s, g, memory);
    if (!g->readers) g->readers = NUMBERS(memory, (1 + g->chain.count) * each);
    if (memory->failed) return;
    double variance = block_variance(f, &g->whole, SIZE_MAX);
    for (coupling *c = g->couplings; c < g->couplings + g->coupling_count; c++)
      c->value = variance * coupling_product(s, g, *c, SIZE_MAX);
    find_reader(s, &g->chain, SIZE_MAX, g->readers);
    for (size_t i = 0; i < g->chain.count; i++)
      find_reader(s, &g->chain, i, g->readers + (1 + i) * each);
  }
}

/* ---- From numbers to parameters ---- */

typedef struct linker {
  const covariance *cov;
  const leaf *leaf;
  table table;
  size_t varied; /* in the leaf's p */
  number_slopes *found;
  size_t room;
  arena *memory;
} linker;

static void add_slope(linker *k, size_t number, size_t param, double slope) {
  number_slopes *found = k->found;
  if (slope == 0 || k->memory->failed) return;
  if (found->count == k->room) {
    number_slope *longer = NEW(k->memory, number_slope, k->room = 2 * k->room + 64);
    if (!longer) return;
    if (found->count) memcpy(longer, found->list, found->count * sizeof *longer);
    found->list = longer;
  }
  found->list[found->count++] = (number_slope){number, param, slope};
  found->varies[number] = true;
}

static cov_status vary_harmonics(void *context, double x, size_t place, double *values) {
  (void)place;
  const linker *k = context;
  double p[k->leaf->slot_count + 1], weights[COV_MOST_HARMONICS] = {0};
  cov_setup setup = leaf_setup(k->cov, k->leaf, k->varied, x, p);
  k->leaf->def->harmonics(&setup, weights);
  memcpy(values, weights, k->table.count * sizeof *values);
  return COV_OK;
}

static void link_harmonics(linker *k, const double *weights) {
  double slopes[COV_MOST_HARMONICS], work[5 * COV_MOST_HARMONICS];
  for (k->varied = 0; k->varied < k->leaf->slot_count; k->varied++) {
    size_t param = k->leaf->slots[k->varied];
    if (!is_free(k->cov, param)) continue;
    leaf_slopes(
        k->cov, k->leaf, k->varied,
        (differences){vary_harmonics, k, .at_x = weights, .count = k->table.count, .work = work},
        slopes);
    for (size_t i = 0; i < k->table.count; i++) add_slope(k, k->table.first + i, param, slopes[i]);
  }
}

static void link_levels(linker *k, evaluator *e) {
  const leaf *l = k->leaf;
  for (level_pairs some = pairs_of(l, true, k->memory); next_pairs(&some);) {
    const cov_batch *batch = &some.batch;
    if (!batch->gradient) leaf_differentiate(k->cov, l, batch, batch->work + l->def->work_rows, e);
    for (size_t slot = 0; slot < l->slot_count; slot++)
      for (size_t j = 0; j < some.count && is_free(k->cov, l->slots[slot]); j++)
        add_slope(k, k->table.first + some.first + j, l->slots[slot], batch->dp[slot][j]);
  }
}

cov_status system_link(linear_system *s, const covariance *cov, evaluator *e, arena *memory,
                       number_slopes *found, cov_error *error) {
  links fields;
  TRY(form_link(&s->form, cov, memory, &fields, error));
  *found = (number_slopes){.varies = NEW(memory, bool, s->number_count)};
  linker k = {cov, .found = found, .memory = memory};
  for (const dependence *d = fields.list; d < fields.list + fields.count; d++)
    add_slope(&k, number_of(d->part, d->field), d->param, d->slope);
  for (size_t i = 0; i < s->form.part_count; i++) {
    const part *p = &s->form.parts[i];
    k.leaf = p->leaf;
    k.table = s->tables[i];
    if (p->loading == HARMONICS) link_harmonics(&k, s->numbers + k.table.first);
    if (p->loading == LEVELS) link_levels(&k, e);
    for (size_t j = 0; p->loading == MIXTURE && j < k.table.count; j++)
      if (is_free(cov, p->leaf->slots[MIX_WEIGHTS + j]))
        add_slope(&k, k.table.first + j, p->leaf->slots[MIX_WEIGHTS + j], 1);
  }
  return evaluator_finish(cov, e) && !memory->failed ? COV_OK : OUT_OF_MEMORY(error);
}
