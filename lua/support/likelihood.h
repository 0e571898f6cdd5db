/* A model's likelihood as the field `likelihood` of a table: {name =, df =, classes =}. It is
 * absent for the Gaussian. */
#ifndef COVARY_LUA_LIKELIHOOD_H
#define COVARY_LUA_LIKELIHOOD_H

#include "support/fields.h"

cov_likelihood covl_likelihood_field(lua_State *L, int table);
/* In the table on top of the stack. It leaves df to the model's parameters. */
void covl_set_likelihood(lua_State *L, const cov_likelihood *likelihood);

#endif
