#include "base/error.h"
#include "base/memory.h"
#include "base/platform.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

extern char **environ;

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

static double limit_of(int resource) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return INFINITY;
  return (double)limit.rlim_cur;
}

/* OpenBLAS maps a buffer for each core as it loads, and later one for each thread that calls it.
 * If ulimit refuses one, it asks again for ever. A thread also maps a stack and a heap. */
static const double blas_buffer = 0x1p27, thread_room = blas_buffer + 8e7;

static double under_rlimit(int resource) {
  double limit = limit_of(resource);
  return isinf(limit) ? limit : limit - platform_mapped_memory(resource);
}

static double room_to_map(void) { return fmin(under_rlimit(RLIMIT_AS), under_rlimit(RLIMIT_DATA)); }

int threads_within_limit(void) {
  return (int)fmin(INT_MAX, fmax(1, room_to_map() / 2 / thread_room));
}

static cov_status check_room_to_load(char *const *environment, double limit, cov_error *error) {
  static const char key[] = "OMP_NUM_THREADS=";
  const double program = 1e8, most_buffers = 64;
  core_set cores = platform_cores();
  double buffers = core_count(&cores) ? core_count(&cores) : most_buffers;
  for (; *environment; environment++) {
    long asked = strncmp(*environment, key, strlen(key)) ? 0 : atol(*environment + strlen(key));
    if (asked > 0) buffers = fmin(buffers, (double)asked);
  }
  double needed = program + blas_buffer * (fmin(buffers, most_buffers) + 1);
  if (needed <= limit) return COV_OK;
  return FAIL(error, COV_NO_MEMORY,
              "OpenBLAS needs %.2f GB of address space to start, and ulimit allows %.2f GB; raise "
              "that%s",
              needed / 1e9, limit / 1e9, buffers > 1 ? ", or lower OMP_NUM_THREADS" : "");
}

cov_status cov_check_start(char *const *environment, cov_error *error) {
  return check_room_to_load(environment, fmin(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA)), error);
}

cov_status check_room_for_second_blas(cov_error *error) {
  double room = fmax(0, room_to_map() - thread_room * omp_get_max_threads());
  return check_room_to_load(environ, room, error);
}

static double available_bytes(int sharers) {
  double room = fmin(0x1p47, platform_free_memory());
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
