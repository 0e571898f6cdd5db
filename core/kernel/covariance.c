/* Giving a bound kernel its parameter values and its points. */
#include "kernel/covariance.h"

#include "base/number.h"
#include "kernel/functional/mix.h"
#include "kernel/levels.h"
#include "kernel/mapping.h"

#include <float.h>
#include <string.h>

static void release_state(leaf *l) {
  if (l->setup.state && l->def->release) l->def->release((void *)l->setup.state);
  l->setup.state = NULL;
}

void covariance_release(covariance *cov) {
  for (size_t i = 0; i < cov->leaf_count; i++) release_state(cov->leaves[i]);
}

static cov_status update_leaf(leaf *l, const double *values, cov_error *error) {
  for (size_t i = 0; l->def->form == COV_PROFILE && i < l->setup.inputs; i++)
    l->per_length[i] = fmin(1 / values[l->lengths[i]], DBL_MAX);
  if (leaf_is_rotated(l)) {
    l->cosine = cos(remainder(values[l->angle], 180) * DEGREE);
    l->sine = sin(remainder(values[l->angle], 180) * DEGREE);
  }
  for (size_t k = 0; k < l->slot_count; k++) {
    if (l->slots[k] == NO_PARAM || l->p[k] == values[l->slots[k]]) continue;
    l->p[k] = values[l->slots[k]];
    release_state(l);
  }
  if (!l->def->prepare || l->setup.state) return COV_OK;
  l->setup.state = l->def->prepare(&l->setup);
  return l->setup.state ? COV_OK : FAIL(error, COV_NO_MEMORY, "%s ran out of memory", l->label);
}

static void update_factor(node *n, const double *values) {
  for (size_t i = 0; i < n->part_count; i++) update_factor(n->parts[i], values);
  n->factor = 1;
  if (n->kind == NODE_PRODUCT && !node_is_mix(n))
    n->factor = n->parts[0]->factor * n->parts[1]->factor;
  if (n->leaf && n->leaf->variance != NO_PARAM) n->factor = values[n->leaf->variance];
}

cov_status covariance_update(covariance *cov, cov_error *error) {
  const double *values = cov->params->values;
  for (size_t i = 0; i < cov->leaf_count; i++) TRY(update_leaf(cov->leaves[i], values, error));
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (cov->leaves[i]->mapping) mapping_update(cov->leaves[i], values);
  for (size_t i = 0; i < cov->term_count; i++) update_factor(cov->terms[i], values);
  return COV_OK;
}

static cov_status derive_row(const derivation *d, points *set, size_t row, size_t number,
                             cov_error *error) {
  double x[COV_MOST_INPUTS], out[COV_MOST_INPUTS];
  size_t count = 1;
  for (size_t i = 0; i < d->inputs; i++) x[i] = column(set, d->from[i])[row];
  TRY(d->function.call(d->function.context, x, d->inputs, NULL, out, &count, error));
  if (count != d->outputs)
    return FAIL(error, COV_INVALID,
                "%s's function gives %zu numbers at row %zu, where %zu %s needed", d->name, count,
                number, d->outputs, d->outputs == 1 ? "is" : "are");
  for (size_t i = 0; i < count; i++) {
    if (!isfinite(out[i]))
      return FAIL(error, COV_INVALID, "%s's function is %s at row %zu", d->name,
                  not_finite_name(out[i]), number);
    column(set, d->first + i)[row] = out[i];
  }
  return COV_OK;
}

static cov_status check_domain(const leaf *l, const points *set, incoming rows, cov_error *error) {
  cov_domain domain = l->def->domain(&l->setup);
  for (size_t i = 0; i < l->setup.inputs; i++)
    for (size_t row = 0; row < rows.rows; row++) {
      double x = column(set, l->columns[i])[set->count + row];
      const char *need = x < domain.min ? "of at least" : x > domain.max ? "of at most" : NULL;
      if (need)
        return FAIL(error, COV_INVALID, "%s needs inputs %s %.15g, but row %zu has %s",
                    l->def->name, need, x < domain.min ? domain.min : domain.max,
                    incoming_number(rows, row), number_exact(x).text);
      if (domain.integer && x != floor(x))
        return FAIL(error, COV_INVALID, "%s needs whole numbers as inputs, but row %zu has %s",
                    l->def->name, incoming_number(rows, row), number_exact(x).text);
    }
  return COV_OK;
}

static cov_status place_row(const covariance *cov, points *to, incoming rows, size_t row,
                            cov_error *error) {
  double place[GLOBE_AXES];
  TRY(globe_place(cov->globe, rows.x + row * cov->width, incoming_number(rows, row), place, error));
  for (size_t i = 0; i < GLOBE_AXES; i++) column(to, cov->width + i)[to->count + row] = place[i];
  return COV_OK;
}

