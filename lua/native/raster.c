/* Predictions on a grid, straight into a file. */
#include "support/callback.h"
#include "support/functionals.h"
#include "support/gis.h"

#include <covary/raster.h>
#include <string.h>

static void read_axis(lua_State *L, int entry, void *out) {
  cov_raster_axis *axis = out;
  axis->name = covl_text_field(L, entry, "name");
  axis->column = covl_size_field(L, entry, "column") - 1;
  axis->count = covl_size_field(L, entry, "count");
  covl_number_field(L, entry, "edge", &axis->edge);
  covl_number_field(L, entry, "step", &axis->step);
}

static void read_source(lua_State *L, int entry, void *out) {
  *(cov_raster_source *)out = (cov_raster_source){
      covl_handle_field(L, entry, "file", &covl_gis_class), covl_size_field(L, entry, "band") - 1,
      covl_size_field(L, entry, "column") - 1};
}

static void read_value(lua_State *L, int entry, void *out) {
  const char *names[COV_RASTER_VALUES + 1];
  for (int v = 0; v <= COV_RASTER_VALUES; v++)
    names[v] = cov_raster_value_name((cov_raster_value)v);
  *(cov_raster_value *)out = (cov_raster_value)luaL_checkoption(L, entry, NULL, names);
}

/* write(model, {axes, held, values, esri, of, threshold, crs, model_crs, sources, mask}, path). An
 * absent column is COV_NO_COLUMN. */
static int write_raster(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  const char *path = luaL_checkstring(L, 3);
  cov_raster r = {.held = covl_array_field(L, 2, "held")->data,
                  .esri = covl_flag_field(L, 2, "esri"),
                  .functional = covl_functionals_field(L, 2, 1),
                  .crs = covl_text_field(L, 2, "crs"),
                  .model_crs = covl_text_field(L, 2, "model_crs"),
                  .mask = covl_handle_field(L, 2, "mask", &covl_gis_class)};
  covl_number_field(L, 2, "threshold", &r.threshold);
  r.sources = covl_list_field(L, 2, "sources", sizeof *r.sources, read_source, &r.source_count);
  const void *axes = covl_list_field(L, 2, "axes", sizeof *r.axes, read_axis, &r.axis_count);
  const void *values =
      covl_list_field(L, 2, "values", sizeof *r.values, read_value, &r.value_count);
  luaL_argcheck(L, r.axis_count <= COV_MOST_RASTER_AXES && r.value_count <= COV_RASTER_VALUES, 2,
                "too many axes or values");
  memcpy(r.axes, axes, r.axis_count * sizeof *r.axes);
  memcpy(r.values, values, r.value_count * sizeof *r.values);
  cov_error error;
  covl_check(L, cov_raster_write(model, &r, path, &error), &error);
  return 0;
}

int covl_open_raster(lua_State *L) {
  static const luaL_Reg functions[] = {{"write", write_raster}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, functions);
  return 1;
}
