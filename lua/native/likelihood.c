/* What the latent function says about observations that are not Gaussian. */
#include "support/callback.h"

#include <covary/likelihood.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* Argument 2 is a query, and argument 3 has the latent mean and sd at its points. */
static cov_query read_query(lua_State *L) {
  const covl_array *x = covl_array_field(L, 2, "x"), *errors = covl_array_field(L, 2, "errors");
  return (cov_query){x->data, x->rows, errors ? errors->data : NULL};
}

static cov_latent read_latent(lua_State *L) {
  return (cov_latent){covl_array_field(L, 3, "mean")->data, covl_array_field(L, 3, "sd")->data};
}

/* respond(model, query, latent, level) */
static int respond(lua_State *L) {
  cov_query query = read_query(L);
  cov_latent latent = read_latent(L);
  cov_response out = {.level = luaL_optnumber(L, 4, 0)};
  lua_newtable(L);
  out.mean = covl_set_vector(L, "mean", query.count);
  out.sd = covl_set_vector(L, "sd", query.count);
  out.sd_obs = covl_set_vector(L, "sd_obs", query.count);
  if (cov_model_spec_of(model_of(L))->likelihood.family == COV_POISSON)
    out.median = covl_set_vector(L, "median", query.count);
  out.lower = covl_set_vector(L, "lower", query.count);
  out.upper = covl_set_vector(L, "upper", query.count);
  cov_error error;
  covl_check(L, cov_model_respond(model_of(L), query, latent, out, &error), &error);
  return 1;
}

/* log_density(model, query, latent, y) */
static int log_density(lua_State *L) {
  cov_query query = read_query(L);
  cov_latent latent = read_latent(L);
  const covl_array *y = covl_to_vector(L, 4, "y");
  if (y->rows != query.count)
    covl_fail(L, "there are %zu values of y for %zu predictions", y->rows, query.count);
  lua_newtable(L);
  double *out = covl_set_vector(L, "values", query.count);
  cov_error error;
  covl_check(L, cov_model_log_density(model_of(L), query, latent, y->data, out, &error), &error);
  lua_getfield(L, -1, "values");
  return 1;
}

int covl_open_likelihood(lua_State *L) {
  static const luaL_Reg of_models[] = {
      {"respond", respond}, {"log_density", log_density}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
