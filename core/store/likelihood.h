/* A model's likelihood, to and from JSON. A formula is stored whole. A plugin is stored by name,
 * with a few values of its density, to tell whether it is still the same. */
#ifndef COVARY_STORE_LIKELIHOOD_H
#define COVARY_STORE_LIKELIHOOD_H

#include "io/json.h"
#include "model/model.h"

void likelihood_write(writer *w, const cov_model *m, json_t *json);
/* Takes out the keys that it reads, so that any that is left can be refused. `sample` gets a new
 * reference, or stays null. */
cov_status likelihood_read(reader r, const cov_library *library, json_t *json,
                           cov_likelihood *given, json_t **sample);
/* For a model that has its parameter values. */
cov_status likelihood_verify(reader r, json_t *sample, const cov_model *m);

#endif
