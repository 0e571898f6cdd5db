#include "kernel/params.h"

#include "base/number.h"
#include "base/vector.h"
#include "kernel/derived.h"
#include "kernel/prior.h"
#include "kernel/substitute.h"
#include "kernel/type.h"

#include <covary/kernel.h>
#include <stdio.h>
#include <string.h>

const cov_param_def variance_def = {
    .name = "variance", .initial = 1, .max = INFINITY, .flags = COV_MIN_ALLOWED};
const cov_param_def length_def = {.name = "length",
                                  .initial = 1,
                                  .max = INFINITY,
                                  .role = COV_ROLE_LENGTH,
                                  .flags = COV_PER_INPUT};
const cov_param_def angle_def = {.name = "angle", .min = -INFINITY, .max = INFINITY};
const cov_param_def source_def = {
    .name = "source", .initial = 1, .min = -INFINITY, .max = INFINITY};

static cov_status outside_domain(const char *name, const cov_param_def *def, double value,
                                 cov_error *error) {
  if (!isfinite(value))
    return FAIL(error, COV_INVALID, "%s must be a finite number, but is %s", name,
                not_finite_name(value));
  char lower[64] = "", upper[64] = "";
  if (isfinite(def->min))
    snprintf(lower, sizeof lower, "%s %.15g", def->flags & COV_MIN_ALLOWED ? "at least" : "above",
             def->min);
  if (def->min == 0 && !(def->flags & COV_MIN_ALLOWED)) snprintf(lower, sizeof lower, "positive");
  if (isfinite(def->max))
    snprintf(upper, sizeof upper, "%s%s %.15g", *lower ? " and " : "",
             def->flags & COV_MAX_ALLOWED ? "at most" : "below", def->max);
  return FAIL(error, COV_INVALID, "%s must be %s%s%s, not %s", name,
              def->flags & COV_INTEGER ? "a whole number, " : "", lower, upper,
              number_exact(value).text);
}

cov_status param_check_value(const char *name, const cov_param *spec, const cov_param_def *def,
                             double value, cov_error *error) {
  if (!param_def_admits(def, value)) return outside_domain(name, def, value, error);
  if (prior_has_ends(spec->prior) && (value < spec->prior.a || value > spec->prior.b))
    return FAIL(error, COV_INVALID, "%s is %s, outside its prior, which runs from %.15g to %.15g",
                name, number_exact(value).text, spec->prior.a, spec->prior.b);
  if (spec->has_min && value < spec->min)
    return FAIL(error, COV_INVALID, "%s is %s, below its min of %s", name, number_exact(value).text,
                number_exact(spec->min).text);
  if (spec->has_max && value > spec->max)
    return FAIL(error, COV_INVALID, "%s is %s, above its max of %s", name, number_exact(value).text,
                number_exact(spec->max).text);
  return COV_OK;
}

static cov_status check_derived(const char *name, const cov_param *spec, cov_error *error) {
  cov_param rest = *spec;
  rest.formula = NULL;
  if (rest.has_value || rest.fixed || !param_is_plain(&rest))
    return FAIL(error, COV_INVALID,
                "%s is a formula, so give values, bounds and priors to the parameters in it", name);
  if (spec->source_count > COV_MOST_PARAMS || (spec->source_count && !spec->sources))
    return FAIL(error, COV_INVALID, "%s needs a list of at most %d sources", name, COV_MOST_PARAMS);
  for (size_t i = 0; i < spec->source_count; i++) {
    const cov_param *source = &spec->sources[i];
    if (!source->name || source->formula)
      return FAIL(error, COV_INVALID, "each source of %s needs a name, and no formula", name);
    TRY(param_check(source->name, source, &source_def, error));
  }
  return COV_OK;
}

