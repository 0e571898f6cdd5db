/* Formulas as data, for model files. Every later release must read what this one writes.
 *
 * A formula:  {"text": "exp(-r / length)",
 *              "steps": [["variable", "r"], ["negate", 0], ["variable", "length"],
 *                        ["divide", 1, 2], ["exp", 3]]}
 * A step is an operation's name from <covary/formula.h>, then the positions of its arguments among
 * the earlier steps, from 0; or ["number", 2.5]; or ["variable", NAME]. The last step is the
 * result. The text is only shown, and never parsed.
 *
 * A kernel:   {"name": "decay", "formula": FORMULA,
 *              "params": [{"name": "length", "initial": 1.0, "role": "length", "min": 0.0}]}
 * A role is the end of its cov_role's name, in lower case. A missing "min" or "max" is infinite.
 * "min_allowed", "max_allowed", "setting" and "integer" are present where true. "summary" and
 * "search": [LOW, HIGH] are optional, as is the kernel's "max_inputs". Other keys are ignored.
 *
 * Numbers are exact when dumped at Jansson's default precision, 17 digits. */
#ifndef COVARY_FORMULA_JSON_H
#define COVARY_FORMULA_JSON_H

#include <covary/formula.h>
#include <jansson.h>

/* Null if memory ran out, or a text is not UTF-8. */
json_t *formula_to_json(const cov_formula *formula);
cov_status formula_from_json(const json_t *json, cov_formula **formula, cov_error *error);

/* Null also if the type is not a formula kernel, which cov_type_formula tells. */
json_t *formula_type_to_json(const cov_type *type);
cov_status formula_type_from_json(const json_t *json, cov_type **type, cov_error *error);

#endif
