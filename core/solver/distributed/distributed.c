#include "solver/distributed/distributed.h"

#include "base/hash.h"
#include "base/memory.h"
#include "solver/definite.h"

#include <stdio.h>

enum { SMALLEST_BLOCK = 16, LARGEST_BLOCK = 128, BLOCKS_EACH = 4 };

static size_t rows_of(const distributed *d) { return d->base.problem->x.count; }

/* Before each step the ranks agree on its inputs, and on whether to go on. */
static cov_status meet(const distributed *d, const char *task, vectors inputs, cov_error *error) {
  uint64_t hash = d->fingerprint;
  for (size_t k = 0; k < inputs.count; k++)
    hash = hash_numbers(hash, vector_at(inputs, k), rows_of(d));
  cov_error why;
  cov_progress progress = {task, .objective = NAN};
  cov_status status = monitor_poll(d->base.problem->monitor, progress, &why);
  return cluster_meet(d->cluster, task, hash, status, &why, error);
}

/* Adds up what each rank has found, unless one has failed. */
static cov_status pool(const distributed *d, double *numbers, size_t count, cov_status status,
                       cov_error *why, cov_error *error) {
  TRY(cluster_meet(d->cluster, "adding up", count, status, why, error));
  d->cluster->sum(numbers, count);
  return COV_OK;
}

/* ---- Making one ---- */

/* Large blocks suit BLAS, but each rank needs several for the work to be even. */
static size_t block_for(const cluster *c, size_t room) {
  size_t block = LARGEST_BLOCK;
  while (block > SMALLEST_BLOCK && block * BLOCKS_EACH * (size_t)c->column_parts > room) block /= 2;
  return block;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room;
  (void)made;
  const cluster *c;
  TRY(cluster_open(&c, error));
  double n = (double)p->x.count;
  *cost = n * n * (n * 0.013 + 2.5 + p->workers.cov->cost / 2) / c->size;
  return COV_OK;
}

static cov_status allocate(distributed *d, size_t room, cov_error *error) {
  const cluster *c = d->cluster;
  const covariance *cov = d->base.problem->workers.cov;
  size_t block = block_for(c, room);
  d->a = (distributed_matrix){deal_rows(c, room, block), deal_columns(c, room, block)};
  /* Every rank allocates for the largest share, since the size decides how many points a prediction
   * does at once, and the ranks must agree on that. */
  block_cyclic first_rows = d->a.rows, first_columns = d->a.columns;
  first_rows.own = first_columns.own = 0;
  size_t rows = own_count(first_rows), columns = own_count(first_columns);
  /* Rows a large power of two apart would compete for the same lines of the cache. */
  d->base.work_per_point = d->a.stride = padded(columns) | COV_LANES;
  /* ScaLAPACK counts a rank's entries in 32 bits. */
  if ((double)rows * (double)d->a.stride > INT32_MAX)
    return FAIL(error, COV_NO_MEMORY,
                "the distributed solver on %zu rows needs at least %.0f ranks, since ScaLAPACK "
                "takes at most 17 GB on each",
                room, fmax(c->size + 1, ceil(square((double)room) / INT32_MAX)));
  char what[128];
  snprintf(what, sizeof what, "each of %d ranks of the distributed solver on %zu rows", c->size,
           room);
  TRY(check_shared_memory(8 * (double)rows * (double)d->a.stride, c->sharers, what, error));
  arena *memory = &d->base.memory;
  d->a.data = NUMBERS(memory, rows * d->a.stride);
  d->own = points_new(memory, columns, cov->columns);
  d->sides = NUMBERS(memory, VECTOR_BLOCK * d->a.stride);
  d->scale = NUMBERS(memory, room);
  d->pivots = NUMBERS(memory, room);
  d->spare = NUMBERS(memory, larger(padded(room), cov->params->count));
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  distributed draft = {{&distributed_solver, p}};
  TRY(cluster_open(&draft.cluster, error));
  cov_error why;
  distributed *d = NEW(&draft.base.memory, distributed, 1);
  cov_status status = d ? allocate(&draft, room, &why) : OUT_OF_MEMORY(&why);
  status = cluster_meet(draft.cluster, "making a model", room, status, &why, error);
  if (!d || status != COV_OK) {
    arena_free(&draft.base.memory);
    return status;
  }
  *d = draft;
  d->a.rows.size = d->a.columns.size = 0;
  *made = &d->base;
  return COV_OK;
}

static void describe(const solver *s, char *text, size_t size) {
  const distributed *d = (const distributed *)s;
  snprintf(text, size, ", in tiles of %zu on %d x %d ranks", d->a.rows.block, d->cluster->row_parts,
           d->cluster->column_parts);
}

/* ---- Factoring and solving ---- */

/* Replaces each b by L^-1 b or L^-T b. */
static void solve(const distributed *d, bool transposed, vectors b) {
  size_t n = rows_of(d);
  for (size_t first = 0; n && first < b.count; first += VECTOR_BLOCK) {
    vectors some = some_of(b, first, smaller(VECTOR_BLOCK, b.count - first));
    distributed_matrix sides = {deal_rows(d->cluster, some.count, VECTOR_BLOCK), d->a.columns,
                                d->sides, d->a.stride};
    size_t own = own_count(sides.rows);
    for (size_t k = 0; k < own; k++)
      take_share(sides.columns, vector_at(some, k), local_row(sides, k));
    d->cluster->solve(d->a, transposed, sides);
    for (size_t k = 0; k < some.count; k++) {
      memset(vector_at(some, k), 0, n * sizeof(double));
      if (k < own) put_share(sides.columns, local_row(sides, k), vector_at(some, k));
      d->cluster->sum(vector_at(some, k), n);
    }
  }
}

