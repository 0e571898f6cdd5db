/* From a kernel expression to nodes, leaves and named parameters. */
#include "kernel/covariance.h"
#include "kernel/evaluate.h"
#include "kernel/functional/mix.h"
#include "kernel/levels.h"
#include "kernel/mapping.h"

#include <string.h>
#include <strings.h>

typedef struct binder {
  covariance *cov;
  params *table;
  arena *memory;
  cov_error *error;
  cov_points rows;
  mapper maps;
} binder;

static bool is_text(view seen, size_t position) {
  return seen.variables && seen.variables[position].levels;
}

/* The columns that a function, or a kernel without dims, sees. A kernel on levels sees the text
 * columns if there are any, and everything else sees the numbers. */
static view by_default(binder *b, view seen, bool on_levels) {
  size_t texts = 0, count = 0;
  for (size_t i = 0; i < seen.count; i++) texts += is_text(seen, i);
  if (texts == 0) return seen;
  size_t *columns = NEW(b->memory, size_t, seen.count);
  double *sample = NUMBERS(b->memory, seen.count);
  for (size_t i = 0; columns && sample && i < seen.count; i++) {
    if (is_text(seen, i) != on_levels) continue;
    columns[count] = seen.columns[i];
    sample[count++] = seen.sample[i];
  }
  return (view){columns, count, NULL, sample};
}

/* The numbers of levels are arbitrary, so no length or other parameter can be measured on them. */
static bool takes_text(const cov_kernel_def *def) {
  return is_on_levels(def) || (def->form == COV_PAIR && def->param_count == 0);
}

static cov_status resolve_dim(binder *b, const leaf *l, view seen, cov_dim dim, size_t *position) {
  *position = dim.index;
  if (!dim.name && dim.index < seen.count) return COV_OK;
  if (!dim.name)
    return FAIL(b->error, COV_INVALID, "%s: dims has input %zu, but there %s only %zu", l->label,
                dim.index + 1, seen.count == 1 ? "is" : "are", seen.count);
  const char *names = "";
  *position = seen.count;
  for (size_t i = 0; seen.variables && i < seen.count; i++) {
    const char *name = seen.variables[i].name ? seen.variables[i].name : "";
    if (strcmp(name, dim.name) == 0 || (*position == seen.count && !strcasecmp(name, dim.name)))
      *position = i;
  }
  if (*position < seen.count) return COV_OK;
  for (size_t i = 0; seen.variables && names && i < smaller(seen.count, 20); i++)
    if (seen.variables[i].name)
      names = arena_format(b->memory, "%s%s%s", names, i ? ", " : "", seen.variables[i].name);
  return FAIL(b->error, COV_INVALID, "%s: dims names '%s', but the inputs %s%s", l->label, dim.name,
              names && *names ? "are " : "have no names; give its position", names ? names : "");
}

/* Periods, fitted positions and domains belong to single axes. The sphere's axes are arbitrary, so
 * a kernel that has any of those does not suit it. */
static bool suits_sphere(const cov_kernel_def *def) {
  for (size_t k = 0; def->form != COV_PROFILE && k < def->param_count; k++)
    if (def->params[k].role == COV_ROLE_PERIOD ||
        (def->params[k].role == COV_ROLE_POSITION && !(def->params[k].flags & COV_SETTING)))
      return false;
  return !def->domain && def->max_inputs >= GLOBE_AXES;
}

