/* What the C tests of plugins share. */
#ifndef COVARY_TESTS_PLUGINS_FIXTURE_H
#define COVARY_TESTS_PLUGINS_FIXTURE_H

#include <covary/library.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct path {
  char text[PATH_MAX];
} path;

static inline path fixture(const char *name) {
  path found;
  snprintf(found.text, sizeof found.text, "%s/tests/plugins/%s.so", getenv("COVARY_BUILD"), name);
  return found;
}

static inline void expect_text(const char *text, const char *piece) {
  if (!strstr(text, piece)) fail_msg("no '%s' in: %s", piece, text);
}

/* Each test has the bundled kernels as its state. */
static inline int open_library(void **state) {
  return cov_library_new((cov_library **)state, NULL);
}

static inline int close_library(void **state) {
  cov_library_free(*state);
  return 0;
}

#define LIBRARY_TEST(test) cmocka_unit_test_setup_teardown(test, open_library, close_library)

#endif
