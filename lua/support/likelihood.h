/* A model's likelihood as the field `likelihood` of a table: {name =, given =, classes =}, with
 * its parameters by name in `given`. It is absent for the Gaussian. */
#ifndef COVARY_LUA_LIKELIHOOD_H
#define COVARY_LUA_LIKELIHOOD_H

#include "support/fields.h"

cov_likelihood covl_likelihood_field(lua_State *L, int table);
/* Pushes a table of the family's traits. */
void covl_push_family(lua_State *L, cov_family family);
/* In the table on top of the stack: the traits. composite.h sees to the classes. */
void covl_set_likelihood(lua_State *L, const cov_likelihood *likelihood);

#endif
