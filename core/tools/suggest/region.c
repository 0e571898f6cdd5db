/* Linear constraints are met by one projection, and others by Newton's method, which projects onto
 * their tangent planes in turn. Inputs with steps are brought onto them by branch and bound. */
#include "tools/suggest/region.h"

#include "tools/suggest/acquisition.h"

#include <string.h>

enum { MOST_PASSES = 30, DEEPEST_BRANCH = 500 };

/* These are multiples of a constraint's rounding. A real point keeps a margin from the boundary, so
 * that the user's own arithmetic finds it inside too. */
static const double MARGIN = 8, STRICT_MARGIN = 1e5, FACE_TOLERANCE = 0.25;

/* ---- Values ---- */

static size_t value_count(const cov_axis *axis) {
  return axis->kind == COV_AXIS_LEVELS && axis->values ? (size_t)axis_size(axis) : 0;
}

static bool has_steps(const region *r, size_t j) {
  return r->is_named[j] && isfinite(axis_size(&r->goal->axes[j]));
}

void region_values(const region *r, const double *x, double *v) {
  for (size_t j = 0; j < r->goal->inputs; j++) {
    const cov_axis *axis = &r->goal->axes[j];
    v[j] = value_count(axis) ? axis->values[(size_t)axis_place(axis, x[j])] : x[j];
  }
}

static double coordinate_of(const cov_axis *axis, double value) {
  for (size_t k = 0; k < value_count(axis); k++)
    if (axis->values[k] == value) return axis_at(axis, (double)k);
  return value;
}

/* The permitted values on either side of one that is within the axis. They are equal on a step. */
static void bracket(const cov_axis *axis, double value, double *below, double *above) {
  *below = -INFINITY, *above = INFINITY;
  double place = axis_place(axis, value);
  for (size_t k = 0; k < (value_count(axis) ? value_count(axis) : 3); k++) {
    double near = value_count(axis)
                      ? axis->values[k]
                      : axis_at(axis, clamp(place + (double)k - 1, 0, axis_size(axis) - 1));
    if (near <= value) *below = fmax(*below, near);
    if (near >= value) *above = fmin(*above, near);
  }
}

static void copy_point(const region *r, double *to, const double *from) {
  memmove(to, from, r->goal->inputs * sizeof *to);
}

static void copy_box(const region *r, box to, box from) {
  copy_point(r, to.low, from.low);
  copy_point(r, to.high, from.high);
}

/* On a log scale, a small value is moved by little. */
static void set_scales(region *r, const double *v) {
  const double least_share = 1e-6;
  for (size_t j = 0; j < r->goal->inputs; j++) {
    double low = r->whole.low[j], high = r->whole.high[j], span = high - low;
    r->scales[j] = r->goal->axes[j].logarithmic
                       ? fmax(clamp(v[j], low, high) * log(high / low), least_share * span)
                       : span;
  }
}

/* ---- Projecting ---- */

static bool is_heeded(const region *r, const constraint *c) {
  return c->is_linear || !r->ignores_curves;
}

static void linearise(region *r, const double *v) {
  for (size_t i = 0; i < r->constraint_count; i++)
    if (is_heeded(r, &r->constraints[i]))
      constraint_linearise(&r->constraints[i], v, r->whole.low, r->whole.high, r->scales);
}

/* How far below 0 a constraint's value is aimed. */
static double margin_of(const region *r, const constraint *c, box within, bool keeps_clear) {
  if (c->relation == COV_BELOW_ZERO) return STRICT_MARGIN * constraint_rounding(c);
  for (size_t k = 0; keeps_clear && c->relation == COV_AT_MOST_ZERO && k < c->input_count; k++) {
    size_t j = c->inputs[k];
    if (c->slopes[k] != 0 && within.low[j] < within.high[j] && !has_steps(r, j))
      return MARGIN * constraint_rounding(c);
  }
  return 0;
}

static bool all_are_met(const region *r, box within, bool keeps_clear) {
  for (size_t i = 0; i < r->constraint_count; i++) {
    const constraint *c = &r->constraints[i];
    if (!is_heeded(r, c)) continue;
    if (!constraint_is_met(c, 0)) return false;
    double margin =
        keeps_clear && c->relation == COV_AT_MOST_ZERO ? margin_of(r, c, within, true) : 0;
    if (margin > 0 && c->value > -margin / 2) return false;
  }
  return true;
}

/* One attempt to get from `from` into the planes that touch the constraints at v. */
typedef struct attempt {
  box within;
  const double *from;
  bool keeps_clear; /* of the borders of inequalities */
  double demand;    /* the share of a curved constraint's excess that must go */
  double easing;    /* how far each plane is moved out, in multiples of its rounding */
} attempt;

