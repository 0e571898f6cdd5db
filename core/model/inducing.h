/* Inducing points that a fit has moved away from the rows. Like the parameters, they are part of a
 * model's state. */
#ifndef COVARY_MODEL_INDUCING_H
#define COVARY_MODEL_INDUCING_H

#include "model/model.h"

/* Copies the points, which have the kernel's columns and are at most as many as the rank. With
 * none, the solver picks rows again. */
cov_status model_set_inducing(cov_model *m, const points *inducing, cov_error *error);

/* Check the arena afterwards. */
points inducing_copy(const cov_model *m, const points *set, arena *memory);

#endif
