/* A point is drawn from the whole box, and kept if it lies in the region. Otherwise it comes from a
 * hit-and-run walk (Smith, 1984) in the polytope of the linear constraints. The walk goes along
 * differences of corners, so it follows equalities and long, thin shapes without knowing of them.
 */
#include "tools/suggest/sampler.h"

#include "tools/suggest/acquisition.h"

#include <string.h>

enum { CORNERS_AN_INPUT = 4, MOST_STARTS = 200, DRAWS_A_START = 200, LONGEST_QUOTE = 120 };

static void draw_in_box(const cov_goal *goal, gsl_rng *generator, double *x) {
  for (size_t j = 0; j < goal->inputs; j++)
    x[j] = axis_value(&goal->axes[j], gsl_rng_uniform(generator));
}

/* ---- Whether there is any point ---- */

typedef enum finding { FOUND, NONE_FOUND, EMPTY } finding;

/* It has its own seed, so that the verdict is the same for every run. */
static cov_status find_point(const cov_goal *goal, double *x, finding *result, cov_error *error) {
  SCRATCH(scratch);
  region r;
  gsl_rng *generator = random_new(&scratch, 0, 0);
  TRY(region_open(&r, goal, &scratch, error));
  *result = FOUND;
  for (int start = 0; start < MOST_STARTS; start++) {
    for (int draw = 0; draw < (r.is_curved && start > 0 ? DRAWS_A_START : 1); draw++) {
      draw_in_box(goal, generator, x);
      if (region_holds(&r, x, 0)) return COV_OK;
    }
    region_values(&r, x, r.target);
    size_t branches = start == 0 && !r.is_curved ? MANY_BRANCHES : FEW_BRANCHES;
    if (region_enter(&r, r.target, NULL, branches, x)) return COV_OK;
    if (r.is_curved || r.branches_left == 0) continue;
    *result = EMPTY;
    return COV_OK;
  }
  *result = NONE_FOUND;
  return COV_OK;
}

/* Finds a minimal conflicting set by a deletion filter: it drops each constraint without which
 * there is still no point, and names the rest. */
static cov_status refuse(const cov_goal *goal, double *x, finding verdict, cov_error *error) {
  SCRATCH(scratch);
  size_t count = goal->constraint_count;
  cov_constraint *list = arena_copy(&scratch, goal->constraints, count, sizeof *list);
  if (!list) return OUT_OF_MEMORY(error);
  cov_goal fewer = *goal;
  fewer.constraints = list;
  const char *named = "";
  for (size_t i = count; i-- > 0;) {
    finding without;
    list[i] = list[--count];
    fewer.constraint_count = count;
    TRY(find_point(&fewer, x, &without, error));
    if (without != FOUND) {
      verdict = without;
      continue;
    }
    const cov_constraint *c = &goal->constraints[i];
    list[count++] = *c;
    named = arena_format(&scratch, "'%.*s'%s%s", LONGEST_QUOTE,
                         c->text ? c->text : cov_formula_text(c->formula), *named ? " and " : "",
                         named);
    if (!named) return OUT_OF_MEMORY(error);
  }
  bool stepped = false;
  for (size_t j = 0; j < goal->inputs; j++) stepped |= isfinite(axis_size(&goal->axes[j]));
  return FAIL(error, COV_INVALID,
              "%s within the bounds%s%s meets %s%s; widen the bounds, or ease %s",
              verdict == EMPTY ? "no point" : "no point was found",
              stepped ? " and on their steps" : "", verdict == EMPTY ? "" : " that", named,
              count > 1 ? " together" : "", count > 1 ? "one of these" : "it");
}

static cov_status expect_point(const cov_goal *goal, double *x, cov_error *error) {
  finding verdict;
  TRY(find_point(goal, x, &verdict, error));
  return verdict == FOUND ? COV_OK : refuse(goal, x, verdict, error);
}

cov_status cov_goal_check(const cov_goal *goal, cov_error *error) {
  double x[COV_MOST_INPUTS];
  TRY(goal_check(goal, error));
  return expect_point(goal, x, error);
}

/* ---- The walk ---- */

/* Far out along one input, up or down, and anywhere in the others. */
static void aim_at_corner(sampler *s, size_t input, size_t k) {
  const double far = 100;
  const region *r = s->region;
  for (size_t j = 0; j < r->goal->inputs; j++) {
    double share = 3 * gsl_rng_uniform(s->generator) - 1;
    if (j == input && k < 2) share = k ? far : -far;
    s->target[j] = r->whole.low[j] + share * (r->whole.high[j] - r->whole.low[j]);
  }
}

