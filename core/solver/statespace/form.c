#include "solver/statespace/form.h"

#include "kernel/functional/mix.h"

#include <float.h>
#include <string.h>

/* ---- The modes of one leaf ---- */

typedef struct mode_list {
  size_t count;
  cov_mode modes[COV_MOST_MODES];
} mode_list;

size_t leaf_levels(const leaf *l) {
  if (l->mapping) return 0; /* it then depends on more than its level */
  if (l->setup.levels || !l->def->domain) return l->setup.levels;
  cov_domain domain = l->def->domain(&l->setup);
  bool numbered = domain.integer && domain.min == 1 && domain.max < UINT32_MAX;
  return numbered && l->def->form == COV_PAIR ? (size_t)domain.max : 0;
}

/* Of a leaf that has no modes. */
static loading loading_of(const leaf *l) {
  if (leaf_is_mix(l) && l->along != NO_INPUT) return MIXTURE;
  if (l->def == &outer_product_def) return SCALE;
  if (l->def == &fade_in_def || l->def == &fade_out_def) return FADE;
  return leaf_levels(l) ? LEVELS : NO_LOADING;
}

cov_setup leaf_setup(const covariance *cov, const leaf *l, size_t varied, double x, double *p) {
  for (size_t k = 0; k < l->slot_count; k++)
    p[k] = k == varied ? x : l->slots[k] == NO_PARAM ? l->p[k] : cov->params->values[l->slots[k]];
  cov_setup setup = l->setup;
  setup.p = p;
  setup.state = NULL;
  return setup;
}

/* Asks for a leaf's modes, with entry `varied` of p, if there is one, replaced by x. */
static void ask_leaf(const covariance *cov, const leaf *l, size_t varied, double x,
                     mode_list *out) {
  double p[l->slot_count + 1];
  cov_setup setup = leaf_setup(cov, l, varied, x, p);
  *out = (mode_list){1};
  if (l->def->modes)
    out->count = l->def->modes(&setup, out->modes);
  else if (loading_of(l) == FADE && l->slot_count == 2)
    out->modes[0] = (cov_mode){COV_MODE_CONSTANT, .variance = 1, .origin = p[0], .rate = 1 / p[1]};
  else
    out->modes[0] = (cov_mode){COV_MODE_CONSTANT, .variance = 1};
}

static bool same_shape(const mode_list *a, const mode_list *b) {
  bool same = a->count == b->count;
  for (size_t i = 0; same && i < smaller(a->count, COV_MOST_MODES); i++)
    same = a->modes[i].kind == b->modes[i].kind && a->modes[i].order == b->modes[i].order &&
           a->modes[i].multiplies == b->modes[i].multiplies;
  return same;
}

static double scale_of(const cov_param_def *def, double value) {
  return def->min == 0 && value > 0 ? value : fmax(1, fabs(value));
}

static cov_status check_lasting(const covariance *cov, const leaf *l, const mode_list *here,
                                cov_error *error) {
  for (size_t k = 0; k < l->slot_count; k++) {
    if (!is_free(cov, l->slots[k])) continue;
    const cov_param_def *def = l->slot_defs[k];
    double x = cov->params->values[l->slots[k]], room = fmax(def->max - x, x - def->min);
    double step = 1e-3 * fmin(scale_of(def, x), room);
    mode_list near;
    ask_leaf(cov, l, k, def->max - x == room ? x + step : x - step, &near);
    if (near.count == 0 || !same_shape(here, &near))
      return FAIL(error, COV_INVALID, "%s has no state-space form while its %s is fitted",
                  l->def->name, def->name);
  }
  return COV_OK;
}

