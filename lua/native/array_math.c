/* Arithmetic, comparisons and functions, element by element. */
#include "support/array.h"

#include <covary/table.h>
#include <math.h>

/* One side of an operation. A single number has no array, and a step of 0. */
typedef struct operand {
  const covl_array *array;
  const double *data;
  size_t step;
  bool is_date;
} operand;

static operand to_operand(lua_State *L, int index, double *number) {
  if (lua_type(L, index) == LUA_TNUMBER) {
    *number = lua_tonumber(L, index);
    return (operand){.data = number};
  }
  if (lua_type(L, index) == LUA_TSTRING && cov_date_parse(lua_tostring(L, index), number))
    return (operand){.data = number, .is_date = true};
  const covl_array *array = covl_to_array(L, index, "an operand");
  return (operand){array, array->data, 1, array->is_date};
}

static const char *describe(lua_State *L, const covl_array *array) {
  lua_Integer rows = (lua_Integer)array->rows, columns = (lua_Integer)array->columns;
  return array->is_matrix ? lua_pushfstring(L, "a %I x %I matrix", rows, columns)
                          : lua_pushfstring(L, "a vector of %I", rows);
}

static covl_array *push_result(lua_State *L, const covl_array *a, const covl_array *b) {
  if (!a && !b) covl_fail(L, "expected an array");
  if (a && b && (a->rows != b->rows || a->columns != b->columns))
    covl_fail(L, "cannot combine %s with %s", describe(L, a), describe(L, b));
  return covl_new_like(L, a ? a : b);
}

/* As Lua's own %, with the sign of the divisor. */
static double modulo(double x, double y) {
  double rest = fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* C's pow gives 1 for NaN^0 and 1^NaN, which would turn a missing value into a number. */
static double power(double x, double y) {
  return isunordered(x, y) ? NAN : y == 2 ? x * x : pow(x, y);
}

typedef enum result { NUMBERS, MASK, DATE_IF_ONE_IS, DATE_IF_FIRST_IS, DATE_IF_ANY_IS } result;

#define OPERATIONS(X)                                                                              \
  X(add, DATE_IF_ONE_IS, x + y)                                                                    \
  X(sub, DATE_IF_FIRST_IS, x - y)                                                                  \
  X(mul, NUMBERS, (x) * (y))                                                                       \
  X(div, NUMBERS, x / y)                                                                           \
  X(idiv, NUMBERS, floor(x / y))                                                                   \
  X(mod, NUMBERS, modulo(x, y))                                                                    \
  X(pow, NUMBERS, power(x, y))                                                                     \
  X(band, MASK, fabs(x) > 0 && fabs(y) > 0)                                                        \
  X(bor, MASK, fabs(x) > 0 || fabs(y) > 0)                                                         \
  X(lt, MASK, x < y)                                                                               \
  X(le, MASK, x <= y)                                                                              \
  X(gt, MASK, x > y)                                                                               \
  X(ge, MASK, x >= y)                                                                              \
  X(eq, MASK, x == y)                                                                              \
  X(ne, MASK, islessgreater(x, y))                                                                 \
  X(gaps, MASK, isunordered(x, y))                                                                 \
  X(at_least, DATE_IF_ANY_IS, x < y || isnan(y) ? y : x)                                           \
  X(at_most, DATE_IF_ANY_IS, x > y || isnan(y) ? y : x)

/* As days since 1970, the likes of 20240131 lie after every date, and would match all or none. */
static void refuse_spelt_date(lua_State *L, operand dates, operand other) {
  if (dates.is_date && !other.array && other.data[0] >= 10000101 && other.data[0] <= 29991231)
    covl_fail(L,
              "dates are days since 1970, so they cannot be compared with %.15g; write a date "
              "as text, such as \"2024-01-31\"",
              other.data[0]);
}

static covl_array *start(lua_State *L, result kind, operand a, operand b) {
  if (kind == MASK) refuse_spelt_date(L, a, b);
  covl_array *out = push_result(L, a.array, b.array);
  out->is_mask = kind == MASK;
  out->is_date = (kind == DATE_IF_ONE_IS && a.is_date != b.is_date) ||
                 (kind == DATE_IF_FIRST_IS && a.is_date && !b.is_date) ||
                 (kind == DATE_IF_ANY_IS && (a.is_date || b.is_date));
  return out;
}

#define DEFINE(name, kind, formula)                                                                \
  static int apply_##name(lua_State *L) {                                                          \
    double numbers[2];                                                                             \
    operand a = to_operand(L, 1, &numbers[0]), b = to_operand(L, 2, &numbers[1]);                  \
    covl_array *out = start(L, kind, a, b);                                                        \
    for (size_t i = 0, count = covl_count(out); i < count; i++) {                                  \
      double x = a.data[i * a.step], y = b.data[i * b.step];                                       \
      out->data[i] = (formula);                                                                    \
    }                                                                                              \
    return 1;                                                                                      \
  }
OPERATIONS(DEFINE)

static double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

static const struct function {
  const char *name;
  double (*of)(double);
  bool keeps_dates;
} functions[] = {
    {"abs", fabs},        {"sqrt", sqrt},        {"exp", exp},     {"expm1", expm1},
    {"log", log},         {"log2", log2},        {"log10", log10}, {"log1p", log1p},
    {"sin", sin},         {"cos", cos},          {"tan", tan},     {"asin", asin},
    {"acos", acos},       {"atan", atan},        {"sinh", sinh},   {"cosh", cosh},
    {"tanh", tanh},       {"erf", erf},          {"sign", sign},   {"floor", floor, true},
    {"ceil", ceil, true}, {"round", round, true}};

static int apply_function(lua_State *L) {
  const struct function *function = lua_touserdata(L, lua_upvalueindex(1));
  const covl_array *from = covl_to_array(L, 1, function->name);
  if (lua_gettop(L) > 1) covl_fail(L, "a:%s() takes no arguments", function->name);
  covl_array *to = covl_new_like(L, from);
  to->is_date = from->is_date && function->keeps_dates;
  for (size_t i = 0; i < covl_count(to); i++) to->data[i] = function->of(from->data[i]);
  return 1;
}

static int map(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "map: the array");
  covl_array *to = covl_new_like(L, from);
  for (size_t i = 0; i < covl_count(to); i++, lua_pop(L, 1)) {
    lua_pushvalue(L, 2);
    lua_pushnumber(L, from->data[i]);
    lua_call(L, 1, 1);
    if (lua_type(L, -1) != LUA_TNUMBER)
      covl_fail(L, "map: the function must return a number, not a %s value", luaL_typename(L, -1));
    to->data[i] = lua_tonumber(L, -1);
  }
  return 1;
}

int covl_open_array_math(lua_State *L) {
#define ENTRY(name, kind, formula) {#name, apply_##name},
  static const luaL_Reg operations[] = {OPERATIONS(ENTRY){"map", map}, {0}};
  luaL_newlib(L, operations);
  lua_newtable(L);
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    lua_pushlightuserdata(L, (void *)&functions[i]);
    lua_pushcclosure(L, apply_function, 1);
    lua_setfield(L, -2, functions[i].name);
  }
  lua_setfield(L, -2, "functions");
  return 1;
}
