#include "kernel/levels.h"

#include "base/matrix.h"
#include "kernel/functional/mix.h"

#include <string.h>

const cov_param_def levels_def = {.name = "levels",
                                  .initial = 1,
                                  .min = 1,
                                  .max = 1e6,
                                  .flags = COV_SETTING | COV_INTEGER | COV_MIN_ALLOWED |
                                           COV_MAX_ALLOWED};

static bool is_list(const cov_param_def *def) { return def->flags & COV_BY_LEVEL; }

/* ---- From a matrix ---- */

static cov_status check_matrix(const cov_kernel_def *def, const cov_kernel_spec *spec,
                               arena *memory, cov_error *error) {
  size_t levels = spec->matrix_size;
  const char *what = arena_format(memory, "%s.cov", def->name);
  if (!what) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < spec->arg_count; i++)
    if (spec->args[i].name && strcmp(spec->args[i].name, variance_def.name) != 0)
      return FAIL(error, COV_INVALID, "%s gives the whole matrix, so leave %s out", what,
                  spec->args[i].name);
  if (levels == 0 || levels * (levels + 1) / 2 >= MOST_LEVEL_PARAMS)
    return FAIL(error, COV_INVALID, "%s must have from 1 to %d entries in its lower triangle", what,
                MOST_LEVEL_PARAMS - 1);
  return matrix_check_covariance(spec->matrix, levels, what, error);
}

cov_status levels_from_matrix(const cov_kernel_def *def, cov_kernel_spec *spec, arena *memory,
                              cov_error *error) {
  TRY(check_matrix(def, spec, memory, error));
  size_t levels = spec->matrix_size, count = spec->arg_count;
  double *p = NUMBERS(memory, MOST_LEVEL_PARAMS);
  cov_param *values = NEW(memory, cov_param, MOST_LEVEL_PARAMS);
  cov_arg *args = NEW(memory, cov_arg, count + def->param_count + 2);
  cov_setup setup = {1, p, spec->matrix, levels, def->data, .levels = levels};
  if (memory->failed || !def->from_matrix(&setup, p)) return OUT_OF_MEMORY(error);
  cov_param value = {1, .has_value = true, .fixed = spec->matrix_is_fixed};
  for (size_t i = 0; i < count; i++) args[i] = spec->args[i];
  if (count == 0) args[count++] = (cov_arg){variance_def.name, value};
  args[count++] = (cov_arg){levels_def.name, COV_VALUE((double)levels)};
  for (size_t k = 0; k < def->param_count; k++) {
    const cov_param_def *param = &def->params[k];
    size_t places = setup_entries(def, &setup, k);
    for (size_t i = 0; i < places; i++) {
      values[i] = param->flags & COV_SETTING ? (cov_param){.has_value = true} : value;
      values[i].value = *p++;
    }
    if (places)
      args[count++] = (cov_arg){param->name, *values, is_list(param) ? values : NULL, places};
    values += places;
  }
  spec->args = args;
  spec->arg_count = count;
  spec->matrix = NULL;
  return COV_OK;
}

/* ---- Binding ---- */

static cov_status count_levels(leaf *l, const cov_variable *variable, double highest,
                               cov_error *error) {
  const cov_arg *given = kernel_arg(l->source, levels_def.name);
  size_t named = variable && variable->levels ? variable->level_count : 0;
  l->setup.levels = given ? (size_t)given->param.value : named;
  if (named && named != l->setup.levels)
    return FAIL(error, COV_INVALID, "%s is made for %zu levels, but '%s' has %zu", l->label,
                l->setup.levels, variable->name ? variable->name : "its input", named);
  if (l->setup.levels) return COV_OK;
  if (!(highest >= 1 && highest <= levels_def.max))
    return FAIL(error, COV_INVALID,
                "%s needs an input that holds text or whole numbers from 1; without rows, give "
                "their count as levels",
                l->label);
  l->setup.levels = (size_t)ceil(highest);
  return COV_OK;
}

static const char *level_name(const cov_variable *variable, size_t level, arena *memory) {
  const char *name = variable && variable->levels ? variable->levels[level - 1]
                                                  : arena_format(memory, "%zu", level);
  return name ? name : "";
}