cov_status param_check(const char *name, const cov_param *spec, const cov_param_def *def,
                       cov_error *error) {
  if (spec->formula && !(def->flags & COV_SETTING)) return check_derived(name, spec, error);
  if ((spec->has_min && !isfinite(spec->min)) || (spec->has_max && !isfinite(spec->max)))
    return FAIL(error, COV_INVALID, "a bound of %s is not finite; leave it out for none", name);
  if (spec->has_min && spec->has_max && spec->min > spec->max)
    return FAIL(error, COV_INVALID, "the min of %s, %.15g, is above its max, %.15g", name,
                spec->min, spec->max);
  if (spec->has_min && spec->min >= def->max && !param_def_admits(def, spec->min))
    return outside_domain(name, def, spec->min, error);
  if (spec->has_max && spec->max <= def->min && !param_def_admits(def, spec->max))
    return outside_domain(name, def, spec->max, error);
  if (spec->name && !*spec->name) return FAIL(error, COV_INVALID, "%s has an empty name", name);
  if (def->flags & COV_SETTING && (!spec->has_value || !param_is_plain(spec)))
    return FAIL(error, COV_INVALID, "%s is a setting and is never fitted: give a plain number",
                name);
  if (spec->fixed && !spec->has_value)
    return FAIL(error, COV_INVALID, "%s is fixed, so it needs a value", name);
  TRY(prior_check(spec->prior, name, error));
  double low = spec->has_min ? spec->min : def->min, high = spec->has_max ? spec->max : def->max;
  if (prior_has_ends(spec->prior) &&
      (spec->prior.a >= fmin(high, def->max) || spec->prior.b <= fmax(low, def->min)) &&
      !(low == high && low >= spec->prior.a && low <= spec->prior.b))
    return FAIL(error, COV_INVALID, "the prior of %s, from %.15g to %.15g, lies outside its bounds",
                name, spec->prior.a, spec->prior.b);
  return spec->has_value ? param_check_value(name, spec, def, spec->value, error) : COV_OK;
}

/* Whether it is an angle that wraps around, as nothing tells one half turn from the next. */
static bool param_wraps(const parameter *param) {
  const cov_param *spec = &param->spec;
  return is_angle(&param->def) && !param->in_formula && !spec->has_min && !spec->has_max &&
         !spec->prior.kind;
}

double param_confine(const parameter *param, double value) {
  const cov_param_def *def = &param->def;
  if (param_wraps(param)) value -= 180 * floor(value / 180);
  double low = param->spec.has_min ? fmax(param->spec.min, def->min) : def->min;
  double high = param->spec.has_max ? fmin(param->spec.max, def->max) : def->max;
  value = clamp(value, low, high);
  if (param_def_admits(def, value)) return value;
  /* The value is on an open end of the domain, or is not a number. */
  if (isfinite(low) && isfinite(high)) return (low + high) / 2;
  return clamp(def->initial, low, high);
}

/* Narrows a domain to the part that it shares with another. */
static void intersect(cov_param_def *def, const cov_param_def *other) {
  if (other->min > def->min) def->flags |= COV_MIN_ALLOWED;
  if (other->min >= def->min) def->flags &= other->flags | ~(unsigned)COV_MIN_ALLOWED;
  if (other->max < def->max) def->flags |= COV_MAX_ALLOWED;
  if (other->max <= def->max) def->flags &= other->flags | ~(unsigned)COV_MAX_ALLOWED;
  def->min = fmax(def->min, other->min);
  def->max = fmin(def->max, other->max);
}

static cov_status tie(parameter *param, const cov_param *more, const cov_param_def *def,
                      cov_error *error) {
  cov_param *spec = &param->spec;
  if (param->derived || more->formula)
    return FAIL(error, COV_INVALID, "'%s' is a formula, so no other parameter can have that name",
                param->name);
  if (spec->has_value && more->has_value && spec->value != more->value)
    return FAIL(error, COV_INVALID, "the tied parameter '%s' is given two values, %.15g and %.15g",
                param->name, spec->value, more->value);
  if (spec->prior.kind && more->prior.kind &&
      (spec->prior.kind != more->prior.kind || spec->prior.a != more->prior.a ||
       spec->prior.b != more->prior.b))
    return FAIL(error, COV_INVALID, "the tied parameter '%s' is given two priors", param->name);
  if (more->has_value) spec->value = more->value;
  if (more->has_min && !(spec->has_min && spec->min > more->min)) spec->min = more->min;
  if (more->has_max && !(spec->has_max && spec->max < more->max)) spec->max = more->max;
  if (more->prior.kind) spec->prior = more->prior;
  spec->has_value |= more->has_value;
  spec->has_min |= more->has_min;
  spec->has_max |= more->has_max;
  spec->fixed |= more->fixed;
  if (def == &source_def) return COV_OK;
  if (param_is_source(param)) param->def = *def;
  if (is_angle(&param->def) != is_angle(def))
    return FAIL(error, COV_INVALID, "'%s' ties an angle to something that is not one", param->name);
  intersect(&param->def, def);
  if (!(param->def.min < param->def.max))
    return FAIL(error, COV_INVALID, "no value suits every use of the tied parameter '%s'",
                param->name);
  return COV_OK;
}

