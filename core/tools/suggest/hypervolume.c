/* What a front does not dominate is the union of the orthants below its local upper bounds. These
 * are kept up to date point by point (Klamroth et al., 2015), and each gives one box of a partition
 * (Lacour et al., 2017). The expected gain in a box is a product over the objectives. */
#include "tools/suggest/hypervolume.h"

#include "tools/suggest/normal.h"

#include <gsl/gsl_sort.h>
#include <string.h>

/* ---- The Pareto set ---- */

cov_status front_check(cov_front front, cov_error *error) {
  if (front.objectives == 0 || front.objectives > COV_MOST_OBJECTIVES)
    return FAIL(error, COV_INVALID, "a front needs 1 to %d objectives", COV_MOST_OBJECTIVES);
  size_t size = front.count * front.objectives;
  if (size == 0 || !front.values || first_not_finite(front.values, size) < size)
    return FAIL(error, COV_INVALID, "a front needs at least one row, and finite values");
  for (size_t k = 0; front.reference && k < front.objectives; k++)
    if (isinf(front.reference[k]))
      return FAIL(error, COV_INVALID, "the reference point cannot be infinite");
  return COV_OK;
}

static const double *row_of(cov_front front, size_t i) {
  return front.values + i * front.objectives;
}

static bool dominates(const double *a, const double *b, size_t objectives) {
  bool betters = false;
  for (size_t k = 0; k < objectives; k++) {
    if (a[k] > b[k]) return false;
    betters |= a[k] < b[k];
  }
  return betters;
}

bool front_dominates(cov_front front, const double *values) {
  for (size_t i = 0; i < front.count; i++)
    if (dominates(row_of(front, i), values, front.objectives)) return true;
  return false;
}

static void mark_optimal(cov_front front, bool *is_optimal) {
  for (size_t i = 0; i < front.count; i++)
    is_optimal[i] = !front_dominates(front, row_of(front, i));
}

cov_status cov_front_pareto(cov_front front, bool *is_optimal, cov_error *error) {
  TRY(front_check(front, error));
  mark_optimal(front, is_optimal);
  return COV_OK;
}

/* The margin lets the ends of the front count, and move outwards. Where the Pareto set has no
 * range, that of all the rows stands in. */
static double reference_of(cov_front front, const bool *is_optimal, size_t k) {
  const double margin = 0.1;
  if (front.reference && !isnan(front.reference[k])) return front.reference[k];
  double best = INFINITY, nadir = -INFINITY, worst = -INFINITY;
  for (size_t i = 0; i < front.count; i++) {
    double value = row_of(front, i)[k];
    best = fmin(best, value), worst = fmax(worst, value);
    if (is_optimal[i]) nadir = fmax(nadir, value);
  }
  return nadir + margin * ((nadir > best ? nadir : worst) - best);
}

/* ---- The partition ---- */

/* Points are known by their ranks in each objective, which settles ties. */
typedef uint32_t ranks[COV_MOST_OBJECTIVES];

/* A local upper bound. Point k of those that define it sets its value in objective k. */
typedef struct bound {
  ranks defining[COV_MOST_OBJECTIVES];
} bound;

typedef struct bounds {
  bound *list;
  size_t count, room, objectives;
  arena *memory;
} bounds;

static bool add_bound(bounds *b, const bound *u) {
  if (b->count == b->room) {
    bound *list = NEW(b->memory, bound, 2 * (b->room + 1));
    if (!list) return false;
    if (b->count) memcpy(list, b->list, b->count * sizeof *list);
    b->list = list, b->room = 2 * (b->room + 1);
  }
  b->list[b->count++] = *u;
  return true;
}

/* The highest rank in objective j among the first so many defining points, but for j's own. */
static uint32_t highest_other(const bound *u, size_t j, size_t count) {
  uint32_t highest = 0;
  for (size_t k = 0; k < count; k++)
    if (k != j && u->defining[k][j] > highest) highest = u->defining[k][j];
  return highest;
}

/* Replaces each bound that lies above the point by those of its projections that are needed. */
static bool add_point(bounds *b, const ranks point) {
  for (size_t i = b->count; i-- > 0;) {
    size_t below = 0;
    while (below < b->objectives && point[below] < b->list[i].defining[below][below]) below++;
    if (below < b->objectives) continue;
    const bound old = b->list[i];
    b->list[i] = b->list[--b->count];
    for (size_t j = 0; j < b->objectives; j++) {
      if (point[j] < highest_other(&old, j, b->objectives)) continue;
      bound lowered = old;
      memcpy(lowered.defining[j], point, sizeof(ranks));
      if (!add_bound(b, &lowered)) return false;
    }
  }
  return true;
}

/* Sets the edges, and gives the ranks of the points that count; or null for lack of memory. */
static ranks *rank_points(partition *p, cov_front front, arena *memory) {
  size_t objectives = front.objectives, count = 0;
  bool *is_optimal = NEW(memory, bool, front.count);
  double *kept = NUMBERS(memory, front.count * objectives), reference[COV_MOST_OBJECTIVES];
  size_t *order = NEW(memory, size_t, front.count);
  ranks *points = NEW(memory, ranks, front.count);
  for (size_t k = 0; k < objectives; k++) {
    p->edges[k] = NUMBERS(memory, front.count + 2);
    p->gains[k] = NUMBERS(memory, front.count + 2);
  }
  if (memory->failed) return NULL;
  mark_optimal(front, is_optimal);
  for (size_t k = 0; k < objectives; k++) reference[k] = reference_of(front, is_optimal, k);
  for (size_t i = 0; i < front.count; i++)
    if (is_optimal[i] && dominates(row_of(front, i), reference, objectives))
      memcpy(kept + objectives * count++, row_of(front, i), objectives * sizeof *kept);
  p->edge_count = count + 2;
  for (size_t k = 0; k < objectives; k++) {
    gsl_sort_index(order, kept + k, objectives, count);
    for (size_t r = 0; r < count; r++) {
      p->edges[k][r + 1] = kept[order[r] * objectives + k];
      points[order[r]][k] = (uint32_t)r + 1;
    }
    p->edges[k][0] = -INFINITY, p->edges[k][count + 1] = reference[k];
  }
  return points;
}

