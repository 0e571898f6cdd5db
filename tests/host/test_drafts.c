/* Writing a file, on a file system with unnamed files and on one without, as NFS is. */
#include "../model/api.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool like_nfs;
static int refusals;

/* The engine's calls come here. */
__attribute__((visibility("default"))) int stand_in(const char *, int, int) __asm__("open");
int stand_in(const char *file, int flags, int mode) {
  if (!like_nfs || (flags & O_TMPFILE) != O_TMPFILE) return openat(AT_FDCWD, file, flags, mode);
  refusals++;
  errno = EOPNOTSUPP;
  return -1;
}

static void expect_only(const char *contents, mode_t mode) {
  char found[16] = "";
  struct stat about;
  int file = openat(AT_FDCWD, "file", O_RDONLY), entries = 0;
  assert_true(read(file, found, sizeof found - 1) > 0);
  assert_int_equal(fstat(file, &about), 0);
  close(file);
  assert_string_equal(found, contents);
  assert_int_equal(about.st_mode & 0777, mode);
  DIR *folder = opendir(".");
  while (readdir(folder)) entries++;
  closedir(folder);
  assert_int_equal(entries, 3); /* with . and .. */
}

/* The wait status of a child that has too little room for what it writes. */
static int overflow(void (*on_signal)(int)) {
  pid_t child = fork();
  if (child == 0) {
    signal(SIGXFSZ, on_signal);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
    _exit(cov_file_write("file", "too much", 8, NULL));
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

static void both_kinds_replace_a_file_or_leave_it(void **state) {
  (void)state;
  for (int kind = 0; kind < 2; kind++) {
    like_nfs = kind == 0;
    unlink("file");
    OK(cov_file_write("file", "one", 3, NULL));
    expect_only("one", 0640);
    chmod("file", 0604);
    OK(cov_file_write("file", "two", 3, NULL));
    assert_int_equal(WEXITSTATUS(overflow(SIG_IGN)), COV_IO);
    expect_only("two", 0604);
  }
  assert_int_equal(refusals, 2);
}

static int fatal_signal;
static void die(int number) { (void)number, raise(fatal_signal); }

static void a_killed_write_leaves_nothing(void **state) {
  (void)state;
  int probe = openat(AT_FDCWD, ".", O_TMPFILE | O_WRONLY, 0600);
  if (probe < 0) skip();
  close(probe);
  unlink("file");
  OK(cov_file_write("file", "old", 3, NULL));
  const int signals[] = {SIGTERM, SIGHUP, SIGKILL};
  for (int i = 0; i < 3; i++) {
    signal(fatal_signal = signals[i], SIG_DFL);
    assert_int_equal(WTERMSIG(overflow(die)), fatal_signal);
    expect_only("old", 0640);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(both_kinds_replace_a_file_or_leave_it),
                                     cmocka_unit_test(a_killed_write_leaves_nothing)};
  char folder[] = "drafts-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
  umask(027);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  unlink("file");
  return chdir("..") != 0 || rmdir(folder) != 0 || failures;
}
