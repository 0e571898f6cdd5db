/* Formulas, and kernel types and likelihoods from formulas. */
#include "support/formula.h"

#include "support/fields.h"

#include <covary/families.h>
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

/* define_likelihood{name=, log_density=, params=, row_data=, support=}: adds it to the library. The
 * support is its position in SUPPORTS. */
static int define_likelihood(lua_State *L) {
  size_t support = covl_size_field(L, 1, "support");
  cov_family_formula given = {covl_text_field(L, 1, "name"), covl_text_field(L, 1, "log_density"),
                              .row_data = covl_text_field(L, 1, "row_data"),
                              .has_support = support > 0,
                              .support = (cov_support)(support ? support - 1 : 0)};
  given.params =
      covl_list_field(L, 1, "params", sizeof *given.params, read_param, &given.param_count);
  cov_family family;
  cov_error error;
  covl_check(L, cov_family_define(&given, &family, &error), &error);
  covl_check(L, cov_library_add_family(covl_library(L), family, &error), &error);
  return 0;
}

int covl_open_formula(lua_State *L) {
  static const luaL_Reg functions[] = {{"parse", parse},
                                       {"variables", variables},
                                       {"define", define},
                                       {"define_likelihood", define_likelihood},
                                       {NULL, NULL}};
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
  lua_newtable(L);
  for (cov_support support = 0; support < COV_ORDERED; support++) {
    lua_pushstring(L, cov_support_name(support));
    covl_append(L);
  }
  lua_setfield(L, -2, "SUPPORTS");
  return 1;
}
