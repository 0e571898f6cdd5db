/* A way of working with A = K + R. Everything else about a model is written once, above this. */
#ifndef COVARY_SOLVER_SOLVER_H
#define COVARY_SOLVER_SOLVER_H

#include "base/random.h"
#include "kernel/tiles.h"

#include <covary/solver.h>

typedef struct problem {
  kernel_workers workers; /* holds the kernel */
  points x;
  size_t y_column, error_column, known_column; /* of x; the last is the known part of the mean */
  double *noise;                               /* R's diagonal part */
  double *noise_cov;                           /* the rest of R, over the first rows; or null */
  size_t noise_cov_size;
  bool noise_is_uniform;   /* R is one variance times I, whatever the parameters */
  size_t noise_column;     /* or else one for each level of this column; or SIZE_MAX */
  size_t revision;         /* changes whenever the rows do */
  size_t neighbours, rank; /* what was asked of an approximate solver, or 0 */
  double tolerance;        /* likewise */
  points inducing;         /* inducing points that a fit has moved; none if they are to be rows */
  cov_monitor monitor;
  size_t key_columns; /* the first so many of x tell rows apart, and include y */
  bool frozen;     /* an approximate solver keeps its choices, so that the evidence stays smooth */
  bool reweighted; /* the noise comes from an approximate inference, and may be of any size at each
                      row */
  /* Some of that noise is negative, as only a solver that takes it is asked to bear. Then A is
   * sound if the posterior is proper, log_det is of |det A|, and `whiten` leaves the signs of the
   * pivots to `whiten_transposed`. */
  bool negative_noise;
} problem;

enum { USUAL_NEIGHBOURS = 30 };

static inline size_t neighbours_asked(const problem *p) {
  return p->neighbours ? p->neighbours : USUAL_NEIGHBOURS;
}

/* Between solver and planner only: not at these parameter values, for the reason in the message. */
#define COV_DECLINED ((cov_status)(COV_CALLBACK + 1))

static inline size_t rank_asked(const problem *p) { return p->rank ? p->rank : 512; }

static const double USUAL_TOLERANCE = 0.1;

static inline double tolerance_asked(const problem *p) {
  return p->tolerance > 0 ? p->tolerance : USUAL_TOLERANCE;
}

/* Tells the monitor, and fails if it asks to stop. */
cov_status monitor_poll(cov_monitor monitor, cov_progress progress, cov_error *error);

/* What prediction needs of C = k(at, x), for some of the kernel's terms. */
typedef struct cross_request {
  const kernel_workers *workers;
  term_range terms;
  const points *at;
  vectors weights;       /* the same in every request, until the solver next factors */
  double *products;      /* out: C times the weights, at->count x weights.count */
  double *explained;     /* out, unless null: the diagonal of C A^-1 C' */
  matrix_view posterior; /* unless null: its lower triangle, k(at, at), loses C A^-1 C' */
  double *work;          /* at->count times the solver's work_per_point */
} cross_request;

/* Fisher's information about the kernel's and the noise's parameters. */
typedef struct information_request {
  const double *alpha;
  double scale;               /* the covariance is this times A */
  bool profiled;              /* and what fitting the scale absorbs is taken off */
  const size_t *noise_slots;  /* the noise's parameter for each level; or null */
  const double *noise_levels; /* by row, from 1; or null for one level */
  double *matrix;             /* out: the lower triangle, by parameter */
} information_request;

/* Draws at some points, prepared once for many batches. Each way's own state begins with this. */
typedef struct draw_method {
  cov_status (*draw)(const struct draw_method *method, uint64_t seed, vectors draws,
                     cov_error *error);
  bool lacks_trend; /* it leaves out what the mean's uncertain coefficients add */
} draw_method;

/* Each solver's own state begins with this. */
typedef struct solver {
  const struct solver_ops *ops;
  const problem *problem;
  arena memory;
  size_t work_per_point;
  const double *left_out; /* by row, the part of K's diagonal that the factor lacks; or null */
  size_t factored;        /* the leading rows that the factor is good for; the model lowers it */
  double budget;     /* the cost of the solver that is next if this one declines; may be INFINITY */
  size_t failed_row; /* after COV_NOT_DEFINITE */
  size_t other_bytes; /* what it holds outside its arena */
  bool outdated; /* it would have chosen otherwise at the last factoring, had it not been frozen */
  /* After `cross`, or null: its products rest on a finer A than `whiten` does, under which the
   * coefficients of the weights after the first are more by so much. */
  const double *coefficient_shifts;
} solver;

/* W is any square matrix with W'W = A^-1. Operations marked "consumes" need the factor, and may
 * overwrite it. A solver that has been factored is asked to factor again only after a change. */
