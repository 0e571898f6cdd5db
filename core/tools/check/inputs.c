/* What a plugin declares for slopes and integrals. Each derivative is tested against differences of
 * the one below it, on the pairs of the first point with each. */
#include "base/vector.h"
#include "kernel/type.h"
#include "tools/check/trial.h"

#include <string.h>

enum { TRIED = 12 /* trials */ };

static double declared_smoothness(const trial *t, cov_setup setup) {
  setup.state = NULL;
  return t->def->smoothness ? t->def->smoothness(&setup) : NAN;
}

/* One thing that moves: r2 by a factor, a coordinate of either point, or a parameter. */
typedef struct shift {
  enum { STRETCH, OF_A, OF_B, PARAMETER } kind;
  size_t index;
  double by;
} shift;

static void load_pairs(const trial *t, shift moved) {
  const workspace *space = t->spaces;
  for (size_t j = 0; j < POINTS; j++) {
    space->r2[0][j] = squared_distance(t, j) * (1 + (moved.kind == STRETCH ? moved.by : 0));
    for (size_t i = 0; i < t->inputs; i++) {
      space->a[i][j] = t->points[i] + (moved.kind == OF_A && moved.index == i ? moved.by : 0);
      space->b[i][j] =
          t->points[j * t->inputs + i] + (moved.kind == OF_B && moved.index == i ? moved.by : 0);
    }
  }
}

/* Leaves the results in the first workspace. */
static void call(const trial *t, const cov_setup *setup, cov_derivative which, bool gradient) {
  const workspace *space = t->spaces;
  for (size_t k = 0; k < t->outputs; k++)
    for (size_t j = 0; j < POINTS; j++) space->out[k][j] = NAN;
  cov_batch batch = {POINTS,
                     space->r2[0],
                     (const cov_row *)space->a,
                     (const cov_row *)space->b,
                     space->out[VALUE],
                     gradient,
                     space->out[SLOPE],
                     space->out + FIRST_PARAM,
                     space->work};
  if (which.order)
    t->def->derivative(setup, &batch, &which);
  else
    t->def->evaluate(setup, &batch);
}

static bool is_inside(const trial *t, size_t j) {
  for (size_t i = 0; i < t->inputs; i++) {
    double a = t->spaces->a[i][j], b = t->spaces->b[i][j];
    if (fmin(a, b) < t->domain.min || fmax(a, b) > t->domain.max) return false;
  }
  return true;
}

/* NaN where the shift leaves the domain, or the kernel no longer has this derivative. */
static cov_status shifted(const trial *t, cov_derivative which, shift moved, double *out,
                          cov_error *error) {
  SCRATCH(scratch);
  cov_setup setup = t->setup;
  load_pairs(t, moved);
  bool valid = true;
  for (size_t j = 0; j < POINTS; j++) {
    out[j] = NAN;
    valid &= is_inside(t, j);
  }
  if (moved.kind == PARAMETER) {
    double *p = arena_copy(&scratch, t->p, t->places, sizeof *p);
    if (!p) return OUT_OF_MEMORY(error);
    p[moved.index] += moved.by;
    setup.p = p;
    valid = param_def_admits(t->owners[moved.index], p[moved.index]) &&
            !(fmin(3, ceil(declared_smoothness(t, setup))) <
              fmin(3, ceil(declared_smoothness(t, t->setup))));
  }
  if (!valid) return COV_OK;
  if (moved.kind == PARAMETER) TRY(setup_prepare(t->def, &setup, error));
  call(t, &setup, which, false);
  if (moved.kind == PARAMETER) setup_release(t->def, &setup);
  memcpy(out, t->spaces->out[VALUE], POINTS * sizeof *out);
  return COV_OK;
}

static const char *derivative_name(const trial *t, cov_derivative which) {
  if (t->def->form == COV_PROFILE)
    return arena_format(t->memory, "derivative %zu in r2", which.order);
  const char *text = "the derivative along";
  for (size_t k = 0; text && k < which.order; k++)
    text = arena_format(t->memory, "%s %c[%zu]", text, k < which.of_a ? 'a' : 'b',
                        which.inputs[k] + 1);
  return text;
}

