/* Declared derivatives against finite differences.
 *
 * No one step suits every kernel, and a difference means nothing across a kink or at an infinite
 * slope. So a derivative is wrong only if the differences settle on a number as the step shrinks,
 * and no step, to either side, agrees with it. */
#include "kernel/type.h"
#include "tools/check/trial.h"

#include <string.h>

enum { STEPS = 6, REACH = 2 };
static const double first_step = 1e-3, agreement = 1e-5, settlement = 1e-6;
static const double rounding = 1e-14; /* of a value, as a share of the largest */

typedef struct comparison {
  output moved[2 * REACH + 1]; /* values at -2 to 2 steps; NaN outside the domain */
  output previous, settled;    /* estimates: at the last step, and the one that has held since */
  bool agreed[PAIRS];
  double p[];
} comparison;

/* The slope is taken along a stretch of every r2 by one factor. */
static double unit_of(const trial *t, size_t which, size_t pair) {
  return which == SLOPE ? squared_distance(t, pair) : 1;
}

/* The change in a parameter over which the kernel might change altogether. */
static double scale_of(const trial *t, size_t which) {
  if (which == SLOPE) return 1;
  double value = t->p[which - FIRST_PARAM];
  if (value != 0) return fabs(value);
  return t->sizes[VALUE] > 0 ? fmin(1, t->sizes[VALUE] / t->sizes[which]) : 1;
}

static cov_status move(const trial *t, size_t which, double by, double *p, double *values,
                       cov_error *error) {
  cov_setup setup = t->setup;
  if (which == SLOPE) {
    run_pass(t, (pass){&setup, COV_BATCH, .stretch = by}, t->spaces);
  } else {
    size_t place = which - FIRST_PARAM;
    setup.p = memcpy(p, t->p, t->places * sizeof *p);
    p[place] += by;
    if (!param_def_admits(t->owners[place], p[place])) {
      for (size_t pair = 0; pair < PAIRS; pair++) values[pair] = NAN;
      return COV_OK;
    }
    TRY(setup_prepare(t->def, &setup, error));
    run_pass(t, (pass){&setup, COV_BATCH}, t->spaces);
    setup_release(t->def, &setup);
  }
  memcpy(values, t->spaces[0].results[VALUE], sizeof(output));
  return COV_OK;
}

/* Whether this pair's derivative has now been confirmed. */
static bool compare(const trial *t, size_t which, size_t pair, double step, comparison *c) {
  double f[2 * REACH + 1];
  for (size_t i = 0; i <= (size_t)2 * REACH; i++)
    f[i] = c->moved[i][pair] - t->reference[VALUE][pair];
  const double estimates[] = {(f[3] - f[1]) / (2 * step), (4 * f[3] - f[4]) / (2 * step),
                              (f[0] - 4 * f[1]) / (2 * step)};
  double declared = t->reference[which][pair] * unit_of(t, which, pair);
  double noise = rounding * term_size(t) / step, best = NAN;
  for (size_t i = 0; i < 3; i++) {
    if (fabs(estimates[i] - declared) <= agreement * fabs(declared) + 10 * noise) return true;
    if (isnan(best)) best = estimates[i];
  }
  if (fabs(best - c->settled[pair]) > agreement * fabs(best) + 10 * noise) c->settled[pair] = NAN;
  if (isnan(c->settled[pair]) && fabs(best - c->previous[pair]) <= settlement * fabs(best) + noise)
    c->settled[pair] = best;
  c->previous[pair] = best;
  return false;
}

static cov_status check_output(trial *t, size_t which, comparison *c, cov_error *error) {
  size_t open = 0;
  for (size_t pair = 0; pair < PAIRS; pair++) {
    c->agreed[pair] = !is_required(t, which, pair);
    c->previous[pair] = c->settled[pair] = NAN;
    open += !c->agreed[pair];
  }
  for (int level = 0; level < STEPS && open > 0; level++) {
    double step = first_step * scale_of(t, which) / pow(10, level);
    for (int i = -REACH; i <= REACH; i++)
      if (i != 0) TRY(move(t, which, i * step, c->p, c->moved[REACH + i], error));
    for (size_t pair = 0; pair < PAIRS; pair++) {
      if (c->agreed[pair]) continue;
      c->agreed[pair] = compare(t, which, pair, step, c);
      open -= c->agreed[pair];
    }
  }
  for (size_t pair = 0; pair < PAIRS && !t->found.fault; pair++) {
    if (c->agreed[pair] || isnan(c->settled[pair])) continue;
    double estimate = rounded(c->settled[pair] / unit_of(t, which, pair), 6);
    blame_pair(t, COV_FAULT_DERIVATIVE, pair,
               arena_format(t->memory, "%s is given as %s, but differences of the values give %s",
                            output_name(t, which), FIGURE(rounded(t->reference[which][pair], 6)),
                            FIGURE(estimate)));
  }
  return COV_OK;
}

cov_status check_derivatives(trial *t, cov_error *error) {
  SCRATCH(scratch);
  comparison *c = arena_alloc(&scratch, 1, sizeof *c + t->places * sizeof *c->p);
  if (!c) return OUT_OF_MEMORY(error);
  for (size_t which = SLOPE; which < t->outputs && !t->found.fault; which++)
    TRY(check_output(t, which, c, error));
  return COV_OK;
}
