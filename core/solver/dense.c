/* The Cholesky factor of the whole matrix, A = L L', so that W = L^-1. One n x n array holds A,
 * then L, then A^-1, and the kernel is evaluated again rather than kept. */
#include "base/parallel.h"
#include "solver/definite.h"

#include <covary/system.h>
#include <gsl/gsl_linalg.h>
#include <lapacke.h>
#include <stdio.h>
#include <string.h>

enum {
  ROWS_WORTH_THREADS = 180, /* below this, BLAS is faster on one thread */
  ROWS_WORTH_POLLING = 1500,
  SMALL_ROWS = 128, /* up to this, invert_small beats LAPACK */
  STRIP = 32,       /* the columns that it sums at once */
  FEW_VECTORS = 3   /* up to this many, dtrsv beats dtrsm, which first copies L */
};

typedef struct dense {
  solver base;
  matrix_view l;
  double *scale;    /* the root of A's diagonal */
  double *spare[2]; /* one vector each */
} dense;

/* Rows a large power of two apart would compete for the same lines of the cache. */
static size_t stride_for(size_t room) {
  return padded(room) + (padded(room) % 128 == 0 ? COV_LANES : 0);
}

static cov_status check_room(size_t room, cov_error *error) {
  double bytes = 8 * (double)room * (double)stride_for(room);
  if (cov_check_memory(bytes, "", NULL) == COV_OK) return COV_OK;
  char what[64];
  snprintf(what, sizeof what, "the dense solver on %zu rows", room);
  return cov_check_memory(bytes, what, error);
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  double n = (double)p->x.count;
  *cost = 2000 + n * n * (n * 0.013 + 2.5 + p->workers.cov->cost / 2);
  return made ? COV_OK : check_room(room, error);
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  size_t stride = stride_for(room);
  TRY(check_room(room, error));
  SCRATCH(memory);
  dense *d = NEW(&memory, dense, 1);
  if (!d) return OUT_OF_MEMORY(error);
  d->l = (matrix_view){NUMBERS(&memory, room * stride + STRIP), stride};
  d->scale = NUMBERS(&memory, stride);
  d->spare[0] = NUMBERS(&memory, stride);
  d->spare[1] = NUMBERS(&memory, stride);
  if (memory.failed) return OUT_OF_MEMORY(error);
  d->base = (solver){&dense_solver, p, memory, .work_per_point = stride};
  memory = (arena){0};
  *made = &d->base;
  return COV_OK;
}

static size_t rows_of(const dense *d) { return d->base.problem->x.count; }
static double *row_of(const dense *d, size_t i) { return d->l.data + i * d->l.stride; }
static int blas_threads(const dense *d) {
  return rows_of(d) < ROWS_WORTH_THREADS ? 1 : d->base.problem->workers.size;
}

static cov_status poll(const dense *d, const char *task, cov_error *error) {
  if (rows_of(d) < ROWS_WORTH_POLLING) return COV_OK;
  return monitor_poll(d->base.problem->monitor, (cov_progress){task, .objective = NAN}, error);
}

/* Replaces each b by L^-1 b or L^-T b, for the leading `size` rows of L. */
static void solve(const dense *d, size_t size, bool transposed, vectors b) {
  int n = (int)size, stride = (int)d->l.stride;
  if (n == 0) return;
  if (b.count > FEW_VECTORS) {
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transposed ? CblasNoTrans : CblasTrans,
                CblasNonUnit, (int)b.count, n, 1, d->l.data, stride, b.data, (int)b.stride);
    return;
  }
  for (size_t i = 0; i < b.count; i++)
    cblas_dtrsv(CblasRowMajor, CblasLower, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit, n,
                d->l.data, stride, vector_at(b, i), 1);
}

/* ---- Factoring ---- */

static void fill(dense *d, size_t first) {
  const problem *p = d->base.problem;
  fill_lower(&p->workers, all_terms(p->workers.cov), &p->x, first, d->l);
  for (size_t i = first; i < p->x.count; i++) {
    if (i < p->noise_cov_size)
      add_scaled(row_of(d, i), 1, p->noise_cov + i * p->noise_cov_size, i + 1);
    row_of(d, i)[i] += p->noise[i];
    d->scale[i] = sqrt(row_of(d, i)[i]);
  }
}

static void divide_by_factor(const solver *s, double *v) {
  const dense *d = (const dense *)s;
  solve(d, rows_of(d), false, (vectors){v, 1});
  solve(d, rows_of(d), true, (vectors){v, 1});
}

