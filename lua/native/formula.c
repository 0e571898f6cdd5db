/* Formulas, and kernel types from formulas. */
#include "support/formula.h"

#include "support/fields.h"

#include <string.h>

static void free_formula(void *formula) { cov_formula_free(formula); }
const covl_class covl_formula_class = {"formula", free_formula};

static void read_name(lua_State *L, int entry, void *out) {
  *(const char **)out = luaL_checkstring(L, entry);
}

/* parse{text=, columns=, noun=} */
static int parse(lua_State *L) {
  size_t count;
  const char *text = covl_text_field(L, 1, "text"), *noun = covl_text_field(L, 1, "noun");
  const char **columns = covl_list_field(L, 1, "columns", sizeof *columns, read_name, &count);
  cov_formula **formula = covl_new_handle(L, &covl_formula_class);
  cov_error error;
  covl_check(L, cov_formula_parse(text, columns, count, noun, formula, &error), &error);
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

static void read_param(lua_State *L, int entry, void *out) {
  cov_formula_param *param = out;
  const char *role = covl_text_field(L, entry, "role");
  *param = (cov_formula_param){covl_text_field(L, entry, "name"), .has_role = role};
  covl_number_field(L, entry, "value", &param->value);
  param->has_min = covl_number_field(L, entry, "min", &param->min);
  param->has_max = covl_number_field(L, entry, "max", &param->max);
  while (role && cov_role_name(param->role) && strcmp(cov_role_name(param->role), role) != 0)
    param->role++;
}

/* define{name=, formula=, params=, max_inputs=}: adds the kernel to the library. A parameter is
 * {name=, value=, min=, max=, role=}. */
static int define(lua_State *L) {
  const char *name = covl_text_field(L, 1, "name"), *formula = covl_text_field(L, 1, "formula");
  size_t count, max_inputs = covl_size_field(L, 1, "max_inputs");
  cov_formula_param *params = covl_list_field(L, 1, "params", sizeof *params, read_param, &count);
  cov_type **type = covl_new_handle(L, &covl_type_class);
  cov_error error;
  covl_check(L, cov_type_define(name, formula, params, count, max_inputs, type, &error), &error);
  covl_check(L, cov_library_add(covl_library(L), *type, &error), &error);
  return 1;
}

int covl_open_formula(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"parse", parse}, {"variables", variables}, {"define", define}, {NULL, NULL}};
  covl_push_metatable(L, &covl_formula_class);
  lua_pushcfunction(L, text);
  lua_setfield(L, -2, "__tostring");
  luaL_newlib(L, functions);
  lua_newtable(L);
  for (cov_role role = 0; cov_role_name(role); role++) {
    lua_pushstring(L, cov_role_name(role));
    covl_append(L);
  }
  lua_setfield(L, -2, "ROLES");
  return 1;
}
