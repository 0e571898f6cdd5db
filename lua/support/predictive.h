/* Queries, and predictive distributions as Lua values. */
#ifndef COVARY_LUA_PREDICTIVE_H
#define COVARY_LUA_PREDICTIVE_H

#include "support/fields.h"

#include <covary/predictive.h>

extern const covl_class covl_predictive_class;

/* A query is {x = matrix, errors = vector, component =, latent =, skip_gaps =, of =}, of which only
 * x is needed. */
cov_query covl_query(lua_State *L, int table);

#endif
