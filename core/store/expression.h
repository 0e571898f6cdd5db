/* A kernel in a model file: a flat list of nodes, each followed by its parts, so that the depth of
 * the JSON does not grow with the kernel's. */
#ifndef COVARY_STORE_EXPRESSION_H
#define COVARY_STORE_EXPRESSION_H

#include "store/params.h"
#include "store/samples.h"

/* Adds "formulas" and "kernel" to the document. */
cov_status expression_write(writer *w, const cov_model *m, json_t *document, cov_error *error);

cov_status expression_read(reader r, json_t *nodes, json_t *formulas, const cov_library *library,
                           const cov_load_options *options, cov_kernel **kernel);
/* Checks that the kernels found by name, now in the model, give the values that the nodes store. */
cov_status expression_verify(reader r, json_t *nodes, const cov_model *m);

/* As formula_from_json, but an unknown key is an error. */
cov_status formula_read(reader r, json_t *json, cov_formula **formula);

#endif
