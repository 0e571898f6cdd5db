/* Expected improvement and the chance of meeting a limit both underflow over most of the space.
 * Their logarithms, computed directly, keep a slope that an ascent can follow from anywhere. */
#include "tools/suggest/acquisition.h"

#include "tools/suggest/normal.h"

enum { BLOCK = 128 };

/* ---- Axes ---- */

static double as_seen(const cov_axis *axis, double value) {
  return axis->logarithmic ? log(value) : value;
}

static double step_of(const cov_axis *axis) {
  return axis->step > 0 ? axis->step : axis->kind != COV_AXIS_REAL;
}

double axis_size(const cov_axis *axis) {
  const double rounding = 1e-9;
  return step_of(axis) > 0 ? floor((axis->high - axis->low) / step_of(axis) + rounding) + 1
                           : INFINITY;
}

double axis_place(const cov_axis *axis, double value) {
  return clamp(floor((value - axis->low) / step_of(axis) + 0.5), 0, axis_size(axis) - 1);
}

double axis_at(const cov_axis *axis, double place) {
  double value = axis->low + place * step_of(axis);
  if (axis->kind != COV_AXIS_REAL) return value;
  /* Three steps of 0.1 must be the 0.3 that a user types. */
  double scale = pow(10, 14 - floor(log10(fmax(-axis->low, axis->high))));
  if (scale >= 1 && isfinite(scale)) value = round(value * scale) / scale + 0.0;
  return clamp(value, axis->low, axis->high);
}

static double last_of(const cov_axis *axis) {
  return step_of(axis) > 0 ? axis_at(axis, axis_size(axis) - 1) : axis->high;
}

static double start_of(const cov_axis *axis) {
  double start = axis->low - step_of(axis) / 2;
  return axis->logarithmic ? log(fmax(start, axis->low / 2)) : start;
}

static double end_of(const cov_axis *axis) {
  return as_seen(axis, last_of(axis) + step_of(axis) / 2);
}

double axis_share(const cov_axis *axis, double value) {
  return (as_seen(axis, value) - start_of(axis)) / (end_of(axis) - start_of(axis));
}

double axis_value(const cov_axis *axis, double share) {
  const double rounding = 1e-12;
  if (!(share > rounding)) return axis->low;
  if (share > 1 - rounding) return last_of(axis);
  double value = start_of(axis) + share * (end_of(axis) - start_of(axis));
  if (axis->logarithmic) value = exp(value);
  return step_of(axis) > 0 ? axis_at(axis, axis_place(axis, value))
                           : clamp(value, axis->low, axis->high);
}

static const char *axis_fault(const cov_axis *axis) {
  const double last_exact_half = 0x1p51;
  if (axis->kind > COV_AXIS_LEVELS) return "is of an unknown kind";
  if (!(axis->low < axis->high && isfinite(axis->high - axis->low)))
    return "needs finite ends, the lower first";
  if (axis->logarithmic && !(axis->low > 0)) return "is logarithmic, so it must lie above 0";
  if (!(axis->step >= 0 && axis_size(axis) > 1)) return "needs a step from 0 to its range";
  if (axis->kind == COV_AXIS_REAL) return NULL;
  if (axis->step != floor(axis->step)) return "needs a whole step";
  bool whole = axis->low == floor(axis->low) && axis->high == floor(axis->high);
  return whole && fmax(-axis->low, axis->high) <= last_exact_half
             ? NULL
             : "needs whole ends, of at most 2^51";
}

/* ---- Utility ---- */

static double objective_utility(const cov_goal *goal, double mean, double sd) {
  sd = usable_sd(sd, goal->best - mean);
  double observed = hypot(sd, goal->noise_sd);
  double discount = log(sd / observed) + log(sd / (observed + goal->noise_sd));
  return log(sd) + log_improvement((goal->best - mean) / sd) + discount;
}

static double limit_utility(const cov_limit *limit, double mean, double sd) {
  const double steep = 1e4;
  double slack = limit->is_floor ? mean - limit->bound : limit->bound - mean;
  double z = slack / usable_sd(sd, slack);
  return log_chance(z) - (limit->is_strict && z < 0 ? steep * square(z) : 0);
}

/* The maximum-projection criterion, which spreads points out in every subset of the inputs. Each
 * axis is closed into a ring, or its ends would attract them. */
static double remoteness(const acquisition *a, const double *x) {
  const cov_goal *goal = a->goal;
  const double touching = 1e-3;
  double *shares = a->seen, crowding = -INFINITY;
  for (size_t j = 0; j < goal->inputs; j++) shares[j] = axis_share(&goal->axes[j], x[j]);
  for (size_t i = 0; i < goal->taken_count; i++) {
    double nearness = 0;
    for (size_t j = 0; j < goal->inputs; j++) {
      double gap = fabs(remainder(shares[j] - a->taken[i * goal->inputs + j], 1));
      if (goal->axes[j].kind == COV_AXIS_LEVELS && gap > 0) gap = 0.5;
      nearness -= log(square(gap) + touching);
    }
    crowding = fmax(crowding, nearness) + log1p(exp(-fabs(crowding - nearness)));
  }
  return goal->taken_count ? -crowding : 0;
}

const cov_model *acquisition_model(const acquisition *a, size_t index) {
  const cov_goal *goal = a->goal;
  if (index >= a->objective_count) return goal->limits[index - a->objective_count].model;
  return goal->objectives ? goal->objectives[index] : goal->objective;
}

