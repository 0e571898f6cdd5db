/* One pivot at a time would read all of L for each new column. So a block of pivots is chosen
 * greedily among a few candidate rows, and then carried to all the rows by matrix products. */
#include "solver/lowrank/pivots.h"

#include "base/matrix.h"
#include "base/parallel.h"
#include "solver/lowrank/slabs.h"

#include <covary/system.h>
#include <float.h>
#include <gsl/gsl_cblas.h>
#include <stdio.h>
#include <string.h>

enum { FEWEST_CANDIDATES = 16 };

/* What is left of a variance, below this share of it, is the error of the subtractions. */
static const double ROUNDING = 8 * DBL_EPSILON;

/* A pivot far below the largest would magnify rounding errors in the rows that are larger. */
static const double LEAST_SHARE_OF_PEAK = 0.02;

COV_VECTOR static void find_peak(pivoting *f) {
  const double *left = f->left, *rounding = f->rounding;
  double trace = 0, peak = 0, error = 0;
#pragma omp simd reduction(+ : trace) reduction(max : peak, error)
  for (size_t i = 0; i < f->x.count; i++) {
    double sound = left[i] > rounding[i] ? left[i] : 0;
    trace += fabs(left[i]);
    error = fabs(left[i]) - sound > error ? fabs(left[i]) - sound : error;
    peak = sound > peak ? sound : peak;
  }
  f->trace = trace;
  /* Pivots below the error that shows in other rows would make E larger, not smaller. */
  f->peak = peak > error ? peak : 0;
  f->least = fmax(error, LEAST_SHARE_OF_PEAK * peak);
}

pivoting pivoting_new(const kernel_workers *c, size_t room, arena *memory) {
  return (pivoting){c, .scale = NUMBERS(memory, padded(room)),
                    .rows = NEW(memory, size_t, smaller(room, MOST_RANK)),
                    .left = NUMBERS(memory, padded(room)), .rounding = NUMBERS(memory, room)};
}

void pivoting_release(pivoting *f) {
  arena_free(&f->factor_memory);
  f->l = (vectors){0};
  f->room = 0;
}

void pivoting_start(pivoting *f, double least_share) {
  size_t n = f->x.count;
  for (size_t i = n; i < padded(n); i++) f->scale[i] = 0;
  fill_diagonal(f->workers, all_terms(f->workers->cov), &f->x, f->left);
  EACH (i, n) {
    f->left[i] *= square(f->scale[i]);
    f->rounding[i] = fmax(least_share, ROUNDING) * fabs(f->left[i]);
  }
  /* Columns a large power of two apart would compete for the same lines of the cache. */
  size_t stride = padded(n) | COV_LANES;
  if (stride != f->l.stride) f->room = 0;
  f->l = (vectors){f->l.data, 0, stride};
  f->block = FEWEST_CANDIDATES;
  find_peak(f);
}

cov_status pivoting_check_memory(size_t rank, size_t rows, cov_error *error) {
  char what[32];
  snprintf(what, sizeof what, "rank %zu", rank);
  return cov_check_memory(8 * (double)rank * (double)rows, what, error);
}

cov_status pivoting_reserve(pivoting *f, size_t rank, cov_error *error) {
  if (rank <= f->room) return COV_OK;
  SCRATCH(memory);
  if (f->l.count == 0) {
    arena_free(&f->factor_memory);
    f->room = 0;
  }
  double *l = NUMBERS(&memory, rank * f->l.stride);
  if (!l) {
    TRY(pivoting_check_memory(rank, f->x.count, error));
    return OUT_OF_MEMORY(error);
  }
  if (f->l.count) memcpy(l, f->l.data, f->l.count * f->l.stride * sizeof *l);
  arena old = f->factor_memory;
  f->factor_memory = memory;
  memory = old;
  f->l.data = l;
  f->room = rank;
  return COV_OK;
}

/* ---- Choosing a block ---- */

