/* Choosing and ordering the rows of arrays, and of text columns, which are lists of strings. */
#include "support/array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_text(lua_State *L, int index) {
  if (!lua_istable(L, index)) return false;
  bool text = lua_rawgeti(L, index, 1) == LUA_TSTRING || lua_rawlen(L, index) == 0;
  lua_pop(L, 1);
  return text;
}

/* Pushes the numbers of the rows at which a mask is set. */
static covl_array *push_where(lua_State *L, const covl_array *mask) {
  size_t count = 0;
  for (size_t i = 0; i < mask->rows; i++) count += fabs(mask->data[i]) > 0;
  covl_array *rows = covl_new_vector(L, count);
  for (size_t i = 0, k = 0; k < count; i++)
    if (fabs(mask->data[i]) > 0) rows->data[k++] = (double)i + 1;
  return rows;
}

static int where(lua_State *L) {
  push_where(L, covl_to_vector(L, 1, "where: the mask"));
  return 1;
}

/* Argument 2, which is a mask or row numbers, as checked row numbers. */
static const covl_array *to_rows(lua_State *L, size_t length) {
  const covl_array *rows = covl_to_vector(L, 2, "the choice of rows");
  if (rows->is_mask && rows->rows != length)
    covl_fail(L, "the mask has %zu row%s, but there are %zu to choose from", rows->rows,
              rows->rows == 1 ? "" : "s", length);
  if (rows->is_mask) return push_where(L, rows);
  for (size_t i = 0; i < rows->rows; i++) {
    double row = rows->data[i];
    if (!(row >= 1 && row <= (double)length && row == floor(row)))
      covl_fail(L, "there is no row %.15g among %zu", row, length);
  }
  return rows;
}

static double *row_of(const covl_array *array, double number) {
  return array->data + ((size_t)number - 1) * array->columns;
}

static int select_text(lua_State *L) {
  const covl_array *rows = to_rows(L, lua_rawlen(L, 1));
  lua_newtable(L);
  for (size_t i = 0; i < rows->rows; i++) {
    lua_rawgeti(L, 1, (lua_Integer)rows->data[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int select_rows(lua_State *L) {
  if (is_text(L, 1)) return select_text(L);
  const covl_array *from = covl_to_array(L, 1, "the column"), *rows = to_rows(L, from->rows);
  covl_array *to = covl_new_like(L, &(covl_array){rows->rows, from->columns, from->is_matrix});
  to->is_date = from->is_date;
  to->is_mask = from->is_mask;
  for (size_t i = 0; i < rows->rows; i++)
    memcpy(to->data + i * to->columns, row_of(from, rows->data[i]), to->columns * sizeof(double));
  return 1;
}

/* assign(array, rows, values), where neither rows nor values shares memory with the array. */
static int assign(lua_State *L) {
  covl_array *to = covl_to_array(L, 1, "the array");
  bool single = lua_type(L, 3) == LUA_TNUMBER;
  double value = lua_tonumber(L, 3);
  const covl_array *from = single ? NULL : covl_to_array(L, 3, "the new values");
  const covl_array *rows = to_rows(L, to->rows);
  if (from && (from->rows != rows->rows || from->columns != to->columns))
    covl_fail(L, "cannot put %zu x %zu values into %zu x %zu places", from->rows, from->columns,
              rows->rows, to->columns);
  for (size_t i = 0; i < rows->rows; i++)
    for (size_t j = 0; j < to->columns; j++)
      row_of(to, rows->data[i])[j] = from ? from->data[i * to->columns + j] : value;
  return 0;
}

/* Clears the mask wherever the column on top of the stack has a gap. */
static void clear_gaps(lua_State *L, covl_array *mask) {
  const covl_array *array = is_text(L, -1) ? NULL : covl_to_array(L, -1, "a column");
  size_t rows = array ? array->rows : lua_rawlen(L, -1);
  if (rows != mask->rows) covl_fail(L, "the columns have %zu and %zu rows", mask->rows, rows);
  for (size_t i = 0; array && i < rows; i++)
    for (size_t j = 0; j < array->columns; j++)
      if (isnan(array->data[i * array->columns + j])) mask->data[i] = 0;
  for (size_t i = 0; !array && i < rows; i++) {
    if (lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TSTRING && lua_rawlen(L, -1) == 0)
      mask->data[i] = 0;
    lua_pop(L, 1);
  }
}

static int complete_rows(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  bool none = lua_rawgeti(L, 1, 1) == LUA_TNIL;
  covl_array *mask = covl_new_vector(L, none ? 0 : (size_t)luaL_len(L, -1));
  for (size_t i = 0; i < mask->rows; i++) mask->data[i] = 1;
  for (lua_Integer j = 1; lua_rawgeti(L, 1, j) != LUA_TNIL; j++, lua_pop(L, 1)) clear_gaps(L, mask);
  push_where(L, mask);
  return 1;
}

/* text_equals(column, text) */
static int text_equals(lua_State *L) {
  covl_array *mask = covl_new_vector(L, lua_rawlen(L, 1));
  mask->is_mask = true;
  for (size_t i = 0; i < mask->rows; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    mask->data[i] = lua_rawequal(L, -1, 2);
  }
  return 1;
}

static int by_value(const void *a, const void *b, void *vector) {
  double i = *(const double *)a, k = *(const double *)b;
  double left = *row_of(vector, i), right = *row_of(vector, k);
  if (left < right || left > right) return left < right ? -1 : 1;
  if (!isnan(left) != !isnan(right)) return isnan(left) ? 1 : -1;
  return (i > k) - (i < k);
}

/* Gaps come last, and equal values keep their order. */
static int order(lua_State *L) {
  covl_array *vector = covl_to_vector(L, 1, "what is sorted");
  covl_array *rows = covl_new_vector(L, vector->rows);
  for (size_t i = 0; i < rows->rows; i++) rows->data[i] = (double)i + 1;
  qsort_r(rows->data, rows->rows, sizeof *rows->data, by_value, vector);
  return 1;
}

int covl_open_array_rows(lua_State *L) {
  static const luaL_Reg functions[] = {{"where", where},
                                       {"select", select_rows},
                                       {"assign", assign},
                                       {"complete_rows", complete_rows},
                                       {"text_equals", text_equals},
                                       {"order", order},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
