/* This host exports a BLAS, a LAPACK and a GSL of its own, which come first in the loader's order.
 * They only note that they were called. */
#include "host.h"

static const char *called = "nothing";

#define IMPOSTOR(name)                                                                             \
  __attribute__((visibility("default"))) void name(void);                                          \
  void name(void) { called = #name; }

IMPOSTOR(cblas_dgemm)
IMPOSTOR(cblas_dgemv)
IMPOSTOR(cblas_dsyrk)
IMPOSTOR(cblas_dtrsm)
IMPOSTOR(cblas_dtrsv)
IMPOSTOR(dgemm_)
IMPOSTOR(dlauum_)
IMPOSTOR(dpotrf_)
IMPOSTOR(dtrtri_)
IMPOSTOR(blas_memory_alloc)
IMPOSTOR(LAPACKE_dlauum_work)
IMPOSTOR(gsl_error)
IMPOSTOR(gsl_linalg_cholesky_decomp1)
IMPOSTOR(gsl_set_error_handler)
IMPOSTOR(gsl_set_error_handler_off)

static void the_engine_keeps_to_its_own_libraries(void **state) {
  cov_model *model = wavy_model(state, 300);
  cov_evidence evidence = {0};
  OK(cov_model_evidence(model, &evidence, NULL));
  OK(cov_model_fit(model, (cov_fit_options){0}, NULL));
  cov_model_free(model);
  assert_string_equal(called, "nothing");
}

/* GSL reports this as an error, and by default would abort. */
static void the_host_does_not_hear_of_a_singular_matrix(void **state) {
  const double x[] = {1, 1, 1}, y[] = {1, 2, 3};
  const cov_arg args[] = {{"variance", COV_VALUE(1)}, {"length", COV_VALUE(1)}};
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "se"), &(cov_kernel_spec){args, 2}, &kernel, NULL));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = {x, y, NULL, 3},
                         .noise.variance = COV_VALUE(1e-300),
                         .solver = "dense"};
  cov_model *model = NULL;
  OK(cov_model_new(&spec, &model, NULL));
  assert_int_equal(cov_model_evidence(model, &(cov_evidence){0}, NULL), COV_NOT_DEFINITE);
  cov_model_free(model);
  cov_kernel_free(kernel);
  assert_string_equal(called, "nothing");
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(the_engine_keeps_to_its_own_libraries),
                                     LIBRARY_TEST(the_host_does_not_hear_of_a_singular_matrix)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
