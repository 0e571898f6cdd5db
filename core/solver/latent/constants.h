/* The numbers that steer the latent solvers. Costs are in nanoseconds of one processor. */
#ifndef COVARY_LATENT_CONSTANTS_H
#define COVARY_LATENT_CONSTANTS_H

enum { MOST_NEIGHBOURS = 500 };          /* that may be asked for, or doubled */
static const double NUGGET_SHARE = 1e-8; /* of the kernel's variance */
static const double MOST_BORROWED = 0.5; /* of a site's noise */

/* ---- Iterations; a tolerance is on the residual, against the first ---- */

static const double LOOSEST_SOLVE = 1e-7, TIGHTEST_SOLVE = 1e-14;
static const double LOG_TOLERANCE = 1e-5;    /* a log determinant's error goes as its square */
static const double ROOT_TOLERANCE = 1e-3;   /* for variances, the gradient and draws */
static const double EXACT_TOLERANCE = 1e-11; /* for all of them, on few sites */

enum {
  USUAL_PROBES = 32,  /* of the evidence */
  SPREAD_PROBES = 64, /* of predicted sds */
  MOST_PROBING_THREADS = 4,
  FEW_SITES = 256, /* up to here each has a probe of its own, and the estimates are exact */
};

/* ---- Tuning ---- */

enum { CHECK_POINTS = 256 };            /* at which two predictors are compared */
static const double SAFETY = 0.8;       /* the share of the tolerance that an estimate must meet */
static const double USUAL_DECAY = 0.25; /* of the squared error, as the neighbours are doubled */
static const double SLOWEST_DECAY = 0.7;
/* What a doubling may cost at the usual tolerance. It grows as the tolerance's square falls. */
static const double USUAL_BUDGET = 1e10, USUAL_BUDGET_PER_SITE = 1e5;

#endif
