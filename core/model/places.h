/* Inducing points that a fit has moved away from the rows. Like the parameters, they are part of a
 * model's state. */
#ifndef COVARY_MODEL_PLACES_H
#define COVARY_MODEL_PLACES_H

#include "model/model.h"

/* Copies the points, which have the kernel's columns and are at most as many as the rank. With
 * none, the solver picks rows again. */
cov_status model_set_places(cov_model *m, const points *places, cov_error *error);

/* Check the arena afterwards. */
points places_copy(const cov_model *m, const points *set, arena *memory);

#endif