/* Factors the rows that are new, or all of them, given the factor of the rows before. */
static cov_status extend(dense *d, cov_error *error) {
  size_t n = rows_of(d), first = d->base.factored, added = n - first, stride = d->l.stride;
  TRY(poll(d, "filling the matrix", error));
  fill(d, first);
  TRY(poll(d, "factoring", error));
  double *below = row_of(d, first), *corner = below + first;
  if (first > 0) {
    solve(d, first, false, (vectors){below, added, stride});
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)added, (int)first, -1, below,
                (int)stride, 1, corner, (int)stride);
  }
  gsl_matrix_view block = gsl_matrix_view_array_with_tda(corner, added, added, stride);
  gsl_linalg_cholesky_decomp1(&block.matrix);
  cholesky found = {&d->base, d->l.data, stride + 1, d->scale, divide_by_factor, d->spare[0]};
  d->base.failed_row = first_failed_row(&found, first);
  if (d->base.failed_row < n) return COV_NOT_DEFINITE;
  d->base.factored = n;
  return COV_OK;
}

static cov_status whiten(solver *s, vectors b, double *log_det, cov_error *error) {
  dense *d = (dense *)s;
  LIMIT_THREADS(blas_threads(d));
  if (s->factored < rows_of(d)) TRY(extend(d, error));
  solve(d, rows_of(d), false, b);
  if (!log_det) return COV_OK;
  for (size_t i = 0; i < rows_of(d); i++) d->spare[0][i] = row_of(d, i)[i];
  *log_det = 2 * sum_of_logs(d->spare[0], rows_of(d));
  return COV_OK;
}

static void whiten_transposed(const solver *s, vectors b) {
  const dense *d = (const dense *)s;
  LIMIT_THREADS(blas_threads(d));
  solve(d, rows_of(d), true, b);
}

/* ---- The inverse ---- */

/* Of GSL's and LAPACK's, GSL's is the faster on one thread, and LAPACK's on several. To LAPACK,
 * which is column-major, L is an upper triangle. */
static void invert_factor(dense *d) {
  size_t n = rows_of(d);
  gsl_matrix_view l = gsl_matrix_view_array_with_tda(d->l.data, n, n, d->l.stride);
  if (threads_available() == 1)
    gsl_linalg_tri_invert(CblasLower, CblasNonUnit, &l.matrix);
  else
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, d->l.data, (int)d->l.stride);
  d->base.factored = 0;
}

/* Vector types are used, since the compiler would not keep so many sums in registers. */
static inline void sum_strip(const double *weights, vectors rows, double *out) {
  typedef double four __attribute__((vector_size(4 * sizeof(double)), may_alias));
  four sums[STRIP / 4] = {0};
  for (size_t k = 0; k < rows.count; k++)
    for (size_t j = 0; j < STRIP / 4; j++) sums[j] += weights[k] * ((four *)vector_at(rows, k))[j];
  for (size_t j = 0; j < STRIP / 4; j++) ((four *)out)[j] = sums[j];
}

/* In a small matrix, BLAS spends longer on calls than on arithmetic. L' A^-1 = L^-1 is zero above
 * the diagonal, so each row of A^-1 follows from the rows below it. Entries beyond the wanted ones
 * are computed and dropped, for which the array has a little room at its end. */
COV_VECTOR static void invert_small(dense *d) {
  size_t n = rows_of(d);
  double *below = d->spare[0];
  for (size_t i = n; i-- > 0;) {
    double *row = row_of(d, i), per_pivot = 1 / row[i];
    for (size_t k = i + 1; k < n; k++) below[k] = -row_of(d, k)[i] * per_pivot;
    for (size_t first = (i + 1) & -(size_t)COV_LANES; first < n; first += STRIP) {
      _Alignas(64) double sums[STRIP];
      sum_strip(below + i + 1, (vectors){row_of(d, i + 1) + first, n - i - 1, d->l.stride}, sums);
      for (size_t j = larger(first, i + 1); j < smaller(first + STRIP, n); j++)
        row[j] = row_of(d, j)[i] = sums[j - first];
    }
    row[i] = square(per_pivot) + dot(below + i + 1, row + i + 1, n - i - 1);
  }
  d->base.factored = 0;
}

static cov_status invert(dense *d, cov_error *error) {
  if (rows_of(d) <= SMALL_ROWS) {
    invert_small(d);
    return COV_OK;
  }
  TRY(poll(d, "inverting", error));
  invert_factor(d);
  TRY(poll(d, "inverting", error));
  LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'U', (int)rows_of(d), d->l.data, (int)d->l.stride);
  return COV_OK;
}

static cov_status contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                           cov_error *error) {
  dense *d = (dense *)s;
  const problem *p = s->problem;
  LIMIT_THREADS(blas_threads(d));
  TRY(invert(d, error));
  TRY(poll(d, "differentiating", error));
  for (size_t i = 0; i < rows_of(d); i++) inverse_diagonal[i] = row_of(d, i)[i];
  return contract_lower(&p->workers, &p->x, u, d->l, gradient, error);
}

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  dense *d = (dense *)s;
  LIMIT_THREADS(blas_threads(d));
  TRY(poll(d, "inverting", error));
  invert_factor(d);
  memset(out, 0, rows_of(d) * sizeof *out);
  for (size_t i = 0; i < rows_of(d); i++) {
    const double *row = row_of(d, i);
    EACH (j, i + 1) out[j] += square(row[j]);
  }
  return COV_OK;
}

