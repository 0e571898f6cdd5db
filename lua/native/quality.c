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
  return 1;
}

int covl_open_quality(lua_State *L) {
  static const luaL_Reg of_models[] = {{"quality", quality}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
