/* Candidates are drawn over the whole space and around the leads. The best of each kind are then
 * improved by turns: a gradient climb in the real inputs, and steps in the others. Under
 * constraints, each move is projected back into the region that they leave. */
#include "base/random.h"
#include "model/model.h"
#include "suggest/sampler.h"
#include "suggest/worth.h"

#include <nlopt.h>
#include <string.h>

enum {
  WIDE_DRAWS = 512,
  CLOSE_DRAWS = 256,
  MOST_REDRAWS = 200,  /* rounds of wide draws, where the rule allows few points */
  REGION_REDRAWS = 20, /* and where they all lie in the region, but are taken */
  WIDE_CLIMBS = 4,
  CLOSE_CLIMBS = 3,
  MOST_SLOPES = 60, /* in one climb */
  MOST_TURNS = 4,
  MOST_STEPS = 50,     /* in one turn */
  MOST_NEIGHBOURS = 64 /* along one axis */
};

typedef struct spot {
  double *x, worth;
} spot;

typedef struct seeker {
  const cov_goal *goal;
  appraiser appraiser;
  gsl_rng *generator;
  region region;
  sampler sampler;
  bool *held;              /* the inputs that a move back into the region may not change */
  double *trials, *worths; /* the points being compared */
  size_t count;
  double *verdict;           /* what the rule returns */
  size_t *reals, real_count; /* the inputs that have no steps */
  double *shares;            /* of those, during a climb */
  double loss, *slopes;      /* as last measured */
  bool is_at_start;          /* of a climb, which has been measured already */
  double unit;               /* of the loss, as the optimiser sees it */
  double *before;            /* the previous point of an ascent under constraints */
  nlopt_opt optimiser;
  spot here, best;
  cov_status status;
  cov_error *error;
} seeker;

static void seeker_release(seeker *s) {
  nlopt_destroy(s->optimiser);
  appraiser_close(&s->appraiser);
}

static double *trial(const seeker *s, size_t i) { return s->trials + i * s->goal->inputs; }

static double *add_trial(seeker *s, const double *like) {
  return memcpy(trial(s, s->count++), like, s->goal->inputs * sizeof *like);
}

static void move(const seeker *s, spot *to, const double *x, double worth) {
  memcpy(to->x, x, s->goal->inputs * sizeof *x);
  to->worth = worth;
}

/* ---- What may be chosen ---- */

static bool is_taken(const seeker *s, const double *x) {
  const cov_goal *goal = s->goal;
  /* However many are pending, their berths leave half of each axis free. */
  const double same = 1e-6, berth = fmin(0.01, 0.25 / (double)larger(1, goal->pending_count));
  for (size_t i = 0; i < goal->taken_count; i++) {
    const double *other = goal->taken + i * goal->inputs;
    double share = i < goal->pending_count ? berth : same;
    size_t j = 0;
    for (; j < goal->inputs; j++) {
      const cov_axis *axis = &goal->axes[j];
      double span = axis->logarithmic ? x[j] * log(axis->high / axis->low) : axis->high - axis->low;
      span *= s->sampler.extents[j];
      if (fabs(x[j] - other[j]) > (isinf(axis_size(axis)) ? share * span : 0)) break;
    }
    if (j == goal->inputs) return true;
  }
  return false;
}

static cov_status obeys_rule(seeker *s, const double *x, bool *obeys, cov_error *error) {
  cov_function rule = s->goal->rule;
  size_t count = 1;
  *obeys = region_holds(&s->region, x, 0);
  if (!*obeys) return COV_OK;
  if (rule.call) TRY(rule.call(rule.context, x, s->goal->inputs, NULL, s->verdict, &count, error));
  *obeys = s->verdict[0] <= 0;
  return COV_OK;
}

/* Moves a spot to the best trial that may be chosen, if that is better, and strikes the trial out.
 */
static cov_status take_best(seeker *s, spot *to, cov_error *error) {
  for (;;) {
    size_t top = s->count;
    double most = to->worth;
    for (size_t i = 0; i < s->count; i++)
      if (s->worths[i] > most) most = s->worths[top = i];
    if (top == s->count) return COV_OK;
    s->worths[top] = -INFINITY;
    bool obeys = false;
    if (!is_taken(s, trial(s, top))) TRY(obeys_rule(s, trial(s, top), &obeys, error));
    if (!obeys) continue;
    move(s, to, trial(s, top), most);
    return COV_OK;
  }
}

