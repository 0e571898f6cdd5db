/* Longitude and latitude as points in space, so that the distance between two is their chord. */
#ifndef COVARY_KERNEL_GLOBE_H
#define COVARY_KERNEL_GLOBE_H

#include "base/error.h"

#include <covary/kernel.h>

#define DEGREE (COV_PI / 180)

enum { GLOBE_AXES = 3, EARTH_RADIUS = 6371 /* km */ };

/* Which two inputs are the longitude and the latitude, in degrees. */
typedef struct globe {
  bool present;
  size_t lon, lat;
} globe;

/* Finds them by the columns' names, or else takes the first two. The Euclidean metric has none. */
cov_status globe_find(globe *g, cov_points sample, cov_error *error);

/* In km from the centre: towards 0 E and 90 E on the equator, and the north pole. A message calls
 * the point by its `number`. */
cov_status globe_place(globe g, const double *point, size_t number, double place[GLOBE_AXES],
                       cov_error *error);

static inline bool globe_has(globe g, size_t input) {
  return g.present && (input == g.lon || input == g.lat);
}

#endif
