/* Derivatives of the approximate evidence. Let a block's target have mean mu and variance s^2 given
 * its neighbours, let w be its row of W, and let z be the neighbours' residuals times the inverse
 * of their matrix. Then d mu / s = w' dA z, and d log s^2 = w' dA w. */
#include "solver/vecchia/vecchia.h"

#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* ---- The gradient ---- */

typedef struct contraction {
  const vecchia *v;
  vectors residuals;
  vectors noise_slopes; /* by thread, then by rank; or with uniform noise, by lane */
  bool uniform;
} contraction;

/* With e = w'r, a block's part of the gradient is w' dA (e z + (e^2 - 1) w / 2). That is linear in
 * e z, so one solve serves all the vectors. */
COV_VECTOR static void gather_residuals(const contraction *c, blocks *b, const ranks_across *ranks,
                                        const across *w, across squares) {
  memset(b->z, 0, b->size * sizeof(across));
  for (size_t k = 0; k < c->residuals.count; k++) {
    const double *residual = vector_at(c->residuals, k);
    across e = {0};
    for (size_t i = 0; i < b->size; i++)
      EACH_LANE (l) {
        b->w[i][l] = residual[ranks[i][l]];
        e[l] += w[i][l] * b->w[i][l];
      }
    for (size_t i = 0; i < b->size; i++)
      EACH_LANE (l) b->z[i][l] += e[l] * b->w[i][l];
    EACH_LANE (l) squares[l] += square(e[l]);
  }
}

static void contract_group(void *context, blocks *b, size_t group) {
  const contraction *c = context;
  const vecchia *v = c->v;
  const ranks_across *ranks = v->ranks + group * v->size;
  const across *w = v->w + group * v->size;
  across squares = {0};
  vecchia_factor(v, b, ranks);
  gather_residuals(c, b, ranks, w, squares);
  blocks_solve(b);
  for (size_t i = 0; i < b->size; i++)
    EACH_LANE (l) b->z[i][l] += (squares[l] - 1) / 2 * w[i][l];
  blocks_contract(b, w, b->z);
  double *slopes = vector_at(c->noise_slopes, (size_t)b->thread);
  for (size_t i = 0; i < b->size; i++) {
    if (c->uniform)
      EACH_LANE (l) slopes[l] += w[i][l] * b->z[i][l];
    else
      for (size_t l = 0; l < COV_LANES; l++) slopes[ranks[i][l]] += w[i][l] * b->z[i][l];
  }
}

/* The model takes the slope for a row's noise to be half of (U U' - A^-1) on the diagonal. It gets
 * the diagonal that makes this true of the approximation. */
static void report_noise_slopes(const contraction *c, vectors u, double *inverse_diagonal) {
  const vecchia *v = c->v;
  size_t site_count = site_count_of(v);
  /* The residuals are no longer needed, so their memory is used again. */
  double *diagonal = v->spare;
  memset(diagonal, 0, site_count * sizeof *diagonal);
  for (size_t k = 0; k < u.count; k++) {
    double *sums = vector_at(c->residuals, k);
    vecchia_add_up(v, vector_at(u, k), sums);
    EACH (r, site_count) diagonal[r] += square(sums[r]);
  }
  for (size_t t = 0; t < c->noise_slopes.count; t++)
    for (size_t r = 0; r < (c->uniform ? COV_LANES : site_count); r++)
      diagonal[c->uniform ? 0 : r] -= 2 * vector_at(c->noise_slopes, t)[r];
  vecchia_spread_diagonal(v, diagonal, inverse_diagonal);
}

cov_status vecchia_contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                            cov_error *error) {
  const vecchia *v = (const vecchia *)s;
  const problem *p = s->problem;
  size_t threads = (size_t)p->workers.size;
  bool uniform = p->noise_is_uniform && v->repeats.count == 0;
  size_t stride = uniform ? COV_LANES : padded(site_count_of(v));
  SCRATCH(scratch);
  contraction c = {v,
                   vecchia_multiply(v, u, &scratch),
                   {NUMBERS(&scratch, threads * stride), threads, stride},
                   uniform};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(vecchia_sum_all(v, vecchia_job(v, "differentiating", contract_group, &c), gradient,
                      c.noise_slopes, error));
  report_noise_slopes(&c, u, inverse_diagonal);
  return COV_OK;
}

/* ---- The information ---- */

typedef struct inquiry {
  const vecchia *v;
  const information_request *request;
  const double *residual;
  size_t count;
  uint32_t *targets;
  double *roots;            /* of the number of blocks that each stands for */
  vectors means, variances; /* by target: d mu / s and d log s^2, times the root */
  double *shares; /* by site: the slope of its noise in that of its rows; null without repeats */
} inquiry;

/* All the first blocks are kept, since they alone tell of long distances. More rows make each step
 * of a fit costlier, and so are worth a better estimate. */
static void choose_targets(inquiry *q) {
  enum { EACH_FOLD = 48, OVERALL = 1024 };
  size_t n = site_count_of(q->v), each_fold = larger(EACH_FOLD, n / 256);
  q->count = 0;
  for (size_t r = 0, step; r < n; r += step, q->count++) {
    step = smaller(1 + smaller(r / each_fold, n / OVERALL), n - r);
    if (!q->targets) continue;
    q->targets[q->count] = (uint32_t)(r + step / 2);
    q->roots[q->count] = sqrt((double)step);
  }
}

