/* The tilted distribution of one row: a Gaussian for f, times the row's likelihood. */
#ifndef COVARY_INFERENCE_EP_TILTED_H
#define COVARY_INFERENCE_EP_TILTED_H

#include "likelihood/likelihood.h"

enum { MOST_NODES = 1024 };

typedef struct gaussian {
  double mean, variance;
} gaussian;

typedef struct tilting {
  const observations *data;
  size_t row;
  gaussian cavity;
  gaussian expected;  /* a guess at the result, which saves work if it is good */
  double bend, width; /* about where, and over what distance, the log likelihood bends */
  bool coarse;        /* five digits will do */
} tilting;

typedef struct tilted {
  double log_mass; /* without the likelihood's constant */
  double slope;    /* of log_mass by the cavity's mean; the mean moves by its variance times this */
  double precision; /* what the row adds to the cavity's; negative if it widens it */
} tilted;

/* A quadrature rule for the tilted distribution. The weights add up to 1. */
typedef struct nodes {
  size_t count;
  double f[MOST_NODES], weight[MOST_NODES];
} nodes;

/* Good to about nine digits. The results are NaN if the row's y is impossible. */
tilted tilt(const tilting *t, nodes *rule);

#endif