static void write_seen(const cov_goal *goal, const double *x, size_t count, double *seen) {
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < goal->inputs; j++)
      seen[i * goal->inputs + j] = as_seen(&goal->axes[j], x[i * goal->inputs + j]);
}

static cov_status evaluate_block(acquisition *a, const double *x, size_t count, double *utility,
                                 cov_error *error) {
  const cov_goal *goal = a->goal;
  size_t inputs = goal->inputs, first_limit = a->objective_count;
  for (size_t i = 0; i < count; i++)
    utility[i] = a->model_count ? 0 : remoteness(a, x + i * inputs);
  write_seen(goal, x, count, a->seen);
  if (goal->objectives) TRY(front_gain_evaluate(&a->gain, a->seen, count, utility, error));
  for (size_t k = goal->objectives ? first_limit : 0; k < a->model_count; k++) {
    cov_query query = {
        .x = a->seen, .count = count, .workspace = a->workspaces[k], .no_average = true};
    cov_prediction posterior = {.mean = a->mean, .sd = a->sd};
    TRY(cov_model_predict(acquisition_model(a, k), query, posterior, error));
    for (size_t i = 0; i < count; i++)
      utility[i] += k < first_limit
                        ? objective_utility(goal, a->mean[i], a->sd[i])
                        : limit_utility(&goal->limits[k - first_limit], a->mean[i], a->sd[i]);
  }
  return COV_OK;
}

cov_status acquisition_evaluate(acquisition *a, const double *x, size_t count, double *utility,
                                cov_error *error) {
  for (size_t first = 0; first < count; first += BLOCK)
    TRY(evaluate_block(a, x + first * a->goal->inputs, smaller(BLOCK, count - first),
                       utility + first, error));
  return COV_OK;
}

static cov_status check_objectives(const cov_goal *goal, cov_error *error) {
  if (goal->objective) return FAIL(error, COV_INVALID, "a goal has `objective` or `objectives`");
  TRY(front_check(goal->front, error));
  for (size_t k = 0; k < goal->front.objectives; k++)
    if (!goal->objectives[k]) return FAIL(error, COV_INVALID, "objective %zu needs a model", k + 1);
  return COV_OK;
}

cov_status goal_check(const cov_goal *goal, cov_error *error) {
  if (goal->inputs == 0 || goal->inputs > COV_MOST_INPUTS || !goal->axes)
    return FAIL(error, COV_INVALID, "a goal needs 1 to %d axes", COV_MOST_INPUTS);
  for (size_t j = 0; j < goal->inputs; j++)
    if (axis_fault(&goal->axes[j]))
      return FAIL(error, COV_INVALID, "axis %zu %s", j + 1, axis_fault(&goal->axes[j]));
  if (!(isfinite(goal->best) && isfinite(goal->noise_sd) && goal->noise_sd >= 0))
    return FAIL(error, COV_INVALID, "a goal needs a finite best value and noise");
  if ((goal->limit_count && !goal->limits) || (goal->taken_count && !goal->taken) ||
      (goal->lead_count && !goal->leads) || (goal->constraint_count && !goal->constraints))
    return FAIL(error, COV_INVALID, "a list in the goal has a count, but is null");
  for (size_t k = 0; k < goal->limit_count; k++)
    if (!goal->limits[k].model || !isfinite(goal->limits[k].bound))
      return FAIL(error, COV_INVALID, "limit %zu needs a model and a finite bound", k + 1);
  return goal->objectives ? check_objectives(goal, error) : COV_OK;
}

cov_status acquisition_open(acquisition *a, const cov_goal *goal, cov_error *error) {
  TRY(goal_check(goal, error));
  size_t inputs = goal->inputs;
  a->goal = goal;
  a->objective_count = goal->objectives ? goal->front.objectives : goal->objective != NULL;
  a->model_count = a->objective_count + goal->limit_count;
  a->workspaces = NEW(&a->memory, cov_workspace *, a->model_count);
  a->seen = NUMBERS(&a->memory, BLOCK * inputs);
  a->mean = NUMBERS(&a->memory, BLOCK);
  a->sd = NUMBERS(&a->memory, BLOCK);
  a->taken = NUMBERS(&a->memory, goal->taken_count * inputs);
  if (a->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < goal->taken_count * inputs; i++)
    a->taken[i] = axis_share(&goal->axes[i % inputs], goal->taken[i]);
  for (size_t k = 0; k < a->model_count; k++) {
    const cov_model_spec *spec = cov_model_spec_of(acquisition_model(a, k));
    if (spec->inputs + spec->covariates != inputs)
      return FAIL(error, COV_INVALID, "the goal has %zu axes, but a model has %zu columns", inputs,
                  spec->inputs + spec->covariates);
    TRY(cov_workspace_new(acquisition_model(a, k), BLOCK, &a->workspaces[k], error));
  }
  if (!goal->objectives) return COV_OK;
  double *seen = goal->front_points ? NUMBERS(&a->memory, goal->front.count * inputs) : NULL;
  if (seen) write_seen(goal, goal->front_points, goal->front.count, seen);
  return front_gain_open(&a->gain, goal, seen, &a->memory, error);
}

void acquisition_close(acquisition *a) {
  for (size_t k = 0; a->workspaces && k < a->model_count; k++) cov_workspace_free(a->workspaces[k]);
  arena_free(&a->memory);
}

cov_status cov_goal_worth(const cov_goal *goal, const double *x, size_t count, double *utility,
                          cov_error *error) {
  SCOPED(acquisition_close) acquisition a = {0};
  TRY(acquisition_open(&a, goal, error));
  return acquisition_evaluate(&a, x, count, utility, error);
}