/* The face is on the shift from a->from, in units of the scales. */
static bool add_face(region *r, const attempt *a, const constraint *c, double sign,
                     const double *v) {
  double value = sign * c->value, *normal = polyhedron_next_normal(&r->faces);
  if (value == -INFINITY) return true;
  if (!c->is_linear && value > 0) value *= a->demand;
  for (size_t k = 0; k < c->input_count; k++) {
    size_t j = c->inputs[k];
    if (a->within.low[j] == a->within.high[j]) continue;
    normal[r->moving[j]] = sign * c->slopes[k] * r->scales[j];
    value += sign * c->slopes[k] * (a->from[j] - v[j]);
  }
  bool is_fixed = dot(normal, normal, r->faces.dimension) == 0;
  if (is_fixed && constraint_is_met(c, 0)) return true;
  value -= a->easing * constraint_rounding(c);
  return isfinite(value) &&
         polyhedron_add(&r->faces, -value - margin_of(r, c, a->within, a->keeps_clear),
                        FACE_TOLERANCE * constraint_rounding(c));
}

static bool add_faces(region *r, const attempt *a, const double *v) {
  size_t count = 0, inputs = r->goal->inputs;
  for (size_t j = 0; j < inputs; j++)
    r->moving[j] = r->is_named[j] && a->within.low[j] < a->within.high[j] ? count++ : inputs;
  polyhedron_start(&r->faces, count);
  for (size_t i = 0; i < r->constraint_count; i++) {
    const constraint *c = &r->constraints[i];
    if (!is_heeded(r, c)) continue;
    if (!add_face(r, a, c, 1, v)) return false;
    if (c->relation == COV_EQUAL_TO_ZERO && !add_face(r, a, c, -1, v)) return false;
  }
  for (size_t j = 0; j < inputs; j++)
    for (int sign = -1; r->moving[j] < count && sign <= 1; sign += 2) {
      double end = sign > 0 ? a->within.high[j] : a->within.low[j];
      polyhedron_next_normal(&r->faces)[r->moving[j]] = sign;
      polyhedron_add(&r->faces, sign * (end - a->from[j]) / r->scales[j], 0);
    }
  return true;
}

/* Leaves v alone if the planes have no point in common. */
static bool step(region *r, const attempt *a, double *v) {
  const double rounding = 1e-13;
  if (!add_faces(r, a, v) || !polyhedron_nearest(&r->faces, r->shift)) return false;
  double dust = rounding * sqrt(dot(r->shift, r->shift, r->faces.dimension));
  for (size_t j = 0; j < r->goal->inputs; j++) {
    if (r->moving[j] >= r->faces.dimension) continue;
    /* An input at its bound must be exactly there, as for a part that is left out of a mixture. */
    double low = a->within.low[j], high = a->within.high[j], near = dust * r->scales[j];
    v[j] = a->from[j] + r->shift[r->moving[j]] * r->scales[j];
    v[j] = v[j] < low + near ? low : v[j] > high - near ? high : v[j];
  }
  return true;
}

/* Where many planes meet in one point, rounding can leave them with none in common. They are eased
 * apart by what is still allowed, or on the first pass by enough to come near. */
static bool step_to_sliver(region *r, const attempt *failed, int pass, double *v) {
  const double narrow = 1e-7, easings[] = {0, 0.5, 1e3};
  attempt a = *failed;
  for (int k = 0; k < (pass == 0 ? 3 : 2) && r->faces.shortfall < narrow; k++) {
    a.easing = easings[k];
    if (step(r, &a, v)) return true;
  }
  return false;
}

/* Later passes also take out the rounding of a long first step. */
static bool project(region *r, const double *target, box within, double *v) {
  const double least_demand = 1e-4;
  bool is_curved = r->is_curved && !r->ignores_curves;
  for (size_t j = 0; j < r->goal->inputs; j++)
    v[j] = clamp(target[j], within.low[j], within.high[j]);
  for (int pass = 0;; pass++) {
    linearise(r, v);
    if (all_are_met(r, within, true)) return true;
    attempt a = {within, pass == 0 ? target : v, .keeps_clear = true, .demand = 1};
    if (pass < MOST_PASSES && step(r, &a, v)) continue;
    /* Constraints that leave no room between them allow no margin. */
    if (all_are_met(r, within, false)) return true;
    if (pass >= MOST_PASSES) return false;
    a.keeps_clear = false;
    if (step_to_sliver(r, &a, pass, v)) continue;
    do a.demand /= 4;
    while (is_curved && a.demand >= least_demand && !step(r, &a, v));
    if (!is_curved || a.demand < least_demand) return false;
  }
}

bool region_project(region *r, const double *target, bool straight, double *v) {
  for (size_t j = 0; j < r->goal->inputs; j++) r->scales[j] = r->whole.high[j] - r->whole.low[j];
  r->ignores_curves = straight;
  bool found = project(r, target, r->whole, v);
  r->ignores_curves = false;
  return found;
}

/* ---- Branch and bound ---- */

/* Pins each input that has steps at the nearest. Gives the one that was farthest from it, or the
 * number of inputs if all were on their steps. */