typedef struct block {
  pivoting *f;
  size_t count, rows[MOST_CANDIDATES]; /* the candidates, and later the pivots among them */
  points x;
  double *l;     /* L at these rows: one row for each */
  double *lower; /* the triangle of the new columns, at the pivots; with the stride of x */
  vectors added; /* where these rows' columns go */
} block;

/* With room for so many candidates. Check the arena afterwards. */
static block block_new(pivoting *f, size_t room, arena *memory) {
  return (block){f, .x = points_new(memory, room, f->workers->cov->columns),
                 .l = NUMBERS(memory, room * f->l.count),
                 .lower = NUMBERS(memory, room * padded(room))};
}

static inline double weight_of(const pivoting *f, size_t row) {
  double left = f->left[row];
  return ((left > f->rounding[row]) & (left >= f->least)) ? left / f->peak : 0;
}

/* The rows with most variance left lie side by side, and one pivot would explain them all. So,
 * besides the largest, the candidates are evenly spaced in the running sum of what is left. */
COV_VECTOR static void nominate(const pivoting *f, block *b) {
  enum { RUN = 32 };
  size_t n = f->x.count, peak_row = 0;
  while (f->left[peak_row] != f->peak || weight_of(f, peak_row) == 0) peak_row++;
  b->rows[b->count++] = peak_row;
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = 0; i < n; i++) total += weight_of(f, i);
  double gap = total / (double)(f->block - 1), ahead = gap / 2;
  for (size_t first = 0; first < n; first += RUN) {
    size_t end = smaller(first + RUN, n);
    double run = 0;
#pragma omp simd reduction(+ : run)
    for (size_t i = first; i < end; i++) run += weight_of(f, i);
    if (run <= ahead) {
      ahead -= run;
      continue;
    }
    for (size_t i = first; i < end; i++) {
      ahead -= weight_of(f, i);
      if (ahead < 0 && i != peak_row && b->count < f->block) b->rows[b->count++] = i;
      while (ahead < 0) ahead += gap;
    }
  }
}

static void gather(const pivoting *f, block *b) {
  points_pick(&b->x, &f->x, b->rows, b->count, f->workers->cov->columns);
  for (size_t k = 0; k < f->l.count; k++)
    for (size_t i = 0; i < b->count; i++) b->l[i * f->l.count + k] = vector_at(f->l, k)[b->rows[i]];
}

/* E among the candidates. */
static void fill_remainder(const pivoting *f, const block *b, vectors e) {
  int rank = (int)f->l.count;
  fill_lower(f->workers, all_terms(f->workers->cov), &b->x, 0, (matrix_view){e.data, e.stride});
  for (size_t i = 0; i < b->count; i++)
    for (size_t j = 0; j <= i; j++)
      vector_at(e, i)[j] *= f->scale[b->rows[i]] * f->scale[b->rows[j]];
  if (rank > 0)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)b->count, rank, -1, b->l, rank, 1,
                e.data, (int)e.stride);
  matrix_mirror(e.data, e.stride);
}

/* Greedy pivoting within the candidates, each with its own level of rounding, which LAPACK's
 * cannot take. A pivot's vector of `e` becomes its new column. */
COV_VECTOR static void elect(const pivoting *f, block *b, vectors e) {
  size_t chosen[MOST_CANDIDATES], rows[MOST_CANDIDATES], count = 0;
  double left[MOST_CANDIDATES];
  for (size_t i = 0; i < b->count; i++) left[i] = f->left[b->rows[i]];
  for (size_t best = 0; best < b->count && f->l.count + count < f->most;) {
    double *column = vector_at(e, best), root = sqrt(left[best]);
    double *lower = b->lower + count * b->x.stride, highest = f->least;
    for (size_t k = 0; k < count; k++) {
      lower[k] = vector_at(e, chosen[k])[best];
      add_scaled(column, -lower[k], vector_at(e, chosen[k]), b->count);
    }
    EACH (i, b->count) {
      column[i] /= root;
      left[i] -= square(column[i]);
    }
    lower[count] = root;
    left[best] = 0;
    rows[count] = b->rows[best];
    chosen[count++] = best;
    best = b->count;
    for (size_t i = 0; i < b->count; i++)
      if (left[i] > fmax(highest, f->rounding[b->rows[i]])) {
        highest = left[i];
        best = i;
      }
  }
  memcpy(b->rows, rows, count * sizeof *rows);
  b->count = count;
}

