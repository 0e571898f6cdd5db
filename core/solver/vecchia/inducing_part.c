/* Choosing the inducing points, and conditioning their values on all the rows. Given those values,
 * the rows' covariance is approximated in Vecchia's way. */
#include "solver/vecchia/kriging.h"

#include "base/parallel.h"
#include "solver/vecchia/constants.h"
#include "solver/vecchia/nearby.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

enum { STRETCH = 4096 }; /* sites that are dealt with between two polls */

/* ---- The prior ---- */

/* out[i][j] = k(a[i], b[j]), in those of the terms that are marked. */
static void fill_marked(const kernel_workers *workers, term_range terms, const bool *marked,
                        const points *a, const points *b, matrix_view out, double *work) {
  size_t size = a->count * out.stride, filled = 0;
  for (size_t t = terms.first; t < terms.end; t++) {
    if (!marked[t]) continue;
    fill_cross(workers, (term_range){t, t + 1}, a, b,
               (matrix_view){filled ? work : out.data, out.stride});
    if (filled++) add_scaled(out.data, 1, work, size);
  }
  if (!filled) memset(out.data, 0, size * sizeof *out.data);
}

/* A term that changes between one candidate and the next would only be noise in the inducing
 * values, and hide the others. It is left to the near rows, unless there are no others. */
static void mark_broad_terms(const kernel_workers *workers, const points *candidates,
                             matrix_view matrix, bool *broad) {
  size_t count = workers->cov->term_count, marked = 0;
  for (size_t t = 0; count > 1 && t < count; t++) {
    fill_lower(workers, (term_range){t, t + 1}, candidates, 0, matrix);
    double shared = 0, whole = 0;
    for (size_t i = candidates->count / 2; i < candidates->count; i++) {
      const double *row = matrix.data + i * matrix.stride;
      double most = 0;
      for (size_t j = 0; j < candidates->count / 2; j++) most = fmax(most, fabs(row[j]));
      shared += most;
      whole += row[i];
    }
    marked += broad[t] = shared >= BROAD_CORRELATION * whole;
  }
  for (size_t t = 0; marked == 0 && t < count; t++) broad[t] = true;
}

/* The pivots of a Cholesky factorisation among some candidates: the first sites, which are spread
 * evenly, and a few of the others, since under a period the first may all be in phase. */
static cov_status choose_points(const vecchia *v, const kernel_workers *workers, predictor *p,
                                size_t rank, cov_error *error) {
  size_t n = site_count_of(v), count = smaller(2 * rank, n), stride = padded(count);
  size_t first = count - count / 3, columns = workers->cov->columns;
  SCRATCH(scratch);
  uint32_t *ranks = NEW(&scratch, uint32_t, count), *chosen = NEW(&scratch, uint32_t, count);
  int *pivots = NEW(&scratch, int, count), kept = 0;
  points candidates = points_new(&scratch, count, columns);
  double *matrix = NUMBERS(&scratch, count * stride), *work = NUMBERS(&scratch, count * stride);
  bool *broad = NEW(&p->memory, bool, workers->cov->term_count);
  if (scratch.failed || !broad) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++)
    ranks[i] = (uint32_t)(i < first ? i : first + (i - first) * (n - first) / (count - first));
  pick_sites(&v->sites, &v->metric, &candidates, ranks, count);
  mark_broad_terms(workers, &candidates, (matrix_view){matrix, stride}, broad);
  fill_marked(workers, all_terms(workers->cov), broad, &candidates, &candidates,
              (matrix_view){matrix, stride}, work);
  double largest = 0;
  for (size_t i = 0; i < count; i++)
    largest = fmax(largest, matrix[i * stride + i] *= 1 + INDUCING_NOISE);
  LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', (int)count, matrix, (int)stride, pivots, &kept,
                      2 * INDUCING_NOISE * largest, work);

  inducing_part *part = &p->inducing;
  rank = smaller(rank, (size_t)kept);
  size_t width = padded(rank), residuals = p->residuals.count;
  if (rank == 0) return COV_OK;
  TRY(cov_check_memory(8 * (double)n * (double)(width + v->size), "judging the approximation",
                       error));
  *part = (inducing_part){rank,
                          points_new(&p->memory, rank, columns),
                          broad,
                          NUMBERS(&p->memory, rank * width),
                          {NUMBERS(&p->memory, n * width), n, width},
                          NEW(&p->memory, across, groups_of(n) * v->size),
                          NUMBERS(&p->memory, rank * width),
                          {NUMBERS(&p->memory, residuals * width), residuals, width}};
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < rank; i++) {
    chosen[i] = ranks[pivots[i] - 1];
    memcpy(part->prior_factor + i * width, matrix + i * stride, (i + 1) * sizeof *matrix);
  }
  pick_sites(&v->sites, &v->metric, &part->z, chosen, rank);
  return COV_OK;
}

void inducing_basis(const inducing_part *part, const kernel_workers *workers, term_range terms,
                    const points *at, double *out, double *work) {
  matrix_view rows = {out, part->basis.stride};
  fill_marked(workers, terms, part->terms, at, &part->z, rows, work);
  solve_rows((matrix_view){part->prior_factor, rows.stride}, part->rank, false, rows, at->count);
}

/* ---- The posterior ---- */

typedef struct whitening {
  const vecchia *v;
  const inducing_part *part;
  vectors gathered; /* by thread: the basis of one block, and then its products with itself */
  vectors whitened; /* the rows of W times the basis, for one stretch */
} whitening;

