#include "support/handles.h"

static int collect(lua_State *L) {
  const covl_class *class = lua_touserdata(L, lua_upvalueindex(1));
  void **handle = luaL_checkudata(L, 1, class->name);
  if (*handle) class->free(*handle);
  *handle = NULL;
  return 0;
}

void covl_push_metatable(lua_State *L, const covl_class *class) {
  if (!luaL_newmetatable(L, class->name)) return;
  lua_pushlightuserdata(L, (void *)class);
  lua_pushcclosure(L, collect, 1);
  lua_setfield(L, -2, "__gc");
}

void *covl_new_handle(lua_State *L, const covl_class *class) {
  void **handle = lua_newuserdatauv(L, sizeof *handle, 1);
  *handle = NULL;
  covl_push_metatable(L, class);
  lua_setmetatable(L, -2);
  return handle;
}

void *covl_to_handle(lua_State *L, int index, const covl_class *class) {
  void **handle = luaL_testudata(L, index, class->name);
  if (!handle) covl_fail(L, "expected a %s, not a %s value", class->name, luaL_typename(L, index));
  if (!*handle) covl_fail(L, "this %s is closed", class->name);
  return *handle;
}

static void free_type(void *type) { cov_type_free(type); }
const covl_class covl_type_class = {"kernel type", free_type};

static void free_library(void *library) { cov_library_free(library); }
static const covl_class library_class = {"kernel library", free_library};

cov_library *covl_library(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &library_class) == LUA_TNIL) {
    lua_pop(L, 1);
    cov_error error;
    covl_check(L, cov_library_new(covl_new_handle(L, &library_class), &error), &error);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &library_class);
  }
  cov_library *library = covl_to_handle(L, -1, &library_class);
  lua_pop(L, 1);
  return library;
}
