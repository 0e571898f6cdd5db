/* L's columns fall steadily in size, and are far from parallel. So B is well conditioned once its
 * diagonal is scaled, and C' is as good as the triangle from a QR factorisation of [L; I]. */
#include "solver/lowrank/passes.h"

#include "base/matrix.h"
#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

static size_t area_of(const woodbury *w) { return (size_t)w->stride * (size_t)w->stride; }

/* BLAS may use threads for so many nanoseconds of work in one call. */
static int blas_threads(const woodbury *w, double nanoseconds) {
  return threads_for(nanoseconds / 10, w->f->workers->size);
}

static int threads_for_squares(const woodbury *w) {
  return blas_threads(w, 0.02 * w->rank * (double)area_of(w));
}

static int threads_for_vectors(const woodbury *w) {
  return blas_threads(w, 0.5 * (double)rows_of(w) * w->rank);
}

static vectors small_vectors(const woodbury *w, arena *memory, size_t count) {
  return (vectors){NUMBERS(memory, count * (size_t)w->stride), count, (size_t)w->stride};
}

/* ---- Factoring ---- */

COV_VECTOR static void subtract_squares(vectors columns, double *out, size_t count) {
  for (size_t k = 0; k < columns.count; k++) {
    const double *column = vector_at(columns, k);
    EACH (i, count) out[i] -= square(column[i]);
  }
}

/* A thread's scratch holds its part of L'L, then that of L'u. */
static void add_gram(void *context, const slab *s) {
  const pass *p = context;
  const woodbury *w = p->w;
  vectors l = slab_of_l(w, s);
  double *gram = vector_at(p->own, (size_t)s->thread);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, w->rank, (int)s->x.count, 1, l.data,
              (int)l.stride, 1, gram, w->stride);
  if (p->u.count)
    project_part(l, from_entry(p->u, s->first), s->x.count, 1,
                 (vectors){gram + area_of(w), p->u.count, (size_t)w->stride});
  if (!keeps_l(w)) subtract_squares(l, w->f->left + s->first, s->x.count);
}

static void set_up(woodbury *w, const pivoting *f, const pivoting *corner, arena *memory) {
  size_t rank = f->l.count, stride = padded(rank) | COV_LANES, area = stride * stride;
  *w = (woodbury){f,
                  (int)rank,
                  (int)stride,
                  points_new(memory, rank, f->workers->cov->columns),
                  .pivot_scale = NUMBERS(memory, rank),
                  .gram = NUMBERS(memory, area),
                  .root = NUMBERS(memory, area),
                  .shifted = NUMBERS(memory, area),
                  .top = NUMBERS(memory, area),
                  .spare = NUMBERS(memory, VECTORS_AT_A_TIME * stride)};
  if (!keeps_l(w)) w->slabs = for_each_thread(w, memory, rank * SLAB_STRIDE);
  if (!keeps_l(w)) w->sums = for_each_thread(w, memory, VECTORS_AT_A_TIME * stride);
  if (memory->failed) return;
  points_pick(&w->pivots, &corner->x, corner->rows, rank, f->workers->cov->columns);
  for (size_t k = 0; k < rank; k++) w->pivot_scale[k] = corner->scale[corner->rows[k]];
  for (size_t k = 0; k < rank; k++)
    for (size_t i = k; i < rank; i++)
      w->top[i * stride + k] = vector_at(corner->l, k)[corner->rows[i]];
}

static cov_status take_roots(woodbury *w, cov_error *error) {
  size_t rank = (size_t)w->rank, stride = (size_t)w->stride;
  memcpy(w->root, w->gram, area_of(w) * sizeof *w->root);
  matrix_mirror(w->gram, stride);
  for (size_t k = 0; k < rank; k++) w->root[k * stride + k] += 1;
  LIMIT_THREADS(threads_for_squares(w));
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', w->rank, w->root, w->stride) != 0)
    return FAIL(error, COV_DECLINED, "the noise is too small against the kernel's variance");
  memcpy(w->shifted, w->root, area_of(w) * sizeof *w->root);
  for (size_t k = 0; k < rank; k++) {
    w->shifted[k * stride + k] += 1;
    w->log_det += 2 * log(w->root[k * stride + k]);
  }
  w->log_det -= 2 * sum_of_logs(w->f->scale, rows_of(w));
  return COV_OK;
}

