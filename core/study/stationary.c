/* Stationary terms: the grid is a corner of a torus that is large enough for the covariance to be
 * valid on it. */
#include "study/embedding.h"

#include <string.h>

typedef struct embedding {
  const grid_draws *job;
  lattice grid;
  bool *stationary; /* by term */
  points origin, *lagged;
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
  crew alone = crew_member(&p->crew, thread);
  _Alignas(64) double values[MOST_LAGS];
  memset(out, 0, at.count * sizeof *out);
  for (size_t i = 0; i < p->cov.term_count; i++) {
    if (!e->stationary[i]) continue;
    fill_cross(&alone, (term_range){i, i + 1}, &e->origin, x, (matrix_view){values, MOST_LAGS});
    add_scaled(out, 1, values, at.count);
  }
}

/* Whatever lies beyond the grid's own lags is free. So where the covariance has not died away by
 * the seam, it is first levelled off, and failing that, given more room. */
static cov_status embed(const embedding *e, torus *t, cov_error *error) {
  double least[AXES], kinks[AXES];
  for (size_t a = 0; a < AXES; a++) least[a] = 2 * (double)e->grid.axes[a].levels - 1;
  TRY(torus_size(t, least, e->job->most_cells, error));
  for (bool has_room = false;; has_room = true) {
    torus_fill(t, covariance_at, e, e->job->process->crew.size);
    TRY(check_finite_kernel(t->field, t->sizes[0] * t->sizes[1] * t->stride, error));
    double sharpest = 0;
    for (size_t a = 0; a < AXES; a++) sharpest = fmax(sharpest, kinks[a] = torus_kink(t, a));
    if (torus_factor(t)) return COV_OK;
    if (has_room) {
      torus_fill(t, covariance_at, e, e->job->process->crew.size);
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
  size_t threads = (size_t)job->process->crew.size;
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
