/* The structure that the fast solvers take on trust must give the kernel's own values. */
#include "solver/statespace/modes.h"
#include "tools/check/trial.h"

static void compare(trial *t, cov_fault fault, const double *implied, const char *source) {
  for (size_t pair = 0; pair < PAIRS && !t->found.fault; pair++)
    if (differ(t, VALUE, t->reference[VALUE][pair], implied[pair]))
      blame_pair(t, fault, pair,
                 arena_format(t->memory, "the value is %s, but %s %s",
                              FIGURE(t->reference[VALUE][pair]), source, FIGURE(implied[pair])));
}

/* ---- State-space form ---- */

enum { AREA = COV_MOST_ORDER * COV_MOST_ORDER };

/* Multiplies by the mode's covariance between one point and each, as the solver would have it: the
 * prior at the earlier point, carried on to the later. */
static void multiply_by_mode(const trial *t, const mode *m, size_t point, strip *work,
                             double *product) {
  _Static_assert(POINTS <= (int)STEPS && POINTS % COV_LANES == 0, "the points fill one strip");
  size_t size = mode_states(&m->is);
  matrices a = {work, size}, q = {work + AREA, size}, prior = {work + 2 * AREA, size};
  strip earlier, later, length;
  for (size_t j = 0; j < POINTS; j++) {
    earlier[j] = fmin(t->points[point], t->points[j]);
    later[j] = fmax(t->points[point], t->points[j]);
    length[j] = later[j] - earlier[j];
  }
  mode_prior(m, BY_VARIANCE, (intervals){NULL, earlier, POINTS}, prior);
  mode_transition(m, (intervals){length, later, POINTS}, (transition){a, q});
  for (size_t j = 0; j < POINTS; j++) {
    double sum = 0;
    for (size_t k = 0; k < size; k++) sum += entry(a, 0, k)[j] * entry(prior, k, 0)[j];
    product[j] *= m->is.variance * sum;
  }
}

static void multiply_by_harmonics(const trial *t, const cov_mode *m, const double *weights,
                                  size_t count, double *product) {
  for (size_t pair = 0; pair < PAIRS; pair++) {
    double z = m->rate * (t->points[pair / POINTS] - t->points[pair % POINTS]), sum = 0;
    for (size_t k = 0; k < count; k++) sum += weights[k] * cos((double)k * z);
    product[pair] *= m->variance * sum;
  }
}

cov_status check_modes(trial *t, cov_error *error) {
  if (!t->def->modes || t->inputs != 1) return COV_OK;
  cov_mode list[COV_MOST_MODES] = {0};
  cov_setup setup = t->setup;
  setup.state = NULL;
  size_t count = t->def->modes(&setup, list);
  const char *fault = modes_fault(t->def, list, count);
  double weights[COV_MOST_HARMONICS];
  size_t harmonics = 0;
  if (!fault && count && t->def->harmonics)
    fault = find_harmonics(t->def, &setup, weights, &harmonics);
  if (fault) t->found = (finding){COV_FAULT_MODES, fault};
  if (fault || count == 0 || harmonics == COV_MOST_HARMONICS) return COV_OK;

  SCRATCH(scratch);
  strip *work = NEW(&scratch, strip, 3 * AREA);
  double *sum = NUMBERS(&scratch, PAIRS), *product = NUMBERS(&scratch, PAIRS);
  matern_tables tables = {0};
  for (size_t i = 0; i < count; i++) {
    mode m = {list[i]};
    mode_prepare(&m, tables, &scratch);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    for (size_t pair = 0; !m.is.multiplies && pair < PAIRS; pair++) product[pair] = 1;
    if (m.is.kind == COV_MODE_PERIODIC)
      multiply_by_harmonics(t, &m.is, weights, harmonics, product);
    else
      for (size_t point = 0; point < POINTS; point++)
        multiply_by_mode(t, &m, point, work, product + point * POINTS);
    if (i + 1 == count || !list[i + 1].multiplies) add_scaled(sum, 1, product, PAIRS);
  }
  compare(t, COV_FAULT_MODES, sum, "the modes give");
  return COV_OK;
}

/* ---- Separability ---- */

