/* A model's moved inducing points, in a model file or a checkpoint. */
#ifndef COVARY_MODEL_INDUCING_JSON_H
#define COVARY_MODEL_INDUCING_JSON_H

#include "io/json.h"
#include "model/model.h"

/* Adds the key "places", if the model has any. */
void inducing_write(writer *w, const cov_model *m, json_t *object);

/* From that key's value, which may be null. */
cov_status inducing_read(reader r, json_t *list, cov_model *m);

#endif
