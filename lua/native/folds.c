/* Folds for cross-validation, counted from 1. */
#include "support/fields.h"

#include <covary/validate.h>

static int deliver(lua_State *L, cov_status status, const cov_error *error, const size_t *folds,
                   size_t rows) {
  if (status == COV_INVALID) covl_fail(L, "m:cv: %s", error->message);
  covl_check(L, status, error);
  double *numbers = covl_new_vector(L, rows)->data;
  for (size_t i = 0; i < rows; i++) numbers[i] = (double)folds[i] + 1;
  return 1;
}

/* at_random(rows, count, seed) */
static int at_random(lua_State *L) {
  size_t rows = (size_t)luaL_checkinteger(L, 1), count = (size_t)luaL_optinteger(L, 2, 0);
  uint64_t seed = (uint64_t)luaL_optinteger(L, 3, 0);
  size_t *folds = covl_scratch(L, rows, sizeof *folds);
  cov_error error;
  return deliver(L, cov_folds_at_random(rows, count, seed, folds, &error), &error, folds, rows);
}

static int by_label(lua_State *L) {
  const covl_array *labels = covl_to_vector(L, 1, "m:cv: folds");
  size_t *folds = covl_scratch(L, labels->rows, sizeof *folds);
  cov_error error;
  return deliver(L, cov_folds_by_label(labels->data, labels->rows, folds, &error), &error, folds,
                 labels->rows);
}

int covl_open_folds(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"at_random", at_random}, {"by_label", by_label}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
