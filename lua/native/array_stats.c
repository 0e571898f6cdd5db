/* Summaries of all the numbers in an array. Gaps are left out. */
#include "support/array.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

/* Pushes a vector of the numbers in argument 1 that are not gaps. */
static covl_array *push_known(lua_State *L) {
  const covl_array *from = covl_to_array(L, 1, "what is summarised");
  covl_array *known = covl_new_vector(L, covl_count(from));
  known->rows = 0;
  for (size_t i = 0; i < covl_count(from); i++)
    if (!isnan(from->data[i])) known->data[known->rows++] = from->data[i];
  return known;
}

static int give(lua_State *L, long double value) {
  lua_pushnumber(L, (double)value);
  return 1;
}

static long double total(const covl_array *known) {
  long double sum = 0;
  for (size_t i = 0; i < known->rows; i++) sum += known->data[i];
  return sum;
}

static double average(const covl_array *known) {
  return known->rows ? (double)(total(known) / known->rows) : NAN;
}

static int count(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)push_known(L)->rows);
  return 1;
}

static int sum(lua_State *L) { return give(L, total(push_known(L))); }
static int mean(lua_State *L) { return give(L, average(push_known(L))); }

static int variance(lua_State *L) {
  const covl_array *known = push_known(L);
  if (known->rows < 2) return give(L, NAN);
  return give(L, gsl_stats_variance_m(known->data, 1, known->rows, average(known)));
}

/* extreme(array, sign): the greatest of sign * value, and its row unless there is none. */
static int extreme(lua_State *L) {
  const covl_array *array = covl_to_array(L, 1, "what is summarised");
  double sign = luaL_checknumber(L, 2), best = NAN;
  size_t place = 0;
  for (size_t i = 0; i < covl_count(array); i++)
    if (isnan(best) || sign * array->data[i] > sign * best) best = array->data[place = i];
  if (isnan(best)) return give(L, NAN);
  lua_pushnumber(L, best);
  lua_pushinteger(L, (lua_Integer)(place / array->columns) + 1);
  return 2;
}

static int ascending(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

/* GSL's quantile multiplies an infinite neighbour by a weight of zero, and so gives NaN. */
static double quantile_of(const covl_array *sorted, double share) {
  if (sorted->rows == 0) return NAN;
  double place = share * (double)(sorted->rows - 1), part = place - floor(place);
  const double *below = sorted->data + (size_t)place;
  return part == 0 || below[0] == below[1] ? *below : (1 - part) * below[0] + part * below[1];
}

/* quantiles(array, shares) */
static int quantiles(lua_State *L) {
  const covl_array *shares = covl_to_vector(L, 2, "quantile: the share");
  covl_array *known = push_known(L), *out = covl_new_vector(L, shares->rows);
  qsort(known->data, known->rows, sizeof *known->data, ascending);
  for (size_t i = 0; i < shares->rows; i++) {
    if (!(shares->data[i] >= 0 && shares->data[i] <= 1))
      covl_fail(L, "quantile: a share runs from 0 to 1, and cannot be %g", shares->data[i]);
    out->data[i] = quantile_of(known, shares->data[i]);
  }
  return 1;
}

static int cumsum(lua_State *L) {
  const covl_array *from = covl_to_vector(L, 1, "cumsum: the array");
  covl_array *to = covl_new_like(L, from);
  long double running = 0;
  for (size_t i = 0; i < from->rows; i++)
    to->data[i] = isnan(from->data[i]) ? NAN : (double)(running += from->data[i]);
  return 1;
}

int covl_open_array_stats(lua_State *L) {
  static const luaL_Reg functions[] = {{"count", count},     {"sum", sum},
                                       {"mean", mean},       {"var", variance},
                                       {"extreme", extreme}, {"quantiles", quantiles},
                                       {"cumsum", cumsum},   {0}};
  luaL_newlib(L, functions);
  return 1;
}
