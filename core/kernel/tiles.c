#include "kernel/tiles.h"

#include "base/parallel.h"
#include "kernel/functional/functional.h"

#include <string.h>

void points_pick(points *to, const points *from, const size_t *rows, size_t count, size_t columns) {
  for (size_t c = 0; c < columns; c++)
    for (size_t i = 0; i < count; i++) column(to, c)[i] = column(from, c)[rows[i]];
  to->count = count;
  points_pad(to, columns);
}

kernel_workers kernel_workers_new(arena *memory, const covariance *cov, int size) {
  kernel_workers c = {cov, NEW(memory, evaluator, (size_t)size), size};
  for (int i = 0; c.evaluators && i < size; i++) {
    c.evaluators[i].rows = NEW(memory, cov_row, cov->rows);
    c.evaluators[i].gradient = NUMBERS(memory, padded(cov->params->count));
  }
  return c;
}

/* A walk over the pairs (i, j) of a rectangle or of a lower triangle. */
typedef struct sweep {
  const kernel_workers *workers;
  term_range terms;
  const points *a, *b;
  size_t first;
  bool lower;
  void (*visit)(const struct sweep *s, const pairs *batch, evaluator *e);
  matrix_view matrix;
  vectors u;
} sweep;

/* Each thread takes one piece of equal area, always the same, so that sums are reproducible. */
static size_t boundary(const sweep *s, int thread, int threads) {
  if (thread == threads) return s->a->count;
  double first = (double)s->first, end = (double)s->a->count, share = (double)thread / threads;
  if (s->lower) return (size_t)sqrt(first * first + share * (end * end - first * first));
  return (size_t)(first + share * (end - first));
}

static void sweep_share(void *context, int thread, int threads) {
  const sweep *s = context;
  evaluator *e = &s->workers->evaluators[thread];
  pairs batch;
  batch.a = s->a;
  batch.b = s->b;
  batch.zipped = false;
  size_t runs = 0, end = boundary(s, thread + 1, threads);
  for (size_t i = boundary(s, thread, threads); i < end; i++) {
    size_t columns = s->lower ? i + 1 : s->b->count;
    for (size_t j = 0; j < columns; j += COV_LANES) {
      batch.first[runs] = i;
      batch.second[runs] = j;
      if (++runs < MOST_RUNS) continue;
      batch.runs = runs;
      s->visit(s, &batch, e);
      runs = 0;
    }
  }
  batch.runs = runs;
  if (runs) s->visit(s, &batch, e);
}

static int threads_for_pairs(const kernel_workers *c, double count) {
  return threads_for(count * c->cov->cost, c->size);
}

static void run_sweep(sweep *s) {
  double rows = (double)(s->a->count - s->first);
  double columns = s->lower ? (double)(s->a->count + s->first) / 2 : (double)s->b->count;
  run_shared(threads_for_pairs(s->workers, rows * columns), sweep_share, s);
}

static double *run_in(matrix_view m, const pairs *batch, size_t run) {
  return m.data + batch->first[run] * m.stride + batch->second[run];
}

COV_VECTOR static void scatter(const pairs *batch, const double *values, matrix_view out) {
  for (size_t k = 0; k < batch->runs; k++) {
    double *to = run_in(out, batch, k);
    EACH (j, COV_LANES) to[j] = values[k * COV_LANES + j];
  }
}

static void store(const sweep *s, const pairs *batch, evaluator *e) {
  scatter(batch, evaluate_pairs(s->workers->cov, s->terms, batch, e), s->matrix);
}

void fill_cross(const kernel_workers *c, term_range terms, const points *a, const points *b,
                matrix_view out) {
  if (a->functionals || b->functionals)
    functionals_run((block_job){FILL, RECTANGLE, c, terms, a, b, .matrix = out});
  else
    run_sweep(&(sweep){c, terms, a, b, .visit = store, .matrix = out});
}

void fill_lower(const kernel_workers *c, term_range terms, const points *x, size_t first,
                matrix_view out) {
  if (x->functionals)
    functionals_run((block_job){FILL, LOWER_TRIANGLE, c, terms, x, x, first, out});
  else
    run_sweep(&(sweep){c, terms, x, x, first, .lower = true, .visit = store, .matrix = out});
}

/* The next batch that pairs `row` of a, or each point with itself, with the points from `first`. */
static size_t line_up(pairs *batch, size_t row, size_t first) {
  size_t count = smaller(COV_BATCH, padded(batch->b->count) - first);
  batch->runs = count / COV_LANES;
  for (size_t k = 0; k < batch->runs; k++) {
    batch->second[k] = first + k * COV_LANES;
    batch->first[k] = batch->zipped ? batch->second[k] : row;
  }
  return count;
}

void fill_diagonal(const kernel_workers *c, term_range terms, const points *x, double *out) {
  if (x->functionals) {
    functionals_run((block_job){FILL, DIAGONAL, c, terms, x, x, .matrix = {out}});
    return;
  }
  pairs batch = {x, x, .zipped = true};
  for (size_t first = 0; first < x->count; first += COV_BATCH) {
    size_t count = line_up(&batch, 0, first);
    memcpy(out + first, evaluate_pairs(c->cov, terms, &batch, c->evaluators), count * sizeof *out);
  }
}

