/* The sets of parameters that a model averages over, in its file. */
#ifndef COVARY_STORE_AVERAGE_H
#define COVARY_STORE_AVERAGE_H

#include "io/json.h"
#include "model/model.h"

/* Chooses the sets, if that is still to do. */
cov_status average_write(writer *w, const cov_model *m, json_t *document, cov_error *error);
/* `json` may be null. The model must have its values already. */
cov_status average_read(reader r, json_t *json, cov_model *m);

#endif
