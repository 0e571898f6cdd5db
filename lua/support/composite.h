/* Classes and experts in the tables that describe a model. */
#ifndef COVARY_LUA_COMPOSITE_H
#define COVARY_LUA_COMPOSITE_H

#include "support/fields.h"

#include <covary/composite.h>
#include <covary/zeros.h>

/* Pushes a new model, of the kind that the table asks for: by `likelihood.classes`, or by
 * `experts` = {kernels =, quadratic =}. */
void covl_push_new_model(lua_State *L, int table, const cov_model_spec *spec,
                         const cov_hurdle_spec *hurdle);

/* Sets the same fields in the table on top of the stack, which has its `likelihood` already, and
 * `composite`: "classes", "experts" or nil. */
void covl_set_composite(lua_State *L, const cov_model *model);

size_t covl_class_count(const cov_model *model);

#endif
