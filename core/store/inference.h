/* The method of inference of a model whose file does not name one. */
#ifndef COVARY_STORE_INFERENCE_H
#define COVARY_STORE_INFERENCE_H

#include <covary/model.h>

/* Such a file meant Laplace's method, but with a correction of the predicted counts wherever the
 * posterior is wide among zeros. A model that needs that correction is replaced by one with the
 * default method. */
cov_status settle_unnamed_inference(cov_model **model, cov_error *error);

#endif
