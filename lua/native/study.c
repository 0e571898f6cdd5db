/* A kernel as an object of study. */
#include "support/callback.h"

#include <covary/study.h>
#include <string.h>

static void free_expansion(void *expansion) { cov_expansion_free(expansion); }
static const covl_class expansion_class = {"Karhunen-Loeve expansion", free_expansion};

static const cov_kernel *kernel_at(lua_State *L, int index) {
  return covl_to_handle(L, index, &covl_kernel_class);
}

static size_t size_at(lua_State *L, int index) { return (size_t)luaL_checkinteger(L, index); }

/* ---- Expansions ---- */

/* Follows the handle with {values, errors, total}. */
static int finish_expansion(lua_State *L, const cov_expansion *expansion, size_t nodes) {
  cov_eigenvalues found = cov_expansion_values(expansion);
  covl_account(L, (found.count + 1) * nodes * sizeof(double));
  lua_newtable(L);
  memcpy(covl_set_vector(L, "values", found.count), found.values, found.count * sizeof(double));
  memcpy(covl_set_vector(L, "errors", found.count), found.errors, found.count * sizeof(double));
  covl_set_number(L, "total", found.total);
  return 2;
}

/* on_interval(kernel, from, to, count) */
static int on_interval(lua_State *L) {
  const size_t about_so_many_nodes = 4000;
  const cov_kernel *kernel = kernel_at(L, 1);
  double from = luaL_checknumber(L, 2), to = luaL_checknumber(L, 3);
  size_t count = size_at(L, 4);
  cov_expansion **made = covl_new_handle(L, &expansion_class);
  cov_error error;
  covl_check(L, cov_expansion_on_interval(kernel, from, to, count, made, &error), &error);
  return finish_expansion(L, *made, about_so_many_nodes);
}

/* on_points(kernel, {x, variables, lonlat, weights}, count) */
static int on_points(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  size_t count = size_at(L, 3);
  const covl_array *given = covl_array_field(L, 2, "weights");
  const double *weights = given ? given->data : NULL;
  cov_points at = covl_points(L, 2);
  cov_expansion **made = covl_new_handle(L, &expansion_class);
  cov_error error;
  covl_check(L, cov_expansion_on_points(kernel, at, weights, count, made, &error), &error);
  return finish_expansion(L, *made, at.rows);
}

/* functions(expansion, x) */
static int functions(lua_State *L) {
  const cov_expansion *expansion = covl_to_handle(L, 1, &expansion_class);
  const covl_array *x = covl_to_array(L, 2, "x");
  double *out = covl_new_matrix(L, cov_expansion_values(expansion).count, x->rows)->data;
  cov_error error;
  covl_check(L, cov_expansion_functions(expansion, x->data, x->rows, out, &error), &error);
  return 1;
}

/* sample(expansion, x, count, seed) */
static int sample(lua_State *L) {
  const cov_expansion *expansion = covl_to_handle(L, 1, &expansion_class);
  const covl_array *x = covl_to_array(L, 2, "x");
  size_t count = size_at(L, 3), seed = size_at(L, 4);
  double *out = covl_new_matrix(L, count, x->rows)->data;
  cov_error error;
  covl_check(L, cov_expansion_sample(expansion, x->data, x->rows, count, seed, out, &error),
             &error);
  return 1;
}

/* ---- Properties ---- */

static void set_answer(lua_State *L, const char *key, cov_answer answer) {
  if (answer != COV_UNKNOWN) covl_set_flag(L, key, answer == COV_YES);
}

/* info(kernel, points) */
static int info(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  cov_kernel_facts facts;
  cov_error error;
  covl_check(L, cov_kernel_info(kernel, covl_points(L, 2), &facts, &error), &error);
  lua_newtable(L);
  set_answer(L, "stationary", facts.stationary);
  set_answer(L, "isotropic", facts.isotropic);
  covl_set_number(L, "smoothness", facts.smoothness);
  covl_set_number(L, "declared", facts.declared);
  covl_set_number(L, "measured", facts.measured);
  covl_set_flag(L, "measured_is_least", facts.measured == COV_SMOOTHEST_SEEN);
  covl_set_flag(L, "has_functions", facts.has_functions);
  covl_set_flag(L, "discrete", facts.discrete);
  return 1;
}

/* variogram(kernel, points) */
static int variogram(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  cov_points at = covl_points(L, 2);
  double *gamma = covl_new_vector(L, at.rows)->data;
  cov_error error;
  covl_check(L, cov_kernel_variogram(kernel, at, gamma, &error), &error);
  return 1;
}

/* spectrum(kernel, direction, frequencies): the density and its errors. */
static int spectrum(lua_State *L) {
  const cov_kernel *kernel = kernel_at(L, 1);
  const covl_array *f = covl_to_vector(L, 3, "the frequencies");
  cov_points direction = covl_points(L, 2);
  double *density = covl_new_vector(L, f->rows)->data, *errors = covl_new_vector(L, f->rows)->data;
  cov_error error;
  covl_check(L, cov_kernel_spectrum(kernel, direction, f->data, f->rows, density, errors, &error),
             &error);
  return 2;
}

/* traces(k, r, corners, most): a list of {points, value, error, unexplained}. */
static int traces(lua_State *L) {
  const cov_kernel *k = kernel_at(L, 1), *r = kernel_at(L, 2);
  size_t most = size_at(L, 4);
  cov_traces found;
  cov_error error;
  covl_check(L, cov_kernel_traces(k, r, covl_points(L, 3), most, &found, &error), &error);
  lua_newtable(L);
  covl_set_flag(L, "rounded", found.rounded);
  covl_set_flag(L, "infinite", found.infinite);
  for (size_t i = 0; i < found.count; i++) {
    lua_newtable(L);
    covl_set_size(L, "points", found.on[i].points);
    covl_set_number(L, "value", found.on[i].value);
    covl_set_number(L, "error", found.on[i].error);
    covl_set_number(L, "unexplained", found.on[i].unexplained);
    covl_append(L);
  }
  return 1;
}

static int rkhs_norm(lua_State *L) {
  double norm;
  cov_error error;
  covl_check(L, cov_model_rkhs_norm(covl_to_handle(L, 1, &covl_model_class), &norm, &error),
             &error);
  lua_pushnumber(L, norm);
  return 1;
}

int covl_open_study(lua_State *L) {
  static const luaL_Reg all[] = {
      {"on_interval", on_interval}, {"on_points", on_points}, {"functions", functions},
      {"sample", sample},           {"info", info},           {"variogram", variogram},
      {"spectrum", spectrum},       {"traces", traces},       {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"rkhs_norm", rkhs_norm}, {NULL, NULL}};
  luaL_newlib(L, all);
  covl_set_model_functions(L, of_models);
  return 1;
}
