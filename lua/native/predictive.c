/* Predictive distributions, and scores. */
#include "support/predictive.h"
#include "support/callback.h"
#include "support/estimates.h"

#include <covary/law.h>
#include <string.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

static const cov_predictive *predictive_of(lua_State *L) {
  return covl_to_handle(L, 1, &covl_predictive_class);
}

/* new(model, query) */
static int new_predictive(lua_State *L) {
  cov_query query = covl_query(L, 2);
  cov_error error;
  covl_check(
      L,
      cov_model_predictive(model_of(L), query, covl_new_handle(L, &covl_predictive_class), &error),
      &error);
  return 1;
}

/* summary(predictive, class from 1 or nil): a table of its arrays, and one of its flags. */
static int summary(lua_State *L) {
  const cov_predictive *p = predictive_of(L);
  if (lua_isnoneornil(L, 2))
    covl_account(L, cov_predictive_summary(p)->bytes);
  else
    p = cov_predictive_of_class(p, (size_t)luaL_checkinteger(L, 2) - 1);
  const cov_summary *s = cov_predictive_summary(p);
  lua_newtable(L);
  covl_set_copy(L, "mean", s->mean, s->count, 0);
  covl_set_copy(L, "sd", s->sd, s->count, 0);
  covl_set_copy(L, "sd_obs", s->sd_obs, s->count, 0);
  covl_set_copy(L, "latent_mean", s->latent_mean, s->count, 0);
  covl_set_copy(L, "latent_sd", s->latent_sd, s->count, 0);
  covl_set_copy(L, "rate", s->rate, s->count, 0);
  covl_set_copy(L, "presence", s->presence, s->count, 0);
  covl_set_copy(L, "amount", s->amount, s->count, 0);
  covl_set_copy(L, "probabilities", s->probabilities, s->count, s->classes);
  covl_set_copy(L, "likeliest", s->likeliest, s->count, 0);
  covl_set_copy(L, "weights", s->weights, s->count, s->experts);
  lua_newtable(L);
  covl_set_flag(L, "normal", s->normal);
  covl_set_flag(L, "skewed", s->skewed);
  covl_set_flag(L, "gaussian_noise", s->gaussian_noise);
  return 2;
}

static bool is_unchanged(lua_State *L, const char *key, const double *own, size_t count) {
  if (lua_getfield(L, 2, key) == LUA_TNIL) return true;
  const covl_array *given = covl_test_array(L, -1);
  return own && given && covl_count(given) == count &&
         memcmp(given->data, own, count * sizeof *own) == 0;
}

/* describes(predictive, table): whether each of the table's moments is the distribution's own. */
static int describes(lua_State *L) {
  const cov_summary *s = cov_predictive_summary(predictive_of(L));
  lua_pushboolean(L, is_unchanged(L, "mean", s->mean, s->count) &&
                         is_unchanged(L, "sd", s->sd, s->count) &&
                         is_unchanged(L, "sd_obs", s->sd_obs, s->count));
  return 1;
}

/* quantiles(predictive, probability, noisy) */
static int quantiles(lua_State *L) {
  const cov_predictive *p = predictive_of(L);
  double probability = luaL_checknumber(L, 2);
  bool noisy = lua_toboolean(L, 3);
  double *out = covl_new_vector(L, cov_predictive_summary(p)->count)->data;
  cov_error error;
  covl_check(L, cov_predictive_quantiles(p, probability, noisy, out, &error), &error);
  return 1;
}

/* ---- Scores ---- */

static void check_count(lua_State *L, const covl_array *y, size_t predictions) {
  if (y->rows != predictions)
    covl_fail(L, "there are %zu values of y for %zu predictions", y->rows, predictions);
}

static int push_scores(lua_State *L, cov_scores scores, size_t rows) {
  lua_newtable(L);
  covl_set_size(L, "unscored", rows - scores.count);
  covl_set_number(L, "rmse", scores.rmse);
  covl_set_number(L, "mae", scores.mae);
  covl_set_number(L, "log_score", scores.log_score);
  covl_set_number(L, "crps", scores.crps);
  covl_set_number(L, "coverage", scores.coverage);
  covl_set_number(L, "brier", scores.brier);
  covl_set_number(L, "accuracy", scores.accuracy);
  return 1;
}

static const double *sides_at(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? NULL : covl_to_vector(L, index, "the sides")->data;
}

/* score(predictive, y, the sides of limits or nil) */
static int score(lua_State *L) {
  const cov_predictive *p = predictive_of(L);
  const covl_array *y = covl_to_vector(L, 2, "y");
  check_count(L, y, cov_predictive_summary(p)->count);
  cov_scores scores;
  cov_error error;
  covl_check(L, cov_predictive_score_censored(p, y->data, sides_at(L, 3), &scores, &error), &error);
  return push_scores(L, scores, y->rows);
}

/* score_normal(y, mean, sd, the sides of limits or nil) */
static int score_normal(lua_State *L) {
  const covl_array *y = covl_to_vector(L, 1, "y"), *mean = covl_to_vector(L, 2, "mean");
  const covl_array *sd = covl_to_vector(L, 3, "sd");
  check_count(L, y, mean->rows);
  check_count(L, y, sd->rows);
  const double *sides = sides_at(L, 4);
  if (!sides) return push_scores(L, cov_score(y->data, mean->data, sd->data, y->rows), y->rows);
  cov_scores scores;
  cov_error error;
  covl_check(L, cov_score_censored(y->data, sides, mean->data, sd->data, y->rows, &scores, &error),
             &error);
  return push_scores(L, scores, y->rows);
}

static double *numbers_at(lua_State *L, const char *key) {
  covl_array *array = covl_array_field(L, 2, key);
  return array ? array->data : NULL;
}

/* score_rows(y, what loo or cv gave for those rows) */
static int score_rows(lua_State *L) {
  const covl_array *y = covl_to_vector(L, 1, "y");
  cov_pointwise judged = {numbers_at(L, "mean"),
                          .log_density = numbers_at(L, "log_density"),
                          .crps = numbers_at(L, "crps"),
                          .z = numbers_at(L, "z"),
                          .likeliest = numbers_at(L, "likeliest"),
                          .brier = numbers_at(L, "brier"),
                          .censored = numbers_at(L, "censored")};
  return push_scores(L, cov_pointwise_score(y->data, judged, y->rows), y->rows);
}

static int normal_quantile(lua_State *L) {
  double z;
  cov_law_quantiles((cov_law){INFINITY}, luaL_checknumber(L, 1), &(double){0}, &(double){1}, 1, &z);
  lua_pushnumber(L, z);
  return 1;
}

int covl_open_predictive(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"summary", summary},       {"normal_quantile", normal_quantile},
      {"describes", describes},   {"quantiles", quantiles},
      {"score", score},           {"score_normal", score_normal},
      {"score_rows", score_rows}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"new", new_predictive}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
