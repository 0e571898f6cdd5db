/* Seeded random numbers. Each function fills the array in argument 1 from the seed in 2. */
#include "support/array.h"

#include <covary/random.h>

static uint64_t seed_of(lua_State *L) { return (uint64_t)luaL_checkinteger(L, 2); }

static int uniform(lua_State *L) {
  covl_array *array = covl_to_array(L, 1, "the array");
  cov_random_uniform(array->data, covl_count(array), seed_of(L));
  return 0;
}

static int normal(lua_State *L) {
  covl_array *array = covl_to_array(L, 1, "the array");
  cov_random_normal(array->data, covl_count(array), seed_of(L));
  return 0;
}

static int shuffle(lua_State *L) {
  covl_array *array = covl_to_vector(L, 1, "the array");
  cov_random_shuffle(array->data, array->rows, sizeof *array->data, seed_of(L));
  return 0;
}

int covl_open_random(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"uniform", uniform}, {"normal", normal}, {"shuffle", shuffle}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
