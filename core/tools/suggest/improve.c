/* A point is improved by turns: gradient ascent in the real inputs, and steps in the others. Under
 * constraints, each move is projected back into the region that they leave. */
#include "tools/suggest/maximiser.h"

enum {
  MOST_SLOPES = 60,      /* in one ascent */
  REMEMBERED_STEPS = 20, /* by L-BFGS */
  MOST_TURNS = 4,
  MOST_STEPS = 50,     /* in one turn */
  MOST_NEIGHBOURS = 64 /* along one axis */
};

/* Central differences, all in one prediction, serve kernels that have no input derivatives. */
static cov_status evaluate_around(maximiser *s, const double *shares, double *slopes,
                                  cov_error *error) {
  const double step = 1e-5;
  const cov_axis *axes = s->goal->axes;
  s->count = 0;
  double *centre = add_trial(s, s->here.x);
  for (size_t k = 0; k < s->real_count; k++)
    centre[s->reals[k]] = axis_value(&axes[s->reals[k]], shares[k]);
  for (size_t k = 0; slopes && k < 2 * s->real_count; k++) {
    size_t j = s->reals[k / 2];
    add_trial(s, centre)[j] = axis_value(&axes[j], shares[k / 2] + (k % 2 ? step : -step));
  }
  TRY(acquisition_evaluate(&s->acquisition, s->trials, s->count, s->utilities, error));
  for (size_t k = 0; slopes && k < s->real_count; k++)
    slopes[k] = (s->utilities[2 * k + 1] - s->utilities[2 * k + 2]) /
                (fmin(shares[k] + step, 1) - fmax(shares[k] - step, 0));
  return COV_OK;
}

static cov_status measure(maximiser *s, const double *shares, double *loss, double *slopes,
                          cov_error *error) {
  const double *centre = trial(s, 0);
  bool obeys;
  *loss = HUGE_VAL;
  TRY(evaluate_around(s, shares, slopes, error));
  TRY(maximiser_obeys(s, centre, &obeys, error));
  if (!obeys) return COV_OK;
  *loss = -s->utilities[0];
  if (s->utilities[0] > s->here.utility && !maximiser_is_taken(s, centre))
    move(s, &s->here, centre, s->utilities[0]);
  return COV_OK;
}

static double loss_at(unsigned size, const double *shares, double *slopes, void *context) {
  maximiser *s = context;
  if (!s->is_at_start && s->status == COV_OK)
    s->status = measure(s, shares, &s->loss, slopes ? s->slopes : NULL, s->error);
  s->is_at_start = false;
  if (s->status != COV_OK) nlopt_force_stop(s->optimiser);
  for (size_t k = 0; slopes && k < size; k++) slopes[k] = s->slopes[k] / s->unit;
  return s->loss / s->unit;
}

static void find_shares(maximiser *s) {
  for (size_t k = 0; k < s->real_count; k++)
    s->shares[k] = clamp(axis_share(&s->goal->axes[s->reals[k]], s->here.x[s->reals[k]]), 0, 1);
}

/* A step up the slope, with a share of the previous step. It may overshoot the bounds of the inputs
 * that are projected, since clipping it first would turn it. */
static void add_stride(maximiser *s, double length, double momentum) {
  const double most_logarithm = 5;
  double *x = add_trial(s, s->here.x);
  for (size_t k = 0; k < s->real_count; k++) {
    size_t j = s->reals[k];
    const cov_axis *axis = &s->goal->axes[j];
    double shift =
        length * s->slopes[k] + momentum * (s->shares[k] - axis_share(axis, s->before[j]));
    if (axis->logarithmic)
      x[j] *= exp(clamp(shift * log(axis->high / axis->low), -most_logarithm, most_logarithm));
    else
      x[j] += shift * (axis->high - axis->low);
    if (!s->region.is_named[j]) x[j] = clamp(x[j], axis->low, axis->high);
  }
  maximiser_repair(s, s->held);
}

/* Projected gradient ascent, which tries several lengths of step in one prediction. */
static cov_status ascend(maximiser *s, cov_error *error) {
  const double first_share = 0.03, ratio = 3, least_gain = 1e-4;
  const int either_side = 2, most_stalls = 2;
  size_t size = s->goal->inputs * sizeof *s->before;
  for (size_t j = 0; j < s->goal->inputs; j++) s->held[j] = isfinite(axis_size(&s->goal->axes[j]));
  memcpy(s->before, s->here.x, size);
  double length = 0;
  for (int steps = 0, stalls = 0; steps < MOST_SLOPES && stalls < most_stalls; steps++) {
    find_shares(s);
    TRY(evaluate_around(s, s->shares, s->slopes, error));
    double steepness = sqrt(dot(s->slopes, s->slopes, s->real_count)), start = s->here.utility;
    if (!(steepness > 0 && isfinite(steepness))) break;
    length = fmin(steps ? length : first_share / steepness, 1 / steepness);
    double lengths[2 * (2 * either_side + 1)],
        best_length = length / pow(ratio, 2 * either_side + 1);
    s->count = 0;
    for (int k = -either_side; k <= either_side; k++)
      for (int momentum = 0; momentum <= (steps > 0); momentum++) {
        lengths[s->count] = length * pow(ratio, k);
        add_stride(s, lengths[s->count], momentum);
      }
    TRY(maximiser_evaluate(s, error));
    memcpy(s->before, s->here.x, size);
    TRY(maximiser_take_best(s, &s->here, error));
    for (size_t i = 0; s->here.utility > start && i < s->count; i++)
      if (memcmp(trial(s, i), s->here.x, size) == 0) best_length = lengths[i];
    length = best_length;
    stalls = s->here.utility > start + least_gain ? 0 : stalls + 1;
  }
  return COV_OK;
}