/* Given D b and z = L' D b. */
static void finish_whitening(const woodbury *w, vectors b, vectors z) {
  woodbury_solve(w, w->root, false, z);
  woodbury_solve(w, w->shifted, true, z);
  expand_all(w, -1, z, b);
}

cov_status woodbury_new(woodbury *w, const pivoting *f, const pivoting *corner, vectors b,
                        arena *memory, cov_error *error) {
  SCRATCH(scratch);
  set_up(w, f, corner, memory);
  size_t area = area_of(w), size = area + b.count * (size_t)w->stride;
  vectors scaled = {arena_copy(&scratch, b.data, b.count * b.stride, sizeof *b.data), b.count,
                    b.stride};
  pass p = {w, for_each_thread(w, &scratch, size), .u = scaled};
  if (memory->failed || scratch.failed) return OUT_OF_MEMORY(error);
  scale_each(scaled, f->scale, rows_of(w));
  pass_over_rows(&p, add_gram);
  for (size_t k = 1; k < p.own.count; k++) add_scaled(p.own.data, 1, vector_at(p.own, k), size);
  memcpy(w->gram, p.own.data, area * sizeof *w->gram);
  TRY(take_roots(w, error));
  if (b.count == 0) return COV_OK;
  LIMIT_THREADS(threads_for_vectors(w));
  scale_each(b, f->scale, rows_of(w));
  finish_whitening(w, b, (vectors){p.own.data + area, b.count, (size_t)w->stride});
  return COV_OK;
}

void woodbury_whiten(const woodbury *w, vectors b) {
  LIMIT_THREADS(threads_for_vectors(w));
  for (size_t first = 0; first < b.count; first += VECTORS_AT_A_TIME) {
    vectors some = some_of(b, first, smaller(VECTORS_AT_A_TIME, b.count - first));
    vectors z = {w->spare, some.count, (size_t)w->stride};
    scale_each(some, w->f->scale, rows_of(w));
    project_all(w, some, z);
    finish_whitening(w, some, z);
  }
}

void woodbury_whiten_transposed(const woodbury *w, vectors b, double *projected) {
  LIMIT_THREADS(threads_for_vectors(w));
  for (size_t first = 0; first < b.count; first += VECTORS_AT_A_TIME) {
    vectors some = some_of(b, first, smaller(VECTORS_AT_A_TIME, b.count - first));
    vectors z = {w->spare, some.count, (size_t)w->stride};
    size_t size = z.count * z.stride;
    project_all(w, some, z);
    woodbury_solve(w, w->shifted, false, z);
    if (projected) memcpy(projected + first * z.stride, z.data, size * sizeof *z.data);
    woodbury_solve(w, w->root, true, z);
    if (projected) add_scaled(projected + first * z.stride, 1, z.data, size);
    expand_all(w, -1, z, some);
    scale_each(some, w->f->scale, rows_of(w));
  }
}

/* ---- The inverse ---- */

/* C^-1, or null if memory ran out. */
static double *inverse_root(const woodbury *w, arena *memory) {
  double *inverse = arena_copy(memory, w->root, area_of(w), sizeof *inverse);
  LIMIT_THREADS(threads_for_squares(w));
  if (inverse) LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', w->rank, inverse, w->stride);
  return inverse;
}

cov_status woodbury_inverse_trace(const woodbury *w, double *trace, cov_error *error) {
  SCRATCH(scratch);
  const double *inverse = inverse_root(w, &scratch);
  if (!inverse) return OUT_OF_MEMORY(error);
  *trace = (double)rows_of(w) - w->rank + dot(inverse, inverse, area_of(w));
  return COV_OK;
}

static void subtract_leverage(void *context, const slab *s) {
  const pass *p = context;
  const woodbury *w = p->w;
  vectors l = slab_of_l(w, s), q = slab_scratch(p, s);
  for (size_t k = 0; k < q.count; k++)
    memcpy(vector_at(q, k), vector_at(l, k), s->x.count * sizeof *q.data);
  cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, w->rank,
              (int)s->x.count, 1, p->matrix, w->stride, q.data, SLAB_STRIDE);
  subtract_squares(q, p->out + s->first, s->x.count);
}

cov_status woodbury_inverse_diagonal(const woodbury *w, double *out, cov_error *error) {
  SCRATCH(scratch);
  pass p = {w, for_each_thread(w, &scratch, (size_t)w->rank * SLAB_STRIDE),
            inverse_root(w, &scratch), out};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  EACH (i, rows_of(w)) out[i] = 1;
  pass_over_rows(&p, subtract_leverage);
  EACH (i, rows_of(w)) out[i] *= square(w->f->scale[i]);
  return COV_OK;
}

