/* Where pictures go: a file that is replaced whole or not at all, or a terminal of some height. */
#include "support/binding.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_and_close(FILE *stream, const char *bytes, size_t size) {
  bool written = fwrite(bytes, 1, size, stream) == size;
  return fclose(stream) == 0 && written;
}

/* False leaves the cause in errno. */
static bool replace(lua_State *L, const char *path, const char *bytes, size_t size) {
  char resolved[PATH_MAX];
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists ? !S_ISREG(old.st_mode) : lstat(path, &old) == 0) { /* a pipe, or a link to nothing */
    FILE *stream = fopen(path, "we");
    return stream && write_and_close(stream, bytes, size);
  }
  if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved))) return false;
  const char *target = exists ? resolved : path, *slash = strrchr(target, '/');
  const char *folder = lua_pushlstring(L, target, slash ? (size_t)(slash + 1 - target) : 0);
  const char *draft = lua_pushfstring(L, "%s.covary-%d-plot.tmp", folder, (int)getpid());
  FILE *stream = fopen(draft, "wxe");
  if (!stream) return false;
  if (exists) fchmod(fileno(stream), old.st_mode & 0777);
  if (write_and_close(stream, bytes, size) && rename(draft, target) == 0) return true;
  int cause = errno;
  unlink(draft);
  errno = cause;
  return false;
}

/* save(path, bytes) */
static int save(lua_State *L) {
  size_t length = 0, size = 0;
  const char *path = luaL_checklstring(L, 1, &length), *bytes = luaL_checklstring(L, 2, &size);
  if (strlen(path) != length) covl_fail(L, "a file's name cannot hold a zero byte");
  if (!replace(L, path, bytes, size)) covl_fail(L, "cannot write %s: %s", path, strerror(errno));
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
