/* What the engine declares about its likelihoods and solvers, so that Lua need not know them. */
#include "support/likelihood.h"

#include <covary/families.h>

/* families(): a list of their traits. */
static int families(lua_State *L) {
  lua_newtable(L);
  const cov_library *library = covl_library(L);
  for (size_t i = 0; cov_library_family_at(library, i) != COV_NO_FAMILY; i++) {
    cov_family family = cov_library_family_at(library, i);
    /* A bundled one whose file is missing need not keep the others from working. */
    if (!cov_family_traits_of(family)) continue;
    covl_push_family(L, family);
    covl_append(L);
  }
  return 1;
}

/* solver(name or nil) */
static int solver(lua_State *L) {
  cov_solver_traits traits = cov_solver_traits_named(luaL_optstring(L, 1, NULL));
  lua_newtable(L);
  covl_set_flag(L, "approximate", traits.approximate);
  covl_set_flag(L, "linear_time", traits.linear_time);
  covl_set_flag(L, "needs_all_rows", traits.needs_all_rows);
  covl_set_flag(L, "distributed", traits.distributed);
  covl_set_flag(L, "has_quality", traits.has_quality);
  covl_set_flag(L, "has_bounds", traits.has_bounds);
  covl_set_flag(L, "predicts_locally", traits.predicts_locally);
  if (traits.sd_cost > 0) covl_set_number(L, "sd_cost", traits.sd_cost);
  return 1;
}

int covl_open_traits(lua_State *L) {
  static const luaL_Reg functions[] = {{"families", families}, {"solver", solver}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
