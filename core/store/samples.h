/* Stored values of the code that a file cannot hold, to tell whether it is still the same. */
#ifndef COVARY_STORE_SAMPLES_H
#define COVARY_STORE_SAMPLES_H

#include "io/json.h"
#include "model/model.h"

#include <covary/store.h>

/* A simple kernel's covariances among a few points, at the model's present parameter values but
 * with a variance, and a profile's length, of 1. */
cov_status sample_leaf(writer *w, const cov_model *m, const leaf *l, json_t *owner,
                       cov_error *error);
cov_status verify_leaf(reader r, const cov_model *m, const leaf *l, json_t *sample);

/* A function of the caller's, as the model calls it. */
typedef struct function_use {
  cov_function function;
  const size_t *columns; /* null for the leading ones */
  size_t inputs;
  const double *params;
  size_t param_count;
} function_use;

/* Its results at a few of the model's rows. */
cov_status sample_function(writer *w, const cov_model *m, function_use use, json_t *owner,
                           cov_error *error);
/* Gets the function from the caller, and verifies it. */
cov_status recover_function(reader r, json_t *sample, const cov_load_options *options,
                            cov_omitted omitted, cov_function *function);

#endif