/* Puts the globe's three columns in the place of its two. `columns` has room for one more. */
static cov_status bind_sphere(binder *b, leaf *l, size_t *columns) {
  globe g = b->cov->globe;
  size_t count = l->setup.inputs, lon = count, lat = count;
  for (size_t i = 0; g.present && i < count; i++) {
    if (columns[i] == g.lon) lon = i;
    if (columns[i] == g.lat) lat = i;
  }
  if (lon == count) return COV_OK;
  if (lat == count)
    return FAIL(b->error, COV_INVALID,
                "%s: longitude alone is no place on the sphere; put latitude in dims too",
                l->label);
  if (!suits_sphere(l->def))
    return FAIL(b->error, COV_INVALID,
                "%s has no meaning on longitude and latitude; give it other inputs with dims",
                l->def->name);
  l->sphere = smaller(lon, lat);
  l->setup.inputs++;
  size_t second = larger(lon, lat), *after = columns + l->sphere + 1;
  memmove(columns + second + 2, columns + second + 1, (count - second - 1) * sizeof *columns);
  memmove(after + 2, after, (second - l->sphere - 1) * sizeof *columns);
  for (size_t i = 0; i < GLOBE_AXES; i++) columns[l->sphere + i] = b->cov->width + i;
  return COV_OK;
}

static cov_status check_inputs(binder *b, const leaf *l) {
  size_t inputs = l->setup.inputs;
  if (inputs > l->def->max_inputs)
    return FAIL(b->error, COV_INVALID,
                "%s is valid on at most %zu input%s, not %zu; choose with dims", l->def->name,
                l->def->max_inputs, l->def->max_inputs == 1 ? "" : "s", inputs);
  if (inputs < l->def->min_inputs)
    return FAIL(b->error, COV_INVALID, "%s needs at least %zu inputs, not %zu", l->def->name,
                l->def->min_inputs, inputs);
  if (!kernel_is_rotated(l->source)) return COV_OK;
  if (inputs < 2) return FAIL(b->error, COV_INVALID, "%s: an angle needs two inputs", l->label);
  if (l->sphere < 2)
    return FAIL(b->error, COV_INVALID,
                "%s: an angle needs a plane, and longitude and latitude are on a sphere", l->label);
  return COV_OK;
}

static cov_status bind_level_values(binder *b, const leaf *l, view seen, size_t position,
                                    size_t *index) {
  const level_values *found = level_values_of(
      &b->cov->level_values, *index, &seen.variables[position], &b->cov->columns, b->memory);
  if (b->memory->failed) return OUT_OF_MEMORY(b->error);
  if (!found)
    return FAIL(b->error, COV_INVALID,
                "%s needs numbers, but input %zu is text; leave it out of dims", l->label,
                position + 1);
  *index = found->column;
  return COV_OK;
}

static cov_status bind_columns(binder *b, leaf *l, view seen) {
  const cov_kernel_spec *spec = &l->source->spec;
  if (!spec->dims) {
    view usual = by_default(b, seen, is_on_levels(l->def));
    if (usual.count > 0 || !takes_text(l->def)) seen = usual;
  }
  size_t inputs = spec->dims ? spec->dim_count : seen.count;
  size_t *columns = NEW(b->memory, size_t, inputs + 1);
  if (b->memory->failed) return OUT_OF_MEMORY(b->error);
  if (inputs == 0)
    return FAIL(b->error, COV_INVALID, "%s needs numbers, but every input is text", l->label);
  for (size_t i = 0; i < inputs; i++) {
    size_t position = i;
    if (spec->dims) TRY(resolve_dim(b, l, seen, spec->dims[i], &position));
    columns[i] = seen.columns[position];
    if (is_text(seen, position) && !takes_text(l->def))
      TRY(bind_level_values(b, l, seen, position, &columns[i]));
    else if (inputs == 1 && seen.variables && is_text(seen, position) && !is_on_levels(l->def))
      l->setup.levels = seen.variables[position].level_count;
    for (size_t j = 0; spec->dims && j < i; j++)
      if (columns[j] == columns[i])
        return FAIL(b->error, COV_INVALID, "%s: dims has input %zu twice", l->label, position + 1);
  }
  l->columns = columns;
  l->setup.inputs = inputs;
  TRY(bind_sphere(b, l, columns));
  return check_inputs(b, l);
}

static size_t places(const leaf *l, const cov_param_def *def) {
  return def->flags & COV_PER_INPUT ? l->setup.inputs : 1;
}

