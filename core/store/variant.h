/* The parts of a model file for the Student-t process, a transform, and noise that varies. */
#ifndef COVARY_STORE_VARIANT_H
#define COVARY_STORE_VARIANT_H

#include "model/model.h"
#include "store/params.h"

#include <covary/store.h>

/* A whole model, without the file's envelope. These two are in save.c and load.c. After a failure
 * the caller still frees the model. */
cov_status model_write(const cov_model *model, cov_save_options options, json_t *document,
                       cov_error *error);
cov_status model_read(const cov_library *library, json_t *document, const cov_load_options *options,
                      cov_model **model, cov_error *error);

/* The same for a model that may be made of models. These two are in file.c. */
cov_status any_model_write(const cov_model *model, cov_save_options options, json_t *document,
                           cov_error *error);
cov_status any_model_read(const cov_library *library, json_t *document,
                          const cov_load_options *options, cov_model **model, cov_error *error);

/* Adds "response" to the document, if there is anything to say. */
cov_status variant_write(writer *w, const cov_model *m, json_t *document, cov_error *error);

/* What was read of a variant, kept until the model has been made. */
typedef struct stored_variant {
  cov_model *second;
  json_t *learnt;
} stored_variant;

static inline void stored_variant_release(stored_variant *s) { cov_model_free(s->second); }

/* Fills in its part of the spec. `json` may be null. */
cov_status variant_read(reader r, const cov_library *library, json_t *json, cov_model_spec *spec,
                        stored_variant *stored);
cov_status variant_restore(reader r, stored_variant *stored, cov_model *m);

#endif