static cov_status append(params *table, parameter param, cov_error *error) {
  if (table->count == COV_MOST_PARAMS)
    return FAIL(error, COV_INVALID, "a model can have at most %d parameters", COV_MOST_PARAMS);
  if (table->count == table->capacity) {
    size_t capacity = 2 * table->capacity + 8;
    parameter *list = NEW(table->memory, parameter, capacity);
    double *values = NUMBERS(table->memory, capacity);
    if (!list || !values) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < table->count; i++) {
      list[i] = table->list[i];
      values[i] = table->values[i];
    }
    table->list = list;
    table->values = values;
    table->capacity = capacity;
  }
  param.name = arena_string(table->memory, param.name);
  param.spec.name = NULL;
  param.spec = param_copy(param.spec, table->memory);
  if (table->memory->failed) return OUT_OF_MEMORY(error);
  param.partner = NO_PARAM;
  table->has_derived |= param.derived != NULL;
  table->list[table->count++] = param;
  return COV_OK;
}

/* A prior's ends become bounds, so that whatever keeps to bounds keeps to the prior too. */
static void bound_by_prior(cov_param *spec) {
  if (!prior_has_ends(spec->prior)) return;
  spec->min = spec->has_min ? fmax(spec->min, spec->prior.a) : spec->prior.a;
  spec->max = spec->has_max ? fmin(spec->max, spec->prior.b) : spec->prior.b;
  spec->has_min = spec->has_max = true;
}

cov_status params_add(params *table, const char *name, const cov_param *spec,
                      const cov_param_def *def, size_t *index, cov_error *error) {
  if (!name) return OUT_OF_MEMORY(error);
  derived_param *derived = NULL;
  if (spec->formula) {
    TRY(param_check(name, spec, def, error));
    TRY(derived_new(table, name, spec, &derived, error));
  }
  *index = params_find(table, name);
  if (*index < table->count)
    TRY(tie(&table->list[*index], spec, def, error));
  else
    TRY(append(table, (parameter){.name = name, .spec = *spec, .def = *def, .derived = derived},
               error));
  parameter *param = &table->list[*index];
  param->uses++;
  param->in_formula |= def == &source_def;
  TRY(param_check(name, &param->spec, &param->def, error));
  bound_by_prior(&param->spec);
  table->values[*index] =
      param->spec.has_value ? param->spec.value : param_confine(param, param->def.initial);
  return COV_OK;
}

size_t params_find(const params *table, const char *name) {
  size_t i = 0;
  while (i < table->count && strcmp(table->list[i].name, name) != 0) i++;
  return i;
}

cov_param param_copy(cov_param param, arena *memory) {
  param.name = arena_string(memory, param.name);
  param.formula = arena_string(memory, param.formula);
  cov_param *sources =
      arena_copy(memory, param.formula ? param.sources : NULL, param.source_count, sizeof *sources);
  param.sources = sources;
  if (!sources) param.source_count = 0;
  for (size_t i = 0; i < param.source_count; i++)
    sources[i].name = arena_string(memory, sources[i].name);
  return param;
}

cov_param formula_as_fitted(const params *table, cov_param formula, arena *memory) {
  cov_param *sources = NEW(memory, cov_param, formula.source_count);
  size_t count = 0;
  for (size_t i = 0; sources && i < formula.source_count; i++) {
    const char *name = formula.sources[i].name;
    if (param_source(&formula, name) != &formula.sources[i]) continue;
    sources[count] = param_as_fitted(table, params_find(table, name), memory);
    sources[count++].name = name;
  }
  return (cov_param){.formula = formula.formula, .sources = sources, .source_count = count};
}

cov_param param_as_fitted(const params *table, size_t index, arena *memory) {
  cov_param spec = table->list[index].spec;
  if (table->list[index].derived) return formula_as_fitted(table, spec, memory);
  spec.value = table->values[index];
  spec.has_value = true;
  return spec;
}
