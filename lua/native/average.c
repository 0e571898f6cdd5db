/* The sets of parameters that a fitted model averages over. */
#include "support/callback.h"

#include <covary/average.h>

static cov_average average_of(lua_State *L, const cov_model *model) {
  cov_average found;
  cov_error error;
  covl_check(L, cov_model_average(model, &found, &error), &error);
  return found;
}

static int outcome(lua_State *L) {
  cov_average found = average_of(L, covl_to_handle(L, 1, &covl_model_class));
  lua_pushstring(L, cov_averaging_name(found.outcome));
  return 1;
}

static int describe(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  cov_average found = average_of(L, model);
  size_t width = cov_model_param_count(model);
  lua_newtable(L);
  covl_set_text(L, "outcome", cov_averaging_name(found.outcome));
  covl_set_number(L, "change", found.change);
  lua_newtable(L);
  for (size_t k = 0; k < found.count; k++) {
    lua_newtable(L);
    covl_set_number(L, "weight", found.weights[k]);
    lua_newtable(L);
    for (size_t i = 0; i < width; i++)
      covl_set_number(L, cov_model_param(model, i).name, found.values[k * width + i]);
    lua_setfield(L, -2, "params");
    covl_append(L);
  }
  lua_setfield(L, -2, "sets");
  return 1;
}

static int set(lua_State *L) {
  cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  cov_error error;
  covl_check(L, cov_model_set_averaging(model, lua_toboolean(L, 2), &error), &error);
  return 0;
}

int covl_open_average(lua_State *L) {
  static const luaL_Reg of_models[] = {
      {"outcome", outcome}, {"describe", describe}, {"set", set}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
