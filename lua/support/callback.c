#include "support/callback.h"

#include <stdio.h>

/* ---- Functions of a point ---- */

static const char *const CALLBACK = "callback", *const LIVING = "covary callbacks";
enum { FUNCTION = 1, NAMES, PARAMS };

/* The coroutine that made a callback may be gone, so it runs on the main one. */
typedef struct callback {
  lua_State *main;
  cov_function foreign; /* a host's function, in place of Lua's */
} callback;

typedef struct call {
  const callback *callback;
  const double *x, *params;
  size_t inputs;
  double *out;
  size_t *count;
} call;

int covl_new_callback(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 2);
  lua_newtable(L);
  callback *made = lua_newuserdatauv(L, sizeof *made, PARAMS);
  luaL_newmetatable(L, CALLBACK);
  lua_setmetatable(L, -2);
  for (int value = FUNCTION; value <= PARAMS; value++) {
    lua_pushvalue(L, value);
    lua_setiuservalue(L, -2, value);
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  *made = (callback){lua_tothread(L, -1)};
  /* The engine holds only its address, so a weak table maps that back to the Lua value. */
  if (!luaL_getsubtable(L, LUA_REGISTRYINDEX, LIVING)) {
    lua_newtable(L);
    covl_set_text(L, "__mode", "v");
    lua_setmetatable(L, -2);
  }
  lua_pushvalue(L, 4);
  lua_rawsetp(L, -2, made);
  lua_settop(L, 4);
  return 1;
}

void covl_push_function(lua_State *L, cov_function function) {
  *(callback *)lua_newuserdatauv(L, sizeof(callback), 0) = (callback){.foreign = function};
  luaL_newmetatable(L, CALLBACK);
  lua_setmetatable(L, -2);
}

