/* The random numbers that callers ask for. */
#include <covary/random.h>

#include <gsl/gsl_randist.h>

typedef enum stream { UNIFORM = 1, NORMAL, SHUFFLE } stream;

/* Each kind of draw has its own stream, or noise would correlate with inputs of the same seed. */
static gsl_rng start(void *state, stream kind, uint64_t seed) {
  gsl_rng generator = {gsl_rng_mt19937, state};
  gsl_rng_set(&generator, (uint32_t)(seed + 0x9E3779B9U * (kind + 4 * (seed >> 32))));
  return generator;
}

#define GENERATOR(name, kind, seed)                                                                \
  _Alignas(max_align_t) char name##_state[gsl_rng_mt19937->size];                                  \
  gsl_rng name = start(name##_state, kind, seed)

/* GSL's numbers have 32 bits, so that a hundred thousand would already hold a repeat. */
void cov_random_uniform(double *values, size_t count, uint64_t seed) {
  GENERATOR(generator, UNIFORM, seed);
  for (size_t i = 0; i < count; i++) {
    uint64_t high = gsl_rng_get(&generator), low = gsl_rng_get(&generator) >> 11;
    values[i] = (double)(high << 21 | low) * 0x1p-53;
  }
}

void cov_random_normal(double *values, size_t count, uint64_t seed) {
  GENERATOR(generator, NORMAL, seed);
  for (size_t i = 0; i < count; i++) values[i] = gsl_ran_ugaussian(&generator);
}

void cov_random_shuffle(void *items, size_t count, size_t size, uint64_t seed) {
  GENERATOR(generator, SHUFFLE, seed);
  if (count > 1) gsl_ran_shuffle(&generator, items, count, size);
}
