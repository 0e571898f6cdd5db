#include "support/array.h"

#include <covary/system.h>
#include <covary/table.h>
#include <string.h>

static const char class_name[] = "array";

covl_array *covl_test_array(lua_State *L, int index) {
  covl_array *array = lua_touserdata(L, index);
  if (!array || !lua_getmetatable(L, index)) return NULL;
  lua_rawgetp(L, LUA_REGISTRYINDEX, class_name); /* which is quicker than by its text */
  bool is_array = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_array ? array : NULL;
}

static covl_array *self(lua_State *L) {
  covl_array *array = covl_test_array(L, 1);
  if (!array) luaL_typeerror(L, 1, class_name);
  return array;
}

/* The one user value keeps alive the matrix that a row view points into. */
static covl_array *push_array(lua_State *L, covl_array shape, size_t count) {
  covl_array *array = lua_newuserdatauv(L, sizeof shape + count * sizeof(double), 1);
  *array = shape;
  if (!shape.data) array->data = (double *)(array + 1);
  covl_push_array_metatable(L);
  lua_setmetatable(L, -2);
  return array;
}

covl_array *covl_new_like(lua_State *L, const covl_array *shape) {
  double bytes = (double)shape->rows * (double)shape->columns * sizeof(double);
  if (cov_check_memory(bytes, "", NULL) != COV_OK) {
    cov_error error;
    lua_gc(L, LUA_GCCOLLECT);
    covl_check(L, cov_check_memory(bytes, "an array of this size", &error), &error);
  }
  return push_array(L, (covl_array){shape->rows, shape->columns, shape->is_matrix},
                    covl_count(shape));
}

covl_array *covl_new_vector(lua_State *L, size_t count) {
  return covl_new_like(L, &(covl_array){.rows = count, .columns = 1});
}

covl_array *covl_new_matrix(lua_State *L, size_t rows, size_t columns) {
  return covl_new_like(L, &(covl_array){.rows = rows, .columns = columns, .is_matrix = true});
}

static const char *describe(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TSTRING)
    return lua_pushfstring(L, "the text '%s'", lua_tostring(L, index));
  if (lua_isnoneornil(L, index)) return "nil";
  if (covl_test_array(L, index)) return "an array";
  const char *name = luaL_typename(L, index);
  if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING) name = lua_tostring(L, -1);
  return lua_pushfstring(L, "a %s", name);
}

static bool is_list(lua_State *L, int index) {
  if (!lua_istable(L, index)) return false;
  if (luaL_getmetafield(L, index, "__name") == LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

/* Lua's own length may stop at a hole, and passes over named entries: both would lose data. */
static size_t list_length(lua_State *L, int index, const char *what) {
  size_t length = lua_rawlen(L, index), entries = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), entries++) {
    if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1)
      covl_fail(L, "%s must be a list, but has an entry named '%s'", what,
                luaL_tolstring(L, -2, NULL));
    if ((size_t)lua_tointeger(L, -2) > length) length = (size_t)lua_tointeger(L, -2);
  }
  if (entries == length) return length;
  lua_Integer hole = 1;
  for (; lua_rawgeti(L, index, hole) != LUA_TNIL; hole++) lua_pop(L, 1);
  covl_fail(L, "%s has no entry %lld; a gap is written 0/0, not nil", what, hole);
}

/* Reads the number on top of the stack, and pops it. */
static double pop_number(lua_State *L, const char *what, size_t row) {
  double value = lua_isboolean(L, -1) ? lua_toboolean(L, -1) : lua_tonumber(L, -1);
  bool is_date = lua_type(L, -1) == LUA_TSTRING && cov_date_parse(lua_tostring(L, -1), &value);
  if (lua_type(L, -1) != LUA_TNUMBER && !lua_isboolean(L, -1) && !is_date)
    covl_fail(L, "%s: row %zu holds %s where a number belongs", what, row + 1,
              describe(L, lua_gettop(L)));
  lua_pop(L, 1);
  return value;
}

static size_t row_length(lua_State *L, const char *what, size_t row) {
  const covl_array *array = covl_test_array(L, -1);
  if (array && !array->is_matrix) return array->rows;
  if (is_list(L, -1)) return list_length(L, lua_gettop(L), what);
  covl_fail(L, "%s: row %zu is %s, not a list of numbers", what, row + 1,
            array ? "a matrix" : describe(L, lua_gettop(L)));
}