static cov_status find_modes(const covariance *cov, const leaf *l, bool lasting, mode_list *found,
                             cov_error *error) {
  ask_leaf(cov, l, NO_PARAM, 0, found);
  if (!l->def->modes) return COV_OK;
  if (lasting) TRY(check_lasting(cov, l, found, error));
  if (found->count == 0 && l->slot_count == 1)
    return FAIL(error, COV_INVALID, "%s has no state-space form at %s = %g", l->def->name,
                l->slot_defs[0]->name,
                l->slots[0] == NO_PARAM ? l->p[0] : cov->params->values[l->slots[0]]);
  if (found->count == 0)
    return FAIL(error, COV_INVALID, "%s has no state-space form with these parameters",
                l->def->name);
  const char *fault = modes_fault(l->def, found->modes, found->count);
  if (!fault) return COV_OK;
  return FAIL(error, COV_INVALID, "the modes of %s are faulty: %s", l->def->name, fault);
}

static double leaf_variance(const covariance *cov, const leaf *l) {
  return l->variance == NO_PARAM ? 1 : cov->params->values[l->variance];
}

/* ---- Multiplying out ---- */

typedef struct expansion {
  form *form;
  const covariance *cov;
  bool lasting;
  cov_error *error;
} expansion;

static cov_status too_large(const expansion *e) {
  return FAIL(e->error, COV_INVALID,
              "multiplied out, the kernel has more than %d terms or modes, or a product of more "
              "than %d states or %d factors",
              MOST_BLOCKS, MOST_STATES, MOST_FACTORS);
}

static cov_status multiply_block(const expansion *e, block *b, const block *by) {
  if (b->count + by->count > MOST_FACTORS || b->size * by->size > MOST_STATES) return too_large(e);
  memcpy(b->parts + b->count, by->parts, by->count);
  b->count += by->count;
  b->size *= by->size;
  return COV_OK;
}

static cov_status expand_leaf(const expansion *e, const leaf *l) {
  form *f = e->form;
  mode_list found;
  TRY(find_modes(e->cov, l, e->lasting, &found, e->error));
  for (size_t i = 0; i < found.count; i++) {
    cov_mode m = found.modes[i];
    if (f->part_count == MOST_PARTS || f->block_count == MOST_BLOCKS) return too_large(e);
    if (!m.multiplies) m.variance *= leaf_variance(e->cov, l);
    if (l->def->form == COV_PROFILE) m.rate /= e->cov->params->values[l->lengths[0]];
    m.rate = fmin(m.rate, DBL_MAX);
    loading by = l->def->modes ? NO_LOADING : loading_of(l);
    if (by == MIXTURE && l->along != f->column)
      return FAIL(e->error, COV_INVALID, "%s takes its slope along another input", l->label);
    if (m.kind == COV_MODE_PERIODIC) by = HARMONICS;
    if (m.kind == COV_MODE_LINE && l->columns[0] != f->column) by = SCALE;
    block alone = {l->term, .size = by ? 1 : mode_states(&m), 1, {(unsigned char)f->part_count}};
    f->parts[f->part_count++] = (part){{m}, l, i, .loading = by};
    if (m.multiplies)
      TRY(multiply_block(e, &f->blocks[f->block_count - 1], &alone));
    else
      f->blocks[f->block_count++] = alone;
  }
  return COV_OK;
}

static bool has_mixture(const form *f, const block *b) {
  bool any = false;
  for (size_t i = 0; i < b->count; i++) any |= f->parts[b->parts[i]].loading == MIXTURE;
  return any;
}

/* A block's mixture differentiates all its other factors, so none from outside may have a slope. */
static cov_status check_outside(const expansion *e, const block *mixed, const block *outside) {
  for (size_t i = 0; i < outside->count && has_mixture(e->form, mixed); i++) {
    const part *p = &e->form->parts[outside->parts[i]];
    bool flat = p->loading ? p->loading == LEVELS : p->mode.is.kind == COV_MODE_CONSTANT;
    if (!flat)
      return FAIL(e->error, COV_INVALID, "%s multiplies outputs that are already mixed",
                  p->leaf->label);
  }
  return COV_OK;
}

