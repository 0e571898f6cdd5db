/* Fitting a mixture to the posterior by adaptive importance sampling. Each round adds components
 * where the mixture falls shortest (Raftery and Bao, 2010), shaped by the curvature there (Fasiolo,
 * de Melo and Maskell, 2018), and refits all of them to the weighted draws by
 * expectation-maximisation (Cappe and others, 2008). So it can follow a curved ridge. */
#ifndef COVARY_FIT_MCMC_IMPORTANCE_H
#define COVARY_FIT_MCMC_IMPORTANCE_H

#include "fit/mcmc/t_mixture.h"
#include "fit/mcmc/target.h"

/* Starts with the first three fields set. */
typedef struct importance {
  t_mixture *mixture;
  target *target;
  arena *memory; /* for new components */
  size_t batch, count;
  double *points, *weights; /* of the last few rounds, with room for REMEMBERED_ROUNDS batches */
  /* Of the last round: its effective share of the draws, and its greatest weight over the mean. */
  double efficiency, excess;
  double log_mean; /* of its weights */
} importance;

/* Drops the oldest batch if there is no room for another. */
void make_room_for_batch(importance *draws);

/* Takes in the next batch, which the caller has drawn from the mixture and given log weights. */
cov_status improve_mixture(importance *draws, cov_error *error);

/* Adds a component at u, if there is room. */
cov_status add_component(importance *draws, const double *u, cov_error *error);

/* Whether the mixture that the last batch came from needed no more components. */
static inline bool mixture_suffices(const importance *draws) {
  return draws->efficiency >= ENOUGH_EFFICIENCY && draws->excess <= USUAL_EXCESS;
}

#endif
