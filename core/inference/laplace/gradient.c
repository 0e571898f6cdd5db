/* The gradient of Laplace's evidence (Rasmussen and Williams, section 5.5.1). Besides its direct
 * effect, a parameter moves the mode, which changes the curvatures and so the determinant. One
 * Newton step, with the determinant's slope by f as its right-hand side, gives this implicit effect
 * for every parameter at once. */
#include "inference/laplace/laplace.h"

#include <string.h>

/* Turns the diagonal of A^-1 into the posterior variances of f. They include the uncertainty in the
 * coefficients of the first `count` of the columns X. */
static void find_variances(const latent_posterior *p, size_t count, double *diagonal) {
  const laplace *l = state_of(p);
  const double *noise = problem_of(p)->noise;
  vectors z = some_of(p->weights, 1, p->weights.count - 1);
  size_t n = p->data.count;
  for (size_t k = 0; k < count; k++)
    EACH (i, n) diagonal[i] -= square(vector_at(z, k)[i]);
  EACH (i, n) diagonal[i] = noise[i] * (1 - noise[i] * diagonal[i]);
  for (size_t k = 0; k < count; k++)
    for (size_t j = 0; j <= k && j < l->nonconcave_count; j++) {
      size_t row = l->nonconcave[j];
      double own = l->root[k * z.count + j];
      diagonal[row] += own * (own - 2 * noise[row] * vector_at(z, k)[row]);
    }
}

static size_t uncertain_columns(const latent_posterior *p, bool restricted) {
  return state_of(p)->nonconcave_count + (restricted ? p->design.rank : 0);
}

cov_status follow_determinant(latent_posterior *p, bool restricted, cov_error *error) {
  laplace *l = state_of(p);
  solver *s = p->plan->current;
  double *force = l->trial;
  if (s->factored < p->data.count) TRY(posterior_refactor(p, error));
  TRY(s->ops->inverse_diagonal(s, l->variance, error));
  find_variances(p, uncertain_columns(p, restricted), l->variance);
  p->family->curvature_slopes(&p->data, l->mode.f, force);
  EACH (i, p->data.count) force[i] *= -l->variance[i] / 2;
  newton_step(p, force);
  l->followed = true;
  return COV_OK;
}

cov_status laplace_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                            evidence_slopes *slopes, cov_error *error) {
  (void)scale;
  laplace *l = state_of(p);
  solver *s = p->plan->current;
  size_t n = p->data.count, uncertain = uncertain_columns(p, restricted);
  if (!l->followed) TRY(follow_determinant(p, restricted, error));
  l->followed = false;
  *slopes = (evidence_slopes){l->trial, p->spare};
  if (p->family->gradient)
    p->family->gradient(&p->data, l->mode.f, l->step.f, l->variance, p->spare, slopes->by_param);
  for (size_t i = 0; p->data.noise && i < n; i++) slopes->by_all_noise += p->spare[i];

  /* With v the step's alpha, the effect through the mode is v' (dK alpha + d mean). */
  double *v = l->step.alpha, *sum = l->trial;
  memset(sum, 0, padded(n) * sizeof *sum);
  EACH (i, n) sum[i] = l->mode.alpha[i] + v[i];
  return s->ops->contract_difference(s, sum, v, some_of(p->weights, 1, uncertain), gradient, error);
}
