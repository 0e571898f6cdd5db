/* The dual active-set method of Goldfarb and Idnani (1983), for a unit Hessian. It needs no
 * feasible start, copes with faces that repeat or oppose each other, and ends in a finite number of
 * steps. */
#include "tools/suggest/projection.h"

#include <string.h>

/* A normal is taken to depend on others if less than this is left of it without them. */
static const double DEPENDENT = 1e-11;
/* The rounding in a point's position, as a share of its distance from the origin. */
static const double ROUNDING = 1e-13;
enum { MOST_STEPS_A_FACE = 10 };

static vectors vectors_new(arena *memory, size_t count, size_t length) {
  return (vectors){NUMBERS(memory, count * padded(length)), 0, padded(length)};
}

polyhedron polyhedron_new(arena *memory, size_t most_dimensions, size_t most_faces) {
  size_t room = most_dimensions + 1;
  return (polyhedron){.normals = vectors_new(memory, most_faces, most_dimensions),
                      .bounds = NUMBERS(memory, most_faces),
                      .tolerances = NUMBERS(memory, most_faces),
                      .active = NEW(memory, size_t, room),
                      .basis = vectors_new(memory, room, most_dimensions),
                      .triangle = vectors_new(memory, room, room),
                      .multipliers = NUMBERS(memory, room),
                      .shares = NUMBERS(memory, room)};
}

void polyhedron_start(polyhedron *p, size_t dimension) {
  p->dimension = dimension;
  p->normals.count = 0;
  p->shortfall = 0;
}

double *polyhedron_next_normal(polyhedron *p) {
  return memset(vector_at(p->normals, p->normals.count), 0, p->dimension * sizeof(double));
}

bool polyhedron_add(polyhedron *p, double bound, double tolerance) {
  double *normal = vector_at(p->normals, p->normals.count), length = 0;
  /* Dividing by the largest entry first keeps the squares in range. */
  for (size_t j = 0; j < p->dimension; j++) length = fmax(length, fabs(normal[j]));
  if (length == 0) return bound + tolerance >= 0;
  for (size_t j = 0; j < p->dimension; j++) normal[j] /= length;
  double rest = sqrt(dot(normal, normal, p->dimension));
  for (size_t j = 0; j < p->dimension; j++) normal[j] /= rest;
  p->bounds[p->normals.count] = bound / length / rest;
  p->tolerances[p->normals.count++] = tolerance / length / rest;
  return true;
}

static double excess(const polyhedron *p, size_t face, const double *d) {
  return dot(vector_at(p->normals, face), d, p->dimension) - p->bounds[face];
}

/* The face that is overstepped most, or their count if none is. */
static size_t worst_face(const polyhedron *p, const double *d) {
  size_t worst = p->normals.count;
  double most = ROUNDING * sqrt(dot(d, d, p->dimension));
  for (size_t face = 0; face < p->normals.count; face++) {
    double beyond = excess(p, face, d) - p->tolerances[face];
    if (beyond > most) most = beyond, worst = face;
  }
  return worst;
}

/* Puts after the basis what is left of a normal without the active ones, and gives its length. */
static double split_normal(polyhedron *p, size_t face) {
  double *left = vector_at(p->basis, p->basis.count);
  memcpy(left, vector_at(p->normals, face), p->dimension * sizeof *left);
  return orthogonalise(left, p->basis, p->dimension, vector_at(p->triangle, p->basis.count));
}

/* Makes active the face that has just been split. */
static void activate(polyhedron *p, size_t face, double length, double multiplier) {
  size_t k = p->basis.count++;
  for (size_t j = 0; j < p->dimension; j++) vector_at(p->basis, k)[j] /= length;
  vector_at(p->triangle, k)[k] = length;
  p->active[k] = face;
  p->multipliers[k] = multiplier;
}

static void release(polyhedron *p, size_t place) {
  size_t count = p->basis.count;
  p->basis.count = place;
  for (size_t k = place + 1; k < count; k++)
    activate(p, p->active[k], split_normal(p, p->active[k]), p->multipliers[k]);
}

/* Writes the normal that has just been split in terms of the active ones. Gives the place of the
 * one whose multiplier a step would bring to zero first, and the size of that step. */
static size_t first_released(polyhedron *p, double *step) {
  size_t count = p->basis.count, first = count;
  memcpy(p->shares, vector_at(p->triangle, count), count * sizeof *p->shares);
  *step = INFINITY;
  for (size_t k = count; k-- > 0;) {
    p->shares[k] /= vector_at(p->triangle, k)[k];
    add_scaled(p->shares, -p->shares[k], vector_at(p->triangle, k), k);
    if (p->shares[k] > DEPENDENT && p->multipliers[k] < *step * p->shares[k])
      *step = p->multipliers[first = k] / p->shares[k];
  }
  return first;
}

/* Moves onto a face along the active ones, and lets go of those that hold the point back. */
static bool reach_face(polyhedron *p, size_t face, double *d) {
  for (double multiplier = 0;;) {
    double length = split_normal(p, face), partial;
    double full = length > DEPENDENT ? excess(p, face, d) / square(length) : INFINITY;
    size_t first = first_released(p, &partial);
    double step = fmin(full, partial);
    if (!isfinite(step)) return false;
    if (length > DEPENDENT) add_scaled(d, -step, vector_at(p->basis, p->basis.count), p->dimension);
    add_scaled(p->multipliers, -step, p->shares, p->basis.count);
    multiplier += step;
    if (full <= partial) {
      activate(p, face, length, multiplier);
      return true;
    }
    release(p, first);
  }
}

bool polyhedron_nearest(polyhedron *p, double *d) {
  memset(d, 0, p->dimension * sizeof *d);
  p->basis.count = 0;
  for (size_t steps = 0; steps <= MOST_STEPS_A_FACE * p->normals.count; steps++) {
    size_t face = worst_face(p, d);
    if (face == p->normals.count) return true;
    if (reach_face(p, face, d)) continue;
    p->shortfall = excess(p, face, d);
    break;
  }
  return false;
}
