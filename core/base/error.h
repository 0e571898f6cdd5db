/* Reporting and passing on failures. */
#ifndef COVARY_BASE_ERROR_H
#define COVARY_BASE_ERROR_H

#include <covary/status.h>

void error_write(cov_error *error, cov_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records a message and yields the status: `return FAIL(error, COV_INVALID, "...")`. */
#define FAIL(error, status, ...) (error_write(error, status, __VA_ARGS__), (status))

#define OUT_OF_MEMORY(error) FAIL(error, COV_NO_MEMORY, "out of memory")

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    cov_status tried = (call);                                                                     \
    if (tried != COV_OK) return tried;                                                             \
  } while (0)

/* Calls `release` with the variable's address when it leaves scope, so TRY needs no clean-up. */
#define SCOPED(release) __attribute__((cleanup(release)))

#endif
