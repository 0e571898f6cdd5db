/* The flat, named list of a model's parameters, in which tied ones stand once. */
#ifndef COVARY_KERNEL_PARAMS_H
#define COVARY_KERNEL_PARAMS_H

#include "base/arena.h"

#include <covary/param.h>
#include <covary/plugin.h>

#define NO_PARAM SIZE_MAX

typedef struct parameter {
  const char *name;
  cov_param spec;    /* what the user said */
  cov_param_def def; /* its domain and role */
  bool implied;      /* a variance held at 1 because its product has another */
  size_t uses;
  bool in_formula;
  const struct derived_param *derived; /* or null; it is `fixed` if all its sources are */
  size_t partner, rank;                /* as sources.h describes, and their place among the pairs */
} parameter;

typedef struct params {
  arena *memory;
  parameter *list;
  double *values;
  size_t count, capacity;
  bool has_derived;
  size_t pair_count;
} params;

extern const cov_param_def variance_def, length_def, angle_def, source_def;

static inline bool is_angle(const cov_param_def *def) { return def->name == angle_def.name; }

/* Whether it has no bounds, prior, name or formula. */
static inline bool param_is_plain(const cov_param *param) {
  return !param->has_min && !param->has_max && !param->prior.kind && !param->name &&
         !param->formula;
}

/* Whether a fit moves it directly. */
static inline bool param_is_fitted(const parameter *param) {
  return !param->spec.fixed && !param->derived;
}

/* Whether it stands only in formulas. */
static inline bool param_is_source(const parameter *param) {
  return param->def.name == source_def.name;
}

/* Whether a start for it has any effect. */
static inline bool param_takes_starts(const parameter *param) {
  return !param->spec.fixed && (!param->derived || param->partner != NO_PARAM);
}

/* The parameter that a fit moves to move this one. */
static inline size_t param_fitted_for(const params *table, size_t index) {
  const parameter *param = &table->list[index];
  return param->derived && param->partner != NO_PARAM ? param->partner : index;
}

/* With its own name, formula and sources. Check the arena afterwards. */
cov_param param_copy(cov_param param, arena *memory);

/* What says again all that is known of a parameter, with its present value, but without a name. */
cov_param param_as_fitted(const params *table, size_t index, arena *memory);
/* The same for the sources of a formula. */
cov_param formula_as_fitted(const params *table, cov_param formula, arena *memory);

/* Checks that a value is in the domain and within the user's bounds. */
cov_status param_check_value(const char *name, const cov_param *spec, const cov_param_def *def,
                             double value, cov_error *error);
cov_status param_check(const char *name, const cov_param *spec, const cov_param_def *def,
                       cov_error *error);

/* Moves a value into the domain and the user's bounds, and an angle that wraps, to 0 up to 180. */
double param_confine(const parameter *param, double value);

/* Adds a parameter under `name`, which it copies, or ties it to the one that has that name. */
cov_status params_add(params *table, const char *name, const cov_param *spec,
                      const cov_param_def *def, size_t *index, cov_error *error);

/* The index, or `count` if there is none. */
size_t params_find(const params *table, const char *name);

#endif