static cov_status appraise_trials(seeker *s, cov_error *error) {
  if (s->appraiser.model_count) {
    cov_progress progress = {"choosing a point", .objective = NAN};
    TRY(monitor_poll(appraiser_model(&s->appraiser, 0)->problem.monitor, progress, error));
  }
  return appraise(&s->appraiser, s->trials, s->count, s->worths, error);
}

/* ---- Improving a point ---- */

/* Central differences, all in one prediction, serve kernels that have no input derivatives. */
static cov_status appraise_around(seeker *s, const double *shares, double *slopes,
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
  TRY(appraise(&s->appraiser, s->trials, s->count, s->worths, error));
  for (size_t k = 0; slopes && k < s->real_count; k++)
    slopes[k] = (s->worths[2 * k + 1] - s->worths[2 * k + 2]) /
                (fmin(shares[k] + step, 1) - fmax(shares[k] - step, 0));
  return COV_OK;
}

static cov_status measure(seeker *s, const double *shares, double *loss, double *slopes,
                          cov_error *error) {
  const double *centre = trial(s, 0);
  bool obeys;
  *loss = HUGE_VAL;
  TRY(appraise_around(s, shares, slopes, error));
  TRY(obeys_rule(s, centre, &obeys, error));
  if (!obeys) return COV_OK;
  *loss = -s->worths[0];
  if (s->worths[0] > s->here.worth && !is_taken(s, centre)) move(s, &s->here, centre, s->worths[0]);
  return COV_OK;
}

static double loss_at(unsigned size, const double *shares, double *slopes, void *context) {
  seeker *s = context;
  if (!s->is_at_start && s->status == COV_OK)
    s->status = measure(s, shares, &s->loss, slopes ? s->slopes : NULL, s->error);
  s->is_at_start = false;
  if (s->status != COV_OK) nlopt_force_stop(s->optimiser);
  for (size_t k = 0; slopes && k < size; k++) slopes[k] = s->slopes[k] / s->unit;
  return s->loss / s->unit;
}

static void find_shares(seeker *s) {
  for (size_t k = 0; k < s->real_count; k++)
    s->shares[k] = clamp(axis_share(&s->goal->axes[s->reals[k]], s->here.x[s->reals[k]]), 0, 1);
}

/* Keeps the latest trial if it can be brought into the region. */
static bool repair_trial(seeker *s, const bool *held) {
  bool found = region_repair(&s->region, trial(s, s->count - 1), held);
  s->count -= !found;
  return found;
}

/* A step up the slope, with a share of the previous step. It may overshoot the bounds of the inputs
 * that are projected, since clipping it first would turn it. */
static void add_stride(seeker *s, double length, double momentum) {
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
  repair_trial(s, s->held);
}

/* Projected gradient ascent, which tries several lengths of step in one prediction. */
static cov_status ascend(seeker *s, cov_error *error) {
  const double first_share = 0.03, ratio = 3, least_gain = 1e-4;
  const int either_side = 2, most_stalls = 2;
  size_t size = s->goal->inputs * sizeof *s->before;
  for (size_t j = 0; j < s->goal->inputs; j++) s->held[j] = isfinite(axis_size(&s->goal->axes[j]));
  memcpy(s->before, s->here.x, size);
  double length = 0;
  for (int steps = 0, stalls = 0; steps < MOST_SLOPES && stalls < most_stalls; steps++) {
    find_shares(s);
    TRY(appraise_around(s, s->shares, s->slopes, error));
    double steepness = sqrt(dot(s->slopes, s->slopes, s->real_count)), start = s->here.worth;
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
    TRY(appraise_trials(s, error));
    memcpy(s->before, s->here.x, size);
    TRY(take_best(s, &s->here, error));
    for (size_t i = 0; s->here.worth > start && i < s->count; i++)
      if (memcmp(trial(s, i), s->here.x, size) == 0) best_length = lengths[i];
    length = best_length;
    stalls = s->here.worth > start + least_gain ? 0 : stalls + 1;
  }
  return COV_OK;
}

