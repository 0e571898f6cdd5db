/* The average of a kernel's term, or of its derivative, over a pair of boxes. */
#ifndef COVARY_KERNEL_FUNCTIONAL_INTEGRALS_H
#define COVARY_KERNEL_FUNCTIONAL_INTEGRALS_H

#include "kernel/functional/partials.h"

/* Quadrature runs along at most so many inputs, and has at most so many variables: two for each
 * input, if the term is not stationary. */
enum { MOST_SMEARED = 4, MOST_VARIABLES = 6, MOST_NODES = 16 };

/* One column of the two boxes. Either side may be a point. */
typedef struct extent {
  double a_from, a_to, b_from, b_to;
} extent;

static inline bool is_wide(extent x) { return x.a_to > x.a_from || x.b_to > x.b_from; }

/* Gauss-Lobatto on [0, 1], with the weights that give the two highest Legendre coefficients. */
typedef struct rule {
  size_t count;
  double nodes[MOST_NODES], weights[MOST_NODES], roughness[2][MOST_NODES];
} rule;

typedef struct integrator {
  pair_work *d;
  extent *extents; /* by column, for the caller to fill */
  extent *alone;   /* the same, for one factor */
  double *factors;
  bool *smeared;
  rule rules[MOST_VARIABLES];
  struct cell *cells;
  double *values, *weights;
} integrator;

/* Check the arena afterwards. */
integrator *integrator_new(arena *memory, pair_work *d);

/* The average, or NaN if it cannot be found. Unless `weight` is 0, it also adds so much of the
 * average's derivatives to the gradient. It uses the pair_work's derivative, and overwrites its
 * pairs. */
double average_term(integrator *in, const node *term, double weight);
double average_by_quadrature(integrator *in, const node *term, const extent *extents,
                             double weight);

/* Whether the term is stationary and a product over the inputs, so that any box is within reach. */
bool node_is_separable(const node *n);
bool node_sees(const node *n, size_t index);
/* Whether it depends on a column only through a - b, which may have any value. */
bool node_is_stationary(const node *n, size_t index);

#endif
