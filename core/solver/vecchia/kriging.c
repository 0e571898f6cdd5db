/* Kriging from the rows near each point. Points in one cell of a lattice share the rows round its
 * centre, and so one factorisation. A point's cell depends on that point alone. */
#include "solver/vecchia/kriging.h"

#include "base/parallel.h"
#include "solver/vecchia/conjugate.h"
#include "solver/vecchia/constants.h"
#include "solver/vecchia/nearby.h"

#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 64 }; /* points that are kriged together */
static const uint32_t NO_RANK = UINT32_MAX;

/* What one thread works in. */
typedef struct patch {
  nearby near;
  size_t count; /* of rows */
  points rows, targets;
  matrix_view factor;           /* of the rows' covariance, less what the inducing values explain */
  double *basis;                /* by row */
  double *cross, *target_basis; /* by target; the second has as much room again to work in */
  double *values;               /* by row, or twice as many for LAPACK */
  int *pivots;
} patch;

typedef struct kriging {
  const vecchia *v;
  const predictor *p;
  const cross_request *request;
  patch *patches;
  double *centres;   /* by point: the coordinates of its cell */
  uint32_t *needed;  /* by point: a row so near that it cannot do without; or NO_RANK */
  size_t *order;     /* of the points, by cell */
  size_t *starts;    /* of each cell in that order, and then its end */
  size_t first, end; /* the points or cells of the present stretch */
} kriging;

static patch patch_new(arena *memory, const kriging *k, int thread) {
  const kernel_workers *workers = k->request->workers;
  nearby near = nearby_new(memory, &k->v->sites, &k->v->metric, site_count_of(k->v),
                           kernel_worker(workers, thread), k->p->rows);
  size_t most = nearby_most(&near), stride = padded(most) + COV_LANES;
  size_t width = k->p->inducing.basis.stride, batch = smaller(BATCH, k->request->at->count);
  return (patch){.near = near,
                 .rows = points_new(memory, most, workers->cov->columns),
                 .targets = points_new(memory, batch, workers->cov->columns),
                 .factor = {NUMBERS(memory, most * stride), stride},
                 .basis = NUMBERS(memory, most * width),
                 .cross = NUMBERS(memory, batch * stride),
                 .target_basis = NUMBERS(memory, 2 * batch * width),
                 .values = NUMBERS(memory, 2 * most),
                 .pivots = NEW(memory, int, most)};
}

/* ---- Cells ---- */

/* A cell is about as wide as the distance to the nearest of a point's rows, and narrower in a gap,
 * where those are all about as far. Rows chosen by correlation suit one point only. */
static void place_point(const kriging *k, nearby *near, size_t point) {
  const vecchia *v = k->v;
  size_t dims = v->metric.dims;
  double *centre = k->centres + point * dims;
  k->needed[point] = NO_RANK;
  if (nearby_most(near) == site_count_of(v)) return;
  metric_place(&v->metric, k->request->at, point, centre);
  if (near->by_correlation || dims > FEW_DIMS) return;
  size_t wanted = larger(near->by_distance / ROWS_PER_CELL_ROW, 1),
         count = smaller(wanted, MOST_CELL_ROWS);
  tree_nearest(&v->sites.tree, centre, site_count_of(v), count, near->found);
  double nearest = sqrt(near->found[0].distance);
  double width = sqrt(near->found[count - 1].distance) - GAP_NARROWING * nearest;
  if (!(width > 0)) return;
  width = exp2(round(log2(width) + log2((double)wanted / (double)count) / (double)dims));
  for (size_t d = 0; d < dims; d++) centre[d] = (floor(centre[d] / width) + 0.5) * width;
  if (nearest < width / 4) k->needed[point] = near->found[0].rank;
}

static void place_share(void *context, int thread, int threads) {
  const kriging *k = context;
  size_t count = k->end - k->first, end = k->first + count * (size_t)(thread + 1) / (size_t)threads;
  for (size_t i = k->first + count * (size_t)thread / (size_t)threads; i < end; i++)
    place_point(k, &k->patches[thread].near, i);
}

static int compare_cells(const void *first, const void *second, void *context) {
  const kriging *k = context;
  const size_t a = *(const size_t *)first, b = *(const size_t *)second, dims = k->v->metric.dims;
  for (size_t d = 0; d < dims; d++) {
    double x = k->centres[a * dims + d], y = k->centres[b * dims + d];
    if (x != y) return x < y ? -1 : 1;
  }
  return 0;
}

/* Gives the number of cells. A crowded one is split, so that threads can share it. */
static size_t sort_into_cells(kriging *k) {
  size_t count = k->request->at->count, cells = 0, crowd = 8 * k->p->rows + BATCH;
  for (size_t i = 0; i < count; i++) k->order[i] = i;
  qsort_r(k->order, count, sizeof *k->order, compare_cells, k);
  for (size_t i = 0; i < count; i++)
    if (i == 0 || compare_cells(k->order + i - 1, k->order + i, k) != 0 ||
        i - k->starts[cells - 1] == crowd)
      k->starts[cells++] = i;
  k->starts[cells] = count;
  return cells;
}

