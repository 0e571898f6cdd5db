/* Turns Ctrl-C and failed writes to standard output into Lua errors. */
#include "base/platform.h"
#include "program.h"

#include <covary/cluster.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CANNOT_WRITE "cannot write to standard output"

static pthread_t main_thread;
static lua_State *volatile running; /* null unless inside `call` */
static volatile sig_atomic_t interrupted, write_error;

static void check_output(lua_State *L, int cause) {
  if (ferror(stdout)) covl_fail(L, CANNOT_WRITE ": %s", strerror(cause));
}

static void raise_pending(lua_State *L, lua_Debug *where) {
  (void)where;
  lua_sethook(L, NULL, 0, 0);
  if (take_interrupt()) {
    if (errno == EINTR) clearerr(stdout); /* a write that Ctrl-C cut short is no broken output */
    covl_fail(L, "interrupted");
  }
  check_output(L, write_error); /* the pipe that broke may be another, such as gnuplot's */
}

static void on_signal(int number) {
  /* The system may deliver a signal to any thread, but only the main one may touch Lua or wake from
   * a read. */
  if (!pthread_equal(pthread_self(), main_thread)) {
    pthread_kill(main_thread, number);
    return;
  }
  if (number == SIGINT)
    interrupted = true;
  else
    write_error = number == SIGPIPE ? EPIPE : EFBIG;
  if (running) lua_sethook(running, raise_pending, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

/* Without SA_RESTART, so that Ctrl-C also ends a wait for input. */
static void catch_signal(int number, void (*handler)(int)) {
  sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

/* A second Ctrl-C ends a script that catches the error, or that is deep in one long BLAS call. */
static void on_first_interrupt(int number) {
  if (pthread_equal(pthread_self(), main_thread)) catch_signal(number, SIG_DFL);
  on_signal(number);
}

bool take_interrupt(void) {
  if (!interrupted) return false;
  interrupted = false;
  return true;
}

/* call(f, handler, ...) is xpcall, and the only place where a signal raises an error. */
static int call(lua_State *L) {
  lua_pushvalue(L, 1);
  lua_insert(L, 3);
  running = L;
  if (interrupted) on_signal(SIGINT);
  int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 2);
  running = NULL;
  if (lua_gethook(L) == raise_pending) lua_sethook(L, NULL, 0, 0);
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 2);
  return lua_gettop(L) - 1;
}

/* For the prompt, where an impatient second Ctrl-C must not cost the session. */
static int survive_interrupts(lua_State *L) {
  (void)L;
  catch_signal(SIGINT, on_signal);
  return 0;
}

/* Lua's own print ignores a failed write, so a long run would go on with its results lost. */
static int checked_print(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
  check_output(L, errno);
  return 0;
}

/* Runs at exit, since a script may leave by os.exit. */
static void finish_output(int status, void *unused) {
  (void)unused;
  int cause = fflush(stdout) == 0 ? write_error : errno;
  if (status != EXIT_SUCCESS || !ferror(stdout)) return;
  fprintf(stderr, "covary: " CANNOT_WRITE ": %s\n", strerror(cause ? cause : EIO));
  fflush(NULL);
  _exit(EXIT_FAILURE);
}

int open_signals(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"call", call}, {"survive_interrupts", survive_interrupts}, {NULL, NULL}};
  main_thread = pthread_self();
  /* Ranks would each stop at a different point, so Ctrl-C is left to end them. */
  if (cov_cluster_size() == 1) catch_signal(SIGINT, on_first_interrupt);
  catch_signal(SIGPIPE, on_signal);
  catch_signal(SIGXFSZ, on_signal);
  platform_at_exit(finish_output);
  lua_getglobal(L, "print");
  lua_pushcclosure(L, checked_print, 1);
  lua_setglobal(L, "print");
  luaL_newlib(L, functions);
  return 1;
}
