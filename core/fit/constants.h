/* The numbers that steer a fit; bench/study judges them. Those of a single start are in
 * model/start/starts.c. Heights, gains and margins are in log evidence, and costs in nanoseconds by
 * the solvers' own estimates. */
#ifndef COVARY_FIT_CONSTANTS_H
#define COVARY_FIT_CONSTANTS_H

#include "fit/maximise.h"

/* ---- How far a start is taken: the most evaluations, and the gain that may be left ---- */

/* The error that approximate inference may leave: as a share of that gain, and where none is set.
 */
static const double SLACK_SHARE = 0.1, FIRST_SLACK = 1e-3;
static const stopping EVALUATE_ONLY = {0, 0};
static const stopping FEW_STEPS = {6, 1e-2};
static const stopping NEAR_MAXIMUM = {60, 1e-2};
static const stopping AT_RIVAL = {200, 1e-4};
static const stopping AT_MAXIMUM = {2000, 1e-6};
static const stopping AT_COSTLY_MAXIMUM = {2000, 1e-4}; /* where an evaluation is not cheap */
static const stopping AT_DEAR_MAXIMUM = {2000, 0.02};   /* and where it is dear */
static const stopping WITH_INDUCING_POINTS = {2000, 0.05};

/* The same for the short fits of a kernel search. */
static const stopping SCOUTING = {6, 0.1}, ADVANCING = {40, 0.05}, FINISHING = {150, 1e-3};

/* ---- The local optimiser, whose coordinates are mostly logarithms ---- */

enum {
  MOST_SECANTS = 20,      /* the steps that correct the information */
  OLDEST_INFORMATION = 4, /* in steps, near the maximum */
  MOST_BACKTRACKS = 8,    /* in one line search */
  MOST_IDLE_STEPS = 4,    /* in a row, that gain next to nothing */
  NOISE_RAISES = 4,       /* at a singular start, before the lengths are shortened */
};
static const double NEAR_GAIN = 0.3;           /* what a step gains near the maximum */
static const double STALE_PROMISE = 4;         /* how far an old curvature may understate that */
static const double ROUNDING_SHORTFALL = 0.02; /* what rounding may leave of a converged fit */
static const double LONGEST_STEP = 4, LONGEST_SHORTENING = 1, LONGEST_PERIOD_STEP = 0.5;
static const double LEAST_REACH = 0.25, REACH_GROWTH = 2;
static const double SHORTEST_BACKTRACK = 0.1, BACK_FROM_AN_EDGE = 0.25; /* as shares of a step */
static const double DISTANT_RATIO = 2; /* a change of the information that outdates a step */
static const double RUNAWAY_SHARE =
    0.1; /* of its slope: a coordinate with less information is flat */
static const double POWELL_DAMPING = 0.2; /* the most that a step may lower the curvature to */
static const double RIDGE_OVER_TOLERANCE = 4, LARGEST_RIDGE = 1e-3, RELATIVE_RIDGE = 1e-8;
static const double FIRST_NOISE_RAISE = 2, FIRST_SHORTENING = 0.1; /* each next is twice as much */
static const double SNAP_TO_LIMIT = 1e-7; /* a coordinate so near its limit is put on it */
static const double EDGE_MARGIN = 0.05;   /* lengths end so far short of a singular matrix */

/* ---- Limits ---- */

static const double LOWEST_RATIO = 1e-10, HIGHEST_RATIO = 1e11; /* of a variance to the noise */
static const double ROUNDING_ALLOWED = 2e-3; /* in the evidence, which lowers that on many rows */
static const double MOST_FOR_AN_OFFSET = 25; /* the factor by which an offset may raise it */
static const double HIGHEST_GIVEN_RATIO = 1e16; /* a start beyond this is taken to have no noise */
static const double LEAST_HELD_SHARE = 1e-100;  /* stands for a held variance of zero */
static const double OPEN_RANGE = 1e12;          /* around a value that the data give no scale for */
static const double CORRELATION_MARGIN = 1e-8, OPEN_END_MARGIN = 1e-6; /* from a domain's ends */
static const double UNITS_IN_A_RANGE = 4; /* of a coordinate that is no logarithm */
static const double ROOM_BY_A_BOUND = 10; /* the least range of one with a single bound */
static const double WIDEST_CHANGE = 0.1;  /* of the extent, for a changepoint in a kernel search */

/* ---- Rungs ---- */