/* Gives each entry of one argument its parameter, or for a setting, its value. */
static cov_status bind_arg(binder *b, const leaf *l, const cov_param_def *def, size_t *slots,
                           double *settings) {
  static const cov_arg omitted = {0};
  const cov_arg *arg = kernel_arg(l->source, def->name);
  if (!arg) arg = &omitted;
  size_t entries = leaf_entries(l);
  if (arg->list && arg->count != entries)
    return FAIL(b->error, COV_INVALID, "%s.%s lists %zu value%s for %zu input%s%s", l->label,
                def->name, arg->count, arg->count == 1 ? "" : "s", entries, entries == 1 ? "" : "s",
                l->sphere == NO_INPUT ? "" : "; longitude and latitude count as one");
  bool by_input = leaf_lists(l, def, arg);
  for (size_t i = 0; i < places(l, def); i++) {
    size_t entry = leaf_entry(l, i);
    const cov_param *spec = arg->list ? &arg->list[entry] : &arg->param;
    if (settings && def->flags & COV_SETTING) {
      slots[i] = NO_PARAM;
      settings[i] = spec->has_value ? spec->value : def->initial;
    } else if (i > 0 && (!by_input || entry == leaf_entry(l, i - 1))) {
      slots[i] = slots[i - 1];
    } else {
      SCRATCH(scratch);
      const char *name = spec->name;
      if (!name) name = arena_format(&scratch, "%s.%s", l->label, def->name);
      if (name && by_input && !(arg->list && spec->name))
        name = arena_format(&scratch, "%s[%zu]", name, entry + 1);
      TRY(params_add(b->table, name, spec, def, &slots[i], b->error));
    }
  }
  return COV_OK;
}

static cov_status bind_variance(binder *b, leaf *l, bool carries_scale) {
  if (l->source->kind != COV_KERNEL_LEAF) return COV_OK;
  TRY(bind_arg(b, l, &variance_def, &l->variance, NULL));
  parameter *variance = &b->table->list[l->variance];
  if (!carries_scale && !l->source->gives_variance && variance->uses == 1) {
    variance->spec = (cov_param)COV_FIXED(1);
    variance->implied = true;
  }
  return COV_OK;
}

static cov_status bind_params(binder *b, leaf *l) {
  const cov_kernel_def *def = l->def;
  size_t inputs = l->setup.inputs;
  for (size_t k = 0; k < def->param_count; k++) l->slot_count += places(l, &def->params[k]);
  l->lengths = NEW(b->memory, size_t, inputs);
  l->per_length = NUMBERS(b->memory, inputs);
  l->slots = NEW(b->memory, size_t, l->slot_count);
  l->slot_defs = NEW(b->memory, const cov_param_def *, l->slot_count);
  l->setup.p = l->p = NUMBERS(b->memory, l->slot_count);
  if (b->memory->failed) return OUT_OF_MEMORY(b->error);

  if (def->form == COV_PROFILE) TRY(bind_arg(b, l, &length_def, l->lengths, NULL));
  if (kernel_is_rotated(l->source)) TRY(bind_arg(b, l, &angle_def, &l->angle, NULL));
  l->isotropic = !leaf_is_rotated(l);
  for (size_t i = 1; i < inputs; i++) l->isotropic &= l->lengths[i] == l->lengths[0];
  for (size_t k = 0, slot = 0; k < def->param_count; k++) {
    TRY(bind_arg(b, l, &def->params[k], l->slots + slot, l->p + slot));
    for (size_t i = 0; i < places(l, &def->params[k]); i++) l->slot_defs[slot++] = &def->params[k];
  }
  return COV_OK;
}

static cov_status bind_levels(binder *b, leaf *l) {
  cov_points rows = b->rows;
  size_t c = l->columns[0];
  const cov_variable *variable = rows.variables && c < rows.inputs ? &rows.variables[c] : NULL;
  bool known = kernel_arg(l->source, levels_def.name) || (variable && variable->levels);
  double highest = 0;
  for (size_t i = 0; !known && c < rows.inputs && i < rows.rows; i++)
    highest = fmax(highest, rows.x[i * b->cov->width + c]);
  return levels_bind(l, variable, highest, b->table, b->error);
}

