/* Random points that are spread over a region, however thin it is. */
#ifndef COVARY_TOOLS_SUGGEST_SAMPLER_H
#define COVARY_TOOLS_SUGGEST_SAMPLER_H

#include "base/random.h"
#include "tools/suggest/region.h"

typedef struct sampler {
  region *region;
  gsl_rng *generator;
  double *extents; /* the share of each axis that the region spans, roughly */
  vectors corners; /* of the polytope of the linear constraints; like the rest, as values */
  double *walker;  /* a point that wanders in that polytope */
  double *last;    /* the latest point that was drawn */
  double *direction, *target;
} sampler;

/* Fails, naming the constraints at fault, if it finds no point in the region. */
cov_status sampler_open(sampler *s, region *r, gsl_rng *generator, arena *memory, cov_error *error);

/* Gives false if this draw missed the region. */
bool sampler_draw(sampler *s, double *x);

#endif
