/* First slopes for a plugin that declares no derivatives. They are the covariances of central
 * differences of the process itself, so their matrix stays positive semi-definite. */
#include "kernel/functional/partials.h"

#include <string.h>

/* Steps are tried at each power of two, with 1 in the middle. */
enum { RUNGS = 128 };

static cov_domain domain_of(const leaf *l) {
  return l->def->domain ? l->def->domain(&l->setup) : (cov_domain){-INFINITY, INFINITY};
}

static double rung_step(size_t rung) { return ldexp(1, (int)rung - RUNGS / 2); }

/* The values at a point a step to either side of the centre: `sides` says which, for a and for b.
 */
static void values_at_steps(const pair_work *trial, const node *n, size_t index, double centre,
                            const double sides[2], double *out) {
  cov_domain domain = domain_of(n->leaf);
  for (size_t j = 0; j < RUNGS; j++) {
    column(&trial->a, index)[j] = clamp(centre + sides[0] * rung_step(j), domain.min, domain.max);
    column(&trial->b, index)[j] = clamp(centre + sides[1] * rung_step(j), domain.min, domain.max);
  }
  memcpy(out, plain_values(trial, n), RUNGS * sizeof *out);
}

double difference_step(const pair_work *d, const node *n, size_t index, bool *has_slope) {
  /* When a difference has this share of the variance, rounding and truncation errors balance. */
  const double share = 2e-8;
  const double *x = column(d->sample, index);
  size_t row = 0;
  for (size_t i = 1; i < d->sample->count; i++) row = fabs(x[i]) > fabs(x[row]) ? i : row;
  pair_work trial = {.a = d->trial_a, .b = d->trial_b, .count = RUNGS, .cov = d->cov, .e = d->e};
  for (size_t c = 0; c < d->cov->columns; c++) {
    pair_work_hold(&trial, &trial.a, c, column(d->sample, c)[row]);
    pair_work_hold(&trial, &trial.b, c, column(d->sample, c)[row]);
  }
  node unit = *n;
  unit.factor = 1;
  double above[RUNGS], below[RUNGS], left[RUNGS];
  values_at_steps(&trial, &unit, index, x[row], (double[]){1, 1}, above);
  values_at_steps(&trial, &unit, index, x[row], (double[]){-1, -1}, below);
  values_at_steps(&trial, &unit, index, x[row], (double[]){1, -1}, left);
  for (size_t j = 0; j < RUNGS; j++) left[j] = above[j] + below[j] - 2 * left[j];
  size_t rung = 0;
  while (rung + 2 < RUNGS && !(left[rung] > share * (above[rung] + below[rung]))) rung++;
  bool in_reach = rung > 0 && rung + 2 < RUNGS;
  /* With a slope, the variance of a difference grows as the square of the step. */
  *has_slope =
      rung + 2 == RUNGS || left[rung + 2] > 15.5 * left[rung] || above[rung + 2] > 2 * above[rung];
  return in_reach ? rung_step(rung) : ldexp(fmax(1, fabs(x[row])), -13);
}

static double step_along(const pair_work *d, const node *n, size_t index) {
  double *step = &d->steps[n->leaf->index * d->cov->width + index];
  bool has_slope;
  if (*step == 0) *step = difference_step(d, n, index, &has_slope);
  return *step;
}

static void take_differences(const pair_work *d, leaf_request r, subset rest, const double *weights,
                             double *out) {
  if (!rest && out) add_product(d, out, 1, weights, plain_values(d, r.n));
  if (!rest && !out) contract_plain(d, r.n, weights);
  if (!rest) return;
  size_t k = (size_t)__builtin_ctz(rest), index = d->along.inputs[k];
  double *x = column(k < d->along.of_a ? &d->a : &d->b, index), step = step_along(d, r.n, index);
  double *centre = memcpy(r.stack[0], x, d->count * sizeof *x), *scaled = r.stack[1];
  cov_domain domain = domain_of(r.n->leaf);
  r.stack += 2;
  for (int side = -1; side <= 1; side += 2) {
    for (size_t j = 0; j < d->count; j++) {
      double low = fmax(centre[j] - step, domain.min), high = fmin(centre[j] + step, domain.max);
      x[j] = side < 0 ? low : high;
      scaled[j] = side * weights[j] / (high - low);
    }
    take_differences(d, r, rest & (rest - 1), scaled, out);
  }
  memcpy(x, centre, d->count * sizeof *x);
}

void difference_partials(const pair_work *d, leaf_request r) {
  EACH_SUBSET(s, r.wanted)
  take_differences(d, r, s, r.weights ? r.weights[s] : *d->ones, r.weights ? NULL : r.jet[s]);
}
