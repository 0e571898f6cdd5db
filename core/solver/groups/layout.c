#include "solver/groups/layout.h"

#include "kernel/levels.h"

/* Costs in nanoseconds. A scattered entry is one of the shared matrix that a cluster reads and
 * writes by its index. */
static const double PER_FLOP = 0.013, PER_SCATTERED_ENTRY = 6, PER_GROUP = 700, PER_SITE = 100,
                    PER_ROW_AND_PAIR = 40, OVERHEAD = 1e5;

/* The eigenvalues of a kernel of smoothness nu fall as the power 2 nu + 1 of their number along an
 * input, and an analytic kernel needs a few dozen. */
static double guess_leaf_rank(const leaf *l) {
  const double analytic_rank = 30, digits_wanted = 1e14;
  const cov_kernel_def *def = l->def;
  double inputs = (double)l->setup.inputs;
  if (def->flags & COV_DIAGONAL) return 1;
  if (is_on_levels(def)) return (double)l->setup.levels;
  double nu = def->smoothness ? def->smoothness(&l->setup) : NAN;
  if (!(nu > 0)) return INFINITY;
  bool is_polynomial = isinf(nu) && (def->param_count == 0 || !(def->flags & COV_STATIONARY));
  if (def->form == COV_PAIR && is_polynomial) return def->param_count ? inputs + 1 : 1;
  return pow(analytic_rank + pow(digits_wanted, 0.5 / nu), inputs);
}

static double guess_rank(const node *n) {
  if (n->leaf) return guess_leaf_rank(n->leaf);
  double rank = n->kind == NODE_PRODUCT;
  for (size_t i = 0; i < n->part_count; i++) {
    double part = guess_rank(n->parts[i]);
    rank = n->kind == NODE_PRODUCT ? rank * part : rank + part;
  }
  return rank;
}

static cov_status divide_rows(grouped_term *t, const problem *p, arena *memory, cov_error *error) {
  const covariance *cov = p->workers.cov;
  SCRATCH(scratch);
  t->groups = partition_rows(&p->x, grouping_columns(cov, t->node, memory), memory);
  partition sites = partition_rows(&p->x, seen_columns(cov, t->node, &scratch), &scratch);
  size_t *number = NEW(&scratch, size_t, sites.count);
  t->row_of_site = arena_copy(memory, sites.first_row, sites.count, sizeof(size_t));
  t->site_of_row = NEW(memory, size_t, p->x.count);
  t->rank = NEW(memory, size_t, t->groups.count);
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  t->first_site =
      sort_by_key(t->row_of_site, sites.count, t->groups.of_row, t->groups.count, memory);
  if (!t->first_site) return OUT_OF_MEMORY(error);
  for (size_t s = 0; s < sites.count; s++) number[sites.of_row[t->row_of_site[s]]] = s;
  for (size_t i = 0; i < p->x.count; i++) t->site_of_row[i] = number[sites.of_row[i]];
  double rank = guess_rank(t->node);
  for (size_t g = 0; g < t->groups.count; g++)
    t->rank[g] = (size_t)fmin(rank, (double)sites_in(t, g));
  return COV_OK;
}

static void take_clusters(group_layout *l, const partition *clusters) {
  l->clusters = clusters;
  for (grouped_term *t = l->terms; t < l->terms + l->term_count; t++) {
    t->is_local = true;
    for (size_t i = 0; t->is_local && i < l->rows; i++)
      t->is_local = clusters->of_row[i] == cluster_of(l, t, t->groups.of_row[i]);
  }
}

double group_cost(const covariance *cov, size_t sites, size_t rank) {
  double per_entry = 3 * cov->cost / (double)cov->term_count + 8 * PER_FLOP * (double)rank;
  return PER_GROUP + (double)sites * (PER_SITE + (double)rank * per_entry);
}

bool is_nearly_full(double size, double width, double shared) {
  return PER_SCATTERED_ENTRY * square(width) >= 3 * PER_FLOP * size * square(shared);
}

/* What a cluster has of the effects: its own, and at most so many of the shared ones. */
typedef struct tally {
  double size, width;
} tally;

