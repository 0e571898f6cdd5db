/* From C, the calls on large arrays that binding_side.py makes from Python.
 * usage: bench_binding TASK ROWS */
#include "serve.h"

#include <covary/covary.h>
#include <math.h>

static cov_model *model;
static cov_model_spec spec;
static cov_error error;
static size_t count;
static double *x, *y;

static void check(cov_status status) {
  if (status != COV_OK) stop(error.message);
}

static double *numbers(size_t many) {
  double *made = malloc(many * sizeof *made);
  if (!made) stop("out of memory");
  return made;
}

static void predict(void) {
  double *mean = numbers(count), *sd = numbers(count), *sd_obs = numbers(count);
  check(
      cov_model_predict(model, (cov_query){x, count}, (cov_prediction){mean, sd, sd_obs}, &error));
  free(mean);
  free(sd);
  free(sd_obs);
}

static void make(void) {
  cov_model *made;
  check(cov_model_new(&spec, &made, &error));
  check(cov_model_evidence(made, &(cov_evidence){0}, &error));
  cov_model_free(made);
}

static void evaluate(void) {
  check(cov_model_evaluate(model, (cov_changes){(double[]){1, 5, 0.1}, y}, &(double){0},
                           (cov_slopes){0}, &error));
}

int main(int argc, char **argv) {
  if (argc != 3) stop("usage: bench_binding TASK ROWS");
  count = strtoul(argv[2], NULL, 10);
  x = numbers(count), y = numbers(count);
  for (size_t i = 0; i < count; i++) y[i] = sin(x[i] = (double)i / 10);
  bool predicts = strcmp(argv[1], "predict") == 0;
  cov_library *library;
  cov_kernel *kernel;
  check(cov_library_new(&library, &error));
  check(cov_kernel_parse(library, "ou{variance=1, length=5}", &kernel, &error));
  spec = (cov_model_spec){.kernel = kernel,
                          .inputs = 1,
                          .rows = {.x = x, .y = y, .count = predicts && count > 200 ? 200 : count},
                          .mean.trend = COV_NO_TREND,
                          .noise.variance = COV_VALUE(0.1),
                          .library = library};
  check(cov_model_new(&spec, &model, &error));
  serve(
      (task[]){{"predict", NULL, predict}, {"make", NULL, make}, {"evaluate", NULL, evaluate}, {0}},
      argv[1]);
  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_library_free(library);
  return EXIT_SUCCESS;
}