/* ---- Prediction ---- */

size_t woodbury_work_per_point(const woodbury *w) { return SLAB_STRIDE + (size_t)w->stride; }

void add_explained(const cross_request *r, double sign, vectors parts, size_t length) {
  for (size_t i = 0; i < parts.count; i++)
    r->explained[i] += sign * dot(vector_at(parts, i), vector_at(parts, i), length);
  if (r->posterior.data)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)parts.count, (int)length, -sign,
                parts.data, (int)parts.stride, 1, r->posterior.data, (int)r->posterior.stride);
}

/* Gives the slab's number of rows. */
static size_t fill_slab(const woodbury *w, const cross_request *r, size_t first, vectors c) {
  points x = points_part(&w->f->x, first, smaller(SLAB_ROWS, rows_of(w) - first));
  fill_cross(r->workers, r->terms, r->at, &x, (matrix_view){c.data, c.stride});
  return x.count;
}

/* For the exact covariances c of a point, c' A^-1 c is the least value of |D c - L z|^2 + |z|^2.
 * This sum of squares cancels nothing, and an error in z enters it only to second order. The kernel
 * is evaluated twice, so that the work has no part as long as the data. */
void woodbury_cross(const woodbury *w, const cross_request *r) {
  size_t count = r->at->count, n = rows_of(w), weights = r->weights.count;
  vectors c = {r->work, count, SLAB_STRIDE}, z = {vector_at(c, count), count, (size_t)w->stride};
  LIMIT_THREADS(threads_for((double)count * SLAB_ROWS, r->workers->size));
  memset(r->products, 0, count * weights * sizeof *r->products);
  for (size_t first = 0; first < n; first += SLAB_ROWS) {
    size_t rows = fill_slab(w, r, first, c);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)weights, (int)rows, 1,
                c.data, SLAB_STRIDE, r->weights.data + first, (int)r->weights.stride, 1,
                r->products, (int)weights);
    if (!r->explained) continue;
    scale_each(c, w->f->scale + first, rows);
    project_part(from_entry(w->f->l, first), c, rows, first > 0, z);
  }
  if (!r->explained) return;
  woodbury_solve(w, w->root, false, z);
  woodbury_solve(w, w->root, true, z);
  memset(r->explained, 0, count * sizeof *r->explained);
  add_explained(r, 1, z, (size_t)w->rank);
  for (size_t first = 0; first < n; first += SLAB_ROWS) {
    size_t rows = fill_slab(w, r, first, c);
    scale_each(c, w->f->scale + first, rows);
    expand_part(from_entry(w->f->l, first), -1, z, rows, 1, c);
    add_explained(r, 1, c, rows);
  }
}

/* ---- Derivatives ----
 * Take K scaled by D, and let P = T^-T L' interpolate from the pivots, where T is `top`. Then
 * dK = dK[., p] P + P' dK[p, .] - P' dK[p, p] P. */

/* Adds the products of z's and u's vectors, the latter from entry `first` on. */
static void add_outer(vectors z, vectors u, size_t first, size_t count, vectors sum) {
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)sum.count, (int)count, (int)z.count, 1,
              z.data, (int)z.stride, u.data + first, (int)u.stride, 1, sum.data, (int)sum.stride);
}

/* The weights of dK[p, .] are P (U U' - A^-1) = (P U) U' - N L', with N = T^-T B^-1. With
 * R^-1 added inside the brackets, B^-1 becomes B^-1 - I = -L'L B^-1. */
static void contract_slab(void *context, const slab *s) {
  const pass *p = context;
  const woodbury *w = p->w;
  vectors weights = slab_scratch(p, s), n = {(double *)p->matrix, weights.count, (size_t)w->stride};
  expand_part(slab_of_l(w, s), -1, n, s->x.count, 0, weights);
  add_outer(p->z, p->u, s->first, s->x.count, weights);
  scale_cross(w, weights, w->f->scale + s->first, s->x.count);
  contract_cross(&s->workers, &w->pivots, &s->x, (matrix_view){weights.data, weights.stride});
}

/* The weights of dK[p, p] are -1/2 P (U U' - A^-1) P', in which P A^-1 P' = N L'L T^-1. The equal
 * form T^-T (I - B^-1) T^-1 would lose the small columns. */
