/* What is computed from a model: evidence, fits, predictions and scores. */
#include "support/callback.h"
#include "support/composite.h"
#include "support/predictive.h"

#include <covary/average.h>
#include <covary/total.h>
#include <covary/validate.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

static size_t rows_of(const cov_model *model) { return cov_model_spec_of(model)->rows.count; }

static const cov_family_traits *family_of(const cov_model *model) {
  return cov_family_traits_of(cov_model_spec_of(model)->likelihood.family);
}

static const char *const RESULT = "covary result";

/* A table of named results, which prints its fields. */
static void push_result(lua_State *L, size_t fields) {
  lua_createtable(L, 0, (int)fields);
  luaL_setmetatable(L, RESULT);
}

static int evidence(lua_State *L) {
  cov_evidence terms;
  cov_error error;
  covl_check(L, cov_model_evidence(model_of(L), &terms, &error), &error);
  lua_pushnumber(L, terms.value);
  push_result(L, 3);
  covl_set_number(L, "fit", terms.fit);
  covl_set_number(L, "complexity", terms.complexity);
  covl_set_number(L, "constant", terms.constant);
  return 2;
}

static int bounds(lua_State *L) {
  cov_bounds found;
  cov_error error;
  covl_check(L, cov_model_bounds(model_of(L), &found, &error), &error);
  lua_pushnumber(L, found.lower);
  lua_pushnumber(L, found.upper);
  return 2;
}

/* Calls an engine function that gives one number for each parameter, and names the free ones. */
static int by_parameter(lua_State *L, cov_status (*compute)(cov_model *, double *, cov_error *)) {
  cov_model *model = model_of(L);
  size_t count = cov_model_param_count(model);
  double *numbers = covl_scratch(L, count, sizeof *numbers);
  cov_error error;
  covl_check(L, compute(model, numbers, &error), &error);
  lua_createtable(L, 0, (int)count);
  for (size_t i = 0; i < count; i++) {
    cov_param_info param = cov_model_param(model, i);
    if (!param.spec.fixed) covl_set_number(L, param.name, numbers[i]);
  }
  return 1;
}

static int gradient(lua_State *L) { return by_parameter(L, cov_model_gradient); }

static int standard_errors(lua_State *L) { return by_parameter(L, cov_model_standard_errors); }

static int coefficients(lua_State *L) {
  const cov_model *model = model_of(L);
  size_t count = cov_model_coefficient_count(model);
  cov_coefficient *list = covl_scratch(L, count, sizeof *list);
  cov_error error;
  covl_check(L, cov_model_coefficients(model, list, &error), &error);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_newtable(L);
    covl_set_text(L, "name", list[i].name);
    covl_set_number(L, "value", list[i].value);
    covl_set_number(L, "standard_error", list[i].standard_error);
    covl_append(L);
  }
  return 1;
}

static void push_rivals(lua_State *L, const cov_model *model, const cov_fit *fit) {
  lua_newtable(L);
  for (size_t k = 0; k < fit->rival_count; k++) {
    push_result(L, 3);
    covl_set_number(L, "evidence", fit->rivals[k].evidence);
    covl_set_number(L, "objective", fit->rivals[k].objective);
    push_result(L, (int)cov_model_param_count(model));
    for (size_t i = 0; i < cov_model_param_count(model); i++)
      covl_set_number(L, cov_model_param(model, i).name, fit->rivals[k].values[i]);
    lua_setfield(L, -2, "params");
    covl_append(L);
  }
}

static int last_fit(lua_State *L) {
  const cov_fit *fit = cov_model_last_fit(model_of(L));
  if (!fit) return 0;
  push_result(L, 8);
  covl_set_text(L, "method", fit->method == COV_REML ? "reml" : "ml");
  covl_set_number(L, "evidence", fit->evidence);
  covl_set_number(L, "objective", fit->objective);
  covl_set_flag(L, "converged", fit->converged);
  covl_set_size(L, "evaluations", fit->evaluations);
  covl_set_number(L, "aic", fit->aic);
  covl_set_number(L, "bic", fit->bic);
  lua_newtable(L);
  for (size_t i = 0; i < fit->warning_count; i++) {
    lua_pushstring(L, fit->warnings[i]);
    covl_append(L);
  }
  lua_setfield(L, -2, "warnings");
  push_rivals(L, model_of(L), fit);
  lua_setfield(L, -2, "rivals");
  return 1;
}

static int fit(lua_State *L) {
  cov_error error;
  covl_check(L, cov_model_fit(model_of(L), covl_fit_options(L, 2), &error), &error);
  return last_fit(L);
}

/* predict(model, query, with_sd, with_cov) */
static int predict(lua_State *L) {
  const cov_model *model = model_of(L);
  cov_query query = covl_query(L, 2);
  bool with_sd = lua_toboolean(L, 3), with_cov = lua_toboolean(L, 4);
  push_result(L, 4);
  cov_prediction out = {.mean = covl_set_vector(L, "mean", query.count)};
  if (with_sd) {
    out.sd = covl_set_vector(L, "sd", query.count);
    bool observable = family_of(model)->gaussian || !(query.latent || query.component);
    if (observable) out.sd_obs = covl_set_vector(L, "sd_obs", query.count);
  }
  if (with_cov) {
    out.cov = covl_new_matrix(L, query.count, query.count)->data;
    lua_setfield(L, -2, "cov");
  }
  cov_error error;
  covl_check(L, cov_model_predict(model, query, out, &error), &error);
  return 1;
}

