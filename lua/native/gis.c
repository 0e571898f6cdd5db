/* GIS files and coordinate systems. Places are {x = vector, y = vector, crs = text or nil}. */
#include "support/gis.h"

#include "support/fields.h"

#include <covary/gis.h>
#include <string.h>

static void close_file(void *file) { cov_gis_close(file); }
const covl_class covl_gis_class = {"GIS file", close_file};

static cov_gis_file *file_of(lua_State *L) { return covl_to_handle(L, 1, &covl_gis_class); }

static cov_places to_places(lua_State *L, int table) {
  const covl_array *x = covl_array_field(L, table, "x"), *y = covl_array_field(L, table, "y");
  if (!x || !y || covl_count(x) != covl_count(y)) covl_fail(L, "x and y must be equally long");
  return (cov_places){x->data, y->data, covl_count(x), covl_text_field(L, table, "crs")};
}

static double *push_copy(lua_State *L, const double *values, size_t count) {
  return memcpy(covl_new_vector(L, count)->data, values, count * sizeof *values);
}

static int is_available(lua_State *L) {
  lua_pushboolean(L, cov_gis_check(NULL) == COV_OK);
  return 1;
}

/* kind(path): "raster", "vector" or nil; and whether gp.read takes it for that. */
static int kind(lua_State *L) {
  static const char *const kinds[] = {NULL, "raster", "vector"};
  lua_pushstring(L, kinds[cov_gis_kind_of(luaL_checkstring(L, 1))]);
  lua_pushboolean(L, cov_is_gis_table(lua_tostring(L, 1)));
  return 2;
}

/* in_degrees(crs), which fails for an unknown one. */
static int in_degrees(lua_State *L) {
  bool found;
  cov_error error;
  covl_check(L, cov_crs_check(luaL_checkstring(L, 1), &found, &error), &error);
  lua_pushboolean(L, found);
  return 1;
}

/* reproject(places, crs): new x and y. */
static int reproject(lua_State *L) {
  const char *to = luaL_optstring(L, 2, NULL);
  cov_places at = to_places(L, 1);
  double *x = push_copy(L, at.x, at.count), *y = push_copy(L, at.y, at.count);
  cov_error error;
  covl_check(L, cov_reproject(at.crs, to, x, y, at.count, &error), &error);
  return 2;
}

static cov_points to_inputs(lua_State *L) {
  return (cov_points){.inputs = covl_size_field(L, 1, "inputs"),
                      .variables = covl_variables_field(L, 1, "variables"),
                      .metric = covl_flag_field(L, 1, "lonlat") ? COV_LONLAT : COV_EUCLIDEAN};
}

/* named_lonlat{inputs, variables}: the two columns, or nothing. */
static int named_lonlat(lua_State *L) {
  size_t lon, lat;
  if (!cov_names_lonlat(to_inputs(L), &lon, &lat)) return 0;
  lua_pushinteger(L, (lua_Integer)lon + 1);
  lua_pushinteger(L, (lua_Integer)lat + 1);
  return 2;
}

/* coordinates{inputs, variables, lonlat}: the two columns, or nil, nil and why there are none. */
static int coordinates(lua_State *L) {
  cov_points at = to_inputs(L);
  size_t east, north;
  cov_error error;
  if (cov_find_coordinates(at, &east, &north, &error) != COV_OK) {
    lua_pushnil(L);
    lua_pushnil(L);
    lua_pushstring(L, error.message);
    return 3;
  }
  lua_pushinteger(L, (lua_Integer)east + 1);
  lua_pushinteger(L, (lua_Integer)north + 1);
  return 2;
}

/* open(path): the file, and what it says of itself. */
static int open_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  cov_gis_file **file = covl_new_handle(L, &covl_gis_class);
  cov_error error;
  covl_check(L, cov_gis_open(path, file, &error), &error);
  const cov_gis_info *info = cov_gis_about(*file);
  lua_newtable(L);
  covl_set_text(L, "path", info->path);
  covl_set_text(L, "crs", info->crs);
  covl_set_flag(L, "is_raster", info->kind == COV_GIS_RASTER);
  covl_set_size(L, "columns", info->grid.columns);
  covl_set_size(L, "rows", info->grid.rows);
  covl_set_number(L, "left", info->grid.left);
  covl_set_number(L, "top", info->grid.top);
  covl_set_number(L, "width", info->grid.width);
  covl_set_number(L, "height", info->grid.height);
  lua_newtable(L);
  for (size_t k = 0; k < info->name_count; k++) {
    lua_pushstring(L, info->names[k]);
    covl_append(L);
  }
  lua_setfield(L, -2, "names");
  return 2;
}

