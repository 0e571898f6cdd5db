/* The covary program: makes a Lua state and hands the command line to covary/main.lua. */
#include "base/platform.h"
#include "program.h"

#include <covary/system.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int start(lua_State *L) {
  static const luaL_Reg natives[] = {{"covary", luaopen_covary},
                                     {"covary.native.editor", open_editor},
                                     {"covary.native.signals", open_signals},
                                     {NULL, NULL}};
  char **words = lua_touserdata(L, 1);
  luaL_openlibs(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  luaL_setfuncs(L, natives, 0);
  covl_preload(L, program_scripts);
  covl_preload_library(L);

  lua_getglobal(L, "require");
  lua_pushliteral(L, "covary.main");
  lua_call(L, 1, 1);
  lua_newtable(L);
  for (int i = 0; words[i]; i++) {
    lua_pushstring(L, words[i]);
    lua_rawseti(L, -2, i);
  }
  lua_call(L, 1, 1);
  return 1;
}

static void check_start(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  /* LLVM's OpenMP writes a file as it loads, which under ulimit -f would end the program. */
  signal(SIGXFSZ, SIG_IGN);
  cov_error error;
  if (cov_check_start(environment, &error) == COV_OK) return;
  dprintf(STDERR_FILENO, "covary: %s\n", error.message);
  _exit(EXIT_FAILURE);
}

BEFORE_LIBRARIES(check_start);

int main(int argc, char **argv) {
  (void)argc;
  lua_State *L = luaL_newstate();
  if (!L) {
    fputs("covary: not enough memory\n", stderr);
    return EXIT_FAILURE;
  }
  lua_pushcfunction(L, start);
  lua_pushlightuserdata(L, argv);
  int status = EXIT_FAILURE;
  if (lua_pcall(L, 1, 1, 0) == LUA_OK)
    status = (int)lua_tointeger(L, -1);
  else
    fprintf(stderr, "covary: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return status;
}
