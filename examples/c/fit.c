/* Fits a Matern 5/2 model to twelve points of a noisy sine, and predicts between them. */
#include <covary/covary.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 12, POINTS = 3 };
static const double x[ROWS] = {0, 0.6, 1.1, 1.7, 2.2, 2.8, 3.3, 3.9, 4.4, 5, 5.5, 6.1};
static const double y[ROWS] = {0.04,  0.51,  0.95,  0.96,  0.85,  0.29,
                               -0.11, -0.73, -0.92, -1.01, -0.66, -0.21};
static const double at[POINTS] = {1.5, 3, 4.5};

static cov_status fit_and_predict(cov_model *model, cov_error *error) {
  cov_status status = cov_model_fit(model, (cov_fit_options){0}, error);
  if (status != COV_OK) return status;
  printf("evidence = %.4g\n", cov_model_last_fit(model)->evidence);
  for (size_t i = 0; i < cov_model_param_count(model); i++) {
    cov_param_info param = cov_model_param(model, i);
    printf("%s = %.4g\n", param.name, param.value);
  }

  double mean[POINTS], sd[POINTS];
  status = cov_model_predict(model, (cov_query){.x = at, .count = POINTS},
                             (cov_prediction){.mean = mean, .sd = sd}, error);
  if (status != COV_OK) return status;
  for (size_t i = 0; i < POINTS; i++) printf("f(%g) = %.3f +- %.3f\n", at[i], mean[i], sd[i]);
  return COV_OK;
}

int main(void) {
  cov_library *library = NULL;
  cov_kernel *kernel = NULL;
  cov_model *model = NULL;
  cov_error error;

  cov_status status = cov_library_new(&library, &error);
  if (status == COV_OK)
    status = cov_kernel_new(cov_library_find(library, "matern52"), NULL, &kernel, &error);
  cov_model_spec spec = {.kernel = kernel, .inputs = 1, .rows = {.x = x, .y = y, .count = ROWS}};
  if (status == COV_OK) status = cov_model_new(&spec, &model, &error);
  if (status == COV_OK) status = fit_and_predict(model, &error);
  if (status != COV_OK) fprintf(stderr, "fit: %s\n", error.message);

  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_library_free(library);
  return status == COV_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
