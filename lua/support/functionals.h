/* Reading what rows or predictions are of. */
#ifndef COVARY_LUA_FUNCTIONALS_H
#define COVARY_LUA_FUNCTIONALS_H

#include "support/fields.h"

/* The table's field `of` is a list of kinds, which the rows take in turn. A kind is {partials =
 * list of {weights = vector, first =, second =, potential =}, to = matrix, average =, noisy =},
 * whose arrays have an entry for each round. The result is scratch, and null if the field is
 * absent. */
const cov_functional *covl_functionals_field(lua_State *L, int table, size_t rows);

#endif
