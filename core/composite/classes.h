/* What the loader needs of a model of several classes. */
#ifndef COVARY_COMPOSITE_CLASSES_H
#define COVARY_COMPOSITE_CLASSES_H

#include <covary/composite.h>

/* Retains the models, each of which tells its second class from the rest. */
cov_status classes_assemble(cov_model *const *parts, size_t count, double sharpness,
                            cov_model **model, cov_error *error);

/* Fails if one class's model has had its rows changed, so that the models no longer agree. */
cov_status classes_check_rows(const cov_model *m, cov_error *error);

#endif
