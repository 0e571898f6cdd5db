/* What a fit maximises, as a function of coordinates in which all parameters look alike. */
#ifndef COVARY_FIT_OBJECTIVE_H
#define COVARY_FIT_OBJECTIVE_H

#include "model/start/data_scales.h"

#include <covary/fit.h>

/* value = origin + unit * exp(u) for a parameter with a lower end, else origin + unit * u. */
typedef struct coordinate {
  size_t param;
  bool logarithmic;
  double origin, unit;
  double low, high; /* of u */
  bool relative;    /* a variance, measured against the held one */
  bool two_sided;   /* a correlation: origin + unit * tanh(u) */
} coordinate;

typedef struct space {
  cov_method method;
  coordinate *coordinates;
  size_t size;
  /* The profile likelihood: where multiplying some variances by s multiplies A by s, the best s has
   * a closed form. One of them is then held, and `scaled` marks them all; otherwise `held` is
   * NO_PARAM. */
  size_t held;
  double held_value;
  bool *scaled;
} space;

/* With `profile`, the overall scale is profiled out if there is one. The limits include `start`. */
cov_status space_new(space *sp, const data_scales *s, cov_method method, bool profile,
                     const double *start, arena *memory, cov_error *error);

/* The nearest point within the limits. */
void space_point(const space *sp, const double *values, double *u);

/* A rotated kernel is the same with its two lengths swapped and a right angle added. Unless the
 * user has constrained one of those three, this puts the longer length first. */
void space_orient(const space *sp, const cov_model *m, double *u);

/* One model, with the workspace to evaluate its objective. */
typedef struct objective {
  const space *space;
  cov_model *model;
  double *values, *gradient; /* by parameter */
  double scale;              /* the best s at the last point */
  size_t evaluations;
  const struct checkpoint *checkpoint; /* to tell of each better point, or null */
  cov_error declined; /* why the solver that was asked for last declined a point, if it has */
  double slack;       /* the error that approximate inference may leave in the value */
} objective;

objective objective_new(const space *sp, cov_model *m, arena *memory);

/* The value at u. COV_NOT_DEFINITE and COV_INVALID mean that there is none. */
cov_status objective_value(objective *f, const double *u, double *value, cov_error *error);

/* These two are at the last point. Taking the curvature first saves a factorisation. */
cov_status objective_gradient(objective *f, double *gradient, cov_error *error);
/* The average information matrix: positive semi-definite, and near the negative Hessian wherever
 * the model suits the data. It costs a small part of a gradient. */
cov_status objective_curvature(objective *f, double *matrix, cov_error *error);

/* The parameters that u stands for, at overall scale s. Those that are not free are left alone. */
void space_values(const space *sp, const params *table, const double *u, double scale,
                  double *values);

/* d value / d u */
static inline double coordinate_slope(const coordinate *c, double value) {
  if (c->two_sided) return (c->unit - (value - c->origin)) * (1 + (value - c->origin) / c->unit);
  return c->logarithmic ? value - c->origin : c->unit;
}

#endif
