/* This process as one rank of an MPI job: its standard streams, its exit, and values that all
 * ranks must see alike. */
#include "base/platform.h"
#include "support/binding.h"

#include <covary/cluster.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Standard error ---- */

/* The last message that a rank other than 0 wrote. It is shown only if that rank ends the job. */
static char withheld[4 * COV_MESSAGE_SIZE];

static ssize_t withhold(void *unused, const char *bytes, size_t size) {
  (void)unused;
  size_t length = strlen(withheld);
  if (length && (withheld[length - 1] == '\n' || length + 1 == sizeof withheld)) length = 0;
  snprintf(withheld + length, sizeof withheld - length, "%.*s", (int)size, bytes);
  return (ssize_t)size;
}

static void speak(void *unused, const char *reason) {
  (void)unused;
  int rank = cov_cluster_rank();
  size_t length = strlen(withheld);
  if (length && withheld[length - 1] == '\n') length--;
  if (reason)
    fprintf(stderr, "covary: on rank %d, %s\n", rank, reason);
  else if (length)
    fprintf(stderr, "%.*s (on rank %d)\n", (int)length, withheld, rank);
}

/* Runs at exit, since a script may leave by os.exit. MPI may end the process without flushing. */
static void leave(int status, void *unused) {
  fflush(NULL);
  cov_cluster_leave(status, speak, unused);
}

/* ---- Standard input ---- */

/* A launcher gives the input to rank 0 alone. All ranks read alike, so all get here together. */
static ssize_t relay(void *unused, char *bytes, size_t size) {
  (void)unused;
  const char *task = "reading standard input";
  ssize_t length = cov_cluster_rank() == 0 ? read(STDIN_FILENO, bytes, size) : 0;
  ssize_t outcome = length < 0 ? -errno : length;
  if (cov_cluster_share(task, &outcome, sizeof outcome, NULL) != COV_OK ||
      (outcome > 0 && cov_cluster_share(task, bytes, (size_t)outcome, NULL) != COV_OK))
    outcome = -EIO;
  if (outcome < 0) errno = (int)-outcome;
  return outcome < 0 ? -1 : outcome;
}

/* Puts a stream of our own behind io.NAME. */
static FILE *replace(lua_State *L, const char *name, FILE *stream) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_getfield(L, -1, "io");
  lua_getfield(L, -1, name);
  luaL_Stream *file = luaL_checkudata(L, -1, LUA_FILEHANDLE);
  if (!stream) covl_fail(L, "out of memory");
  lua_pop(L, 3);
  return file->f = stream;
}

static void silence(lua_State *L) {
  setbuf(replace(L, "stderr", platform_stream(NULL, withhold)), NULL);
  int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  if (nowhere < 0) covl_fail(L, "cannot open /dev/null: %s", strerror(errno));
  dup2(nowhere, STDOUT_FILENO);
  close(nowhere);
}

/* ---- Functions for Lua ---- */

/* join(): the number of ranks, then this one's. */
static int join(lua_State *L) {
  static bool joined;
  cov_error error;
  covl_check(L, cov_cluster_join(&error), &error);
  if (!joined) platform_at_exit(leave);
  if (!joined && cov_cluster_size() > 1) stdin = replace(L, "stdin", platform_stream(relay, NULL));
  if (!joined && cov_cluster_rank() > 0) silence(L);
  joined = true;
  lua_pushinteger(L, cov_cluster_size());
  lua_pushinteger(L, cov_cluster_rank());
  return 2;
}

/* share(task, text): rank 0's text. */
static int share(lua_State *L) {
  size_t size;
  const char *task = luaL_checkstring(L, 1), *text = luaL_optlstring(L, 2, "", &size);
  cov_error error;
  covl_check(L, cov_cluster_share(task, &size, sizeof size, &error), &error);
  luaL_Buffer buffer;
  char *bytes = luaL_buffinitsize(L, &buffer, size);
  if (cov_cluster_rank() == 0) memcpy(bytes, text, size);
  if (size) covl_check(L, cov_cluster_share(task, bytes, size, &error), &error);
  luaL_pushresultsize(&buffer, size);
  return 1;
}

int covl_open_cluster(lua_State *L) {
  static const luaL_Reg functions[] = {{"join", join}, {"share", share}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