static size_t round_steps(region *r) {
  size_t farthest = r->goal->inputs;
  double most = 0;
  copy_box(r, r->rounded, r->part);
  for (size_t j = 0; j < r->goal->inputs; j++) {
    if (!has_steps(r, j) || r->part.low[j] == r->part.high[j]) continue;
    double value = r->relaxed[j], below, above;
    bracket(&r->goal->axes[j], value, &below, &above);
    r->rounded.low[j] = r->rounded.high[j] = value - below <= above - value ? below : above;
    double gap = above > below ? fabs(value - r->rounded.low[j]) / (above - below) : 0;
    if (gap > most) most = gap, farthest = j;
  }
  return farthest;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static bool branch(region *r, int depth) {
  if (depth == DEEPEST_BRANCH) r->branches_left = 0;
  if (r->branches_left == 0) return false;
  r->branches_left--;
  if (!project(r, r->target, r->part, r->relaxed)) return false;
  size_t j = round_steps(r);
  if (project(r, r->relaxed, r->rounded, r->v)) return true;
  if (j == r->goal->inputs) return false;
  double low = r->part.low[j], high = r->part.high[j], below, above;
  bracket(&r->goal->axes[j], r->relaxed[j], &below, &above);
  bool goes_down = r->rounded.low[j] == below, found = false;
  for (int side = 0; side < 2 && !found; side++, goes_down = !goes_down) {
    r->part.low[j] = goes_down ? low : above;
    r->part.high[j] = goes_down ? below : high;
    found = branch(r, depth + 1);
  }
  r->part.low[j] = low, r->part.high[j] = high;
  return found;
}

bool region_enter(region *r, const double *target, const bool *held, size_t branches, double *x) {
  copy_point(r, r->target, target);
  copy_box(r, r->part, r->whole);
  for (size_t j = 0; held && j < r->goal->inputs; j++)
    if (held[j]) r->part.low[j] = r->part.high[j] = r->target[j];
  set_scales(r, r->target);
  r->branches_left = branches;
  if (!branch(r, 0)) return false;
  for (size_t j = 0; j < r->goal->inputs; j++)
    if (r->is_named[j]) x[j] = coordinate_of(&r->goal->axes[j], r->v[j]);
  return true;
}

bool region_repair(region *r, double *x, const bool *held) {
  if (r->constraint_count == 0) return true;
  region_values(r, x, r->target);
  return region_enter(r, r->target, held, FEW_BRANCHES, x);
}

bool region_holds(region *r, const double *x, double slack) {
  if (r->constraint_count == 0) return true;
  region_values(r, x, r->v);
  set_scales(r, r->v);
  linearise(r, r->v);
  for (size_t i = 0; i < r->constraint_count; i++)
    if (!constraint_is_met(&r->constraints[i], slack)) return false;
  return true;
}

/* ---- Setting up ---- */

static box box_new(arena *memory, size_t inputs) {
  return (box){NUMBERS(memory, inputs), NUMBERS(memory, inputs)};
}

static void find_ends(const cov_axis *axis, double *low, double *high) {
  *low = value_count(axis) ? axis->values[0] : axis->low;
  *high = value_count(axis) ? axis->values[0] : axis_value(axis, 1);
  for (size_t k = 0; k < value_count(axis); k++) {
    *low = fmin(*low, axis->values[k]);
    *high = fmax(*high, axis->values[k]);
  }
}

cov_status region_open(region *r, const cov_goal *goal, arena *memory, cov_error *error) {
  size_t inputs = goal->inputs, count = goal->constraint_count, named = 0;
  *r = (region){.goal = goal,
                .constraints = NEW(memory, constraint, count),
                .constraint_count = count,
                .is_named = NEW(memory, bool, inputs),
                .whole = box_new(memory, inputs),
                .part = box_new(memory, inputs),
                .rounded = box_new(memory, inputs),
                .scales = NUMBERS(memory, inputs),
                .target = NUMBERS(memory, inputs),
                .v = NUMBERS(memory, inputs),
                .relaxed = NUMBERS(memory, inputs),
                .shift = NUMBERS(memory, inputs),
                .moving = NEW(memory, size_t, inputs)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    constraint *c = &r->constraints[i];
    TRY(constraint_open(c, &goal->constraints[i], goal, memory, error));
    r->is_curved |= !c->is_linear;
    for (size_t k = 0; k < c->input_count; k++) r->is_named[c->inputs[k]] = true;
  }
  for (size_t j = 0; j < inputs; j++) {
    find_ends(&goal->axes[j], &r->whole.low[j], &r->whole.high[j]);
    named += r->is_named[j];
  }
  if (named > COV_MOST_CONSTRAINED)
    return FAIL(error, COV_INVALID, "constraints can be on at most %d inputs, not %zu",
                COV_MOST_CONSTRAINED, named);
  r->faces = polyhedron_new(memory, named, 2 * (named + count));
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_goal_allows(const cov_goal *goal, const double *x, double slack, bool *allows,
                           cov_error *error) {
  SCRATCH(scratch);
  region r;
  TRY(goal_check(goal, error));
  TRY(region_open(&r, goal, &scratch, error));
  *allows = region_holds(&r, x, slack);
  return COV_OK;
}

cov_status cov_goal_repair(const cov_goal *goal, double *x, bool *found, cov_error *error) {
  SCRATCH(scratch);
  region r;
  TRY(goal_check(goal, error));
  TRY(region_open(&r, goal, &scratch, error));
  *found = region_repair(&r, x, NULL);
  return COV_OK;
}
