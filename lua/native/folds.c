/* Folds for cross-validation, counted from 1. */
#include "support/fields.h"

#include <covary/blocks.h>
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

/* by_blocks(model, {size=, folds=, seed=, first=, second=}): the folds, and what was chosen. */
static int by_blocks(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t rows = cov_model_spec_of(model)->rows.count;
  size_t first = covl_size_field(L, 2, "first"), second = covl_size_field(L, 2, "second");
  cov_blocks blocks = {.inputs = {first - 1, second - 1},
                       .input_count = (size_t)(first > 0) + (second > 0),
                       .folds = covl_size_field(L, 2, "folds"),
                       .seed = covl_fit_options(L, 2).seed};
  covl_number_field(L, 2, "size", &blocks.size);
  size_t *folds = covl_scratch(L, rows, sizeof *folds);
  cov_error error;
  deliver(L, cov_folds_by_blocks(model, &blocks, folds, &error), &error, folds, rows);
  lua_newtable(L);
  covl_set_size(L, "blocks", blocks.count);
  covl_set_number(L, "block_size", blocks.size);
  covl_set_number(L, "range", blocks.range);
  lua_newtable(L);
  for (size_t k = 0; k < blocks.input_count; k++) {
    lua_pushinteger(L, (lua_Integer)blocks.inputs[k] + 1);
    covl_append(L);
  }
  lua_setfield(L, -2, "space");
  return 2;
}

int covl_open_folds(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"at_random", at_random}, {"by_label", by_label}, {"by_blocks", by_blocks}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