/* Gives the number of the term's effects. */
static double count_effects(const group_layout *l, const grouped_term *t, size_t *last_cluster,
                            tally *tallies) {
  double total = 0;
  for (size_t g = 0; g < t->groups.count; g++) {
    total += (double)t->rank[g];
    last_cluster[g] = NO_CLASS;
    if (t->is_local) tallies[cluster_of(l, t, g)].size += (double)t->rank[g];
  }
  for (size_t i = 0; !t->is_local && i < l->rows; i++) {
    size_t g = t->groups.of_row[l->order[i]], cluster = l->clusters->of_row[l->order[i]];
    if (last_cluster[g] != cluster) tallies[cluster].width += (double)t->rank[g];
    last_cluster[g] = cluster;
  }
  return total;
}

cov_status group_layout_expense(const group_layout *l, const covariance *cov, expense *found,
                                cov_error *error) {
  SCRATCH(scratch);
  tally *tallies = NEW(&scratch, tally, l->clusters->count);
  size_t *last_cluster = NEW(&scratch, size_t, l->rows);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  double time = OVERHEAD, numbers = 0, shared = 0, earlier_ranks = 0, rows = (double)l->rows;
  for (size_t k = 0; k < l->term_count; k++) {
    const grouped_term *t = &l->terms[k];
    double effects = count_effects(l, t, last_cluster, tallies), entries = 0;
    for (size_t g = 0; g < t->groups.count; g++) {
      time += group_cost(cov, sites_in(t, g), t->rank[g]);
      entries += (double)sites_in(t, g) * (double)t->rank[g];
    }
    double rank = entries / fmax(1, (double)site_count(t));
    time += rows * (PER_ROW_AND_PAIR * (double)(k + 1) + 6 * PER_FLOP * rank * earlier_ranks);
    earlier_ranks += rank;
    numbers += 4 * entries + 4 * rows;
    if (!t->is_local) shared += effects;
  }
  for (const tally *c = tallies; c < tallies + l->clusters->count; c++) {
    bool is_full = is_nearly_full(c->size, c->width, shared);
    double width = is_full ? shared : c->width;
    time += PER_FLOP * c->size * (5 * c->size * (c->size + width) + 3 * square(width)) +
            (is_full ? 4 * c->size * width : PER_SCATTERED_ENTRY * square(width));
    numbers += c->size * (3 * c->size + 2 * width);
  }
  time += square(shared) * (PER_FLOP * shared + 4);
  *found = (expense){time, 8 * (numbers + 2 * square(shared))};
  return COV_OK;
}

static cov_status sort_rows(group_layout *l, const partition *by, arena *memory, cov_error *error) {
  l->first_row = sort_by_key(l->order, l->rows, by->of_row, by->count, memory);
  return l->first_row ? COV_OK : OUT_OF_MEMORY(error);
}

static cov_status choose_clusters(group_layout *l, const covariance *cov, cov_error *error) {
  SCRATCH(scratch);
  const partition *best = NULL;
  double least = INFINITY;
  for (const grouped_term *t = l->terms; t < l->terms + l->term_count; t++) {
    if (t->groups.by.count == 0) continue;
    expense found;
    take_clusters(l, &t->groups);
    TRY(sort_rows(l, l->clusters, &scratch, error));
    TRY(group_layout_expense(l, cov, &found, error));
    if (!best || found.nanoseconds < least) best = &t->groups;
    least = fmin(least, found.nanoseconds);
  }
  if (!best) return FAIL(error, COV_INVALID, "no term of the kernel has groups");
  take_clusters(l, best);
  return COV_OK;
}

cov_status group_layout_find(group_layout *l, const problem *p, arena *memory, cov_error *error) {
  const covariance *cov = p->workers.cov;
  *l = (group_layout){NEW(memory, grouped_term, cov->term_count), cov->term_count, p->x.count,
                      .order = NEW(memory, size_t, p->x.count)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < l->rows; i++) l->order[i] = i;
  for (size_t k = 0; k < l->term_count; k++) {
    l->terms[k].node = cov->terms[k];
    TRY(divide_rows(&l->terms[k], p, memory, error));
  }
  TRY(choose_clusters(l, cov, error));
  SCRATCH(scratch);
  for (int local = 0; local < 2; local++)
    for (const grouped_term *t = l->terms; t < l->terms + l->term_count; t++)
      if (t->is_local == local) TRY(sort_rows(l, &t->groups, &scratch, error));
  return sort_rows(l, l->clusters, memory, error);
}