/* Takes off one lane's matrix what the inducing values explain. */
static void explain_lane(const whitening *c, blocks *b, const ranks_across *ranks, size_t lane) {
  const vectors basis = c->part->basis;
  double *rows = vector_at(c->gathered, (size_t)b->thread), *gram = rows + b->size * basis.stride;
  for (size_t i = 0; i < b->size; i++)
    memcpy(rows + i * basis.stride, vector_at(basis, ranks[i][lane]), basis.stride * sizeof *rows);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)b->size, (int)c->part->rank, 1, rows,
              (int)basis.stride, 0, gram, (int)b->size);
  for (size_t i = 0; i < b->size; i++) {
    double *whole = &row_in(b, i)[i][lane], before = *whole;
    for (size_t j = 0; j <= i; j++) row_in(b, i)[j][lane] -= gram[i * b->size + j];
    bool is_filler = i + 1 < b->size && ranks[i][lane] == ranks[b->size - 1][lane];
    b->least[i][lane] = is_filler ? INFINITY : vecchia_rounding(b) * fabs(before / *whole);
  }
}

COV_VECTOR static void whiten_lane(const whitening *c, const blocks *b, size_t rank) {
  size_t lane = rank % COV_LANES;
  across *w = c->part->w + rank / COV_LANES * b->size;
  double *out = vector_at(c->whitened, rank % STRETCH);
  memset(out, 0, c->whitened.stride * sizeof *out);
  for (size_t i = 0; i < b->size; i++) {
    w[i][lane] = b->w[i][lane] * b->per_pivot[b->size - 1][lane];
    add_scaled(out, w[i][lane], vector_at(c->part->basis, rank_at(c->v, rank, i)), c->part->rank);
  }
}

static void whiten_group(void *context, blocks *b, size_t group) {
  const whitening *c = context;
  const ranks_across *ranks = c->v->ranks + group * b->size;
  size_t first = group * COV_LANES, lanes = smaller(COV_LANES, site_count_of(c->v) - first);
  LIMIT_THREADS(1);
  vecchia_fill(c->v, b, ranks, b->size);
  for (size_t l = 0; l < lanes; l++) explain_lane(c, b, ranks, l);
  blocks_factor(b);
  blocks_regress(b);
  for (size_t l = 0; l < lanes; l++) whiten_lane(c, b, first + l);
}

/* A site's neighbours come before it, so one pass makes the basis and the precision. */
static cov_status find_precision(const vecchia *v, const kernel_workers *workers,
                                 const inducing_part *part, cov_error *error) {
  size_t n = site_count_of(v), width = part->basis.stride,
         own = padded(v->size * (width + v->size));
  SCRATCH(scratch);
  whitening c = {v,
                 part,
                 {NUMBERS(&scratch, (size_t)workers->size * own), 0, own},
                 {NUMBERS(&scratch, smaller(STRETCH, n) * width), 0, width}};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  block_job job = {workers, {0}, NULL, v->size, whiten_group, &c};
  for (size_t i = 0; i < part->rank; i++) part->precision_factor[i * width + i] = 1;
  for (size_t first = 0; first < n; first += STRETCH) {
    cov_progress progress = {"conditioning inducing points", first, n, NAN};
    TRY(monitor_poll(v->base.problem->monitor, progress, error));
    points some = points_part(&v->sites.x, first, smaller(STRETCH, n - first));
    inducing_basis(part, workers, all_terms(workers->cov), &some, vector_at(part->basis, first),
                   c.whitened.data);
    TRY(blocks_run(job, groups_of(first), groups_of(first + some.count), error));
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)part->rank, (int)some.count, 1,
                c.whitened.data, (int)width, 1, part->precision_factor, (int)width);
  }
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)part->rank, part->precision_factor,
                          (int)width))
    return FAIL(error, COV_NOT_DEFINITE, "the inducing points' precision is numerically singular");
  return COV_OK;
}

void inducing_regress(const vecchia *v, const inducing_part *part, const double *x, double *mean,
                      double *work) {
  size_t n = site_count_of(v);
  matrix_view factor = {part->precision_factor, part->basis.stride};
  if (part->rank == 0) return;
  vecchia_divide_sites(v, part->w, x, work, work + padded(n));
  cblas_dgemv(CblasRowMajor, CblasTrans, (int)n, (int)part->rank, 1, part->basis.data,
              (int)part->basis.stride, work, 1, 0, mean, 1);
  solve_rows(factor, part->rank, false, (matrix_view){mean}, 1);
  solve_rows(factor, part->rank, true, (matrix_view){mean}, 1);
}

/* By Woodbury's identity, this divides what the inducing values leave of x. */
void inducing_divide(const vecchia *v, const inducing_part *part, const double *x, double *out,
                     double *work) {
  size_t n = site_count_of(v);
  double *left = work, *mean = work + 2 * padded(n);
  inducing_regress(v, part, x, mean, work);
  memcpy(left, x, padded(n) * sizeof *left);
  if (part->rank)
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)n, (int)part->rank, -1, part->basis.data,
                (int)part->basis.stride, mean, 1, 1, left, 1);
  vecchia_divide_sites(v, part->rank ? part->w : v->w, left, out, work + padded(n));
}

cov_status predictor_induce(const vecchia *v, const kernel_workers *workers, predictor *p,
                            size_t rank, cov_error *error) {
  const inducing_part *part = &p->inducing;
  TRY(choose_points(v, workers, p, rank, error));
  if (part->rank) TRY(find_precision(v, workers, part, error));
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, 2 * padded(site_count_of(v)));
  if (!work) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < part->means.count; k++)
    inducing_regress(v, part, vector_at(p->residuals, k), vector_at(part->means, k), work);
  return COV_OK;
}
