#include "support/binding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void covl_fail(lua_State *L, const char *format, ...) {
  char message[2 * COV_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  lua_pushstring(L, message);
  lua_error(L);
  __builtin_unreachable();
}

static const char *const LAST_MESSAGE = "covary last message", *const LAST_STATUS =
                                                                   "covary last status";
static const char *const status_names[] = {
    [COV_INVALID] = "invalid",       [COV_NOT_DEFINITE] = "not_definite",
    [COV_NO_MEMORY] = "no_memory",   [COV_IO] = "io",
    [COV_BAD_PLUGIN] = "bad_plugin", [COV_CANCELLED] = "cancelled",
    [COV_CALLBACK] = "callback"};

const char *covl_status_name(cov_status status) { return status_names[status]; }

void covl_raise(lua_State *L, const char *status) {
  lua_pushstring(L, status);
  lua_setfield(L, LUA_REGISTRYINDEX, LAST_STATUS);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, LAST_MESSAGE);
  lua_error(L);
  __builtin_unreachable();
}

void covl_check(lua_State *L, cov_status status, const cov_error *error) {
  if (status == COV_OK) return;
  luaL_checkstack(L, 2, NULL);
  lua_pushstring(L, error->message);
  covl_raise(L, status_names[status]);
}

/* The stock lua raises Ctrl-C's error itself, so it can be recognised only by its text. */
bool covl_is_interrupt(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) return false;
  const char *message = lua_tostring(L, index), *colon = strrchr(message, ':');
  const char *words = colon && colon[1] ? colon + 2 : message;
  return strcmp(words, "interrupted") == 0 || strcmp(words, "interrupted!") == 0;
}

const char *covl_status_of(lua_State *L, int index) {
  if (covl_is_interrupt(L, index)) return status_names[COV_CANCELLED];
  index = lua_absindex(L, index);
  lua_getfield(L, LUA_REGISTRYINDEX, LAST_MESSAGE);
  lua_getfield(L, LUA_REGISTRYINDEX, LAST_STATUS);
  const char *status = lua_rawequal(L, index, -2) ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 2);
  return status;
}

static int run_script(lua_State *L) {
  const covl_file *script = lua_touserdata(L, lua_upvalueindex(1));
  if (luaL_loadbufferx(L, script->bytes, script->size, script->name, "b") != LUA_OK) lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

void covl_preload(lua_State *L, const covl_file *scripts) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  for (const covl_file *script = scripts; script->name; script++) {
    lua_pushlstring(L, script->name, strlen(script->name) - strlen(".lua"));
    luaL_gsub(L, lua_tostring(L, -1), "/", ".");
    lua_remove(L, -2);
    lua_pushlightuserdata(L, (void *)script);
    lua_pushcclosure(L, run_script, 1);
    lua_settable(L, -3);
  }
  lua_pop(L, 1);
}

void covl_preload_library(lua_State *L) {
  static const luaL_Reg natives[] = {
#define NATIVE(name) {"covary.native." #name, covl_open_##name},
#include "natives.inc"
#undef NATIVE
      {NULL, NULL}};
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  luaL_setfuncs(L, natives, 0);
  lua_pop(L, 1);
  covl_preload(L, covl_scripts);
}

int luaopen_covary(lua_State *L) {
  covl_preload_library(L);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "covary.init");
  lua_call(L, 1, 1);
  return 1;
}
