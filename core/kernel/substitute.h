/* Formulas of parameters, built by putting parameters, numbers or other formulas in for names. */
#ifndef COVARY_KERNEL_SUBSTITUTE_H
#define COVARY_KERNEL_SUBSTITUTE_H

#include "base/arena.h"

#include <covary/param.h>

/* Each meaning replaces its name in the text: a named parameter by its own name, a formula by its
 * text, and a fixed value without a name by that number. Other names stay. The result is in the
 * arena, but may point to the meanings' names. */
cov_status param_substitute(const char *text, const cov_arg *meanings, size_t count, arena *memory,
                            cov_param *out, cov_error *error);

/* The variables of a formula, each once. */
cov_status formula_list_variables(const char *text, arena *memory, const char ***names,
                                  size_t *count, cov_error *error);

/* The name as a formula spells it, in quotes if it needs them. Null if no quotes can hold it. */
const char *name_in_formula(const char *name, arena *memory);

/* The first of a formula's sources that has the name, or null. */
const cov_param *param_source(const cov_param *derived, const char *name);

#endif
