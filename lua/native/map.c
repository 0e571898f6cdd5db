/* What maps need: which cells are near the data, and which inputs a component has. */
#include "support/fields.h"

#include <math.h>

/* near(counts, across, up): a mask, row by row, of the cells within an ellipse of those radii, in
 * cells, of one whose count is not 0. */
static int near(lua_State *L) {
  const covl_array *counts = covl_to_array(L, 1, "the counts");
  double across = luaL_checknumber(L, 2), up = luaL_checknumber(L, 3);
  size_t rows = counts->rows, columns = counts->columns;
  double *aside = covl_new_matrix(L, rows, columns)->data; /* the distance along a cell's own row */
  for (size_t row = 0; row < rows; row++) {
    double *own = aside + row * columns, run = INFINITY;
    for (size_t i = 0; i < columns; i++)
      own[i] = run = counts->data[row * columns + i] ? 0 : run + 1;
    for (size_t i = columns; i-- > 1;) own[i - 1] = fmin(own[i - 1], own[i] + 1);
  }
  covl_array *mask = covl_new_vector(L, rows * columns);
  mask->is_mask = true;
  for (size_t row = 0; row < rows; row++) {
    double *own = mask->data + row * columns;
    for (size_t i = 0; i < columns; i++) own[i] = 0;
    for (size_t other = 0; other < rows; other++) {
      double rise = ((double)other - (double)row) / up, width = across * sqrt(1 - rise * rise);
      for (size_t i = 0; fabs(rise) <= 1 && i < columns; i++)
        own[i] = aside[other * columns + i] <= width ? 1 : own[i];
    }
  }
  return 1;
}

/* uses(model, component, input) */
static int uses(lua_State *L) {
  lua_pushboolean(L, cov_model_component_uses(covl_to_handle(L, 1, &covl_model_class),
                                              (size_t)luaL_checkinteger(L, 2),
                                              (size_t)luaL_checkinteger(L, 3) - 1));
  return 1;
}

int covl_open_map(lua_State *L) {
  static const luaL_Reg functions[] = {{"near", near}, {"uses", uses}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
