/* Formula kernels as data, for model files. Every later release must read what this one writes.
 *
 * A kernel:   {"name": "decay", "formula": FORMULA,
 *              "params": [{"name": "length", "initial": 1.0, "role": "length", "min": 0.0}]}
 * A role is the end of its cov_role's name, in lower case. A missing "min" or "max" is infinite.
 * "min_allowed", "max_allowed", "setting" and "integer" are present where true. "summary" and
 * "search": [LOW, HIGH] are optional, as is the kernel's "max_inputs". Other keys are ignored. */
#ifndef COVARY_KERNEL_FORMULA_JSON_H
#define COVARY_KERNEL_FORMULA_JSON_H

#include "formula/json.h"

#include <covary/library.h>

/* Null if memory ran out, or the type is not a formula kernel, which cov_type_formula tells. */
json_t *formula_type_to_json(const cov_type *type);
cov_status formula_type_from_json(const json_t *json, cov_type **type, cov_error *error);

/* One of the "params". What is read lasts as long as the JSON. */
json_t *param_def_to_json(const cov_param_def *param);
cov_status param_def_from_json(json_t *json, cov_param_def *param, cov_error *error);

#endif
