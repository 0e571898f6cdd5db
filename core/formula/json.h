/* Formulas as data, for model files. Every later release must read what this one writes.
 *
 * A formula:  {"text": "exp(-r / length)",
 *              "steps": [["variable", "r"], ["negate", 0], ["variable", "length"],
 *                        ["divide", 1, 2], ["exp", 3]]}
 * A step is an operation's name from <covary/formula.h>, then the positions of its arguments among
 * the earlier steps, from 0; or ["number", 2.5]; or ["variable", NAME]. The last step is the
 * result. The text is only shown, and never parsed.
 *
 * Numbers are exact when dumped at Jansson's default precision, 17 digits. */
#ifndef COVARY_FORMULA_JSON_H
#define COVARY_FORMULA_JSON_H

#include <covary/formula.h>
#include <jansson.h>

/* Null if memory ran out, or a text is not UTF-8. */
json_t *formula_to_json(const cov_formula *formula);
cov_status formula_from_json(const json_t *json, cov_formula **formula, cov_error *error);

/* Takes both, and gives the list, or null if either is null. */
static inline json_t *json_appended(json_t *list, json_t *item) {
  if (json_array_append_new(list, item) == 0) return list;
  json_decref(list);
  return NULL;
}

static inline json_t *json_with(json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) == 0) return object;
  json_decref(object);
  return NULL;
}

#endif
