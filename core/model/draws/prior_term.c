#include "model/draws/prior_term.h"

#include "base/parallel.h"
#include "kernel/functional/mix.h"
#include "solver/vecchia/sites.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* ---- Products of some of a term's factors ---- */

typedef struct product {
  const kernel_workers *workers;
  node **factors;
  size_t count;
} product;

static void add_factors(product *p, node *n) {
  bool is_product = n->kind == NODE_PRODUCT && !node_is_mix(n);
  if (!is_product) p->factors[p->count++] = n;
  for (size_t i = 0; is_product && i < n->part_count; i++) add_factors(p, n->parts[i]);
}

static void add_leaves(covariance *cov, const node *n) {
  if (n->leaf) cov->leaves[cov->leaf_count++] = n->leaf;
  for (size_t i = 0; i < n->part_count; i++) add_leaves(cov, n->parts[i]);
}

/* Its columns are those that the product sees. Check the arena afterwards. */
static metric metric_of(product p, const points *x, arena *memory) {
  /* Other columns span less than 4, so a point's neighbours are of its own level. */
  const double between_levels = 8;
  covariance own = *p.workers->cov;
  own.leaves = NEW(memory, leaf *, own.leaf_count);
  if (!own.leaves) return (metric){0};
  own.leaf_count = 0;
  for (size_t k = 0; k < p.count; k++) add_leaves(&own, p.factors[k]);
  metric m = metric_new(memory, &own, x);
  for (size_t i = 0; i < own.leaf_count; i++)
    for (size_t d = 0; own.leaves[i]->setup.levels && d < m.dims; d++)
      if (m.columns[d] == own.leaves[i]->columns[0]) m.scale[d] = between_levels;
  return m;
}

typedef enum shape { DIAGONAL, FIRST_ROW, TRIANGLE } shape;

/* The product at the pairs of that shape, where a first row is that of `a` with `x`. `spare` is as
 * large as `out`. */
static void evaluate(product p, shape wanted, const points *a, const points *x, matrix_view out,
                     double *spare) {
  size_t rows = wanted == TRIANGLE ? x->count : 1;
  if (p.count == 0) out.data[0] = 1;
  for (size_t k = 0; k < p.count; k++) {
    covariance one = *p.workers->cov;
    one.terms = &p.factors[k];
    one.term_count = 1;
    kernel_workers workers = {&one, p.workers->evaluators, p.workers->size};
    matrix_view to = {k ? spare : out.data, out.stride};
    if (wanted == DIAGONAL) fill_diagonal(&workers, all_terms(&one), x, to.data);
    if (wanted == FIRST_ROW) fill_cross(&workers, all_terms(&one), a, x, to);
    if (wanted == TRIANGLE) fill_lower(&workers, all_terms(&one), x, 0, to);
    for (size_t i = 0; k && i < rows; i++)
      EACH (j, wanted == TRIANGLE ? i + 1 : x->count)
        out.data[i * out.stride + j] *= spare[i * out.stride + j];
  }
}

/* ---- Distinct points ---- */

typedef struct distinct {
  metric metric;
  points x;        /* in the order in which they first come */
  uint32_t *index; /* by point */
} distinct;

static bool coincide(const metric *m, const points *x, size_t a, size_t b) {
  for (size_t d = 0; d < m->dims; d++)
    if (column(x, m->columns[d])[a] != column(x, m->columns[d])[b]) return false;
  return true;
}

static cov_status find_distinct(product p, const points *x, arena *memory, distinct *found,
                                cov_error *error) {
  SCRATCH(scratch);
  size_t slots = 2 * x->count + 1, count = 0, columns = p.workers->cov->columns;
  uint32_t *table = NEW(&scratch, uint32_t, slots);
  size_t *first = NEW(&scratch, size_t, x->count);
  *found = (distinct){metric_of(p, x, memory), .index = NEW(memory, uint32_t, x->count)};
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  const metric *m = &found->metric;
  for (size_t i = 0; i < x->count; i++) {
    uint64_t hash = HASH_START;
    for (size_t d = 0; d < m->dims; d++) hash = hash_numbers(hash, column(x, m->columns[d]) + i, 1);
    size_t slot = hash % slots;
    while (table[slot] && !coincide(m, x, first[table[slot] - 1], i)) slot = (slot + 1) % slots;
    if (!table[slot]) {
      first[count++] = i;
      table[slot] = (uint32_t)count;
    }
    found->index[i] = table[slot] - 1;
  }
  found->x = points_new(memory, count, columns);
  if (memory->failed) return OUT_OF_MEMORY(error);
  points_pick(&found->x, x, first, count, columns);
  return COV_OK;
}

