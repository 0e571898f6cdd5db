/* Choosing the neighbours, making W, and multiplying by it. */
#include "solver/vecchia/vecchia.h"

#include "base/parallel.h"

#include <covary/system.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NEIGHBOURS = 500 };

static size_t block_size(const problem *p, size_t rows) {
  return smaller(neighbours_asked(p), larger(rows, 1) - 1) + 1;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  double size = (double)block_size(p, room), columns = (double)p->workers.cov->columns;
  if (size > MOST_NEIGHBOURS + 1)
    return FAIL(error, COV_INVALID, "it takes at most %d neighbours", MOST_NEIGHBOURS);
  *cost = (double)p->x.count * size * (20 + size * (p->workers.cov->cost + size / 50));
  if (made) return COV_OK;
  char what[96];
  snprintf(what, sizeof what, "the vecchia solver on %zu rows with %.0f neighbours", room,
           size - 1);
  return cov_check_memory((double)room * (12 * size + 24 * columns + 80), what, error);
}

static cov_status create(const solver_ops *ops, const problem *p, solver **made, cov_error *error) {
  arena memory = {0};
  vecchia *v = NEW(&memory, vecchia, 1);
  if (!v) return OUT_OF_MEMORY(error);
  v->base = (solver){ops, p, memory};
  pthread_mutex_init(&v->lock, NULL);
  *made = &v->base;
  return COV_OK;
}

static cov_status create_plain(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  return create(&vecchia_solver, p, made, error);
}

static cov_status create_tuned(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  return create(&approximate_solver, p, made, error);
}

static void release(solver *s) {
  vecchia *v = (vecchia *)s;
  vecchia_forget_predictor(v);
  arena_free(&v->order_memory);
  arena_free(&v->metric_memory);
  pthread_mutex_destroy(&v->lock);
}

static void describe(const solver *s, char *text, size_t size) {
  const vecchia *v = (const vecchia *)s;
  char merged[64] = "";
  if (v->repeats.count)
    snprintf(merged, sizeof merged, " among %zu place%s", site_count_of(v),
             site_count_of(v) == 1 ? "" : "s");
  snprintf(text, size, ", with %zu neighbour%s%s", v->size - 1, v->size == 2 ? "" : "s", merged);
}

block_job vecchia_job(const vecchia *v, const char *task,
                      void (*visit)(void *context, blocks *b, size_t group), void *context) {
  const problem *p = v->base.problem;
  return (block_job){&p->workers, p->monitor, task, v->size, visit, context};
}

/* ---- Neighbours ---- */

void vecchia_find_neighbours(const vecchia *v, blocks *b, size_t rank, size_t lane,
                             ranks_across *ranks) {
  metric_place(&v->metric, &v->sites.x, rank, b->place);
  size_t wanted = rank < site_count_of(v) ? b->size - 1 : 0;
  size_t count = tree_nearest(&v->sites.tree, b->place, rank, wanted, b->found);
  for (size_t i = 0; i < b->size; i++)
    ranks[i][lane] = i < count ? b->found[i].rank : (uint32_t)rank;
}

static void find_neighbours(void *context, blocks *b, size_t group) {
  const vecchia *v = context;
  for (size_t l = 0; l < COV_LANES; l++)
    vecchia_find_neighbours(v, b, group * COV_LANES + l, l, v->ranks + group * v->size);
}

cov_status vecchia_with_neighbours(const vecchia *v, const kernel_workers *workers,
                                   size_t neighbours, arena *memory, vecchia *view,
                                   cov_error *error) {
  size_t groups = groups_of(site_count_of(v)), size = smaller(neighbours + 1, site_count_of(v));
  *view = (vecchia){v->base,           .metric = v->metric,
                    .sites = v->sites, .repeats = v->repeats,
                    .size = size,      .ranks = NEW(memory, ranks_across, groups * size),
                    .noise = v->noise};
  if (memory->failed) return OUT_OF_MEMORY(error);
  block_job job = vecchia_job(view, "finding neighbours", find_neighbours, view);
  job.workers = workers;
  return blocks_run(job, 0, groups, error);
}

