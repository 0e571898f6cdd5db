/* What every C part of the Lua module shares. */
#ifndef COVARY_LUA_BINDING_H
#define COVARY_LUA_BINDING_H

#include <covary/status.h>
#include <lauxlib.h>
#include <lua.h>

/* A file compiled into the program. Tables of them end with a null name. */
typedef struct covl_file {
  const char *name, *bytes;
  size_t size;
} covl_file;

extern const covl_file covl_scripts[]; /* lua/covary */
extern const covl_file covl_pages[];   /* docs */

/* native/NAME.c defines covl_open_NAME, which `require "covary.native.NAME"` runs. */
#define NATIVE(name) int covl_open_##name(lua_State *L);
#include "natives.inc"
#undef NATIVE

COV_API int luaopen_covary(lua_State *L);

/* Lets `require` find each script: "covary/table.lua" as "covary.table". */
void covl_preload(lua_State *L, const covl_file *scripts);
/* The same for all the library's modules, without running any. */
void covl_preload_library(lua_State *L);

/* Raises the message as it stands: a position inside our own library would only mislead. */
_Noreturn void covl_fail(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Raises the message on top of the stack, and remembers its status for covl_status_of. */
_Noreturn void covl_raise(lua_State *L, const char *status);

/* Raises the engine's message, with the name of its status, unless that is COV_OK. */
void covl_check(lua_State *L, cov_status status, const cov_error *error);

/* Such as "not_definite". */
const char *covl_status_name(cov_status status);

/* The status of the caught error at an index, until another is raised; or null if it has none. */
const char *covl_status_of(lua_State *L, int index);
bool covl_is_interrupt(lua_State *L, int index);

#endif
