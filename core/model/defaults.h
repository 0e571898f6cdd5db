/* What a model's spec leaves to the engine: the kernel, its factors for categories and outputs, and
 * the noise. A spec that has been completed needs nothing more, so a second time changes nothing.
 */
#ifndef COVARY_MODEL_DEFAULTS_H
#define COVARY_MODEL_DEFAULTS_H

#include <covary/model.h>

/* Ends the label of the term that gives each level a constant. */
#define OFFSET_ENDING "_offset"

/* A spec, and what it has come to own. Starts as {spec}. */
typedef struct completed_spec {
  cov_model_spec spec;
  cov_kernel *kernel, *noise_kernel;
  cov_library *bundled; /* loaded only if it is needed, and the spec has no library */
} completed_spec;

cov_status spec_complete(completed_spec *c, cov_error *error);
void completed_spec_release(completed_spec *c);

#endif