enum {
  FIRST_ROWS = 256,           /* of the first rung, where the cost is cubic */
  FIRST_LINEAR_ROWS = 2048,   /* and where it is linear */
  ROWS_PER_COEFFICIENT = 4,   /* of the mean, that it has besides */
  RUN_ROWS = 16,              /* neighbours that a sample takes together, at the least */
  FEWEST_SAMPLED_GROUPS = 16, /* for a sample to take whole groups */
  ROWS_FACTOR = 4,            /* from one rung to the next */
  PROXY_NEIGHBOURS = 10,      /* of Vecchia's approximation, where it stands in for a solver */
  MOST_PROXY_INPUTS = 3,      /* on which it stands in for an exact one */
  LATE_PROXY_NEIGHBOURS = 20, /* on more inputs */
  MOST_MAXIMA = 8,            /* that are remembered */
  MOST_CONTENDERS = 3,        /* of those, that are optimised on a later rung */
};
static const double NEARLY_ALL = 1.5; /* up to so many times its rows, the first rung takes all */
static const double PROXY_SAVING = 5, LATE_PROXY_SAVING = 30; /* the least factor worth that */
static const double MISLEADING_PROXY = 0.02;                  /* its error, for each row */
static const double RUNG_TOLERANCE = 3e-5;  /* a row: smaller gains say nothing of the last rung */
static const double CHEAP_EVALUATION = 4e6; /* up to here, each input is switched in turn */
static const double MODERATE_EVALUATION = 1.5e7; /* up to here, each thread takes its own starts */
static const double DEAR_EVALUATION = 2e8;       /* beyond this, each one counts */

/* After the first rung, a point is dropped if it is below the incumbent by so much for each row. */
static const double LAG_OF_A_START = 1;
static const double LAG_ON_LEAVING = 0.1;
static const double LAG_ON_THE_PROXY = 0.001; /* with all the rows, if the last rung is costly */
static const double LAG_ON_ARRIVAL = 0.2;
static const double LAG_OF_A_CHALLENGER = 0;    /* after a few steps */
static const double LAG_OF_A_CONTENDER = 0.005; /* after a few steps */

/* ---- Random starts ---- */

enum {
  DRAWN_PER_FINISHER = 12,  /* for each start that is taken near its maximum, so many are drawn */
  STEPPED_PER_FINISHER = 3, /* and so many take a few steps */
  FINISHERS_PER_PICK = 2,   /* for each period, position or angle; a term has one */
  MOST_USUAL_FINISHERS = 12,
  MOST_RESTARTS = 10000,
  EXTRA_PER_PARAMETER = 4, /* the most further finishers, where all the rows are cheap */
  SCOUTING_DRAWS = 6,
  SCOUTING_DRAWS_TO_PICK = 16, /* for a period or a position */
  SCOUTED_PEAKS = 3,           /* of the residuals, which take some of those draws */
  SCOUTING_DRAWS_OF_A_PEAK = 3,
};
/* Further finishers, plus one, at a cost of 1 ms. There are half as many at four times that. */
static const double EXTRA_FINISHERS = 6;
static const double STEP_OVERHEAD = 2e4; /* what the optimiser adds to the cost of an evaluation */

/* ---- Challenges to the incumbent ---- */

enum {
  MOST_ROUNDS = 4,        /* on one rung */
  MOST_TERMS_VARIED = 8,  /* by one stage */
  CHALLENGERS = 2,        /* that a stage usually takes near their maxima */
  NOISE_LEVELS_TRIED = 5, /* for noise that was negligible: a tenth of the variance, and so on */
  POSITIONS_TRIED = 32,
  DRAWS_OF_A_SIDE = 4,     /* of a changepoint */
  MOST_PAIRED_INPUTS = 50, /* beyond so many, residuals are tested along single inputs only */
};
static const double CLEAR_GAIN = 0.1; /* a challenge that gains less calls for no further round */
static const double LEAST_PATTERN_SCORE = 5; /* in residuals, in sds of what chance gives */
static const double OFF_WIDTHS = 3;          /* a length of so many widths switches its input off */
static const double QUIET_FACTOR = 1e-6;     /* takes the noise to a start with nearly none */
static const double NEGLIGIBLE_NOISE = 1e-6; /* as a share of the variance of the data */
static const double FINE_SPACINGS = 2; /* the longest that the finer of two swapped terms starts */
static const double SWAPPED_NOISE = 0.1; /* the least, against the weaker of two swapped terms */
static const double TREND_SHARE = 100;   /* of the variance of the data, for a strong trend */

/* ---- Periods ---- */

enum {
  DETRENDED_PEAKS = 6, /* that are tried besides those of the data and of the residuals */
  MOST_MULTIPLE = 4,   /* of the incumbent's period that is tried, and its least fraction */
  SCANNED_STEPPED = 8, /* of the periods or positions of a scan, at the least */
  SCANNED_FINISHED = 4,
};
static const double RANGE_BELOW_A_BOUND = 20;    /* the least factor tried below the user's `max` */
static const double PRIOR_LEFT_UNSCANNED = 1e-3; /* of its mass, on each side */
static const double NEARLY_A_LATTICE = 0.985;    /* rows so coherent cannot tell aliases apart */
static const double UNEVEN_SPACINGS = 2; /* the least median spacing of random times, in closest */
static const double CYCLES_IN_A_STEP = 10; /* that are scanned where rows scatter about a lattice */
static const double MOST_SCATTERED_CYCLES = 65536; /* and the most in the extent of such data */
static const double FADING_TURNS = 3,
                    FADING_SHAPE = 0.4;    /* of a start with a sharp, fading cycle */
