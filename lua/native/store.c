/* Saving and loading models. covary.store has checked the types of what it passes. */
#include "support/callback.h"
#include "support/run.h"

#include <covary/store.h>
#include <string.h>

static const char *to_path(lua_State *L, int index) {
  size_t length;
  const char *path = luaL_checklstring(L, index, &length);
  if (strlen(path) != length) covl_fail(L, "a path cannot hold a NUL byte");
  return path;
}

/* save(model, path, {omit_functions =, skipped =, run =}): with a run of the model, that too. */
static int save(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  cov_save_options options = {covl_flag_field(L, 3, "omit_functions"),
                              covl_size_field(L, 3, "skipped")};
  cov_error error;
  const cov_draws *run = covl_handle_field(L, 3, "run", &covl_run_class);
  const char *path = to_path(L, 2);
  covl_check(L,
             run ? cov_draws_save(run, path, options, &error)
                 : cov_model_save(model, path, options, &error),
             &error);
  return 0;
}

enum { PATH = 1, SUPPLIER };

/* Takes the supplier and what is wanted of it. */
static int ask(lua_State *L) {
  const cov_omitted *omitted = lua_touserdata(L, 2);
  lua_settop(L, 1);
  lua_pushstring(L, omitted->use);
  lua_pushinteger(L, (lua_Integer)omitted->index + 1);
  lua_newtable(L);
  for (size_t k = 0; k < omitted->param_count; k++) {
    lua_pushstring(L, omitted->params[k].name);
    covl_append(L);
  }
  lua_call(L, 3, 1);
  return 1;
}

static cov_function supply(void *context, const cov_omitted *omitted) {
  lua_State *L = context;
  lua_pushcfunction(L, ask);
  lua_pushvalue(L, SUPPLIER);
  lua_pushlightuserdata(L, (void *)omitted);
  bool answered = lua_pcall(L, 2, 1, 0) == LUA_OK;
  cov_function function = answered ? covl_to_function(L, lua_gettop(L)) : (cov_function){0};
  lua_pop(L, 1);
  return function;
}

/* load(path, supplier): the model, its run or nil, and its count of skipped rows. supplier(use,
 * number, names) gives a callback, which it keeps alive, or nil. */
static int load(lua_State *L) {
  const char *path = to_path(L, PATH);
  const cov_library *library = covl_library(L);
  cov_model **model = covl_new_handle(L, &covl_model_class);
  size_t skipped = 0;
  cov_load_options options = {supply, L, &skipped, covl_new_handle(L, &covl_run_class)};
  cov_error error;
  covl_check(L, cov_model_load(library, path, options, model, &error), &error);
  covl_account(L, cov_model_bytes(*model));
  if (!*options.draws) {
    lua_pop(L, 1);
    lua_pushnil(L);
  }
  lua_pushinteger(L, (lua_Integer)skipped);
  return 3;
}

int covl_open_store(lua_State *L) {
  static const luaL_Reg functions[] = {{"load", load}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"save", save}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
