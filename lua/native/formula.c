/* Makes formulas from traced steps, and kernel types from formulas. */
#include "support/formula.h"

static void free_formula(void *formula) { cov_formula_free(formula); }
const covl_class covl_formula_class = {"formula", free_formula};

/* A field of the table on top of the stack, which keeps the text alive. */
static const char *text_field(lua_State *L, const char *key) {
  const char *text = lua_getfield(L, -1, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 1);
  return text;
}

static double number_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  double number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return number;
}

/* new(text, steps): a step is {operation=, number=, variable=}, with its arguments as a list. */
static int new_formula(lua_State *L) {
  const char *text = luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2);
  cov_step *steps = lua_newuserdatauv(L, count * sizeof *steps, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    luaL_checktype(L, -1, LUA_TTABLE);
    steps[i] = (cov_step){.operation = text_field(L, "operation"),
                          .argument_count = lua_rawlen(L, -1),
                          .number = number_field(L, "number"),
                          .variable = text_field(L, "variable")};
    for (int k = 0; k < 2; k++) {
      lua_rawgeti(L, -1, k + 1);
      steps[i].arguments[k] = (size_t)lua_tointeger(L, -1) - 1;
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
  }
  cov_error error;
  cov_formula **formula = covl_new_handle(L, &covl_formula_class);
  covl_check(L, cov_formula_new(text, steps, count, formula, &error), &error);
  return 1;
}

static int text(lua_State *L) {
  lua_pushstring(L, cov_formula_text(covl_to_handle(L, 1, &covl_formula_class)));
  return 1;
}

/* variables(formula): their names, in the order of the columns that it takes. */
static int variables(lua_State *L) {
  const cov_formula *formula = covl_to_handle(L, 1, &covl_formula_class);
  lua_newtable(L);
  for (size_t i = 0; cov_formula_variable(formula, i); i++) {
    lua_pushstring(L, cov_formula_variable(formula, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static cov_param_def read_param(lua_State *L) {
  /* In the order of cov_role. */
  static const char *const roles[] = {"shape", "length",         "period",       "position", "dot",
                                      "rate",  "squared_length", "squared_rate", NULL};
  cov_param_def param = {.name = text_field(L, "name"),
                         .initial = number_field(L, "value"),
                         .min = number_field(L, "min"),
                         .max = number_field(L, "max")};
  lua_getfield(L, -1, "role");
  param.role = (cov_role)luaL_checkoption(L, -1, NULL, roles);
  lua_getfield(L, -2, "min_allowed");
  lua_getfield(L, -3, "max_allowed");
  param.flags =
      (lua_toboolean(L, -2) ? COV_MIN_ALLOWED : 0) | (lua_toboolean(L, -1) ? COV_MAX_ALLOWED : 0);
  lua_pop(L, 3);
  return param;
}

/* define(name, formula, params, max_inputs): adds the kernel to the library. A parameter is
 * {name=, value=, min=, max=, min_allowed=, max_allowed=, role=}. */
static int define(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  const cov_formula *formula = covl_to_handle(L, 2, &covl_formula_class);
  luaL_checktype(L, 3, LUA_TTABLE);
  size_t count = lua_rawlen(L, 3), max_inputs = (size_t)luaL_optinteger(L, 4, 0);
  cov_param_def *params = lua_newuserdatauv(L, count * sizeof *params, 0);
  for (size_t k = 0; k < count; k++) {
    lua_rawgeti(L, 3, (lua_Integer)k + 1);
    luaL_checktype(L, -1, LUA_TTABLE);
    params[k] = read_param(L);
    lua_pop(L, 1);
  }
  cov_error error;
  cov_type **type = covl_new_handle(L, &covl_type_class);
  covl_check(L, cov_formula_type_new(name, formula, params, count, max_inputs, type, &error),
             &error);
  covl_check(L, cov_library_add(covl_library(L), *type, &error), &error);
  return 1;
}

int covl_open_formula(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new", new_formula}, {"variables", variables}, {"define", define}, {NULL, NULL}};
  covl_push_metatable(L, &covl_formula_class);
  lua_pushcfunction(L, text);
  lua_setfield(L, -2, "__tostring");
  luaL_newlib(L, functions);
  lua_pushinteger(L, COV_FORMULA_MOST_STEPS);
  lua_setfield(L, -2, "MOST_STEPS");
  lua_pushinteger(L, COV_FORMULA_LONGEST_TEXT);
  lua_setfield(L, -2, "LONGEST_TEXT");
  return 1;
}
