/* The point of a polyhedron that is nearest to the origin. */
#ifndef COVARY_TOOLS_SUGGEST_PROJECTION_H
#define COVARY_TOOLS_SUGGEST_PROJECTION_H

#include "base/arena.h"
#include "base/vector.h"

/* The points d at which normal . d <= bound for each face, and room to find the nearest. */
typedef struct polyhedron {
  size_t dimension;
  vectors normals; /* of length 1 */
  double *bounds, *tolerances;
  size_t *active;          /* the faces on which the point lies */
  vectors basis, triangle; /* the QR factors of their normals, by columns */
  double *multipliers, *shares;
  double shortfall; /* if it was found empty, the distance to the face that was out of reach */
} polyhedron;

/* Check the arena afterwards. */
polyhedron polyhedron_new(arena *memory, size_t most_dimensions, size_t most_faces);

/* Removes all faces. */
void polyhedron_start(polyhedron *p, size_t dimension);

/* Zeros, to be filled before polyhedron_add. */
double *polyhedron_next_normal(polyhedron *p);

/* Adds the face whose normal has just been filled. It may be overstepped by the tolerance. Gives
 * false if the normal is zero and no point meets the bound. */
bool polyhedron_add(polyhedron *p, double bound, double tolerance);

/* Gives false if the polyhedron is empty. */
bool polyhedron_nearest(polyhedron *p, double *d);

#endif
