/* Going over a grid a piece at a time. */
#ifndef COVARY_TOOLS_GEO_SWEEP_H
#define COVARY_TOOLS_GEO_SWEEP_H

#include "base/arena.h"

#include <covary/raster.h>

enum { VALUES = COV_RASTER_VALUES };

typedef struct sweep {
  const cov_model *model;
  const cov_raster *raster;
  size_t cells, piece;
  bool from_top;               /* the rows come from north to south, as in an image */
  const char *crs, *model_crs; /* the latter is null unless the first axes are its coordinates */

  bool *inside;          /* by cell of the piece: whether it has values */
  size_t kept, all_kept; /* how many have, in the piece and so far */
  /* These are of the cells that are kept. */
  double *x, *centres[COV_MOST_RASTER_AXES], *values[VALUES];
  double *spare[2];
  cov_functional *functionals;
  bool beyond_moments; /* then all the values are found */
  char separator;
} sweep;

static inline size_t width_of(const cov_model *model) {
  return cov_model_spec_of(model)->inputs + cov_model_spec_of(model)->covariates;
}

static inline double centre(const cov_raster_axis *axis, size_t index) {
  return axis->edge + ((double)index + 0.5) * axis->step;
}

/* Settles the coordinate systems, and makes room for the points of a piece. */
cov_status sweep_start(sweep *s, arena *memory, cov_error *error);

/* Finds which of these cells have values, and the model's point for each of them. */
cov_status sweep_points(sweep *s, size_t first, size_t count, cov_error *error);

#endif
