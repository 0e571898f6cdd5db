#include "base/error.h"
#include "base/memory.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* OpenBLAS declares this in its cblas.h, but that name may belong to another BLAS. */
char *openblas_get_config(void);

static const char *instructions(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl")) return "AVX-512";
  if (__builtin_cpu_supports("avx2")) return "AVX2";
#endif
  return "baseline";
}

cov_system cov_system_info(void) {
  return (cov_system){.version = COVARY_VERSION,
                      .blas = openblas_get_config(),
                      .blas_file = COVARY_BLAS_FILE,
                      .instructions = instructions(),
                      .threads = omp_get_max_threads()};
}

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

static double limit_of(int resource) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur;
}

/* OpenBLAS maps a buffer for each core as it loads, and later one for each thread that calls it.
 * If ulimit refuses one, it asks again for ever. A thread also maps a stack and a heap. */
static const double blas_buffer = 0x1p27, thread_room = blas_buffer + 8e7;

static double under_rlimit(int resource, const char *used) {
  double limit = limit_of(resource);
  return isinf(limit) ? limit : limit - 1024 * read_field("/proc/self/status", used);
}

static double room_to_map(void) {
  return fmin(under_rlimit(RLIMIT_AS, "VmSize:"), under_rlimit(RLIMIT_DATA, "VmData:"));
}

int threads_within_limit(void) {
  return (int)fmin(INT_MAX, fmax(1, room_to_map() / 2 / thread_room));
}

cov_status cov_check_start(char *const *environment, cov_error *error) {
  static const char key[] = "OMP_NUM_THREADS=";
  const double program = 1e8, most_buffers = 64;
  cpu_set_t cores;
  double buffers = sched_getaffinity(0, sizeof cores, &cores) ? most_buffers : CPU_COUNT(&cores);
  for (; *environment; environment++) {
    long asked = strncmp(*environment, key, strlen(key)) ? 0 : atol(*environment + strlen(key));
    if (asked > 0) buffers = fmin(buffers, (double)asked);
  }
  double needed = program + blas_buffer * (fmin(buffers, most_buffers) + 1);
  double limit = fmin(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
  if (needed <= limit) return COV_OK;
  return FAIL(error, COV_NO_MEMORY,
              "OpenBLAS needs %.2f GB of address space to start, and ulimit allows %.2f GB; raise "
              "that%s",
              needed / 1e9, limit / 1e9, buffers > 1 ? ", or lower OMP_NUM_THREADS" : "");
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
static double available_bytes(int sharers) {
  double room = fmin(0x1p47, 1024 * read_field("/proc/meminfo", "MemAvailable:"));
  room = fmin(room, fmin(under_groups(&controllers[0]), under_groups(&controllers[1])));
  return fmax(0, fmin(room / sharers, room_to_map() - thread_room * omp_get_max_threads()));
}

cov_status check_shared_memory(double bytes, int sharers, const char *what, cov_error *error) {
  const double too_small_to_ask = 64e6;
  if (bytes < too_small_to_ask) return COV_OK;
  double available = available_bytes(sharers);
  if (bytes <= available) return COV_OK;
  return FAIL(error, COV_NO_MEMORY, "%s needs %.2f GB of memory, and %.2f GB is available", what,
              bytes / 1e9, available / 1e9);
}

cov_status cov_check_memory(double bytes, const char *what, cov_error *error) {
  return check_shared_memory(bytes, 1, what, error);
}