/* ---- The rows of one cell ---- */

static void gather_rows(const kriging *k, patch *s) {
  const vectors basis = k->p->inducing.basis;
  pick_sites(&k->v->sites, &k->v->metric, &s->rows, s->near.ranks, s->count);
  for (size_t i = 0; basis.data && i < s->count; i++)
    memcpy(s->basis + i * basis.stride, vector_at(basis, s->near.ranks[i]),
           basis.stride * sizeof *s->basis);
}

/* Gives the variance that may be rounding alone. */
static double fill_rows(const kriging *k, patch *s) {
  const inducing_part *inducing = &k->p->inducing;
  const uint32_t *ranks = s->near.ranks;
  fill_lower(&s->near.worker, all_terms(s->near.worker.cov), &s->rows, 0, s->factor);
  double largest = 0;
  for (size_t i = 0; i < s->count; i++) {
    double *row = s->factor.data + i * s->factor.stride;
    largest = fmax(largest, row[i]);
    row[i] += k->v->noise[ranks[i]];
    for (size_t j = 0; k->v->base.problem->noise_cov_size && j <= i; j++)
      row[j] += vecchia_noise_cov(k->v, ranks[i], ranks[j]);
  }
  if (inducing->rank)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)s->count, (int)inducing->rank, -1,
                s->basis, (int)inducing->basis.stride, 1, s->factor.data, (int)s->factor.stride);
  return (double)s->count * DBL_EPSILON * largest;
}

/* Many rows without noise may tell no more than some of them, and then the rest are dropped. */
static void factor_rows(const kriging *k, patch *s) {
  int size = (int)s->count, stride = (int)s->factor.stride, kept = 0;
  gather_rows(k, s);
  fill_rows(k, s);
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, s->factor.data, stride) == 0) return;
  double rounding = fill_rows(k, s);
  LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', size, s->factor.data, stride, s->pivots, &kept,
                      rounding, s->values);
  s->count = (size_t)kept;
  for (size_t i = 0; i < s->count; i++) s->pivots[i] = (int)s->near.ranks[s->pivots[i] - 1];
  for (size_t i = 0; i < s->count; i++) s->near.ranks[i] = (uint32_t)s->pivots[i];
  gather_rows(k, s);
}

/* ---- Its points ---- */

void solve_rows(matrix_view factor, size_t size, bool transposed, matrix_view rows, size_t count) {
  if (count == 1)
    cblas_dtrsv(CblasRowMajor, CblasLower, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
                (int)size, factor.data, (int)factor.stride, rows.data, 1);
  else
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transposed ? CblasNoTrans : CblasTrans,
                CblasNonUnit, (int)count, (int)size, 1, factor.data, (int)factor.stride, rows.data,
                (int)rows.stride);
}

static void add_squares(double *sums, double sign, matrix_view rows, size_t size, size_t count) {
  for (size_t t = 0; t < count; t++)
    sums[t] += sign * dot(rows.data + t * rows.stride, rows.data + t * rows.stride, size);
}

/* Leaves in `cross` the weights of the rows, and in `target_basis` those of u. */
static void find_weights(const kriging *k, patch *s, double *explained) {
  const inducing_part *inducing = &k->p->inducing;
  size_t count = s->targets.count, rank = inducing->rank;
  matrix_view cross = {s->cross, s->factor.stride}, own = {s->target_basis, inducing->basis.stride};
  fill_cross(&s->near.worker, k->request->terms, &s->targets, &s->rows, cross);
  if (rank) {
    inducing_basis(inducing, &s->near.worker, k->request->terms, &s->targets, own.data,
                   own.data + count * own.stride);
    add_squares(explained, 1, own, rank, count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)s->count, (int)rank, -1,
                own.data, (int)own.stride, s->basis, (int)own.stride, 1, cross.data,
                (int)cross.stride);
  }
  solve_rows(s->factor, s->count, false, cross, count);
  add_squares(explained, 1, cross, s->count, count);
  solve_rows(s->factor, s->count, true, cross, count);
  if (rank)
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)count, (int)rank, (int)s->count, -1,
                cross.data, (int)cross.stride, s->basis, (int)own.stride, 1, own.data,
                (int)own.stride);
}