/* sample(model, query, count, seed, noisy) */
static int sample(lua_State *L) {
  const cov_model *model = model_of(L);
  cov_query query = covl_query(L, 2);
  size_t count = (size_t)luaL_checkinteger(L, 3);
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 4);
  bool noisy = lua_toboolean(L, 5), is_approximate = lua_toboolean(L, 6);
  double *draws = covl_new_matrix(L, count, query.count)->data;
  cov_error error;
  cov_stream *stream = NULL;
  if (is_approximate) covl_check(L, cov_stream_new(count, seed, &stream, &error), &error);
  cov_status status = stream ? cov_stream_next(stream, model, query, noisy, count, draws, &error)
                             : cov_model_sample(model, query, noisy, count, seed, draws, &error);
  cov_stream_free(stream);
  covl_check(L, status, &error);
  return 1;
}

/* sample_classes(model, query, count, seed): one class's matrix of probabilities after another. */
static int sample_classes(lua_State *L) {
  const cov_model *model = model_of(L);
  cov_query query = covl_query(L, 2);
  size_t count = (size_t)luaL_checkinteger(L, 3), rows;
  uint64_t seed = (uint64_t)luaL_checkinteger(L, 4);
  if (__builtin_mul_overflow(count, covl_class_count(model), &rows)) rows = SIZE_MAX;
  double *draws = covl_new_matrix(L, rows, query.count)->data;
  cov_error error;
  covl_check(L, cov_classes_sample(model, query, count, seed, draws, &error), &error);
  return 1;
}

static cov_held_out push_held_out(lua_State *L, const cov_model *model, bool refits) {
  cov_average sets = {0};
  cov_error error;
  if (!refits) covl_check(L, cov_model_average(model, &sets, &error), &error);
  size_t rows = rows_of(model), classes = covl_class_count(model);
  lua_newtable(L);
  cov_held_out out = {0};
  out.mean = covl_set_vector(L, "mean", rows);
  out.sd = covl_set_vector(L, "sd", rows);
  const cov_model_spec *spec = cov_model_spec_of(model);
  if (family_of(model)->gaussian && !spec->transform.kind && !spec->process.student &&
      !spec->rows.censored && !cov_model_experts(model) && !refits && !sets.count)
    return out; /* the predictions are normal, so those two say all */
  out.log_density = covl_set_vector(L, "log_density", rows);
  out.crps = covl_set_vector(L, "crps", rows);
  out.z = covl_set_vector(L, "z", rows);
  if (spec->transform.kind && !cov_model_has_hurdle(model))
    out.medians = covl_set_vector(L, "median", rows);
  if (!family_of(model)->binary && !family_of(model)->ordered) return out;
  out.likeliest = covl_set_vector(L, "likeliest", rows);
  out.brier = covl_set_vector(L, "brier", rows);
  if (!classes) return out;
  out.probabilities = covl_new_matrix(L, rows, classes)->data;
  lua_setfield(L, -2, "probabilities");
  return out;
}

static int loo(lua_State *L) {
  cov_model *model = model_of(L);
  cov_error error;
  covl_check(L, cov_model_loo(model, push_held_out(L, model, false), &error), &error);
  return 1;
}

/* cv(model, folds from 1, fit options or nil) */
static int cv(lua_State *L) {
  const cov_model *model = model_of(L);
  const covl_array *given = covl_to_vector(L, 2, "folds");
  bool refits = lua_istable(L, 3);
  cov_fit_options options = refits ? covl_fit_options(L, 3) : (cov_fit_options){0};
  if (given->rows != rows_of(model))
    covl_fail(L, "folds has %zu entries for %zu rows", given->rows, rows_of(model));
  size_t *folds = covl_scratch(L, given->rows, sizeof *folds);
  for (size_t i = 0; i < given->rows; i++) folds[i] = (size_t)given->data[i] - 1;
  cov_held_out out = push_held_out(L, model, refits);
  cov_error error;
  covl_check(L, cov_model_cv(model, folds, refits ? &options : NULL, out, &error), &error);
  return 1;
}

int covl_open_inference(lua_State *L) {
  static const luaL_Reg of_models[] = {{"evidence", evidence},
                                       {"bounds", bounds},
                                       {"gradient", gradient},
                                       {"standard_errors", standard_errors},
                                       {"coefficients", coefficients},
                                       {"fit", fit},
                                       {"last_fit", last_fit},
                                       {"predict", predict},
                                       {"sample", sample},
                                       {"sample_classes", sample_classes},
                                       {"loo", loo},
                                       {"cv", cv},
                                       {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, RESULT);
  lua_setfield(L, -2, "result_metatable");
  return 1;
}
