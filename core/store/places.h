/* A model's moved inducing points, in a model file or a checkpoint. */
#ifndef COVARY_STORE_PLACES_H
#define COVARY_STORE_PLACES_H

#include "model/model.h"
#include "store/fields.h"

/* Adds the key "places", if the model has any. */
void places_write(writer *w, const cov_model *m, json_t *object);

/* From that key's value, which may be null. */
cov_status places_read(reader r, json_t *list, cov_model *m);

#endif
