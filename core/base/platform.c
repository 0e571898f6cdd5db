#include "base/platform.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Memory and cores ---- */

/* The number after `key` at the start of a line, or NaN. */
static double read_field(const char *path, const char *key) {
  FILE *file = fopen(path, "re");
  if (!file) return NAN;
  double value = NAN;
  char line[256], *end = NULL;
  while (isnan(value) && fgets(line, sizeof line, file)) {
    if (strncmp(line, key, strlen(key)) != 0) continue;
    double number = (double)strtoull(line + strlen(key), &end, 10);
    if (end != line + strlen(key)) value = number;
  }
  fclose(file);
  return value;
}

/* Where each version of Linux's control groups keeps a memory cap, and the use against it. */
static const struct controller {
  const char *line, *folder, *cap, *use;
} controllers[] = {{"0::%[^\n]", "", "memory.max", "anon "},
                   {"%*d:memory:%[^\n]", "/memory", "memory.limit_in_bytes", "total_rss "}};

/* A container's cap is on the top group, and a batch job's on one further down. */
static double under_groups(const struct controller *c) {
  char line[PATH_MAX], group[PATH_MAX] = "", cap[2 * PATH_MAX], use[2 * PATH_MAX];
  FILE *file = fopen("/proc/self/cgroup", "re");
  while (file && fgets(line, sizeof line, file)) sscanf(line, c->line, group);
  if (file) fclose(file);
  double room = NAN;
  for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
    *end = '\0';
    snprintf(cap, sizeof cap, "/sys/fs/cgroup%s%s/%s", c->folder, group, c->cap);
    snprintf(use, sizeof use, "/sys/fs/cgroup%s%s/memory.stat", c->folder, group);
    room = fmin(room, read_field(cap, "") - read_field(use, c->use));
  }
  return room;
}

/* fmin passes over NaN, which stands for a limit that is not set. */
double platform_free_memory(void) {
  return fmin(1024 * read_field("/proc/meminfo", "MemAvailable:"),
              fmin(under_groups(&controllers[0]), under_groups(&controllers[1])));
}

double platform_mapped_memory(int resource) {
  return 1024 * read_field("/proc/self/status", resource == RLIMIT_AS ? "VmSize:" : "VmData:");
}

void platform_prefer_huge_pages(void *page, size_t bytes) { madvise(page, bytes, MADV_HUGEPAGE); }

core_set platform_cores(void) {
  core_set cores = {0};
  sched_getaffinity(0, sizeof cores, (cpu_set_t *)&cores);
  return cores;
}

int core_count(const core_set *cores) {
  return CPU_COUNT_S(sizeof *cores, (const cpu_set_t *)cores);
}

/* ---- Files ---- */

enum { DESCRIPTOR_PATH_SIZE = sizeof((object_copy){0}.path) };

static char *path_of(int file, char path[DESCRIPTOR_PATH_SIZE]) {
  snprintf(path, DESCRIPTOR_PATH_SIZE, "/proc/self/fd/%d", file);
  return path;
}

int platform_unnamed_file(const char *folder) {
  /* Without /proc, the file could never be given its name. */
  if (access("/proc/self/fd", F_OK) != 0) return -1;
  return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

bool platform_name_file(int file, const char *path) {
  char own[DESCRIPTOR_PATH_SIZE];
  return linkat(AT_FDCWD, path_of(file, own), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

FILE *platform_stream(ssize_t (*reader)(void *, char *, size_t),
                      ssize_t (*writer)(void *, const char *, size_t)) {
  return fopencookie(NULL, reader ? "r" : "w",
                     (cookie_io_functions_t){.read = reader, .write = writer});
}

/* ---- Shared objects ---- */

bool platform_own_folder(char folder[PATH_MAX]) {
  static const char anchor = 0;
  Dl_info self;
  void *handle = dladdr(&anchor, &self) ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD) : NULL;
  bool found = handle && dlinfo(handle, RTLD_DI_ORIGIN, folder) == 0;
  if (handle) dlclose(handle);
  return found;
}

object_state platform_object_state(int file) {
  struct stat about;
  ElfW(Ehdr) header;
  if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode) ||
      pread(file, &header, sizeof header, 0) != sizeof header ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return NOT_AN_OBJECT;
  for (size_t i = 0; i < header.e_phnum; i++) {
    ElfW(Phdr) segment;
    off_t place = (off_t)(header.e_phoff + i * sizeof segment);
    if (pread(file, &segment, sizeof segment, place) != sizeof segment ||
        segment.p_offset + segment.p_filesz > (size_t)about.st_size)
      return OBJECT_CUT_SHORT;
  }
  return OBJECT_WHOLE;
}

bool platform_copy_object(int file, object_copy *copy) {
  struct stat about;
  copy->file = memfd_create("covary-plugin", MFD_CLOEXEC);
  path_of(copy->file, copy->path);
  if (copy->file < 0 || fstat(file, &about) != 0) return false;
  size_t size = (size_t)about.st_size;
  if (sendfile(copy->file, file, NULL, size) != about.st_size) return false;
  void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, copy->file, 0);
  if (bytes == MAP_FAILED) return false;
  copy->needs_origin = memmem(bytes, size, "$ORIGIN", strlen("$ORIGIN")) ||
                       memmem(bytes, size, "${ORIGIN}", strlen("${ORIGIN}"));
  munmap(bytes, size);
  return true;
}

/* ---- Processes ---- */

void platform_confine_child(void) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_DUMPABLE, 0);
}

void platform_at_exit(void (*function)(int, void *)) { on_exit(function, NULL); }
