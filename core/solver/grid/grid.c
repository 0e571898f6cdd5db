/* The factorisation, with W = diag(precision)^1/2 Q' applied to the rows in the order of cells. */
#include "solver/grid/grid.h"

#include "base/parallel.h"

#include <covary/system.h>
#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LEVELS = 32000 }; /* LAPACK counts its workspace in an int */

static size_t stride_for(size_t size) { return padded(size) | COV_LANES; }
static size_t work_for(size_t size) { return (2 * stride_for(size) + 6) * size + 1; }
static size_t integer_work_for(size_t size) { return 5 * size + 3; }

static double cost_of(const layout *l, size_t cells) {
  double cost = 60 * (double)cells;
  for (size_t a = 0; a < l->axis_count; a++) {
    double size = (double)l->sizes[a];
    cost += 3000 + size * (size * (0.15 * size + 60) + 0.2 * (double)cells);
  }
  return cost;
}

static cov_status check_size(const layout *l, size_t cells, cov_error *error) {
  size_t most = l->sizes[l->axis_count - 1], numbers = 3 * cells + work_for(most);
  if (most > MOST_LEVELS)
    return FAIL(error, COV_INVALID, "an axis has %zu levels, and can have at most %d", most,
                MOST_LEVELS);
  for (size_t a = 0; a < l->axis_count; a++) numbers += 2 * l->sizes[a] * stride_for(l->sizes[a]);
  return cov_check_memory(8 * (double)numbers, "this grid", error);
}

static bool is_laid_out(const grid *g) {
  return g && g->axes && g->revision == g->base.problem->revision;
}

static size_t noisy_axis(const problem *p, const layout *l) {
  return p->noise_column < p->workers.cov->columns ? l->axis_of[p->noise_column] : NO_AXIS;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room;
  const grid *g = (const grid *)made;
  SCRATCH(scratch);
  layout found;
  if (!is_laid_out(g)) {
    TRY(layout_find(&found, p->workers.cov, &p->x, &scratch, error));
    TRY(check_size(&found, p->x.count, error));
  }
  const layout *l = is_laid_out(g) ? &g->layout : &found;
  if (!p->noise_is_uniform && noisy_axis(p, l) == NO_AXIS)
    return FAIL(error, COV_INVALID, "the noise is not the same in every row");
  *cost = cost_of(l, p->x.count);
  return COV_OK;
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  arena memory = {0};
  grid *g = NEW(&memory, grid, 1);
  if (!g) return OUT_OF_MEMORY(error);
  g->base = (solver){&grid_solver, p, memory};
  *made = &g->base;
  return COV_OK;
}

static void release(solver *s) { arena_free(&((grid *)s)->row_memory); }

static cov_status lay_out(grid *g, cov_error *error) {
  const problem *p = g->base.problem;
  arena *memory = &g->row_memory;
  arena_free(memory);
  g->axes = NULL;
  TRY(layout_find(&g->layout, p->workers.cov, &p->x, memory, error));
  axis *axes = NEW(memory, axis, axis_count(g));
  for (size_t a = 0; axes && a < axis_count(g); a++) {
    size_t size = g->layout.sizes[a], stride = stride_for(size);
    axes[a] = (axis){size,
                     stride,
                     layout_step(&g->layout, a),
                     .levels = points_new(memory, size, p->workers.cov->columns),
                     .matrix = NUMBERS(memory, size * stride),
                     .basis = NUMBERS(memory, size * stride),
                     .values = NUMBERS(memory, size)};
    bool noisy = a == noisy_axis(p, &g->layout);
    axes[a].dual = noisy ? NUMBERS(memory, size * stride) : axes[a].basis;
    axes[a].noise_sd = noisy ? NUMBERS(memory, size) : NULL;
  }
  size_t most = g->layout.sizes[axis_count(g) - 1];
  g->precision = NUMBERS(memory, cells_of(g));
  for (int k = 0; k < 2; k++) g->spare[k] = NUMBERS(memory, padded(cells_of(g)));
  g->work = NUMBERS(memory, work_for(most));
  g->integer_work = NEW(memory, int, integer_work_for(most));
  g->base.other_bytes = memory->bytes;
  if (memory->failed) return OUT_OF_MEMORY(error);
  g->axes = axes;
  g->revision = p->revision;
  g->base.work_per_point = grid_work_per_point(g);
  return COV_OK;
}

int grid_threads(const grid *g) {
  const double worth_threads = 1e7;
  return cost_of(&g->layout, cells_of(g)) < worth_threads ? 1 : g->base.problem->workers.size;
}

/* ---- Factoring ---- */

static size_t row_at_level(const grid *g, const axis *along, size_t level) {
  size_t cell = 0;
  for (const axis *a = g->axes; a <= last_axis(g); a++)
    cell += (a == along ? level : a->anchor) * a->step;
  return g->layout.row_at[cell];
}

/* Chooses the anchor: the row of largest variance against its noise, since some may have none.
 * Gives the least variance. */
