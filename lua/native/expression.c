/* Making kernels, parameters and priors by the words of kernel text, and taking kernels apart. */
#include "support/values.h"

#include <string.h>

static void free_value(void *value) { cov_value_free(value); }
static const covl_class value_class = {"value of kernel text", free_value};

static void account(lua_State *L, const cov_kernel *kernel) {
  const size_t about_one_kernel = 1000, size = cov_kernel_root(kernel).spec->matrix_size;
  covl_account(L, about_one_kernel + size * size * sizeof(double));
}

/* The value is in the handle on top of the stack. */
static int deliver(lua_State *L, cov_value **value) {
  cov_value *given = *value;
  if (given->kind != COV_IS_KERNEL) {
    covl_push_value(L, given);
    *value = NULL;
  } else {
    /* The handle is reused for the kernel, which spares the collector a second one. */
    account(L, given->kernel);
    covl_push_metatable(L, &covl_kernel_class);
    lua_setmetatable(L, -2);
    covl_handle *handle = lua_touserdata(L, -1);
    handle->class = &covl_kernel_class;
    handle->object = cov_kernel_retain(given->kernel);
  }
  cov_value_free(given);
  return 1;
}

/* call(name, ...) */
static int call(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  while (lua_isnil(L, -1)) lua_pop(L, 1);
  size_t count = (size_t)lua_gettop(L) - 1;
  cov_value few[4];
  cov_value *arguments =
      count <= sizeof few / sizeof *few ? few : covl_scratch(L, count, sizeof *arguments);
  covl_to_values(L, 2, count, arguments);
  cov_value **value = covl_new_handle(L, &value_class);
  cov_error error;
  covl_check(L, cov_value_call(covl_library(L), name, arguments, count, value, &error), &error);
  return deliver(L, value);
}

/* value(text) */
static int parse_value(lua_State *L) {
  const char *text = covl_to_text(L, 1, "kernel text");
  cov_value **value = covl_new_handle(L, &value_class);
  cov_error error;
  covl_check(L, cov_value_parse(covl_library(L), text, value, &error), &error);
  return deliver(L, value);
}

/* kernel(text) */
static int parse_kernel(lua_State *L) {
  const char *text = covl_to_text(L, 1, "kernel text");
  cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
  cov_error error;
  covl_check(L, cov_kernel_parse(covl_library(L), text, kernel, &error), &error);
  account(L, *kernel);
  return 1;
}

/* param(what, value) */
static int param(lua_State *L) {
  cov_value value;
  cov_param found;
  cov_error error;
  lua_settop(L, 2);
  covl_to_values(L, 2, 1, &value);
  covl_check(L, cov_value_param(value, luaL_checkstring(L, 1), &found, &error), &error);
  covl_push_param(L, &found);
  return 1;
}

/* evaluate(param) */
static int evaluate(lua_State *L) {
  double value;
  cov_error error;
  luaL_checktype(L, 1, LUA_TTABLE);
  covl_check(L, cov_param_value(covl_to_param(L, 1), &value, &error), &error);
  lua_pushnumber(L, value);
  return 1;
}

/* mentions(kernel, name) */
static int mentions(lua_State *L) {
  const cov_kernel *kernel = covl_to_handle(L, 1, &covl_kernel_class);
  lua_pushboolean(L, cov_kernel_mentions(kernel, luaL_checkstring(L, 2)));
  return 1;
}

static int words(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; cov_kernel_word(i); i++) {
    lua_pushstring(L, cov_kernel_word(i));
    covl_append(L);
  }
  return 1;
}

/* ---- Taking apart ---- */

static void push_entry(lua_State *L, const cov_param *p) {
  if (p->has_value && !(p->fixed || p->has_min || p->has_max || p->prior.kind || p->name))
    covl_push_value(L, &(cov_value){COV_IS_NUMBER, .number = p->value});
  else
    covl_push_param(L, p);
}

static void set_arg(lua_State *L, const cov_arg *arg, bool is_angle) {
  const cov_param *p = &arg->param;
  if (is_angle &&
      !(p->has_value || p->has_min || p->has_max || p->prior.kind || p->name || p->formula)) {
    covl_set_flag(L, "rotate", true);
    return;
  }
  arg->list ? lua_newtable(L) : push_entry(L, p);
  for (size_t i = 0; arg->list && i < arg->count; i++) {
    push_entry(L, &arg->list[i]);
    covl_append(L);
  }
  lua_setfield(L, -2, arg->name);
}

/* The options that make it again. */
static void push_options(lua_State *L, cov_kernel_node node) {
  const cov_kernel_spec *spec = node.spec;
  lua_newtable(L);
  bool is_rotatable = node.type && cov_type_is_rotatable(node.type);
  for (const cov_arg *arg = spec->args; arg < spec->args + spec->arg_count; arg++)
    set_arg(L, arg, is_rotatable && strcmp(arg->name, "angle") == 0);
  covl_set_text(L, "name", spec->name);
  if (spec->ard) covl_set_flag(L, "ard", true);
  if (spec->matrix) {
    covl_array *matrix = covl_new_matrix(L, spec->matrix_size, spec->matrix_size);
    memcpy(matrix->data, spec->matrix, covl_count(matrix) * sizeof(double));
    lua_setfield(L, -2, "matrix");
  }
  if (!spec->dims) return;
  lua_newtable(L);
  for (const cov_dim *dim = spec->dims; dim < spec->dims + spec->dim_count; dim++) {
    dim->name ? (void)lua_pushstring(L, dim->name)
              : lua_pushinteger(L, (lua_Integer)dim->index + 1);
    covl_append(L);
  }
  lua_setfield(L, -2, "dims");
}

/* root(kernel): its parts as a list, with its `kind`, a leaf's `name`, and the `args` of a leaf or
 * a changepoint. */
static int root(lua_State *L) {
  static const char *const kinds[] = {
      [COV_KERNEL_LEAF] = "leaf",       [COV_KERNEL_SUM] = "sum",
      [COV_KERNEL_PRODUCT] = "product", [COV_KERNEL_WARP] = "warp",
      [COV_KERNEL_SCALE] = "scale",     [COV_KERNEL_CHANGEPOINT] = "changepoint",
      [COV_KERNEL_STRETCH] = "stretch"};
  cov_kernel_node node = cov_kernel_root(covl_to_handle(L, 1, &covl_kernel_class));
  lua_newtable(L);
  covl_set_text(L, "kind", kinds[node.kind]);
  if (node.type) covl_set_text(L, "name", cov_type_def(node.type)->name);
  if (node.type || node.kind == COV_KERNEL_CHANGEPOINT) {
    push_options(L, node);
    lua_setfield(L, -2, "args");
  }
  for (size_t i = 0; i < node.part_count; i++) {
    covl_push_kernel(L, node.parts[i]);
    covl_append(L);
  }
  return 1;
}

int covl_open_expression(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"call", call},         {"value", parse_value},   {"words", words},
      {"param", param},       {"kernel", parse_kernel}, {"root", root},
      {"mentions", mentions}, {"evaluate", evaluate},   {NULL, NULL}};
  luaL_newlib(L, functions);
  luaL_newmetatable(L, COVL_PARAM);
  lua_setfield(L, -2, "Param");
  luaL_newmetatable(L, COVL_PRIOR);
  lua_setfield(L, -2, "Prior");
  return 1;
}
