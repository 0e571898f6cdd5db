/* What the solvers say about themselves. */
#ifndef COVARY_SOLVER_H
#define COVARY_SOLVER_H

#include <covary/status.h>

/* What a solver is like. Callers should test these traits, and not which solver it is. */
typedef struct cov_solver_traits {
  bool approximate;
  bool linear_time;      /* it is exact, in time that grows as the rows do */
  bool needs_all_rows;   /* it applies to a set of rows, but not to a part of that set */
  bool distributed;      /* it spreads one model over a cluster's ranks */
  bool has_quality;      /* cov_model_quality serves it */
  bool has_bounds;       /* cov_model_bounds gives two different numbers */
  bool predicts_locally; /* a prediction costs about the same however many rows there are */
  double sd_cost;        /* as a multiple of a mean's; or 0 if that grows with the rows */
  bool has_tolerance;    /* it takes that option */
} cov_solver_traits;

/* All are false for a name that is no solver's. */
COV_API cov_solver_traits cov_solver_traits_named(const char *name);

/* How near an approximate solver is to the exact answer. All are estimates. */
typedef struct cov_quality {
  /* What doubling the neighbours would add to the evidence, judged on a sample of the rows. */
  size_t neighbours, rows;         /* those in use, and those sampled */
  double evidence, evidence_error; /* the gain for each row, and its standard error */

  /* Root mean squares over points among the rows and in the gaps between them. */
  double shift;     /* the error of predicted means, in exact sds */
  double sd_error;  /* that of their sds, as a share of the exact ones */
  double tolerance; /* the shift that the solver aimed at; or 0 if it aims at none */
  /* Where it stopped short of that: about how many seconds of one processor the next step would
   * take, and a tolerance that would let it be taken. Both are 0 if there is no such step. */
  double more_seconds, more_tolerance;

  /* What a prediction rests on: rows near it, inducing points, and steps of conjugate gradients. */
  size_t near_rows, rank, steps;
} cov_quality;

#endif
