/* Moving the inducing points, together with the parameters, to raise the variational bound. */
#ifndef COVARY_FIT_MOVE_INDUCING_H
#define COVARY_FIT_MOVE_INDUCING_H

#include "fit/maximise.h"
#include "kernel/point_gradient.h"

/* How far the points may move along each of the kernel's columns, at the present parameters. */
void find_movable_ranges(const cov_model *m, movable_range *columns);

/* As objective_gradient, for a model with its own inducing points. `slopes` gets, by column and
 * then by point, the slopes along the columns that may move. */
cov_status inducing_gradient(objective *f, const movable_range *columns, double *gradient,
                             vectors slopes, cov_error *error);

/* Gives up the moved inducing points if rows picked afresh do better at these parameters. */
cov_status review_inducing(objective *f, optimum *at, cov_error *error);

/* Leaves the best parameters at `at` and the best inducing points in the model, even when it fails
 * or is cancelled. Where there is little to gain, nothing moves. */
cov_status move_inducing(objective *f, optimum *at, cov_error *error);

#endif
