/* The Student-t process, transforms and noise that varies, to and from Lua tables. */
#ifndef COVARY_LUA_RESPONSE_H
#define COVARY_LUA_RESPONSE_H

#include "support/fields.h"

/* Reads the table's field `response`: {df =, transform =, power =, reference =, noise_kernel =}. */
void covl_read_response(lua_State *L, int table, cov_model_spec *spec);
/* Sets `student`, `transform`, `reference` and `noise_kernel` in the table on top of the stack. */
void covl_set_response(lua_State *L, const cov_model_spec *spec);

#endif
