/* The tuning constants of averaging. Work is counted in gradients, at the planner's estimate of
 * their cost, so that no decision depends on the machine. */
#ifndef COVARY_FIT_AVERAGE_CONSTANTS_H
#define COVARY_FIT_AVERAGE_CONSTANTS_H

/* ---- Whether to average. docs/reference/averaging.md and the report state these. ---- */

#define LEAST_CHANGE 0.02
#define MOST_NANOSECONDS 2e9
#define MOST_BYTES 256e6
enum {
  TOO_MANY_ROWS = 2000,
  PROBED_ROWS = 64 /* at which the change in the sds is measured */
};

/* ---- What things cost ---- */

#define EVIDENCE_WORK 0.4
#define CLIMB_WORK 30.0            /* from one of the fit's maxima to the posterior's mode */
#define TRANSITION_WORK 7.0        /* of the chain */
#define INEXACT_FACTOR 6.0         /* approximate inference iterates */
#define INEXACT_NANOSECONDS 4e3    /* and its likelihood costs this for each row */
#define CURVE_NANOSECONDS 100.0    /* for one row of the mean's curve */
#define EMULATOR_NANOSECONDS 100.0 /* for a row, an unknown input, and another row or a run */

/* ---- Drawing ---- */

enum {
  MOST_MAXIMA = 8,
  FEWEST_PROPOSALS = 64,
  MOST_PROPOSALS = 256,
  MOST_PROPOSED_SIZE = 12, /* with more parameters, importance sampling seldom does well enough */
  FEWEST_TRANSITIONS = 32,
  USUAL_TRANSITIONS = 96,
  MOST_TRANSITIONS = 256,
  TUNING_TRANSITIONS = 16,
  PATH_DOUBLINGS = 3
};
#define GOOD_EFFICIENCY 0.4  /* effective draws for each proposal, from which no chain is needed */
#define TRIFLING_SHARE 0.006 /* of the budget */
#define FEWEST_EFFECTIVE 10.0
#define WANTED_ACCEPTANCE 0.75
#define STEP_NOTCHES 4.0 /* for each doubling of the step size */

/* ---- Validation ---- */

enum {
  MOST_REFITS = 10,
  ROWS_TO_TRUST = 50 /* for each parameter: with more, one fold hardly moves the fit */
};
#define WORST_PARETO_SHAPE 0.7
#define KEPT_EFFICIENCY 0.4 /* weights that keep this share of the effective draws need no test */

/* An error of this much in the log density is far below that of sampling so few draws. */
static const double DENSITY_SLACK = 1e-3;

#endif
