/* Kernels on outputs and categories. */
#include "support/fields.h"

#include <covary/levels.h>

/* covariances(model, most): for each kernel on levels {label, input, count}, and up to
 * so many levels, cov, sd and cor. */
static int covariances(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t most = (size_t)luaL_checkinteger(L, 2);
  lua_newtable(L);
  cov_levels found;
  for (size_t i = 0; (found = cov_model_levels(model, i)).label; i++) {
    lua_newtable(L);
    covl_set_text(L, "label", found.label);
    covl_set_size(L, "input", found.input + 1);
    covl_set_size(L, "count", found.count);
    if (found.count <= most) {
      double *matrix = covl_new_matrix(L, found.count, found.count)->data;
      cov_error error;
      covl_check(L, cov_model_level_covariance(model, i, matrix, &error), &error);
      lua_setfield(L, -2, "cov");
      double *sd = covl_set_vector(L, "sd", found.count);
      cov_correlations(matrix, found.count, sd, covl_new_matrix(L, found.count, found.count)->data);
      lua_setfield(L, -2, "cor");
    }
    covl_append(L);
  }
  return 1;
}

int covl_open_levels(lua_State *L) {
  static const luaL_Reg functions[] = {{"covariances", covariances}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
