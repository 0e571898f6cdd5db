/* A Lua module that lets the tests look inside formulas and the kernel types made from them. */
#include "pair.h"

#include <lauxlib.h>

enum { MOST = 64 };

static size_t read_list(lua_State *L, int index, double numbers[MOST]) {
  size_t count = lua_rawlen(L, index);
  luaL_argcheck(L, count <= MOST, index, "too long");
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    numbers[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  return count;
}

static void *handle(lua_State *L, const char *class) {
  return *(void **)luaL_checkudata(L, 1, class);
}

static void set(lua_State *L, const char *key, double number) {
  lua_pushnumber(L, number);
  lua_setfield(L, -2, key);
}

/* row(formula, values) */
static int row(lua_State *L) {
  double values[MOST], result;
  const double *columns[MOST];
  for (size_t i = 0; i < MOST; i++) columns[i] = &values[i];
  read_list(L, 2, values);
  cov_formula_evaluate(handle(L, "formula"), columns, 1, &result);
  lua_pushnumber(L, result);
  return 1;
}

/* pair(type, p, a, b, gradient): the value, then any derivatives. */
static int pair(lua_State *L) {
  double p[MOST], a[MOST] = {0}, b[MOST] = {0}, dp[MOST] = {0};
  size_t count = read_list(L, 2, p), inputs = read_list(L, 3, a);
  read_list(L, 4, b);
  bool gradient = lua_toboolean(L, 5);
  luaL_checkstack(L, MOST + 1, NULL);
  lua_pushnumber(L, pair_value(handle(L, "kernel type"), p, inputs, a, b, gradient ? dp : NULL));
  for (size_t k = 0; gradient && k < count; k++) lua_pushnumber(L, dp[k]);
  return gradient ? 1 + (int)count : 1;
}

/* declaration(type): its numbers by name, and its parameters as a list. */
static int declaration(lua_State *L) {
  const cov_kernel_def *def = cov_type_def(handle(L, "kernel type"));
  lua_newtable(L);
  set(L, "flags", def->flags);
  set(L, "min_inputs", (double)def->min_inputs);
  set(L, "work_rows", (double)def->work_rows);
  for (size_t k = 0; k < def->param_count; k++) {
    lua_newtable(L);
    lua_pushstring(L, def->params[k].name);
    lua_setfield(L, -2, "name");
    set(L, "role", def->params[k].role);
    set(L, "min", def->params[k].min);
    set(L, "max", def->params[k].max);
    set(L, "flags", def->params[k].flags);
    lua_rawseti(L, -2, (lua_Integer)k + 1);
  }
  return 1;
}

COV_API int luaopen_probe(lua_State *L);
int luaopen_probe(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"row", row}, {"pair", pair}, {"declaration", declaration}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
