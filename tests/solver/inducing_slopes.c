/* For each coordinate of each inducing point of a saved model, prints its column, the slope of the
 * objective as a fit has it, and the same by differences.
 * usage: inducing_slopes MODEL ml|reml PLUGIN_FOLDERS */
#include "base/origin.h"
#include "fit/move_inducing.h"
#include "model/inducing.h"
#include "model/start/starts.h"
#include "solver/inducing/inducing.h"

#include <covary/store.h>
#include <stdio.h>
#include <string.h>

cov_status beside_library(const char *name, char path[ORIGIN_SIZE], cov_error *error) {
  (void)error;
  snprintf(path, ORIGIN_SIZE, "%s/%s", LIBRARY_FOLDER, name);
  return COV_OK;
}

static cov_status difference(objective *f, const double *u, points *inducing, double *x,
                             double *slope, cov_error *error) {
  const double step = 1e-5, here = *x;
  double values[2];
  for (int side = 0; side < 2; side++) {
    *x = here + (side ? step : -step);
    TRY(model_set_inducing(f->model, inducing, error));
    TRY(objective_value(f, u, &values[side], error));
  }
  *x = here;
  *slope = (values[1] - values[0]) / (2 * step);
  return COV_OK;
}

static cov_status compare(cov_model *m, cov_method method, cov_error *error) {
  SCRATCH(scratch);
  data_scales s;
  space sp;
  double *start = arena_copy(&scratch, m->params.values, m->params.count, sizeof *start), value;
  TRY(data_scales_measure(&s, m, &scratch, error));
  TRY(set_variance_ranges(&s, error));
  model_set_values(m, start);
  TRY(space_new(&sp, &s, method, true, start, &scratch, error));
  TRY(model_reach(m, EVIDENCE_KNOWN, true, error));
  objective f = objective_new(&sp, m, &scratch);
  size_t columns = m->kernel.columns;
  points inducing = inducing_copy(m, inducing_points(solver_of(m)), &scratch);
  vectors slopes = {NUMBERS(&scratch, columns * inducing.count), columns, inducing.count};
  movable_range *ranges = NEW(&scratch, movable_range, columns);
  double *u = NUMBERS(&scratch, sp.size), *gradient = NUMBERS(&scratch, sp.size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  find_movable_ranges(m, ranges);
  /* Off the rows, where rough kernels have corners, and inwards from the ends. */
  for (size_t c = 0; c < columns; c++)
    for (size_t i = 0; ranges[c].unit > 0 && i < inducing.count; i++)
      column(&inducing, c)[i] +=
          0.01 * (column(&m->problem.x, c)[i] - column(&inducing, c)[i]) + 1e-4;
  space_point(&sp, start, u);
  TRY(model_set_inducing(m, &inducing, error));
  TRY(objective_value(&f, u, &value, error));
  TRY(inducing_gradient(&f, ranges, gradient, slopes, error));
  for (size_t c = 0; c < columns; c++)
    for (size_t i = 0; ranges[c].unit > 0 && i < inducing.count; i++) {
      TRY(difference(&f, u, &inducing, column(&inducing, c) + i, &value, error));
      printf("%zu %.17g %.17g\n", c + 1, vector_at(slopes, c)[i], value);
    }
  return COV_OK;
}

static void library_release(cov_library **library) { cov_library_free(*library); }

static cov_status run(char **arguments, cov_error *error) {
  SCOPED(library_release) cov_library *library = NULL;
  SCOPED(model_release) cov_model *m = NULL;
  TRY(cov_library_new(&library, error));
  TRY(cov_library_load_folders(library, arguments[3], error));
  TRY(cov_model_load(library, arguments[1], (cov_load_options){0}, &m, error));
  return compare(m, strcmp(arguments[2], "reml") == 0 ? COV_REML : COV_ML, error);
}

int main(int count, char **arguments) {
  cov_error error = {.message = "it takes three arguments"};
  if (count == 4 && run(arguments, &error) == COV_OK) return 0;
  fprintf(stderr, "%s\n", error.message);
  return 1;
}
