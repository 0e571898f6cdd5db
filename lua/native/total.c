/* Totals, exceedance, and summaries of draws. */
#include "support/callback.h"
#include "support/estimates.h"
#include "support/predictive.h"

#include <covary/total.h>
#include <math.h>

static void free_totals(void *totals) { cov_totals_free(totals); }
static const covl_class totals_class = {"totals", free_totals};

static void push_by_group(lua_State *L, const cov_totals *t, cov_by_group found) {
  covl_push_estimates(L, found.estimates, t->groups);
  covl_set_copy(L, "draws", found.draws, t->draws, t->groups);
}

/* total(model, query, options), in which `groups` count from 1, and NaN is no group. */
static int total(lua_State *L) {
  cov_query query = covl_query(L, 2);
  const covl_array *weights = covl_array_field(L, 3, "weights");
  const covl_array *codes = covl_array_field(L, 3, "groups");
  size_t *groups = codes ? covl_scratch(L, codes->rows, sizeof *groups) : NULL;
  for (size_t i = 0; codes && i < codes->rows; i++)
    groups[i] = isnan(codes->data[i]) ? COV_NO_GROUP : (size_t)codes->data[i] - 1;
  cov_total_options options = {
      weights ? weights->data : NULL,          groups,
      covl_size_field(L, 3, "group_count"),    covl_flag_field(L, 3, "average"),
      .draws = covl_size_field(L, 3, "draws"), .seed = covl_size_field(L, 3, "seed")};
  options.has_threshold = covl_number_field(L, 3, "exceeds", &options.threshold);
  covl_number_field(L, 3, "level", &options.level);
  cov_totals **found = covl_new_handle(L, &totals_class);
  cov_error error;
  covl_check(
      L, cov_model_total(covl_to_handle(L, 1, &covl_model_class), query, options, found, &error),
      &error);
  const cov_totals *t = *found;
  covl_account(L, 2 * t->draws * t->groups * sizeof(double));
  push_by_group(L, t, t->total);
  if (!t->exceeds) return 1;
  covl_set_copy(L, "exceeds", t->exceeds, t->groups, 0);
  push_by_group(L, t, t->area);
  lua_setfield(L, -2, "area");
  return 1;
}

/* summarise(draws, level or nil) */
static int summarise(lua_State *L) {
  const covl_array *draws = covl_to_array(L, 1, "the draws");
  double level = luaL_optnumber(L, 2, 0);
  cov_estimate *estimates = covl_scratch(L, draws->columns, sizeof *estimates);
  cov_error error;
  covl_check(L, cov_summarise(draws->data, draws->rows, draws->columns, level, estimates, &error),
             &error);
  covl_push_estimates(L, estimates, draws->columns);
  return 1;
}

/* exceedance(predictive, threshold) */
static int exceedance(lua_State *L) {
  const cov_predictive *p = covl_to_handle(L, 1, &covl_predictive_class);
  double threshold = luaL_checknumber(L, 2);
  double *out = covl_new_vector(L, cov_predictive_summary(p)->count)->data;
  cov_error error;
  covl_check(L, cov_predictive_exceedance(p, threshold, out, &error), &error);
  return 1;
}

int covl_open_total(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"summarise", summarise}, {"exceedance", exceedance}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"total", total}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