static double drop_anchor(grid *g) {
  const problem *p = g->base.problem;
  double *diagonal = g->spare[0], least = INFINITY;
  fill_diagonal(&p->workers, all_terms(p->workers.cov), &p->x, diagonal);
  size_t row = 0, cell = 0;
  for (size_t i = 0; i < cells_of(g); i++) {
    if (p->noise_is_uniform || p->noise[i] == p->noise[row]
            ? diagonal[i] > diagonal[row]
            : diagonal[i] / p->noise[i] > diagonal[row] / p->noise[row])
      row = i;
    if (diagonal[i] < least) least = diagonal[i];
  }
  while (g->layout.row_at[cell] != row) cell++;
  g->anchor_row = row;
  g->variance = diagonal[row];
  g->noise = p->noise[row];
  for (size_t a = 0; a < axis_count(g); a++)
    g->axes[a].anchor = cell / g->axes[a].step % g->axes[a].size;
  return least;
}

static cov_status fill_axis(grid *g, axis *a) {
  const problem *p = g->base.problem;
  for (size_t i = 0; i < a->size; i++) {
    size_t row = row_at_level(g, a, i);
    for (size_t c = 0; c < p->workers.cov->columns; c++)
      column(&a->levels, c)[i] = column(&p->x, c)[row];
  }
  a->levels.count = a->size;
  points_pad(&a->levels, p->workers.cov->columns);
  fill_cross(&p->workers, all_terms(p->workers.cov), &a->levels, &a->levels,
             (matrix_view){a->matrix, a->stride});
  for (size_t i = 0; i < a->size; i++) {
    double *row = a->matrix + i * a->stride;
    EACH (j, a->size) row[j] /= g->variance;
    size_t bad = first_not_finite(row, a->size);
    if (bad == a->size) continue;
    g->base.failed_row = larger(row_at_level(g, a, i), row_at_level(g, a, bad));
    return COV_NOT_DEFINITE;
  }
  return COV_OK;
}

static cov_status measure_noise(const grid *g, const axis *a, cov_error *error) {
  for (size_t i = 0; i < a->size; i++) {
    double noise = g->base.problem->noise[row_at_level(g, a, i)];
    a->noise_sd[i] = noise == g->noise ? 1 : sqrt(noise / g->noise);
    if (!(a->noise_sd[i] > 0 && isfinite(a->noise_sd[i])))
      return FAIL(error, COV_DECLINED, "some levels have noise and others have none");
  }
  return COV_OK;
}

static cov_status decompose(grid *g, axis *a, cov_error *error) {
  const double beyond_rounding = 1e-10;
  cov_progress progress = {"factoring", (size_t)(a - g->axes), axis_count(g), NAN};
  if (grid_threads(g) > 1) TRY(monitor_poll(g->base.problem->monitor, progress, error));
  TRY(fill_axis(g, a));
  memcpy(a->basis, a->matrix, a->size * a->stride * sizeof *a->basis);
  if (a->noise_sd) TRY(measure_noise(g, a, error));
  for (size_t i = 0; a->noise_sd && i < a->size; i++)
    EACH (j, a->size) a->basis[i * a->stride + j] /= a->noise_sd[i] * a->noise_sd[j];
  if (LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'L', (int)a->size, a->basis, (int)a->stride,
                          a->values, g->work, (int)work_for(a->size), g->integer_work,
                          (int)integer_work_for(a->size)) != 0)
    return FAIL(error, COV_DECLINED, "an eigendecomposition did not converge");
  if (a->values[0] < -beyond_rounding * a->values[a->size - 1])
    return FAIL(error, COV_DECLINED, "a factor of the kernel is not positive semi-definite");
  EACH (i, a->size) a->values[i] = fmax(0, a->values[i]);
  for (size_t at = 0; a->noise_sd && at < a->size * a->stride; at += a->stride)
    EACH (j, a->size) {
      a->dual[at + j] = a->basis[at + j] * a->noise_sd[j];
      a->basis[at + j] /= a->noise_sd[j];
    }
  return COV_OK;
}

/* The row with most weight in the eigenvector of the least eigenvalue. */
static size_t row_of_null_direction(const grid *g) {
  size_t cell = 0;
  for (const axis *a = g->axes; a <= last_axis(g); a++)
    cell += a->step * cblas_idamax((int)a->size, a->basis, 1);
  return g->layout.row_at[cell];
}

void grid_prepend(const double *factor, size_t size, double *product, size_t count) {
  for (size_t i = size; i-- > 0;)
    EACH (j, count) product[i * count + j] = factor[i] * product[j];
}

static void find_spectrum(grid *g) {
  double *values = g->precision, noise = g->noise;
  values[0] = g->variance;
  for (size_t k = axis_count(g); k-- > 0;)
    grid_prepend(g->axes[k].values, g->axes[k].size, values, g->axes[k].step);
  EACH (i, cells_of(g)) values[i] += noise;
  g->log_det = sum_of_logs(values, cells_of(g));
  for (const axis *a = g->axes; a <= last_axis(g); a++)
    if (a->noise_sd)
      g->log_det += 2 * (double)cells_of(g) / (double)a->size * sum_of_logs(a->noise_sd, a->size);
  EACH (i, cells_of(g)) values[i] = 1 / values[i];
}

