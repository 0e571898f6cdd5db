/* Seeded random numbers. Each function fills the array in argument 1 from the seed in 2. */
#include "support/array.h"

#include <gsl/gsl_randist.h>
#include <stdint.h>

typedef enum stream { UNIFORM = 1, NORMAL, SHUFFLE } stream;

/* One seed starts each stream elsewhere, or noise would follow the inputs drawn with its seed. */
static gsl_rng start(lua_State *L, stream kind) {
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 2);
  gsl_rng generator = {gsl_rng_mt19937, lua_newuserdatauv(L, gsl_rng_mt19937->size, 0)};
  gsl_rng_set(&generator, (uint32_t)(seed + 0x9E3779B9U * (kind + 4 * (seed >> 32))));
  return generator;
}

/* GSL's numbers have 32 bits, so that a hundred thousand would already hold a repeat. */
static int uniform(lua_State *L) {
  covl_array *array = covl_to_array(L, 1, "the array");
  gsl_rng generator = start(L, UNIFORM);
  for (size_t i = 0; i < covl_count(array); i++) {
    uint64_t high = gsl_rng_get(&generator), low = gsl_rng_get(&generator) >> 11;
    array->data[i] = (double)(high << 21 | low) * 0x1p-53;
  }
  return 0;
}

static int normal(lua_State *L) {
  covl_array *array = covl_to_array(L, 1, "the array");
  gsl_rng generator = start(L, NORMAL);
  for (size_t i = 0; i < covl_count(array); i++) array->data[i] = gsl_ran_ugaussian(&generator);
  return 0;
}

static int shuffle(lua_State *L) {
  covl_array *array = covl_to_vector(L, 1, "the array");
  gsl_rng generator = start(L, SHUFFLE);
  if (array->rows > 1) gsl_ran_shuffle(&generator, array->data, array->rows, sizeof *array->data);
  return 0;
}

int covl_open_random(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"uniform", uniform}, {"normal", normal}, {"shuffle", shuffle}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
