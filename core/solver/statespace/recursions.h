/* The recursions of the Kalman filter and smoother, in which each step depends on the one before.
 * Each runs over one strip, and carries its state from strip to strip in an array. Matrices that
 * are carried or written out are packed. */
#ifndef COVARY_STATESPACE_RECURSIONS_H
#define COVARY_STATESPACE_RECURSIONS_H

#include "solver/statespace/strip.h"

/* Where the block of each state starts and ends. */
typedef struct shape {
  size_t size;
  unsigned char start[MOST_STATES], end[MOST_STATES];
} shape;

/* Row i of B has entries from the start of its block up to here. */
static inline size_t row_end(const shape *s, size_t i) { return s->start[i] ? s->end[i] : s->size; }

/* At each step x becomes B x + N(0, Q), and then x[0] is observed with noise. Q has entries only in
 * its blocks and in column 0. */
typedef struct walk {
  const shape *shape;
  size_t count;
  matrices b, q;
  double *noise;
  /* What follows from the covariance P before each observation, with s = P[0][0] + noise. */
  double *precision, *kept; /* 1 / s, and noise / s */
  strip *gain;              /* column 0 of P, over s */
} walk;

enum { FILTERED_TOGETHER = 2, MOST_UNROLLED = 6 };

typedef struct recursions {
  /* Writes P, and replaces two series of values by their innovations. */
  void (*filter)(const walk *w, double *covariance, double *means, strip *predicted, strip *values);
  /* The same for one series, from the gains. */
  void (*innovate)(const walk *w, double *mean, double *values);
  /* Backwards: the transpose of that. */
  void (*innovate_transposed)(const walk *w, double *adjoint, double *values);
  /* x = B x + force. Each force gives way to the x before its step, and the last x follows them. */
  void (*push)(const walk *w, double *x, strip *forces);
  /* Backwards: each force becomes l = force + B' l, with the B and l of the step after. */
  void (*pull_back)(const walk *w, double *adjoint, strip *forces);
  /* Backwards: N, which is minus the second derivative of the log likelihood by the state's mean
   * before each observation, and the diagonal of A^-1. */
  void (*inform)(const walk *w, double *carried, strip *information, double *diagonal);
} recursions;

extern const recursions any_recursions;

/* Unrolled for the shape, if it is a common one. */
const recursions *recursions_for(const shape *s);

/* What `filter` carries, for a block of rows in each lane of a vector. */
typedef struct lane_states {
  _Alignas(64) double covariance[MOST_UNROLLED * (MOST_UNROLLED + 1) / 2][COV_LANES];
  double means[FILTERED_TOGETHER * MOST_UNROLLED][COV_LANES];
} lane_states;

/* As `filter`, over a whole strip whose entry j belongs to lane j % COV_LANES. */
typedef void lane_filter(const walk *w, lane_states *carried, strip *predicted, strip *values);

/* Null unless the shape is a common one. */
lane_filter *lane_filter_for(const shape *s);

#endif
