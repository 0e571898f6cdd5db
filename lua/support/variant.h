/* The Student-t process, transforms and noise that varies, to and from Lua tables. */
#ifndef COVARY_LUA_VARIANT_H
#define COVARY_LUA_VARIANT_H

#include "support/fields.h"

/* Reads the table's field `variant`: {df =, transform =, power =, reference =, noise_kernel =}. */
void covl_read_variant(lua_State *L, int table, cov_model_spec *spec);
/* Sets `student`, `transform`, `reference` and `noise_kernel` in the table on top of the stack. */
void covl_set_variant(lua_State *L, const cov_model_spec *spec);

#endif
