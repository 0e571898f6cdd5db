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
} cov_solver_traits;

/* All are false for a name that is no solver's. */
COV_API cov_solver_traits cov_solver_traits_named(const char *name);

/* What doubling the vecchia solver's neighbours would change, judged on a sample of the rows. */
typedef struct cov_quality {
  size_t neighbours, rows;         /* those in use, and those sampled */
  double evidence, evidence_error; /* the gain for each row, and its standard error */
  double shift; /* of a row's prediction from those before it: the root mean square, in sds */
} cov_quality;

#endif
