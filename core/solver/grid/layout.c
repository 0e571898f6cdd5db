#include "solver/grid/layout.h"
#include "kernel/functional/mix.h"

#include <string.h>

/* Columns are joined into groups, and a group goes by the index of one of its columns. */
typedef struct grouping {
  const points *x;
  size_t columns, *group_of;
} grouping;

static cov_status no_grid(cov_error *error) {
  return FAIL(error, COV_INVALID, "the rows are not a full grid");
}

static void join(grouping *g, size_t a, size_t b) {
  size_t kept = g->group_of[a], lost = g->group_of[b];
  for (size_t c = 0; kept != lost && c < g->columns; c++)
    if (g->group_of[c] == lost) g->group_of[c] = kept;
}

static bool is_group(const grouping *g, size_t index) { return g->group_of[index] == index; }

/* ---- What the kernel keeps together ---- */

/* Joins all the columns under a node to `*first`, or if that is NO_AXIS, to the first of them. */
static void join_under(grouping *g, const node *n, size_t *first) {
  for (size_t i = 0; i < n->part_count; i++) join_under(g, n->parts[i], first);
  for (size_t i = 0; n->leaf && i < n->leaf->setup.inputs; i++) {
    if (*first == NO_AXIS) *first = n->leaf->columns[i];
    join(g, *first, n->leaf->columns[i]);
  }
}

/* Even a separable kernel mixes the inputs that it rotates, and longitude cannot be separated from
 * latitude. */
static void join_mixed(grouping *g, const leaf *l) {
  if (leaf_is_rotated(l)) join(g, l->columns[0], l->columns[1]);
  for (size_t i = 0; i < l->setup.inputs; i++)
    if (leaf_on_sphere(l, i)) join(g, l->columns[l->sphere], l->columns[i]);
}

static void join_factors(grouping *g, const node *n) {
  size_t first = NO_AXIS;
  if (n->kind == NODE_PRODUCT && !node_is_mix(n))
    for (size_t i = 0; i < n->part_count; i++) join_factors(g, n->parts[i]);
  else if (!n->leaf || !(n->leaf->def->flags & COV_SEPARABLE))
    join_under(g, n, &first);
  else
    join_mixed(g, n->leaf);
}

static cov_status group_by_kernel(grouping *g, const covariance *cov, cov_error *error) {
  size_t groups = 0;
  for (size_t k = 0; k < cov->leaf_count; k++)
    if (cov->leaves[k]->mapping)
      return FAIL(error, COV_INVALID, "a formula of the inputs changes %s", cov->leaves[k]->label);
  for (size_t c = 0; c < g->columns; c++) g->group_of[c] = NO_AXIS;
  for (size_t k = 0; k < cov->leaf_count; k++)
    for (size_t i = 0; i < cov->leaves[k]->setup.inputs; i++)
      g->group_of[cov->leaves[k]->columns[i]] = cov->leaves[k]->columns[i];
  for (size_t c = 0; c < g->columns; c++) groups += is_group(g, c);
  if (groups < 2) return FAIL(error, COV_INVALID, "there is only one input");
  join_factors(g, cov->terms[0]);
  groups = 0;
  for (size_t c = 0; c < g->columns; c++) groups += is_group(g, c);
  if (groups >= 2 && cov->term_count == 1) return COV_OK;
  return FAIL(error, COV_INVALID, "the kernel is not one product that separates by input");
}

/* ---- What the rows keep together ---- */

static bool agree(const grouping *g, size_t group, size_t a, size_t b) {
  for (size_t c = 0; c < g->columns; c++)
    if (g->group_of[c] == group && column(g->x, c)[a] != column(g->x, c)[b]) return false;
  return true;
}

/* Lists the rows that agree with the first in a group's columns, and gives their number. */
static size_t list_like_first(const grouping *g, size_t group, uint32_t *rows) {
  const double *x = column(g->x, group);
  size_t count = 0;
  for (size_t i = 0; i < g->x->count; i++)
    if (x[i] == x[0] && agree(g, group, 0, i)) rows[count++] = (uint32_t)i;
  return count;
}

/* On a grid, the share of the rows that agree with the first on two axes is the product of the
 * shares on each. Groups that fail this, such as the coordinates of stations, make one axis. */
