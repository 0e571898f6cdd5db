/* m:quality: an estimate of how good an approximate solver is. */
#include "support/callback.h"

#include <covary/validate.h>

static int quality(lua_State *L) {
  cov_quality found;
  cov_error error;
  covl_check(L, cov_model_quality(covl_to_handle(L, 1, &covl_model_class), &found, &error), &error);
  lua_newtable(L);
  covl_set_size(L, "neighbours", found.neighbours);
  covl_set_size(L, "rows", found.rows);
  covl_set_number(L, "evidence", found.evidence);
  covl_set_number(L, "evidence_error", found.evidence_error);
  covl_set_number(L, "shift", found.shift);
  covl_set_number(L, "sd_error", found.sd_error);
  covl_set_size(L, "near_rows", found.near_rows);
  covl_set_size(L, "rank", found.rank);
  covl_set_size(L, "steps", found.steps);
  if (found.tolerance > 0) covl_set_number(L, "tolerance", found.tolerance);
  if (found.more_seconds > 0) {
    covl_set_number(L, "more_seconds", found.more_seconds);
    covl_set_number(L, "more_tolerance", found.more_tolerance);
  }
  return 1;
}

int covl_open_quality(lua_State *L) {
  static const luaL_Reg of_models[] = {{"quality", quality}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