static bool label_taken(const covariance *cov, const char *label) {
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (strcmp(cov->leaves[i]->label, label) == 0) return true;
  return false;
}

/* The second `se` is se_2, whether or not the first has a name of its own. */
static const char *choose_label(binder *b, const cov_kernel *source, const cov_kernel_def *def) {
  const char *base = source->spec.name ? source->spec.name : def->name;
  size_t ordinal = 1;
  for (size_t i = 0; i < b->cov->leaf_count; i++) {
    const leaf *earlier = b->cov->leaves[i];
    const char *name = source->spec.name ? earlier->source->spec.name : earlier->def->name;
    ordinal += name && earlier->def != &fade_in_def && strcmp(name, base) == 0;
  }
  for (;; ordinal++) {
    const char *label = ordinal == 1 ? base : arena_format(b->memory, "%s_%zu", base, ordinal);
    if (!label || !label_taken(b->cov, label)) return label;
  }
}

static node *new_node(binder *b, node_kind kind, size_t part_count) {
  node *made = NEW(b->memory, node, 1), **parts = NEW(b->memory, node *, part_count);
  if (!made || !parts) return NULL;
  *made = (node){.kind = kind, .parts = parts, .part_count = part_count};
  return made;
}

static cov_status add_leaf(binder *b, leaf template, node **bound) {
  leaf *l = arena_copy(b->memory, &template, 1, sizeof template);
  *bound = new_node(b, NODE_LEAF, 0);
  if (!l || !*bound || !l->label) return OUT_OF_MEMORY(b->error);
  (*bound)->leaf = l;
  l->setup.data = l->def->data;
  l->index = b->cov->leaf_count++;
  l->term = b->cov->term_count;
  b->cov->leaves[l->index] = l;
  return COV_OK;
}

static cov_status bind_leaf(binder *b, const cov_kernel *source, const cov_kernel_def *def,
                            view seen, bool carries_scale, node **bound) {
  leaf template = {
      .def = def,
      .source = source,
      .label = choose_label(b, source, def),
      .sphere = NO_INPUT,
      .along = NO_INPUT,
      .variance = NO_PARAM,
      .angle = NO_PARAM,
      .setup = {.matrix = source->spec.matrix, .matrix_size = source->spec.matrix_size}};
  TRY(add_leaf(b, template, bound));
  leaf *l = (*bound)->leaf;
  TRY(bind_columns(b, l, seen));
  TRY(bind_variance(b, l, carries_scale));
  return is_on_levels(def) ? bind_levels(b, l) : bind_params(b, l);
}

node *node_product(arena *memory, node **factors, size_t count) {
  if (count == 1) return factors[0];
  node *product = new_node(&(binder){.memory = memory}, NODE_PRODUCT, 2);
  if (!product) return NULL;
  product->parts[0] = node_product(memory, factors, count / 2);
  product->parts[1] = node_product(memory, factors + count / 2, count - count / 2);
  return product;
}