static cov_status put_in_order(vecchia *v, cov_error *error) {
  const problem *p = v->base.problem;
  size_t n = rows_of(v);
  arena *memory = &v->order_memory;
  arena_free(memory);
  v->sites = sites_new(memory, p->workers.cov, &v->metric, &p->x, p->key_columns);
  if (memory->failed) return OUT_OF_MEMORY(error);
  /* A mean is a sufficient statistic for its rows only if their noise is independent. */
  v->repeats = p->noise_cov_size ? (repeats){n} : repeats_find(memory, &v->sites, &v->metric);
  v->size = block_size(p, site_count_of(v));
  v->ranks = NEW(memory, ranks_across, groups_of(site_count_of(v)) * v->size);
  v->w = NEW(memory, across, groups_of(site_count_of(v)) * v->size);
  v->noise = NUMBERS(memory, padded(n));
  v->spare = NUMBERS(memory, padded(n));
  if (memory->failed) return OUT_OF_MEMORY(error);
  vecchia_note_rows(v);
  return COV_OK;
}

static cov_status keep_in_order(vecchia *v, cov_error *error) {
  const problem *p = v->base.problem;
  bool same_rows = v->ordered && v->revision == p->revision;
  SCRATCH(memory);
  metric present = metric_new(&memory, p->workers.cov, &p->x);
  if (memory.failed) return OUT_OF_MEMORY(error);
  v->base.outdated = same_rows && !metric_equals(&present, &v->metric);
  if (same_rows && (p->frozen || !v->base.outdated)) return COV_OK;

  v->ordered = v->base.outdated = false;
  arena_free(&v->metric_memory);
  v->metric_memory = memory;
  memory = (arena){0};
  v->metric = present;
  if (same_rows)
    sites_remeasure(&v->metric_memory, &v->sites, &v->metric);
  else
    TRY(put_in_order(v, error));
  v->base.other_bytes = v->order_memory.bytes + v->metric_memory.bytes;
  if (v->metric_memory.failed) return OUT_OF_MEMORY(error);
  TRY(vecchia_make_all(v, vecchia_job(v, "finding neighbours", find_neighbours, v), v->ranks,
                       v->size * sizeof *v->ranks, error));
  v->revision = p->revision;
  v->ordered = true;
  return COV_OK;
}

/* ---- Factoring ---- */

static void add_noise_cov(const vecchia *v, blocks *b, const ranks_across *ranks, size_t count) {
  size_t last = rows_of(v) - 1;
  for (size_t l = 0; l < COV_LANES; l++)
    for (size_t i = 0; i < count; i++)
      for (size_t j = 0; j <= i; j++)
        row_in(b, i)[j][l] +=
            vecchia_noise_cov(v, smaller(ranks[i][l], last), smaller(ranks[j][l], last));
}

void vecchia_fill(const vecchia *v, blocks *b, const ranks_across *ranks, size_t count) {
  blocks_gather(b, 0, count, ranks, &v->sites.x, &v->metric);
  for (size_t i = 0; i < count; i++)
    for (size_t l = 0; l < COV_LANES; l++) b->noise[i][l] = v->noise[ranks[i][l]];
  blocks_fill(b, 0, count, all_terms(b->cov));
  if (v->base.problem->noise_cov_size) add_noise_cov(v, b, ranks, count);
}

double vecchia_rounding(const blocks *b) { return 2 * (double)b->size * DBL_EPSILON; }

void vecchia_factor(const vecchia *v, blocks *b, const ranks_across *ranks) {
  size_t last = b->size - 1;
  double rounding = vecchia_rounding(b);
  for (size_t i = 0; i <= last; i++)
    EACH_LANE (l) b->least[i][l] = i < last && ranks[i][l] == ranks[last][l] ? INFINITY : rounding;
  vecchia_fill(v, b, ranks, b->size);
  blocks_factor(b);
}

/* A block that is not positive definite gets a row of zeros, as do the lanes past the last row. */
static void make_rows(void *context, blocks *b, size_t group) {
  const vecchia *v = context;
  size_t last = v->size - 1;
  vecchia_factor(v, b, v->ranks + group * v->size);
  blocks_regress(b);
  across scale;
  EACH_LANE (l) scale[l] = group * COV_LANES + l < site_count_of(v) ? b->per_pivot[last][l] : 0;
  for (size_t i = 0; i < last; i++)
    EACH_LANE (l) scale[l] = ((b->per_pivot[i][l] > 0) | (b->least[i][l] > 1)) ? scale[l] : 0;
  for (size_t i = 0; i <= last; i++)
    EACH_LANE (l) v->w[group * v->size + i][l] = b->w[i][l] * scale[l];
}

