/* Formulas as Lua values. */
#ifndef COVARY_LUA_FORMULA_H
#define COVARY_LUA_FORMULA_H

#include "support/handles.h"

#include <covary/formula.h>

/* Holds a cov_formula. */
extern const covl_class covl_formula_class;

#endif
