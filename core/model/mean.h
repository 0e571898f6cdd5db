/* The mean: a known part, and features whose coefficients are estimated. */
#ifndef COVARY_MODEL_MEAN_H
#define COVARY_MODEL_MEAN_H

#include "kernel/covariance.h"

#include <covary/model.h>

#define NO_COLUMN SIZE_MAX

/* The product of up to two columns, each less its centre; or 1 where a column has a level. */
typedef struct feature {
  const char *name;
  size_t factors[2];
  size_t level;  /* from 1, or 0 */
  size_t output; /* from 1, the one output where it is not zero; or 0 */
} feature;

typedef struct formula_column {
  const cov_formula *formula;
  size_t *arguments, argument_count; /* the columns of its variables */
} formula_column;

typedef struct mean {
  const cov_mean *spec;
  globe globe;
  size_t inputs;
  const cov_variable *outputs; /* the input that tells them apart, or null */
  size_t output_column;
  size_t only;   /* from 1, the one output that has the curve and the terms; or 0 */
  bool has_cuts; /* a likelihood's, which take the place of the constant, or the first output's */
  /* It owns the columns from `known` up to `end`: the known part, then one for each formula. */
  size_t known, end;
  formula_column *formulas;
  size_t *slots;  /* the curve's parameters in the model's list */
  double *values; /* those that the known column was computed with, in the curve's order */

  struct emulator_input *emulated; /* by column of the emulator, if there is one */

  feature *features;
  size_t feature_count;
  feature *taken;    /* those whose coefficients are parameters */
  double *origins;   /* zeros, as their centres */
  bool is_uncentred; /* the others lack a term that would take up the shift of centring */
  /* These depend on the rows. A feature is kept unless it is collinear with those before it. */
  double *centres;
  size_t *kept, rank;
  double log_volume; /* 1/2 log det H'H, for the kept features H */
} mean;

static inline bool mean_has_curve(const cov_mean *spec) {
  return spec->curve.call || spec->emulator;
}

static inline size_t curve_param_count(const cov_mean *spec) {
  return spec->param_count - spec->coefficient_count;
}

/* Whether the curve and the terms are part of a row's mean. */
static inline bool mean_reaches(const mean *m, const points *set, size_t row) {
  return !m->only || column(set, m->output_column)[row] == (double)m->only;
}

/* The column of that name, or an error that says who wanted it. */
cov_status find_column(const cov_model_spec *spec, const char *name, const char *wanted_by,
                       size_t *index, cov_error *error);

cov_status mean_bind(mean *m, const cov_model_spec *spec, const covariance *kernel, params *table,
                     cov_error *error);

/* Fills the mean's columns for the last rows of the set, which have just been loaded. */
cov_status mean_load(const mean *m, points *set, incoming rows, cov_error *error);

/* The known part at the rows from `first` on, for these values of the curve's parameters. Values
 * that are not finite are the caller's to find. */
cov_status mean_known(const mean *m, const points *set, size_t first, const double *values,
                      double *out, cov_error *error);

/* Centres and chooses the features for these rows, and leaves an orthonormal basis in `work`. */
void mean_choose_features(mean *m, const points *x, vectors work);

void mean_evaluate_feature(const mean *m, const feature *f, const points *set, double *out);

/* Moves the features whose coefficients are parameters to `taken`. */
cov_status mean_take_coefficients(mean *m, arena *memory, cov_error *error);
/* Such a parameter, with a value from its prior if it has none. */
cov_param coefficient_start(cov_param given);
/* Adds their terms to the known part. */
void mean_add_coefficients(const mean *m, const points *set, size_t first, const double *values,
                           double *out);

/* Kept feature k at each point. */
void mean_feature(const mean *m, size_t k, const points *set, double *out);

/* How much a unit of the centred feature `from` adds to the coefficient of the plain feature `to`.
 */
double mean_uncentre(const mean *m, const feature *from, const feature *to);

#endif
