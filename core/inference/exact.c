/* Under Gaussian noise the posterior is Gaussian, and comes from generalised least squares. */
#include "inference/inference.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

static bool applies(const latent_posterior *p) {
  return p->family->traits.gaussian && !p->family->traits.censored;
}

/* Fills the weights with the data and then H, and gives what it took off the data. */
static double load_weights(latent_posterior *p) {
  size_t n = p->data.count, rank = p->design.rank;
  p->weights.count = 1 + rank;
  double *residual = p->weights.data;
  const double *y = p->data.y, *known = known_mean(p);
  /* The intercept absorbs any offset, and subtracting one first avoids cancellation. */
  double offset = p->design.has_intercept ? y[0] - known[0] : 0;
  EACH (i, n) residual[i] = y[i] - known[i] - offset;
  for (size_t k = 0; k < rank; k++) design_column(p, k, vector_at(p->weights, 1 + k));
  for (size_t k = 0; k <= rank; k++)
    memset(vector_at(p->weights, k) + n, 0, (padded(n) - n) * sizeof(double));
  return offset;
}

/* Solves the least-squares problem by a QR factorisation of the whitened H. */
static cov_status regress(latent_posterior *p, double offset, cov_error *error) {
  size_t n = p->data.count, rank = p->design.rank;
  vectors basis = some_of(p->weights, 1, rank);
  p->log_det_features = -2 * p->design.log_volume;
  for (size_t k = 0; k < rank; k++) {
    double *q = vector_at(basis, k), *parts = p->triangle + k * rank;
    double length = parts[k] = orthogonalise(q, some_of(basis, 0, k), n, parts);
    EACH (i, n) q[i] /= length;
    p->log_det_features += 2 * log(length);
  }
  p->misfit = square(orthogonalise(p->weights.data, basis, n, p->beta));
  if (!isfinite(p->misfit))
    return FAIL(error, COV_NOT_DEFINITE,
                "the evidence overflows: the variances are far too small for y");
  if (rank == 0) return COV_OK;
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)rank, p->triangle,
              (int)rank, p->beta, 1);
  p->beta[0] += offset;
  return COV_OK;
}

static cov_status advance(latent_posterior *p, stage wanted, bool factored, cov_error *error) {
  if (p->stage < EVIDENCE_KNOWN && wanted >= EVIDENCE_KNOWN) {
    double offset = load_weights(p);
    TRY(posterior_whiten(p, p->weights, &p->log_det, error));
    TRY(regress(p, offset, error));
    p->stage = EVIDENCE_KNOWN;
  }
  bool lacks_weights = p->stage < WEIGHTS_KNOWN && wanted >= WEIGHTS_KNOWN;
  if ((factored || lacks_weights) && !plan_is_factored(p->plan))
    TRY(posterior_whiten(p, (vectors){0}, NULL, error));
  if (lacks_weights) {
    p->plan->current->ops->whiten_transposed(p->plan->current, p->weights);
    p->stage = WEIGHTS_KNOWN;
  }
  return COV_OK;
}

/* Replaces the diagonal of A^-1 by half that of U U' - A^-1, and gives the sum. */
COV_VECTOR static double find_noise_slopes(vectors u, double *diagonal, size_t n) {
  for (size_t k = 1; k < u.count; k++)
    EACH (i, n) diagonal[i] -= square(vector_at(u, k)[i]);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < n; i++) sum += diagonal[i] = (square(u.data[i]) - diagonal[i]) / 2;
  return sum;
}

static cov_status find_gradient(latent_posterior *p, double scale, bool restricted,
                                double *gradient, evidence_slopes *slopes, cov_error *error) {
  size_t n = p->data.count;
  double *alpha = p->weights.data, root = sqrt(scale);
  if (scale != 1) {
    EACH (i, n) alpha[i] /= root;
    p->stage = FEATURES_CHOSEN;
  }
  vectors u = some_of(p->weights, 0, restricted ? p->weights.count : 1);
  TRY(p->plan->current->ops->contract(p->plan->current, u, gradient, p->spare, error));
  *slopes = (evidence_slopes){alpha, p->spare, find_noise_slopes(u, p->spare, n)};
  return COV_OK;
}

/* alpha' K alpha is found as alpha' A alpha - alpha' R alpha, which needs no covariances. */
static double roughness(const latent_posterior *p) {
  const problem *of = problem_of(p);
  const double *alpha = p->weights.data;
  double noise = 0;
  for (size_t i = 0; i < p->data.count; i++) noise += of->noise[i] * square(alpha[i]);
  for (size_t i = 0; of->noise_cov && i < of->noise_cov_size; i++)
    noise += alpha[i] * dot(of->noise_cov + i * of->noise_cov_size, alpha, of->noise_cov_size);
  return p->misfit - noise;
}

static cov_status bound(const latent_posterior *p, double *least, cov_error *error) {
  /* The same posterior, with results of its own. */
  SCRATCH(scratch);
  latent_posterior above = *p;
  above.weights.data = NUMBERS(&scratch, p->weights.count * p->weights.stride);
  above.triangle = NUMBERS(&scratch, p->design.rank * p->design.rank);
  above.beta = NUMBERS(&scratch, p->design.rank);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  double offset = load_weights(&above);
  TRY(p->plan->current->ops->whiten_above(p->plan->current, above.weights, &above.log_det, error));
  TRY(regress(&above, offset, error));
  *least = above.misfit + above.log_det;
  return COV_OK;
}

const inference_ops exact_inference = {.name = "exact",
                                       .title = "exact inference",
                                       .exact = true,
                                       .applies = applies,
                                       .advance = advance,
                                       .gradient = find_gradient,
                                       .roughness = roughness,
                                       .bound = bound};