static void push_point(lua_State *L, const call *c) {
  if (c->inputs == 1) {
    lua_pushnumber(L, c->x[0]);
    return;
  }
  lua_createtable(L, (int)c->inputs, 0);
  for (size_t i = 0; i < c->inputs; i++) {
    lua_pushnumber(L, c->x[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_params(lua_State *L, int holder, const call *c) {
  lua_getiuservalue(L, holder, PARAMS);
  lua_getiuservalue(L, holder, NAMES);
  for (size_t k = 0, count = lua_rawlen(L, -1); k < count; k++) {
    lua_rawgeti(L, -1, (lua_Integer)k + 1);
    lua_pushnumber(L, c->params[k]);
    lua_rawset(L, -4);
  }
  lua_pop(L, 1);
}

/* The results, from `first` on, are one or more numbers, or one list of them. */
static void take_results(lua_State *L, int first, const call *c) {
  size_t count = (size_t)(lua_gettop(L) + 1 - first);
  const covl_array *list = NULL;
  if (count == 1 && (lua_istable(L, first) || lua_isuserdata(L, first))) {
    list = covl_to_vector(L, first, "the function's result");
    count = list->rows;
  }
  if (count == 0) covl_fail(L, "the function must return a number, but returned nothing");
  if (count > COV_MOST_INPUTS)
    covl_fail(L, "the function can return at most %d numbers, not %zu", COV_MOST_INPUTS, count);
  for (size_t i = 0; i < count; i++) {
    int index = first + (int)i;
    if (!list && lua_type(L, index) != LUA_TNUMBER)
      covl_fail(L, "the function must return a number, not a %s value", luaL_typename(L, index));
    c->out[i] = list ? list->data[i] : lua_tonumber(L, index);
  }
  *c->count = count;
}

static int run_protected(lua_State *L) {
  const call *c = lua_touserdata(L, 1);
  lua_getfield(L, LUA_REGISTRYINDEX, LIVING);
  if (lua_rawgetp(L, -1, c->callback) == LUA_TNIL) covl_fail(L, "the function has been collected");
  int holder = lua_gettop(L);
  lua_getiuservalue(L, holder, FUNCTION);
  push_point(L, c);
  if (c->params) push_params(L, holder, c);
  lua_call(L, lua_gettop(L) - holder - 1, LUA_MULTRET);
  luaL_checkstack(L, LUA_MINSTACK, "the function returned too many values");
  take_results(L, holder + 1, c);
  return 0;
}

static cov_status report(cov_error *error, cov_status status, const char *message) {
  if (!error) return status;
  error->status = status;
  snprintf(error->message, sizeof error->message, "%s", message);
  return status;
}

static cov_status run(void *context, const double *x, size_t inputs, const double *params,
                      double *out, size_t *count, cov_error *error) {
  call c = {context, x, params, inputs, out, count};
  lua_State *L = c.callback->main;
  if (!lua_checkstack(L, 2)) return report(error, COV_NO_MEMORY, "the Lua stack is full");
  lua_pushcfunction(L, run_protected);
  lua_pushlightuserdata(L, &c);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK) return COV_OK;
  const char *message =
      lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the function failed";
  cov_status status =
      report(error, covl_is_interrupt(L, -1) ? COV_CANCELLED : COV_CALLBACK, message);
  lua_pop(L, 1);
  return status;
}

cov_function covl_to_function(lua_State *L, int index) {
  if (lua_isnoneornil(L, index)) return (cov_function){0};
  callback *given = luaL_checkudata(L, index, CALLBACK);
  return given->main ? (cov_function){run, given} : given->foreign;
}

/* ---- Watching long work ---- */

int covl_pcall_on_main(lua_State *L, int arguments, int results) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main_thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  if (!lua_checkstack(main_thread, 1 + arguments + results)) main_thread = L;
  lua_xmove(L, main_thread, 1 + arguments);
  int status = lua_pcall(main_thread, arguments, results, 0);
  lua_xmove(main_thread, L, status == LUA_OK ? results : 1);
  return status;
}

typedef struct watch {
  lua_State *L;
  const cov_progress *progress;
  bool started; /* the registry holds a progress display under this watch's address */
} watch;

static char display_key;

int covl_on_progress(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &display_key);
  return 0;
}

static int show_progress(lua_State *L) {
  watch *w = lua_touserdata(L, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &display_key);
  lua_rawgetp(L, LUA_REGISTRYINDEX, w);
  lua_pushstring(L, w->progress->task);
  lua_pushinteger(L, (lua_Integer)w->progress->done);
  lua_pushinteger(L, (lua_Integer)w->progress->total);
  lua_pushnumber(L, w->progress->objective);
  lua_pushstring(L, w->progress->notice);
  lua_call(L, 6, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, w);
  w->started = true;
  return 0;
}

/* Ctrl-C sets a hook that raises an error in whatever Lua code runs next, which is this. */
static bool keep_going(void *context, const cov_progress *progress) {
  watch *w = context;
  w->progress = progress;
  if (!lua_checkstack(w->L, 3)) return false;
  lua_pushcfunction(w->L, show_progress);
  lua_pushlightuserdata(w->L, w);
  if (covl_pcall_on_main(w->L, 1, 0) == LUA_OK) return true;
  lua_pop(w->L, 1);
  return false;
}

static int guarded(lua_State *L) {
  const covl_handle *handle = covl_test_handle(L, 1, &covl_model_class);
  if (!handle) covl_fail(L, "expected a model; call its methods with a colon, as in m:fit()");
  cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  if (handle->whole->is_busy) covl_fail(L, "a model cannot be used from inside its own functions");
  lua_pushvalue(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_rotate(L, 1, 2);

  watch w = {L};
  handle->whole->is_busy = true;
  cov_model_monitor(model, (cov_monitor){keep_going, &w});
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  luaL_checkstack(L, 4, NULL);
  /* The function may have closed the model. */
  if (handle->object) cov_model_monitor(model, (cov_monitor){0});
  handle->whole->is_busy = false;
  if (w.started) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &w);
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &w);
    lua_getfield(L, -1, "close");
    lua_insert(L, -2);
    lua_call(L, 1, 0);
  }
  return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

void covl_set_model_functions(lua_State *L, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    lua_pushcfunction(L, functions->func);
    lua_pushcclosure(L, guarded, 1);
    lua_setfield(L, -2, functions->name);
  }
}
