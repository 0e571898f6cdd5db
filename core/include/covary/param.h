/* What the caller says about one parameter. */
#ifndef COVARY_PARAM_H
#define COVARY_PARAM_H

#include <covary/status.h>

typedef enum cov_prior_kind {
  COV_NO_PRIOR,
  COV_NORMAL,      /* a = mean, b = standard deviation */
  COV_LOGNORMAL,   /* a and b are those of the parameter's logarithm */
  COV_GAMMA,       /* a = shape, b = rate */
  COV_HALF_CAUCHY, /* a = scale */
  COV_UNIFORM,     /* from a to b, which also bound the parameter */
  COV_LOGUNIFORM   /* the same, but uniform in the parameter's logarithm */
} cov_prior_kind;

/* A density over the parameter, in its own units. */
typedef struct cov_prior {
  cov_prior_kind kind;
  double a, b;
} cov_prior;

/* All zero means: start from the data, and fit it. */
typedef struct cov_param {
  double value, min, max;
  bool has_value, has_min, has_max;
  bool fixed;
  cov_prior prior;
  const char *name; /* parameters with one name are one parameter */
  /* A derived parameter has only these: a formula, such as "P / 2", and the named parameters that
   * it uses, none of which is derived itself. Those are what a fit moves. */
  const char *formula;
  const struct cov_param *sources;
  size_t source_count;
} cov_param;

#define COV_VALUE(v)                                                                               \
  { .value = (v), .has_value = true }
#define COV_FIXED(v)                                                                               \
  { .value = (v), .has_value = true, .fixed = true }

/* A parameter or setting by name: one for all inputs, or with `list`, one for each. */
typedef struct cov_arg {
  const char *name;
  cov_param param;
  const cov_param *list;
  size_t count;
} cov_arg;

/* A parameter's value, or its formula's at those of its sources. One that is left out counts as 1.
 */
COV_API cov_status cov_param_value(cov_param param, double *value, cov_error *error);

/* The name of a kind of prior as kernel text spells it, or null past the last kind. */
COV_API const char *cov_prior_name(cov_prior_kind kind);
/* The name of a prior's a or b, by index; or null if it has no such argument. */
COV_API const char *cov_prior_argument(cov_prior_kind kind, size_t index);

#endif