static cov_status group_by_rows(grouping *g, uint32_t *rows, size_t *alike, cov_error *error) {
  for (size_t a = 0; a < g->columns; a++) {
    if (!is_group(g, a)) continue;
    alike[a] = list_like_first(g, a, rows);
    if (alike[a] < 2) return no_grid(error);
    for (size_t b = 0; b < a; b++) {
      if (!is_group(g, b)) continue;
      size_t both = 0;
      for (size_t i = 0; i < alike[a]; i++) both += agree(g, b, 0, rows[i]);
      if (both * g->x->count == alike[a] * alike[b]) continue;
      join(g, a, b);
      alike[a] = list_like_first(g, a, rows);
    }
  }
  return COV_OK;
}

/* ---- Cells ---- */

static uint64_t hash_row(const grouping *g, size_t group, size_t row) {
  uint64_t hash = 0;
  for (size_t c = 0; c < g->columns; c++) {
    if (g->group_of[c] != group) continue;
    /* Adding 0 turns -0 into 0. */
    hash ^= (cov_bits){.number = column(g->x, c)[row] + 0.0}.bits;
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

/* Appends each row's level in a group, as one more digit, to its cell. */
static cov_status add_digit(const grouping *g, size_t group, size_t size, uint32_t *cells,
                            cov_error *error) {
  int bits = 2;
  while (1ULL << bits < 4 * size) bits++;
  SCRATCH(scratch);
  uint32_t *table = NEW(&scratch, uint32_t, 1ULL << bits), levels = 0; /* holds levels from 1 */
  uint32_t *first_row = NEW(&scratch, uint32_t, size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < g->x->count; i++) {
    size_t slot = hash_row(g, group, i) >> (64 - bits);
    while (table[slot] && !agree(g, group, first_row[table[slot] - 1], i))
      slot = (slot + 1) & ((1ULL << bits) - 1);
    if (!table[slot]) {
      if (levels == size) return no_grid(error);
      first_row[levels] = (uint32_t)i;
      table[slot] = ++levels;
    }
    cells[i] = cells[i] * (uint32_t)size + table[slot] - 1;
  }
  return COV_OK;
}

/* Lists the groups from the fewest levels to the most, and gives how many have more than one. */
static size_t order_axes(layout *l, const grouping *g, const size_t *alike, size_t *groups) {
  size_t varying = 0;
  for (size_t c = 0; c < g->columns; c++) {
    if (!is_group(g, c)) continue;
    size_t place = l->axis_count++;
    for (; place > 0 && alike[groups[place - 1]] < alike[c]; place--)
      groups[place] = groups[place - 1];
    groups[place] = c;
    varying += alike[c] < g->x->count;
  }
  for (size_t c = 0; c < g->columns; c++) l->axis_of[c] = NO_AXIS;
  for (size_t a = 0; a < l->axis_count; a++) {
    l->sizes[a] = g->x->count / alike[groups[a]];
    for (size_t c = 0; c < g->columns; c++)
      if (g->group_of[c] == groups[a]) l->axis_of[c] = a;
  }
  return varying;
}

cov_status layout_find(layout *l, const covariance *cov, const points *x, arena *memory,
                       cov_error *error) {
  size_t n = x->count, columns = cov->columns;
  SCRATCH(scratch);
  grouping g = {x, columns, NEW(&scratch, size_t, 3 * columns)};
  if (!g.group_of) return OUT_OF_MEMORY(error);
  size_t *alike = g.group_of + columns, *groups = alike + columns;
  TRY(group_by_kernel(&g, cov, error));
  *l = (layout){0, NEW(memory, size_t, columns), NEW(memory, size_t, columns),
                NEW(memory, uint32_t, n)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(group_by_rows(&g, l->row_at, alike, error));
  if (order_axes(l, &g, alike, groups) < 2) return no_grid(error);
  double cell_count = 1;
  for (size_t a = 0; a < l->axis_count; a++) cell_count *= (double)l->sizes[a];
  if (cell_count != (double)n) return no_grid(error);

  uint32_t *cells = NEW(&scratch, uint32_t, n);
  if (!cells) return OUT_OF_MEMORY(error);
  for (size_t a = 0; a < l->axis_count; a++)
    TRY(add_digit(&g, groups[a], l->sizes[a], cells, error));
  memset(l->row_at, 0xFF, n * sizeof *l->row_at);
  for (size_t i = 0; i < n; i++) {
    if (l->row_at[cells[i]] != UINT32_MAX) return no_grid(error);
    l->row_at[cells[i]] = (uint32_t)i;
  }
  return COV_OK;
}
