/* Reading the tables that the Lua library hands to the engine, and writing results back. The
 * library has checked their shape. Text that is read stays valid while its table does. */
#ifndef COVARY_LUA_FIELDS_H
#define COVARY_LUA_FIELDS_H

#include "support/array.h"
#include "support/handles.h"

#include <covary/fit.h>

extern const covl_class covl_kernel_class, covl_model_class;

/* Zeroed memory that lasts until the present C function returns. It takes one slot on the stack. */
void *covl_scratch(lua_State *L, size_t count, size_t size);

/* Each reads a field of the table at an absolute stack index. An absent one gives null or zero. */
const char *covl_text_field(lua_State *L, int table, const char *key);
bool covl_flag_field(lua_State *L, int table, const char *key);
bool covl_number_field(lua_State *L, int table, const char *key, double *number);
size_t covl_size_field(lua_State *L, int table, const char *key);
covl_array *covl_array_field(lua_State *L, int table, const char *key);
void *covl_handle_field(lua_State *L, int table, const char *key, const covl_class *class);
cov_param covl_param_field(lua_State *L, int table, const char *key);

cov_param covl_to_param(lua_State *L, int table);
cov_prior covl_to_prior(lua_State *L, int table);

/* Reads a list, by calling `read` with each entry on top of the stack, which it may add to. The
 * result is scratch, and null if the field is absent. */
typedef void covl_entry_reader(lua_State *L, int entry, void *out);
void *covl_list_field(lua_State *L, int table, const char *key, size_t size,
                      covl_entry_reader *read, size_t *count);

const cov_arg *covl_args_field(lua_State *L, int table, const char *key, size_t *count);
const cov_variable *covl_variables_field(lua_State *L, int table, const char *key);
/* Points are {x = array, variables = list or nil, lonlat = boolean}. */
cov_points covl_points(lua_State *L, int table);
cov_fit_options covl_fit_options(lua_State *L, int table);

/* Each sets a field of the table on top of the stack. Null text and NaN leave it out. */
void covl_set_text(lua_State *L, const char *key, const char *text);
void covl_set_number(lua_State *L, const char *key, double number);
void covl_set_size(lua_State *L, const char *key, size_t size);
void covl_set_flag(lua_State *L, const char *key, bool flag);
/* Gives the numbers of a new vector, to be filled. */
double *covl_set_vector(lua_State *L, const char *key, size_t count);
/* Moves the value on top of the stack to the end of the list below it. */
void covl_append(lua_State *L);

/* The collector cannot see the engine's memory. Call this before holding so much more of it. */
void covl_account(lua_State *L, size_t bytes);

#endif
