/* Each group's covariance as F F', by a Cholesky factorisation with pivoting. It stops when what is
 * left is rounding error: at once for an intercept, and never for a rough field. */
#include "solver/groups/groups.h"

#include <float.h>
#include <lapacke.h>
#include <string.h>

/* Against the group's largest variance. */
static const double ROUNDING = 32 * DBL_EPSILON, BEYOND_ROUNDING = 1e-9;
/* A term whose variance is zero is given this, which changes nothing but keeps its gradient. */
static const double LEAST_VARIANCE = 1e-200;
/* Columns are evaluated one at a time up to this rank, or this share of the sites. Beyond that,
 * LAPACK is quicker on the whole matrix. */
enum { LOW_RANK = 40, LOW_RANK_ONE_IN = 16, SITES_WORTH_POLLING = 1000 };

static const term_range ALONE = {0, 1};

void lone_term_start(lone_term *t, const kernel_workers *workers, size_t index) {
  *t = (lone_term){*workers->cov->terms[index], &t->node, *workers->cov, *workers};
  t->cov.terms = &t->root;
  t->cov.term_count = 1;
  t->workers.cov = &t->cov;
}

typedef struct pivoting {
  groups *solver;
  lone_term term; /* at unit variance */
  points sites;
  buffer matrix;
  double *diagonal, *left, least;
  size_t *pivots;
  int *permutation;
  block f; /* in the matrix */
} pivoting;

static cov_status decline(const char *reason, cov_error *error) {
  return FAIL(error, COV_DECLINED, "%s", reason);
}

static cov_status check_cost(const pivoting *p, size_t rank, cov_error *error) {
  const solver *base = &p->solver->base;
  if (group_cost(base->problem->workers.cov, p->sites.count, rank) > base->budget)
    return decline("a term has too high a rank", error);
  if (p->sites.count < SITES_WORTH_POLLING) return COV_OK;
  return monitor_poll(base->problem->monitor, (cov_progress){"factoring", .objective = NAN}, error);
}

COV_VECTOR static void eliminate(vectors earlier, size_t pivot, size_t count, double *left) {
  double *next = vector_at(earlier, earlier.count), scale = 1 / sqrt(left[pivot]);
  for (size_t k = 0; k < earlier.count; k++)
    add_scaled(next, -vector_at(earlier, k)[pivot], vector_at(earlier, k), count);
  EACH (i, count) {
    next[i] *= scale;
    left[i] -= square(next[i]);
  }
  left[pivot] = 0;
}

static cov_status pivot_by_columns(pivoting *p, bool *finished, cov_error *error) {
  size_t count = p->sites.count, stride = padded(count);
  for (size_t rank = 0;; rank++) {
    size_t pivot = 0;
    for (size_t i = 1; i < count; i++)
      if (p->left[i] > p->left[pivot]) pivot = i;
    double *data = buffer_reserve(&p->matrix, (rank + 1) * stride);
    if (!data) return decline("a term's rank is too high for the memory", error);
    p->f = (block){data, count, rank, 1, stride};
    *finished = !(p->left[pivot] > p->least);
    if (*finished || rank >= larger(LOW_RANK, count / LOW_RANK_ONE_IN)) return COV_OK;
    if (rank >= LOW_RANK) TRY(check_cost(p, rank, error));
    points one = points_part(&p->sites, pivot, 1);
    fill_cross(&p->term.workers, ALONE, &one, &p->sites, (matrix_view){data + rank * stride, 0});
    eliminate((vectors){data, rank, stride}, pivot, count, p->left);
    p->pivots[rank] = pivot;
  }
}

/* Leaves the rows of F in the order of the pivots. */
static cov_status pivot_whole(pivoting *p, cov_error *error) {
  size_t count = p->sites.count, stride = padded(count);
  double *data = buffer_reserve(&p->matrix, (count + 2) * stride);
  if (!data) return decline("a term's rank is too high for the memory", error);
  fill_lower(&p->term.workers, ALONE, &p->sites, 0, (matrix_view){data, stride});
  int rank = 0;
  LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', (int)count, data, (int)stride, p->permutation, &rank,
                      p->least, data + count * stride);
  p->f = (block){data, count, (size_t)rank, stride, 1};
  for (size_t i = 0; i < count; i++) p->pivots[i] = (size_t)p->permutation[i] - 1;
  return check_cost(p, (size_t)rank, error);
}

