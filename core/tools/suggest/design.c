/* Space-filling designs. Where a Latin hypercube will not do, support points (Mak and Joseph, 2018)
 * are picked from a sample of the region: they have the least energy distance from it. */
#include "tools/suggest/scatter.h"

#include <covary/design.h>
#include <string.h>

enum { FEWEST_DRAWN = 4096, DRAWN_A_POINT = 12, SWEEPS = 3 };

/* The drawn points, and after them the taken ones. */
typedef struct pool {
  const cov_goal *goal;
  vectors shares;
  size_t drawn;
  double *remoteness; /* each one's mean distance from the region */
  double *room;       /* and its summed distance from the design */
  size_t *copies;     /* of it in the design */
  double *work;
} pool;

/* Any two levels are half an axis apart. */
COV_VECTOR static void squared_distances(const cov_goal *goal, vectors shares, size_t count,
                                         size_t from, double *out) {
  EACH (i, count) out[i] = 0;
  for (size_t j = 0; j < goal->inputs; j++) {
    const double *share = vector_at(shares, j), here = share[from];
    bool has_levels = goal->axes[j].kind == COV_AXIS_LEVELS;
    EACH (i, count) out[i] += square(has_levels && share[i] != here ? 0.5 : share[i] - here);
  }
}

static void count_in(pool *p, size_t index, bool is_added) {
  const double same = 1e-12;
  squared_distances(p->goal, p->shares, p->drawn, index, p->work);
  for (size_t i = 0; i < p->drawn; i++) {
    p->room[i] += is_added ? sqrt(p->work[i]) : -sqrt(p->work[i]);
    if (p->work[i] < same) p->copies[i] = is_added ? p->copies[i] + 1 : p->copies[i] - 1;
  }
}

/* The point that best completes a design of this size, or `drawn` if all are in it. */
static size_t best_addition(const pool *p, size_t size) {
  size_t best = p->drawn;
  double least = INFINITY;
  for (size_t i = 0; i < p->drawn; i++) {
    double energy = (double)size * p->remoteness[i] - p->room[i];
    if (!p->copies[i] && energy < least) least = energy, best = i;
  }
  return best;
}

static cov_status pool_open(pool *p, scatterer *s, vectors drawn, cov_error *error) {
  const cov_goal *goal = s->goal;
  size_t all = drawn.count + goal->taken_count, sample = smaller(drawn.count, FEWEST_DRAWN);
  arena *memory = &s->memory;
  *p = (pool){goal,
              {NUMBERS(memory, goal->inputs * padded(all)), goal->inputs, padded(all)},
              drawn.count,
              NUMBERS(memory, all),
              NUMBERS(memory, all),
              NEW(memory, size_t, all),
              NUMBERS(memory, all)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < all; i++) {
    const double *x =
        i < drawn.count ? vector_at(drawn, i) : goal->taken + (i - drawn.count) * goal->inputs;
    for (size_t j = 0; j < goal->inputs; j++)
      vector_at(p->shares, j)[i] = axis_share(&goal->axes[j], x[j]) / s->sampler.extents[j];
  }
  for (size_t k = 0; k < sample; k++) {
    squared_distances(goal, p->shares, drawn.count, k, p->work);
    EACH (i, drawn.count) p->remoteness[i] += sqrt(p->work[i]) / (double)sample;
  }
  for (size_t i = drawn.count; i < all; i++) count_in(p, i, true);
  return COV_OK;
}

static cov_status support_points(scatterer *s, size_t count, double *x, size_t *found,
                                 cov_error *error) {
  size_t inputs = s->goal->inputs, taken = s->goal->taken_count;
  size_t room = larger(FEWEST_DRAWN, DRAWN_A_POINT * (count + taken));
  vectors drawn = {NUMBERS(&s->memory, room * inputs), 0, inputs};
  size_t *chosen = NEW(&s->memory, size_t, count);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(scatter_points(s, room, &drawn, error));
  pool p;
  TRY(pool_open(&p, s, drawn, error));
  for (*found = 0; *found < count; ++*found) {
    chosen[*found] = best_addition(&p, taken + *found + 1);
    if (chosen[*found] == p.drawn) break;
    count_in(&p, chosen[*found], true);
  }
  for (size_t k = 0; k < SWEEPS * *found; k++) {
    size_t *moved = &chosen[k % *found];
    count_in(&p, *moved, false);
    *moved = best_addition(&p, taken + *found);
    count_in(&p, *moved, true);
  }
  for (size_t i = 0; i < *found; i++)
    memcpy(x + i * inputs, vector_at(drawn, chosen[i]), inputs * sizeof *x);
  return COV_OK;
}

cov_status cov_goal_design(const cov_goal *goal, size_t count, double *x, size_t *found,
                           cov_error *error) {
  SCOPED(scatterer_close) scatterer s = {0};
  TRY(scatterer_open(&s, goal, error));
  double size = 1;
  for (size_t j = 0; j < goal->inputs; j++) size *= axis_size(&goal->axes[j]);
  /* Among few possible points, a hypercube might have one twice. */
  bool is_free = !goal->constraint_count && !goal->rule.call &&
                 size > square((double)(count + goal->taken_count));
  int most = is_free ? COV_MOST_DESIGNED : COV_MOST_DESIGNED_IN_REGION;
  if (count > (size_t)most)
    return FAIL(error, COV_INVALID, "a design %shas at most %d points",
                is_free ? "" : "under constraints, or with steps in every input, ", most);
  *found = count;
  if (count == 0) return COV_OK;
  return is_free ? latin_hypercube(&s, count, x, error)
                 : support_points(&s, count, x, found, error);
}
