#include "fit/pool.h"

#include "fit/constants.h"
#include "kernel/sources.h"

#include <string.h>

/* Points that were dropped lie beyond the count, and their memory is used again. */
static optimum *append(pool *p) {
  if (p->count == p->room) {
    optimum *more = NEW(p->memory, optimum, 2 * p->room + MOST_MAXIMA);
    if (!more) return NULL;
    for (size_t i = 0; i < p->room; i++) more[i] = p->points[i];
    p->points = more;
    p->room = 2 * p->room + MOST_MAXIMA;
  }
  optimum *added = &p->points[p->count];
  *added = (optimum){added->u ? added->u : NUMBERS(p->memory, p->space->size), -INFINITY, 1};
  p->count += added->u != NULL;
  return added->u ? added : NULL;
}

cov_status pool_add(pool *p, const double *values, cov_error *error) {
  optimum *added = append(p);
  SCRATCH(scratch);
  double *start = arena_copy(&scratch, values, p->table->count, sizeof *start);
  if (!added || !start) return OUT_OF_MEMORY(error);
  params_follow(p->table, start);
  space_point(p->space, start, added->u);
  return COV_OK;
}

static void swap(optimum *a, optimum *b) {
  optimum first = *a;
  *a = *b;
  *b = first;
}

void pool_remove(pool *p, size_t index) {
  for (p->count--; index < p->count; index++) swap(&p->points[index], &p->points[index + 1]);
}

/* A later point must be clearly higher to displace an earlier, so that rounding decides nothing.
 * With `by_maximum` it must be another maximum too, so that like terms are not merely swapped. */
static bool displaces(const pool *p, const optimum *later, const optimum *earlier,
                      bool by_maximum) {
  return later->value > earlier->value + AT_MAXIMUM.tolerance &&
         !(by_maximum && pool_same_maximum(p, later, earlier));
}

static void keep_highest(pool *p, size_t first, size_t count, bool by_maximum) {
  optimum *list = p->points;
  for (size_t i = first + 1; i < p->count; i++)
    for (size_t j = i; j > first && displaces(p, &list[j], &list[j - 1], by_maximum); j--)
      swap(&list[j], &list[j - 1]);
  p->count = smaller(p->count, first + count);
  while (p->count > larger(first, 1) && isinf(list[p->count - 1].value)) p->count--;
}

void pool_keep_best(pool *p, size_t first, size_t count) { keep_highest(p, first, count, false); }

static bool is_period(const pool *p, size_t k) {
  return p->table->list[p->space->coordinates[k].param].def.role == COV_ROLE_PERIOD;
}

static double log_period(const pool *p, const optimum *at, size_t k) {
  return at->u[k] + log(p->space->coordinates[k].unit);
}

bool pool_same_periods(const pool *p, const optimum *a, const optimum *b) {
  for (size_t k = 0; k < p->space->size; k++) {
    bool matched = !is_period(p, k);
    for (size_t j = 0; j < p->space->size && !matched; j++)
      matched = is_period(p, j) && fabs(log_period(p, a, k) - log_period(p, b, j)) < SAME_PERIOD;
    if (!matched) return false;
  }
  return true;
}

/* A length beyond the widest usual one, which is its coordinate's unit, hardly matters. */
static bool have_same_lengths(const pool *p, const optimum *a, const optimum *b) {
  for (size_t k = 0; k < p->space->size; k++)
    if (p->table->list[p->space->coordinates[k].param].def.role == COV_ROLE_LENGTH &&
        fabs(fmin(a->u[k], 0) - fmin(b->u[k], 0)) > SAME_LENGTH)
      return false;
  return true;
}

bool pool_same_maximum(const pool *p, const optimum *a, const optimum *b) {
  return fabs(a->value - b->value) < SAME_HEIGHT && pool_same_periods(p, a, b) &&
         (p->lengths_may_swap || have_same_lengths(p, a, b));
}

/* Of the points from `first` on, keeps so many that reach `least` and repeat none before them. */
static void drop_repeats(pool *p, size_t first, size_t count, double least) {
  size_t kept = first;
  for (size_t i = first; i < p->count && kept < first + count; i++) {
    bool wanted = p->points[i].value >= least;
    for (size_t j = 0; wanted && j < kept; j++)
      wanted = !pool_same_maximum(p, &p->points[j], &p->points[i]);
    if (wanted) swap(&p->points[i], &p->points[kept++]);
  }
  p->count = kept;
}

void pool_keep_novel(pool *p, size_t first, size_t count) {
  keep_highest(p, first, p->count, false);
  drop_repeats(p, first, count, -INFINITY);
}

void pool_keep_distinct(pool *p, size_t count, double margin) {
  keep_highest(p, 0, p->count, true);
  if (p->count > 0) drop_repeats(p, 1, count - 1, p->points[0].value - margin);
}
