/* Observations that are not Gaussian: what the latent function says about them.
 *
 * With a cov_likelihood in its spec, a model's evidence and posterior are those of a Gaussian
 * approximation. The spec's `inference` may be "ep", for expectation propagation, or "laplace". */
#ifndef COVARY_LIKELIHOOD_H
#define COVARY_LIKELIHOOD_H

#include <covary/model.h>

/* The response is the probability of y = 1, the expected count, or for Student-t noise the latent
 * function itself. What is null is not computed. */
typedef struct cov_response {
  double *mean, *sd;
  double *sd_obs;        /* of a new observation; infinite for Student-t noise with df <= 2 */
  double *lower, *upper; /* the response's central interval */
  double level;          /* the probability within it; 0 gives 0.95 */
  double *median;
} cov_response;

/* The mean and sd of the latent function at a query's points, as `query.latent` predicts them. */
typedef struct cov_latent {
  const double *mean, *sd;
} cov_latent;

/* Turns latent predictions into those of the response. `out` may reuse the arrays of `belief`. */
COV_API cov_status cov_model_respond(const cov_model *model, cov_query query, cov_latent latent,
                                     cov_response out, cov_error *error);

/* The log of the predictive probability or density of each y, and NaN where either is NaN. */
COV_API cov_status cov_model_log_density(const cov_model *model, cov_query query, cov_latent latent,
                                         const double *y, double *out, cov_error *error);

#endif
