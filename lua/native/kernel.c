/* Kernel types and kernels. */
#include "support/callback.h"

#include <covary/study.h>
#include <stdlib.h>

static const cov_kernel *kernel_at(lua_State *L, int index) {
  return covl_to_handle(L, index, &covl_kernel_class);
}

/* ---- Types ---- */

static void push_type(lua_State *L, const cov_type *type) {
  cov_type **handle = covl_new_handle(L, &covl_type_class);
  *handle = cov_type_retain(type);
}

static void push_param_def(lua_State *L, const cov_param_def *param) {
  lua_newtable(L);
  covl_set_text(L, "name", param->name);
  covl_set_text(L, "summary", param->summary);
  covl_set_number(L, "initial", param->initial);
  covl_set_flag(L, "setting", param->flags & COV_SETTING);
  covl_set_flag(L, "per_input", param->flags & COV_PER_INPUT);
}

/* describe(name): the type of that name and what it declares, or nothing. */
static int describe(lua_State *L) {
  const cov_type *type = cov_library_find(covl_library(L), luaL_checkstring(L, 1));
  if (!type) return 0;
  const cov_kernel_def *def = cov_type_def(type);
  lua_newtable(L);
  push_type(L, type);
  lua_setfield(L, -2, "type");
  covl_set_text(L, "summary", def->summary);
  covl_set_text(L, "file", cov_type_file(type));
  covl_set_flag(L, "profile", def->form == COV_PROFILE);
  covl_set_flag(L, "rotatable", cov_type_is_rotatable(type));
  covl_set_flag(L, "matrix", def->flags & COV_TAKES_MATRIX);
  covl_set_flag(L, "levels", def->entries != NULL);
  covl_set_flag(L, "cov", def->from_matrix != NULL);
  for (size_t k = 0; k < def->param_count; k++) {
    push_param_def(L, &def->params[k]);
    covl_append(L);
  }
  return 1;
}

/* names(): those of the library's types. */
static int names(lua_State *L) {
  const cov_library *library = covl_library(L);
  lua_newtable(L);
  for (size_t i = 0; cov_library_at(library, i); i++) {
    lua_pushstring(L, cov_type_def(cov_library_at(library, i))->name);
    covl_append(L);
  }
  return 1;
}

/* load(path): the plugin's file, as its types name it. */
static int load(lua_State *L) {
  cov_library *library = covl_library(L);
  cov_error error;
  covl_check(L, cov_library_load(library, luaL_checkstring(L, 1), &error), &error);
  char full[PATH_MAX];
  lua_pushstring(L, realpath(lua_tostring(L, 1), full));
  return 1;
}

static int load_folders(lua_State *L) {
  cov_error error;
  covl_check(L, cov_library_load_folders(covl_library(L), luaL_checkstring(L, 1), &error), &error);
  return 0;
}

/* types(kernel): its different types. */
static int types(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  const cov_type *type;
  for (size_t i = 0; (type = cov_kernel_type_at(kernel, i)); i++) {
    bool seen = lua_rawgetp(L, -2, type) != LUA_TNIL;
    lua_pop(L, 1);
    if (seen) continue;
    lua_pushboolean(L, true);
    lua_rawsetp(L, -3, type);
    push_type(L, type);
    covl_append(L);
  }
  return 1;
}

/* inputs(kernel): a variable for each of the fewest inputs that it can take. */
static int inputs(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  const char **named = covl_scratch(L, COV_MOST_INPUTS, sizeof *named);
  size_t count = cov_kernel_inputs(kernel, named);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_newtable(L);
    covl_set_text(L, "name", named[i]);
    covl_append(L);
  }
  return 1;
}

/* ---- Kernels ---- */

/* text(kernel, outline) */
static int text(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  bool outline = lua_toboolean(L, 2);
  char **written = covl_new_handle(L, &covl_text_class);
  *written = outline ? cov_kernel_outline(kernel) : cov_kernel_text(kernel);
  if (!*written) covl_fail(L, "out of memory");
  lua_pushstring(L, *written);
  free(*written);
  *written = NULL;
  return 1;
}

/* lonlat(count, {variables}): which of so many inputs are the longitude and the latitude. */
static int lonlat(lua_State *L) {
  cov_points at = {.inputs = (size_t)luaL_checkinteger(L, 1),
                   .variables = covl_variables_field(L, 2, "variables")};
  size_t lon, lat;
  cov_error error;
  covl_check(L, cov_find_lonlat(at, &lon, &lat, &error), &error);
  lua_pushinteger(L, (lua_Integer)lon + 1);
  lua_pushinteger(L, (lua_Integer)lat + 1);
  return 2;
}

static int matrix(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  cov_points a = covl_points(L, 2), b = covl_points(L, 3);
  double *out = covl_new_matrix(L, a.rows, b.rows)->data;
  cov_error error;
  covl_check(L, cov_kernel_matrix(kernel, a, b, out, &error), &error);
  return 1;
}

/* sample(kernel, points, count, seed, method) */
static int sample(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  size_t count = (size_t)luaL_checkinteger(L, 3);
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 4);
  static const char *const methods[] = {
      [COV_ANY_SAMPLER] = "auto", [COV_CHOLESKY] = "cholesky", [COV_CIRCULANT] = "circulant", NULL};
  cov_sampler sampler = (cov_sampler)luaL_checkoption(L, 5, "auto", methods);
  cov_points at = covl_points(L, 2);
  double *out = covl_new_matrix(L, count, at.rows)->data;
  cov_error error;
  covl_check(L, cov_kernel_sample_by(sampler, kernel, at, count, seed, out, &error), &error);
  return 1;
}

int covl_open_kernel(lua_State *L) {
  static const luaL_Reg functions[] = {{"describe", describe},
                                       {"names", names},
                                       {"load", load},
                                       {"load_folders", load_folders},
                                       {"types", types},
                                       {"inputs", inputs},
                                       {"callback", covl_new_callback},
                                       {"text", text},
                                       {"lonlat", lonlat},
                                       {"matrix", matrix},
                                       {"sample", sample},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_push_metatable(L, &covl_kernel_class);
  lua_setfield(L, -2, "metatable");
  return 1;
}
