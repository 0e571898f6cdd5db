/* A kernel from a formula's text and its parameters' starting values. */
#include "formula/parse.h"
#include "formula/token.h"
#include "kernel/formula/roles.h"
#include "kernel/formula/type.h"
#include "kernel/type.h"

#include <covary/spelling.h>
#include <string.h>

static const char *const HAS_VARIANCE =
    "every kernel has it already, as a factor in front of the formula";

/* The scope's names start with these, and go on with the parameters. */
static const char *const inputs[] = {"r", "dot", "a[1]", "b[1]", "pi"};
enum { INPUTS = sizeof inputs / sizeof *inputs };

static cov_status find(const formula_scope *scope, const char *name, bool is_optional,
                       const char **exact, cov_error *error) {
  bool is_known = formula_input(name, &(source){0});
  for (size_t i = INPUTS; i < scope->count; i++) is_known |= strcmp(scope->names[i], name) == 0;
  *exact = is_known ? name : NULL;
  if (is_known || is_optional) return COV_OK;
  if (strcmp(name, "variance") == 0)
    return FAIL(error, COV_INVALID, "leave 'variance' out: %s", HAS_VARIANCE);
  if (strcmp(name, "e") == 0)
    return FAIL(error, COV_INVALID, "unknown name 'e' (not in params); write e^x as exp(x)");
  if ((*name == 'a' || *name == 'b') && (!name[1] || name[1] == '['))
    return FAIL(error, COV_INVALID, "'%s' is not a coordinate; they are a[1], b[1], a[2] and so on",
                name);
  return FAIL(error, COV_INVALID, "unknown name '%s' (not in params); %s", name,
              cov_spelling_hint(name, scope->names, scope->count).text);
}

static cov_status check_name(const char *name, cov_error *error) {
  if (!name || !is_plain_name(name) || formula_refuses(name))
    return FAIL(error, COV_INVALID,
                "'%s' cannot name a parameter: use letters, digits and underscores, and no Lua "
                "keyword",
                name ? name : "");
  token t = token_read(name, false);
  const char *taken = token_is(t, "variance") ? HAS_VARIANCE
                      : token_is(t, "r")      ? "it is the distance between the points"
                      : token_is(t, "dot")    ? "it is the dot product of the points"
                      : token_is(t, "pi")     ? "it is the number"
                      : token_is_among(t, "dims name ard matrix")
                          ? "kernels have an option of that name"
                          : NULL;
  return taken ? FAIL(error, COV_INVALID, "'%s' cannot be a parameter: %s", name, taken) : COV_OK;
}

/* The ends that the user gave belong to the domain, except a min of 0 below a positive start, which
 * asks for a positive number. */
static cov_status declare(const cov_formula_param *given, cov_role role, cov_param_def *def,
                          cov_error *error) {
  const char *name = given->name;
  double value = given->value, least = value > 0 && role != COV_ROLE_POSITION ? 0 : -INFINITY;
  *def = (cov_param_def){.name = name,
                         .initial = value,
                         .role = role,
                         .min = given->has_min ? given->min : least,
                         .max = given->has_max ? given->max : INFINITY};
  if (given->has_min && (given->min != 0 || value == 0)) def->flags |= COV_MIN_ALLOWED;
  if (given->has_max) def->flags |= COV_MAX_ALLOWED;
  if (!(def->min < def->max))
    return FAIL(error, COV_INVALID, "params.%s needs a min below its max", name);
  if (value < def->min || value > def->max || !isfinite(value))
    return FAIL(error, COV_INVALID,
                "params.%s starts at %.15g, outside its domain from %.15g to %.15g", name, value,
                def->min, def->max);
  if (role == COV_ROLE_SHAPE || role == COV_ROLE_POSITION || (def->min >= 0 && value > 0))
    return COV_OK;
  def->role = COV_ROLE_SHAPE;
  if (!given->has_role) return COV_OK;
  return FAIL(error, COV_INVALID, "params.%s must be positive to have the role '%s'", name,
              cov_role_name(role));
}

cov_status cov_type_define(const char *name, const char *text, const cov_formula_param *params,
                           size_t count, size_t max_inputs, cov_type **type, cov_error *error) {
  if (!text || (count && !params) || count > MOST_TYPE_PARAMS)
    return FAIL(error, COV_INVALID, "a formula kernel needs its text and at most %d parameters",
                MOST_TYPE_PARAMS);
  SCRATCH(scratch);
  const char **names = NEW(&scratch, const char *, INPUTS + count);
  cov_role *roles = NEW(&scratch, cov_role, count);
  cov_param_def *defs = NEW(&scratch, cov_param_def, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < INPUTS; i++) names[i] = inputs[i];
  for (size_t k = 0; k < count; k++) {
    TRY(check_name(params[k].name, error));
    if (params[k].has_role && !cov_role_name(params[k].role))
      return FAIL(error, COV_INVALID, "params.%s has an unknown role", params[k].name);
    names[INPUTS + k] = params[k].name;
  }
  SCOPED(formula_release) cov_formula *formula = NULL;
  TRY(formula_parse(text, &(formula_scope){find, names, INPUTS + count}, &formula, error));
  TRY(roles_infer(formula, params, count, roles, error));
  for (size_t k = 0; k < count; k++) TRY(declare(&params[k], roles[k], &defs[k], error));
  return cov_formula_type_new(name, formula, defs, count, max_inputs, type, error);
}
