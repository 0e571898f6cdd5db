/* What a model's spec leaves to the engine: the kernel, its factors for categories and outputs, and
 * the noise. A spec that has been completed needs nothing more, so a second time changes nothing.
 */
#ifndef COVARY_MODEL_DEFAULTS_H
#define COVARY_MODEL_DEFAULTS_H

#include <covary/model.h>

/* Ends the label of the term that gives each level a constant. */
#define OFFSET_ENDING "_offset"

/* cov_model_new, with `planned` as for model_new. */
cov_status model_new_with_defaults(const cov_model_spec *spec, bool planned, cov_model **model,
                                   cov_error *error);

#endif
