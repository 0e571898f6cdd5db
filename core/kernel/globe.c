#include "kernel/globe.h"

#include "base/name_words.h"
#include "base/number.h"

#include <covary/gis.h>

static const char *const east[] = {"lon",  "long",      "lng",        "lons",
                                   "xlon", "longitude", "longitudes", NULL};
static const char *const north[] = {"lat", "lats", "xlat", "latitude", "latitudes", NULL};

/* The first input with one of the words in its name, or else the number of inputs. */
static size_t find_named(cov_points sample, const char *const *words) {
  for (size_t i = 0; sample.variables && i < sample.inputs; i++)
    if (name_has_word(sample.variables[i].name, words)) return i;
  return sample.inputs;
}

static size_t next_numeric(cov_points sample, size_t i) {
  while (sample.variables && i < sample.inputs && sample.variables[i].levels) i++;
  return i;
}

cov_status globe_find(globe *g, cov_points sample, cov_error *error) {
  *g = (globe){0};
  if (sample.metric == COV_EUCLIDEAN) return COV_OK;
  if (sample.metric != COV_LONLAT) return FAIL(error, COV_INVALID, "unknown metric");
  size_t none = sample.inputs;
  if (sample.inputs < 2)
    return FAIL(error, COV_INVALID, "the lonlat metric needs two inputs, longitude and latitude");
  size_t lon = find_named(sample, east), lat = find_named(sample, north);
  if (lon == lat) lon = lat = none;
  /* Without such a name, a coordinate is one of the first two inputs that are not categories. */
  size_t first = next_numeric(sample, 0), second = next_numeric(sample, first + 1);
  if (second >= none) first = 0, second = 1;
  if (lon == none && lat == none) lon = first;
  if (lat == none && (lon == first || lon == second)) lat = first + second - lon;
  if (lon == none && (lat == first || lat == second)) lon = first + second - lat;
  if (lon == none || lat == none)
    return FAIL(
        error, COV_INVALID, "the lonlat metric finds '%s' but no %s: name the two lon and lat",
        sample.variables[lon == none ? lat : lon].name, lon == none ? "longitude" : "latitude");
  *g = (globe){true, lon, lat};
  for (size_t i = 0; sample.variables && i < sample.inputs; i++)
    if (globe_has(*g, i) && (sample.variables[i].is_date || sample.variables[i].levels))
      return FAIL(error, COV_INVALID, "the lonlat metric needs degrees in input %zu, not %s", i + 1,
                  sample.variables[i].is_date ? "dates" : "levels");
  return COV_OK;
}

bool cov_names_lonlat(cov_points at, size_t *lon, size_t *lat) {
  *lon = find_named(at, east);
  *lat = find_named(at, north);
  return *lon < at.inputs && *lat < at.inputs && *lon != *lat && !at.variables[*lon].levels &&
         !at.variables[*lat].levels;
}

cov_status cov_find_lonlat(cov_points at, size_t *lon, size_t *lat, cov_error *error) {
  globe g;
  at.metric = COV_LONLAT;
  TRY(globe_find(&g, at, error));
  *lon = g.lon;
  *lat = g.lat;
  return COV_OK;
}

/* These are exactly zero where they should be, so each pole is one point, as are -180 and 180. */
static double sine(double degrees) { return cov_sin_turns(degrees / 360); }
static double cosine(double degrees) { return sine(90 - fabs(degrees)); }

cov_status globe_place(globe g, const double *point, size_t number, double place[GLOBE_AXES],
                       cov_error *error) {
  double lon = remainder(point[g.lon], 360), lat = point[g.lat];
  if (!(fabs(lat) <= 90))
    return FAIL(error, COV_INVALID,
                "a latitude is from -90 to 90 degrees, but row %zu has %s in input %zu", number,
                number_exact(lat).text, g.lat + 1);
  double from_axis = EARTH_RADIUS * cosine(lat);
  place[0] = from_axis * cosine(lon);
  place[1] = from_axis * sine(lon);
  place[2] = EARTH_RADIUS * sine(lat);
  return COV_OK;
}