/* Gives the kernel's function new columns for its results. */
static cov_status derive(binder *b, const cov_kernel *kernel, view seen, view *derived) {
  if (kernel_formulas(kernel)) return mapping_derive(&b->maps, kernel, seen, derived);
  covariance *cov = b->cov;
  seen = by_default(b, seen, false);
  if (b->memory->failed) return OUT_OF_MEMORY(b->error);
  if (seen.count == 0)
    return FAIL(b->error, COV_INVALID,
                "a kernel's function needs numbers, but every input is text");
  derivation *d = &cov->derivations[cov->derivation_count++];
  *d = (derivation){kernel->function, kernel_word(kernel), seen.columns,
                    seen.count,       cov->columns,        1};
  SCRATCH(scratch);
  double *out = NUMBERS(&scratch, COV_MOST_INPUTS);
  if (!out) return OUT_OF_MEMORY(b->error);
  if (kernel->kind == COV_KERNEL_WARP)
    TRY(d->function.call(d->function.context, seen.sample, seen.count, NULL, out, &d->outputs,
                         b->error));
  if (d->outputs == 0 || d->outputs > COV_MOST_INPUTS)
    return FAIL(b->error, COV_INVALID, "warp's function must give from 1 to %d numbers",
                COV_MOST_INPUTS);
  size_t *columns = NEW(b->memory, size_t, d->outputs);
  *derived = (view){columns, d->outputs, NULL, arena_copy(b->memory, out, d->outputs, sizeof *out)};
  if (b->memory->failed) return OUT_OF_MEMORY(b->error);
  for (size_t i = 0; i < d->outputs; i++) columns[i] = cov->columns++;
  return COV_OK;
}

static cov_status bind(binder *b, const cov_kernel *kernel, view seen, bool carries_scale,
                       node **bound);

/* Only one factor of a product has a free variance, or they would not be identifiable. In a sum
 * that is one of the other factors, only the first term's variance is held. */
static cov_status bind_parts(binder *b, const cov_kernel *kernel, view seen, bool carries_scale,
                             node **bound) {
  *bound = new_node(b, NODE_SUM, kernel->part_count);
  if (!*bound) return OUT_OF_MEMORY(b->error);
  size_t carrier = kernel_carrier(kernel);
  for (size_t i = 0; i < kernel->part_count; i++) {
    bool carries =
        kernel->kind == COV_KERNEL_PRODUCT ? carries_scale && i == carrier : carries_scale || i > 0;
    TRY(bind(b, kernel->parts[i], seen, carries, &(*bound)->parts[i]));
  }
  return COV_OK;
}

static cov_status bind_changepoint(binder *b, const cov_kernel *kernel, view seen,
                                   bool carries_scale, node **bound) {
  TRY(bind_parts(b, kernel, seen, carries_scale, bound));
  node **sides = (*bound)->parts, *before[2] = {sides[0]}, *after[2] = {sides[1]};
  TRY(bind_leaf(b, kernel, &fade_out_def, seen, false, &before[1]));
  leaf fading_in = *before[1]->leaf;
  fading_in.def = &fade_in_def;
  TRY(add_leaf(b, fading_in, &after[1]));
  sides[0] = node_product(b->memory, before, 2);
  sides[1] = node_product(b->memory, after, 2);
  return COV_OK;
}

static cov_status bind(binder *b, const cov_kernel *kernel, view seen, bool carries_scale,
                       node **bound) {
  view derived;
  node *factors[2];
  size_t first_leaf = b->cov->leaf_count;
  if (kernel_has_terms(kernel))
    return FAIL(b->error, COV_INVALID,
                "nonstationary takes its meaning from a model's rows; use that model's kernel");
  switch (kernel->kind) {
  case COV_KERNEL_STRETCH:
    TRY(bind(b, kernel->parts[0], seen, carries_scale, bound));
    return mapping_stretch(&b->maps, kernel, seen, first_leaf);
  case COV_KERNEL_LEAF: return bind_leaf(b, kernel, kernel->def, seen, carries_scale, bound);
  case COV_KERNEL_SUM: return bind_parts(b, kernel, seen, carries_scale, bound);
  case COV_KERNEL_PRODUCT:
    TRY(bind_parts(b, kernel, seen, carries_scale, bound));
    TRY(mix_bind(b->cov, b->table, seen.columns, seen.count, (*bound)->parts, &(*bound)->part_count,
                 b->error));
    *bound = node_product(b->memory, (*bound)->parts, (*bound)->part_count);
    break;
  case COV_KERNEL_WARP:
    TRY(derive(b, kernel, seen, &derived));
    return bind(b, kernel->parts[0], derived, carries_scale, bound);
  case COV_KERNEL_SCALE:
    TRY(derive(b, kernel, seen, &derived));
    TRY(bind(b, kernel->parts[0], seen, carries_scale, &factors[0]));
    TRY(bind_leaf(b, kernel, &outer_product_def, derived, false, &factors[1]));
    *bound = node_product(b->memory, factors, 2);
    break;
  case COV_KERNEL_CHANGEPOINT: TRY(bind_changepoint(b, kernel, seen, carries_scale, bound));
  }
  return b->memory->failed ? OUT_OF_MEMORY(b->error) : COV_OK;
}

