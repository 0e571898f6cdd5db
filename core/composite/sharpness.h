/* Calibrating the probabilities of several classes.
 *
 * Each class's model leaves a little probability where it has seen none of its own rows, not
 * knowing that another class accounts for them. Among many classes those add up. So the
 * probabilities are raised to a power before they are shared out, as in temperature scaling (Guo
 * and others, 2017). */
#ifndef COVARY_COMPOSITE_SHARPNESS_H
#define COVARY_COMPOSITE_SHARPNESS_H

#include <covary/model.h>

static const double LEAST_SHARPNESS = 0.5, MOST_SHARPNESS = 4;

/* The power with which the parts of this model best predict each row from the others. */
cov_status find_sharpness(const cov_model *m, double *sharpness, cov_error *error);

#endif
