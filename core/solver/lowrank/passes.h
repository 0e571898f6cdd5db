/* Products with L. Where L is not kept, each is a pass over the rows that computes it again from
 * L' = T^-1 D K[p, .] D, where p are the pivots and T is `top`. */
#ifndef COVARY_SOLVER_LOWRANK_PASSES_H
#define COVARY_SOLVER_LOWRANK_PASSES_H

#include "solver/lowrank/slabs.h"
#include "solver/lowrank/woodbury.h"

enum { VECTORS_AT_A_TIME = 16 };

static inline size_t rows_of(const woodbury *w) { return w->f->x.count; }
static inline bool keeps_l(const woodbury *w) { return w->f->l.data != NULL; }

static inline vectors from_entry(vectors set, size_t first) {
  return (vectors){set.data + first, set.count, set.stride};
}

void scale_each(vectors b, const double *scale, size_t count);

/* Multiplies a matrix between the pivots and some points by the scales of both, and pads it. */
void scale_cross(const woodbury *w, vectors cross, const double *scale, size_t count);

/* Replaces each z by T^-1 z or T^-T z, for one of w's triangles. */
void woodbury_solve(const woodbury *w, const double *triangle, bool transposed, vectors z);

/* z = L' b + keep z, and b = factor L z + keep b, over the first `count` entries of l and b. */
void project_part(vectors l, vectors b, size_t count, double keep, vectors z);
void expand_part(vectors l, double factor, vectors z, size_t count, double keep, vectors b);

/* z = L' b, and b += factor L z, over all the rows. The second may spoil z. */
void project_all(const woodbury *w, vectors b, vectors z);
void expand_all(const woodbury *w, double factor, vectors z, vectors b);

/* What the threads share in a pass over the slabs. */
typedef struct pass {
  const woodbury *w;
  vectors own; /* scratch: one vector for each thread */
  const double *matrix;
  double *out;
  vectors u, z;
} pass;

vectors for_each_thread(const woodbury *w, arena *memory, size_t size);

/* One vector over the slab for each column of L. */
static inline vectors slab_scratch(const pass *p, const slab *s) {
  return (vectors){vector_at(p->own, (size_t)s->thread), (size_t)p->w->rank, SLAB_STRIDE};
}

void pass_over_rows(pass *p, void (*work)(void *, const slab *));

/* The columns of L over a slab. They last until the thread's next slab. */
vectors slab_of_l(const woodbury *w, const slab *s);

#endif