/* ---- Loadings ---- */

typedef struct loadings {
  arena memory;
  distinct at;
  vectors columns; /* null if the rank is too high */
} loadings;

static void loadings_release(loadings *l) { arena_free(&l->memory); }

/* The point with the largest share of its variance left, or `count` if that is negligible. */
static size_t next_pivot(const double *left, const double *variance, size_t count) {
  size_t pivot = count;
  double most = LOADING_TOLERANCE;
  for (size_t i = 0; i < count; i++) {
    if (!(left[i] > most * variance[i])) continue;
    most = left[i] / variance[i];
    pivot = i;
  }
  return pivot;
}

/* The pivoted Cholesky factor of the product, if its rank is at most `most`. */
static cov_status factor_product(product p, const points *x, size_t most, loadings *l,
                                 cov_error *error) {
  size_t count = x->count, stride = padded(count), columns = p.workers->cov->columns;
  vectors found = {NUMBERS(&l->memory, smaller(most, count) * stride), 0, stride};
  double *variance = NUMBERS(&l->memory, stride), *spare = NUMBERS(&l->memory, stride);
  double *left = NUMBERS(&l->memory, stride);
  points one = points_new(&l->memory, 1, columns);
  if (l->memory.failed) return OUT_OF_MEMORY(error);
  evaluate(p, DIAGONAL, NULL, x, (matrix_view){variance, stride}, spare);
  memcpy(left, variance, count * sizeof *left);
  for (size_t pivot; (pivot = next_pivot(left, variance, count)) < count; found.count++) {
    if (found.count == most) return COV_OK;
    double *next = vector_at(found, found.count), scale = 1 / sqrt(left[pivot]);
    points_pick(&one, x, &pivot, 1, columns);
    evaluate(p, FIRST_ROW, &one, x, (matrix_view){next, stride}, spare);
    cblas_dgemv(CblasRowMajor, CblasTrans, (int)found.count, (int)count, -1, found.data,
                (int)stride, found.data + pivot, (int)stride, 1, next, 1);
    EACH (i, count) {
      next[i] *= scale;
      left[i] -= square(next[i]);
    }
    left[pivot] = 0;
  }
  l->columns = found;
  return COV_OK;
}

/* A rank that is too high mostly shows in a sample, at far less cost. */
static cov_status find_loadings(product p, const points *all, size_t most, loadings *l,
                                cov_error *error) {
  TRY(find_distinct(p, all, &l->memory, &l->at, error));
  size_t count = l->at.x.count, columns = p.workers->cov->columns, chosen[LOADING_SAMPLE];
  if (count > LOADING_SAMPLE) {
    SCOPED(loadings_release) loadings trial = {0};
    points sample = points_new(&trial.memory, LOADING_SAMPLE, columns);
    if (trial.memory.failed) return OUT_OF_MEMORY(error);
    for (size_t k = 0; k < LOADING_SAMPLE; k++) chosen[k] = spread_index(k, count);
    points_pick(&sample, &l->at.x, chosen, LOADING_SAMPLE, columns);
    TRY(factor_product(p, &sample, most, &trial, error));
    if (!trial.columns.data) return COV_OK;
  }
  return factor_product(p, &l->at.x, most, l, error);
}

/* The highest rank at which fields of this product are still small. */
static cov_status rank_allowed(product rest, const points *x, size_t *most, cov_error *error) {
  SCRATCH(scratch);
  distinct at;
  TRY(find_distinct(rest, x, &scratch, &at, error));
  *most = smaller(MOST_LOADINGS, MOST_VALUES_A_POINT * x->count / at.x.count);
  return COV_OK;
}

/* Moves to the front of the product, one by one, the factors that keep the rank low. */
static cov_status choose_loadings(product all, const points *x, size_t *taken, loadings *best,
                                  cov_error *error) {
  TRY(find_loadings((product){all.workers}, x, 1, best, error));
  *taken = 0;
  for (size_t k = 0; k < all.count; k++) {
    node *candidate = all.factors[k];
    all.factors[k] = all.factors[*taken];
    all.factors[*taken] = candidate;
    size_t count = *taken + 1, most;
    TRY(rank_allowed((product){all.workers, all.factors + count, all.count - count}, x, &most,
                     error));
    SCOPED(loadings_release) loadings trial = {0};
    TRY(find_loadings((product){all.workers, all.factors, count}, x, most, &trial, error));
    if (!trial.columns.data) continue;
    loadings previous = *best;
    *best = trial;
    trial = previous;
    *taken = count;
  }
  return COV_OK;
}