static void contract_pivots(const pass *p, vectors weights, double *scale) {
  const woodbury *w = p->w;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, w->rank, w->rank, w->rank, -1, p->matrix,
              w->stride, w->gram, w->stride, 0, weights.data, w->stride);
  woodbury_solve(w, w->top, true, weights);
  add_outer(p->z, p->z, 0, weights.count, weights);
  for (size_t k = 0; k < weights.count; k++) scale[k] = -w->pivot_scale[k] / 2;
  scale_cross(w, weights, scale, weights.count);
  contract_cross(w->f->workers, &w->pivots, &w->pivots,
                 (matrix_view){weights.data, weights.stride});
}

/* Makes `scaled` D^-1 u, and z its interpolation P D^-1 u. */
static void interpolate(const woodbury *w, vectors u, vectors scaled, vectors z) {
  for (size_t k = 0; k < u.count; k++)
    EACH (i, rows_of(w)) vector_at(scaled, k)[i] = vector_at(u, k)[i] / w->f->scale[i];
  project_all(w, scaled, z);
  woodbury_solve(w, w->top, true, z);
}

/* N, or null if memory ran out. */
static double *inverse_weights(const woodbury *w, bool with_noise, arena *memory) {
  double *n =
      with_noise ? arena_copy(memory, w->gram, area_of(w), sizeof *n) : inverse_root(w, memory);
  if (!n) return NULL;
  LIMIT_THREADS(threads_for_squares(w));
  if (with_noise) {
    vectors rows = {n, (size_t)w->rank, (size_t)w->stride};
    woodbury_solve(w, w->root, false, rows);
    woodbury_solve(w, w->root, true, rows);
  } else {
    LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'U', w->rank, n, w->stride);
    matrix_mirror(n, (size_t)w->stride);
  }
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, w->rank, w->rank,
              with_noise ? -1 : 1, w->top, w->stride, n, w->stride);
  return n;
}

cov_status woodbury_contract(const woodbury *w, vectors u, bool with_noise, double *gradient,
                             cov_error *error) {
  if (w->rank == 0) return COV_OK;
  SCRATCH(scratch);
  pass p = {w, for_each_thread(w, &scratch, (size_t)w->rank * SLAB_STRIDE),
            inverse_weights(w, with_noise, &scratch),
            .u = {NUMBERS(&scratch, u.count * rows_of(w)), u.count, rows_of(w)},
            .z = small_vectors(w, &scratch, u.count)};
  vectors weights = small_vectors(w, &scratch, (size_t)w->rank);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  {
    LIMIT_THREADS(threads_for_squares(w));
    interpolate(w, u, p.u, p.z);
    contract_pivots(&p, weights, w->spare);
  }
  pass_over_rows(&p, contract_slab);
  return collect_gradient(w->f->workers, gradient, error);
}

cov_status woodbury_multiply_derivatives(const woodbury *w, const double *v, vectors out,
                                         cov_error *error) {
  const pivoting *f = w->f;
  size_t n = rows_of(w), rank = f->l.count;
  SCRATCH(scratch);
  vectors scaled = {NUMBERS(&scratch, n), 1, n}, z = small_vectors(w, &scratch, 1);
  vectors missed = small_vectors(w, &scratch, out.count);
  vectors reached = small_vectors(w, &scratch, out.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  interpolate(w, (vectors){(double *)v, 1}, scaled, z);
  for (size_t k = 0; k < rank; k++) z.data[k] *= w->pivot_scale[k];
  TRY(multiply_cross_derivatives(f->workers, &f->x, &w->pivots, z.data, out, error));
  /* At the pivots the product is known exactly, and what was missed there is interpolated. */
  TRY(multiply_cross_derivatives(f->workers, &w->pivots, &f->x, v, missed, error));
  TRY(multiply_cross_derivatives(f->workers, &w->pivots, &w->pivots, z.data, reached, error));
  for (size_t p = 0; p < out.count; p++)
    for (size_t k = 0; k < rank; k++) {
      double *entry = vector_at(missed, p) + k;
      *entry = (*entry - vector_at(reached, p)[k]) * w->pivot_scale[k];
    }
  woodbury_solve(w, w->top, false, missed);
  scale_each(out, f->scale, n);
  expand_all(w, 1, missed, out);
  for (size_t p = 0; p < out.count; p++)
    EACH (i, n) vector_at(out, p)[i] /= f->scale[i];
  return COV_OK;
}
