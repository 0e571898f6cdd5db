/* Let K_a = c N_a be the kernel along axis a. Since K = K_1 x N_2 x N_3 x ...,
 *   dK = sum over a of D_a x (the other axes' N),
 * where D_1 = dK_1, and on the later axes D_a = dK_a - dc N_a. */
#include "solver/grid/grid.h"

#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* The next axis in cyclic order. */
static const axis *next_axis(const grid *g, const axis *a) {
  return a == last_axis(g) ? g->axes : a + 1;
}

/* Puts v into spare[0] with the axes in cyclic order, so that `a` is the fastest. After grid_turn
 * on each of the others it is the slowest. */
static void load_before_turns(const grid *g, const axis *a, const double *v) {
  size_t outer = cells_of(g) / a->step;
  for (size_t i = 0; i < outer; i++)
    for (size_t j = 0; j < a->step; j++)
      g->spare[0][j * outer + i] = v[g->layout.row_at[i * a->step + j]];
}

/* ---- The gradient ---- */

/* The eigenvalues of the product of the other axes' N, in cyclic order. */
static void other_values(const grid *g, const axis *a, double *values) {
  values[0] = 1;
  for (size_t back = 1, count = 1, axes = axis_count(g); back < axes; back++) {
    const axis *b = &g->axes[((size_t)(a - g->axes) + axes - back) % axes];
    grid_prepend(b->values, b->size, values, count);
    count *= b->size;
  }
}

/* The lower triangle of M, for which sum((A^-1 - U U') .* (D x the others' N)) = sum(M .* D). */
COV_VECTOR static void find_weights(grid *g, const axis *a, vectors u, double *others, double *m) {
  size_t rest = cells_of(g) / a->size;
  double *scaled = m + a->size * a->stride, noise = g->noise;
  other_values(g, a, others);
  for (size_t i = 0; i < a->size; i++) {
    double own = g->variance * a->values[i], sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < rest; j++) sum += others[j] / (own * others[j] + noise);
    EACH (j, a->size) scaled[i * a->stride + j] = sqrt(sum) * a->basis[i * a->stride + j];
  }
  int size = (int)a->size, stride = (int)a->stride;
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, size, 1, scaled, stride, 0, m, stride);
  EACH (j, rest) others[j] = sqrt(others[j]);
  for (size_t k = 0; k < u.count; k++) {
    load_before_turns(g, a, vector_at(u, k));
    for (const axis *b = next_axis(g, a); b != a; b = next_axis(g, b))
      grid_turn(g, b, b->dual, false);
    for (double *row = g->spare[0]; row < g->spare[0] + cells_of(g); row += rest)
      EACH (j, rest) row[j] *= others[j];
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, size, (int)rest, -1, g->spare[0],
                (int)rest, 1, m, stride);
  }
}

/* dc is the entry of dK_a at the anchor, so the weight there can take up the term in dc. */
static void allow_for_anchor(const axis *a, double *m) {
  double sum = 0;
  for (size_t i = 0, at = 0; i < a->size; i++, at += a->stride)
    sum += 2 * dot(m + at, a->matrix + at, i) + m[at + i] * a->matrix[at + i];
  m[a->anchor * a->stride + a->anchor] -= sum;
}

cov_status grid_contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                         cov_error *error) {
  grid *g = (grid *)s;
  size_t n = cells_of(g);
  LIMIT_THREADS(grid_threads(g));
  for (const axis *a = g->axes; a <= last_axis(g); a++) {
    find_weights(g, a, u, inverse_diagonal, g->work);
    if (a != g->axes) allow_for_anchor(a, g->work);
    TRY(contract_lower(&s->problem->workers, &a->levels, (vectors){0},
                       (matrix_view){g->work, a->stride}, gradient, error));
  }
  if (!s->problem->noise_is_uniform) return s->ops->inverse_diagonal(s, inverse_diagonal, error);
  double trace = 0;
  for (size_t i = 0; i < n; i++) trace += g->precision[i];
  EACH (i, n) inverse_diagonal[i] = trace / (double)n;
  return COV_OK;
}

/* ---- Products ---- */

enum { LEVELS_AT_A_TIME = 64 };

typedef struct products {
  grid *g;
  vectors out;
  points one;
  vectors rows;   /* for each parameter, some rows of D_a */
  double *slopes; /* dc, by parameter */
  double *block;  /* those rows times the tensor */
} products;

/* Row `place` of each parameter's rows becomes that of dK_a at a level. */
static cov_status differentiate_row(products *p, const axis *a, size_t level, size_t place,
                                    cov_error *error) {
  static const double only_first[COV_LANES] = {1};
  const kernel_workers *c = &p->g->base.problem->workers;
  points_pick(&p->one, &a->levels, &level, 1, c->cov->columns);
  vectors row = {p->rows.data + place * a->stride, p->rows.count, p->rows.stride};
  return multiply_cross_derivatives(c, &a->levels, &p->one, only_first, row, error);
}

/* Adds one parameter's products at `count` levels from `first` on. */
static void add_levels(const products *p, const axis *a, size_t param, size_t first, size_t count) {
  const grid *g = p->g;
  size_t rest = cells_of(g) / a->size, outer = rest / a->step;
  double *rows = vector_at(p->rows, param), *out = vector_at(p->out, param);
  if (a != g->axes)
    add_scaled(rows, -p->slopes[param], a->matrix + first * a->stride, count * a->stride);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, (int)rest, (int)a->size, 1,
              rows, (int)a->stride, g->spare[0], (int)rest, 0, p->block, (int)rest);
  for (size_t k = 0; k < outer; k++)
    for (size_t i = 0; i < count; i++) {
      const uint32_t *row_at = g->layout.row_at + (k * a->size + first + i) * a->step;
      for (size_t j = 0; j < a->step; j++) out[row_at[j]] += p->block[i * rest + j * outer + k];
    }
}

static cov_status add_axis(products *p, const axis *a, const double *v, cov_error *error) {
  grid *g = p->g;
  const params *table = g->base.problem->workers.cov->params;
  load_before_turns(g, a, v);
  for (const axis *b = next_axis(g, a); b != a; b = next_axis(g, b))
    grid_turn(g, b, b->matrix, false);
  p->block = g->spare[1];
  TRY(differentiate_row(p, a, a->anchor, 0, error));
  for (size_t k = 0; k < p->rows.count; k++) p->slopes[k] = vector_at(p->rows, k)[a->anchor];
  for (size_t first = 0; first < a->size; first += LEVELS_AT_A_TIME) {
    size_t count = smaller(LEVELS_AT_A_TIME, a->size - first);
    for (size_t i = 0; i < count; i++) TRY(differentiate_row(p, a, first + i, i, error));
    for (size_t k = 0; k < p->rows.count; k++)
      if (!table->list[k].spec.fixed) add_levels(p, a, k, first, count);
  }
  return COV_OK;
}

cov_status grid_multiply_derivatives(solver *s, const double *v, vectors out, cov_error *error) {
  grid *g = (grid *)s;
  size_t each = LEVELS_AT_A_TIME * last_axis(g)->stride;
  SCRATCH(scratch);
  products p = {g, out, points_new(&scratch, 1, s->problem->workers.cov->columns),
                .rows = {NUMBERS(&scratch, out.count * each), out.count, each},
                .slopes = NUMBERS(&scratch, out.count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  LIMIT_THREADS(grid_threads(g));
  memset(out.data, 0, out.count * out.stride * sizeof *out.data);
  for (const axis *a = g->axes; a <= last_axis(g); a++) TRY(add_axis(&p, a, v, error));
  return COV_OK;
}
