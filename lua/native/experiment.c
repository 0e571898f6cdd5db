/* What a run of experiments needs of the system: a lock on its log, commands that it can stop, and
 * a file to leave its results in. */
#include "support/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int release(lua_State *L) {
  int *file = lua_touserdata(L, 1);
  if (*file >= 0) close(*file);
  *file = -1;
  return 0;
}

/* Whether the open file is now ours, and still the one at the path. */
static bool take(lua_State *L, int file, const char *path) {
  struct stat held, named;
  if (file < 0 || fstat(file, &held) != 0)
    covl_fail(L, "cannot write %s: %s", path, strerror(errno));
  if (!S_ISREG(held.st_mode)) covl_fail(L, "the log %s must be an ordinary file", path);
  /* Any other failure means a file system without locks, which can still serve one run. */
  if (flock(file, LOCK_EX) != 0 && errno == EINTR) return false;
  return stat(path, &named) == 0 && named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

/* lock(path): a value for a <close> variable. The file is made if it is missing. The result is nil
 * if the wait ended in a signal, or with the file replaced, and the caller then tries again. */
static int lock(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  int *file = lua_newuserdatauv(L, sizeof *file, 0);
  *file = -1;
  static const luaL_Reg events[] = {{"__close", release}, {"__gc", release}, {NULL, NULL}};
  if (luaL_newmetatable(L, "covary.lock")) luaL_setfuncs(L, events, 0);
  lua_setmetatable(L, -2);
  *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (take(L, *file, path)) return 1;
  lua_replace(L, 1);
  return release(L);
}

/* os.execute, but without system(), which ignores SIGINT while it waits. */
static int execute(lua_State *L) {
  const char *command = luaL_optstring(L, 1, NULL);
  lua_pushboolean(L, true);
  if (!command) return 1;
  pid_t child = 0;
  int status = 0;
  errno = posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", (char *)command, NULL},
                      environ);
  if (errno) return luaL_execresult(L, -1);
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) return luaL_execresult(L, -1);
  /* A shell tells of a command that a signal ended by 128 more than its number. */
  if ((WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128) == SIGINT)
    covl_fail(L, "interrupted");
  errno = 0;
  return luaL_execresult(L, status);
}

/* new_file(folder): the path of a new, empty file there. Lua's os.tmpname takes no folder. */
static int new_file(lua_State *L) {
  static const char suffix[] = ".csv";
  const char *folder = luaL_checkstring(L, 1),
             *pattern = lua_pushfstring(L, "%s/covary-XXXXXX%s", folder, suffix);
  char *name = memcpy(lua_newuserdatauv(L, strlen(pattern) + 1, 0), pattern, strlen(pattern) + 1);
  int file = mkstemps(name, sizeof suffix - 1);
  if (file < 0) covl_fail(L, "cannot write a temporary file in %s: %s", folder, strerror(errno));
  close(file);
  lua_pushstring(L, name);
  return 1;
}

int covl_open_experiment(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"lock", lock}, {"execute", execute}, {"new_file", new_file}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
