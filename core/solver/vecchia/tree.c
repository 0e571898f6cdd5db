#include "solver/vecchia/tree.h"

enum { LEAF = 32 };
static const uint32_t UNRANKED = UINT32_MAX;
static const double TAKEN = -1;

/* A node, and its leaves. Nodes are numbered so that each comes just before its lower half. */
typedef struct branch {
  size_t node, first, leaves;
} branch;

static branch root_of(const tree *t) { return (branch){0, 0, (t->count + LEAF - 1) / LEAF}; }
static branch lower_half(branch b) { return (branch){b.node + 1, b.first, b.leaves / 2}; }
static branch upper_half(branch b) {
  size_t half = b.leaves / 2;
  return (branch){b.node + 2 * half, b.first + half, b.leaves - half};
}

static double *box_of(const tree *t, branch b) { return t->boxes + 2 * t->dims * b.node; }
static double *leaf_of(const tree *t, branch b) { return t->x + b.first * t->dims * LEAF; }
static double greater(double a, double b) { return a > b ? a : b; }
static double lesser(double a, double b) { return a < b ? a : b; }

static double distance_to_box(const tree *t, branch b, const double *x) {
  const double *low = box_of(t, b), *high = low + t->dims;
  double sum = 0;
  for (size_t d = 0; d < t->dims; d++) sum += square(x[d] - lesser(greater(x[d], low[d]), high[d]));
  return sum;
}

static void distances_in_leaf(const tree *t, branch b, const double *x, double *restrict out) {
  const double *along = leaf_of(t, b);
  EACH (j, LEAF) out[j] = square(along[j] - x[0]);
  for (size_t d = 1; d < t->dims; d++)
    EACH (j, LEAF) out[j] += square(along[d * LEAF + j] - x[d]);
}

/* ---- Building ---- */

typedef struct entry {
  double key;
  uint32_t point;
} entry;

/* Quickselect: leaves no key before index k above one from k on. */
static void split_at(entry *entries, ptrdiff_t count, ptrdiff_t k) {
  for (ptrdiff_t low = 0, high = count - 1; low < high;) {
    double pivot = entries[k].key;
    ptrdiff_t i = low, j = high;
    while (i <= j) {
      while (entries[i].key < pivot) i++;
      while (entries[j].key > pivot) j--;
      if (i > j) break;
      entry swapped = entries[i];
      entries[i++] = entries[j];
      entries[j--] = swapped;
    }
    if (j < k) low = i;
    if (k < i) high = j;
  }
}

static void build(tree *t, branch b, const double *x, entry *all) {
  entry *own = all + b.first * LEAF;
  size_t count = smaller(b.leaves * LEAF, t->count - b.first * LEAF), dims = t->dims, widest = 0;
  double *lows = box_of(t, b), *highs = lows + dims;
  for (size_t d = 0; d < dims; d++) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
      low = lesser(low, x[own[i].point * dims + d]);
      high = greater(high, x[own[i].point * dims + d]);
    }
    lows[d] = low;
    highs[d] = high;
    if (high - low > highs[widest] - lows[widest]) widest = d;
  }
  if (b.leaves == 1) {
    for (size_t d = 0; d < dims; d++)
      for (size_t i = 0; i < count; i++) leaf_of(t, b)[d * LEAF + i] = x[own[i].point * dims + d];
    return;
  }
  for (size_t i = 0; i < count; i++) own[i].key = x[own[i].point * dims + widest];
  split_at(own, (ptrdiff_t)count, (ptrdiff_t)(lower_half(b).leaves * LEAF));
  build(t, lower_half(b), x, all);
  build(t, upper_half(b), x, all);
}

/* ---- Searching ---- */

/* A branch that is yet to be visited. A tree is never deeper than its count has bits. */
typedef struct pending {
  branch branch;
  double distance;
} pending;
enum { MOST_PENDING = 64 };

static pending approach(const tree *t, branch b, const double *x, size_t below) {
  return (pending){b, t->least[b.node] < below ? distance_to_box(t, b, x) : INFINITY};
}

COV_VECTOR static void search(const tree *t, const double *x, uint32_t below, size_t wanted,
                              neighbour *found) {
  pending stack[MOST_PENDING];
  stack[0] = (pending){root_of(t), 0};
  double worst = INFINITY;
  for (size_t depth = 1, count = 0; depth > 0;) {
    pending here = stack[--depth];
    while (here.distance < worst && here.branch.leaves > 1) {
      pending lower = approach(t, lower_half(here.branch), x, below);
      pending upper = approach(t, upper_half(here.branch), x, below);
      bool upper_first = upper.distance < lower.distance;
      stack[depth++] = upper_first ? lower : upper;
      here = upper_first ? upper : lower;
    }
    if (here.distance >= worst) continue;
    const uint32_t *rank = t->rank + here.branch.first * LEAF;
    double distances[LEAF];
    distances_in_leaf(t, here.branch, x, distances);
    uint32_t hopeful = 0;
    for (uint32_t j = 0; j < LEAF; j++)
      hopeful |= (uint32_t)((distances[j] < worst) & (rank[j] < below)) << j;
    for (; hopeful; hopeful &= hopeful - 1) {
      int j = __builtin_ctz(hopeful);
      if (distances[j] >= worst) continue;
      size_t place = count < wanted ? count++ : wanted - 1;
      for (; place > 0 && found[place - 1].distance > distances[j]; place--)
        found[place] = found[place - 1];
      found[place] = (neighbour){distances[j], rank[j]};
      if (count == wanted) worst = found[wanted - 1].distance;
    }
  }
}

