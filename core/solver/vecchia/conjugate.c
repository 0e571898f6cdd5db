#include "solver/vecchia/conjugate.h"

#include "base/parallel.h"
#include "solver/vecchia/constants.h"

#include <string.h>

/* ---- Products with the covariance ---- */

/* Pairs a point with a batch of sites, which stays in the cache while the point changes. */
static pairs batch_of_sites(const vecchia *v, const points *at, size_t first) {
  pairs batch = {at, &v->sites.x, .runs = groups_of(smaller(COV_BATCH, site_count_of(v) - first))};
  for (size_t k = 0; k < batch.runs; k++) batch.second[k] = first + k * COV_LANES;
  return batch;
}

/* Gives the point's covariances with the batch times the weights. Unless `mirror` is null, it gains
 * those covariances times the point's own weight. */
COV_VECTOR static double multiply_batch(const kernel_workers *worker, term_range terms,
                                        pairs *batch, size_t point, const double *weights,
                                        double *mirror) {
  size_t first = batch->second[0], count = batch->runs * COV_LANES;
  for (size_t k = 0; k < MOST_RUNS; k++) batch->first[k] = point;
  const double *values = evaluate_pairs(worker->cov, terms, batch, worker->evaluators);
  if (mirror) add_scaled(mirror + first, weights[point], values, count);
  return dot(values, weights + first, count);
}

void multiply_sites(const vecchia *v, const kernel_workers *worker, term_range terms,
                    const points *at, const double *weights, double *out) {
  for (size_t first = 0; first < site_count_of(v); first += COV_BATCH) {
    pairs batch = batch_of_sites(v, at, first);
    for (size_t i = 0; i < at->count; i++)
      out[i] += multiply_batch(worker, terms, &batch, i, weights, NULL);
  }
}

/* Each batch of the stretch meets itself and the sites after it, which the threads share. */
static void multiply_share(void *context, int thread, int threads) {
  const conjugate *c = context;
  kernel_workers worker = kernel_worker(c->workers, thread);
  double *out = vector_at(c->products, (size_t)thread);
  for (size_t first = c->first; first < c->end; first += COV_BATCH) {
    pairs batch = batch_of_sites(c->v, &c->v->sites.x, first);
    size_t count = site_count_of(c->v) - first;
    size_t end = first + count * (size_t)(thread + 1) / (size_t)threads;
    for (size_t i = first + count * (size_t)thread / (size_t)threads; i < end; i++)
      out[i] += multiply_batch(&worker, all_terms(worker.cov), &batch, i, c->direction,
                               i < first + COV_BATCH ? NULL : out);
  }
}

double conjugate_cost(const vecchia *v) {
  return square((double)site_count_of(v)) / 2 * v->base.problem->workers.cov->cost;
}

/* Leaves A times the direction in the first of the products. */
static cov_status multiply(conjugate *c, cov_error *error) {
  const vecchia *v = c->v;
  size_t n = site_count_of(v);
  size_t stretch = COV_BATCH * (size_t)(1 + BETWEEN_POLLS / COV_BATCH / (double)n);
  memset(c->products.data, 0, c->products.count * c->products.stride * sizeof(double));
  for (c->first = 0; c->first < n; c->first = c->end) {
    cov_progress progress = {"refining the means", c->first, n, NAN};
    TRY(monitor_poll(v->base.problem->monitor, progress, error));
    c->end = smaller(n, c->first + stretch);
    run_shared((int)c->products.count, multiply_share, c);
  }
  double *out = c->products.data;
  for (size_t t = 1; t < c->products.count; t++) add_scaled(out, 1, vector_at(c->products, t), n);
  EACH (i, n) out[i] += v->noise[i] * c->direction[i];
  for (size_t i = 0; v->base.problem->noise_cov_size && i < n; i++)
    for (size_t j = 0; j < n; j++) out[i] += vecchia_noise_cov(v, i, j) * c->direction[j];
  return COV_OK;
}

/* ---- The iteration ---- */

static void choose_direction(conjugate *c) {
  size_t n = site_count_of(c->v);
  double before = c->squared_norm, *steepest = c->products.data;
  inducing_divide(c->v, c->inducing, c->residual, steepest, c->work);
  c->squared_norm = fmax(dot(c->residual, steepest, n), 0);
  double kept = before > 0 ? c->squared_norm / before : 0;
  EACH (i, n) c->direction[i] = steepest[i] + kept * c->direction[i];
}

conjugate conjugate_new(arena *memory, const vecchia *v, const kernel_workers *workers,
                        const inducing_part *inducing, double *alpha, double *residual) {
  size_t stride = padded(site_count_of(v));
  size_t threads = (size_t)threads_for(conjugate_cost(v), workers->size);
  conjugate c = {v,
                 workers,
                 inducing,
                 .direction = NUMBERS(memory, stride),
                 .work = NUMBERS(memory, 2 * stride + inducing->rank),
                 .products = {NUMBERS(memory, threads * stride), threads, stride}};
  c.alpha = alpha;
  c.residual = residual;
  if (!memory->failed) choose_direction(&c);
  return c;
}

cov_status conjugate_step(conjugate *c, cov_error *error) {
  size_t n = site_count_of(c->v);
  TRY(multiply(c, error));
  double curvature = dot(c->direction, c->products.data, n);
  if (!(curvature > 0 && isfinite(curvature)))
    return FAIL(error, COV_NOT_DEFINITE, "the covariance matrix is numerically singular");
  add_scaled(c->alpha, c->squared_norm / curvature, c->direction, n);
  add_scaled(c->residual, -c->squared_norm / curvature, c->products.data, n);
  choose_direction(c);
  return COV_OK;
}
