#include "kernel/formula/json.h"

#include "formula/formula.h"
#include "kernel/type.h"

#include <string.h>

static const struct {
  const char *key;
  unsigned flag;
} flags[] = {{"min_allowed", COV_MIN_ALLOWED},
             {"max_allowed", COV_MAX_ALLOWED},
             {"setting", COV_SETTING},
             {"integer", COV_INTEGER}};
enum { FLAGS = sizeof flags / sizeof flags[0] };

json_t *param_def_to_json(const cov_param_def *param) {
  json_t *json = json_pack("{ss ss* sf ss}", "name", param->name, "summary", param->summary,
                           "initial", param->initial, "role", cov_role_name(param->role));
  if (isfinite(param->min)) json = json_with(json, "min", json_real(param->min));
  if (isfinite(param->max)) json = json_with(json, "max", json_real(param->max));
  for (size_t i = 0; i < FLAGS; i++)
    if (param->flags & flags[i].flag) json = json_with(json, flags[i].key, json_true());
  /* A default range can overflow, or round to an end of the domain. It is then chosen anew. */
  if (param_def_admits(param, param->search_min) && param_def_admits(param, param->search_max) &&
      param->search_min < param->search_max)
    json = json_with(json, "search", json_pack("[ff]", param->search_min, param->search_max));
  return json;
}

json_t *formula_type_to_json(const cov_type *type) {
  const cov_formula *formula = cov_type_formula(type);
  if (!formula) return NULL;
  const cov_kernel_def *def = cov_type_def(type);
  json_t *params = json_array(), *json = json_pack("{ss}", "name", def->name);
  for (size_t k = 0; k < def->param_count; k++)
    params = json_appended(params, param_def_to_json(&def->params[k]));
  if (def->max_inputs != SIZE_MAX)
    json = json_with(json, "max_inputs", json_integer((json_int_t)def->max_inputs));
  return json_with(json_with(json, "formula", formula_to_json(formula)), "params", params);
}

cov_status param_def_from_json(json_t *json, cov_param_def *param, cov_error *error) {
  const char *role = NULL;
  json_error_t why;
  *param = (cov_param_def){.min = -INFINITY, .max = INFINITY};
  int failed = json_unpack_ex(json, &why, 0, "{ss s?s sF ss s?F s?F s?[FF!]}", "name", &param->name,
                              "summary", &param->summary, "initial", &param->initial, "role", &role,
                              "min", &param->min, "max", &param->max, "search", &param->search_min,
                              &param->search_max);
  for (size_t i = 0; !failed && i < FLAGS; i++) {
    int set = 0;
    failed = json_unpack_ex(json, &why, 0, "{s?b}", flags[i].key, &set);
    if (set) param->flags |= flags[i].flag;
  }
  if (failed)
    return FAIL(error, COV_INVALID, "a parameter of a stored formula is damaged: %s", why.text);
  for (cov_role i = 0; cov_role_name(i); i++)
    if (strcmp(cov_role_name(i), role) == 0) {
      param->role = i;
      return COV_OK;
    }
  return FAIL(error, COV_INVALID, "the parameter '%.70s' has the unknown role '%.40s'", param->name,
              role);
}

cov_status formula_type_from_json(const json_t *json, cov_type **type, cov_error *error) {
  const char *name = json_string_value(json_object_get(json, "name"));
  const json_t *list = json_object_get(json, "params");
  size_t count = json_array_size(list);
  if (!name || !json_is_array(list))
    return FAIL(error, COV_INVALID,
                "a stored formula kernel needs a \"name\" and a list of \"params\"");
  const json_t *most = json_object_get(json, "max_inputs");
  if (most && json_integer_value(most) < 1)
    return FAIL(error, COV_INVALID, "a stored formula kernel has a damaged \"max_inputs\"");
  if (count > COV_FORMULA_MOST_STEPS)
    return FAIL(error, COV_INVALID, "a stored formula kernel has too many parameters: %zu", count);
  SCRATCH(scratch);
  cov_param_def *params = NEW(&scratch, cov_param_def, count);
  if (!params) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++)
    TRY(param_def_from_json(json_array_get(list, k), &params[k], error));
  SCOPED(formula_release) cov_formula *formula = NULL;
  TRY(formula_from_json(json_object_get(json, "formula"), &formula, error));
  return cov_formula_type_new(name, formula, params, count, (size_t)json_integer_value(most), type,
                              error);
}