static void divide(const solver *s, double *v) {
  solve((const distributed *)s, false, (vectors){v, 1});
  solve((const distributed *)s, true, (vectors){v, 1});
}

static void gather_diagonal(const distributed *d, double *out) {
  put_diagonal(d->a, out);
  d->cluster->sum(out, rows_of(d));
}

static uint64_t fingerprint_of(const problem *p) {
  const covariance *cov = p->workers.cov;
  uint64_t hash = hash_points(HASH_START, &p->x, cov->columns);
  for (size_t i = 0; i < cov->leaf_count; i++) hash = hash_text(hash, cov->leaves[i]->def->name);
  hash = hash_numbers(hash, cov->params->values, cov->params->count);
  return hash_numbers(hash, p->noise, p->x.count);
}

static cov_status factor(distributed *d, cov_error *error) {
  size_t n = rows_of(d);
  d->base.factored = 0;
  d->fingerprint = fingerprint_of(d->base.problem);
  fill_tiles(d);
  TRY(meet(d, "factoring", (vectors){0}, error));
  if (n == 0) return COV_OK;
  gather_diagonal(d, d->scale);
  for (size_t i = 0; i < n; i++) d->scale[i] = sqrt(d->scale[i]);
  size_t stopped = d->cluster->factor(d->a);
  gather_diagonal(d, d->pivots);
  if (stopped < n) d->pivots[stopped] = 0;
  cholesky found = {&d->base, d->pivots, 1, d->scale, divide, d->spare};
  d->base.failed_row = first_failed_row(&found, 0);
  if (d->base.failed_row < n) return COV_NOT_DEFINITE;
  d->base.factored = n;
  return COV_OK;
}

static cov_status whiten(solver *s, vectors b, double *log_det, cov_error *error) {
  distributed *d = (distributed *)s;
  if (s->factored != rows_of(d) || d->a.rows.size != rows_of(d)) TRY(factor(d, error));
  TRY(meet(d, "solving", b, error));
  solve(d, false, b);
  if (log_det) *log_det = 2 * sum_of_logs(d->pivots, rows_of(d));
  return COV_OK;
}

/* This fails only if the ranks have lost step, which the next exchange will report. */
static void whiten_transposed(const solver *s, vectors b) {
  const distributed *d = (const distributed *)s;
  cov_error why;
  if (cluster_meet(d->cluster, "weighing", d->fingerprint + b.count, COV_OK, &why, NULL) == COV_OK)
    solve(d, true, b);
}

/* ---- Derivatives ---- */

static cov_status invert_factor(distributed *d, cov_error *error) {
  TRY(meet(d, "inverting", (vectors){0}, error));
  d->cluster->invert_triangle(d->a);
  d->base.factored = 0;
  return COV_OK;
}

static cov_status contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                           cov_error *error) {
  distributed *d = (distributed *)s;
  size_t count = s->problem->workers.cov->params->count;
  TRY(invert_factor(d, error));
  TRY(meet(d, "differentiating", u, error));
  d->cluster->square_triangle(d->a);
  gather_diagonal(d, inverse_diagonal);
  cov_error why;
  memset(d->spare, 0, count * sizeof *d->spare);
  TRY(pool(d, d->spare, count, contract_tiles(d, u, d->spare, &why), &why, error));
  add_scaled(gradient, 1, d->spare, count);
  return COV_OK;
}

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  distributed *d = (distributed *)s;
  double *squares = d->spare;
  TRY(invert_factor(d, error));
  memset(squares, 0, d->own.count * sizeof *squares);
  for (size_t place = 0; place < own_count(d->a.rows); place++) {
    const double *row = local_row(d->a, place);
    size_t width = own_before(d->a.columns, index_at(d->a.rows, place) + 1);
    EACH (j, width) squares[j] += square(row[j]);
  }
  memset(out, 0, rows_of(d) * sizeof *out);
  put_share(d->a.columns, squares, out);
  d->cluster->sum(out, rows_of(d));
  return COV_OK;
}

/* Each rank takes an equal run of the rows. */
static cov_status multiply(solver *s, const double *v, vectors out, cov_error *error) {
  const distributed *d = (const distributed *)s;
  const problem *p = s->problem;
  size_t n = rows_of(d), run = padded(n / (size_t)d->cluster->size + 1);
  size_t first = smaller(n, run * (size_t)d->cluster->rank);
  points own = points_part(&p->x, first, smaller(run, n - first));
  memset(out.data, 0, out.count * out.stride * sizeof *out.data);
  vectors part = {out.data + first, out.count, out.stride};
  cov_error why;
  cov_status status = multiply_cross_derivatives(&p->workers, &own, &p->x, v, part, &why);
  return pool(d, out.data, out.count * out.stride, status, &why, error);
}

const solver_ops distributed_solver = {.name = "distributed",
                                       .summary = "exact for any model",
                                       .named_only = true,
                                       .distributed = true,
                                       .fewest_rows = ROWS_WORTH_SHARING,
                                       .assess = assess,
                                       .create = create,
                                       .whiten = whiten,
                                       .whiten_transposed = whiten_transposed,
                                       .contract = contract,
                                       .inverse_diagonal = inverse_diagonal,
                                       .multiply_derivatives = multiply,
                                       .cross = distributed_cross,
                                       .describe = describe};
