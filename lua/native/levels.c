/* Kernels on outputs and categories. */
#include "support/values.h"

#include <covary/levels.h>

/* covariances(model, most): for each kernel on levels {label, input, count}, and up to
 * so many levels, cov, sd and cor. */
static int covariances(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t most = (size_t)luaL_checkinteger(L, 2);
  lua_newtable(L);
  cov_levels found;
  for (size_t i = 0; (found = cov_model_levels(model, i)).label; i++) {
    lua_newtable(L);
    covl_set_text(L, "label", found.label);
    covl_set_size(L, "input", found.input + 1);
    covl_set_size(L, "count", found.count);
    if (found.count <= most) {
      double *matrix = covl_new_matrix(L, found.count, found.count)->data;
      cov_error error;
      covl_check(L, cov_model_level_covariance(model, i, matrix, &error), &error);
      lua_setfield(L, -2, "cov");
      double *sd = covl_set_vector(L, "sd", found.count);
      cov_correlations(matrix, found.count, sd, covl_new_matrix(L, found.count, found.count)->data);
      lua_setfield(L, -2, "cor");
    }
    covl_append(L);
  }
  return 1;
}

/* The texts of the list in argument 1. */
static const char **labels_of(lua_State *L, size_t count) {
  const char **labels = covl_scratch(L, count, sizeof *labels);
  for (size_t i = 0; i < count; i++) {
    if (lua_rawgeti(L, 1, (lua_Integer)i + 1) != LUA_TSTRING)
      covl_fail(L, "row %zu has no level", i + 1);
    labels[i] = covl_to_text(L, -1, "a level");
    lua_pop(L, 1);
  }
  return labels;
}

/* find(labels) */
static int find(lua_State *L) {
  size_t count = lua_rawlen(L, 1), found;
  const char **labels = labels_of(L, count), **levels = covl_scratch(L, count, sizeof *levels);
  cov_error error;
  covl_check(L, cov_levels_find(labels, count, levels, &found, &error), &error);
  lua_newtable(L);
  for (size_t k = 0; k < found; k++) {
    lua_pushstring(L, levels[k]);
    covl_append(L);
  }
  return 1;
}

/* code(labels, {variables = {variable}}) */
static int code(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  const char **labels = labels_of(L, count);
  const cov_variable *variable = covl_variables_field(L, 2, "variables");
  cov_error error;
  covl_check(L, cov_levels_code(variable, labels, count, covl_new_vector(L, count)->data, &error),
             &error);
  return 1;
}

static void read_output(lua_State *L, int entry, void *out) {
  const covl_array *errors = covl_array_field(L, entry, "errors");
  *(cov_output_column *)out =
      (cov_output_column){(double)covl_size_field(L, entry, "level"),
                          covl_array_field(L, entry, "y")->data, errors ? errors->data : NULL};
}

/* stack{x=, outputs = {{level=, y=, errors=}}, input=}: x, y, errors, and each one's wide row. */
static int stack(lua_State *L) {
  const covl_array *x = covl_array_field(L, 1, "x");
  cov_wide_rows wide = {x->data, x->rows, x->columns,
                        .output_input = covl_size_field(L, 1, "input") - 1};
  wide.outputs =
      covl_list_field(L, 1, "outputs", sizeof *wide.outputs, read_output, &wide.output_count);
  size_t count = cov_outputs_stack(wide, NULL, NULL, NULL, NULL);
  size_t *sources = covl_scratch(L, count, sizeof *sources);
  double *stacked = covl_new_matrix(L, count, wide.width + 1)->data;
  double *y = covl_new_vector(L, count)->data;
  cov_outputs_stack(wide, stacked, y, covl_new_vector(L, count)->data, sources);
  double *rows = covl_new_vector(L, count)->data;
  for (size_t i = 0; i < count; i++) rows[i] = (double)sources[i] + 1;
  return 4;
}

int covl_open_levels(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"covariances", covariances}, {"find", find}, {"code", code}, {"stack", stack}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
