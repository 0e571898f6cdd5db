/* Where pictures go: a file that is replaced whole or not at all, or a terminal of some height. */
#include "support/binding.h"

#include <covary/table.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* save(path, bytes) */
static int save(lua_State *L) {
  size_t length = 0, size = 0;
  const char *path = luaL_checklstring(L, 1, &length), *bytes = luaL_checklstring(L, 2, &size);
  if (strlen(path) != length) covl_fail(L, "a file's name cannot hold a zero byte");
  cov_error error;
  covl_check(L, cov_file_write(path, bytes, size, &error), &error);
  return 0;
}

static int close_stream(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

/* scratch(folder): a file that is already removed, and a path by which a child process reaches it.
 * Lua's own io.tmpfile and os.tmpname ignore TMPDIR. */
static int scratch(lua_State *L) {
  const char *folder = luaL_checkstring(L, 1),
             *pattern = lua_pushfstring(L, "%s/covary-XXXXXX", folder);
  char *name = memcpy(lua_newuserdatauv(L, strlen(pattern) + 1, 0), pattern, strlen(pattern) + 1);
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  *stream = (luaL_Stream){0};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  int file = mkstemp(name);
  if (file < 0) covl_fail(L, "cannot write a temporary file in %s: %s", folder, strerror(errno));
  unlink(name);
  stream->f = fdopen(file, "w+");
  if (!stream->f) {
    close(file);
    covl_fail(L, "out of memory");
  }
  stream->closef = close_stream;
  lua_pushfstring(L, "/dev/fd/%d", file);
  return 2;
}

/* The lines of the terminal on standard output, or nothing. */
static int lines(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return 0;
  lua_pushinteger(L, size.ws_row);
  return 1;
}

int covl_open_plot_output(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"save", save}, {"scratch", scratch}, {"lines", lines}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
