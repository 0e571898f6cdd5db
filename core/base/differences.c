#include "base/differences.h"

#include "base/error.h"
#include "base/vector.h"

#include <float.h>
#include <string.h>

/* Four steps away from x, and the weights of their changes from the value at x. */
typedef struct stencil {
  double steps[4], slope[4], fourth_difference[4];
} stencil;

static const stencil central = {
    {-2, -1, 1, 2}, {1.0 / 12, -8.0 / 12, 8.0 / 12, -1.0 / 12}, {1, -4, -4, 1}};
static const stencil one_sided = {{1, 2, 3, 4}, {4, -3, 4.0 / 3, -1.0 / 4}, {-4, 6, -4, 1}};

/* Sums of magnitudes over all the values. */
typedef struct sizes {
  double value, change, roughness;
} sizes;

COV_VECTOR static sizes combine(const differences *d, const stencil *rule, double step,
                                double *derivative) {
  const stencil s = *rule;
  const double *f = d->work, *centre = d->at_x, per_step = 1 / step;
  size_t count = d->count;
  double value = 0, change = 0, roughness = 0;
#pragma omp simd reduction(+ : value, change, roughness)
  for (size_t i = 0; i < count; i++) {
    double rise = 0, fourth = 0;
    for (size_t k = 0; k < 4; k++) {
      double difference = f[k * count + i] - centre[i];
      rise += s.slope[k] * difference;
      fourth += s.fourth_difference[k] * difference;
    }
    derivative[i] = rise * per_step;
    value += fabs(centre[i]);
    change += fabs(rise);
    roughness += fabs(fourth);
  }
  return (sizes){value, change, roughness};
}

cov_status differentiate(const differences *d, double *derivative) {
  const double accuracy = 1e-8, rounding = 32 * DBL_EPSILON, plainly_unresolved = 1e-7;
  double *trial = d->work + 4 * d->count, least_error = INFINITY;
  double below = d->x - d->min, above = d->max - d->x;
  /* A power of two, so that x plus a step is exact. */
  double size = exp2(floor(log2(fmin(d->scale, fmax(below, above)))) - 11);
  for (size_t rung = 0; rung < DIFFERENCE_RUNGS && d->x + size != d->x; rung++, size /= 16) {
    const stencil *rule = fmin(below, above) > 2 * size ? &central : &one_sided;
    double step = above > below ? size : -size;
    for (size_t k = 0; k < 4; k++)
      TRY(d->evaluate(d->context, d->x + rule->steps[k] * step, 4 * rung + k,
                      d->work + k * d->count));
    sizes found = combine(d, rule, step, rung == 0 ? derivative : trial);
    /* A step that spans whole cycles errs by an unknown amount. Once the function is resolved, a
     * shorter step that does no better has met the function's own rounding. */
    bool resolved = found.roughness <= plainly_unresolved * found.value + 1e-3 * found.change;
    double error = resolved ? found.roughness / size : INFINITY;
    if (isfinite(least_error) && !(error < least_error)) break;
    if (rung > 0) memcpy(derivative, trial, d->count * sizeof *trial);
    least_error = error;
    if (found.roughness <= accuracy * found.change + rounding * found.value) break;
  }
  return COV_OK;
}