size_t tree_nearest(const tree *t, const double *x, size_t below, size_t wanted, neighbour *found) {
  below = smaller(below, t->count);
  wanted = smaller(wanted, below);
  if (wanted > 0) search(t, x, (uint32_t)below, wanted, found);
  return wanted;
}

/* ---- Ranking ---- */

typedef struct ranking {
  tree *tree;
  const double *x;
  const entry *entries;
  double *gap;    /* by place: the squared distance to the nearest ranked point */
  double *widest; /* by node: the largest gap in it */
  uint32_t *order, ranked;
} ranking;

COV_VECTOR static double narrow_leaf(const ranking *r, branch b, const double *x) {
  double distances[LEAF], *gap = r->gap + b.first * LEAF, widest = TAKEN;
  distances_in_leaf(r->tree, b, x, distances);
#pragma omp simd reduction(max : widest)
  for (size_t j = 0; j < LEAF; j++) {
    gap[j] = lesser(gap[j], distances[j]);
    widest = greater(widest, gap[j]);
  }
  return widest;
}

static double narrow_gaps(const ranking *r, branch b, const double *x) {
  double *widest = &r->widest[b.node];
  if (distance_to_box(r->tree, b, x) >= *widest) return *widest;
  if (b.leaves == 1) return *widest = narrow_leaf(r, b, x);
  return *widest = greater(narrow_gaps(r, lower_half(b), x), narrow_gaps(r, upper_half(b), x));
}

static void take(ranking *r, size_t place) {
  uint32_t point = r->entries[place].point;
  r->tree->rank[place] = r->ranked;
  r->order[r->ranked++] = point;
  r->gap[place] = TAKEN;
  narrow_gaps(r, root_of(r->tree), r->x + point * r->tree->dims);
}

/* Taking all the wide gaps in one sweep, and not the very widest each time, needs no queue. It also
 * puts points of like rank near each other, so that later loops find their rows in the cache. */
static void sweep(ranking *r, branch b, double least_gap) {
  if (r->widest[b.node] < least_gap) return;
  if (b.leaves > 1) {
    sweep(r, lower_half(b), least_gap);
    sweep(r, upper_half(b), least_gap);
    return;
  }
  for (size_t place = b.first * LEAF; place < (b.first + 1) * LEAF; place++)
    if (r->gap[place] >= least_gap) take(r, place);
}

static size_t most_central(const ranking *r) {
  const tree *t = r->tree;
  size_t best = 0;
  double least = INFINITY;
  for (size_t place = 0; place < t->count; place++) {
    const double *x = r->x + r->entries[place].point * t->dims;
    double distance = 0;
    for (size_t d = 0; d < t->dims; d++)
      distance += square(2 * x[d] - t->boxes[d] - t->boxes[t->dims + d]);
    if (distance < least) best = place;
    least = lesser(least, distance);
  }
  return best;
}

static uint32_t note_least(tree *t, branch b) {
  size_t least = UNRANKED;
  if (b.leaves > 1) least = smaller(note_least(t, lower_half(b)), note_least(t, upper_half(b)));
  for (size_t j = 0; b.leaves == 1 && j < LEAF; j++)
    least = smaller(least, t->rank[b.first * LEAF + j]);
  return t->least[b.node] = (uint32_t)least;
}

/* A tree whose points have no ranks yet. Sets the point at each place in its leaves. */
static tree plant(arena *memory, const double *x, size_t count, size_t dims, entry *entries) {
  tree t = {count, dims};
  size_t places = root_of(&t).leaves * LEAF, nodes = 2 * root_of(&t).leaves;
  t.x = NUMBERS(memory, places * dims);
  t.boxes = NUMBERS(memory, 2 * nodes * dims);
  t.rank = NEW(memory, uint32_t, places);
  t.least = NEW(memory, uint32_t, nodes);
  memory->failed |= !entries;
  if (memory->failed || count == 0) return t;
  for (size_t i = 0; i < count; i++) entries[i].point = (uint32_t)i;
  build(&t, root_of(&t), x, entries);
  for (size_t place = 0; place < places; place++) t.rank[place] = UNRANKED;
  return t;
}

tree tree_of_ranked(arena *memory, const double *x, size_t count, size_t dims) {
  SCRATCH(scratch);
  entry *entries = NEW(&scratch, entry, count);
  tree t = plant(memory, x, count, dims, entries);
  if (memory->failed || count == 0) return t;
  for (size_t place = 0; place < count; place++) t.rank[place] = entries[place].point;
  note_least(&t, root_of(&t));
  return t;
}

tree tree_new(arena *memory, const double *x, size_t count, size_t dims, uint32_t *order) {
  const double nearly = 0.81;
  SCRATCH(scratch);
  entry *entries = NEW(&scratch, entry, count);
  tree t = plant(memory, x, count, dims, entries);
  size_t places = root_of(&t).leaves * LEAF, nodes = 2 * root_of(&t).leaves;
  ranking r = {&t, x, entries, NUMBERS(&scratch, places), NUMBERS(&scratch, nodes), order};
  memory->failed |= scratch.failed;
  if (memory->failed || !entries || count == 0) return t;

  for (size_t place = 0; place < places; place++) r.gap[place] = place < count ? INFINITY : TAKEN;
  for (size_t i = 0; i < nodes; i++) r.widest[i] = INFINITY;
  take(&r, most_central(&r));
  while (r.ranked < count && r.widest[0] > 0) sweep(&r, root_of(&t), nearly * r.widest[0]);
  t.distinct = r.ranked;
  sweep(&r, root_of(&t), 0);
  note_least(&t, root_of(&t));
  return t;
}