static const double COHERENT_SHAPE = 10;   /* takes a cycle's shape nearer to a lasting sine */
static const double CONTESTED_MARGIN = 10; /* with a rival so near, periods are tried again */
static const double SURE_TURNS = 2;        /* and so they are if a cycle fades in fewer turns */
static const double SAME_PERIOD = 0.02;    /* periods that differ by a smaller share are one */

/* ---- Peaks of the autocorrelation function (ACF) ---- */

static const double ACF_WIDTHS[] = {1, 4}; /* in spacings, over which it is smoothed */
enum {
  ACF_PEAKS_PER_WIDTH = 3,
  ACF_CLEARANCE = 3, /* in widths, between two peaks */
  MOST_ACF_LAGS = 1 << 17,
};
static const double ACF_FADING = 0.7; /* in turns: the length of the start for such a peak */
static const double BLUNTEST_ACF_SHAPE = 0.4; /* its shape, against the kernel's initial one */

/* ---- Telling maxima apart ---- */

static const double SAME_HEIGHT = 0.02; /* maxima that differ by less are one, unless by period */
static const double SAME_LENGTH =
    0.2; /* or by this much in the logarithm of a lone kernel's length */
static const double LEAST_VALLEY = 0.05; /* so are two with no deeper dip between them */
static const double LEAST_RISE =
    1e-3; /* by switching a term on, shows that a point is no maximum */
static const double VALLEY_PROBES[] = {0.5, 0.15, 0.8}; /* on the way from the lower one */
static const double RIVAL_MARGIN = 5;
static const double RIVAL_SLACK = 1; /* what a rival near its maximum may yet gain */

/* ---- Approximate solvers, which choose their neighbours or points again at the maximum ---- */

enum {
  NEIGHBOUR_ROUNDS = 2,
  MOST_NEIGHBOUR_ROUNDS = 8, /* where other neighbours change the evidence by a large step */
  SHORT_ROUND = 3,           /* evaluations in each of those further rounds */
  INDUCING_ROUNDS = 5,
};
static const double LARGE_STEP = 1e-3;          /* a row */
static const double NEIGHBOUR_TOLERANCE = 2e-6; /* a row, within the next two */
static const double LEAST_NEIGHBOUR_TOLERANCE = 1e-4, MOST_NEIGHBOUR_TOLERANCE = 0.2;
static const double ERROR_OVER_TOLERANCE = 20; /* gains so far below its error are not pursued */

/* ---- Moving inducing points ---- */

enum {
  INDUCING_WINDOW = 10, /* it ends when so many evaluations have gained too little */
  REMEMBERED_STEPS = 30,
  MOST_INDUCING_STEPS = 160,
  MANY_ROWS_PER_POINT = 64, /* then a part of the rows comes first, and the rest take fewer steps */
  REHEARSED_ONE_IN = 4,
  MOST_INDUCING_STEPS_ON_MANY = 40,
};
static const double LEAST_INDUCING_GAIN = 1e-3; /* a row */
static const double INDUCING_REACH = 4; /* the factor between a point's unit and the extent */

/* ---- Noise that varies ---- */

enum { MOST_NOISE_ROUNDS = 100 };
static const double ROUGH_LOG_NOISE = 0.1,
                    SETTLED_LOG_NOISE = 1e-3;        /* the most change in a round */
static const double NEARLY_SETTLED_LOG_NOISE = 0.03; /* the same on an approximate solver */
static const double NOISE_STEP_GROWTH = 1.25;        /* after a step that was not undone */

/* ---- Warnings and standard errors ---- */

static const double WIDEST_ERROR = 3;            /* in the logarithm, of a determined parameter */
static const double SLIGHT_CURVATURE = 1e-4;     /* the ridge that keeps such errors finite */
static const double WIDEST_CURVE_VARIANCE = 1e3; /* a tenth of what that ridge allows */
static const double CHI_SQUARE_LEVEL = 1e-3;
static const double GAIN_OF_MISSING_NOISE = 5;
static const double NEAR_FALSE_PEAK = 0.3;        /* by the measure of model_false_peak */
static const double CLEARLY_OTHER_PERIOD = 0.1;   /* differs by so much, however few its turns */
static const double LASTING_CORRELATION = 0.3679; /* 1 / e, which a cycle keeps after one turn */
enum { ROWS_TRIED_FOR_DECAY = 5 };
static const double HESSIAN_STEP = 2e-3; /* in standard errors */

#endif