static void narrow_to_input(const trial *t, size_t input, trial *alone) {
  for (size_t k = 0, place = 0; k < t->def->param_count; k++) {
    bool per_input = t->def->params[k].flags & COV_PER_INPUT;
    alone->p[k] = t->p[place + (per_input ? input : 0)];
    place += per_input ? t->inputs : 1;
  }
  for (size_t point = 0; point < POINTS; point++)
    alone->points[point] = t->points[point * t->inputs + input];
  alone->setup.matrix = t->setup.matrix;
}

cov_status check_separable(trial *t, cov_error *error) {
  if (!(t->def->flags & COV_SEPARABLE) || t->inputs == 1) return COV_OK;
  if (t->def->min_inputs > 1) {
    t->found = (finding){COV_FAULT_NOT_SEPARABLE, "min_inputs rules out one input alone"};
    return COV_OK;
  }
  SCRATCH(scratch);
  double *product = NUMBERS(&scratch, PAIRS);
  trial alone;
  TRY(trial_init(&alone, t->def, 1, 0, &scratch, error));
  for (size_t input = 0; input < t->inputs; input++) {
    narrow_to_input(t, input, &alone);
    TRY(setup_prepare(t->def, &alone.setup, error));
    run_pass(&alone, (pass){&alone.setup, COV_BATCH}, alone.spaces);
    setup_release(t->def, &alone.setup);
    for (size_t pair = 0; pair < PAIRS; pair++)
      product[pair] = (input ? product[pair] : 1) * alone.spaces->results[VALUE][pair];
  }
  compare(t, COV_FAULT_NOT_SEPARABLE, product, "the product over the inputs is");
  return COV_OK;
}

/* ---- Isotropy, and fractional Brownian motion ---- */

/* Mirrors the points in an oblique plane through the first. */
cov_status check_isotropic(trial *t, cov_error *error) {
  if (!(t->def->flags & COV_ISOTROPIC) || t->def->domain) return COV_OK;
  SCRATCH(scratch);
  trial mirrored;
  TRY(trial_init(&mirrored, t->def, t->inputs, 0, &scratch, error));
  for (size_t point = 0; point < POINTS; point++) {
    const double *x = t->points + point * t->inputs;
    double height = 0, norm = 0;
    for (size_t c = 0; c < t->inputs; c++) {
      height += (double)(c + 1) * (x[c] - t->points[c]);
      norm += square((double)(c + 1));
    }
    for (size_t c = 0; c < t->inputs; c++)
      mirrored.points[point * t->inputs + c] = x[c] - 2 * height / norm * (double)(c + 1);
  }
  run_pass(&mirrored, (pass){&t->setup, COV_BATCH}, mirrored.spaces);
  compare(t, COV_FAULT_NOT_ISOTROPIC, mirrored.spaces->results[VALUE], "in a mirror it is");
  return COV_OK;
}

cov_status check_fractional(trial *t, cov_error *error) {
  (void)error;
  if (!(t->def->flags & COV_FRACTIONAL)) return COV_OK;
  double hurst = t->def->smoothness ? t->def->smoothness(&t->setup) : NAN, implied[PAIRS];
  if (!(hurst > 0 && hurst < 1)) {
    t->found = (finding){COV_FAULT_NOT_FRACTIONAL, "its smoothness is not between 0 and 1"};
    return COV_OK;
  }
  for (size_t pair = 0; pair < PAIRS; pair++) {
    const double *a = t->points + pair / POINTS * t->inputs,
                 *b = t->points + pair % POINTS * t->inputs;
    implied[pair] = (pow(dot(a, a, t->inputs), hurst) + pow(dot(b, b, t->inputs), hurst) -
                     pow(squared_distance(t, pair), hurst)) /
                    2;
  }
  compare(t, COV_FAULT_NOT_FRACTIONAL, implied, "its smoothness gives");
  return COV_OK;
}

/* ---- Groups ---- */

cov_status check_diagonal(trial *t, cov_error *error) {
  (void)error;
  if (!(t->def->flags & COV_DIAGONAL)) return COV_OK;
  double implied[PAIRS];
  for (size_t pair = 0; pair < PAIRS; pair++)
    implied[pair] = squared_distance(t, pair) > 0 ? 0 : t->reference[VALUE][pair];
  compare(t, COV_FAULT_NOT_DIAGONAL, implied, "between different points it must be");
  return COV_OK;
}