/* A claim is wrong only where differences over two steps agree with each other, and not with it,
 * and the change is more than rounding. The steps' ratio is irrational, or changes of a few units
 * in the last place could agree by chance. */
static cov_status compare(trial *t, const char *name, const double *claimed, cov_derivative below,
                          shift moved, cov_error *error) {
  /* Where a warp has levelled off, all the derivatives are far smaller than their terms. */
  double reach = t->def->form == COV_PROFILE ? square(t->spread) : t->spread;
  double f[4][POINTS], size = 1e-3 * term_size(t) / pow(reach, (double)below.order);
  const double steps[] = {moved.by, -moved.by, moved.by / COV_PI, -moved.by / COV_PI};
  for (size_t k = 0; k < 4; k++)
    TRY(shifted(t, below, (shift){moved.kind, moved.index, steps[k]}, f[k], error));
  for (size_t j = 0; j < POINTS; j++) size = fmax(size, fabs(f[0][j]));
  for (size_t j = 0; j < POINTS && !t->found.fault; j++) {
    double unit = moved.kind == STRETCH ? squared_distance(t, j) : 1;
    double wide = (f[0][j] - f[1][j]) / (2 * steps[0]),
           narrow = (f[2][j] - f[3][j]) / (2 * steps[2]);
    bool settled =
        fabs(wide - narrow) < 1e-6 * fabs(narrow) && fabs(narrow * steps[2]) > 1e-9 * size;
    if (squared_distance(t, j) == 0 || !settled ||
        fabs(claimed[j] * unit - narrow) < 1e-3 * fabs(narrow))
      continue;
    blame_pair(t, COV_FAULT_DERIVATIVE, j,
               arena_format(t->memory, "%s is given as %s, but differences give %s",
                            name ? name : "it", FIGURE(rounded(claimed[j], 6)),
                            FIGURE(rounded(narrow / unit, 6))));
  }
  return COV_OK;
}

/* `below` is the derivative that `moved` differentiates into `which`. */
static cov_status check_one(trial *t, cov_derivative which, cov_derivative below, shift moved,
                            bool with_params, cov_error *error) {
  output *claimed = t->spaces[1].results;
  const char *name = derivative_name(t, which);
  load_pairs(t, (shift){0});
  call(t, &t->setup, which, true);
  for (size_t k = 0; k < t->outputs; k++)
    memcpy(claimed[k], t->spaces->out[k], POINTS * sizeof(double));
  TRY(compare(t, name, claimed[VALUE], below, moved, error));
  for (size_t k = 0; name && with_params && k < t->places && !t->found.fault; k++) {
    if (t->owners[k]->flags & COV_SETTING || t->p[k] == 0) continue;
    TRY(compare(t, arena_format(t->memory, "for %s, %s", name, output_name(t, FIRST_PARAM + k)),
                claimed[FIRST_PARAM + k], which, (shift){PARAMETER, k, 1e-5 * fabs(t->p[k])},
                error));
  }
  return COV_OK;
}

static void check_limit(trial *t, size_t order) {
  load_pairs(t, (shift){STRETCH, .by = -1});
  t->spaces->r2[0][1] = 1e-50;
  call(t, &t->setup, (cov_derivative){order}, false);
  const double *found = t->spaces->out[VALUE];
  if (t->found.fault || fabs(found[0] - found[1]) <= 1e-4 * fabs(found[0])) return;
  blame_pair(t, COV_FAULT_DERIVATIVE, 0,
             arena_format(t->memory,
                          "derivative %zu in r2 is given as %s at 0, but as %s beside it, where "
                          "the smoothness needs a limit",
                          order, FIGURE(found[0]), FIGURE(found[1])));
}

