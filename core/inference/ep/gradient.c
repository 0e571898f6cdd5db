/* The evidence is stationary in the sites, so its gradient is that of their Gaussian model, and by
 * the likelihood's parameters, that of the tilted masses (Seeger, 2005).
 *
 * That fails at a row whose precision should be negative, and is held just above zero. The evidence
 * then depends on that row's cavity variance, and through it on every site. The adjoint method
 * gives this effect for all parameters at once. The equations of the fixed point are symmetric but
 * at the held rows, so the adjoint is the sites' own response to a nudge of the held precisions,
 * and the effect is the change that this makes in the plain gradient. At a held row the equations
 * are transposed: its cavity keeps its variance, and its precision follows the tilted variance. */
#include "inference/ep/ep.h"

#include <string.h>

static const double NUDGE = 1e-3; /* times each held row's excess of precision */

/* Adds `share` times the plain gradient. */
static cov_status add_plain(latent_posterior *p, const sites *s, const perturbation *nudge,
                            double share, double *gradient, evidence_slopes *slopes,
                            cov_error *error) {
  ep *e = ep_of(p);
  solver *with = p->plan->current;
  size_t n = p->data.count, count = problem_of(p)->workers.cov->params->count;
  SCRATCH(scratch);
  double *part = NUMBERS(&scratch, count), *none = NUMBERS(&scratch, p->weights.stride);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  e->inverted = false;
  TRY(with->ops->contract_difference(with, p->weights.data, none,
                                     some_of(p->weights, 1, s->integrated ? p->design.rank : 0),
                                     part, error));
  add_scaled(gradient, share, part, count);
  add_scaled(e->by_mean, share, p->weights.data, n);
  nodes rule;
  for (size_t i = 0; p->family->gradient && i < n; i++) {
    tilting t = tilting_at(p, s, nudge, i);
    tilt(&t, &rule);
    EACH (k, rule.count) rule.weight[k] *= share;
    p->family->row_gradient(&p->data, i, rule.f, rule.weight, rule.count, p->spare + i,
                            slopes->by_param);
  }
  return COV_OK;
}

/* The rows at which the excess is enough to matter. Gives whether there are any. */
static bool find_held(const latent_posterior *p, const sites *s, double *variance) {
  const double slight = 1e-7;
  const ep *e = ep_of(p);
  size_t n = p->data.count;
  double leverage = dot(s->precision, e->variance, n) / (double)n;
  bool any = false;
  for (size_t i = 0; i < n; i++) {
    bool held = e->excess[i] * e->variance[i] > slight * leverage;
    variance[i] = held ? e->cavity_variance[i] : -1;
    any |= held;
  }
  return any;
}

/* The response is measured from the sites as they are, so what is left of their residuals does not
 * enter it. */
static cov_status add_nudged(latent_posterior *p, const double *variance, double *gradient,
                             evidence_slopes *slopes, cov_error *error) {
  const double closeness = 1e-2; /* of the tolerance, as the nudge is so small */
  ep *e = ep_of(p);
  size_t n = p->data.count;
  SCRATCH(scratch);
  sites moved = e->of_evidence;
  moved.slope = arena_copy(&scratch, moved.slope, 2 * n, sizeof(double));
  double *offset = NUMBERS(&scratch, 2 * n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  moved.precision = moved.slope + n;
  perturbation nudge = {variance, e->of_evidence.precision};
  find_residuals(p, &moved, &nudge);
  add_scaled(offset, -1, e->residual, 2 * n);
  for (size_t i = 0; i < n; i++) {
    double push = variance[i] >= 0 ? NUDGE * e->excess[i] : 0;
    offset[n + i] += push;
    moved.precision[i] += push;
  }
  nudge.offset = offset;
  settling how = {fmax(closeness * e->tolerance, 1e-9), INFINITY, &nudge};
  cov_status status = settle_sites(p, &moved, how, error);
  e->shown = NULL;
  TRY(status);
  return add_plain(p, &moved, &nudge, -1 / NUDGE, gradient, slopes, error);
}

cov_status ep_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                       evidence_slopes *slopes, cov_error *error) {
  (void)scale, (void)restricted;
  ep *e = ep_of(p);
  sites *s = &e->of_evidence;
  size_t n = p->data.count;
  SCRATCH(scratch);
  double *variance = NUMBERS(&scratch, n);
  if (!variance) return OUT_OF_MEMORY(error);
  if (!e->inverted) TRY(find_cavities(p, s, error));
  memset(e->by_mean, 0, n * sizeof(double));
  memset(p->spare, 0, n * sizeof(double));
  *slopes = (evidence_slopes){e->by_mean, p->spare};
  bool any_held = find_held(p, s, variance);
  TRY(add_plain(p, s, NULL, any_held ? 1 + 1 / NUDGE : 1, gradient, slopes, error));
  if (any_held) {
    move_anchors(p, s);
    TRY(add_nudged(p, variance, gradient, slopes, error));
  }
  if (p->family->gradient) p->family->constant_gradient(&p->data, p->spare, slopes->by_param);
  for (size_t i = 0; p->data.noise && i < n; i++) slopes->by_all_noise += p->spare[i];
  return COV_OK;
}