/* Appends the node's blocks. */
static cov_status expand(const expansion *e, const node *n) {
  form *f = e->form;
  if (n->kind == NODE_LEAF) return expand_leaf(e, n->leaf);
  size_t first = f->block_count, middle = first, count = 0;
  for (size_t i = 0; i < n->part_count; i++) {
    middle = f->block_count;
    TRY(expand(e, n->parts[i]));
  }
  if (n->kind == NODE_SUM) return COV_OK;
  block products[MOST_BLOCKS];
  for (size_t a = first; a < middle; a++)
    for (size_t b = middle; b < f->block_count; b++) {
      if (first + count == MOST_BLOCKS) return too_large(e);
      TRY(check_outside(e, &f->blocks[a], &f->blocks[b]));
      if (!node_is_mix(n)) TRY(check_outside(e, &f->blocks[b], &f->blocks[a]));
      products[count] = f->blocks[a];
      TRY(multiply_block(e, &products[count++], &f->blocks[b]));
    }
  memcpy(f->blocks + first, products, count * sizeof *products);
  f->block_count = first + count;
  return COV_OK;
}

/* Constants and lines can see any column: they need no order among the rows. */
static bool needs_time(const covariance *cov, const leaf *l) {
  mode_list found;
  ask_leaf(cov, l, NO_PARAM, 0, &found);
  for (size_t i = 0; i < smaller(found.count, COV_MOST_MODES); i++)
    if (found.modes[i].kind != COV_MODE_CONSTANT && found.modes[i].kind != COV_MODE_LINE)
      return true;
  return false;
}

static cov_status find_time(const covariance *cov, size_t *column, cov_error *error) {
  const leaf *timed = NULL;
  bool one_column = true;
  for (size_t i = 1; i < cov->leaf_count; i++)
    one_column &= cov->leaves[i]->columns[0] == cov->leaves[0]->columns[0];
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (l->setup.inputs != 1)
      return FAIL(error, COV_INVALID, "%s sees %zu inputs, and not one", l->def->name,
                  l->setup.inputs);
    if (!l->def->modes && !loading_of(l))
      return FAIL(error, COV_INVALID, "%s has no state-space form", l->def->name);
    if (!l->def->modes) continue;
    if (timed && (one_column || !needs_time(cov, l))) continue;
    if (timed && l->columns[0] != timed->columns[0] && needs_time(cov, timed))
      return FAIL(error, COV_INVALID, "%s and %s see different inputs", timed->label, l->label);
    timed = l;
  }
  if (!timed) return FAIL(error, COV_INVALID, "no kernel sees an input that could be time");
  *column = timed->columns[0];
  return COV_OK;
}

cov_status form_find_general(form *f, const covariance *cov, bool lasting, cov_error *error) {
  TRY(find_time(cov, &f->column, error));
  f->size = f->part_count = f->block_count = 0;
  expansion e = {f, cov, lasting, error};
  for (size_t i = 0; i < cov->term_count; i++) TRY(expand(&e, cov->terms[i]));
  for (size_t i = 1; i < f->block_count; i++)
    for (block *b = f->blocks + i; b > f->blocks && b->size < b[-1].size; b--) {
      block smaller_one = *b;
      *b = b[-1];
      b[-1] = smaller_one;
    }
  for (block *b = f->blocks; b < f->blocks + f->block_count; b++) {
    b->first = f->size;
    f->size += b->size;
  }
  return COV_OK;
}

cov_status form_find(form *f, const covariance *cov, bool lasting, cov_error *error) {
  TRY(form_find_general(f, cov, lasting, error));
  bool plain = f->size <= MOST_STATES;
  for (size_t i = 0; i < f->part_count; i++) plain &= !f->parts[i].loading;
  return plain ? COV_OK : FAIL(error, COV_INVALID, "the kernel needs the general filter");
}

double block_variance(const form *f, const block *b, size_t except) {
  double product = 1;
  for (size_t i = 0; i < b->count; i++)
    if (i != except) product *= f->parts[b->parts[i]].mode.is.variance;
  return product;
}

/* ---- From modes to parameters ---- */

typedef struct linker {
  form *form;
  const covariance *cov;
  links *found;
  size_t first_part, varied; /* of the present leaf, and the index in its p */
  mode_list modes;
} linker;

