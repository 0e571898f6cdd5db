#include "support/functionals.h"

/* Reads the partial on top of the stack into its place in each round. */
static void read_partial(lua_State *L, cov_partial *out, size_t stride, size_t rounds) {
  int entry = lua_gettop(L);
  size_t first = covl_size_field(L, entry, "first"), second = covl_size_field(L, entry, "second");
  cov_partial p = {0,
                   (size_t)(first > 0) + (second > 0),
                   {first - 1, second - 1},
                   covl_size_field(L, entry, "potential")};
  const covl_array *weights = covl_array_field(L, entry, "weights");
  for (size_t i = 0; i < rounds; i++) {
    p.weight = weights->data[i];
    out[i * stride] = p;
  }
  lua_settop(L, entry - 1);
}

const cov_functional *covl_functionals_field(lua_State *L, int table, size_t rows) {
  if (lua_getfield(L, table, "of") != LUA_TTABLE) return NULL;
  int list = lua_gettop(L);
  size_t kinds = lua_rawlen(L, list), rounds = rows / kinds;
  cov_functional *all = covl_scratch(L, rows, sizeof *all);
  for (size_t k = 0; k < kinds; k++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many components");
    lua_rawgeti(L, list, (lua_Integer)k + 1);
    int kind = lua_gettop(L);
    const covl_array *to = covl_array_field(L, kind, "to");
    cov_functional f = {.average = covl_flag_field(L, kind, "average"),
                        .noisy = covl_flag_field(L, kind, "noisy")};
    lua_getfield(L, kind, "partials");
    int given = lua_gettop(L);
    f.count = lua_rawlen(L, given);
    cov_partial *partials = covl_scratch(L, rounds * f.count, sizeof *partials);
    for (size_t n = 0; n < f.count; n++) {
      lua_rawgeti(L, given, (lua_Integer)n + 1);
      read_partial(L, partials + n, f.count, rounds);
    }
    for (size_t i = 0; i < rounds; i++) {
      f.partials = f.count ? partials + i * f.count : NULL;
      f.to = to ? to->data + i * to->columns : NULL;
      all[i * kinds + k] = f;
    }
  }
  return all;
}
