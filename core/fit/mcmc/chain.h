/* One chain. Each of its steps is a few moves, all of which leave the posterior as it is:
 *
 * - A jump proposes an independent draw from a mixture that approximates the posterior (Tierney,
 *   1994). It needs no gradient, and where the mixture is good, it needs little else.
 * - A crossing proposes the like place in another mode, and so works in many dimensions too.
 * - A path is one of the No-U-Turn sampler, in the metric of a mode.
 *
 * The last two first draw the mode from its share of the modes' density, and treat it as
 * part of the state (Pompe, Holmes and Latuszynski, 2020). */
#ifndef COVARY_FIT_MCMC_CHAIN_H
#define COVARY_FIT_MCMC_CHAIN_H

#include "fit/mcmc/modes.h"

/* What the warm-up learns. */
typedef struct tuning {
  modes modes;
  t_mixture proposal; /* of the jumps; if it has no components, they use that of the modes */
  double steps[MOST_COMPONENTS]; /* of a path in each component */
  size_t jumps, path_interval;   /* jumps in a step, and steps for each path */
  const double *anchor;          /* where an approximate solver makes its choices */
  size_t model_bytes;            /* what a model takes once it is solved */
} tuning;

static inline const t_mixture *proposal_of(const tuning *tuned) {
  return tuned->proposal.count ? &tuned->proposal : &tuned->modes.mixture;
}

typedef struct position {
  double *u;
  double density;                 /* the posterior's, as a logarithm */
  double log_ratio, mode_ratio;   /* that less the proposal's, and less the modes' */
  double shares[MOST_COMPONENTS]; /* of the modes */
} position;

typedef struct chain {
  gsl_rng *generator;
  position now, next;
  double *work;
  double steps[MOST_COMPONENTS];
  size_t length;        /* of its draws */
  size_t jumps, landed; /* those proposed, and those accepted */
  size_t leapfrogs;
  double highest_ratio, sum_of_ratios; /* of the logs, over a round of the warm-up */
  double *stickiest;                   /* where the ratio was highest */
  size_t endings[ENDINGS];
  /* The component of the last step's path, or MOST_COMPONENTS if it had none. */
  size_t path_component;
} chain;

chain chain_new(size_t size, gsl_rng *generator, arena *memory);

/* Completes a position from its point and density, under the present tuning. */
void position_rate(position *at, const tuning *tuned, double *work);

/* Makes `c->next` an independent draw from the proposal, with its densities. */
cov_status chain_propose(chain *c, target *t, const tuning *tuned, cov_error *error);

/* Takes the step of that number. `paths` holds the target, and is left describing any path. */
cov_status chain_step(chain *c, nuts *paths, const tuning *tuned, size_t number, cov_error *error);

#endif