/* Copies the list or vector on top of the stack into a row, and pops it. */
static void pop_row(lua_State *L, covl_array *matrix, size_t row, const char *what) {
  size_t length = row_length(L, what, row);
  if (length != matrix->columns)
    covl_fail(L, "%s: row %zu has %zu numbers, but the others have %zu", what, row + 1, length,
              matrix->columns);
  double *to = matrix->data + row * length;
  const covl_array *array = covl_test_array(L, -1);
  if (array) memmove(to, array->data, length * sizeof *to);
  for (size_t j = 0; !array && j < length; j++) {
    lua_rawgeti(L, -1, (lua_Integer)j + 1);
    to[j] = pop_number(L, what, row);
  }
  lua_pop(L, 1);
}

covl_array *covl_to_array(lua_State *L, int index, const char *what) {
  index = lua_absindex(L, index);
  covl_array *array = covl_test_array(L, index);
  if (array) return array;
  if (!is_list(L, index))
    covl_fail(L, "%s must be an array or a list of numbers, not %s", what, describe(L, index));
  size_t rows = list_length(L, index, what);
  int first = lua_rawgeti(L, index, 1);
  bool nested = lua_istable(L, -1) || covl_test_array(L, -1);
  array = nested ? covl_new_matrix(L, rows, row_length(L, what, 0)) : covl_new_vector(L, rows);
  array->is_date = first == LUA_TSTRING;
  array->is_mask = first == LUA_TBOOLEAN;
  for (size_t i = 0; i < rows; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    if (nested)
      pop_row(L, array, i, what);
    else
      array->data[i] = pop_number(L, what, i);
  }
  lua_replace(L, index);
  lua_pop(L, 1);
  return array;
}

covl_array *covl_to_vector(lua_State *L, int index, const char *what) {
  covl_array *array = covl_to_array(L, index, what);
  if (array->is_matrix) covl_fail(L, "%s must be a vector, not a matrix", what);
  return array;
}

static int length(lua_State *L) {
  const covl_array *array = self(L);
  lua_pushinteger(L, (lua_Integer)array->rows);
  return 1;
}

/* The row, from 0, that the key in argument 2 names. Past the last row if it names none. */
static size_t keyed_row(lua_State *L) {
  return lua_type(L, 2) == LUA_TNUMBER ? (size_t)lua_tointeger(L, 2) - 1 : (size_t)-1;
}

static bool keyed_by_rows(lua_State *L) { return lua_istable(L, 2) || lua_isuserdata(L, 2); }

static int call_method(lua_State *L, const char *name) {
  lua_getfield(L, lua_upvalueindex(1), name);
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

static int get(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) {
    lua_rawget(L, lua_upvalueindex(1));
    return 1;
  }
  const covl_array *array = self(L);
  if (keyed_by_rows(L)) return call_method(L, "select");
  size_t row = keyed_row(L);
  if (row >= array->rows) return 0;
  if (!array->is_matrix) {
    lua_pushnumber(L, array->data[row]);
    return 1;
  }
  double *start = array->data + row * array->columns;
  push_array(L, (covl_array){array->columns, 1, false, array->is_date, start, array->is_mask}, 0);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static int set(lua_State *L) {
  covl_array *array = self(L);
  if (keyed_by_rows(L)) return call_method(L, "assign");
  size_t row = keyed_row(L);
  if (row >= array->rows)
    covl_fail(L, "an array of length %zu has no entry %s", array->rows, luaL_tolstring(L, 2, NULL));
  if (array->is_matrix)
    pop_row(L, array, row, "the matrix");
  else
    array->data[row] = pop_number(L, "the array", row);
  return 0;
}

void covl_push_array_metatable(lua_State *L) {
  static const luaL_Reg access[] = {{"__len", length}, {"__index", get}, {"__newindex", set}, {0}};
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, class_name) != LUA_TNIL) return;
  lua_pop(L, 1);
  luaL_newmetatable(L, class_name);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, class_name);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "methods");
  luaL_setfuncs(L, access, 1);
}
