#include "kernel/type.h"

#include "kernel/text/words.h"

#include <stdint.h>
#include <string.h>

enum { MOST_WORK_ROWS = 1 << 16 };

const char *cov_role_name(cov_role role) {
  static const char *const names[] = {"shape", "length", "period",         "position",
                                      "dot",   "rate",   "squared_length", "squared_rate"};
  return role <= COV_ROLE_SQUARED_RATE ? names[role] : NULL;
}

double role_length_power(cov_role role) {
  switch (role) {
  case COV_ROLE_LENGTH: return 1;
  case COV_ROLE_RATE: return -1;
  case COV_ROLE_SQUARED_LENGTH: return 2;
  case COV_ROLE_SQUARED_RATE: return -2;
  default: return 0;
  }
}

static cov_status settle_param(const cov_kernel_def *kernel, cov_param_def *def, cov_error *error) {
  static const char *const hosts[] = {"variance", "dims", "name", "ard", "matrix", NULL};
  if (!is_plain_name(def->name))
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' has a parameter without a valid name",
                kernel->name);
  bool taken = is_listed(def->name, hosts) ||
               (kernel->form == COV_PROFILE && strcmp(def->name, "length") == 0) ||
               (kernel->entries && is_listed(def->name, (const char *[]){"levels", "cov", NULL}));
  for (const cov_param_def *other = kernel->params; other < def; other++)
    taken |= strcmp(other->name, def->name) == 0;
  if (taken)
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' declares '%s', which it already has",
                kernel->name, def->name);
  TRY(param_def_settle(kernel->name, def, error));
  if (def->flags & COV_BY_LEVEL ? !kernel->entries || def->flags & COV_SETTING
                                : kernel->entries && !(def->flags & COV_SETTING))
    return FAIL(error, COV_BAD_PLUGIN,
                "%s.%s: a kernel with .entries, and no other, fits lists that are COV_BY_LEVEL",
                kernel->name, def->name);
  bool is_correlation = def->role == COV_ROLE_CORRELATION && isfinite(def->max - def->min);
  if (def->flags & COV_BY_LEVEL && def->role != COV_ROLE_RATIO && !is_correlation)
    return FAIL(error, COV_BAD_PLUGIN, "%s.%s must be a ratio, or a correlation with two ends",
                kernel->name, def->name);
  if (def->role > COV_ROLE_SQUARED_RATE && !(def->flags & COV_BY_LEVEL) && !is_correlation)
    return FAIL(error, COV_BAD_PLUGIN, "%s.%s has an unknown role", kernel->name, def->name);
  return COV_OK;
}

static cov_status settle(cov_type *type, size_t param_size, cov_error *error) {
  cov_kernel_def *def = &type->def;
  if (!is_plain_name(def->name))
    return FAIL(error, COV_BAD_PLUGIN,
                "'%s' cannot name a kernel: use up to %d letters, digits and underscores, not "
                "starting with a digit and not a Lua keyword",
                def->name ? def->name : "", LONGEST_NAME);
  if (is_reserved_word(def->name))
    return FAIL(error, COV_BAD_PLUGIN, "'%s' cannot name a kernel: kernel text uses that name",
                def->name);
  if (def->form != COV_PROFILE && def->form != COV_PAIR)
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' needs .form = COV_PROFILE or COV_PAIR",
                def->name);
  if (!def->evaluate)
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' has no .evaluate function", def->name);
  if (def->param_count > MOST_TYPE_PARAMS || (def->param_count && !def->params))
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' needs a list of at most %d parameters",
                def->name, MOST_TYPE_PARAMS);
  if (def->work_rows > MOST_WORK_ROWS)
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' asks for more than %d work rows", def->name,
                MOST_WORK_ROWS);
  if (def->entries ? def->form != COV_PAIR || def->max_inputs != 1 || !def->domain
                   : def->from_matrix != NULL)
    return FAIL(error, COV_BAD_PLUGIN,
                "kernel '%s' on levels needs .entries, .domain, COV_PAIR and .max_inputs = 1",
                def->name);
  if (def->form == COV_PROFILE) def->flags |= COV_STATIONARY;
  if (!def->summary) def->summary = "";
  if (!def->min_inputs) def->min_inputs = 1;
  if (!def->max_inputs) def->max_inputs = SIZE_MAX;

  const cov_param_def *def_params = def->params;
  cov_param_def *params = NEW(&type->memory, cov_param_def, def->param_count);
  if (type->memory.failed) return OUT_OF_MEMORY(error);
  def->params = params;
  for (size_t i = 0; i < def->param_count; i++) {
    read_declared(&params[i], sizeof *params, def_params, param_size, i);
    TRY(settle_param(def, &params[i], error));
  }
  return COV_OK;
}

cov_status type_new(const cov_kernel_def *def, size_t param_size, const char *file,
                    void (*release)(void *), void *owner, cov_type **type, cov_error *error) {
  arena memory = {0};
  cov_type *made = NEW(&memory, cov_type, 1);
  if (!made) {
    if (release) release(owner);
    return OUT_OF_MEMORY(error);
  }
  *made =
      (cov_type){.memory = memory, .holders = 1, .def = *def, .release = release, .owner = owner};
  made->file = arena_string(&made->memory, file);
  cov_status status = settle(made, param_size, error);
  if (status == COV_OK)
    *type = made;
  else
    cov_type_free(made);
  return status;
}

cov_status cov_type_new(const cov_kernel_def *def, void (*release)(void *), void *owner,
                        cov_type **type, cov_error *error) {
  return type_new(def, sizeof(cov_param_def), NULL, release, owner, type, error);
}

cov_type *cov_type_retain(const cov_type *type) {
  cov_type *held = (cov_type *)type;
  if (held) held->holders++;
  return held;
}

void cov_type_free(cov_type *type) {
  if (!type || --type->holders > 0) return;
  if (type->release) type->release(type->owner);
  arena_free(&type->memory);
}

const cov_kernel_def *cov_type_def(const cov_type *type) { return &type->def; }

const char *cov_type_file(const cov_type *type) { return type->file; }
