/* Runs a shell command on a pseudo-terminal, for Lua. */
#include <lauxlib.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int luaopen_pty(lua_State *L);

static int integer(lua_State *L, int index) { return (int)luaL_checkinteger(L, index); }

/* spawn(command, columns) gives the terminal's descriptor and the process id. */
static int spawn(lua_State *L) {
  const char *command = luaL_checkstring(L, 1);
  struct winsize size = {.ws_row = 50, .ws_col = integer(L, 2)};
  int terminal;
  pid_t child = forkpty(&terminal, NULL, NULL, &size);
  if (child < 0) return luaL_error(L, "cannot open a pseudo-terminal");
  if (child == 0) {
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(EXIT_FAILURE);
  }
  lua_pushinteger(L, terminal);
  lua_pushinteger(L, child);
  return 2;
}

/* receive(terminal, seconds) gives the next output, or nil at its end. Silence is an error. */
static int receive(lua_State *L) {
  struct pollfd terminal = {.fd = integer(L, 1), .events = POLLIN};
  char text[4096];
  if (poll(&terminal, 1, 1000 * integer(L, 2)) <= 0) return luaL_error(L, "no output");
  ssize_t size = read(terminal.fd, text, sizeof text);
  if (size <= 0) return 0;
  lua_pushlstring(L, text, size);
  return 1;
}

static int send_keys(lua_State *L) {
  size_t size;
  const char *keys = luaL_checklstring(L, 2, &size);
  return luaL_fileresult(L, write(integer(L, 1), keys, size) == (ssize_t)size, NULL);
}

/* interrupt_thread(process, thread) sends SIGINT to that thread alone. */
static int interrupt_thread(lua_State *L) {
  return luaL_fileresult(L, syscall(SYS_tgkill, integer(L, 1), integer(L, 2), SIGINT) == 0, NULL);
}

/* finish(terminal, process, kill) gives the exit status, or minus the signal that ended it. */
static int finish(lua_State *L) {
  int status = 0;
  if (lua_toboolean(L, 3)) kill(integer(L, 2), SIGKILL);
  waitpid(integer(L, 2), &status, 0);
  close(integer(L, 1));
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  return 1;
}

int luaopen_pty(lua_State *L) {
  static const luaL_Reg functions[] = {{"spawn", spawn},    {"receive", receive},
                                       {"send", send_keys}, {"interrupt_thread", interrupt_thread},
                                       {"finish", finish},  {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
