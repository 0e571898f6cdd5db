/* Making arrays and rearranging their rows. */
#include "support/array.h"

static int is(lua_State *L) {
  lua_pushboolean(L, covl_test_array(L, 1) != NULL);
  return 1;
}

static int convert(lua_State *L) {
  covl_to_array(L, 1, luaL_checkstring(L, 2));
  lua_settop(L, 1);
  return 1;
}

int covl_open_array(lua_State *L) {
  static const luaL_Reg functions[] = {{"is", is}, {"convert", convert}, {0}};
  luaL_newlib(L, functions);
  covl_push_array_metatable(L);
  lua_setfield(L, -2, "metatable");
  return 1;
}