/* ---- The field ---- */

typedef struct field {
  product kernel;
  const points *sites;
  points chosen;
  double *spare;
} field;

static cov_status fill_field(void *context, const size_t *chosen, size_t count, matrix_view matrix,
                             double *nuggets, cov_error *error) {
  (void)error;
  field *f = context;
  points_pick(&f->chosen, f->sites, chosen, count, f->kernel.workers->cov->columns);
  evaluate(f->kernel, TRIANGLE, NULL, &f->chosen, matrix, f->spare);
  for (size_t i = 0; i < count; i++)
    nuggets[i] = PRIOR_NUGGET * matrix.data[i * (matrix.stride + 1)];
  return COV_OK;
}

static cov_status make_field(const term_request *r, product kernel, arena *memory, prior_term *term,
                             cov_error *error) {
  SCRATCH(scratch);
  distinct at;
  TRY(find_distinct(kernel, &r->x, &scratch, &at, error));
  size_t dims = larger(1, at.metric.dims), most = r->conditioning.block, leading = 0;
  double *coordinates = NUMBERS(&scratch, at.x.count * dims);
  field f = {kernel, &at.x, points_new(&scratch, most, r->workers->cov->columns),
             NUMBERS(&scratch, most * (padded(most) + COV_LANES))};
  uint32_t *ranks = NEW(memory, uint32_t, r->x.count);
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < at.x.count; i++)
    metric_place(&at.metric, &at.x, i, coordinates + i * dims);
  for (size_t i = 0; i < r->leading; i++) leading = larger(leading, at.index[i] + 1);
  root_request request = {coordinates,     at.x.count, dims, leading,
                          r->conditioning, fill_field, &f,   r->monitor};
  /* The blocks are too small for threads to pay. */
  LIMIT_THREADS(1);
  TRY(sparse_root_new(&request, memory, &term->field, error));
  for (size_t i = 0; i < r->x.count; i++) ranks[i] = term->field.rank[at.index[i]];
  term->sites = ranks;
  return COV_OK;
}

cov_status prior_term_new(const term_request *request, arena *memory, prior_term *term,
                          cov_error *error) {
  SCRATCH(scratch);
  product all = {request->workers, NEW(&scratch, node *, request->workers->cov->leaf_count)};
  if (!all.factors) return OUT_OF_MEMORY(error);
  add_factors(&all, request->term);
  SCOPED(loadings_release) loadings l = {0};
  size_t taken;
  TRY(choose_loadings(all, &request->x, &taken, &l, error));
  /* A term that is zero keeps one loading, which is zero too. */
  size_t rank = larger(1, l.columns.count), count = l.at.x.count;
  double *by_point = NUMBERS(memory, count * rank);
  *term = (prior_term){rank, by_point,
                       arena_copy(memory, l.at.index, request->x.count, sizeof *l.at.index)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < l.columns.count; j++)
    for (size_t i = 0; i < count; i++) by_point[i * rank + j] = vector_at(l.columns, j)[i];
  return make_field(request, (product){all.workers, all.factors + taken, all.count - taken}, memory,
                    term, error);
}

/* ---- Between sites and points ---- */

COV_VECTOR static void transfer(const prior_term *term, double *fields, point_values values,
                                bool to_points) {
  size_t rank = term->rank, width = values.width;
  for (size_t i = 0; i < values.count; i++) {
    const double *weights = term->loadings + term->loading_of[values.first + i] * rank;
    double *site = fields + term->sites[values.first + i] * rank * width;
    double *own = values.data + i * width;
    for (size_t j = 0; j < rank; j++, site += width)
      if (weights[j] != 0)
        add_scaled(to_points ? own : site, weights[j], to_points ? site : own, width);
  }
}

void prior_term_gather(const prior_term *term, const double *fields, point_values to) {
  transfer(term, (double *)fields, to, true);
}

void prior_term_scatter(const prior_term *term, point_values from, double *fields) {
  transfer(term, fields, from, false);
}
