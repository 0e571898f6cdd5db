/* The state of a maximisation of the acquisition function, with its trial points. */
#ifndef COVARY_TOOLS_SUGGEST_MAXIMISER_H
#define COVARY_TOOLS_SUGGEST_MAXIMISER_H

#include "tools/suggest/acquisition.h"
#include "tools/suggest/sampler.h"

#include <nlopt.h>
#include <string.h>

typedef struct rated_point {
  double *x, utility;
} rated_point;

typedef struct maximiser {
  const cov_goal *goal;
  acquisition acquisition;
  gsl_rng *generator;
  region region;
  sampler sampler;
  bool *held;                 /* the inputs that a move back into the region may not change */
  double *trials, *utilities; /* the points being compared */
  size_t count;
  double *verdict;           /* what the rule returns */
  size_t *reals, real_count; /* the inputs that have no steps */
  double *shares;            /* of those, during an ascent */
  double loss, *slopes;      /* as last measured */
  bool is_at_start;          /* of an ascent, which has been measured already */
  double unit;               /* of the loss, as the optimiser sees it */
  double *before;            /* the previous point of an ascent under constraints */
  nlopt_opt optimiser;
  rated_point here, best;
  cov_status status;
  cov_error *error;
} maximiser;

static inline double *trial(const maximiser *s, size_t i) {
  return s->trials + i * s->goal->inputs;
}

static inline double *add_trial(maximiser *s, const double *like) {
  return memcpy(trial(s, s->count++), like, s->goal->inputs * sizeof *like);
}

static inline void move(const maximiser *s, rated_point *to, const double *x, double utility) {
  memcpy(to->x, x, s->goal->inputs * sizeof *x);
  to->utility = utility;
}

bool maximiser_is_taken(const maximiser *s, const double *x);

/* Whether a point meets the goal's constraints and its rule. */
cov_status maximiser_obeys(maximiser *s, const double *x, bool *obeys, cov_error *error);

/* Finds the utility of each trial. */
cov_status maximiser_evaluate(maximiser *s, cov_error *error);

/* Moves a point to the best trial that may be chosen, if that is better, and drops that trial. */
cov_status maximiser_take_best(maximiser *s, rated_point *to, cov_error *error);

/* Keeps the latest trial only if it can be brought into the region. */
bool maximiser_repair(maximiser *s, const bool *held);

/* These are the local optimisation, which moves `here` to a better point nearby. */
cov_status maximiser_make_optimiser(maximiser *s, cov_error *error);
cov_status maximiser_improve(maximiser *s, cov_error *error);

#endif