/* Leaves W's diagonal in `spare`. */
static void read_diagonal(vecchia *v) {
  for (size_t group = 0; group < groups_of(site_count_of(v)); group++)
    memcpy(v->spare + group * COV_LANES, v->w[(group + 1) * v->size - 1], sizeof(across));
}

static cov_status factor(vecchia *v, cov_error *error) {
  size_t n = rows_of(v);
  vecchia_forget_predictor(v);
  TRY(keep_in_order(v, error));
  const uint32_t *row = v->sites.row;
  for (size_t r = 0; r < n; r++) v->noise[r] = v->base.problem->noise[row[r]];
  size_t weighed = repeats_weigh(&v->repeats, v->noise);
  if (weighed < v->repeats.count) {
    v->base.failed_row =
        larger(row[site_count_of(v) + weighed], row[v->repeats.list[weighed].place]);
    return COV_NOT_DEFINITE;
  }
  TRY(vecchia_make_all(v, vecchia_job(v, "factoring", make_rows, v), v->w, v->size * sizeof *v->w,
                       error));
  read_diagonal(v);
  for (size_t r = 0; r < site_count_of(v); r++) {
    if (v->spare[r] > 0) continue;
    /* The nearest neighbour is the likely cause. The later of the two rows is reported, since the
     * model looks for the cause among earlier ones. */
    v->base.failed_row = larger(row[r], row[rank_at(v, r, 0)]);
    return COV_NOT_DEFINITE;
  }
  v->base.factored = n;
  return COV_OK;
}

/* ---- Products with W ---- */

static void to_ranks(const vecchia *v, const double *by_row, double *by_rank) {
  for (size_t r = 0; r < rows_of(v); r++) by_rank[r] = by_row[v->sites.row[r]];
}

static void to_rows(const vecchia *v, const double *by_rank, double *by_row) {
  for (size_t r = 0; r < rows_of(v); r++) by_row[v->sites.row[r]] = by_rank[r];
}

/* The repeats' differences are white already. */
static void copy_differences(const vecchia *v, const double *from, double *to) {
  memcpy(to + site_count_of(v), from + site_count_of(v), v->repeats.count * sizeof *to);
}

typedef struct product {
  const vecchia *v;
  const across *w;
  const double *x;
  double *out;
} product;

COV_VECTOR static void multiply_share(void *context, int thread, int threads) {
  const product *p = context;
  const vecchia *v = p->v;
  size_t groups = groups_of(site_count_of(v)),
         end = groups * (size_t)(thread + 1) / (size_t)threads;
  for (size_t group = groups * (size_t)thread / (size_t)threads; group < end; group++) {
    across sum = {0};
    for (size_t i = group * v->size; i < (group + 1) * v->size; i++)
      EACH_LANE (l) sum[l] += p->w[i][l] * p->x[v->ranks[i][l]];
    memcpy(p->out + group * COV_LANES, sum, sizeof sum);
  }
}

static void whiten_sites(const vecchia *v, const across *w, const double *x, double *out) {
  int threads = threads_for((double)(site_count_of(v) * v->size), v->base.problem->workers.size);
  run_shared(threads, multiply_share, &(product){v, w, x, out});
}

static void whiten_sites_transposed(const vecchia *v, const across *w, const double *x,
                                    double *out) {
  size_t groups = groups_of(site_count_of(v));
  memset(out, 0, groups * sizeof(across));
  for (size_t group = 0; group < groups; group++)
    for (size_t i = group * v->size; i < (group + 1) * v->size; i++)
      for (size_t l = 0; l < COV_LANES; l++)
        out[v->ranks[i][l]] += w[i][l] * x[group * COV_LANES + l];
}

void vecchia_divide_sites(const vecchia *v, const across *w, const double *x, double *out,
                          double *work) {
  whiten_sites(v, w, x, work);
  whiten_sites_transposed(v, w, work, out);
}

