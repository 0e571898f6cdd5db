/* Moving the inducing points, together with the parameters, to raise the variational bound. */
#ifndef COVARY_FIT_PLACING_H
#define COVARY_FIT_PLACING_H

#include "fit/maximise.h"
#include "kernel/pull.h"

/* What each of the kernel's columns may do, at the present parameters. */
void find_freedoms(const cov_model *m, freedom *columns);

/* As objective_gradient, for a model with places. `slopes` gets, by column and then by place, the
 * slopes along the columns that may move. */
cov_status placing_gradient(objective *f, const freedom *columns, double *gradient, vectors slopes,
                            cov_error *error);

/* Gives up the model's places if rows picked afresh do better at this point. */
cov_status review_places(objective *f, optimum *at, cov_error *error);

/* Leaves the best parameters at `at` and the best places in the model, even when it fails or is
 * cancelled. Where there is little to gain, nothing moves. */
cov_status move_places(objective *f, optimum *at, cov_error *error);

#endif
