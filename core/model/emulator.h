/* An emulator within a model of observations: its prediction is part of the mean, and its doubt is
 * part of the covariance, where it takes the place of a known noise covariance. */
#ifndef COVARY_MODEL_EMULATOR_H
#define COVARY_MODEL_EMULATOR_H

#include "model/model.h"

/* Where one of the emulator's columns comes from. */
typedef struct emulator_input {
  size_t column;  /* the model's; or NO_COLUMN */
  size_t param;   /* otherwise, among the mean's */
  double *levels; /* the emulator's number for each of the column's levels; or null */
} emulator_input;

typedef struct emulator_name {
  char text[24];
} emulator_name;

typedef struct input_range {
  double low, high;
} input_range;

/* Of one of the emulator's columns, over its runs. */
input_range emulator_range(const cov_model *emulator, size_t index);

/* The name of an emulator's column, in `room` if it has none of its own. */
const char *emulator_input_name(const cov_model *emulator, size_t index, emulator_name *room);

/* The observations' column for one of the emulator's, or NO_COLUMN. */
size_t emulator_find_column(const cov_model *emulator, size_t index, const cov_model_spec *spec);

cov_status emulator_bind(mean *m, const cov_model_spec *spec, arena *memory, cov_error *error);

/* Writes the emulator's points for some rows and these values of the mean's parameters. */
void emulator_points(const mean *m, const points *set, const double *values, double *x);

/* Adds its prediction to the known part, as mean_known does. */
cov_status emulator_add_mean(const mean *m, const points *set, size_t first, const double *values,
                             double *out, cov_error *error);

/* Its covariance among the model's rows. */
cov_status emulator_covariance(const cov_model *m, const double *values, double *cov,
                               cov_error *error);

/* Adds the derivatives by the unknown inputs. Needs the factor and the weights. */
cov_status emulator_add_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                                 cov_error *error);

/* As a solver's `cross`, with the emulator as a further term. Its own variance at each point goes
 * to `variances`, and its covariance is added to the request's `posterior`. */
cov_status emulator_cross(const cov_model *m, const cross_request *request, double *variances,
                          cov_error *error);

#endif