static int close_now(lua_State *L) {
  cov_gis_close(file_of(L));
  *(void **)lua_touserdata(L, 1) = NULL;
  return 0;
}

/* sample(file, places, band) */
static int sample(lua_State *L) {
  size_t band = (size_t)luaL_checkinteger(L, 3) - 1;
  cov_places at = to_places(L, 2);
  double *values = covl_new_vector(L, at.count)->data;
  cov_error error;
  covl_check(L, cov_gis_sample(file_of(L), band, at, values, &error), &error);
  return 1;
}

/* label(file, places, attribute): for each place that of its polygon, or without one the polygon's
 * number, as text; and how many places are in one. */
static int label(lua_State *L) {
  cov_gis_file *file = file_of(L);
  size_t attribute = (size_t)luaL_optinteger(L, 3, 0), held = 0;
  cov_places at = to_places(L, 2);
  size_t *polygons = covl_scratch(L, at.count, sizeof *polygons);
  cov_error error;
  covl_check(L, cov_gis_locate(file, at, polygons, &error), &error);
  lua_newtable(L);
  for (size_t i = 0; i < at.count; i++) {
    held += polygons[i] > 0;
    if (i > 0 && polygons[i] == polygons[i - 1])
      lua_rawgeti(L, -1, (lua_Integer)i);
    else if (attribute || !polygons[i])
      lua_pushstring(L, cov_gis_label(file, polygons[i], attribute - 1));
    else
      lua_pushfstring(L, "%I", (lua_Integer)polygons[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_pushinteger(L, (lua_Integer)held);
  return 2;
}

/* inside(file, places): a mask. */
static int inside(lua_State *L) {
  cov_places at = to_places(L, 2);
  bool *found = covl_scratch(L, at.count, sizeof *found);
  cov_error error;
  covl_check(L, cov_gis_inside(file_of(L), at, found, &error), &error);
  covl_array *mask = covl_new_vector(L, at.count);
  mask->is_mask = true;
  for (size_t i = 0; i < at.count; i++) mask->data[i] = found[i];
  return 1;
}

/* outline(file, crs): x and y. */
static int outline(lua_State *L) {
  cov_places corners;
  cov_error error;
  covl_check(L, cov_gis_outline(file_of(L), luaL_optstring(L, 2, NULL), &corners, &error), &error);
  push_copy(L, corners.x, corners.count);
  push_copy(L, corners.y, corners.count);
  return 2;
}

static void read_band(lua_State *L, int entry, void *out) {
  const covl_array *values = covl_array_field(L, entry, "values");
  if (values && values->rows != covl_array_field(L, 2, "x")->rows) covl_fail(L, "lengths differ");
  *(cov_column *)out =
      (cov_column){covl_text_field(L, entry, "name"), values ? COV_COLUMN_NUMBERS : COV_COLUMN_TEXT,
                   values ? values->data : NULL};
}

/* write(path, places), which also have `bands`, a list of {name, values}. */
static int write_cells(lua_State *L) {
  cov_places at = to_places(L, 2);
  size_t count;
  const cov_column *bands = covl_list_field(L, 2, "bands", sizeof *bands, read_band, &count);
  cov_error error;
  covl_check(L, cov_cells_write(luaL_checkstring(L, 1), at, bands, count, &error), &error);
  return 0;
}

int covl_open_gis(lua_State *L) {
  static const luaL_Reg functions[] = {{"is_available", is_available},
                                       {"kind", kind},
                                       {"in_degrees", in_degrees},
                                       {"reproject", reproject},
                                       {"coordinates", coordinates},
                                       {"named_lonlat", named_lonlat},
                                       {"open", open_file},
                                       {"close", close_now},
                                       {"sample", sample},
                                       {"label", label},
                                       {"inside", inside},
                                       {"outline", outline},
                                       {"write", write_cells},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
