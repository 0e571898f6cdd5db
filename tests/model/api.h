/* What the C tests of models share. Each test has the bundled kernels as its state. */
#ifndef COVARY_TESTS_MODEL_API_H
#define COVARY_TESTS_MODEL_API_H

#include "../plugins/fixture.h"

#include <covary/covary.h>

#define OK(call) assert_int_equal((call), COV_OK)

static inline void expect_near(double got, double want, double tolerance) {
  if (!(fabs(got - want) <= tolerance)) fail_msg("got %.17g, expected %.17g", got, want);
}

/* se{variance = 1, length = 1} on one input, with a noise variance of 0.25, by the dense solver. */
static inline cov_status unit_model(void **state, cov_rows rows, cov_trend trend, cov_model **model,
                                    cov_error *error) {
  const cov_arg args[] = {{"variance", COV_VALUE(1)}, {"length", COV_VALUE(1)}};
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "se"), &(cov_kernel_spec){args, 2}, &kernel, NULL));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = rows,
                         .mean.trend = trend,
                         .noise.variance = COV_VALUE(0.25),
                         .solver = "dense"};
  cov_status status = cov_model_new(&spec, model, error);
  cov_kernel_free(kernel);
  return status;
}

#endif
