#include "solver/lowrank/passes.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

COV_VECTOR static void multiply(double *v, double own, const double *scale, size_t count) {
  EACH (i, count) v[i] *= own * scale[i];
}

void scale_each(vectors b, const double *scale, size_t count) {
  for (size_t k = 0; k < b.count; k++) multiply(vector_at(b, k), 1, scale, count);
}

void scale_cross(const woodbury *w, vectors cross, const double *scale, size_t count) {
  for (size_t k = 0; k < cross.count; k++) {
    double *row = vector_at(cross, k);
    multiply(row, w->pivot_scale[k], scale, count);
    for (size_t i = count; i < padded(count); i++) row[i] = 0;
  }
}

void woodbury_solve(const woodbury *w, const double *triangle, bool transposed, vectors z) {
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transposed ? CblasNoTrans : CblasTrans,
              CblasNonUnit, (int)z.count, w->rank, 1, triangle, w->stride, z.data, (int)z.stride);
}

void project_part(vectors l, vectors b, size_t count, double keep, vectors z) {
  if (l.count == 0) return;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)b.count, (int)l.count, (int)count, 1,
              b.data, (int)b.stride, l.data, (int)l.stride, keep, z.data, (int)z.stride);
}

void expand_part(vectors l, double factor, vectors z, size_t count, double keep, vectors b) {
  if (l.count == 0) return;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)b.count, (int)count, (int)l.count,
              factor, z.data, (int)z.stride, l.data, (int)l.stride, keep, b.data, (int)b.stride);
}

vectors for_each_thread(const woodbury *w, arena *memory, size_t size) {
  size_t threads = (size_t)w->f->workers->size;
  return (vectors){NUMBERS(memory, threads * size), threads, size};
}

void pass_over_rows(pass *p, void (*work)(void *, const slab *)) {
  const woodbury *w = p->w;
  double each_entry = 1 + 0.03 * w->rank + (keeps_l(w) ? 0 : w->f->workers->cov->cost);
  if (w->rank > 0) each_slab(w->f->workers, &w->f->x, w->rank * each_entry, work, p);
}

/* ---- Without L ---- */

/* The columns of L T'. For a few vectors it is far cheaper to apply T^-1 to them instead. */
static vectors slab_of_kernel(const woodbury *w, const slab *s) {
  vectors k = {vector_at(w->slabs, (size_t)s->thread), (size_t)w->rank, SLAB_STRIDE};
  fill_cross(&s->workers, all_terms(s->workers.cov), &w->pivots, &s->x,
             (matrix_view){k.data, k.stride});
  scale_cross(w, k, w->f->scale + s->first, s->x.count);
  return k;
}

vectors slab_of_l(const woodbury *w, const slab *s) {
  if (keeps_l(w)) return from_entry(w->f->l, s->first);
  vectors l = slab_of_kernel(w, s);
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, w->rank,
              (int)s->x.count, 1, w->top, w->stride, l.data, SLAB_STRIDE);
  return l;
}

static vectors sums_of(const woodbury *w, size_t thread, size_t count) {
  return (vectors){vector_at(w->sums, thread), count, (size_t)w->stride};
}

static void project_slab(void *context, const slab *s) {
  const pass *p = context;
  project_part(slab_of_kernel(p->w, s), from_entry(p->u, s->first), s->x.count, 1,
               sums_of(p->w, (size_t)s->thread, p->u.count));
}

void project_all(const woodbury *w, vectors b, vectors z) {
  if (keeps_l(w)) {
    project_part(w->f->l, b, rows_of(w), 0, z);
    return;
  }
  memset(z.data, 0, z.count * z.stride * sizeof *z.data);
  for (size_t first = 0; first < b.count; first += VECTORS_AT_A_TIME) {
    pass p = {w, .u = some_of(b, first, smaller(VECTORS_AT_A_TIME, b.count - first))};
    memset(w->sums.data, 0, w->sums.count * w->sums.stride * sizeof *w->sums.data);
    pass_over_rows(&p, project_slab);
    for (size_t thread = 0; thread < w->sums.count; thread++)
      add_scaled(vector_at(z, first), 1, vector_at(w->sums, thread), p.u.count * z.stride);
  }
  woodbury_solve(w, w->top, false, z);
}

static void expand_slab(void *context, const slab *s) {
  const pass *p = context;
  expand_part(slab_of_kernel(p->w, s), 1, p->z, s->x.count, 1, from_entry(p->u, s->first));
}

void expand_all(const woodbury *w, double factor, vectors z, vectors b) {
  if (keeps_l(w)) {
    expand_part(w->f->l, factor, z, rows_of(w), 1, b);
    return;
  }
  woodbury_solve(w, w->top, true, z);
  EACH (i, z.count * z.stride) z.data[i] *= factor;
  pass_over_rows(&(pass){w, .u = b, .z = z}, expand_slab);
}