static const char *entry_name(const char *base, const cov_param_def *def, cov_entry entry,
                              const cov_variable *variable, arena *memory) {
  if (!base || !entry.level) return base;
  const char *level = level_name(variable, entry.level, memory);
  if (entry.factor) return arena_format(memory, "%s[%s,%zu]", base, level, entry.factor);
  if (!entry.partner || def->role == COV_ROLE_RATIO)
    return arena_format(memory, "%s[%s]", base, level);
  return arena_format(memory, "%s[%s,%s]", base, level,
                      level_name(variable, entry.partner, memory));
}

/* Relative sizes times a variance are not identifiable, so the first size is held. */
static void hold_first_size(const leaf *l, size_t first, size_t count, params *table) {
  size_t held = NO_PARAM;
  for (size_t k = first; k < first + count; k++) {
    size_t index = l->slots[k];
    if (l->slot_defs[k]->role != COV_ROLE_RATIO || l->entries[k].partner) return;
    if (table->list[index].derived) return;
    if (table->values[index] == 0) continue;
    if (table->list[index].spec.fixed) return;
    if (held == NO_PARAM) held = index;
  }
  if (held == NO_PARAM) return;
  table->list[held].spec = (cov_param)COV_FIXED(table->values[held]);
  table->list[held].implied = true;
}

static cov_status bind_places(leaf *l, const cov_param_def *def, size_t first, size_t count,
                              const cov_variable *variable, params *table, cov_error *error) {
  static const cov_arg omitted = {0};
  const cov_arg *arg = kernel_arg(l->source, def->name);
  if (!arg) arg = &omitted;
  if (arg->list ? arg->count != count : arg->param.has_value && count == 0)
    return FAIL(error, COV_INVALID,
                "%s.%s has %zu value%s, but takes %zu with %zu levels and these settings", l->label,
                def->name, arg->count, arg->count == 1 ? "" : "s", count, l->setup.levels);
  for (size_t i = 0, k = first; i < count; i++, k++) {
    l->slot_defs[k] = def;
    l->slots[k] = NO_PARAM;
    if (def->flags & COV_SETTING) continue;
    SCRATCH(scratch);
    const cov_param *spec = arg->list ? &arg->list[i] : &arg->param;
    const char *name = spec->name;
    if (!name) name = arena_format(&scratch, "%s.%s", l->label, def->name);
    if (!(arg->list && spec->name)) name = entry_name(name, def, l->entries[k], variable, &scratch);
    TRY(params_add(table, name, spec, def, &l->slots[k], error));
  }
  if (!leaf_is_mix(l)) hold_first_size(l, first, count, table);
  return COV_OK;
}