cov_status check_input_derivatives(trial *t, cov_error *error) {
  double nu = declared_smoothness(t, t->setup);
  if (!t->def->derivative || t->number >= TRIED || nu <= 1 || t->domain.integer) return COV_OK;
  size_t most = nu > 2 ? 2 : 1;
  for (size_t order = 1; t->def->form == COV_PROFILE && order <= 2 * most + 1; order++) {
    TRY(check_one(t, (cov_derivative){order}, (cov_derivative){order - 1},
                  (shift){STRETCH, 0, 1e-4}, order <= 2 * most, error));
    /* If nu is barely above the order, the limit is reached too slowly to be seen. */
    if (order <= most && !(nu < (double)order + 0.2)) check_limit(t, order);
  }
  if (t->def->form == COV_PROFILE) return COV_OK;
  /* The trials take turns at which inputs go together. */
  for (size_t shape = 1; shape < (most + 1) * (most + 1); shape++) {
    cov_derivative which = {shape / (most + 1) + shape % (most + 1), shape / (most + 1)};
    for (size_t k = 0; k < which.order; k++)
      which.inputs[k] = (t->number / 4 + (t->number + shape) * 5 / (k + 1) % 2) % t->inputs;
    cov_derivative below = which;
    below.of_a = smaller(which.of_a, --below.order);
    shift moved = {which.of_a == which.order ? OF_A : OF_B, which.inputs[below.order],
                   1e-5 * t->spread};
    TRY(check_one(t, which, below, moved, true, error));
  }
  return COV_OK;
}

/* ---- Smoothness ---- */

/* The variance of the change over a step from the first point, as a share of the variance there. */
static double unshared(const trial *t, double step) {
  load_pairs(t, (shift){0});
  for (size_t j = 0; j < 3; j++) {
    t->spaces->r2[0][j] = j == 1 ? square(step) : 0;
    for (size_t i = 0; i < t->inputs; i++) {
      t->spaces->a[i][j] = t->points[i] + (j > 0 ? step : 0);
      t->spaces->b[i][j] = t->points[i] + (j > 1 ? step : 0);
    }
  }
  if (!is_inside(t, 2)) return NAN;
  call(t, &t->setup, (cov_derivative){0}, false);
  const double *k = t->spaces->out[VALUE];
  return (k[0] - 2 * k[1] + k[2]) / k[0];
}

/* That variance goes as step^(2 nu), up to the square. Limits at 0 test the higher orders. */
cov_status check_smoothness(trial *t, cov_error *error) {
  (void)error;
  double nu = declared_smoothness(t, t->setup), step = 1e-10 * t->spread;
  if (nu < 0) t->found = (finding){COV_FAULT_SMOOTHNESS, "it is negative"};
  if (t->number > 0 || !(nu > 0) || t->domain.integer) return COV_OK;
  while (step < 1e-3 * t->spread && unshared(t, step) < 1e-10) step *= 2;
  double measured = log2(unshared(t, 4 * step) / unshared(t, step)) / 4;
  if (step < 1e-3 * t->spread && measured < fmin(nu, 1) - 0.15)
    blame_pair(t, COV_FAULT_SMOOTHNESS, 0,
               arena_format(t->memory,
                            "it is given as %s, but the values near equal points give about %s",
                            FIGURE(nu), FIGURE(rounded(fmax(0, measured), 2))));
  return COV_OK;
}

/* ---- Tails ---- */

cov_status check_tails(trial *t, cov_error *error) {
  (void)error;
  if (!t->def->tails || t->inputs > 1) return COV_OK;
  if (t->def->form != COV_PROFILE) t->found = (finding){COV_FAULT_TAILS, "only a profile has them"};
  for (size_t pair = 0; pair < POINTS && !t->found.fault; pair++) {
    double r = sqrt(squared_distance(t, pair)), step = 1e-5 * r;
    cov_tails at = t->def->tails(&t->setup, r), above = t->def->tails(&t->setup, r + step),
              below = t->def->tails(&t->setup, r - step), middle = t->def->tails(&t->setup, 0);
    double rounding = 1e-14 * (fabs(middle.once) + fabs(middle.twice));
    const char *fault = differ(t, VALUE, at.value, t->reference[VALUE][pair])
                            ? "`value` is not the kernel's"
                            : NULL;
    if (!(fabs(below.once - above.once - 2 * step * at.value) <=
          1e-4 * step * fabs(at.value) + rounding))
      fault = "the slope of `once` is not minus the value";
    if (!(fabs(below.twice - above.twice - 2 * step * at.once) <=
          1e-4 * step * fabs(at.once) + rounding))
      fault = "the slope of `twice` is not minus `once`";
    if (fault) blame_pair(t, COV_FAULT_TAILS, pair, fault);
  }
  return COV_OK;
}
