#include "support/handles.h"

#include <stdlib.h>

static int collect(lua_State *L) {
  covl_handle *handle = covl_test_handle(L, 1, lua_touserdata(L, lua_upvalueindex(1)));
  if (!handle) return 0;
  if (handle->object) handle->class->free(handle->object);
  handle->object = NULL;
  return 0;
}

void covl_push_metatable(lua_State *L, const covl_class *class) {
  if (!luaL_newmetatable(L, class->name)) return;
  lua_pushlightuserdata(L, (void *)class);
  lua_pushcclosure(L, collect, 1);
  lua_setfield(L, -2, "__gc");
}

void *covl_new_handle(lua_State *L, const covl_class *class) {
  covl_handle *handle = lua_newuserdatauv(L, sizeof *handle, 1);
  *handle = (covl_handle){.class = class, .whole = handle};
  covl_push_metatable(L, class);
  lua_setmetatable(L, -2);
  return handle;
}

covl_handle *covl_test_handle(lua_State *L, int index, const covl_class *class) {
  covl_handle *handle = lua_touserdata(L, index);
  return handle && lua_rawlen(L, index) == sizeof *handle && handle->class == class ? handle : NULL;
}

void *covl_to_handle(lua_State *L, int index, const covl_class *class) {
  const covl_handle *handle = covl_test_handle(L, index, class);
  if (!handle) covl_fail(L, "expected a %s, not a %s value", class->name, luaL_typename(L, index));
  if (!handle->object) covl_fail(L, "this %s is closed", class->name);
  return handle->object;
}

const covl_class covl_text_class = {"text", free};

static void free_type(void *type) { cov_type_free(type); }
const covl_class covl_type_class = {"kernel type", free_type};

static void free_library(void *library) { cov_library_free(library); }
static const covl_class library_class = {"kernel library", free_library};

void covl_copy_library(lua_State *L, const cov_library *library) {
  cov_error error;
  covl_check(L, cov_library_copy(library, covl_new_handle(L, &library_class), &error), &error);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &library_class);
}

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
