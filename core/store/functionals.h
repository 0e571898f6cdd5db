/* What each row of a model is of, to and from JSON. */
#ifndef COVARY_STORE_FUNCTIONALS_H
#define COVARY_STORE_FUNCTIONALS_H

#include "io/json.h"

#include <covary/model.h>

json_t *functionals_to_json(writer *w, const cov_functional *list, size_t count, size_t inputs);

/* For rows whose count is known. An absent list leaves them values. */
cov_status read_functionals(reader r, json_t *json, size_t inputs, cov_rows *rows);

#endif