static cov_status keep_factor(const pivoting *p, bool permuted, double sd, group_factor *g,
                              cov_error *error) {
  size_t count = p->f.rows, rank = p->f.columns;
  double *data = NUMBERS(&p->solver->factor_memory, (count + rank + 1) * rank);
  if (!data) return OUT_OF_MEMORY(error);
  g->f = block_new(data, count, rank);
  g->inverse = block_new(data + count * rank, rank, rank);
  g->pivots = memcpy(data + (count + rank) * rank, p->pivots, rank * sizeof *p->pivots);
  for (size_t i = 0; i < count; i++) {
    size_t site = permuted ? p->pivots[i] : i;
    double *row = block_at(g->f, site, 0), left = p->diagonal[site];
    for (size_t k = 0; k < (permuted ? smaller(i + 1, rank) : rank); k++) {
      left -= square(*block_at(p->f, i, k));
      row[k] = sd * *block_at(p->f, i, k);
    }
    if (!(fabs(left) * ROUNDING <= BEYOND_ROUNDING * p->least))
      return decline("a term is not finite and positive definite", error);
  }
  for (size_t k = 0; k < rank; k++)
    memcpy(block_at(g->inverse, k, 0), block_at(g->f, g->pivots[k], 0), (k + 1) * sizeof *data);
  block_invert_lower(g->inverse);
  return COV_OK;
}

static cov_status factor_group(pivoting *p, double sd, group_factor *g, cov_error *error) {
  double largest = 0;
  for (size_t i = 0; i < p->sites.count; i++) largest = fmax(largest, p->left[i] = p->diagonal[i]);
  p->least = ROUNDING * largest;
  bool finished;
  TRY(pivot_by_columns(p, &finished, error));
  if (!finished) TRY(pivot_whole(p, error));
  return keep_factor(p, !finished, sd, g, error);
}

/* A group's sites begin anywhere, so a whole vector of valid points must follow the last. */
static void pick_sites(points *to, const points *from, const grouped_term *t, size_t columns) {
  points_pick(to, from, t->row_of_site, site_count(t), columns);
  for (size_t c = 0; to->count > 0 && c < columns; c++)
    for (size_t i = to->count; i < to->stride; i++) column(to, c)[i] = column(to, c)[0];
}

static cov_status factor_term(groups *s, size_t index, cov_error *error) {
  const problem *of = s->base.problem;
  grouped_term *t = &s->layout.terms[index];
  term_factor *made = &s->terms[index];
  size_t count = site_count(t), columns = of->workers.cov->columns, most = 0;
  for (size_t g = 0; g < t->groups.count; g++) most = larger(most, sites_in(t, g));
  SCRATCH(scratch);
  double *diagonal = NUMBERS(&scratch, padded(count));
  pivoting p = {s, .left = NUMBERS(&scratch, most), .pivots = NEW(&scratch, size_t, most),
                .permutation = NEW(&scratch, int, most)};
  made->sites = points_new(&s->factor_memory, count + COV_LANES, columns);
  made->groups = NEW(&s->factor_memory, group_factor, t->groups.count);
  if (scratch.failed || s->factor_memory.failed) return OUT_OF_MEMORY(error);
  pick_sites(&made->sites, &of->x, t, columns);
  lone_term_start(&p.term, &of->workers, index);
  double sd = sqrt(fmax(p.term.node.factor, LEAST_VARIANCE));
  p.term.node.factor = 1;
  fill_diagonal(&p.term.workers, ALONE, &made->sites, diagonal);
  cov_status status = COV_OK;
  for (size_t g = 0; status == COV_OK && g < t->groups.count; g++) {
    p.sites = sites_of(s, index, g);
    p.diagonal = diagonal + t->first_site[g];
    status = factor_group(&p, sd, &made->groups[g], error);
    t->rank[g] = made->groups[g].f.columns;
  }
  buffer_free(&p.matrix);
  return status;
}

cov_status factor_terms(groups *s, cov_error *error) {
  s->terms = NEW(&s->factor_memory, term_factor, s->layout.term_count);
  if (!s->terms) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < s->layout.term_count; k++) TRY(factor_term(s, k, error));
  return COV_OK;
}

void sum_by_site(const groups *s, size_t term, const double *v, double *out) {
  const grouped_term *t = &s->layout.terms[term];
  memset(out, 0, site_count(t) * sizeof *out);
  for (size_t i = 0; i < s->layout.rows; i++) out[t->site_of_row[i]] += v[i];
}
