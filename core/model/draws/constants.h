/* The tuning constants of draws at many points. */
#ifndef COVARY_MODEL_DRAWS_CONSTANTS_H
#define COVARY_MODEL_DRAWS_CONSTANTS_H

#include <stddef.h>

enum {
  /* Up to so many points, the posterior covariance is factored whole, which is exact. */
  MOST_EXACT_POINTS = 1500,
  /* Where pathwise conditioning does not serve, it is factored whole up to so many. */
  MOST_EXACT_POINTS_AT_NEED = 4096,
  /* The factors of a product are multiplied out up to this rank. */
  MOST_LOADINGS = 128,
  /* That rank is first tried on a sample of so many points. */
  LOADING_SAMPLE = 1024,
  /* Their fields may together have so many values for each point. */
  MOST_VALUES_A_POINT = 12,
  /* A prior is checked at so many points, by so many draws. */
  PROBE_POINTS = 128,
  PROBE_DRAWS = 16,
  /* The draws that one thread makes together: fewer at need, to keep within the bytes. */
  MOST_DRAWS_TOGETHER = 32,
  FEWEST_DRAWS_TOGETHER = 4,
  BYTES_OF_A_THREAD = 1 << 27
};

/* Each point is conditioned on its nearest earlier `neighbours` and on the `anchors` coarsest
 * points, and also on those of the other points in its block, which has up to `block` in all. */
typedef struct conditioning {
  size_t neighbours, anchors, block;
} conditioning;

/* The priors that are tried in turn, and the conditioning of a posterior that is factored. */
static const conditioning PRIOR_CONDITIONING[] = {{24, 8, 128}, {64, 32, 320}};
static const conditioning POSTERIOR_CONDITIONING = {48, 64, 448};

/* A prior passes if the error that it makes in kriging has at most this share of the posterior
 * variance, on average over the probes. Above the second share, no finer prior is tried. */
static const double PATHWISE_TOLERANCE = 0.005, PATHWISE_HOPELESS = 0.5;

/* A smooth kernel's matrices are singular to rounding, so each point of a block gets independent
 * noise with these shares of its prior variance, or of its posterior variance and that prior. */
static const double PRIOR_NUGGET = 1e-9, POSTERIOR_NUGGET = 1e-6, POSTERIOR_ROUNDING = 1e-13;

/* A factor has low rank once at most this share of each point's variance is left. */
static const double LOADING_TOLERANCE = 1e-11;

#endif
