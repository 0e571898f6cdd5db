/* The arguments of one simple kernel. */
#include "kernel/spec.h"

#include "base/matrix.h"
#include "kernel/levels.h"

#include <covary/system.h>
#include <stdio.h>
#include <string.h>

/* A type's own parameter of that name comes first. */
static bool takes_angle(const cov_kernel_def *def) {
  for (size_t k = 0; k < def->param_count; k++)
    if (strcmp(def->params[k].name, angle_def.name) == 0) return false;
  return def->form == COV_PROFILE;
}

bool cov_type_is_rotatable(const cov_type *type) { return takes_angle(&type->def); }

const cov_param_def *kernel_arg_def(const cov_kernel *kernel, size_t index) {
  if (kernel->kind == COV_KERNEL_LEAF && index-- == 0) return &variance_def;
  if (kernel->def->form == COV_PROFILE && index-- == 0) return &length_def;
  if (takes_angle(kernel->def) && index-- == 0) return &angle_def;
  if (is_on_levels(kernel->def) && index-- == 0) return &levels_def;
  return index < kernel->def->param_count ? &kernel->def->params[index] : NULL;
}

static const cov_arg *find_arg(const cov_kernel_spec *spec, const char *name) {
  for (size_t i = 0; i < spec->arg_count; i++)
    if (spec->args[i].name && strcmp(spec->args[i].name, name) == 0) return &spec->args[i];
  return NULL;
}

const cov_arg *kernel_arg(const cov_kernel *kernel, const char *name) {
  return find_arg(&kernel->spec, name);
}

bool kernel_is_rotated(const cov_kernel *kernel) {
  return kernel_arg(kernel, angle_def.name) && takes_angle(kernel->def);
}

static cov_status take_arg(cov_kernel *kernel, const cov_arg *arg, const cov_param_def *def,
                           cov_arg *copy, cov_error *error) {
  char name[160];
  snprintf(name, sizeof name, "%s.%s", kernel->def->name, def->name);
  if (arg->list && !(def->flags & (COV_PER_INPUT | COV_BY_LEVEL)))
    return FAIL(error, COV_INVALID, "%s is one number, not a list", name);
  if (arg->list && (arg->count == 0 || arg->count > COV_MOST_INPUTS))
    return FAIL(error, COV_INVALID, "%s needs one entry for each %s, not %zu", name,
                def->flags & COV_BY_LEVEL ? "level or pair" : "input", arg->count);
  cov_param *list = arena_copy(&kernel->memory, arg->list, arg->count, sizeof *list);
  if (kernel->memory.failed) return OUT_OF_MEMORY(error);
  *copy = (cov_arg){def->name, arg->param, list, list ? arg->count : 1};
  for (size_t i = 0; i < copy->count; i++) {
    cov_param *param = list ? &list[i] : &copy->param;
    TRY(param_check(name, param, def, error));
    *param = param_copy(*param, &kernel->memory);
  }
  return COV_OK;
}

static cov_status take_args(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error) {
  cov_arg *args = NEW(&kernel->memory, cov_arg, spec->arg_count);
  if (!args) return OUT_OF_MEMORY(error);
  kernel->spec.args = args;
  bool varies_by_input = false;
  const cov_param_def *def;
  for (size_t i = 0; (def = kernel_arg_def(kernel, i)); i++) {
    const cov_arg *arg = find_arg(spec, def->name);
    if (arg) TRY(take_arg(kernel, arg, def, &args[kernel->spec.arg_count++], error));
    varies_by_input |= (def->flags & (COV_PER_INPUT | COV_SETTING)) == COV_PER_INPUT;
  }
  for (size_t i = 0; i < spec->arg_count; i++) {
    const char *name = spec->args[i].name ? spec->args[i].name : "";
    if (!kernel_arg(kernel, name))
      return FAIL(error, COV_INVALID, "%s has no parameter '%s'", kernel->def->name, name);
    if (find_arg(spec, name) != &spec->args[i])
      return FAIL(error, COV_INVALID, "%s.%s is given twice", kernel->def->name, name);
  }
  if (spec->ard && !varies_by_input)
    return FAIL(error, COV_INVALID, "%s has no length to vary by input, so ard does not apply",
                kernel->def->name);
  kernel->spec.ard = spec->ard;
  return COV_OK;
}

static cov_status take_dims(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error) {
  if (!spec->dims) return COV_OK;
  if (spec->dim_count == 0 || spec->dim_count > COV_MOST_INPUTS)
    return FAIL(error, COV_INVALID, "%s: dims must list from 1 to %d inputs", kernel->def->name,
                COV_MOST_INPUTS);
  cov_dim *dims = arena_copy(&kernel->memory, spec->dims, spec->dim_count, sizeof *dims);
  if (!dims) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < spec->dim_count; i++)
    dims[i].name = arena_string(&kernel->memory, dims[i].name);
  kernel->spec.dims = dims;
  kernel->spec.dim_count = spec->dim_count;
  return COV_OK;
}

static cov_status take_matrix(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error) {
  const char *name = kernel->def->name;
  size_t size = spec->matrix ? spec->matrix_size : 0;
  if (!(kernel->def->flags & COV_TAKES_MATRIX))
    return size ? FAIL(error, COV_INVALID, "%s takes no matrix", name) : COV_OK;
  if (!size)
    return FAIL(error, COV_INVALID, "%s needs a matrix, as in %s{matrix = ...}", name, name);
  char what[96];
  snprintf(what, sizeof what, "%s.matrix", name);
  TRY(matrix_check_covariance(spec->matrix, size, what, error));
  double *copy = arena_copy(&kernel->memory, spec->matrix, size * size, sizeof *copy);
  if (!copy) return OUT_OF_MEMORY(error);
  matrix_mirror(copy, size);
  kernel->spec.matrix = copy;
  kernel->spec.matrix_size = size;
  return COV_OK;
}

cov_status kernel_take_spec(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error) {
  static const cov_kernel_spec defaults = {0};
  if (!spec) spec = &defaults;
  if (spec->name && !*spec->name)
    return FAIL(error, COV_INVALID, "%s: the name is empty", kernel->def->name);
  SCRATCH(scratch);
  cov_kernel_spec spelt_out = *spec;
  if (spec->matrix && kernel->def->from_matrix) {
    TRY(levels_from_matrix(kernel->def, &spelt_out, &scratch, error));
    spec = &spelt_out;
  }
  kernel->spec.name = arena_string(&kernel->memory, spec->name);
  TRY(take_args(kernel, spec, error));
  TRY(take_dims(kernel, spec, error));
  TRY(take_matrix(kernel, spec, error));
  return kernel->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
