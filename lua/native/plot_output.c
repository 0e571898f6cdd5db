/* Where pictures go: a file that is replaced whole or not at all, or a terminal of some height. */
#include "support/binding.h"

#include <covary/table.h>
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

/* The lines of the terminal on standard output, or nothing. */
static int lines(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) return 0;
  lua_pushinteger(L, size.ws_row);
  return 1;
}

int covl_open_plot_output(lua_State *L) {
  static const luaL_Reg functions[] = {{"save", save}, {"lines", lines}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
