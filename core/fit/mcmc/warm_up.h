/* The warm-up. Between its rounds, the chains pool what they have learnt. */
#ifndef COVARY_FIT_MCMC_WARM_UP_H
#define COVARY_FIT_MCMC_WARM_UP_H

#include "fit/mcmc/chain.h"

enum { ROUNDS = 5 };

/* The steps that a warm-up has taken by the end of a round. */
size_t round_end(size_t warmup, size_t round);

/* What one chain has learnt of one component. */
typedef struct lesson {
  /* The dual averaging of the log step: what it shrinks towards, and the running average. */
  double anchor, log_step, paths, shortfall;
  moments draws; /* of this round */
} lesson;

/* Gives the first tuning, and the chains' lessons, one for each component of the modes. */
lesson *start_tuning(tuning *tuned, size_t chains, arena *memory);

/* Learns from the step that the chain has just taken. `acceptance` is the aim of its paths. */
void learn_from_step(chain *c, lesson *own, const nuts *paths, const t_mixture *q,
                     double acceptance);

/* The mean over a round of so many steps, before it is ended. */
double usual_log_ratio(const chain *chains, size_t count, size_t steps);

/* Pools the lessons of a round, and gives the chains the new tuning. */
void end_round(tuning *tuned, chain *chains, lesson *lessons, size_t count, size_t round);

#endif
