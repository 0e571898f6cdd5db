/* Models of curves. */
#include "support/callback.h"
#include "support/composite.h"

#include <covary/curves.h>
#include <string.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

static const cov_curves *runs_of(lua_State *L) {
  const cov_curves *runs = cov_model_curves(model_of(L));
  if (!runs) covl_fail(L, "the model is not one of curves");
  return runs;
}

static size_t run_count(lua_State *L) { return cov_model_spec_of(model_of(L))->rows.count; }

static double *set_curves(lua_State *L, const char *key, size_t count) {
  double *values = covl_new_matrix(L, count, runs_of(L)->outputs)->data;
  lua_setfield(L, -2, key);
  return values;
}

/* runs(model): {values =, positions =, names =} */
static int runs(lua_State *L) {
  const cov_curves *found = runs_of(L);
  size_t size = found->outputs * sizeof(double);
  lua_newtable(L);
  memcpy(set_curves(L, "values", run_count(L)), found->values, run_count(L) * size);
  memcpy(covl_set_vector(L, "positions", found->outputs), found->positions, size);
  lua_newtable(L);
  for (size_t j = 0; j < found->outputs; j++) {
    if (found->names)
      lua_pushstring(L, found->names[j]);
    else
      lua_pushfstring(L, "%I", (lua_Integer)j + 1);
    covl_append(L);
  }
  lua_setfield(L, -2, "names");
  return 1;
}

/* predict(model, x, with sds, at the best parameters) */
static int predict(lua_State *L) {
  const covl_array *x = covl_to_array(L, 2, "x");
  cov_query query = {x->data, x->rows, .skip_gaps = true, .no_average = lua_toboolean(L, 4)};
  bool with_sd = lua_toboolean(L, 3);
  lua_newtable(L);
  cov_prediction out = {set_curves(L, "mean", x->rows)};
  if (with_sd) out.sd = set_curves(L, "sd", x->rows);
  if (with_sd) out.sd_obs = set_curves(L, "sd_obs", x->rows);
  cov_error error;
  covl_check(L, cov_curves_predict(model_of(L), query, out, &error), &error);
  return 1;
}

/* cv(model, folds from 1 or nil, options of a fit or nil) */
static int cv(lua_State *L) {
  size_t n = run_count(L);
  lua_settop(L, 3);
  const covl_array *given = covl_test_array(L, 2);
  cov_fit_options refit = lua_istable(L, 3) ? covl_fit_options(L, 3) : (cov_fit_options){0};
  size_t *folds = given ? covl_scratch(L, n, sizeof *folds) : NULL;
  for (size_t i = 0; folds && i < n; i++) folds[i] = (size_t)given->data[i] - 1;
  lua_newtable(L);
  double *mean = set_curves(L, "mean", n), *sd = set_curves(L, "sd", n);
  cov_error error;
  covl_check(L,
             cov_curves_cv(model_of(L), folds, lua_istable(L, 3) ? &refit : NULL, mean, sd, &error),
             &error);
  return 1;
}

/* like(model, x, values): a model of other runs. */
static int like(lua_State *L) {
  const covl_array *x = covl_to_array(L, 2, "x"), *values = covl_to_array(L, 3, "y");
  cov_model **made = covl_new_handle(L, &covl_model_class);
  cov_error error;
  covl_check(L, cov_curves_like(model_of(L), x->data, values->data, x->rows, made, &error), &error);
  return 1;
}

/* output(model, index from 1) */
static int output(lua_State *L) {
  size_t index = (size_t)luaL_checkinteger(L, 2) - 1;
  cov_model **made = covl_new_handle(L, &covl_model_class);
  cov_error error;
  covl_check(L, cov_curves_output(model_of(L), index, made, &error), &error);
  return 1;
}

/* share(model, component from 1): nothing past the last. */
static int share(lua_State *L) {
  double found = cov_curves_share(model_of(L), (size_t)luaL_checkinteger(L, 2) - 1);
  lua_pushnumber(L, found);
  return !isnan(found);
}

/* reshape(array, columns or nil): the same numbers as a matrix, or as a vector. */
static int reshape(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "the values");
  size_t count = covl_count(from), columns = (size_t)luaL_optinteger(L, 2, 0);
  covl_array *to =
      columns ? covl_new_matrix(L, count / columns, columns) : covl_new_vector(L, count);
  memcpy(to->data, from->data, covl_count(to) * sizeof(double));
  return 1;
}

/* row_rms(matrix) */
static int row_rms(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "the values");
  double *rms = covl_new_vector(L, from->rows)->data;
  for (size_t i = 0; i < from->rows; i++) {
    const double *row = from->data + i * from->columns;
    double sum = 0;
    for (size_t j = 0; j < from->columns; j++) sum += row[j] * row[j];
    rms[i] = sqrt(sum / (double)from->columns);
  }
  return 1;
}

int covl_open_curves(lua_State *L) {
  static const luaL_Reg functions[] = {{"reshape", reshape}, {"row_rms", row_rms}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"runs", runs}, {"predict", predict}, {"cv", cv},
                                       {"like", like}, {"output", output},   {"share", share},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
