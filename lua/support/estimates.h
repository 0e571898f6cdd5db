/* Summaries of draws, as tables of columns. */
#ifndef COVARY_LUA_ESTIMATES_H
#define COVARY_LUA_ESTIMATES_H

#include "support/fields.h"

#include <covary/mcmc.h>

/* Pushes a table with the vectors `mean`, `sd`, `lower`, `median` and `upper`. */
void covl_push_estimates(lua_State *L, const cov_estimate *estimates, size_t count);

/* Copies a vector, or with `columns` a matrix, into the table on top of the stack, unless it is
 * null. */
void covl_set_copy(lua_State *L, const char *key, const double *values, size_t rows,
                   size_t columns);

#endif