cov_status partition_open(partition *p, cov_front front, arena *memory, cov_error *error) {
  size_t objectives = front.objectives;
  *p = (partition){objectives};
  ranks *points = rank_points(p, front, memory);
  SCRATCH(scratch);
  bounds b = {.objectives = objectives, .memory = &scratch};
  bound whole = {0};
  for (size_t k = 0; k < objectives; k++) whole.defining[k][k] = (uint32_t)p->edge_count - 1;
  if (!points || !add_bound(&b, &whole)) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i + 2 < p->edge_count; i++)
    if (!add_point(&b, points[i])) return OUT_OF_MEMORY(error);
  p->cells = NEW(memory, cell, b.count);
  if (!p->cells) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < b.count; i++) {
    cell *c = &p->cells[p->cell_count];
    bool is_flat = false;
    for (size_t k = 0; k < objectives; k++) {
      c->low[k] = highest_other(&b.list[i], k, k), c->high[k] = b.list[i].defining[k][k];
      is_flat |= p->edges[k][c->low[k]] == p->edges[k][c->high[k]];
    }
    p->cell_count += !is_flat;
  }
  return COV_OK;
}

/* Each box is open below in the first objective. What lies beyond its other end is dominated. */
cov_status cov_front_hypervolume(cov_front front, double *volume, double *reference,
                                 cov_error *error) {
  SCRATCH(scratch);
  partition p;
  TRY(front_check(front, error));
  TRY(partition_open(&p, front, &scratch, error));
  size_t last = p.edge_count - 1;
  *volume = 0;
  for (const cell *c = p.cells; c < p.cells + p.cell_count; c++) {
    if (c->high[0] == last) continue;
    double part = 1;
    for (size_t k = 0; k < p.objectives; k++)
      part *= p.edges[k][k ? c->high[k] : last] - p.edges[k][k ? c->low[k] : c->high[0]];
    *volume += part;
  }
  for (size_t k = 0; reference && k < p.objectives; k++) reference[k] = p.edges[k][last];
  return COV_OK;
}

/* ---- The expected gain ---- */

/* A side of a box gives the expected improvement on its upper end, less that on its lower. Both are
 * in sds here. `scale` gains what the error of cutting off their tails is a tiny share of. */
static double standard_gain(partition *p, const double *means, const double *sds, double *scale) {
  const double sure = 7, hopeless = -9;
  double whole = 1;
  for (size_t k = 0; k < p->objectives; k++) {
    for (size_t e = 0; e < p->edge_count; e++) {
      double z = (p->edges[k][e] - means[k]) / sds[k];
      p->gains[k][e] = z > sure ? z : z > hopeless ? improvement(z) : 0;
    }
    whole *= fmax(1, p->gains[k][p->edge_count - 1]);
  }
  *scale += whole;
  double sum = 0;
  for (const cell *c = p->cells; c < p->cells + p->cell_count; c++) {
    double product = 1;
    for (size_t k = 0; k < p->objectives; k++)
      product *= p->gains[k][c->high[k]] - p->gains[k][c->low[k]];
    sum += product;
  }
  return sum;
}

static double log_ceiling(const partition *p, const cell *c) {
  double sum = 0;
  for (size_t k = 0; k < p->objectives; k++) sum += p->gains[k][c->high[k]];
  return sum;
}

/* The same in logarithms, which is slower. */
static double log_gain_in_tail(partition *p, const double *means, const double *sds) {
  const double negligible = -60;
  for (size_t k = 0; k < p->objectives; k++) {
    double sd = usable_sd(sds[k], p->edges[k][p->edge_count - 1] - means[k]);
    p->gains[k][0] = -INFINITY;
    for (size_t e = 1; e < p->edge_count; e++)
      p->gains[k][e] = log(sd) + log_improvement((p->edges[k][e] - means[k]) / sd);
  }
  double top = -INFINITY, sum = 0;
  for (size_t i = 0; i < p->cell_count; i++) top = fmax(top, log_ceiling(p, &p->cells[i]));
  for (const cell *c = p->cells; c < p->cells + p->cell_count; c++) {
    double below_top = log_ceiling(p, c) - top;
    if (below_top < negligible) continue;
    double product = exp(below_top);
    for (size_t k = 0; k < p->objectives; k++)
      product *= -expm1(fmin(0, p->gains[k][c->low[k]] - p->gains[k][c->high[k]]));
    sum += product;
  }
  return top + fmax(log(sum), negligible);
}

double partitions_log_gain(partition *p, size_t count, const double *means, const double *sds) {
  const double least_share = 1e-11;
  double sum = 0, scale = 0, result = -INFINITY;
  for (size_t d = 0; d < count; d++)
    sum += standard_gain(&p[d], means + d * p->objectives, sds, &scale);
  if (sum > least_share * scale) {
    result = log(sum);
    for (size_t k = 0; k < p->objectives; k++) result += log(sds[k]);
    return result - log((double)count);
  }
  /* So poor a point needs only a slope to leave by, which a few partitions give. */
  for (size_t d = 0; d < smaller(count, 2); d++) {
    double gain = log_gain_in_tail(&p[d], means + d * p->objectives, sds);
    result = fmax(result, gain) + log1p(exp(-fabs(result - gain)));
  }
  return result - log((double)count);
}