static cov_status factor(grid *g, cov_error *error) {
  double least_variance = drop_anchor(g), noise = g->noise;
  if (g->variance == 0 && noise > 0) return FAIL(error, COV_DECLINED, "the kernel has no variance");
  for (size_t a = 0; a < axis_count(g); a++) TRY(decompose(g, &g->axes[a], error));
  find_spectrum(g);
  /* As in the dense solver, an eigenvalue this small against the diagonal may be rounding alone. */
  double rounding = 2 * (double)cells_of(g) * DBL_EPSILON, least = 1 / g->precision[0];
  if (least > rounding * (g->variance + noise)) return COV_OK;
  bool uneven = least_variance < g->variance / 2 || !g->base.problem->noise_is_uniform;
  if (uneven && isfinite(g->base.budget))
    return FAIL(error, COV_DECLINED, "the noise is too small against the largest variance");
  g->base.failed_row = row_of_null_direction(g);
  return COV_NOT_DEFINITE;
}

/* ---- Solving ---- */

void grid_turn(grid *g, const axis *a, const double *matrix, bool transposed) {
  double *from = g->spare[0], *to = g->spare[1];
  int size = (int)a->size, rest = (int)(cells_of(g) / a->size);
  cblas_dgemm(CblasRowMajor, CblasTrans, transposed ? CblasNoTrans : CblasTrans, rest, size, size,
              1, from, rest, matrix, (int)a->stride, 0, to, size);
  g->spare[0] = to;
  g->spare[1] = from;
}

static void to_rows(const grid *g, double *out) {
  for (size_t i = 0; i < cells_of(g); i++) out[g->layout.row_at[i]] = g->spare[0][i];
}

/* Sets spare[0] to Q' v. The mean's constant is a Kronecker product, and needs no turns. */
static void rotate(grid *g, const double *v) {
  size_t n = cells_of(g), equal = 1;
  while (equal < n && v[equal] == v[0]) equal++;
  if (equal < n) {
    for (size_t i = 0; i < n; i++) g->spare[0][i] = v[g->layout.row_at[i]];
    for (const axis *a = g->axes; a <= last_axis(g); a++) grid_turn(g, a, a->basis, false);
    return;
  }
  g->spare[0][0] = v[0];
  for (size_t k = axis_count(g); k-- > 0;) {
    const axis *a = &g->axes[k];
    memset(g->work, 0, a->size * sizeof *g->work);
    for (size_t i = 0; i < a->size; i++)
      for (size_t j = 0; j < a->size; j++) g->work[i] += a->basis[i * a->stride + j];
    grid_prepend(g->work, a->size, g->spare[0], a->step);
  }
}

static cov_status whiten(solver *s, vectors b, double *log_det, cov_error *error) {
  grid *g = (grid *)s;
  size_t n = cells_of(g);
  if (!is_laid_out(g)) TRY(lay_out(g, error));
  LIMIT_THREADS(grid_threads(g));
  if (s->factored < n) TRY(factor(g, error));
  s->factored = n;
  for (size_t k = 0; k < b.count; k++) {
    double *v = vector_at(b, k);
    rotate(g, v);
    EACH (i, n) v[i] = g->spare[0][i] * sqrt(g->precision[i]);
  }
  if (log_det) *log_det = g->log_det;
  return COV_OK;
}

static void whiten_transposed(const solver *s, vectors b) {
  grid g = *(const grid *)s; /* a copy, whose spare tensors may change places */
  LIMIT_THREADS(grid_threads(&g));
  for (size_t k = 0; k < b.count; k++) {
    double *v = vector_at(b, k);
    EACH (i, cells_of(&g)) g.spare[0][i] = v[i] * sqrt(g.precision[i]);
    for (const axis *a = g.axes; a <= last_axis(&g); a++) grid_turn(&g, a, a->basis, true);
    to_rows(&g, v);
  }
}

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  (void)error;
  grid *g = (grid *)s;
  LIMIT_THREADS(grid_threads(g));
  memcpy(g->spare[0], g->precision, cells_of(g) * sizeof *out);
  for (const axis *a = g->axes; a <= last_axis(g); a++) {
    EACH (i, a->size * a->stride) g->work[i] = square(a->basis[i]);
    grid_turn(g, a, g->work, true);
  }
  to_rows(g, out);
  return COV_OK;
}

static void describe(const solver *s, char *text, size_t size) {
  const grid *g = (const grid *)s;
  for (size_t a = 0, used = 0; a < axis_count(g) && used < size; a++)
    used += (size_t)snprintf(text + used, size - used, "%s%zu", a ? " x " : ", ", g->axes[a].size);
}

const solver_ops grid_solver = {.name = "grid",
                                .summary = "the kernel separates along the axes of a full grid",
                                .needs_all_rows = true,
                                .sd_cost = 1.0 / 3,
                                .assess = assess,
                                .create = create,
                                .whiten = whiten,
                                .whiten_transposed = whiten_transposed,
                                .contract = grid_contract,
                                .inverse_diagonal = inverse_diagonal,
                                .multiply_derivatives = grid_multiply_derivatives,
                                .cross = grid_cross,
                                .describe = describe,
                                .release = release};
