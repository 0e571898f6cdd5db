/* Making arrays, and changing their form. */
#include "support/array.h"

#include <covary/table.h>
#include <math.h>
#include <string.h>

static int is(lua_State *L) {
  lua_pushboolean(L, covl_test_array(L, 1) != NULL);
  return 1;
}

static int convert(lua_State *L) {
  covl_to_array(L, 1, luaL_checkstring(L, 2));
  lua_settop(L, 1);
  return 1;
}

/* The rows, then the columns of a matrix. */
static int shape(lua_State *L) {
  const covl_array *array = covl_to_array(L, 1, "the array");
  lua_pushinteger(L, (lua_Integer)array->rows);
  if (array->is_matrix) lua_pushinteger(L, (lua_Integer)array->columns);
  return 1 + array->is_matrix;
}

static const char *const kinds[] = {"numbers", "dates", "mask", NULL};

static int kind(lua_State *L) {
  const covl_array *array = covl_to_array(L, 1, "the array");
  lua_pushstring(L, kinds[array->is_mask ? 2 : array->is_date]);
  return 1;
}

/* copy(array, kind) */
static int copy(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "the array");
  int wanted = luaL_checkoption(L, 2, NULL, kinds);
  covl_array *to = covl_new_like(L, from);
  memcpy(to->data, from->data, covl_count(from) * sizeof *to->data);
  to->is_date = wanted == 1;
  to->is_mask = wanted == 2;
  return 1;
}

/* filled(value, rows, columns?) */
static int filled(lua_State *L) {
  double value = luaL_checknumber(L, 1);
  size_t rows = (size_t)luaL_checkinteger(L, 2), columns = (size_t)luaL_optinteger(L, 3, 1);
  covl_array *array = covl_new_like(L, &(covl_array){rows, columns, !lua_isnoneornil(L, 3)});
  for (size_t i = 0; i < covl_count(array); i++) array->data[i] = value;
  return 1;
}

/* linspace(from, to, count): both ends are exact, and so are whole steps. */
static int linspace(lua_State *L) {
  double from = luaL_checknumber(L, 1), to = luaL_checknumber(L, 2);
  covl_array *array = covl_new_vector(L, (size_t)luaL_checkinteger(L, 3));
  long double span = (long double)to - from, steps = (long double)array->rows - 1;
  for (size_t i = 0; i < array->rows; i++)
    array->data[i] = i == 0 ? from : i + 1 == array->rows ? to : (double)(from + span * i / steps);
  return 1;
}

/* The vector at an index of the list in argument 1, which then holds it and keeps it alive. */
static const covl_array *listed_vector(lua_State *L, size_t j, const char *what) {
  lua_rawgeti(L, 1, (lua_Integer)j + 1);
  const covl_array *vector = covl_to_vector(L, -1, what);
  lua_rawseti(L, 1, (lua_Integer)j + 1);
  return vector;
}

/* stack(columns), which may convert the list's entries. */
static int stack(lua_State *L) {
  const char *what = "a column of a matrix";
  size_t width = lua_rawlen(L, 1), rows = width ? listed_vector(L, 0, what)->rows : 0;
  covl_array *matrix = covl_new_matrix(L, rows, width);
  matrix->is_date = width > 0;
  for (size_t j = 0; j < width; j++) {
    const covl_array *column = listed_vector(L, j, what);
    if (column->rows != rows)
      covl_fail(L, "column %zu has length %zu, but the first has %zu", j + 1, column->rows, rows);
    for (size_t i = 0; i < rows; i++) matrix->data[i * width + j] = column->data[i];
    matrix->is_date &= column->is_date;
  }
  return 1;
}

/* grid(axes), which may convert the list's entries. The last axis varies fastest. */
static int grid(lua_State *L) {
  const char *what = "gp.grid: an axis";
  size_t width = lua_rawlen(L, 1);
  double points = 1;
  for (size_t j = 0; j < width; j++) points *= (double)listed_vector(L, j, what)->rows;
  if (!(points < 0x1p53)) covl_fail(L, "gp.grid: %g points would not fit in memory", points);
  covl_array *matrix = covl_new_matrix(L, (size_t)points, width);
  for (size_t j = 0, run = matrix->rows; j < width && run > 0; j++) {
    const covl_array *axis = listed_vector(L, j, what);
    run /= axis->rows;
    for (size_t i = 0; i < matrix->rows; i++)
      matrix->data[i * width + j] = axis->data[i / run % axis->rows];
  }
  return 1;
}

static int column(lua_State *L) {
  const covl_array *matrix = covl_to_array(L, 1, "column: the matrix");
  if (lua_type(L, 2) != LUA_TNUMBER) covl_fail(L, "column: give the column's number");
  size_t j = (size_t)lua_tointeger(L, 2) - 1;
  if (j >= matrix->columns)
    covl_fail(L, "there is no column %s among %zu", luaL_tolstring(L, 2, NULL), matrix->columns);
  covl_array *vector = covl_new_vector(L, matrix->rows);
  for (size_t i = 0; i < matrix->rows; i++) vector->data[i] = matrix->data[i * matrix->columns + j];
  vector->is_date = matrix->is_date;
  vector->is_mask = matrix->is_mask;
  return 1;
}

static int transpose(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "transpose: the matrix");
  covl_array *to = covl_new_matrix(L, from->columns, from->rows);
  for (size_t i = 0; i < from->rows; i++)
    for (size_t j = 0; j < from->columns; j++)
      to->data[j * from->rows + i] = from->data[i * from->columns + j];
  to->is_date = from->is_date;
  return 1;
}

static void push_list(lua_State *L, const double *numbers, size_t count) {
  lua_createtable(L, count < INT_MAX ? (int)count : 0, 0);
  for (size_t i = 0; i < count; i++) {
    lua_pushnumber(L, numbers[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static int list(lua_State *L) {
  const covl_array *array = covl_to_array(L, 1, "list: the array");
  push_list(L, array->data, array->is_matrix ? 0 : array->rows);
  for (size_t i = 0; array->is_matrix && i < array->rows; i++) {
    push_list(L, array->data + i * array->columns, array->columns);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int days(lua_State *L) {
  double value = NAN;
  if (!cov_date_parse(luaL_checkstring(L, 1), &value)) return 0;
  lua_pushnumber(L, value);
  return 1;
}

static int date_text(lua_State *L) {
  lua_pushstring(L, cov_date_format(luaL_checknumber(L, 1)).text);
  return 1;
}

int covl_open_array(lua_State *L) {
  static const luaL_Reg functions[] = {{"is", is},
                                       {"convert", convert},
                                       {"shape", shape},
                                       {"kind", kind},
                                       {"copy", copy},
                                       {"filled", filled},
                                       {"linspace", linspace},
                                       {"stack", stack},
                                       {"grid", grid},
                                       {"column", column},
                                       {"list", list},
                                       {"days", days},
                                       {"transpose", transpose},
                                       {"date_text", date_text},
                                       {0}};
  luaL_newlib(L, functions);
  covl_push_array_metatable(L);
  lua_setfield(L, -2, "metatable");
  return 1;
}
