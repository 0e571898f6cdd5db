/* The tests in this folder stand for programs that have Covary as a guest. */
#ifndef COVARY_TESTS_HOST_HOST_H
#define COVARY_TESTS_HOST_HOST_H

#include "../model/api.h"

/* Large enough for OpenBLAS to share out its work. */
static inline cov_model *wavy_model(void **state, size_t count) {
  double *x = malloc(2 * count * sizeof *x), *y = x + count;
  for (size_t i = 0; i < count; i++) {
    x[i] = (double)i / 10;
    y[i] = sin(x[i]) + 0.2 * sin((double)(i * i));
  }
  cov_model *model = NULL;
  OK(unit_model(state, (cov_rows){x, y, NULL, count}, COV_CONSTANT, &model, NULL));
  free(x);
  return model;
}

#endif