static void find_corners(sampler *s) {
  const double least_extent = 1e-6;
  region *r = s->region;
  size_t inputs = r->goal->inputs;
  for (size_t j = 0; j < inputs; j++) {
    if (!r->is_named[j]) continue;
    double low = s->last[j], high = low;
    for (size_t k = 0; k < CORNERS_AN_INPUT; k++) {
      aim_at_corner(s, j, k);
      double *corner = vector_at(s->corners, s->corners.count);
      if (!region_project(r, s->target, true, corner)) continue;
      s->corners.count++;
      if (!region_project(r, corner, false, s->target)) continue;
      low = fmin(low, s->target[j]), high = fmax(high, s->target[j]);
    }
    const cov_axis *axis = &r->goal->axes[j];
    if (isinf(axis_size(axis)))
      s->extents[j] = fmax(axis_share(axis, high) - axis_share(axis, low), least_extent);
  }
  for (size_t k = 0; k < s->corners.count; k++)
    add_scaled(s->walker, 1 / (double)s->corners.count, vector_at(s->corners, k), inputs);
}

/* Narrows a range of steps to those for which step times rate stays within the room. */
static void limit_steps(double rate, double room, double *least, double *most) {
  if (rate > 0) *most = fmin(*most, fmax(room, 0) / rate);
  if (rate < 0) *least = fmax(*least, fmax(room, 0) / rate);
}

static void walk(sampler *s) {
  const double rounding = 1e-11;
  const region *r = s->region;
  const double *from = vector_at(s->corners, gsl_rng_uniform_int(s->generator, s->corners.count));
  const double *to = vector_at(s->corners, gsl_rng_uniform_int(s->generator, s->corners.count));
  /* No longer step is needed, and it would magnify the rounding in corners that are nearly one. */
  double least = -1, most = 1;
  for (size_t j = 0; j < r->goal->inputs; j++) {
    double low = r->whole.low[j], high = r->whole.high[j], dust = rounding * (high - low);
    s->direction[j] = r->is_named[j] ? to[j] - from[j] : 0;
    limit_steps(s->direction[j], high - s->walker[j] + dust, &least, &most);
    limit_steps(-s->direction[j], s->walker[j] - low + dust, &least, &most);
  }
  for (size_t i = 0; i < r->constraint_count; i++) {
    const constraint *c = &r->constraints[i];
    if (!c->is_linear || c->relation == COV_EQUAL_TO_ZERO) continue;
    double rate = 0, room = rounding * c->size - c->intercept;
    for (size_t k = 0; k < c->input_count; k++) {
      rate += c->slopes[k] * s->direction[c->inputs[k]];
      room -= c->slopes[k] * s->walker[c->inputs[k]];
    }
    limit_steps(rate, room, &least, &most);
  }
  add_scaled(s->walker, gsl_ran_flat(s->generator, least, most), s->direction, r->goal->inputs);
}

/* ---- Drawing ---- */

cov_status sampler_open(sampler *s, region *r, gsl_rng *generator, arena *memory,
                        cov_error *error) {
  size_t inputs = r->goal->inputs, named = 0;
  for (size_t j = 0; j < inputs; j++) named += r->is_named[j];
  *s = (sampler){.region = r,
                 .generator = generator,
                 .extents = NUMBERS(memory, inputs),
                 .corners = {NUMBERS(memory, CORNERS_AN_INPUT * named * inputs), 0, inputs},
                 .walker = NUMBERS(memory, inputs),
                 .last = NUMBERS(memory, inputs),
                 .direction = NUMBERS(memory, inputs),
                 .target = NUMBERS(memory, inputs)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < inputs; j++) s->extents[j] = 1;
  if (r->constraint_count == 0) return COV_OK;
  TRY(expect_point(r->goal, s->target, error));
  region_values(r, s->target, s->last);
  find_corners(s);
  return COV_OK;
}

bool sampler_draw(sampler *s, double *x) {
  region *r = s->region;
  size_t inputs = r->goal->inputs;
  draw_in_box(r->goal, s->generator, x);
  if (region_holds(r, x, 0)) return region_repair(r, x, NULL);
  for (size_t steps = 0; steps < s->corners.count / 2; steps++) walk(s);
  region_values(r, x, s->target);
  /* The walk knows nothing of log scales, so such inputs start from where they were drawn. */
  for (size_t j = 0; s->corners.count && j < inputs; j++)
    if (!r->goal->axes[j].logarithmic) s->target[j] = s->walker[j];
  bool found = region_enter(r, s->target, NULL, FEW_BRANCHES, x);
  if (found && !r->is_curved) return true;
  /* Newton's method ends on the border, or nowhere. Part of the way to another point is inside. */
  if (found) region_values(r, x, s->target);
  double share = gsl_rng_uniform(s->generator);
  for (size_t j = 0; j < inputs; j++) s->target[j] += share * (s->last[j] - s->target[j]);
  if (!region_enter(r, s->target, NULL, FEW_BRANCHES, x) && !found) return false;
  region_values(r, x, s->last);
  return true;
}
