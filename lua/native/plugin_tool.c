/* What the plugin tools need from C: the header, the flags and the declarations. */
#include "plugin_kit.inc"
#include "support/handles.h"

#include <covary/families.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static void set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

static void set_number(lua_State *L, const char *key, double number) {
  lua_pushnumber(L, number);
  lua_setfield(L, -2, key);
}

static void set_flag(lua_State *L, const char *key, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, key);
}

static void push_param(lua_State *L, const cov_param_def *def) {
  lua_newtable(L);
  set_text(L, "name", def->name);
  set_number(L, "initial", def->initial);
  set_number(L, "min", def->min);
  set_number(L, "max", def->max);
  set_flag(L, "min_allowed", def->flags & COV_MIN_ALLOWED);
  set_flag(L, "max_allowed", def->flags & COV_MAX_ALLOWED);
  set_flag(L, "setting", def->flags & COV_SETTING);
  set_flag(L, "integer", def->flags & COV_INTEGER);
  set_flag(L, "per_input", def->flags & COV_PER_INPUT);
}

/* The smoothness at the initial values, on the fewest inputs. */
static double initial_smoothness(lua_State *L, const cov_kernel_def *def) {
  if (!def->smoothness) return NAN;
  double *p = lua_newuserdatauv(L, (def->param_count + def->min_inputs) * sizeof *p, 0);
  for (size_t k = 0; k < def->param_count + def->min_inputs; k++)
    p[k] = k < def->param_count ? def->params[k].initial : k ? p[k - 1] : 0;
  double nu = def->smoothness(&(cov_setup){.inputs = def->min_inputs, .p = p, .data = def->data});
  lua_pop(L, 1);
  return nu;
}

static void push_type(lua_State *L, const cov_type *type) {
  const cov_kernel_def *def = cov_type_def(type);
  lua_newtable(L);
  set_text(L, "name", def->name);
  set_text(L, "file", cov_type_file(type));
  set_flag(L, "profile", def->form == COV_PROFILE);
  set_flag(L, "gradient", def->flags & COV_GIVES_GRADIENT);
  set_flag(L, "stationary", def->flags & COV_STATIONARY);
  set_flag(L, "separable", def->flags & COV_SEPARABLE);
  set_flag(L, "state_space", def->modes != NULL);
  set_flag(L, "matrix", def->flags & COV_TAKES_MATRIX);
  set_flag(L, "domain", def->domain != NULL);
  set_number(L, "smoothness", initial_smoothness(L, def));
  set_number(L, "min_inputs", (double)def->min_inputs);
  set_number(L, "max_inputs", def->max_inputs == SIZE_MAX ? INFINITY : (double)def->max_inputs);
  lua_newtable(L);
  for (size_t k = 0; k < def->param_count; k++) {
    push_param(L, &def->params[k]);
    lua_rawseti(L, -2, (lua_Integer)k + 1);
  }
  lua_setfield(L, -2, "params");
}

static int kernels(lua_State *L) {
  const cov_library *library = covl_library(L);
  lua_newtable(L);
  for (size_t i = 0; cov_library_at(library, i); i++) {
    push_type(L, cov_library_at(library, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static void evaluate_nothing(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  (void)batch;
}

static void no_density(const cov_likelihood_setup *setup, const cov_observations *batch) {
  (void)setup, (void)batch;
}

static int expect_free_likelihood(lua_State *L, const char *name) {
  if (cov_library_find_family(covl_library(L), name) != COV_NO_FAMILY)
    covl_fail(L, "there is already a likelihood named '%s'", name);
  cov_likelihood_def def = {.name = name, .log_density = no_density};
  cov_error error;
  covl_check(L, cov_family_new(&def, &(cov_family){0}, &error), &error);
  return 0;
}

/* expect_free_name(name, is_likelihood): raises unless a new plugin could load with it. The engine
 * has the rule for names. */
static int expect_free_name(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (lua_toboolean(L, 2)) return expect_free_likelihood(L, name);
  cov_kernel_def def = {.name = name, .form = COV_PROFILE, .evaluate = evaluate_nothing};
  cov_error error;
  covl_check(L, cov_type_new(&def, NULL, NULL, covl_new_handle(L, &covl_type_class), &error),
             &error);
  if (cov_library_find(covl_library(L), name))
    covl_fail(L, "there is already a kernel named '%s'", name);
  return 0;
}

/* create(path, text). io.open has no mode that refuses an existing file. */
static int create(lua_State *L) {
  const char *path = luaL_checkstring(L, 1), *text = luaL_checkstring(L, 2);
  FILE *file = fopen(path, "wxe");
  if (!file && errno == EEXIST) covl_fail(L, "%s already exists, and was left as it is", path);
  if (!file) covl_fail(L, "cannot create %s: %s", path, strerror(errno));
  bool written = fputs(text, file) >= 0;
  if (fclose(file) == 0 && written) return 0;
  int cause = errno;
  remove(path);
  covl_fail(L, "cannot write %s: %s", path, strerror(cause));
}

int covl_open_plugin_tool(lua_State *L) {
  static const luaL_Reg functions[] = {{"kernels", kernels},
                                       {"expect_free_name", expect_free_name},
                                       {"create", create},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  set_text(L, "header", PLUGIN_HEADER);
  set_text(L, "flags", PLUGIN_FLAGS);
  return 1;
}