typedef struct solver_ops {
  const char *name, *summary;
  bool approximate;       /* it is used only when asked for by name */
  bool named_only;        /* so is this exact one */
  bool needs_all_rows;    /* it applies to a set of rows, but not to a part of that set */
  bool predicts_at_once;  /* `cross` should get all the points of a call together */
  bool takes_functionals; /* rows and predictions may be of slopes or integrals */
  bool takes_neighbours;  /* it has that option */
  bool takes_rank;        /* and that one, for a number of inducing points that a fit may move */
  bool takes_tolerance;   /* and that one; an exact solver then serves instead where it is cheap */
  bool takes_negative_noise;
  bool shortcut;       /* for some models of an earlier solver of its name, which speaks for both */
  bool never_declines; /* it takes any parameter values */
  bool solves_cheaply; /* many solves with its factor cost less than a new factor */
  bool linear_time, distributed, predicts_locally; /* these are as in cov_solver_traits */
  double sd_cost;
  size_t fewest_rows; /* below this, a subset of the model's rows is left to the planner */
  /* About how many nanoseconds the evidence and gradient take; or a failure that says, in a clause,
   * why it cannot serve. It judges the rows, the kernel's structure and its fixed parameters.
   * `made` is a solver of this kind that has its memory already, or null. Allocates nothing that
   * lasts. */
  cov_status (*assess)(const problem *p, size_t room, const solver *made, double *cost,
                       cov_error *error);
  /* With room for so many rows. It lives in its own arena. */
  cov_status (*create)(const problem *p, size_t room, solver **made, cov_error *error);
  /* Brings the factor up to date, and replaces each b by W b. `log_det` may be null. The model
   * writes the message for COV_NOT_DEFINITE. COV_DECLINED must leave b as it was. */
  cov_status (*whiten)(solver *s, vectors b, double *log_det, cov_error *error);
  /* Replaces each b by W' b. */
  void (*whiten_transposed)(const solver *s, vectors b);
  /* Consumes. Adds 1/2 sum((U U' - A^-1) .* dK) to the gradient, and gives the diagonal of A^-1.
   * With uniform noise only the diagonal's sum matters. */
  cov_status (*contract)(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                         cov_error *error);
  /* Consumes. Gives the diagonal of A^-1. */
  cov_status (*inverse_diagonal)(solver *s, double *out, cov_error *error);
  /* Needs the factor. Vector p of `out` becomes (dK / d parameter p) v, for each free parameter.
   * It only steers a fit, so a few digits are enough. */
  cov_status (*multiply_derivatives)(solver *s, const double *v, vectors out, cov_error *error);
  /* Needs the factor for `explained`, and may run on several threads at once. It may give
   * COV_DECLINED for slopes or integrals, which the model then finds by `whiten`. */
  cov_status (*cross)(const solver *s, const cross_request *request, cov_error *error);

  /* The rest is optional. */
  /* Whether `assess` depends on the free parameters too. It is then asked at each new set. */
  bool (*cost_varies)(const problem *p);
  /* Needs the factor. Serves in place of `multiply_derivatives`. */
  cov_status (*inform)(solver *s, const information_request *request, cov_error *error);
  /* Needs the factor. Compares the approximation with finer ones. The weights are as for `cross`.
   */
  cov_status (*refine)(const solver *s, vectors weights, cov_quality *quality, cov_error *error);
  /* Sets each draw, of at->count numbers, to one from N(0, k(at, at) - C A^-1 C'). As `cross`. */
  cov_status (*draw)(const solver *s, term_range terms, const points *at, gsl_rng *generator,
                     vectors draws, cov_error *error);
  /* In its place, where there is much to prepare. It follows a call of `cross`. The result lives in
   * the arena, and lasts until the solver next factors. */
  cov_status (*prepare_draws)(const solver *s, term_range terms, const points *at, arena *memory,
                              draw_method **method, cov_error *error);
  /* For a solver that often declines, whose `assess` gives only the cost of a first attempt. Fails,
   * quickly, if it would decline whatever the noise and the lengths that were not given. */
  cov_status (*foresee)(const problem *p, cov_error *error);
  /* For such a solver too: the cost of its attempt so far, as it tells the monitor. */
  double (*cost_so_far)(const solver *s);
  /* Needs the factor, of a solver that gives a lower bound on the evidence. As `whiten`, but such
   * that the result is an upper bound. */
  cov_status (*whiten_above)(solver *s, vectors b, double *log_det, cov_error *error);
  /* These two serve approximate inference. The first replaces v by A^-1 v, even after
   * `inverse_diagonal`. The second must follow that, and adds 1/2 sum((a a' - b b' + U U' - A^-1)
   * .* dK) to the gradient. */
  void (*divide)(const solver *s, double *v);
  cov_status (*contract_difference)(solver *s, const double *a, const double *b, vectors u,
                                    double *gradient, cov_error *error);
  /* These two mark a solver that iterates, and so has A^-1 but no W. Its `whiten` takes no vectors,
   * and gives only a rough log_det. The first replaces each b by A^-1 b, and the second, which is
   * costly, adds to a log_det what it lacks. */
  cov_status (*divide_all)(solver *s, vectors b, cov_error *error);
  cov_status (*complete_log_det)(solver *s, double *log_det, cov_error *error);
  /* The solver that goes by this one's name when the problem is reweighted. */
  const struct solver_ops *if_reweighted;
  /* For rows that arrive in order; see online.h. */
  const struct online_ops *online;
  /* Takes one of the factored rows out of the factor. */
  void (*remove_row)(solver *s, size_t row);
  /* Takes over the factor of a solver of the same kind that had less room. */
  void (*inherit)(solver *s, const solver *old);
  /* Adds to the summary what it found, such as ", at rank 34". */
  void (*describe)(const solver *s, char *text, size_t size);
  /* Frees what is not in the arena. */
  void (*release)(solver *s);
} solver_ops;

/* The first takes any model that fits in memory. Of two that cost the same, the earlier is used. */
#define SOLVERS(X)                                                                                 \
  X(dense)                                                                                         \
  X(general_statespace)                                                                            \
  X(statespace)                                                                                    \
  X(grid)                                                                                          \
  X(lowrank)                                                                                       \
  X(groups)                                                                                        \
  X(distributed)                                                                                   \
  X(approximate)                                                                                   \
  X(vecchia)                                                                                       \
  X(inducing)

#define DECLARE_SOLVER(name) extern const solver_ops name##_solver;
SOLVERS(DECLARE_SOLVER)
DECLARE_SOLVER(latent)
DECLARE_SOLVER(tuned_latent)

#endif
