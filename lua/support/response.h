/* The Student-t process, transforms and noise that varies, to and from Lua tables. */
#ifndef COVARY_LUA_RESPONSE_H
#define COVARY_LUA_RESPONSE_H

#include "support/fields.h"

#include <covary/validate.h>

/* Reads the table's field `response`: {df =, transform =, power =, reference =, noise_kernel =}. */
void covl_read_response(lua_State *L, int table, cov_model_spec *spec);
/* Sets `student`, `transform`, `reference` and `noise_kernel` in the table on top of the stack. */
void covl_set_response(lua_State *L, const cov_model_spec *spec);

/* Adds to the table on top of the stack what held-out rows need where predictions are not normal.
 */
void covl_extend_held_out(lua_State *L, const cov_model *model, cov_held_out *out);
/* Sets `log_density`, `crps` and `z` in the table on top of the stack. */
void covl_set_verdicts(lua_State *L, const cov_verdict *verdicts, size_t count);

#endif