static size_t noise_slot_at(const inquiry *q, size_t rank) {
  const double *levels = q->request->noise_levels;
  return q->request->noise_slots[levels ? (size_t)levels[q->v->sites.row[rank]] - 1 : 0];
}

static double share_at(const inquiry *q, size_t place) { return q->shares ? q->shares[place] : 1; }

/* Sets the shares, and adds up d log s^2 and its square over the repeats' differences, by
 * parameter. Each counts for its own row's level alone, which is near enough to steer by. */
static void inquire_of_repeats(const inquiry *q, double *totals, double *squares) {
  const repeats *r = &q->v->repeats;
  for (size_t place = 0; place < r->site_count; place++) q->shares[place] = 1;
  for (size_t i = 0; i < r->count; i++) {
    repeat one = r->list[i];
    double *share = &q->shares[one.place], slope = (1 + *share) * square(one.per_sd);
    *share = square(1 - one.gain) * *share + square(one.gain);
    totals[noise_slot_at(q, r->site_count + i)] += slope;
    squares[noise_slot_at(q, r->site_count + i)] += square(slope);
  }
}

/* Sets out[p] to `scale` times w' (dA / d parameter p) z, for one block. */
static void find_slopes(const inquiry *q, blocks *b, size_t lane, const across *z, double scale,
                        double *out) {
  double *sums = b->evaluator->gradient;
  block_contract(b, lane, b->w, z);
  for (size_t i = 0; q->request->noise_slots && i < b->size; i++)
    sums[noise_slot_at(q, b->ranks[i][lane])] +=
        b->w[i][lane] * z[i][lane] * share_at(q, b->ranks[i][lane]);
  for (size_t p = 0; p < b->cov->params->count; p++) {
    out[p] = scale * sums[p];
    sums[p] = 0;
  }
}

static void inquire(void *context, blocks *b, size_t group) {
  const inquiry *q = context;
  size_t first = group * COV_LANES;
  for (size_t i = 0; i < b->size; i++)
    for (size_t l = 0; l < COV_LANES; l++) {
      b->ranks[i][l] = rank_at(q->v, q->targets[first + l], i);
      b->w[i][l] = weight_at(q->v, q->targets[first + l], i);
    }
  vecchia_factor(q->v, b, b->ranks);
  for (size_t i = 0; i < b->size; i++)
    for (size_t l = 0; l < COV_LANES; l++) b->z[i][l] = q->residual[b->ranks[i][l]];
  blocks_solve(b);
  for (size_t i = first; i < smaller(first + COV_LANES, q->count); i++) {
    find_slopes(q, b, i - first, b->z, q->roots[i], vector_at(q->means, i));
    find_slopes(q, b, i - first, b->w, q->roots[i], vector_at(q->variances, i));
  }
}

/* The sample may miss a rare level of the noise, whose own rows tell at least this much. */
static void allow_for_rare_levels(const inquiry *q, double *least) {
  size_t count = q->means.stride;
  for (size_t r = 0; r < site_count_of(q->v); r++)
    least[noise_slot_at(q, r)] +=
        square(share_at(q, r) * square(weight_at(q->v, r, q->v->size - 1))) / 2;
  for (size_t p = 0; p < count; p++)
    q->request->matrix[p * count + p] = fmax(q->request->matrix[p * count + p], least[p]);
}

/* Fisher's information, for each target given its neighbours' values, estimated from a sample of
 * the blocks. */
cov_status vecchia_inform(solver *s, const information_request *request, cov_error *error) {
  const vecchia *v = (const vecchia *)s;
  const kernel_workers *c = &s->problem->workers;
  size_t count = c->cov->params->count;
  inquiry q = {v, request};
  choose_targets(&q);
  SCRATCH(scratch);
  q.residual = vecchia_multiply(v, (vectors){(double *)request->alpha, 1}, &scratch).data;
  q.targets = NEW(&scratch, uint32_t, padded(q.count));
  q.roots = NUMBERS(&scratch, q.count);
  q.means = (vectors){NUMBERS(&scratch, q.count * count), q.count, count};
  q.variances = (vectors){NUMBERS(&scratch, q.count * count), q.count, count};
  double *unused = NUMBERS(&scratch, count), *totals = NUMBERS(&scratch, count);
  double *least = NUMBERS(&scratch, count), *matrix = request->matrix;
  double *squares = NUMBERS(&scratch, count);
  if (v->repeats.count && request->noise_slots) q.shares = NUMBERS(&scratch, site_count_of(v));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (q.shares) inquire_of_repeats(&q, totals, squares);
  choose_targets(&q);
  cov_status status =
      blocks_run(vecchia_job(v, "differentiating", inquire, &q), 0, groups_of(q.count), error);
  TRY(collect_gradient(c, unused, error));
  TRY(status);

  int size = (int)count, targets = (int)q.count;
  LIMIT_THREADS(1);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, targets, 1 / request->scale,
              q.means.data, size, 0, matrix, size);
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, targets, 0.5, q.variances.data, size, 1,
              matrix, size);
  if (request->noise_levels) allow_for_rare_levels(&q, least);
  for (size_t p = 0; p < count; p++) matrix[p * count + p] += squares[p] / 2;
  if (!request->profiled) return COV_OK;
  for (size_t i = 0; i < q.count; i++)
    add_scaled(totals, q.roots[i], vector_at(q.variances, i), count);
  cblas_dsyr(CblasRowMajor, CblasLower, size, -0.5 / (double)rows_of(v), totals, 1, matrix, size);
  return COV_OK;
}