static cov_status write_rows(const covariance *cov, points *to, incoming rows, cov_error *error) {
  for (size_t row = 0; row < rows.rows; row++) {
    for (size_t c = 0; c < cov->width; c++) {
      double x = rows.x[row * cov->width + c];
      if (!isfinite(x))
        return FAIL(error, COV_INVALID, "x is %s in row %zu", not_finite_name(x),
                    incoming_number(rows, row));
      column(to, c)[to->count + row] = x;
    }
    level_values_write(cov->level_values, to, to->count + row);
    if (cov->globe.present) TRY(place_row(cov, to, rows, row, error));
  }
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++) {
    if (d->formulas) TRY(mapping_load(d, to, rows, error));
    for (size_t row = 0; !d->formulas && row < rows.rows; row++)
      TRY(derive_row(d, to, to->count + row, incoming_number(rows, row), error));
  }
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (cov->leaves[i]->def->domain) TRY(check_domain(cov->leaves[i], to, rows, error));
  return COV_OK;
}

cov_status covariance_load(const covariance *cov, points *to, incoming rows, cov_error *error) {
  cov_status status = write_rows(cov, to, rows, error);
  if (status == COV_OK) to->count += rows.rows;
  points_pad(to, cov->columns);
  return status;
}

/* The indices in the parameter list of a leaf's argument. */
static const size_t *slots_of(const leaf *l, const cov_param_def *def) {
  if (def == &variance_def) return &l->variance;
  if (def == &length_def) return l->lengths;
  if (def == &angle_def) return &l->angle;
  size_t slot = 0;
  while (l->slot_defs[slot] != def) slot++;
  return l->slots + slot;
}

static cov_status fitted_spec(const covariance *cov, const leaf *l, arena *memory,
                              cov_kernel_spec *spec, cov_error *error) {
  cov_arg *args = NEW(memory, cov_arg, l->def->param_count + 3);
  if (!args) return OUT_OF_MEMORY(error);
  *spec = l->source->spec;
  spec->args = args;
  spec->arg_count = 0;
  spec->ard = false;
  const cov_param_def *def;
  for (size_t k = 0; (def = kernel_arg_def(l->source, k)); k++) {
    if (def == &levels_def || def->flags & COV_BY_LEVEL) continue;
    const cov_arg *given = kernel_arg(l->source, def->name);
    const size_t *slots = slots_of(l, def);
    if (*slots == NO_PARAM && given) args[spec->arg_count++] = *given;
    if (*slots == NO_PARAM) continue;
    const parameter *first = &cov->params->list[*slots];
    if (first->implied && cov->params->values[*slots] == 1) continue;
    bool listed = leaf_lists(l, def, given);
    size_t count = listed ? leaf_entries(l) : 1;
    cov_param *list = NEW(memory, cov_param, count);
    if (!list) return OUT_OF_MEMORY(error);
    for (size_t input = 0; input < (listed ? l->setup.inputs : 1); input++) {
      const parameter *param = &cov->params->list[slots[input]];
      size_t i = leaf_entry(l, input);
      list[i] = param_as_fitted(cov->params, slots[input], memory);
      if (given && (given->list ? given->list[i] : given->param).name) list[i].name = param->name;
    }
    args[spec->arg_count++] = (cov_arg){def->name, list[0], listed ? list : NULL, count};
  }
  return l->entries ? levels_fitted(cov, l, memory, args, &spec->arg_count, error) : COV_OK;
}

static cov_kernel_spec fitted_formulas(const covariance *cov, const cov_arg *given, arena *memory) {
  cov_param *list = NEW(memory, cov_param, given->count);
  for (size_t i = 0; list && i < given->count; i++)
    list[i] = formula_as_fitted(cov->params, given->list[i], memory);
  cov_arg arg = {given->name, .list = list, .count = given->count};
  return (cov_kernel_spec){arena_copy(memory, &arg, 1, sizeof arg), 1};
}

/* Meets the leaves in the order in which they were bound: a combinator's after its parts'. */
static cov_status to_kernel(const covariance *cov, const cov_kernel *kernel, size_t *next_leaf,
                            cov_kernel **fitted, cov_error *error) {
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(kernel->part_count);
  if (!parts.items) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < parts.count; i++)
    TRY(to_kernel(cov, kernel->parts[i], next_leaf, &parts.items[i], error));
  cov_kernel_spec spec = {0};
  if (kernel->def) TRY(fitted_spec(cov, cov->leaves[(*next_leaf)++], &parts.memory, &spec, error));
  if (kernel_formulas(kernel)) spec = fitted_formulas(cov, kernel_formulas(kernel), &parts.memory);
  if (parts.memory.failed) return OUT_OF_MEMORY(error);
  if (kernel->kind == COV_KERNEL_CHANGEPOINT || kernel->kind == COV_KERNEL_SCALE) ++*next_leaf;
  return kernel_rebuild(kernel, parts.items, &spec, fitted, error);
}

cov_status covariance_to_kernel(const covariance *cov, const cov_kernel *kernel,
                                cov_kernel **fitted, cov_error *error) {
  size_t next_leaf = 0;
  return to_kernel(cov, kernel, &next_leaf, fitted, error);
}
