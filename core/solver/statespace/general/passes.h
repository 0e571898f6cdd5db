/* Passes of the general filter over a track. Each carries its state in an array of the caller's,
 * so that a long track can be taken in parts. */
#ifndef COVARY_STATESPACE_GENERAL_PASSES_H
#define COVARY_STATESPACE_GENERAL_PASSES_H

#include "solver/solver.h"
#include "solver/statespace/general/walker.h"

/* The filter's covariance is kept only before every so many rows. Predictions start from those. */
enum { STRETCH = 256 };

static inline size_t stretches_for(size_t rows) {
  return larger(1, (rows + STRETCH - 1) / STRETCH);
}

/* The rows of the stretches from `first` up to `end`. */
static inline track stretches_of(const track *t, size_t first, size_t end) {
  const size_t row = first * STRETCH;
  return (track){smaller(end * STRETCH, t->count) - row,
                 t->width,
                 row ? t->time[row - 1] : t->before,
                 t->time + row,
                 t->noise + row,
                 t->loadings + row * t->width,
                 t->spreads + row * t->width,
                 t->precisions + row};
}

static inline size_t area_of(const linear_system *s) { return s->size * s->width; }

/* A system, and its factor for a model's rows. */
typedef struct factored {
  linear_system system;
  track track;
  size_t *order;       /* by place in time: the row */
  double *covariances; /* before each stretch */
  bool indefinite;     /* some noise is negative, and so are as many pivots */
  const points *rows;
  const cov_monitor *monitor;
} factored;

/* About how many nanoseconds a row adds to the evidence and its gradient. */
double cost_per_row(const linear_system *s);

/* Lets the user interrupt a long pass, before a stretch. */
cov_status poll_stretch(const factored *f, size_t stretch, const char *task, cov_error *error);

/* Finds the factor. Gives `count`, or the first row whose variance given those before is not above
 * the share `least` of the variances in `peaks`, which it raises to the states' largest so far. */
size_t track_filter(walker *w, const track *t, double *p, double *peaks, double least);

/* Replaces the vectors by their innovations over those's standard deviations, or multiplies by the
 * transpose of that and the pivots' signs. `carried` has a zeroed state for each vector. */
void track_whiten(walker *w, const track *t, vectors b, double *carried);
void track_whiten_transposed(walker *w, const track *t, vectors b, double *carried);

/* For weights u, the adjoint at a row is the sum over the rows from there on of u times d value /
 * d state, and the smoothed state is the sum over all rows of u times Cov(state, value). The first
 * writes the adjoints, and the second, from those, K u if `values` is not null. */
void track_pull_back(walker *w, const track *t, const double *u, double *carried, double *adjoints);
void track_push(walker *w, const track *t, const double *adjoints, double *carried, double *values);

#endif