cov_status levels_bind(leaf *l, const cov_variable *variable, double highest, params *table,
                       cov_error *error) {
  const cov_kernel_def *def = l->def;
  arena *memory = table->memory;
  TRY(count_levels(l, variable, highest, error));
  double *settings = NUMBERS(memory, def->param_count);
  if (!settings) return OUT_OF_MEMORY(error);
  l->setup.p = settings;
  for (size_t k = 0; k < def->param_count; k++) {
    const cov_arg *given = kernel_arg(l->source, def->params[k].name);
    settings[k] = given && !given->list ? given->param.value : def->params[k].initial;
    l->slot_count += setup_entries(def, &l->setup, k);
  }
  if (l->slot_count > MOST_LEVEL_PARAMS)
    return FAIL(error, COV_INVALID,
                "%s would have %zu parameters on %zu levels, and can have at most %d", l->label,
                l->slot_count, l->setup.levels, MOST_LEVEL_PARAMS);
  l->slots = NEW(memory, size_t, l->slot_count);
  l->slot_defs = NEW(memory, const cov_param_def *, l->slot_count);
  l->entries = NEW(memory, cov_entry, l->slot_count);
  l->setup.p = l->p = NUMBERS(memory, l->slot_count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  if (leaf_is_mix(l) && l->slot_count != MIX_WEIGHTS + 2 * l->setup.levels)
    return FAIL(error, COV_BAD_PLUGIN, "%s has COV_MIXES, so it needs one setting and two lists",
                def->name);
  for (size_t k = 0, slot = 0; k < def->param_count; k++) {
    const cov_param_def *param = &def->params[k];
    if (!is_list(param)) l->p[slot] = settings[k];
    size_t count = is_list(param) ? def->entries(&l->setup, k, l->entries + slot) : 1;
    TRY(bind_places(l, param, slot, count, variable, table, error));
    slot += count;
  }
  return COV_OK;
}

cov_status levels_fitted(const covariance *cov, const leaf *l, arena *memory, cov_arg *args,
                         size_t *count, cov_error *error) {
  cov_param *list = NEW(memory, cov_param, l->slot_count);
  if (!list) return OUT_OF_MEMORY(error);
  args[(*count)++] = (cov_arg){levels_def.name, COV_VALUE((double)l->setup.levels)};
  for (size_t k = 0; k < l->slot_count; k++) {
    const cov_param_def *def = l->slot_defs[k];
    if (!is_list(def)) continue;
    if (k == 0 || def != l->slot_defs[k - 1]) args[(*count)++] = (cov_arg){def->name};
    const cov_arg *given = kernel_arg(l->source, def->name);
    const parameter *param = &cov->params->list[l->slots[k]];
    cov_arg *arg = &args[*count - 1];
    list[k] = param_as_fitted(cov->params, l->slots[k], memory);
    list[k].fixed &= !param->implied;
    if (given && (given->list ? given->list[arg->count] : given->param).name)
      list[k].name = param->name;
    arg->param = list[k];
    if (l->entries[k].level) arg->list = list + k - arg->count;
    arg->count++;
  }
  return COV_OK;
}

/* ---- Settling the number of levels ---- */

static bool lacks_levels(const cov_kernel *kernel) {
  bool lacks = is_on_levels(kernel->def) && !kernel_arg(kernel, levels_def.name);
  for (size_t i = 0; i < kernel->part_count; i++) lacks |= lacks_levels(kernel->parts[i]);
  return lacks;
}

static cov_status write_levels(const cov_kernel *kernel, cov_points rows, size_t width,
                               leaf *const **next, cov_kernel **settled, cov_error *error) {
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(kernel->part_count);
  cov_kernel_spec spec = kernel->spec;
  cov_arg *args = NEW(&parts.memory, cov_arg, spec.arg_count + 1);
  if (parts.memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < parts.count; i++)
    TRY(write_levels(kernel->parts[i], rows, width, next, &parts.items[i], error));
  while (is_on_levels(kernel->def) && (**next)->source != kernel) ++*next;
  const leaf *l = is_on_levels(kernel->def) ? *(*next)++ : NULL;
  if (l && lacks_levels(kernel) && !(rows.variables && rows.variables[l->columns[0]].levels)) {
    for (size_t i = 0; i < spec.arg_count; i++) args[i] = spec.args[i];
    args[spec.arg_count++] = (cov_arg){levels_def.name, COV_VALUE((double)l->setup.levels)};
    spec.args = args;
  }
  return kernel_rebuild(kernel, parts.items, &spec, settled, error);
}

cov_status levels_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                         cov_kernel **settled, cov_error *error) {
  kernel_writer *write = kernel && lacks_levels(kernel) ? write_levels : NULL;
  return covariance_settle(kernel, rows, width, write, settled, error);
}

/* ---- Reading ---- */

bool levels_matrix(const leaf *l, double *matrix) {
  SCRATCH(scratch);
  size_t size = l->setup.levels * l->setup.levels;
  cov_row *rows = NEW(&scratch, cov_row, 4 + l->slot_count + l->def->work_rows);
  if (!rows) return false;
  cov_batch batch = {COV_BATCH,
                     .a = (const cov_row *)rows,
                     .b = (const cov_row *)rows + 1,
                     .value = rows[2],
                     .slope = rows[3],
                     .dp = rows + 4,
                     .work = rows + 4 + l->slot_count};
  for (size_t first = 0; first < size; first += COV_BATCH) {
    for (size_t j = 0; j < COV_BATCH; j++) {
      size_t pair = smaller(first + j, size - 1), row = pair / l->setup.levels;
      rows[0][j] = (double)(row + 1);
      rows[1][j] = (double)(pair % l->setup.levels + 1);
    }
    l->def->evaluate(&l->setup, &batch);
    memcpy(matrix + first, batch.value, smaller(COV_BATCH, size - first) * sizeof *matrix);
  }
  return true;
}
