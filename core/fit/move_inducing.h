/* Moving the inducing points, together with the parameters, to raise the variational bound. */
#ifndef COVARY_FIT_MOVE_INDUCING_H
#define COVARY_FIT_MOVE_INDUCING_H

#include "fit/maximise.h"
#include "kernel/point_gradient.h"

/* What each of the kernel's columns may do, at the present parameters. */
void find_movable_ranges(const cov_model *m, movable_range *columns);

/* As objective_gradient, for a model with places. `slopes` gets, by column and then by place, the
 * slopes along the columns that may move. */
cov_status inducing_gradient(objective *f, const movable_range *columns, double *gradient,
                             vectors slopes, cov_error *error);

/* Gives up the model's places if rows picked afresh do better at this point. */
cov_status review_inducing(objective *f, optimum *at, cov_error *error);

/* Leaves the best parameters at `at` and the best places in the model, even when it fails or is
 * cancelled. Where there is little to gain, nothing moves. */
cov_status move_inducing(objective *f, optimum *at, cov_error *error);

#endif
