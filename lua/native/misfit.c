/* Whether a model's likelihood suits its data. */
#include "support/array.h"
#include "support/callback.h"
#include "support/fields.h"

#include <covary/law.h>
#include <covary/misfit.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* residuals(model, seed) */
static int residuals(lua_State *L) {
  cov_model *model = model_of(L);
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 2);
  double *out = covl_new_vector(L, cov_model_spec_of(model)->rows.count)->data;
  cov_error error;
  covl_check(L, cov_model_quantile_residuals(model, seed, out, &error), &error);
  return 1;
}

/* misfit(model): a table, or nothing if there is none. */
static int misfit(lua_State *L) {
  cov_misfit found;
  cov_error error;
  covl_check(L, cov_model_misfit(model_of(L), &found, &error), &error);
  if (!found.overdispersed && !found.excess_zeros) return 0;
  cov_zeros zeros = cov_family_traits_of(found.family)->zeros;
  lua_newtable(L);
  covl_set_flag(L, "overdispersed", found.overdispersed);
  covl_set_flag(L, "excess_zeros", found.excess_zeros);
  covl_set_text(L, "likelihood", cov_family_name(found.family));
  covl_set_text(L, "zeros", zeros == COV_INFLATED ? "inflated" : NULL);
  if (found.varying_zeros) {
    lua_newtable(L);
    lua_pushliteral(L, "hurdle");
    covl_append(L);
    lua_setfield(L, -2, "zeros");
  }
  covl_set_number(L, "gain", found.gain);
  covl_set_text(L, "message", found.message);
  return 1;
}

/* normal_scores(count): where so many sorted standard normal values are expected (Blom, 1958). */
static int normal_scores(lua_State *L) {
  covl_array *scores = covl_new_vector(L, (size_t)luaL_checkinteger(L, 1));
  for (size_t i = 0; i < scores->rows; i++)
    cov_law_quantiles((cov_law){INFINITY}, ((double)i + 0.625) / ((double)scores->rows + 0.25),
                      &(double){0}, &(double){1}, 1, &scores->data[i]);
  return 1;
}

int covl_open_misfit(lua_State *L) {
  static const luaL_Reg functions[] = {{"normal_scores", normal_scores}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"residuals", residuals}, {"misfit", misfit}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