static size_t count_nodes(const cov_kernel *kernel) {
  size_t count = 1;
  for (size_t i = 0; i < kernel->part_count; i++) count += count_nodes(kernel->parts[i]);
  return count;
}

static cov_status check_globe_is_seen(const covariance *cov, cov_error *error) {
  bool seen = !cov->globe.present || cov->derivation_count == 0;
  for (size_t i = 0; i < cov->leaf_count; i++) seen |= cov->leaves[i]->sphere != NO_INPUT;
  if (seen) return COV_OK;
  return FAIL(
      error, COV_INVALID,
      "no kernel sees longitude and latitude: the lonlat metric does not reach into a warp; "
      "leave them out of its dims, or project the points onto a plane");
}

cov_status covariance_bind(covariance *cov, const cov_kernel *kernel, cov_points sample,
                           size_t width, params *table, cov_error *error) {
  if (!kernel) return FAIL(error, COV_INVALID, "the kernel is null");
  if (sample.inputs == 0 || width > COV_MOST_INPUTS)
    return FAIL(error, COV_INVALID, "a point must have from 1 to %d coordinates, not %zu",
                COV_MOST_INPUTS, sample.inputs ? width : 0);
  binder b = {cov,   table,  table->memory,
              error, sample, {cov, table, sample.variables, .error = error}};
  size_t terms = kernel->kind == COV_KERNEL_SUM ? kernel->part_count : 1,
         nodes = count_nodes(kernel);
  *cov = (covariance){.params = table,
                      .terms = NEW(b.memory, node *, terms),
                      .leaves = NEW(b.memory, leaf *, 2 * nodes),
                      .derivations = NEW(b.memory, derivation, 3 * nodes),
                      .inputs = sample.inputs,
                      .width = width,
                      .columns = width};
  TRY(globe_find(&cov->globe, sample, error));
  if (cov->globe.present) cov->columns += GLOBE_AXES;
  for (size_t i = 0; sample.variables && i < sample.inputs; i++)
    if (sample.variables[i].levels && globe_has(cov->globe, i))
      return FAIL(error, COV_INVALID, "input %zu is text, so it is no longitude or latitude",
                  i + 1);
  size_t *columns = NEW(b.memory, size_t, sample.inputs);
  double *point = NUMBERS(b.memory, sample.inputs);
  if (b.memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < sample.inputs; i++) {
    columns[i] = i;
    point[i] = sample.rows && isfinite(sample.x[i]) ? sample.x[i] : 1;
  }
  view all = {columns, sample.inputs, sample.variables, point};
  for (; cov->term_count < terms; cov->term_count++) {
    const cov_kernel *term = terms > 1 ? kernel->parts[cov->term_count] : kernel;
    TRY(bind(&b, term, all, true, &cov->terms[cov->term_count]));
  }
  TRY(mapping_finish(&b.maps));
  covariance_lay_out(cov);
  return check_globe_is_seen(cov, error);
}

cov_status covariance_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                             kernel_writer *write, cov_kernel **settled, cov_error *error) {
  if (!write) {
    *settled = cov_kernel_retain(kernel);
    return COV_OK;
  }
  SCRATCH(scratch);
  params table = {&scratch};
  covariance cov;
  TRY(covariance_bind(&cov, kernel, rows, width, &table, error));
  leaf *const *next = cov.leaves;
  return write(kernel, rows, width, &next, settled, error);
}
