/* The loops of plotting: thinning to what a picture can show, and numbers as gnuplot reads them. u
 * and v are positions in a panel, from 0 to 1. */
#include "support/array.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double *beside(lua_State *L, int index, const covl_array *first) {
  const covl_array *other = covl_to_vector(L, index, "a coordinate");
  luaL_argcheck(L, other->rows == first->rows, index, "lengths differ");
  return other->data;
}

static size_t positive(lua_State *L, int index) {
  lua_Integer count = luaL_checkinteger(L, index);
  luaL_argcheck(L, count > 0, index, "must be positive");
  return (size_t)count;
}

/* range(a): the least and greatest finite numbers, or nothing. */
static int range(lua_State *L) {
  const covl_array *a = covl_to_array(L, 1, "the values");
  double low = INFINITY, high = -INFINITY;
  for (size_t i = 0; i < covl_count(a); i++) {
    if (!isfinite(a->data[i])) continue;
    if (a->data[i] < low) low = a->data[i];
    if (a->data[i] > high) high = a->data[i];
  }
  lua_pushnumber(L, low);
  lua_pushnumber(L, high);
  return low <= high ? 2 : 0;
}

/* join(a, b): one vector after the other. */
static int join(lua_State *L) {
  const covl_array *a = covl_to_vector(L, 1, "a part"), *b = covl_to_vector(L, 2, "a part");
  double *out = covl_new_vector(L, a->rows + b->rows)->data;
  memcpy(out, a->data, a->rows * sizeof *out);
  memcpy(out + a->rows, b->data, b->rows * sizeof *out);
  return 1;
}

/* interpolate(x, y, at): straight lines between the points. Both x and at ascend. */
static int interpolate(lua_State *L) {
  const covl_array *known = covl_to_vector(L, 1, "x"), *at = covl_to_vector(L, 3, "the places");
  const double *x = known->data, *y = beside(L, 2, known);
  luaL_argcheck(L, known->rows >= 2, 1, "too short");
  double *out = covl_new_vector(L, at->rows)->data;
  for (size_t i = 0, k = 0; i < at->rows; i++) {
    while (k + 2 < known->rows && x[k + 1] < at->data[i]) k++;
    double share = x[k + 1] > x[k] ? (at->data[i] - x[k]) / (x[k + 1] - x[k]) : 0;
    out[i] = y[k] + share * (y[k + 1] - y[k]);
  }
  return 1;
}

/* Which of `count` cells a place is in, with -1 before the first and `count` after the last. */
static double cell(double place, size_t count) {
  if (place < 0) return -1;
  return place == 1 ? (double)count - 1 : place > 1 ? (double)count : floor(place * (double)count);
}

/* density(u, v, columns, rows): the number of points in each cell, bottom row first, and a mask
 * of the first point to fall in each. */
static int density(lua_State *L) {
  const covl_array *places = covl_to_vector(L, 1, "u");
  const double *u = places->data, *v = beside(L, 2, places);
  size_t columns = positive(L, 3), rows = positive(L, 4);
  double *counts = covl_new_matrix(L, rows, columns)->data;
  covl_array *first = covl_new_vector(L, places->rows);
  first->is_mask = true;
  memset(counts, 0, rows * columns * sizeof *counts);
  for (size_t i = 0; i < places->rows; i++) {
    bool inside = u[i] >= 0 && u[i] <= 1 && v[i] >= 0 && v[i] <= 1;
    first->data[i] =
        inside && counts[(size_t)cell(v[i], rows) * columns + (size_t)cell(u[i], columns)]++ == 0;
  }
  return 2;
}

/* outline(u, v, columns): a mask of the points that draw the same line as all of them do. Of a run
 * within one column, these are the first, lowest, highest and last. One gap in a row stays. */
static int outline(lua_State *L) {
  const covl_array *places = covl_to_vector(L, 1, "u");
  const double *u = places->data, *v = beside(L, 2, places);
  size_t columns = positive(L, 3), count = places->rows;
  covl_array *kept = covl_new_vector(L, count);
  kept->is_mask = true;
  memset(kept->data, 0, count * sizeof *kept->data);
  for (size_t start = 0, end = 0; start < count; start = end) {
    size_t lowest = start, highest = start;
    bool gap = !isfinite(u[start] + v[start]);
    double column = cell(u[start], columns);
    for (end = start + 1; end < count; end++) {
      if (isfinite(u[end] + v[end]) ? gap || cell(u[end], columns) != column : !gap) break;
      if (v[end] < v[lowest]) lowest = end;
      if (v[end] > v[highest]) highest = end;
    }
    kept->data[start] = 1;
    if (!gap) kept->data[lowest] = kept->data[highest] = kept->data[end - 1] = 1;
  }
  return 1;
}

/* envelope(u, low, high, columns): the same band with its edges at their widest in each column,
 * and a mask of the ends of the columns. u ascends. */
static int envelope(lua_State *L) {
  const covl_array *places = covl_to_vector(L, 1, "u");
  const double *u = places->data, *low = beside(L, 2, places), *high = beside(L, 3, places);
  size_t columns = positive(L, 4), count = places->rows;
  double *bottom = covl_new_vector(L, count)->data, *top = covl_new_vector(L, count)->data;
  covl_array *kept = covl_new_vector(L, count);
  kept->is_mask = true;
  for (size_t start = 0, end = 0; start < count; start = end) {
    double least = low[start], most = high[start];
    for (end = start + 1; end < count && cell(u[end], columns) == cell(u[start], columns); end++) {
      least = fmin(least, low[end]);
      most = fmax(most, high[end]);
    }
    for (size_t i = start; i < end; i++) {
      bottom[i] = least;
      top[i] = most;
      kept->data[i] = i == start || i == end - 1;
    }
  }
  return 3;
}

/* text(matrix): a line for each row, rounded to whole numbers, which no locale can change. */
static int text(lua_State *L) {
  const double far = 1e7;
  const covl_array *a = covl_to_array(L, 1, "the values");
  luaL_Buffer lines;
  luaL_buffinit(L, &lines);
  for (size_t i = 0; i < covl_count(a); i++) {
    char number[24] = "NaN";
    if (isfinite(a->data[i]))
      snprintf(number, sizeof number, "%ld", lround(fmax(-far, fmin(far, a->data[i]))));
    luaL_addstring(&lines, number);
    luaL_addchar(&lines, (i + 1) % a->columns ? ' ' : '\n');
  }
  luaL_pushresult(&lines);
  return 1;
}

int covl_open_plot(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"range", range},     {"join", join},       {"interpolate", interpolate},
      {"density", density}, {"outline", outline}, {"envelope", envelope},
      {"text", text},       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