static void krige_batch(const kriging *k, patch *s, const size_t *which, size_t count) {
  const cross_request *r = k->request;
  const predictor *p = k->p;
  size_t width = p->residuals.count, rank = p->inducing.rank;
  matrix_view own = {s->target_basis, p->inducing.basis.stride};
  double explained[BATCH] = {0}, far[BATCH] = {0};
  points_pick(&s->targets, r->at, which, count, r->workers->cov->columns);
  find_weights(k, s, explained);
  if (p->alpha) multiply_sites(k->v, &s->near.worker, r->terms, &s->targets, p->alpha, far);
  for (size_t w = 0; w < width; w++) {
    for (size_t i = 0; i < s->count; i++)
      s->values[i] = vector_at(p->residuals, w)[s->near.ranks[i]];
    for (size_t t = 0; t < count; t++) {
      double sum = dot(s->cross + t * s->factor.stride, s->values, s->count);
      if (rank) sum += dot(own.data + t * own.stride, vector_at(p->inducing.means, w), rank);
      r->products[which[t] * width + w] = w == 0 ? sum + far[t] : sum;
    }
  }
  if (!r->explained) return;
  if (rank) {
    solve_rows((matrix_view){p->inducing.precision_factor, own.stride}, rank, false, own, count);
    add_squares(explained, -1, own, rank, count);
  }
  for (size_t t = 0; t < count; t++) r->explained[which[t]] = explained[t];
}

static void krige_points(const kriging *k, patch *s, const size_t *which, size_t count) {
  if (count) factor_rows(k, s);
  for (size_t first = 0; first < count; first += BATCH)
    krige_batch(k, s, which + first, smaller(BATCH, count - first));
}

/* A point whose cell's rows lack the one that it needs is kriged from rows round itself. */
static void krige_cell(const kriging *k, patch *s, size_t *which, size_t count) {
  size_t dims = k->v->metric.dims, served = 0;
  memcpy(s->near.place, k->centres + which[0] * dims, dims * sizeof *k->centres);
  s->count = nearby_find(&s->near, k->request->at, which[0]);
  for (size_t t = 0; t < count; t++) {
    size_t point = which[t];
    if (k->needed[point] != NO_RANK && !is_among(s->near.ranks, s->count, k->needed[point]))
      continue;
    which[t] = which[served];
    which[served++] = point;
  }
  krige_points(k, s, which, served);
  for (size_t t = served; t < count; t++) {
    metric_place(&k->v->metric, k->request->at, which[t], s->near.place);
    s->count = nearby_find(&s->near, k->request->at, which[t]);
    krige_points(k, s, which + t, 1);
  }
}

static void krige_share(void *context, int thread, int threads) {
  const kriging *k = context;
  LIMIT_THREADS(1);
  for (size_t c = k->first + (size_t)thread; c < k->end; c += (size_t)threads)
    krige_cell(k, &k->patches[thread], k->order + k->starts[c], k->starts[c + 1] - k->starts[c]);
}

/* ---- All the points ---- */

size_t usual_rows(const vecchia *v) {
  size_t n = site_count_of(v);
  return v->size < n ? smaller(2 * (v->size - 1 + smaller(v->size - 1, USUAL_NEIGHBOURS)), n) : n;
}

double kriging_cost(const vecchia *v, size_t rows, size_t rank) {
  double m = (double)rows, r = (double)rank, pair = v->base.problem->workers.cov->cost;
  return m * (200 + m * (pair / 2 + m / 100 + r / 30)) + r * (pair + r / 4);
}

/* Works through so many items of this cost, with pauses for the monitor. */
static cov_status run_stretches(kriging *k, int threads, shared_work *work, size_t count,
                                double cost, cov_error *error) {
  size_t most = (size_t)threads * (size_t)(1 + BETWEEN_POLLS / cost);
  for (k->first = 0; k->first < count; k->first = k->end) {
    cov_progress progress = {"predicting", k->first, count, NAN};
    if (k->first > 0) TRY(monitor_poll(k->v->base.problem->monitor, progress, error));
    k->end = smaller(count, k->first + most);
    run_shared(threads, work, k);
  }
  return COV_OK;
}

cov_status predictor_krige(const vecchia *v, const predictor *p, const cross_request *request,
                           cov_error *error) {
  size_t count = request->at->count;
  double cost =
      1000 + kriging_cost(v, p->rows, p->inducing.rank) + (p->alpha ? (double)rows_of(v) : 0);
  int threads =
      threads_for(cost * (double)count, (int)smaller(count, (size_t)request->workers->size));
  SCRATCH(scratch);
  kriging k = {v,
               p,
               request,
               NEW(&scratch, patch, (size_t)threads),
               NUMBERS(&scratch, count * v->metric.dims),
               NEW(&scratch, uint32_t, count),
               NEW(&scratch, size_t, count),
               NEW(&scratch, size_t, count + 1)};
  for (int i = 0; k.patches && i < threads; i++) k.patches[i] = patch_new(&scratch, &k, i);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(run_stretches(&k, threads, place_share, count, 100 * MOST_CELL_ROWS, error));
  return run_stretches(&k, threads, krige_share, sort_into_cells(&k), cost, error);
}
