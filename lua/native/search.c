/* What a search among kernels needs of the engine. */
#include "support/callback.h"

#include <covary/many.h>

enum { MODELS = 1, SETTINGS, WATCHER, RAISED };

static int call_watcher(lua_State *L) {
  lua_call(L, 1, 1);
  return 1;
}

/* Ctrl-C raises an error in the watcher, which is kept for the caller. */
static bool keep_going(void *context, const cov_progress *progress) {
  lua_State *L = context;
  if (!lua_checkstack(L, 4)) return false;
  lua_pushcfunction(L, call_watcher);
  lua_pushvalue(L, WATCHER);
  lua_pushinteger(L, (lua_Integer)progress->done);
  if (covl_pcall_on_main(L, 2, 1) != LUA_OK) {
    lua_replace(L, RAISED);
    return false;
  }
  bool going = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return going;
}

/* fit_many(models, {effort=, method=, seed=}, watcher): for each, true or why it failed; then
 * whether the work was cut short; then what the watcher raised. watcher(done) says whether to go
 * on. */
static int fit_many(lua_State *L) {
  static const char *const efforts[] = {"whole", "scout", "advance", "finish", NULL};
  lua_settop(L, RAISED);
  size_t count = lua_rawlen(L, MODELS);
  cov_model **models = covl_scratch(L, count, sizeof(cov_model *));
  cov_error *outcomes = covl_scratch(L, count, sizeof *outcomes), error;
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, MODELS, (lua_Integer)i + 1);
    models[i] = covl_to_handle(L, lua_gettop(L), &covl_model_class);
    lua_pop(L, 1);
  }
  lua_getfield(L, SETTINGS, "effort");
  cov_effort effort = (cov_effort)luaL_checkoption(L, -1, NULL, efforts);
  cov_many_options options = {covl_fit_options(L, SETTINGS), effort, {keep_going, L}};
  cov_status status = cov_fit_many(models, count, options, outcomes, &error);
  if (status != COV_CANCELLED) covl_check(L, status, &error);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    if (outcomes[i].status == COV_CALLBACK) covl_fail(L, "%s", outcomes[i].message);
    if (outcomes[i].status == COV_OK)
      lua_pushboolean(L, true);
    else
      lua_pushstring(L, outcomes[i].message);
    covl_append(L);
  }
  lua_pushboolean(L, status == COV_CANCELLED);
  lua_pushvalue(L, RAISED);
  return 3;
}

/* roles(type): what each declared parameter measures, by name; then whether it is stationary. */
static int roles(lua_State *L) {
  static const char *const names[] = {[COV_ROLE_SHAPE] = "shape",
                                      [COV_ROLE_LENGTH] = "length",
                                      [COV_ROLE_PERIOD] = "period",
                                      [COV_ROLE_POSITION] = "position",
                                      [COV_ROLE_DOT] = "dot",
                                      [COV_ROLE_RATE] = "rate",
                                      [COV_ROLE_SQUARED_LENGTH] = "squared_length",
                                      [COV_ROLE_SQUARED_RATE] = "squared_rate"};
  const cov_kernel_def *def = cov_type_def(covl_to_handle(L, 1, &covl_type_class));
  lua_newtable(L);
  for (size_t k = 0; k < def->param_count; k++) {
    size_t role = def->params[k].role;
    covl_set_text(L, def->params[k].name, names[role < sizeof names / sizeof *names ? role : 0]);
  }
  lua_pushboolean(L, def->form == COV_PROFILE || def->flags & COV_STATIONARY);
  return 2;
}

int covl_open_search(lua_State *L) {
  static const luaL_Reg functions[] = {{"fit_many", fit_many}, {"roles", roles}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
