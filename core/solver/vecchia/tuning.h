/* Estimating how far predictions are from the exact ones. Ever finer predictors, the levels, are
 * compared at some probes. Each conditions on more than the last, so their differences are
 * uncorrelated, and the squares add up to the squared error. The finest one's is extrapolated. */
#ifndef COVARY_VECCHIA_TUNING_H
#define COVARY_VECCHIA_TUNING_H

#include "solver/vecchia/constants.h"
#include "solver/vecchia/kriging.h"

typedef struct trial {
  predictor predictor;
  double means[MOST_PROBES], variances[MOST_PROBES];
  double shift, sd_error;
  size_t rank; /* that was asked for; a level shares the inducing points of one with the same */
} trial;

typedef struct tuning {
  const vecchia *v;
  arena memory;
  kernel_workers workers;
  vectors residuals;
  points probes; /* there are MOST_PROBES, and the count is of those in use */
  double *prior, *products;
  trial trials[MOST_LEVELS];
  size_t count;       /* of those that have been made */
  bool is_stuck;      /* the next cannot be */
  double exact_share; /* of the finest one's variance, that the exact one is taken to be */
  bool needs_rank;    /* more inducing points promise more than more rows do */
  double tolerance, budget;
  vecchia closer; /* with more neighbours */
  predictor preconditioner;
} tuning;

static inline const trial *finest(const tuning *t) { return &t->trials[t->count - 1]; }

/* `t` starts with its solver alone. */
cov_status tuning_start(tuning *t, vectors residuals, cov_error *error);
void tuning_release(tuning *t);

/* Makes the next level, and from the second on, estimates the errors of all. */
cov_status tuning_add_level(tuning *t, cov_error *error);

/* Estimates the errors again from as many probes as are cheap. The errors of real data gather in a
 * few places, which the fewest probes may miss. */
cov_status tuning_add_probes(tuning *t, cov_error *error);

/* Of making it and using it, in few dimensions for a whole map; INFINITY if there is none. */
double tuning_next_cost(const tuning *t);

/* Sets a level's means and variances. */
cov_status tuning_probe(const tuning *t, trial *one, cov_error *error);

/* The mean square of the difference between two sets of means, in the finest level's sds. */
double tuning_distance(const tuning *t, const double *a, const double *b);

/* Makes a level the owner of the memory of its inducing points. */
void tuning_take_memory(tuning *t, trial *one);

#endif
