#include "base/random.h"

gsl_rng *random_new(arena *memory, uint64_t seed, uint64_t stream) {
  gsl_rng *generator = NEW(memory, gsl_rng, 1);
  void *state = arena_alloc(memory, 1, gsl_rng_mt19937->size);
  if (!generator || !state) return NULL;
  *generator = (gsl_rng){gsl_rng_mt19937, state};
  random_seed(generator, seed, stream);
  return generator;
}

void random_seed(gsl_rng *generator, uint64_t seed, uint64_t stream) {
  /* GSL reads 32 bits of a seed, so the product's top half carries all 64 of ours. */
  const uint64_t odd = 0x9E3779B97F4A7C15;
  gsl_rng_set(generator, (((seed + 1) * odd + stream) * odd) >> 32);
}
