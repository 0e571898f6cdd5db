/* What the engine runs on. */
#ifndef COVARY_SYSTEM_H
#define COVARY_SYSTEM_H

#include <covary/status.h>

typedef struct cov_system {
  const char *version;
  const char *blas;         /* OpenBLAS's account of its build and the CPU it chose code for */
  const char *blas_file;    /* the OpenBLAS that the engine was built with */
  const char *instructions; /* those of the kernel loops: "AVX-512", "AVX2" or "baseline" */
  int threads;
} cov_system;

COV_API cov_system cov_system_info(void);

/* Fails with COV_NO_MEMORY, naming `what` and both amounts, if `bytes` is more than this process
 * can still have. Linux grants such a request and kills the process when it is used. */
COV_API cov_status cov_check_memory(double bytes, const char *what, cov_error *error);

/* Fails if ulimit leaves OpenBLAS too little room to load, in which case it would hang. So this is
 * for a program's .preinit_array, which runs earlier and is given the environment. */
COV_API cov_status cov_check_start(char *const *environment, cov_error *error);

#endif
