/* The numbers that steer prediction by the vecchia and approximate solvers. Costs are in
 * nanoseconds of one processor. */
#ifndef COVARY_VECCHIA_CONSTANTS_H
#define COVARY_VECCHIA_CONSTANTS_H

#include <stddef.h>

static const double BETWEEN_POLLS = 5e7; /* of the monitor */

/* ---- A point's rows ---- */

enum {
  USUAL_ROWS = 120,      /* that a prediction has, with the usual neighbours */
  SPREAD_LEVELS = 5,     /* over which the half of them that are not the nearest are spread */
  CORRELATED_LEVELS = 7, /* and over which candidates are sought under a period */
  FEW_DIMS = 3,          /* in more, points seldom share their rows, and the rows fill no box */
  ROWS_PER_CELL_ROW = 4, /* a cell is as wide as the distance to so small a part of the rows */
  MOST_CELL_ROWS = 30,   /* the distance to more is extrapolated from that to so many */
};
static const double GAP_NARROWING = 0.85; /* less so much of the distance to the nearest row */

/* ---- Inducing points ---- */

enum {
  MOST_BASIS_NUMBERS = 1 << 27, /* of rows times rank, beyond the first level's rank */
};
static const double BROAD_CORRELATION = 0.5; /* of a term, between a row and the nearest of them */
/* The inducing values are the function's plus noise of this share of its variance. The model is
 * the same whatever it is, and it keeps what they leave of a row's variance above rounding. */
static const double INDUCING_NOISE = 1e-8;

/* ---- Tuning ---- */

/* The first level has the usual rows alone. The second has inducing points too, and each further
 * one has more of one kind or of the other. */
static const double ROWS_GROWTH_WITH_RANK = 1.5;
enum {
  FIRST_RANK = 128,
  RANK_GROWTH = 4,
  HIGHEST_RANK = 2048,
  MOST_ROWS = 2200,
  MOST_LEVELS = 8,
  MOST_PROBES = 384, /* points at which the levels are compared */
  FEWEST_PROBES = 96,
  PROBE_TRIES = 4,
  USUAL_POINTS = 2000, /* the least that a level is taken to be used for, in judging its cost */
  ROWS_OVER_CELL = 12, /* how many more rows a cell has than it covers, roughly */
};
static const double PROBING_BUDGET = 2e8;   /* for one level, beyond the fewest probes */
static const double SURE_SHARE = 0.25;      /* of the tolerance: a lower estimate needs no more */
static const double LEAST_VARIANCE = 1e-12; /* of the prior's; less at a probe is rounding */
static const double SAFETY = 0.8; /* the share of the tolerance that an estimate must meet */
static const double FASTEST_DECAY = 0.3,
                    SLOWEST_DECAY = 0.75;    /* of the squared error, as the rows double */
static const double LEAST_EXACT_SHARE = 0.2; /* of the finest level's variance */
/* What tuning may cost at the usual tolerance. It grows as the tolerance's square falls. */
static const double USUAL_BUDGET = 6e10;
static const double SD_BUDGET = 3e9; /* for the sds alone, times the square of their miss */

/* ---- Conjugate gradients ---- */

enum {
  FEW_STEPS = 4,
  ENOUGH_STEPS = 10, /* the budget must allow so many, or none is taken */
  MOST_STEPS = 400,
  CLOSE_NEIGHBOURS = 90, /* of the preconditioner, where a step is dear */
};
static const double DEAR_STEP_PER_ROW = 2e4;
static const double RESIDUAL_FALL = 3; /* between two measurements of what the steps have changed */

#endif
