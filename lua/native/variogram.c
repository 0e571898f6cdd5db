/* Empirical variograms, and the residuals of a model to make them from. */
#include "support/callback.h"

#include <covary/variogram.h>
#include <stdlib.h>

/* Calls the function that is the second argument. Ctrl-C raises an error in it. */
static bool keep_going(void *context, const cov_progress *progress) {
  lua_State *L = context;
  lua_pushvalue(L, 2);
  lua_pushinteger(L, (lua_Integer)progress->done);
  lua_pushinteger(L, (lua_Integer)progress->total);
  return covl_pcall_on_main(L, 2, 0) == LUA_OK;
}

static void push_variogram(lua_State *L, const cov_variogram *v, const double *directions) {
  lua_newtable(L);
  covl_set_number(L, "cutoff", v->cutoff);
  covl_set_number(L, "width", v->width);
  covl_set_number(L, "tolerance", v->tolerance);
  double *pairs = covl_set_vector(L, "pairs", v->count);
  double *distance = covl_set_vector(L, "distance", v->count);
  double *gamma = covl_set_vector(L, "gamma", v->count);
  double *direction = directions ? covl_set_vector(L, "direction", v->count) : NULL;
  for (size_t i = 0; i < v->count; i++) {
    pairs[i] = (double)v->bins[i].pairs;
    distance[i] = v->bins[i].distance;
    gamma[i] = v->bins[i].gamma;
    if (directions) direction[i] = directions[v->bins[i].direction];
  }
}

/* new({x, y, variables, lonlat, cutoff, width, directions, tolerance}, progress) */
static int new_variogram(lua_State *L) {
  static const covl_class owned = {"variogram", free};
  const covl_array *directions = covl_array_field(L, 1, "directions");
  cov_variogram_spec spec = {.at = covl_points(L, 1),
                             .y = covl_array_field(L, 1, "y")->data,
                             .directions = directions ? directions->data : NULL,
                             .direction_count = directions ? covl_count(directions) : 0,
                             .monitor = {keep_going, L}};
  covl_number_field(L, 1, "cutoff", &spec.cutoff);
  covl_number_field(L, 1, "width", &spec.width);
  covl_number_field(L, 1, "tolerance", &spec.tolerance);
  cov_variogram **made = covl_new_handle(L, &owned);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  cov_error error;
  covl_check(L, cov_variogram_new(&spec, made, &error), &error);
  push_variogram(L, *made, spec.directions);
  return 1;
}

static int residuals(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  double *out = covl_new_vector(L, cov_model_spec_of(model)->rows.count)->data;
  cov_error error;
  covl_check(L, cov_model_residuals(model, out, &error), &error);
  return 1;
}

int covl_open_variogram(lua_State *L) {
  static const luaL_Reg functions[] = {{"new", new_variogram}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"residuals", residuals}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