static bool has_field(const part *p, mode_field field) {
  const cov_mode *m = &p->mode.is;
  switch (field) {
  case BY_LOG_RATE:
    return p->loading == FADE || (m->kind != COV_MODE_CONSTANT && !mode_has_origin(m));
  case BY_DAMPING: return m->kind == COV_MODE_OSCILLATOR;
  case BY_ORIGIN: return p->loading == FADE || mode_has_origin(m);
  default: return true;
  }
}

static void add_link(linker *k, size_t number, mode_field field, size_t param, double slope) {
  part *p = &k->form->parts[k->first_part + number];
  if (slope == 0 || !is_free(k->cov, param) || !has_field(p, field)) return;
  p->varies[field] = true;
  k->found->list[k->found->count++] = (dependence){k->first_part + number, param, field, slope};
}

static void write_fields(const mode_list *list, size_t count, double *values) {
  for (const cov_mode *m = list->modes; m < list->modes + count; m++, values += FIELDS) {
    values[BY_VARIANCE] = m->variance;
    values[BY_LOG_RATE] = m->rate > 0 ? log(m->rate) : 0;
    values[BY_DAMPING] = m->damping;
    values[BY_ORIGIN] = m->origin;
  }
}

static cov_status vary_fields(void *context, double x, size_t place, double *values) {
  (void)place;
  const linker *k = context;
  mode_list near;
  ask_leaf(k->cov, k->form->parts[k->first_part].leaf, k->varied, x, &near);
  write_fields(&near, k->modes.count, values);
  return COV_OK;
}

void leaf_slopes(const covariance *cov, const leaf *l, size_t varied, differences of,
                 double *slopes) {
  const cov_param_def *def = l->slot_defs[varied];
  of.x = cov->params->values[l->slots[varied]];
  of.min = def->min, of.max = def->max, of.scale = scale_of(def, of.x);
  memset(slopes, 0, of.count * sizeof *slopes);
  differentiate(&of, slopes);
}

static void link_leaf(linker *k, const leaf *l) {
  const double *values = k->cov->params->values;
  ask_leaf(k->cov, l, NO_PARAM, 0, &k->modes);
  size_t count = k->modes.count;
  for (size_t i = 0; i < count; i++) {
    const cov_mode *m = &k->modes.modes[i];
    if (!m->multiplies) add_link(k, i, BY_VARIANCE, l->variance, m->variance);
    if (l->def->form == COV_PROFILE)
      add_link(k, i, BY_LOG_RATE, l->lengths[0], -1 / values[l->lengths[0]]);
  }
  if (!l->def->modes && loading_of(l) != FADE) return;
  enum { MOST = COV_MOST_MODES * FIELDS };
  double here[MOST], slopes[MOST], work[5 * MOST];
  write_fields(&k->modes, count, here);
  for (k->varied = 0; k->varied < l->slot_count; k->varied++) {
    size_t param = l->slots[k->varied];
    if (!is_free(k->cov, param)) continue;
    leaf_slopes(k->cov, l, k->varied,
                (differences){vary_fields, k, .at_x = here, .count = count * FIELDS, .work = work},
                slopes);
    for (size_t i = 0; i < count; i++) {
      if (!k->modes.modes[i].multiplies)
        slopes[i * FIELDS + BY_VARIANCE] *= leaf_variance(k->cov, l);
      for (mode_field field = 0; field < FIELDS; field++)
        add_link(k, i, field, param, slopes[i * FIELDS + field]);
    }
  }
}

cov_status form_link(form *f, const covariance *cov, arena *memory, links *found,
                     cov_error *error) {
  size_t most = 0;
  for (size_t i = 0; i < f->part_count; i++) most += 2 + FIELDS * f->parts[i].leaf->slot_count;
  *found = (links){NEW(memory, dependence, most)};
  if (!found->list) return OUT_OF_MEMORY(error);
  linker k = {f, cov, found};
  for (; k.first_part < f->part_count; k.first_part++)
    if (f->parts[k.first_part].number == 0) link_leaf(&k, f->parts[k.first_part].leaf);
  return COV_OK;
}
