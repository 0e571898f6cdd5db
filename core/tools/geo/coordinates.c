/* Which columns of a model or a table say where a row is. */
#include "base/error.h"
#include "base/name_words.h"

#include <covary/gis.h>

static bool is_number(cov_points at, size_t j) {
  return !at.variables || !(at.variables[j].levels || at.variables[j].is_date);
}

/* The only column of numbers with one of the words in its name, or else the count of columns. */
static size_t find_only(cov_points at, const char *const *words) {
  size_t found = at.inputs;
  for (size_t j = 0; at.variables && j < at.inputs; j++) {
    if (!is_number(at, j) || !name_has_word(at.variables[j].name, words)) continue;
    if (found < at.inputs) return at.inputs;
    found = j;
  }
  return found;
}

cov_status cov_find_coordinates(cov_points at, size_t *east, size_t *north, cov_error *error) {
  static const char *const words[][2][5] = {
      {{"x"}, {"y"}},
      {{"east", "easting", "eastings", "e"}, {"north", "northing", "northings", "n"}},
      {{"lon", "long", "lng", "longitude"}, {"lat", "latitude"}}};
  if (at.metric == COV_LONLAT) return cov_find_lonlat(at, east, north, error);
  for (size_t k = 0; k < sizeof words / sizeof *words; k++) {
    *east = find_only(at, words[k][0]);
    *north = find_only(at, words[k][1]);
    if (*east < at.inputs && *north < at.inputs && *east != *north) return COV_OK;
  }
  size_t count = 0;
  for (size_t j = 0; j < at.inputs; j++)
    if (is_number(at, j)) *(count++ ? north : east) = j;
  if (count == 2) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the two coordinates must be known by their names, such as x and y, easting and "
              "northing, or lon and lat");
}

const char *cov_model_crs(const cov_model *model) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  return spec->crs ? spec->crs : spec->metric == COV_LONLAT ? "EPSG:4326" : NULL;
}
