#include "kernel/grouping.h"

static void include(column_set *set, size_t index) {
  for (size_t i = 0; i < set->count; i++)
    if (set->list[i] == index) return;
  set->list[set->count++] = index;
}

static void add_grouping(const covariance *cov, const node *n, column_set *set) {
  for (size_t i = 0; n->kind == NODE_PRODUCT && i < n->part_count; i++)
    add_grouping(cov, n->parts[i], set);
  const leaf *l = n->leaf;
  for (size_t i = 0; l && l->def->flags & COV_DIAGONAL && i < l->setup.inputs; i++)
    if (l->columns[i] < cov->inputs) include(set, l->columns[i]);
}

column_set grouping_columns(const covariance *cov, const node *term, arena *memory) {
  column_set set = {NEW(memory, size_t, cov->inputs)};
  if (set.list) add_grouping(cov, term, &set);
  return set;
}

/* A derived column may change with the parameters, so the inputs behind it take its place. */
static void add_column(const covariance *cov, size_t index, column_set *set) {
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++) {
    if (index < d->first || index >= d->first + d->outputs) continue;
    for (size_t i = 0; i < d->inputs; i++) add_column(cov, d->from[i], set);
    return;
  }
  include(set, index);
}

static void add_seen(const covariance *cov, const node *n, column_set *set) {
  for (size_t i = 0; i < n->part_count; i++) add_seen(cov, n->parts[i], set);
  for (size_t i = 0; n->leaf && i < n->leaf->setup.inputs; i++)
    add_column(cov, n->leaf->columns[i], set);
  for (size_t c = 0; n->leaf && n->leaf->mapping && c < cov->columns; c++)
    if (leaf_maps_from(n->leaf, c)) add_column(cov, c, set);
}

column_set seen_columns(const covariance *cov, const node *term, arena *memory) {
  column_set set = {NEW(memory, size_t, cov->columns)};
  if (set.list) add_seen(cov, term, &set);
  return set;
}

static bool is_in_class(const partition *p, size_t class, const points *at, size_t index) {
  for (const size_t *c = p->by.list; c < p->by.list + p->by.count; c++)
    if (column(at, *c)[index] != column(p->x, *c)[p->first_row[class]]) return false;
  return true;
}

/* The point's place in the table, or the empty one where it would go. */
static size_t *find_place(const partition *p, const points *at, size_t index) {
  uint64_t hash = HASH_START;
  for (size_t k = 0; k < p->by.count; k++) {
    double value = column(at, p->by.list[k])[index];
    hash = hash_numbers(hash, &(double){value == 0 ? 0 : value}, 1); /* -0 is equal to 0 */
  }
  size_t place = (hash ^ hash >> 32) & p->mask;
  while (p->table[place] && !is_in_class(p, p->table[place] - 1, at, index))
    place = (place + 1) & p->mask;
  return p->table + place;
}

partition partition_rows(const points *x, column_set by, arena *memory) {
  size_t size = 2;
  while (size < 2 * x->count) size *= 2;
  partition p = {x,
                 by,
                 .of_row = NEW(memory, size_t, x->count),
                 .first_row = NEW(memory, size_t, x->count),
                 .table = NEW(memory, size_t, size),
                 .mask = size - 1};
  for (size_t i = 0; !memory->failed && i < x->count; i++) {
    size_t *place = find_place(&p, x, i);
    if (!*place) {
      p.first_row[p.count] = i;
      *place = ++p.count;
    }
    p.of_row[i] = *place - 1;
  }
  return p;
}

size_t partition_find(const partition *p, const points *at, size_t index) {
  size_t found = *find_place(p, at, index);
  return found ? found - 1 : NO_CLASS;
}

size_t *sort_by_key(size_t *items, size_t count, const size_t *keys, size_t key_count,
                    arena *memory) {
  SCRATCH(scratch);
  size_t *first = NEW(memory, size_t, key_count + 1);
  const size_t *given = arena_copy(&scratch, items, count, sizeof *items);
  memory->failed |= scratch.failed;
  if (memory->failed) return NULL;
  for (size_t i = 0; i < count; i++) first[keys[given[i]]]++;
  for (size_t k = 0; k < key_count; k++) first[k + 1] += first[k];
  for (size_t i = count; i-- > 0;) items[--first[keys[given[i]]]] = given[i];
  return first;
}
