/* A map from C: a table of cells becomes a raster, which then gives a model its covariate. */
#include <covary/covary.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static cov_error error;
#define OK(call)                                                                                   \
  if ((call) != COV_OK) fail_msg("%s", error.message)

static void a_raster_gives_a_map_its_covariate(void **state) {
  (void)state;
  char folder[] = "/tmp/covary-XXXXXX";
  assert_true(mkdtemp(folder) && chdir(folder) == 0);
  const double east[] = {180.5, 181.5, 180.5}, north[] = {330.5, 330.5, 331.5}, depth[] = {3, 5, 9};
  cov_places cells = {east, north, 3, "EPSG:28992 km"};
  OK(cov_cells_write("depth.tif", cells, &(cov_column){"depth", .numbers = depth}, 1, &error));

  const double x[] = {180500, 330500, 3, 181500, 330500, 5, 180500, 331500, 9}, y[] = {1, 2, 2.5};
  cov_model_spec spec = {.inputs = 3,
                         .variables = (cov_variable[]){{"x"}, {"y"}, {"depth"}},
                         .rows = {x, y, .count = 3},
                         .crs = "EPSG:28992"};
  cov_model *model;
  cov_gis_file *file;
  OK(cov_model_new(&spec, &model, &error));
  OK(cov_gis_open("depth.tif", &file, &error));
  cov_raster grid = {.axes = {{"x", 0, 180000, 1000, 2}, {"y", 1, 330000, 1000, 2}},
                     .axis_count = 2,
                     .held = x,
                     .values = {COV_RASTER_MEAN},
                     .value_count = 1,
                     .sources = &(cov_raster_source){file, 0, 2},
                     .source_count = 1};
  OK(cov_raster_write(model, &grid, "map.tif", &error));
  cov_gis_close(file);

  double wanted[3], found[3];
  OK(cov_model_predict(model, (cov_query){x, 3}, (cov_prediction){wanted}, &error));
  OK(cov_gis_open("map.tif", &file, &error));
  assert_string_equal(cov_gis_about(file)->crs, "EPSG:28992");
  OK(cov_gis_sample(file, 0, cells, found, &error));
  for (size_t i = 0; i < 3; i++) assert_true(fabs(found[i] - wanted[i]) < 1e-12);
  cov_gis_close(file);
  cov_model_free(model);
  assert_int_equal(unlink("depth.tif") | unlink("map.tif") | rmdir(folder), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_raster_gives_a_map_its_covariate)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
