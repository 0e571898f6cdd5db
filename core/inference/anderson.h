/* Anderson's acceleration of the iteration x += damping residual(x) (Walker and Ni, 2011). It steps
 * from the mixture of the last few iterates that has the least residual. */
#ifndef COVARY_INFERENCE_ANDERSON_H
#define COVARY_INFERENCE_ANDERSON_H

#include "base/arena.h"
#include "base/vector.h"

enum { ANDERSON_DEPTH = 6 };

typedef struct anderson {
  size_t size;
  size_t steps; /* taken since the start; set it to 0 to forget them */
  /* These two may change only at a start. The damping is 1 at first. */
  double damping;
  double *weight;         /* of each entry of a residual */
  vectors moves, changes; /* between iterates: of the plain step's end, and the weighted residual */
  double gram[ANDERSON_DEPTH][ANDERSON_DEPTH];
} anderson;

anderson anderson_new(size_t size, arena *memory);

/* Writes the next iterate to `next`. */
void anderson_step(anderson *a, const double *x, const double *residual, double *next);

#endif