/* ---- Carrying it to all the rows ---- */

COV_VECTOR static void fill_slab(void *context, const slab *s) {
  const block *b = context;
  const pivoting *f = b->f;
  int rank = (int)f->l.count, count = (int)b->count, stride = (int)f->l.stride;
  size_t width = padded(s->x.count);
  const double *scale = f->scale + s->first;
  vectors added = {b->added.data + s->first, b->count, f->l.stride};
  fill_cross(&s->workers, all_terms(s->workers.cov), &b->x, &s->x,
             (matrix_view){added.data, added.stride});
  for (size_t k = 0; k < added.count; k++) {
    double *column = vector_at(added, k), own = f->scale[b->rows[k]];
    EACH (i, width) column[i] *= own * scale[i];
  }
  if (rank > 0)
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, (int)width, rank, -1, b->l, rank,
                f->l.data + s->first, stride, 1, added.data, stride);
}

COV_VECTOR static void extend_slab(void *context, const slab *s) {
  const block *b = context;
  size_t width = padded(s->x.count);
  double *left = b->f->left + s->first;
  vectors added = {b->added.data + s->first, b->count, b->added.stride};
  fill_slab(context, s);
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)b->count,
              (int)width, 1, b->lower, (int)b->x.stride, added.data, (int)added.stride);
  for (size_t k = 0; k < added.count; k++) {
    const double *column = vector_at(added, k);
    EACH (i, width) left[i] -= square(column[i]);
  }
}

static void carry(const pivoting *f, block *b, void (*work)(void *, const slab *)) {
  double cost = (double)b->count * (2 + f->workers->cov->cost + 0.05 * (double)f->l.count);
  each_slab(f->workers, &f->x, cost, work, b);
}

static void extend(pivoting *f, block *b) {
  b->added = some_of(f->l, f->l.count, b->count);
  carry(f, b, extend_slab);
  /* The products round differently, which could leave a small pivot without its sign. */
  for (size_t i = 0; i < b->count; i++) {
    for (size_t k = 0; k <= i; k++)
      vector_at(f->l, f->l.count + k)[b->rows[i]] = b->lower[i * b->x.stride + k];
    f->left[b->rows[i]] = 0;
    f->rows[f->l.count + i] = b->rows[i];
  }
  f->l.count += b->count;
}

cov_status pivoting_remainder(pivoting *f, const size_t *rows, vectors out, cov_error *error) {
  SCRATCH(scratch);
  block b = block_new(f, out.count, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  memcpy(b.rows, rows, out.count * sizeof *rows);
  b.count = out.count;
  b.added = out;
  gather(f, &b);
  carry(f, &b, fill_slab);
  return COV_OK;
}

cov_status pivoting_take(pivoting *f, const size_t *rows, size_t count, cov_error *error) {
  SCRATCH(scratch);
  block b = block_new(f, count, &scratch);
  vectors e = {NUMBERS(&scratch, b.x.stride * b.x.stride), count, b.x.stride};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  memcpy(b.rows, rows, count * sizeof *rows);
  b.count = count;
  {
    LIMIT_THREADS(1);
    gather(f, &b);
    fill_remainder(f, &b, e);
    elect(f, &b, e);
    gather(f, &b);
  }
  size_t rank = f->l.count + b.count;
  if (rank > f->room) TRY(pivoting_reserve(f, smaller(f->most, 2 * rank + 16), error));
  extend(f, &b);
  find_peak(f);
  /* A block is at most about as large as the rank, so that little is lost by giving up after it. */
  f->block = larger(FEWEST_CANDIDATES, smaller(smaller(3 * b.count, rank), MOST_CANDIDATES));
  return COV_OK;
}

cov_status pivoting_step(pivoting *f, cov_error *error) {
  block candidates = {f};
  nominate(f, &candidates);
  return pivoting_take(f, candidates.rows, candidates.count, error);
}
