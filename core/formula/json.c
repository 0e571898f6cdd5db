#include "formula/json.h"

#include "formula/formula.h"

#include <string.h>

/* ---- Writing ---- */

static json_t *step_to_json(const cov_formula *formula, const formula_step *step) {
  json_t *list = json_pack("[s]", operation_name(step->op));
  if (step->op == OP_NUMBER) return json_appended(list, json_real(step->number));
  if (step->op == OP_VARIABLE)
    return json_appended(list, json_string(formula->variables[step->in[0]]));
  for (size_t k = 0; k < operation_arity(step->op); k++)
    list = json_appended(list, json_integer((json_int_t)step->in[k]));
  return list;
}

json_t *formula_to_json(const cov_formula *formula) {
  json_t *steps = json_array();
  for (size_t i = 0; i < formula->step_count; i++)
    steps = json_appended(steps, step_to_json(formula, &formula->steps[i]));
  return json_with(json_pack("{ss}", "text", formula->text), "steps", steps);
}

/* ---- Reading ---- */

/* cov_formula_new checks the operation, and the number and order of its arguments. */
static bool read_step(const json_t *json, cov_step *step) {
  const json_t *first = json_array_get(json, 1);
  step->operation = json_string_value(json_array_get(json, 0));
  if (!step->operation) return false;
  if (strcmp(step->operation, "number") == 0) {
    step->number = json_number_value(first);
    return json_array_size(json) == 2 && json_is_number(first);
  }
  if (strcmp(step->operation, "variable") == 0) {
    step->variable = json_string_value(first);
    return json_array_size(json) == 2 && step->variable;
  }
  step->argument_count = json_array_size(json) - 1;
  for (size_t k = 0; k < step->argument_count && k < 2; k++) {
    const json_t *argument = json_array_get(json, 1 + k);
    if (!json_is_integer(argument)) return false;
    step->arguments[k] = (size_t)json_integer_value(argument);
  }
  return true;
}

cov_status formula_from_json(const json_t *json, cov_formula **formula, cov_error *error) {
  const char *text = json_string_value(json_object_get(json, "text"));
  const json_t *list = json_object_get(json, "steps");
  if (!text || !json_is_array(list))
    return FAIL(error, COV_INVALID, "a stored formula needs its \"text\" and a list of \"steps\"");
  size_t count = json_array_size(list);
  TRY(formula_check_size(count, error));
  SCRATCH(scratch);
  cov_step *steps = NEW(&scratch, cov_step, count);
  if (!steps) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++)
    if (!read_step(json_array_get(list, i), &steps[i]))
      return FAIL(error, COV_INVALID, "step %zu of the formula is damaged", i);
  return cov_formula_new(text, steps, count, formula, error);
}
