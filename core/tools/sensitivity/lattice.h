/* Quasi-random points in any number of dimensions: a rank-1 lattice, shifted at random and folded
 * by the tent transform (Dick, Kuo and Sloan, 2013). Each shift gives an independent estimate. */
#ifndef COVARY_TOOLS_SENSITIVITY_LATTICE_H
#define COVARY_TOOLS_SENSITIVITY_LATTICE_H

#include "base/random.h"

typedef struct lattice_rule {
  size_t count, dims; /* the count is a power of two */
  size_t *steps;
} lattice_rule;

/* With at least so many points. Check the arena afterwards. */
lattice_rule lattice_rule_new(arena *memory, size_t count, size_t dims);

/* Fills a count x dims matrix with numbers strictly between 0 and 1. */
void lattice_rule_draw(const lattice_rule *rule, gsl_rng *generator, double *points);

#endif
