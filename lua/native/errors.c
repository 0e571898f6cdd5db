/* The statuses of errors. */
#include "support/binding.h"

static int status(lua_State *L) {
  lua_pushstring(L, covl_status_of(L, 1));
  return 1;
}

/* raise(status, message) */
static int raise_with_status(lua_State *L) {
  lua_settop(L, 2);
  covl_raise(L, luaL_checkstring(L, 1));
}

int covl_open_errors(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"status", status}, {"raise", raise_with_status}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
