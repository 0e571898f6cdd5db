#include "solver/vecchia/nearby.h"

#include "solver/vecchia/constants.h"

#include <string.h>

void pick_sites(const sites *s, const metric *m, points *to, const uint32_t *ranks, size_t count) {
  for (size_t d = 0; d < m->needed; d++) {
    const double *from = column(&s->x, m->columns[d]);
    double *values = column(to, m->columns[d]);
    for (size_t i = 0; i < padded(count); i++) values[i] = from[ranks[smaller(i, count - 1)]];
  }
  to->count = count;
}

bool leaf_has_period(const leaf *l) {
  for (size_t k = 0; k < l->slot_count; k++)
    if (l->slot_defs[k]->role == COV_ROLE_PERIOD) return true;
  return false;
}

/* Marks the terms that have a period, and says whether any has. */
static bool find_cycles(const covariance *cov, bool *cycles) {
  bool any = false;
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (leaf_has_period(cov->leaves[i])) any = cycles[cov->leaves[i]->term] = true;
  return any;
}

nearby nearby_new(arena *memory, const sites *s, const metric *m, size_t site_count,
                  kernel_workers worker, size_t rows) {
  const covariance *cov = worker.cov;
  nearby n = {s, m, site_count, worker, smaller(rows, site_count)};
  n.cycles = NEW(memory, bool, cov->term_count);
  if (n.cycles && find_cycles(cov, n.cycles))
    n.by_correlation = smaller(rows, site_count - n.by_distance);
  size_t most = nearby_most(&n);
  n.ranks = NEW(memory, uint32_t, 2 * most);
  n.place = NUMBERS(memory, cov->columns);
  n.found = NEW(memory, neighbour, most);
  n.strength = NUMBERS(memory, most + 2 * padded(most));
  n.candidates = points_new(memory, n.by_correlation ? most : 0, cov->columns);
  return n;
}

/* The length of a prefix of the max-min order: all at depth 0, and `shortest` at depth 1. */
static size_t prefix_length(const nearby *n, size_t shortest, double depth) {
  double site_count = (double)n->below;
  return (size_t)round(site_count * pow((double)shortest / site_count, depth));
}

COV_VECTOR static bool search_ranks(const uint32_t *ranks, size_t count, uint32_t rank) {
  uint32_t known = 0;
#pragma omp simd reduction(| : known)
  for (size_t i = 0; i < count; i++) known |= ranks[i] == rank;
  return known;
}

bool is_among(const uint32_t *ranks, size_t count, uint32_t rank) {
  return search_ranks(ranks, count, rank);
}

/* From inside a gap the nearest rows all lie in one clump on its edge. So half of the rows are the
 * nearest, and the others the nearest in ever shorter prefixes of the order, which are spread ever
 * more widely. Gives their number. */
static size_t find_by_distance(nearby *n) {
  size_t rows = n->by_distance, near = rows / 2, count = 0;
  for (size_t level = 0; level <= SPREAD_LEVELS; level++) {
    size_t end = near + (rows - near) * level / SPREAD_LEVELS, seen = 0;
    if (count == end) continue;
    size_t below = prefix_length(n, near, (double)level / SPREAD_LEVELS);
    for (size_t i = 0; i < count; i++) seen += n->ranks[i] < below;
    size_t found = tree_nearest(&n->sites->tree, n->place, below, seen + end - count, n->found);
    for (size_t k = 0, before = count; k < found && count < end; k++)
      if (!is_among(n->ranks, before, n->found[k].rank)) n->ranks[count++] = n->found[k].rank;
  }
  return count;
}

/* The covariances between a point and the rows just found, in the terms that have a period. */
static const double *correlate(nearby *n, const points *point, size_t found) {
  size_t most = nearby_most(n);
  uint32_t *ranks = n->ranks + most;
  double *sum = n->strength + most, *term = sum + padded(most);
  for (size_t k = 0; k < found; k++) ranks[k] = n->found[k].rank;
  pick_sites(n->sites, n->metric, &n->candidates, ranks, found);
  memset(sum, 0, found * sizeof *sum);
  for (size_t t = 0; t < n->worker.cov->term_count; t++) {
    if (!n->cycles[t]) continue;
    fill_cross(&n->worker, (term_range){t, t + 1}, point, &n->candidates, (matrix_view){term});
    add_scaled(sum, 1, term, found);
  }
  return sum;
}

/* Under a period, rows whole cycles away may tell more than near ones. Adds to the `first` rows
 * those that covary most with the point, of many at every scale. Gives the number of all. */
static size_t find_by_correlation(nearby *n, const points *point, size_t first) {
  size_t most = nearby_most(n), count = first;
  for (size_t level = 0; level <= CORRELATED_LEVELS; level++) {
    size_t below = prefix_length(n, most, (double)level / CORRELATED_LEVELS);
    size_t found = tree_nearest(&n->sites->tree, n->place, below, most, n->found);
    const double *values = correlate(n, point, found);
    for (size_t k = 0; k < found; k++) {
      double own = fabs(values[k]);
      if (count == most && !(own > n->strength[count - 1])) continue;
      if (is_among(n->ranks, count, n->found[k].rank)) continue;
      size_t slot = count < most ? count++ : count - 1;
      for (; slot > first && n->strength[slot - 1] < own; slot--) {
        n->strength[slot] = n->strength[slot - 1];
        n->ranks[slot] = n->ranks[slot - 1];
      }
      n->strength[slot] = own;
      n->ranks[slot] = n->found[k].rank;
    }
  }
  return count;
}

size_t nearby_find(nearby *n, const points *at, size_t point) {
  if (n->below <= nearby_most(n)) {
    for (size_t i = 0; i < n->below; i++) n->ranks[i] = (uint32_t)i;
    return n->below;
  }
  size_t count = find_by_distance(n);
  points one = {at->data + point, 1, at->stride};
  return n->by_correlation ? find_by_correlation(n, &one, count) : count;
}
