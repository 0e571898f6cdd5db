/* A quadratic model of the objective, for a structured quasi-Newton method (Dennis, Martinez and
 * Tapia, 1989). Its curvature is the information matrix, corrected by BFGS for the last steps. */
#ifndef COVARY_FIT_QUADRATIC_H
#define COVARY_FIT_QUADRATIC_H

#include "base/arena.h"

/* A step, and the fall of the gradient over it. */
typedef struct secant {
  double *step, *fall;
  double information; /* along the step, where it began */
} secant;

typedef struct quadratic {
  size_t size;
  double ridge;        /* the least curvature */
  double *information; /* size x size; the caller sets it */
  secant *secants;     /* the oldest first */
  size_t count;
  double *curvature, *factor, *work;
  size_t *free;
} quadratic;

/* Check the arena afterwards. */
quadratic quadratic_new(size_t size, double ridge, arena *memory);

/* Remembers a step, with the gradients at its ends. Call it before the information changes. */
secant *quadratic_note(quadratic *q, const double *step, const double *gradient_before);

/* Forgets the steps along which the information has changed much, as they tell of elsewhere. */
void quadratic_forget_distant(quadratic *q);

/* Finds a step between `low` and `high`, which enclose zero, and gives the gain that it promises.
 * Where the curvature is too small to trust, a step is kept to about `reach`. */
double quadratic_maximise(quadratic *q, const double *gradient, const double *low,
                          const double *high, double reach, double *step);

#endif
