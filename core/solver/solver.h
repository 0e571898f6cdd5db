/* A way of working with A = K + R. Everything else about a model is written once, above this. */
#ifndef COVARY_SOLVER_SOLVER_H
#define COVARY_SOLVER_SOLVER_H

#include "kernel/tiles.h"

#include <covary/model.h>

typedef struct problem {
  crew crew; /* holds the kernel */
  points x;
  double *noise;     /* R's diagonal part */
  double *noise_cov; /* the rest of R, over the first rows; or null */
  size_t noise_cov_size;
  cov_monitor monitor;
} problem;

/* Tells the monitor, and fails if it asks to stop. */
cov_status monitor_poll(cov_monitor monitor, cov_progress progress, cov_error *error);

/* What prediction needs of C = k(at, x), for some of the kernel's terms. */
typedef struct cross_request {
  const crew *crew;
  term_range terms;
  const points *at;
  vectors weights;
  double *products;      /* out: C times the weights, at->count x weights.count */
  double *explained;     /* out, unless null: the diagonal of C A^-1 C' */
  matrix_view posterior; /* unless null: C A^-1 C' is subtracted from its lower triangle */
  double *work;          /* at->count times the solver's work_per_point */
} cross_request;

/* Each solver's own state begins with this. */
typedef struct solver {
  const struct solver_ops *ops;
  const problem *problem;
  arena memory;
  size_t work_per_point;
  size_t factored;   /* the leading rows that the factor is good for; the model lowers it */
  size_t failed_row; /* after COV_NOT_DEFINITE */
} solver;

/* W is any square matrix with W'W = A^-1. Those marked "spends" need the factor and may use it up.
 */
typedef struct solver_ops {
  const char *name;
  /* With room for so many rows. It lives in its own arena. */
  cov_status (*create)(const problem *p, size_t room, solver **made, cov_error *error);
  /* Brings the factor up to date, and replaces each b by W b. The model words COV_NOT_DEFINITE. */
  cov_status (*whiten)(solver *s, vectors b, double *log_det, cov_error *error);
  /* Replaces each b by W' b. */
  void (*whiten_transposed)(const solver *s, vectors b);
  /* Spends. Adds 1/2 sum((U U' - A^-1) .* dK) to the gradient, and gives the diagonal of A^-1. */
  cov_status (*contract)(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                         cov_error *error);
  /* Spends. */
  cov_status (*inverse_diagonal)(solver *s, double *out, cov_error *error);
  /* Vector p of `out` becomes (dK / d parameter p) v. */
  cov_status (*multiply_derivatives)(solver *s, const double *v, vectors out, cov_error *error);
  /* Needs the factor for `explained`, and may run on several threads at once. */
  void (*cross)(const solver *s, const cross_request *request);
  /* Optional. Takes one of the factored rows out of the factor. */
  void (*remove_row)(solver *s, size_t row);
  /* Optional. Takes over the factor of a solver of the same kind that had less room. */
  void (*inherit)(solver *s, const solver *old);
} solver_ops;

extern const solver_ops dense_solver;

/* The solver of that name, or for null and "auto", the cheapest exact one. */
cov_status solver_choose(const char *name, const solver_ops **ops, const char **reason,
                         cov_error *error);

#endif
