/* The effects of groups. */
#include "support/fields.h"

#include <covary/effects.h>
#include <covary/levels.h>
#include <string.h>

static void set_positions(lua_State *L, const char *key, const size_t *inputs, size_t count) {
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushinteger(L, (lua_Integer)inputs[i] + 1);
    covl_append(L);
  }
  lua_setfield(L, -2, key);
}

/* groupings(model): for each {label, component, by, has_intercept, slopes}. */
static int groupings(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  lua_newtable(L);
  cov_grouping found;
  for (size_t i = 0; (found = cov_model_grouping(model, i)).label; i++) {
    lua_newtable(L);
    covl_set_text(L, "label", found.label);
    covl_set_size(L, "component", found.component);
    covl_set_flag(L, "has_intercept", found.has_intercept);
    set_positions(L, "by", found.by, found.by_count);
    set_positions(L, "slopes", found.slopes, found.count - found.has_intercept);
    covl_append(L);
  }
  return 1;
}

static void push_matrix(lua_State *L, const double *numbers, size_t rows, size_t columns) {
  memcpy(covl_new_matrix(L, rows, columns)->data, numbers, rows * columns * sizeof *numbers);
}

/* Arguments: the effects, and their grouping. */
static int push_effects(lua_State *L) {
  const cov_effects *effects = lua_touserdata(L, 1);
  const cov_grouping *term = lua_touserdata(L, 2);
  push_matrix(L, effects->keys, effects->groups, term->by_count);
  push_matrix(L, effects->rows, effects->groups, 1);
  push_matrix(L, effects->mean, effects->groups, term->count);
  push_matrix(L, effects->sd, effects->groups, term->count);
  return 4;
}

/* of_groups(model, index): the matrices keys, rows, mean and sd. */
static int of_groups(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t index = (size_t)luaL_checkinteger(L, 2) - 1;
  cov_grouping term = cov_model_grouping(model, index);
  cov_effects *effects;
  cov_error error;
  covl_check(L, cov_model_effects(model, index, &effects, &error), &error);
  lua_pushcfunction(L, push_effects);
  lua_pushlightuserdata(L, effects);
  lua_pushlightuserdata(L, &term);
  int status = lua_pcall(L, 2, 4, 0);
  cov_effects_free(effects);
  return status == LUA_OK ? 4 : lua_error(L);
}

/* among_groups(model, index): cov, sd and cor. */
static int among_groups(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t index = (size_t)luaL_checkinteger(L, 2) - 1,
         count = cov_model_grouping(model, index).count;
  double *matrix = covl_new_matrix(L, count, count)->data, *sd = covl_new_vector(L, count)->data;
  cov_error error;
  covl_check(L, cov_model_effect_covariance(model, index, matrix, &error), &error);
  cov_correlations(matrix, count, sd, covl_new_matrix(L, count, count)->data);
  return 3;
}

int covl_open_effects(lua_State *L) {
  static const luaL_Reg functions[] = {{"groupings", groupings},
                                       {"of_groups", of_groups},
                                       {"among_groups", among_groups},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
