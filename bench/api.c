/* What a control loop does through the C API, on an `se` model over ten lengths.
 * usage: bench_api TASK ROWS */
#include "serve.h"

#include <covary/covary.h>
#include <math.h>

static cov_model *model;
static cov_workspace *workspace;
static cov_error error;

static void check(cov_status status) {
  if (status != COV_OK) stop(error.message);
}

/* Steps of the golden ratio spread the points evenly, and never repeat one. */
static double next_point(void) {
  static double x;
  x += 6.180339887498949;
  return x = x < 10 ? x : x - 10;
}

static void add(void) {
  double x = next_point(), y = sin(x);
  check(cov_model_add(model, (cov_rows){.x = &x, .y = &y, .count = 1}, &error));
}

/* The oldest row is the dearest to remove. */
static void slide(void) {
  add();
  check(cov_model_remove(model, &(size_t){0}, 1, &error));
}

static void predict(void) {
  double x = next_point(), mean, sd;
  check(cov_model_predict(model, (cov_query){.x = &x, .count = 1, .workspace = workspace},
                          (cov_prediction){.mean = &mean, .sd = &sd}, &error));
}

int main(int argc, char **argv) {
  if (argc != 3) stop("usage: bench_api TASK ROWS");
  size_t rows = strtoul(argv[2], NULL, 10);
  cov_library *library;
  cov_kernel *kernel;
  const cov_arg args[] = {{"variance", COV_VALUE(1)}, {"length", COV_VALUE(1)}};
  check(cov_library_new(&library, &error));
  check(cov_kernel_new(cov_library_find(library, "se"),
                       &(cov_kernel_spec){.args = args, .arg_count = 2}, &kernel, &error));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .mean.trend = COV_NO_TREND,
                         .noise.variance = COV_VALUE(0.1),
                         .solver = "dense"};
  check(cov_model_new(&spec, &model, &error));
  check(cov_model_reserve(model, rows + 1, &error));
  for (size_t i = 0; i < rows; i++) add();
  check(cov_workspace_new(model, 1, &workspace, &error));

  serve((task[]){{"predict", NULL, predict}, {"slide", NULL, slide}, {0}}, argv[1]);
  cov_workspace_free(workspace);
  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_library_free(library);
  return EXIT_SUCCESS;
}
