/* The checker of kernels and likelihoods, run in a child process that reports its progress in
 * messages. */
#include "base/platform.h"
#include "support/handles.h"

#include <covary/check.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A message is a word, a space and text. Longer ones are cut. */
enum { LONGEST_MESSAGE = 1 << 16 };

/* ---- In the child ---- */

static void tell(int channel, const char *word, const char *text) {
  char message[LONGEST_MESSAGE];
  snprintf(message, sizeof message, "%s %s", word, text);
  if (send(channel, message, strlen(message), 0) < 0) _exit(1);
}

static void tell_trial(const char *trial, void *channel) { tell(*(int *)channel, "trial", trial); }

static cov_status check_one(const cov_type *type, void *channel, cov_error *error) {
  tell(*(int *)channel, "kernel", cov_type_def(type)->name);
  cov_check_report *report = NULL;
  cov_status status = cov_type_check(type, tell_trial, channel, &report, error);
  if (status == COV_OK) tell(*(int *)channel, report->fault ? "failed" : "passed", report->text);
  cov_check_report_free(report);
  return status;
}

static cov_status admit(const cov_type *type, void *channel, cov_error *error) {
  (void)type, (void)channel, (void)error;
  return COV_OK;
}

static cov_status check_family(cov_family family, void *channel, cov_error *error) {
  tell(*(int *)channel, "kernel", cov_family_name(family));
  cov_check_report *report = NULL;
  cov_status status = cov_family_check(family, tell_trial, channel, &report, error);
  if (status == COV_OK) tell(*(int *)channel, report->fault ? "failed" : "passed", report->text);
  cov_check_report_free(report);
  return status;
}

static cov_status admit_family(cov_family family, void *channel, cov_error *error) {
  (void)family;
  return admit(NULL, channel, error);
}

/* One of the first three. */
typedef struct subject {
  const char *path;
  const cov_type *type;
  cov_family family;
  bool only_load;
} subject;

static cov_status check_subject(subject s, int *channel, cov_error *error) {
  if (s.type) return check_one(s.type, channel, error);
  if (!s.path) return check_family(s.family, channel, error);
  cov_status status = cov_plugin_visit(s.path, s.only_load ? admit : check_one, channel, error);
  if (status != COV_OK) return status;
  return cov_plugin_visit_families(s.path, s.only_load ? admit_family : check_family, channel,
                                   error);
}

static _Noreturn void run_child(subject s, int channel) {
  platform_confine_child();
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  signal(SIGINT, SIG_IGN); /* the parent decides what Ctrl-C means */
  cov_error error;
  cov_status status = check_subject(s, &channel, &error);
  fflush(stdout);
  tell(channel, status == COV_OK ? "done" : "error", status == COV_OK ? "" : error.message);
  _exit(0);
}

/* ---- In the parent ---- */

typedef struct child {
  pid_t id; /* 0 once it has been waited for */
  int channel;
} child;

/* A child that is already dying keeps its own cause of death. */
static int end_child(child *process) {
  int status = 0;
  if (process->id <= 0) return status;
  kill(process->id, SIGKILL);
  while (waitpid(process->id, &status, 0) < 0 && errno == EINTR) continue;
  process->id = 0;
  return status;
}

static void free_child(void *object) {
  child *process = object;
  end_child(process);
  if (process->channel >= 0) close(process->channel);
  free(process);
}

static const covl_class child_class = {"checking process", free_child};

/* start(type, path or a family's number, only_load): a child, to be kept in a <close> variable. */
static int start(lua_State *L) {
  subject s = {.only_load = lua_toboolean(L, 2)};
  if (lua_type(L, 1) == LUA_TSTRING)
    s.path = lua_tostring(L, 1);
  else if (lua_isinteger(L, 1))
    s.family = (cov_family)lua_tointeger(L, 1);
  else
    s.type = covl_to_handle(L, 1, &covl_type_class);
  child **handle = covl_new_handle(L, &child_class);
  child *process = *handle = malloc(sizeof *process);
  if (!process) covl_fail(L, "out of memory");
  *process = (child){.channel = -1};
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    covl_fail(L, "cannot start the checker: %s", strerror(errno));
  fflush(NULL); /* or a plugin that calls exit would write our buffers a second time */
  *process = (child){fork(), ends[0]};
  if (process->id == 0) run_child(s, ends[1]);
  int cause = errno;
  close(ends[1]);
  if (process->id < 0) covl_fail(L, "cannot start the checker: %s", strerror(cause));
  return 1;
}

/* receive(child, seconds): its next message; or "silent", "interrupted", "crashed SIGNAL" or
 * "exited STATUS". */
static int receive(lua_State *L) {
  child *process = covl_to_handle(L, 1, &child_class);
  struct pollfd watched = {process->channel, POLLIN};
  int ready = poll(&watched, 1, (int)fmin(1e3 * luaL_checknumber(L, 2), INT_MAX));
  if (ready < 0 && errno != EINTR) covl_fail(L, "cannot hear the checker: %s", strerror(errno));
  if (ready <= 0) {
    lua_pushstring(L, ready == 0 ? "silent" : "interrupted");
    return 1;
  }
  char message[LONGEST_MESSAGE];
  ssize_t length = recv(process->channel, message, sizeof message, 0);
  if (length > 0) {
    lua_pushlstring(L, message, (size_t)length);
    return 1;
  }
  int status = end_child(process);
  if (WIFSIGNALED(status))
    lua_pushfstring(L, "crashed %s", strsignal(WTERMSIG(status)));
  else
    lua_pushfstring(L, "exited %d", WEXITSTATUS(status));
  return 1;
}

int covl_open_check(lua_State *L) {
  covl_push_metatable(L, &child_class);
  lua_getfield(L, -1, "__gc");
  lua_setfield(L, -2, "__close");
  static const luaL_Reg functions[] = {{"start", start}, {"receive", receive}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
