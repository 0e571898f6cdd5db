/* Seeded random numbers. */
#ifndef COVARY_BASE_RANDOM_H
#define COVARY_BASE_RANDOM_H

#include "base/arena.h"

#include <gsl/gsl_randist.h>
#include <stdint.h>

/* Lives in the arena. One seed gives unrelated sequences for different streams. */
gsl_rng *random_new(arena *memory, uint64_t seed, uint64_t stream);
/* Resets the generator to the state that random_new would give it. */
void random_seed(gsl_rng *generator, uint64_t seed, uint64_t stream);

#endif