static cov_status whiten(solver *s, vectors b, double *log_det, cov_error *error) {
  vecchia *v = (vecchia *)s;
  size_t n = rows_of(v);
  if (s->factored < n || n == 0) TRY(factor(v, error));
  for (size_t k = 0; k < b.count; k++) {
    to_ranks(v, vector_at(b, k), v->spare);
    repeats_merge(&v->repeats, v->spare);
    whiten_sites(v, v->w, v->spare, vector_at(b, k));
    copy_differences(v, v->spare, vector_at(b, k));
  }
  if (!log_det) return COV_OK;
  read_diagonal(v);
  *log_det = v->repeats.log_det - 2 * sum_of_logs(v->spare, site_count_of(v));
  return COV_OK;
}

static void whiten_transposed(const solver *s, vectors b) {
  vecchia *v = (vecchia *)s;
  vecchia_forget_predictor(v);
  for (size_t k = 0; k < b.count; k++) {
    whiten_sites_transposed(v, v->w, vector_at(b, k), v->spare);
    copy_differences(v, vector_at(b, k), v->spare);
    repeats_merge_transposed(&v->repeats, v->spare);
    to_rows(v, v->spare, vector_at(b, k));
  }
}

void vecchia_spread_diagonal(const vecchia *v, double *by_rank, double *by_row) {
  repeats_spread_diagonal(&v->repeats, by_rank);
  to_rows(v, by_rank, by_row);
}

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  (void)error;
  vecchia *v = (vecchia *)s;
  size_t groups = groups_of(site_count_of(v));
  memset(v->spare, 0, groups * sizeof(across));
  for (size_t i = 0; i < groups * v->size; i++)
    for (size_t l = 0; l < COV_LANES; l++) v->spare[v->ranks[i][l]] += square(v->w[i][l]);
  vecchia_spread_diagonal(v, v->spare, out);
  return COV_OK;
}

/* Replaces x by W^-1 W^-T x. */
static void solve_twice(const vecchia *v, double *x) {
  size_t last = v->size - 1;
  for (size_t r = site_count_of(v); r-- > 0;) {
    double solved = x[r] /= weight_at(v, r, last);
    for (size_t i = 0; i < last; i++) x[rank_at(v, r, i)] -= weight_at(v, r, i) * solved;
  }
  for (size_t r = 0; r < site_count_of(v); r++) {
    double sum = x[r];
    for (size_t i = last; i-- > 0;) sum -= weight_at(v, r, i) * x[rank_at(v, r, i)];
    x[r] = sum / weight_at(v, r, last);
  }
}

void vecchia_add_up(const vecchia *v, const double *by_row, double *by_rank) {
  to_ranks(v, by_row, by_rank);
  repeats_add_up(&v->repeats, by_rank);
}

vectors vecchia_multiply(const vecchia *v, vectors u, arena *memory) {
  size_t stride = padded(rows_of(v));
  vectors out = {NUMBERS(memory, u.count * stride), u.count, stride};
  for (size_t k = 0; out.data && k < u.count; k++) {
    vecchia_add_up(v, vector_at(u, k), vector_at(out, k));
    solve_twice(v, vector_at(out, k));
  }
  return out;
}

/* The two solvers differ only in how they predict. */
#define SHARED_OPS                                                                                 \
  .approximate = true, .predicts_at_once = true, .takes_neighbours = true,                         \
  .predicts_locally = true, .assess = assess, .whiten = whiten,                                    \
  .whiten_transposed = whiten_transposed, .contract = vecchia_contract,                            \
  .inverse_diagonal = inverse_diagonal, .cross = vecchia_cross, .inform = vecchia_inform,          \
  .refine = vecchia_refine, .prepare_draws = vecchia_prepare_draws, .describe = describe,          \
  .release = release

const solver_ops vecchia_solver = {.name = "vecchia",
                                   .summary = "each row is conditioned on those nearest to it",
                                   .create = create_plain,
                                   .if_reweighted = &latent_solver,
                                   SHARED_OPS};

const solver_ops approximate_solver = {
    .name = "approximate",
    .summary = "predictions are tuned to a tolerance, and the evidence is Vecchia's",
    .takes_tolerance = true,
    .create = create_tuned,
    .if_reweighted = &tuned_latent_solver,
    SHARED_OPS};
