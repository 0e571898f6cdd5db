/* Circulant embedding of stationary terms: the grid is a corner of a torus that is large enough for
 * the covariance to be valid on it. */
#include "tools/study/embedding.h"

#include "base/parallel.h"

#include <float.h>
#include <string.h>

typedef struct embedding {
  const grid_draws *job;
  lattice grid;
  bool *stationary; /* by term */
  points origin, *lagged;
  double negligible, (*reaches)[AXES]; /* by thread: the longest lags that are not, in steps */
} embedding;

static void covariance_at(const void *context, int thread, lags at, double *out) {
  const embedding *e = context;
  const prior_process *p = e->job->process;
  points *x = &e->lagged[thread];
  x->count = at.count;
  for (size_t a = AXES - e->grid.used; a < AXES; a++) {
    double *lag = column(x, e->grid.axes[a].column), step = e->grid.axes[a].step;
    for (size_t i = 0; i < at.count; i++)
      lag[i] = step * (a < LAST_AXIS ? at.leading[a] : at.last[i]);
  }
  kernel_workers alone = kernel_worker(&p->workers, thread);
  _Alignas(64) double values[MOST_LAGS];
  memset(out, 0, at.count * sizeof *out);
  for (size_t i = 0; i < p->cov.term_count; i++) {
    if (!e->stationary[i]) continue;
    fill_cross(&alone, (term_range){i, i + 1}, &e->origin, x, (matrix_view){values, MOST_LAGS});
    add_scaled(out, 1, values, at.count);
  }
}

/* Over the grid's lags whose last is not negative: the others are their mirror images. */
static void reach_share(void *context, int thread, int threads) {
  const embedding *e = context;
  const lattice_axis *axes = e->grid.axes;
  size_t length = axes[LAST_AXIS].levels, pieces = (length + MOST_LAGS - 1) / MOST_LAGS;
  size_t across = 2 * axes[1].levels - 1, total = (2 * axes[0].levels - 1) * across * pieces;
  double last[MOST_LAGS], values[MOST_LAGS], reach[AXES] = {0};
  for (size_t piece = (size_t)thread; piece < total; piece += (size_t)threads) {
    size_t line = piece / pieces, first = piece % pieces * MOST_LAGS, outer = line / across;
    lags at = {{(double)(outer + 1) - (double)axes[0].levels,
                (double)(line % across + 1) - (double)axes[1].levels},
               last,
               smaller(MOST_LAGS, length - first)};
    for (size_t i = 0; i < at.count; i++) last[i] = (double)(first + i);
    covariance_at(e, thread, at, values);
    while (at.count > 0 && fabs(values[at.count - 1]) <= e->negligible) at.count--;
    for (size_t a = 0; at.count > 0 && a < AXES; a++)
      reach[a] = fmax(reach[a], a < LAST_AXIS ? fabs(at.leading[a]) : last[at.count - 1]);
  }
  memcpy(e->reaches[thread], reach, sizeof reach);
}

/* Two points must not be close by way of the wrap-around, at a lag where the covariance is more
 * than rounding. A covariance that never gets so small makes each axis twice as long. */
static cov_status least_sizes(embedding *e, double least[AXES], cov_error *error) {
  const lattice_axis *axes = e->grid.axes;
  double cells = (double)axes[0].levels * (double)axes[1].levels * (double)axes[2].levels;
  for (size_t a = 0; a < AXES; a++) least[a] = (double)axes[a].levels;
  if (cells > e->job->most_cells) return COV_OK;
  SCRATCH(scratch);
  int threads = threads_for(5 * cells, e->job->process->workers.size);
  e->reaches = arena_alloc(&scratch, (size_t)threads, sizeof *e->reaches);
  if (!e->reaches) return OUT_OF_MEMORY(error);
  covariance_at(e, 0, (lags){{0}, &(double){0}, 1}, &e->negligible);
  e->negligible *= DBL_EPSILON / 4;
  run_shared(threads, reach_share, e);
  for (size_t a = 0; a < AXES; a++)
    for (int i = 0; i < threads; i++)
      least[a] = fmax(least[a], (double)axes[a].levels + e->reaches[i][a]);
  return COV_OK;
}

/* Whatever lies beyond the grid's own lags is free. So where the covariance has not died away by
 * the seam, it is first levelled off, and failing that, given more room. */
static cov_status embed(embedding *e, torus *t, cov_error *error) {
  double least[AXES], kinks[AXES];
  TRY(least_sizes(e, least, error));
  TRY(torus_size(t, least, e->job->most_cells, error));
  for (bool has_room = false;; has_room = true) {
    torus_fill(t, covariance_at, e, e->job->process->workers.size);
    TRY(check_finite_kernel(t->field, t->sizes[0] * t->sizes[1] * t->stride, error));
    double sharpest = 0;
    for (size_t a = 0; a < AXES; a++) sharpest = fmax(sharpest, kinks[a] = torus_kink(t, a));
    if (torus_factor(t)) return COV_OK;
    if (has_room) {
      torus_fill(t, covariance_at, e, e->job->process->workers.size);
      torus_taper(t, &e->grid);
      if (torus_factor(t)) return COV_OK;
    }
    double cells = (double)(t->sizes[0] * t->sizes[1] * t->sizes[2]);
    for (size_t a = AXES - e->grid.used; a < AXES; a++)
      if (kinks[a] >= sharpest / 10) least[a] = (e->grid.used > 1 ? 1.5 : 2) * (double)t->sizes[a];
    if (e->grid.used == 0 || torus_size(t, least, e->job->most_cells, NULL))
      return FAIL(error, COV_NOT_DEFINITE,
                  "every embedding up to %.3g cells has negative eigenvalues, as when the "
                  "covariance dies away too slowly for the grid, or never",
                  cells);
  }
}

static void add_draw(const void *context, size_t draw, field f, const double *extra) {
  (void)extra;
  const embedding *e = context;
  double *out = e->job->out + draw * e->grid.rows;
  for (size_t row = 0; row < e->grid.rows; row++) out[row] += field_at_row(f, &e->grid, row);
}

cov_status add_stationary(const grid_draws *job, uint64_t seed, cov_error *error) {
  const covariance *cov = &job->process->cov;
  size_t threads = (size_t)job->process->workers.size;
  SCRATCH(scratch);
  embedding e = {job, .stationary = NEW(&scratch, bool, cov->term_count),
                 .origin = points_new(&scratch, 1, cov->columns),
                 .lagged = NEW(&scratch, points, threads)};
  bool *seen = NEW(&scratch, bool, cov->width), any = false;
  for (size_t i = 0; !scratch.failed && i < threads; i++)
    e.lagged[i] = points_new(&scratch, MOST_LAGS, cov->columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  e.origin.count = 1;
  for (size_t i = 0; i < cov->term_count; i++)
    any |= e.stationary[i] = node_declares(cov, cov->terms[i], COV_STATIONARY);
  if (!any) return COV_OK;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    for (size_t k = 0; e.stationary[l->term] && k < l->setup.inputs; k++)
      seen[l->columns[k]] = true;
  }
  TRY(lattice_find(&e.grid, job->x, seen, cov->width, false, error));
  SCOPED(torus_release) torus t = {0};
  TRY(embed(&e, &t, error));
  return torus_draw(&t, job->count, seed, add_draw, &e, error);
}
