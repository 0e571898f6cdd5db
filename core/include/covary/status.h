/* How calls into the engine report failure and progress. It never prints, aborts or exits. */
#ifndef COVARY_STATUS_H
#define COVARY_STATUS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
#define COV_API extern "C" __attribute__((visibility("default")))
#else
#define COV_API __attribute__((visibility("default")))
#endif

typedef enum cov_status {
  COV_OK,
  COV_INVALID,      /* an argument or the data is wrong */
  COV_NOT_DEFINITE, /* K + R is not positive definite at these parameters */
  COV_NO_MEMORY,
  COV_IO,         /* a file could not be read or written */
  COV_BAD_PLUGIN, /* not a plugin, another ABI version, or a faulty declaration */
  COV_CANCELLED,  /* the monitor asked to stop */
  COV_CALLBACK    /* one of the caller's functions failed */
} cov_status;

enum { COV_MESSAGE_SIZE = 1024 };

/* The last argument of every call that can fail; it may be null. Written only on failure. */
typedef struct cov_error {
  cov_status status;
  char message[COV_MESSAGE_SIZE];
} cov_error;

typedef struct cov_progress {
  const char *task;
  size_t done, total; /* total is 0 where it is not known */
  double objective;   /* the best of a fit so far, or NaN */
  const char *notice; /* before long work, how long it will take, to be shown at once; or null */
} cov_progress;

/* Called between steps of the work, on the thread that asked for it. False cancels it. */
typedef struct cov_monitor {
  bool (*keep_going)(void *context, const cov_progress *progress);
  void *context;
} cov_monitor;

#endif
