/* The Gaussian model that the sites make, and what it says of each row without that row. */
#include "base/parallel.h"
#include "inference/ep/ep.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

/* A cavity this many times as wide, in variance, as the site is taken to be flat. */
static const double FLAT = 1e8;

static vectors basis_of(const latent_posterior *p) {
  return some_of(p->weights, 1, p->design.rank);
}

/* Generalised least squares, given A^-1 times the data and H, and H' A^-1 H in the triangle. */
static cov_status regress(latent_posterior *p, const double *data, cov_error *error) {
  vectors u = basis_of(p);
  int rank = (int)u.count, n = (int)p->data.count;
  LIMIT_THREADS(threads_for(square(rank) * n / 20, problem_of(p)->workers.size));
  int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', rank, p->triangle, rank);
  if (failed) return refuse_coefficient(p, (size_t)abs(failed) - 1, error);
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, rank, n, 1,
              p->triangle, rank, u.data, (int)u.stride);
  for (size_t k = 0; k < u.count; k++) {
    p->beta[k] = dot(vector_at(u, k), data, p->data.count);
    add_scaled(p->weights.data, -p->beta[k], vector_at(u, k), p->data.count);
  }
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, rank, p->triangle, rank, p->beta,
              1);
  return COV_OK;
}

cov_status find_means(latent_posterior *p, const sites *s, cov_error *error) {
  ep *e = ep_of(p);
  size_t n = p->data.count, rank = p->design.rank;
  const double *known = known_mean(p);
  double *noise = problem_of(p)->noise, *alpha = p->weights.data, *data = e->mean;
  /* The intercept absorbs any offset, and subtracting one first avoids cancellation. */
  double offset = p->design.has_intercept ? s->anchor[0] - known[0] : 0;
  p->weights.count = 1 + rank;
  memset(alpha, 0, p->weights.count * p->weights.stride * sizeof *alpha);
  EACH (i, n) {
    noise[i] = 1 / s->precision[i];
    alpha[i] = data[i] = s->anchor[i] - known[i] - offset + noise[i] * s->slope[i];
  }
  for (size_t k = 0; k < rank; k++) design_column(p, k, vector_at(basis_of(p), k));
  e->shown = NULL;
  e->inverted = false;
  p->plan->current->factored = 0;
  TRY(posterior_solve(p, p->weights, p->triangle, &e->log_det, error));
  if (rank > 0) TRY(regress(p, data, error));
  if (p->design.has_intercept) p->beta[0] += offset;
  EACH (i, n) e->mean[i] = s->anchor[i] + noise[i] * (s->slope[i] - alpha[i]);
  return COV_OK;
}

/* As a coefficient heads for infinity, it comes to rest on rows that it leaves all but unknown.
 * `share` is each row's variance from the coefficients, over the square of its noise. */
static cov_status check_coefficients(const latent_posterior *p, const double *diagonal,
                                     const double *share, cov_error *error) {
  const double unknown = 1e6, *noise = problem_of(p)->noise;
  for (size_t k = 0; k < p->design.rank; k++) {
    const double *u = vector_at(basis_of(p), k);
    double leverage = 0;
    for (size_t i = 0; i < p->data.count; i++) {
      double own = noise[i] * (1 - noise[i] * diagonal[i]) + square(unit_at(p, i));
      if (square(noise[i]) * share[i] > unknown * own) leverage += noise[i] * square(u[i]);
    }
    if (leverage * (double)p->design.rank > 0.5) return refuse_coefficient(p, k, error);
  }
  return COV_OK;
}

cov_status find_cavities(latent_posterior *p, const sites *s, cov_error *error) {
  ep *e = ep_of(p);
  TRY(find_means(p, s, error));
  size_t n = p->data.count;
  const double *noise = problem_of(p)->noise;
  double *diagonal = e->cavity_variance, *share = e->variance;
  TRY(p->plan->current->ops->inverse_diagonal(p->plan->current, diagonal, error));
  e->inverted = true;
  memset(share, 0, n * sizeof *share);
  for (size_t k = 0; k < p->design.rank; k++)
    EACH (i, n) share[i] += square(vector_at(basis_of(p), k)[i]);
  if (p->family->separation) TRY(check_coefficients(p, diagonal, share, error));
  for (size_t i = 0; i < n; i++) {
    double kept = noise[i] * (diagonal[i] - (s->integrated ? share[i] : 0));
    e->variance[i] = noise[i] * fmax(0, 1 - noise[i] * (diagonal[i] - share[i]));
    e->cavity_variance[i] = noise[i] * (kept * FLAT > 1 ? fmax(0, 1 / kept - 1) : FLAT);
  }
  e->shown = s;
  return COV_OK;
}

bool has_cavity(const latent_posterior *p, size_t row) {
  return ep_of(p)->cavity_variance[row] < FLAT * problem_of(p)->noise[row];
}
