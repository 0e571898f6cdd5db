/* A model's report, and numbers and words as the engine spells them. */
#include "support/callback.h"
#include "support/values.h"

#include <covary/report.h>
#include <covary/spelling.h>
#include <stdlib.h>

/* text(model, skipped) */
static int text(lua_State *L) {
  cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t skipped = (size_t)luaL_optinteger(L, 2, 0);
  char **written = covl_new_handle(L, &covl_text_class);
  cov_report *report;
  cov_error error;
  covl_check(L, cov_model_report(model, skipped, &report, &error), &error);
  *written = cov_report_text(report);
  cov_report_free(report);
  if (!*written) covl_fail(L, "out of memory");
  lua_pushstring(L, *written);
  return 1;
}

/* number(value, resolution) */
static int number(lua_State *L) {
  lua_pushstring(L, cov_number_text(luaL_checknumber(L, 1), luaL_optnumber(L, 2, NAN)).text);
  return 1;
}

static int prior(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  cov_prior given = covl_to_prior(L, 1);
  luaL_argcheck(L, cov_prior_name(given.kind), 1, "unknown kind of prior");
  lua_pushstring(L, cov_prior_text(given).text);
  return 1;
}

static int distance(lua_State *L) {
  lua_pushnumber(L, cov_spelling_distance(luaL_checkstring(L, 1), luaL_checkstring(L, 2)));
  return 1;
}

/* hint(word, known): the text, and whether it names the nearest word. */
static int hint(lua_State *L) {
  const char *word = luaL_checkstring(L, 1);
  size_t count = lua_rawlen(L, 2);
  const char **known = covl_scratch(L, count, sizeof *known);
  for (size_t i = 0; i < count; i++) {
    known[i] = lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    lua_pop(L, 1);
  }
  cov_hint found = cov_spelling_hint(word, known, count);
  lua_pushstring(L, found.text);
  lua_pushboolean(L, found.is_near);
  return 2;
}

int covl_open_report(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"number", number}, {"prior", prior}, {"distance", distance}, {"hint", hint}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"text", text}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
