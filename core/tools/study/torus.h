/* A stationary field on a grid that wraps round. Its covariance matrix is circulant, so a Fourier
 * transform gives the eigenvalues, and one more gives each draw. */
#ifndef COVARY_TOOLS_STUDY_TORUS_H
#define COVARY_TOOLS_STUDY_TORUS_H

#include "tools/study/lattice.h"

#include <fftw3.h>

enum { MOST_LAGS = 1024 };

/* Lags in steps: they differ only along the last axis. */
typedef struct lags {
  double leading[LAST_AXIS];
  const double *last;
  size_t count;
} lags;

/* Gives the covariance at each lag. Several threads call it at once. */
typedef void covariogram(const void *context, int thread, lags at, double *out);

/* Starts as {0}. */
typedef struct torus {
  arena memory;
  size_t sizes[AXES], stride; /* numbers in a line along the last axis, with the transform's room */
  double *field;
  double *roots; /* sqrt(eigenvalue / cells), for the first half of each line */
  fftw_plan plan;
} torus;

void torus_release(torus *t);

/* Starts afresh, with at least so many cells along each axis. Fails with a clause. */
cov_status torus_size(torus *t, const double least[AXES], double most_cells, cov_error *error);

void torus_fill(torus *t, covariogram *covariance, const void *context, int threads);

/* How sharply the covariance that was filled in bends where an axis wraps round. */
double torus_kink(const torus *t, size_t axis);

/* Levels off the covariance smoothly, beyond the longest lags of the grid. */
void torus_taper(torus *t, const lattice *grid);

/* Finds the eigenvalues. False if any is negative beyond rounding. */
bool torus_factor(torus *t);

/* The line that holds the mirror images of another's cells. */
static inline size_t opposite_line(const torus *t, size_t i, size_t j) {
  return (i ? t->sizes[0] - i : 0) * t->sizes[1] + (j ? t->sizes[1] - j : 0);
}

/* A draw, as the first half of each line of a Fourier transform. */
typedef struct field {
  const torus *torus;
  double *transform;
} field;

static inline double field_at(field f, size_t i, size_t j, size_t k) {
  const torus *t = f.torus;
  if (2 * k < t->stride) {
    const double *z = f.transform + (i * t->sizes[1] + j) * t->stride + 2 * k;
    return z[0] - z[1];
  }
  const double *z =
      f.transform + opposite_line(t, i, j) * t->stride + 2 * (t->sizes[LAST_AXIS] - k);
  return z[0] + z[1];
}

/* `extra` holds AXES more standard normals. Several threads call it at once. */
typedef void draw_taker(const void *context, size_t draw, field f, const double *extra);

cov_status torus_draw(const torus *t, size_t count, uint64_t seed, draw_taker *take,
                      const void *context, cov_error *error);

#endif
