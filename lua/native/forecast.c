/* The times to come, and forecasts from rolling origins. */
#include "support/callback.h"

#include <covary/forecast.h>
#include <string.h>

static void free_backtest(void *backtest) { cov_backtest_free(backtest); }
static const covl_class backtest_class = {"backtest", free_backtest};

static const cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* The options are at index 2, and name the call that they are for as `call`. */
static void check(lua_State *L, const char *option, cov_status status, const cov_error *error) {
  if (status == COV_INVALID)
    covl_fail(L, "%s: %s%s%s", covl_text_field(L, 2, "call"), option, *option ? ": " : "",
              error->message);
  covl_check(L, status, error);
}

static cov_span span_field(lua_State *L, const char *key) {
  cov_span span = {0};
  int type = lua_getfield(L, 2, key);
  if (type == LUA_TNUMBER && !((span.length = lua_tonumber(L, -1)) > 0))
    covl_fail(L, "%s: %s must be above 0", covl_text_field(L, 2, "call"), key);
  cov_error error;
  if (type == LUA_TSTRING)
    check(L, key, cov_span_parse(lua_tostring(L, -1), &span, &error), &error);
  lua_pop(L, 1);
  return span;
}

/* ahead(model, options): the times, and the position of their input. */
static int ahead(lua_State *L) {
  cov_ahead asked = {span_field(L, "span"), span_field(L, "step"), covl_text_field(L, 2, "time")};
  size_t input, count;
  cov_error error;
  check(L, "", cov_model_ahead(model_of(L), asked, &input, &count, NULL, &error), &error);
  double *times = covl_new_vector(L, count)->data;
  check(L, "", cov_model_ahead(model_of(L), asked, &input, &count, times, &error), &error);
  lua_pushinteger(L, (lua_Integer)input + 1);
  return 2;
}

static void set_copy(lua_State *L, const char *key, const double *values, size_t count) {
  memcpy(covl_set_vector(L, key, count), values, count * sizeof *values);
}

static void describe(lua_State *L, const cov_backtest *b) {
  static const char *const learning[] = {"never", "once", "each", "fixed"};
  lua_newtable(L);
  covl_set_size(L, "input", b->input + 1);
  covl_set_text(L, "learnt", learning[b->learning]);
  covl_set_number(L, "season", b->season);
  covl_set_size(L, "bins", b->bin_count);
  covl_set_number(L, "bin_width", b->bin_width);
  set_copy(L, "origins", b->origins, b->origin_count);
  set_copy(L, "origin", b->origin, b->count);
  set_copy(L, "time", b->time, b->count);
  set_copy(L, "y", b->y, b->count);
  set_copy(L, "mean", b->judged.mean, b->count);
  set_copy(L, "sd", b->judged.sd, b->count);
  set_copy(L, "z", b->judged.z, b->count);
  set_copy(L, "log_density", b->judged.log_density, b->count);
  set_copy(L, "likeliest", b->judged.likeliest, b->count);
  set_copy(L, "naive", b->naive, b->count);
  set_copy(L, "seasonal", b->seasonal, b->count);
  double *rows = covl_set_vector(L, "rows", b->count);
  for (size_t j = 0; j < b->count; j++) rows[j] = (double)b->rows[j] + 1;
}

static cov_backtest_spec read_spec(lua_State *L) {
  const covl_array *times = covl_array_field(L, 2, "times");
  return (cov_backtest_spec){.horizon = span_field(L, "horizon"),
                             .origins = times ? times->data : NULL,
                             .origin_count = times ? times->rows : covl_size_field(L, 2, "count"),
                             .every = span_field(L, "every"),
                             .season = span_field(L, "season"),
                             .no_season = covl_flag_field(L, 2, "no_season"),
                             .bins = covl_size_field(L, 2, "bins"),
                             .time = covl_text_field(L, 2, "time"),
                             .refit_once = covl_flag_field(L, 2, "once"),
                             .plan_only = covl_flag_field(L, 2, "plan_only")};
}

/* backtest(model, options, fit options or nil): a handle for `score`, and a table of its fields. */
static int backtest(lua_State *L) {
  cov_backtest_spec spec = read_spec(L);
  bool refits = lua_istable(L, 3);
  cov_fit_options options = refits ? covl_fit_options(L, 3) : (cov_fit_options){0};
  spec.refit = refits ? &options : NULL;
  cov_backtest **made = covl_new_handle(L, &backtest_class);
  cov_error error;
  check(L, "", cov_model_backtest(model_of(L), spec, made, &error), &error);
  describe(L, *made);
  return 2;
}

/* score(backtest, output or nil, bin or nil) */
static int score(lua_State *L) {
  const cov_backtest *b = covl_to_handle(L, 1, &backtest_class);
  size_t output = (size_t)luaL_optinteger(L, 2, 0), bin = (size_t)luaL_optinteger(L, 3, 0);
  cov_backtest_scores s;
  cov_error error;
  covl_check(
      L, cov_backtest_score(b, output ? output - 1 : COV_ALL, bin ? bin - 1 : COV_ALL, &s, &error),
      &error);
  lua_newtable(L);
  covl_set_size(L, "count", s.model.count);
  covl_set_number(L, "rmse", s.model.rmse);
  covl_set_number(L, "mae", s.model.mae);
  covl_set_number(L, "log_score", s.model.log_score);
  covl_set_number(L, "crps", s.model.crps);
  covl_set_number(L, "coverage", s.model.coverage);
  covl_set_number(L, "brier", s.model.brier);
  covl_set_number(L, "accuracy", s.model.accuracy);
  covl_set_number(L, "naive_rmse", s.naive.rmse);
  covl_set_number(L, "naive_mae", s.naive.mae);
  covl_set_number(L, "naive_ratio", s.naive.ratio);
  covl_set_number(L, "naive_accuracy", s.naive.accuracy);
  covl_set_number(L, "seasonal_rmse", s.seasonal.rmse);
  covl_set_number(L, "seasonal_mae", s.seasonal.mae);
  covl_set_number(L, "seasonal_ratio", s.seasonal.ratio);
  covl_set_number(L, "seasonal_accuracy", s.seasonal.accuracy);
  return 1;
}

int covl_open_forecast(lua_State *L) {
  static const luaL_Reg functions[] = {{"score", score}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"ahead", ahead}, {"backtest", backtest}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