static cov_status climb_reals(seeker *s, cov_error *error) {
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
static void add_move(seeker *s, size_t j, double value, bool by_each) {
  size_t inputs = s->goal->inputs, count = s->count;
  add_trial(s, s->here.x)[j] = value;
  if (region_holds(&s->region, trial(s, count), 0)) return;
  s->count--;
  for (size_t other = 0; by_each && other < inputs; other++) {
    if (other == j || !s->region.is_named[other]) continue;
    for (size_t k = 0; k < inputs; k++) s->held[k] = k != other;
    add_trial(s, s->here.x)[j] = value;
    repair_trial(s, s->held);
  }
  /* Many inputs with steps would take long to settle, for a move that seldom helps. */
  for (size_t k = 0; k < inputs; k++)
    s->held[k] =
        k == j || (isfinite(axis_size(&s->goal->axes[k])) && (!by_each || s->count > count));
  add_trial(s, s->here.x)[j] = value;
  repair_trial(s, s->held);
}

/* Other levels, or steps at distances that double. */
static void add_neighbours(seeker *s, size_t j) {
  const cov_axis *axis = &s->goal->axes[j];
  double size = axis_size(axis), from = axis_place(axis, s->here.x[j]);
  for (int k = 0; k < MOST_NEIGHBOURS; k++) {
    double to = from + ldexp(k % 2 ? 1 : -1, k / 2);
    if (axis->kind == COV_AXIS_LEVELS)
      to = size > MOST_NEIGHBOURS ? floor(size * gsl_rng_uniform(s->generator)) : k;
    if (to != from && to >= 0 && to < size) add_move(s, j, axis_at(axis, to), fabs(to - from) == 1);
  }
}

static cov_status step_others(seeker *s, cov_error *error) {
  double before = -INFINITY;
  for (int steps = 0; steps < MOST_STEPS && s->here.worth > before; steps++) {
    before = s->here.worth;
    for (size_t j = 0; j < s->goal->inputs; j++) {
      s->count = 0;
      if (isinf(axis_size(&s->goal->axes[j]))) continue;
      add_neighbours(s, j);
      TRY(appraise_trials(s, error));
      TRY(take_best(s, &s->here, error));
    }
  }
  return COV_OK;
}

static cov_status improve(seeker *s, cov_error *error) {
  for (int turn = 0; turn < MOST_TURNS; turn++) {
    TRY(climb_reals(s, error));
    double climbed = s->here.worth;
    TRY(step_others(s, error));
    if (s->here.worth == climbed) break;
  }
  return COV_OK;
}

/* Improves the best few trials. With no model, the best of them is remote enough as it is. */
static cov_status improve_best(seeker *s, spot *starts, size_t count, cov_error *error) {
  TRY(appraise_trials(s, error));
  for (size_t i = 0; i < count; i++) {
    starts[i].worth = -INFINITY;
    TRY(take_best(s, &starts[i], error));
  }
  for (size_t i = 0; i < count && starts[i].worth > -INFINITY; i++) {
    move(s, &s->here, starts[i].x, starts[i].worth);
    if (s->appraiser.model_count) TRY(improve(s, error));
    if (s->here.worth > s->best.worth) move(s, &s->best, s->here.x, s->here.worth);
  }
  return COV_OK;
}

/* ---- Candidates ---- */

static double size_of_space(const cov_goal *goal) {
  double size = 1;
  for (size_t j = 0; j < goal->inputs; j++) size *= axis_size(&goal->axes[j]);
  return size;
}

/* Every point of a finite space, from a random one on, so that the seed settles ties. */
static void list_all(seeker *s, size_t size) {
  size_t first = gsl_rng_uniform_int(s->generator, size);
  for (s->count = 0; s->count < size; s->count++)
    for (size_t j = 0, rest = first + s->count; j < s->goal->inputs; j++) {
      const cov_axis *axis = &s->goal->axes[j];
      size_t values = (size_t)axis_size(axis);
      trial(s, s->count)[j] = axis_at(axis, (double)(rest % values));
      rest /= values;
    }
}

static void draw_widely(seeker *s) {
  s->count = 0;
  for (int draw = 0; draw < WIDE_DRAWS; draw++)
    s->count += sampler_draw(&s->sampler, trial(s, s->count));
}

/* At every scale from a third of the space to a thousandth. Of many inputs, only some move. */
static void draw_closely(seeker *s) {
  const double widest = 0.3, finest = 1e-3, moving = 8;
  const cov_goal *goal = s->goal;
  s->count = 0;
  for (size_t draw = 0; draw < CLOSE_DRAWS; draw++) {
    const double *lead = goal->leads + draw % goal->lead_count * goal->inputs;
    double *x = add_trial(s, lead);
    double scale = widest * pow(finest / widest, gsl_rng_uniform(s->generator));
    for (size_t j = 0; j < goal->inputs; j++) {
      double share = axis_share(&goal->axes[j], lead[j]);
      if (gsl_rng_uniform(s->generator) * (double)goal->inputs < moving)
        share += gsl_ran_gaussian_ziggurat(s->generator, scale * s->sampler.extents[j]);
      x[j] = axis_value(&goal->axes[j], share);
    }
    repair_trial(s, NULL);
  }
}

static cov_status seek(seeker *s, spot *starts, cov_error *error) {
  double size = size_of_space(s->goal);
  if (size <= (double)(WIDE_DRAWS + s->goal->taken_count)) {
    list_all(s, (size_t)size);
    TRY(appraise_trials(s, error));
    return take_best(s, &s->best, error);
  }
  if (s->goal->lead_count && s->appraiser.model_count) {
    draw_closely(s);
    TRY(improve_best(s, starts, CLOSE_CLIMBS, error));
  }
  int rounds = s->goal->rule.call || !s->goal->constraint_count ? MOST_REDRAWS : REGION_REDRAWS;
  for (int round = 0; round == 0 || (round < rounds && isinf(s->best.worth)); round++) {
    draw_widely(s);
    TRY(improve_best(s, starts, WIDE_CLIMBS, error));
  }
  return COV_OK;
}

static cov_status make_optimiser(seeker *s, cov_error *error) {
  for (size_t j = 0; j < s->goal->inputs; j++)
    if (isinf(axis_size(&s->goal->axes[j]))) s->reals[s->real_count++] = j;
  if (s->real_count == 0) return COV_OK;
  s->optimiser = nlopt_create(NLOPT_LD_SLSQP, (unsigned)s->real_count);
  if (!s->optimiser) return OUT_OF_MEMORY(error);
  nlopt_set_min_objective(s->optimiser, loss_at, s);
  nlopt_set_lower_bounds1(s->optimiser, 0);
  nlopt_set_upper_bounds1(s->optimiser, 1);
  nlopt_set_maxeval(s->optimiser, MOST_SLOPES);
  return COV_OK;
}

cov_status cov_goal_suggest(const cov_goal *goal, double *x, double *worth, cov_error *error) {
  SCOPED(seeker_release) seeker s = {goal, .error = error};
  TRY(appraiser_open(&s.appraiser, goal, error));
  arena *memory = &s.appraiser.memory;
  size_t inputs = goal->inputs, room = larger(WIDE_DRAWS + goal->taken_count, 2 * inputs + 1);
  /* A later choice must not draw the same candidates. */
  s.generator = random_new(memory, goal->seed, goal->taken_count);
  s.trials = NUMBERS(memory, room * inputs);
  s.worths = NUMBERS(memory, room);
  s.verdict = NUMBERS(memory, COV_MOST_INPUTS);
  s.reals = NEW(memory, size_t, inputs);
  s.shares = NUMBERS(memory, inputs);
  s.slopes = NUMBERS(memory, inputs);
  s.here.x = NUMBERS(memory, inputs);
  s.best = (spot){NUMBERS(memory, inputs), -INFINITY};
  spot starts[WIDE_CLIMBS];
  for (size_t i = 0; i < WIDE_CLIMBS; i++) starts[i].x = NUMBERS(memory, inputs);
  s.held = NEW(memory, bool, inputs);
  s.before = NUMBERS(memory, inputs);
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(region_open(&s.region, goal, memory, error));
  TRY(sampler_open(&s.sampler, &s.region, s.generator, memory, error));
  TRY(make_optimiser(&s, error));
  TRY(seek(&s, starts, error));
  *worth = s.best.worth;
  if (s.best.worth > -INFINITY) memcpy(x, s.best.x, inputs * sizeof *x);
  return COV_OK;
}
