/* How the state of one mode, at unit variance, changes over a step: x becomes A x + N(0, Q). State
 * 0 is the function's value, and any others are its derivatives. */
#ifndef COVARY_STATESPACE_MODES_H
#define COVARY_STATESPACE_MODES_H

#include "base/arena.h"
#include "solver/statespace/strip.h"

#include <float.h>

/* Steps that each end at a time. One of infinite length starts afresh: A = 0, and Q is the prior.
 */
typedef struct intervals {
  const double *length, *end;
  size_t count;
} intervals;

typedef struct transition {
  matrices a, q;
} transition;

typedef enum mode_field { BY_VARIANCE, BY_LOG_RATE, BY_DAMPING, BY_ORIGIN, FIELDS } mode_field;

enum { OSCILLATOR_TERMS = 9 };

typedef struct mode {
  cov_mode is;
  const struct matern_table *table;
  double series[2][OSCILLATOR_TERMS]; /* of an oscillator's Q[0][0] */
} mode;

/* Matern tables by order, made when first needed. Starts as {0}. */
typedef struct matern_table *matern_tables[COV_MOST_ORDER + 1];

/* What is wrong with a list of modes, as a clause, or null. */
const char *modes_fault(const cov_kernel_def *def, const cov_mode *list, size_t count);

/* Harmonics that add up to this share of a variance would be lost in rounding it. */
static const double NEGLIGIBLE_SHARE = DBL_EPSILON / 2;

/* Fills COV_MOST_HARMONICS weights, and counts those before the negligible ones. If that is all of
 * them, the series is too long. Gives what is wrong with the weights, or null. */
const char *find_harmonics(const cov_kernel_def *def, const cov_setup *setup, double *weights,
                           size_t *count);

static inline bool mode_has_origin(const cov_mode *m) {
  return m->kind == COV_MODE_WALK || m->kind == COV_MODE_LINE;
}

size_t mode_states(const cov_mode *m);

/* Fills in the rest from `is`. Check the arena afterwards. */
void mode_prepare(mode *m, matern_tables tables, arena *memory);

/* Q is left out if `out.q` is null. */
void mode_transition(const mode *m, intervals steps, transition out);

/* The same for their derivatives, given A, by a field that the mode has other than its variance. */
void mode_slope(const mode *m, mode_field field, intervals steps, matrices a, transition out);

/* The state's covariance at the end of each step, or its derivative by a field. At unit variance,
 * BY_VARIANCE gives the covariance itself. */
void mode_prior(const mode *m, mode_field field, intervals steps, matrices out);

/* Multiplies each entry by the function's variance at the end of its step. */
void mode_scale_by_prior(const mode *m, intervals steps, double *product);

#endif
