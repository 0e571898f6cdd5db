/* Arrays of numbers, as the rest of the binding makes and reads them. */
#ifndef COVARY_LUA_ARRAY_H
#define COVARY_LUA_ARRAY_H

#include "support/binding.h"

#include <stdbool.h>

/* A vector (one column) or a row-major matrix. The numbers live in Lua's own memory, so the
 * collector sees their size and an error leaks nothing. NaN marks a gap. */
typedef struct covl_array {
  size_t rows, columns;
  bool is_matrix;
  bool is_date; /* days since 1970, shown and written as dates */
  double *data;
  bool is_mask; /* 1 and 0 from a comparison: it selects the rows where it is 1 */
} covl_array;

/* Each pushes a new array whose numbers are not yet set, or raises if it cannot fit in memory. */
covl_array *covl_new_vector(lua_State *L, size_t count);
covl_array *covl_new_matrix(lua_State *L, size_t rows, size_t columns);

/* The array at a stack index. A list of numbers, ISO dates or booleans, or of equally long lists
 * or arrays, is converted and replaces it there. Anything else raises an error that names `what`
 * and the row. */
covl_array *covl_to_array(lua_State *L, int index, const char *what);

/* The array at a stack index, or null if the value is anything else. */
covl_array *covl_test_array(lua_State *L, int index);

/* Pushes a new array with the shape of another, whose numbers are not yet set. */
covl_array *covl_new_like(lua_State *L, const covl_array *shape);

/* As covl_to_array, but a matrix is an error. */
covl_array *covl_to_vector(lua_State *L, int index, const char *what);

/* Pushes the metatable of all arrays. Its field "methods" is where `a:name()` looks. */
void covl_push_array_metatable(lua_State *L);

static inline size_t covl_count(const covl_array *array) { return array->rows * array->columns; }

#endif
