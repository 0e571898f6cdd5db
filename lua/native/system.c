/* The clock, the terminal, what the engine runs on, and the embedded reference pages. */
#include "support/callback.h"

#include <covary/system.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

static int wall_clock(lua_State *L) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  lua_pushnumber(L, (double)now.tv_sec + 1e-9 * (double)now.tv_nsec);
  return 1;
}

static void set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

static int info(lua_State *L) {
  cov_system system = cov_system_info();
  lua_newtable(L);
  set_text(L, "version", system.version);
  set_text(L, "blas", system.blas);
  set_text(L, "blas_file", system.blas_file);
  set_text(L, "instructions", system.instructions);
  lua_pushinteger(L, system.threads);
  lua_setfield(L, -2, "threads");
  return 1;
}

/* The width of the terminal that a Lua file is open on, or nil if it is not on one. */
static int columns(lua_State *L) {
  const int usual_width = 80;
  const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (stream->closef && ioctl(fileno(stream->f), TIOCGWINSZ, &size) == 0)
    lua_pushinteger(L, size.ws_col ? size.ws_col : usual_width);
  else
    lua_pushnil(L);
  return 1;
}

/* File name -> text. */
static int pages(lua_State *L) {
  lua_newtable(L);
  for (const covl_file *page = covl_pages; page->name; page++) set_text(L, page->name, page->bytes);
  return 1;
}

int covl_open_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"clock", wall_clock},
                                       {"info", info},
                                       {"columns", columns},
                                       {"pages", pages},
                                       {"on_progress", covl_on_progress},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