/* A pair below the diagonal stands for its mirror image too, which cancels the 1/2. */
COV_VECTOR static void weigh(const pairs *batch, vectors u, matrix_view m, double *weights) {
  for (size_t k = 0; k < batch->runs; k++, weights += COV_LANES) {
    size_t row = batch->first[k], first = batch->second[k];
    const double *from = run_in(m, batch, k);
    EACH (j, COV_LANES) weights[j] = -from[j];
    for (size_t v = 0; v < u.count; v++) {
      const double *along = vector_at(u, v) + first, scale = vector_at(u, v)[row];
      EACH (j, COV_LANES) weights[j] += scale * along[j];
    }
    if (row >= first + COV_LANES) continue;
    EACH (j, COV_LANES) {
      double weight = first + j == row ? weights[j] / 2 : weights[j];
      weights[j] = first + j > row ? 0 : weight;
    }
  }
}

static void contract(const sweep *s, const pairs *batch, evaluator *e) {
  _Alignas(64) cov_row weights;
  weigh(batch, s->u, s->matrix, weights);
  contract_pairs(s->workers->cov, batch, weights, e);
}

/* Moves the evaluator's sums into entries `stride` apart. */
static void collect(const covariance *cov, evaluator *e, double *sums, size_t stride) {
  for (size_t p = 0; p < cov->params->count; p++) {
    sums[p * stride] += e->gradient[p];
    e->gradient[p] = 0;
  }
}

static cov_status finish(const kernel_workers *c, cov_error *error) {
  bool succeeded = true;
  for (int i = 0; i < c->size; i++) succeeded &= evaluator_finish(c->cov, &c->evaluators[i]);
  return succeeded ? COV_OK : OUT_OF_MEMORY(error);
}

cov_status collect_gradient(const kernel_workers *c, double *gradient, cov_error *error) {
  for (int i = 0; i < c->size; i++) collect(c->cov, &c->evaluators[i], gradient, 1);
  return finish(c, error);
}

cov_status contract_lower(const kernel_workers *c, const points *x, vectors u, matrix_view m,
                          double *gradient, cov_error *error) {
  if (x->functionals)
    functionals_run((block_job){CONTRACT, LOWER_TRIANGLE, c, all_terms(c->cov), x, x, 0, m, u});
  else
    run_sweep(&(sweep){c, .a = x, .b = x, .lower = true, .visit = contract, .matrix = m, .u = u});
  return collect_gradient(c, gradient, error);
}

static void contract_given(const sweep *s, const pairs *batch, evaluator *e) {
  _Alignas(64) cov_row weights;
  for (size_t k = 0; k < batch->runs; k++)
    memcpy(weights + k * COV_LANES, run_in(s->matrix, batch, k), COV_LANES * sizeof *weights);
  contract_pairs(s->workers->cov, batch, weights, e);
}

void contract_cross(const kernel_workers *c, const points *a, const points *b,
                    matrix_view weights) {
  run_sweep(&(sweep){c, .a = a, .b = b, .visit = contract_given, .matrix = weights});
}

void contract_diagonal(const kernel_workers *c, const points *x, const double *weights) {
  pairs batch = {x, x, .zipped = true};
  for (size_t first = 0; first < x->count; first += COV_BATCH) {
    line_up(&batch, 0, first);
    contract_pairs(c->cov, &batch, weights + first, c->evaluators);
  }
}

/* Entry i of every product is the contraction of row i with v. */
static void multiply_share(void *context, int thread, int threads) {
  const sweep *s = context;
  const covariance *cov = s->workers->cov;
  evaluator *e = &s->workers->evaluators[thread];
  pairs batch = {s->a, s->b};
  for (size_t i = boundary(s, thread, threads); i < boundary(s, thread + 1, threads); i++) {
    for (size_t first = 0; first < s->b->count; first += COV_BATCH) {
      line_up(&batch, i, first);
      contract_pairs(cov, &batch, s->u.data + first, e);
    }
    collect(cov, e, s->matrix.data + i, s->matrix.stride);
  }
}

cov_status multiply_cross_derivatives(const kernel_workers *c, const points *a, const points *b,
                                      const double *v, vectors out, cov_error *error) {
  for (size_t p = 0; p < out.count; p++)
    memset(vector_at(out, p), 0, padded(a->count) * sizeof *out.data);
  sweep s = {c, .a = a, .b = b, .matrix = {out.data, out.stride}, .u = {(double *)v, 1}};
  if (a->functionals || b->functionals)
    functionals_run((block_job){MULTIPLY, RECTANGLE, c, all_terms(c->cov), a, b, 0, s.matrix, s.u});
  else
    run_shared(threads_for_pairs(c, (double)a->count * (double)padded(b->count)), multiply_share,
               &s);
  return finish(c, error);
}
