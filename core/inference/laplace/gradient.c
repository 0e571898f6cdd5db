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

cov_status laplace_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                            evidence_slopes *slopes, cov_error *error) {
  (void)scale;
  laplace *l = state_of(p);
  solver *s = p->plan->current;
  size_t n = p->data.count, uncertain = l->nonconcave_count + (restricted ? p->design.rank : 0);
  double *variances = p->spare, *force = l->trial;
  TRY(s->ops->inverse_diagonal(s, variances, error));
  find_variances(p, uncertain, variances);
  p->family->curvature_slopes(&p->data, l->mode.f, force);
  EACH (i, n) force[i] *= -variances[i] / 2;
  newton_step(p, force);
  *slopes = (evidence_slopes){l->trial, p->spare};
  if (p->family->gradient)
    p->family->gradient(&p->data, l->mode.f, l->step.f, variances, p->spare, slopes->by_param);
  for (size_t i = 0; p->data.noise && i < n; i++) slopes->by_all_noise += p->spare[i];

  /* With v the step's alpha, the effect through the mode is v' (dK alpha + d mean). */
  double *v = l->step.alpha, *sum = l->trial;
  memset(sum, 0, padded(n) * sizeof *sum);
  EACH (i, n) sum[i] = l->mode.alpha[i] + v[i];
  return s->ops->contract_difference(s, sum, v, some_of(p->weights, 1, uncertain), gradient, error);
}
