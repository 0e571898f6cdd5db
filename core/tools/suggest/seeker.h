/* The state of a search for the point of greatest worth, and the trial points that it compares. */
#ifndef COVARY_TOOLS_SUGGEST_SEEKER_H
#define COVARY_TOOLS_SUGGEST_SEEKER_H

#include "tools/suggest/sampler.h"
#include "tools/suggest/worth.h"

#include <nlopt.h>
#include <string.h>

typedef struct rated_point {
  double *x, worth;
} rated_point;

typedef struct seeker {
  const cov_goal *goal;
  appraiser appraiser;
  gsl_rng *generator;
  region region;
  sampler sampler;
  bool *held;              /* the inputs that a move back into the region may not change */
  double *trials, *worths; /* the points being compared */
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
} seeker;

static inline double *trial(const seeker *s, size_t i) { return s->trials + i * s->goal->inputs; }

static inline double *add_trial(seeker *s, const double *like) {
  return memcpy(trial(s, s->count++), like, s->goal->inputs * sizeof *like);
}

static inline void move(const seeker *s, rated_point *to, const double *x, double worth) {
  memcpy(to->x, x, s->goal->inputs * sizeof *x);
  to->worth = worth;
}

bool seeker_is_taken(const seeker *s, const double *x);

/* Whether a point meets the goal's constraints and its rule. */
cov_status seeker_obeys(seeker *s, const double *x, bool *obeys, cov_error *error);

/* Finds the worth of each trial. */
cov_status seeker_appraise(seeker *s, cov_error *error);

/* Moves a point to the best trial that may be chosen, if that is better, and strikes that out.
 */
cov_status seeker_take_best(seeker *s, rated_point *to, cov_error *error);

/* Keeps the latest trial only if it can be brought into the region. */
bool seeker_repair(seeker *s, const bool *held);

/* These are the local search, which moves `here` to a better point nearby. */
cov_status seeker_make_optimiser(seeker *s, cov_error *error);
cov_status seeker_improve(seeker *s, cov_error *error);

#endif
