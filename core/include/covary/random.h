/* Seeded random numbers, the same from any language. Each call depends on its seed alone. */
#ifndef COVARY_RANDOM_H
#define COVARY_RANDOM_H

#include <covary/status.h>
#include <stdint.h>

/* Uniform numbers from 0 up to 1. */
COV_API void cov_random_uniform(double *values, size_t count, uint64_t seed);
COV_API void cov_random_normal(double *values, size_t count, uint64_t seed);
/* Puts `count` items, of `size` bytes each, in a random order. */
COV_API void cov_random_shuffle(void *items, size_t count, size_t size, uint64_t seed);

#endif
