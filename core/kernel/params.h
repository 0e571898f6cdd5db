/* The flat, named list of a model's parameters, in which tied ones stand once. */
#ifndef COVARY_KERNEL_PARAMS_H
#define COVARY_KERNEL_PARAMS_H

#include "base/arena.h"

#include <covary/param.h>
#include <covary/plugin.h>

typedef struct parameter {
  const char *name;
  cov_param spec;    /* what the user said */
  cov_param_def def; /* its domain and role */
  bool implied;      /* a variance held at 1 because its product has another */
  size_t uses;
} parameter;

typedef struct params {
  arena *memory;
  parameter *list;
  double *values;
  size_t count, capacity;
} params;

extern const cov_param_def variance_def, length_def, angle_def;

static inline bool is_angle(const cov_param_def *def) { return def->name == angle_def.name; }

/* Whether it has no bounds, prior or name. */
static inline bool param_is_plain(const cov_param *param) {
  return !param->has_min && !param->has_max && !param->prior.kind && !param->name;
}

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
