/* The covary program: runs a Lua script with the module at hand. */
#include "support/binding.h"

#include <lualib.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "covary", luaopen_covary, 0);
  lua_newtable(L);
  for (int i = 0; i < argc; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i - 1);
  }
  lua_setglobal(L, "arg");
  int failed = luaL_dofile(L, argv[1]);
  if (failed) fprintf(stderr, "covary: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