static cov_status improve_reals(maximiser *s, cov_error *error) {
  if (s->real_count == 0) return COV_OK;
  for (size_t k = 0; k < s->real_count; k++)
    if (s->region.is_named[s->reals[k]]) return ascend(s, error);
  find_shares(s);
  TRY(measure(s, s->shares, &s->loss, s->slopes, error));
  s->is_at_start = true;
  /* SLSQP starts from a curvature of 1. On slopes of thousands, as in the tail of the expected
   * improvement, rounding swamps its first step, and it stops where it began. */
  const double steepest = 100, close_enough = 1e-4;
  s->unit = 1;
  for (size_t k = 0; k < s->real_count; k++)
    if (isfinite(s->slopes[k])) s->unit = fmax(s->unit, fabs(s->slopes[k]) / steepest);
  nlopt_set_ftol_abs(s->optimiser, close_enough / s->unit);
  double least;
  /* Any other way for it to stop shows in the best point, which is kept here. */
  if (nlopt_optimize(s->optimiser, s->shares, &least) == NLOPT_OUT_OF_MEMORY)
    return OUT_OF_MEMORY(error);
  return s->status;
}

/* Gives input j a value. If that breaks a constraint, each other input in turn makes up for it
 * alone, as one part of a mixture takes the place of another. Failing that, all may move. */
static void add_move(maximiser *s, size_t j, double value, bool by_each) {
  size_t inputs = s->goal->inputs, count = s->count;
  add_trial(s, s->here.x)[j] = value;
  if (region_holds(&s->region, trial(s, count), 0)) return;
  s->count--;
  for (size_t other = 0; by_each && other < inputs; other++) {
    if (other == j || !s->region.is_named[other]) continue;
    for (size_t k = 0; k < inputs; k++) s->held[k] = k != other;
    add_trial(s, s->here.x)[j] = value;
    maximiser_repair(s, s->held);
  }
  /* Many inputs with steps would take long to settle, for a move that seldom helps. */
  for (size_t k = 0; k < inputs; k++)
    s->held[k] =
        k == j || (isfinite(axis_size(&s->goal->axes[k])) && (!by_each || s->count > count));
  add_trial(s, s->here.x)[j] = value;
  maximiser_repair(s, s->held);
}

/* Other levels, or steps at distances that double. */
static void add_neighbours(maximiser *s, size_t j) {
  const cov_axis *axis = &s->goal->axes[j];
  double size = axis_size(axis), from = axis_place(axis, s->here.x[j]);
  for (int k = 0; k < MOST_NEIGHBOURS; k++) {
    double to = from + ldexp(k % 2 ? 1 : -1, k / 2);
    if (axis->kind == COV_AXIS_LEVELS)
      to = size > MOST_NEIGHBOURS ? floor(size * gsl_rng_uniform(s->generator)) : k;
    if (to != from && to >= 0 && to < size) add_move(s, j, axis_at(axis, to), fabs(to - from) == 1);
  }
}

static cov_status step_others(maximiser *s, cov_error *error) {
  double before = -INFINITY;
  for (int steps = 0; steps < MOST_STEPS && s->here.utility > before; steps++) {
    before = s->here.utility;
    for (size_t j = 0; j < s->goal->inputs; j++) {
      s->count = 0;
      if (isinf(axis_size(&s->goal->axes[j]))) continue;
      add_neighbours(s, j);
      TRY(maximiser_evaluate(s, error));
      TRY(maximiser_take_best(s, &s->here, error));
    }
  }
  return COV_OK;
}

cov_status maximiser_improve(maximiser *s, cov_error *error) {
  for (int turn = 0; turn < MOST_TURNS; turn++) {
    TRY(improve_reals(s, error));
    double reached = s->here.utility;
    TRY(step_others(s, error));
    if (s->here.utility == reached) break;
  }
  return COV_OK;
}

cov_status maximiser_make_optimiser(maximiser *s, cov_error *error) {
  for (size_t j = 0; j < s->goal->inputs; j++)
    if (isinf(axis_size(&s->goal->axes[j]))) s->reals[s->real_count++] = j;
  if (s->real_count == 0) return COV_OK;
  /* A step of SLSQP takes the cube of the number of inputs. */
  nlopt_algorithm method = s->goal->is_local ? NLOPT_LD_LBFGS : NLOPT_LD_SLSQP;
  s->optimiser = nlopt_create(method, (unsigned)s->real_count);
  if (!s->optimiser) return OUT_OF_MEMORY(error);
  nlopt_set_min_objective(s->optimiser, loss_at, s);
  nlopt_set_lower_bounds1(s->optimiser, 0);
  nlopt_set_upper_bounds1(s->optimiser, 1);
  nlopt_set_maxeval(s->optimiser, MOST_SLOPES);
  nlopt_set_vector_storage(s->optimiser, REMEMBERED_STEPS);
  return COV_OK;
}
