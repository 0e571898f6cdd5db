/* The C programs' end of the exchange that sides.py describes. */
#ifndef COVARY_BENCH_SERVE_H
#define COVARY_BENCH_SERVE_H

#include <covary/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct task {
  const char *name;
  void (*prepare)(void); /* before each call, and not timed; may be null */
  void (*work)(void);
} task;

static inline void stop(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(EXIT_FAILURE);
}

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* `tasks` ends with one that has no name. */
static inline void serve(const task *tasks, const char *name) {
  while (tasks->name && strcmp(tasks->name, name) != 0) tasks++;
  if (!tasks->name) stop("there is no such task");
  cov_system system = cov_system_info();
  char request[32];
  puts("ready");
  while (fflush(stdout) == 0 && fgets(request, sizeof request, stdin)) {
    double least = strtod(request, NULL), spent = 0;
    int calls = 0;
    do {
      if (tasks->prepare) tasks->prepare();
      double start = now();
      tasks->work();
      spent += now() - start;
      calls++;
    } while (spent < least);
    printf("%.9g nan %s; %d threads\n", spent / calls, system.blas, system.threads);
  }
}

#endif
