/* A model's likelihood: its parameters, and what each row has besides y. */
#ifndef COVARY_MODEL_OBSERVED_H
#define COVARY_MODEL_OBSERVED_H

#include "likelihood/likelihood.h"
#include "likelihood/transform.h"

#include <covary/model.h>

/* At the present parameter values. */
likelihood model_likelihood(const cov_model *m);
/* For a model that has a transform. */
box_cox model_transform(const cov_model *m);

/* Refuses errors or row data that the family cannot take. */
cov_status model_check_row_data(const cov_model *m, cov_query query, cov_error *error);
/* That of one point of a query. The noise is NaN if the point lacks its level, and leaves out the
 * factor of noise that varies. */
row_data model_row_data(const cov_model *m, cov_query query, size_t point);

#endif
