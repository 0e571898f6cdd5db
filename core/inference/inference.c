#include "inference/inference.h"

/* In the order of preference. */
#define METHODS(X)                                                                                 \
  X(exact)                                                                                         \
  X(laplace)

#define DECLARE(name) extern const inference_ops name##_inference;
#define ADDRESS(name) &name##_inference,
METHODS(DECLARE)
static const inference_ops *const methods[] = {METHODS(ADDRESS)};

const inference_ops *inference_for(const likelihood_ops *family) {
  for (size_t i = 0; family && i < sizeof methods / sizeof methods[0]; i++)
    if (methods[i]->applies(family)) return methods[i];
  return NULL;
}

cov_status posterior_whiten(latent_posterior *p, vectors b, double *log_det, cov_error *error) {
  cov_status status = plan_whiten(p->plan, b, log_det, error);
  p->singular = status == COV_NOT_DEFINITE;
  return status;
}
