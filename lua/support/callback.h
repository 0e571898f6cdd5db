/* Lua code that the engine calls: functions of a point, and the progress monitor. */
#ifndef COVARY_LUA_CALLBACK_H
#define COVARY_LUA_CALLBACK_H

#include "support/fields.h"

/* callback(f, names): wraps f(x), or with a list of names, f(x, p). The Lua library keeps the
 * result alive for as long as a kernel or model holds it. */
int covl_new_callback(lua_State *L);

/* Pushes a callback that runs no Lua, for a host that has functions of its own. */
void covl_push_function(lua_State *L, cov_function function);

/* The callback at a stack index. Nil gives a null function. */
cov_function covl_to_function(lua_State *L, int index);

/* As lua_pcall, but on the main thread, since Ctrl-C sets its hook there and on no coroutine. */
int covl_pcall_on_main(lua_State *L, int arguments, int results);

/* on_progress(f): names the Lua function that is told of each step of the engine's work. */
int covl_on_progress(lua_State *L);

/* Adds functions whose first argument is a model to the table on top of the stack. While one runs,
 * progress is shown, Ctrl-C cancels the work, and the model's own callbacks cannot use the model.
 */
void covl_set_model_functions(lua_State *L, const luaL_Reg *functions);

#endif