/* Once the inverse's diagonal has been taken, the array holds L^-1. */
static void divide(const solver *s, double *v) {
  const dense *d = (const dense *)s;
  int n = (int)rows_of(d), stride = (int)d->l.stride;
  LIMIT_THREADS(blas_threads(d));
  if (s->factored > 0) {
    divide_by_factor(s, v);
    return;
  }
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, d->l.data, stride, v, 1);
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, n, d->l.data, stride, v, 1);
}

static cov_status contract_difference(solver *s, const double *a, const double *b, vectors u,
                                      double *gradient, cov_error *error) {
  dense *d = (dense *)s;
  int n = (int)rows_of(d), stride = (int)d->l.stride;
  LIMIT_THREADS(blas_threads(d));
  TRY(poll(d, "differentiating", error));
  LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'U', n, d->l.data, stride);
  cblas_dsyr(CblasRowMajor, CblasLower, n, 1, b, 1, d->l.data, stride);
  if (u.count > 0)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, (int)u.count, -1, u.data, (int)u.stride,
                1, d->l.data, stride);
  return contract_lower(&s->problem->workers, &s->problem->x, (vectors){(double *)a, 1}, d->l,
                        gradient, error);
}

static cov_status multiply(solver *s, const double *v, vectors out, cov_error *error) {
  return multiply_derivatives(&s->problem->workers, &s->problem->x, v, out, error);
}

/* ---- Prediction ---- */

typedef struct row_products {
  vectors rows, weights; /* without weights, each row with itself */
  size_t length;
  double *out;
} row_products;

COV_VECTOR static void row_products_share(void *context, int thread, int threads) {
  const row_products *p = context;
  size_t end = p->rows.count * (size_t)(thread + 1) / (size_t)threads;
  for (size_t i = p->rows.count * (size_t)thread / (size_t)threads; i < end; i++) {
    const double *row = vector_at(p->rows, i);
    if (!p->weights.data) p->out[i] = dot(row, row, p->length);
    for (size_t k = 0; k < p->weights.count; k++)
      p->out[i * p->weights.count + k] = dot(row, vector_at(p->weights, k), p->length);
  }
}

static cov_status cross(const solver *s, const cross_request *r, cov_error *error) {
  (void)error;
  const dense *d = (const dense *)s;
  size_t n = rows_of(d);
  vectors c = {r->work, r->at->count, d->l.stride};
  int threads = threads_for((double)n * (double)c.count, r->workers->size);
  LIMIT_THREADS(threads);
  fill_cross(r->workers, r->terms, r->at, &s->problem->x, (matrix_view){c.data, c.stride});
  run_shared(threads, row_products_share, &(row_products){c, r->weights, n, r->products});
  if (!r->explained) return COV_OK;
  solve(d, n, false, c);
  run_shared(threads, row_products_share, &(row_products){c, .length = n, .out = r->explained});
  if (r->posterior.data)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)c.count, (int)n, -1, c.data,
                (int)c.stride, 1, r->posterior.data, (int)r->posterior.stride);
  return COV_OK;
}

/* ---- Changing the rows ---- */

/* Without the row, each later one has one entry past the diagonal. Givens rotations of neighbouring
 * columns clear those, and each row must undergo all the rotations before its own. */
static void remove_row(solver *s, size_t row) {
  dense *d = (dense *)s;
  double *cosine = d->spare[0], *sine = d->spare[1];
  for (size_t i = row; i + 1 < s->factored; i++) {
    const double *from = row_of(d, i + 1);
    double *to = row_of(d, i), carried = from[row];
    memcpy(to, from, row * sizeof *to);
    for (size_t j = row; j < i; j++) {
      to[j] = cosine[j] * carried + sine[j] * from[j + 1];
      carried = cosine[j] * from[j + 1] - sine[j] * carried;
    }
    to[i] = hypot(carried, from[i + 1]);
    cosine[i] = carried / to[i];
    sine[i] = from[i + 1] / to[i];
    d->scale[i] = d->scale[i + 1];
  }
  s->factored--;
}

static void inherit(solver *s, const solver *old) {
  dense *d = (dense *)s;
  const dense *from = (const dense *)old;
  s->factored = old->factored;
  for (size_t i = 0; i < s->factored; i++) {
    memcpy(row_of(d, i), row_of(from, i), (i + 1) * sizeof(double));
    d->scale[i] = from->scale[i];
  }
}

const solver_ops dense_solver = {.name = "dense",
                                 .summary = "exact for any model",
                                 .takes_functionals = true,
                                 .never_declines = true,
                                 .solves_cheaply = true,
                                 .assess = assess,
                                 .create = create,
                                 .whiten = whiten,
                                 .whiten_transposed = whiten_transposed,
                                 .contract = contract,
                                 .inverse_diagonal = inverse_diagonal,
                                 .multiply_derivatives = multiply,
                                 .cross = cross,
                                 .divide = divide,
                                 .contract_difference = contract_difference,
                                 .remove_row = remove_row,
                                 .inherit = inherit};
