/* Lua's values as those of kernel text, and back. */
#ifndef COVARY_LUA_VALUES_H
#define COVARY_LUA_VALUES_H

#include "support/fields.h"

#include <covary/expression.h>

/* The names of the metatables of gp.param's results, and of priors. */
#define COVL_PARAM "parameter"
#define COVL_PRIOR "prior"

/* Reads so many from the stack. What they point to lasts until the present C function returns. */
void covl_to_values(lua_State *L, int first, size_t count, cov_value *values);

void covl_push_value(lua_State *L, const cov_value *value);
void covl_push_param(lua_State *L, const cov_param *param);
void covl_push_kernel(lua_State *L, const cov_kernel *kernel);

/* The string at an index, which must have no zero byte. `what` names it in the message. */
const char *covl_to_text(lua_State *L, int index, const char *what);

#endif
