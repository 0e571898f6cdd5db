/* Predictions and draws, averaged over a model's sets of parameters.
 *
 * Where one set cannot answer, as when rounding spoils a nearly singular covariance, the best
 * values take its place. If the query itself is at fault, they then give the error. */
#include "model/average.h"
#include "model/draws/draws.h"
#include "model/predictive.h"

#include <covary/system.h>
#include <string.h>

static bool needs_stand_in(cov_status status) {
  return status == COV_NOT_DEFINITE || status == COV_INVALID;
}

static cov_status poll(const cov_model *m, const average *sets, size_t k, cov_error *error) {
  cov_progress progress = {"averaging", k, sets->chosen.count, NAN};
  return k ? cov_model_poll(m, progress, error) : COV_OK;
}

/* ---- Moments ---- */

/* West's weighted form of Welford's method. `sum` holds the running mean and, in place of each sd
 * and the covariance, the weighted sum of the sets' own and of their means' scatter. */
static void include(cov_prediction sum, double weight_before, cov_prediction one, double weight,
                    size_t count) {
  double share = weight / (weight_before + weight), scatter = weight_before * share;
  double *change = one.mean;
  add_scaled(change, -1, sum.mean, count);
  add_scaled(sum.mean, share, change, count);
  for (size_t i = 0; sum.sd && i < count; i++)
    sum.sd[i] += weight * square(one.sd[i]) + scatter * square(change[i]);
  for (size_t i = 0; sum.sd_obs && i < count; i++)
    sum.sd_obs[i] += weight * square(one.sd_obs[i]) + scatter * square(change[i]);
  for (size_t i = 0; sum.cov && i < count; i++)
    EACH (j, count)
      sum.cov[i * count + j] += weight * one.cov[i * count + j] + scatter * (change[i] * change[j]);
}

static void clear(double *values, size_t count) {
  if (values) memset(values, 0, count * sizeof *values);
}

/* `room` has four numbers for each point, and then any covariance. */
static cov_status average_moments(const cov_model *m, const average *sets, cov_query query,
                                  cov_prediction out, double *room, cov_error *error) {
  size_t n = query.count;
  cov_prediction one = {room, out.sd ? room + n : NULL, out.sd_obs ? room + 2 * n : NULL,
                        out.cov ? room + 4 * n : NULL};
  if (!out.mean) out.mean = room + 3 * n;
  clear(out.mean, n);
  clear(out.sd, n);
  clear(out.sd_obs, n);
  clear(out.cov, n * n);
  double total = 0;
  for (size_t k = 0; k < sets->chosen.count; total += sets->chosen.weights[k++]) {
    TRY(poll(m, sets, k, error));
    cov_status status = cov_model_predict(sets->members[k], query, one, error);
    TRY(needs_stand_in(status) ? cov_model_predict(m, query, one, error) : status);
    include(out, total, one, sets->chosen.weights[k], n);
  }
  for (size_t i = 0; out.sd && i < n; i++) out.sd[i] = sqrt(out.sd[i]);
  for (size_t i = 0; out.sd_obs && i < n; i++) out.sd_obs[i] = sqrt(out.sd_obs[i]);
  return COV_OK;
}

static double *from(const double *array, size_t first) {
  return array ? (double *)array + first : NULL;
}

/* With a workspace nothing may be allocated, so the points are taken a few at a time. */
static cov_status average_in_blocks(const cov_model *m, const average *sets, cov_query query,
                                    cov_prediction out, cov_error *error) {
  enum { BLOCK = 256 };
  double room[4 * BLOCK];
  for (size_t first = 0; first < query.count; first += BLOCK) {
    cov_query block = query;
    block.count = smaller(BLOCK, query.count - first);
    block.x = from(query.x, first * model_width(m));
    block.errors = from(query.errors, first);
    block.row_data = from(query.row_data, first);
    if (query.functionals) block.functionals += first;
    cov_prediction part = {from(out.mean, first), from(out.sd, first), from(out.sd_obs, first)};
    TRY(average_moments(m, sets, block, part, room, error));
  }
  return COV_OK;
}

cov_status averaged_predict(const cov_model *m, const average *sets, cov_query query,
                            cov_prediction out, cov_error *error) {
  query.no_average = true;
  if (query.workspace && !out.cov) return average_in_blocks(m, sets, query, out, error);
  size_t n = query.count;
  if (out.cov)
    TRY(cov_check_memory(24 * square((double)n), "the covariance of so many points", error));
  SCRATCH(scratch);
  double *room = NUMBERS(&scratch, 4 * n + (out.cov ? n * n : 0));
  return room ? average_moments(m, sets, query, out, room, error) : OUT_OF_MEMORY(error);
}

/* ---- The distribution ---- */

typedef struct asking {
  const cov_model *model;
  const average *sets;
  cov_query query;
} asking;

static cov_status predict_set(void *context, size_t k, cov_predictive **part, cov_error *error) {
  const asking *q = context;
  TRY(poll(q->model, q->sets, k, error));
  cov_status status = model_component(q->sets->members[k], q->query, NULL, part, error);
  TRY(needs_stand_in(status) ? model_component(q->model, q->query, NULL, part, error) : status);
  return query_is_skewed(q->model, q->query) ? COV_OK : predictive_finish_single(*part, error);
}

cov_status averaged_predictive(const cov_model *m, const average *sets, cov_query query,
                               cov_predictive **predictive, cov_error *error) {
  const double bytes_of_component = 10 * sizeof(double);
  size_t count = sets->chosen.count;
  TRY(cov_check_memory(bytes_of_component * (double)count * (double)query.count,
                       "averaging at so many points at once", error));
  query.no_average = true;
  asking q = {m, sets, query};
  SCOPED(predictive_release) cov_predictive *p = predictive_new(query.count, count);
  if (p) p->weights = arena_copy(&p->memory, sets->chosen.weights, count, sizeof(double));
  if (!p || !p->weights) return OUT_OF_MEMORY(error);
  p->keeps_parts = true;
  if (query_is_skewed(m, query)) {
    SCOPED(predictive_release) cov_predictive *best = NULL;
    TRY(cov_model_predictive(m, query, &best, error));
    for (size_t k = 0; k < count; k++) TRY(predict_set(&q, k, &p->parts[k], error));
    TRY(predictive_finish_with_moments(p, &best->summary, error));
  } else {
    TRY(predictive_finish_mixture(p, predict_set, &q, error));
  }
  *predictive = p;
  p = NULL;
  return COV_OK;
}

/* ---- Draws ---- */

/* The set whose share of the weights, laid end to end, holds this position. */
static size_t set_at(const average *sets, double position) {
  size_t k = 0;
  while (k + 1 < sets->chosen.count && (position -= sets->chosen.weights[k]) >= 0) k++;
  return k;
}

/* Each draw picks its set first, and each set then makes all of its draws together. */
cov_status averaged_sample(const cov_model *m, const average *sets, cov_query query, bool noisy,
                           size_t count, uint64_t seed, double *draws, cov_error *error) {
  enum { STREAM_OF_SETS = 3 };
  size_t size = query.count, totals[MOST_SETS] = {0}, most = 0;
  SCRATCH(scratch);
  size_t *picks = NEW(&scratch, size_t, count);
  gsl_rng *generator = random_new(&scratch, seed, STREAM_OF_SETS);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  uint64_t first_seed = (uint64_t)gsl_rng_get(generator) << 32 | gsl_rng_get(generator);
  for (size_t j = 0; j < count; j++) {
    picks[j] = query.stream ? set_at(sets, stream_position(query.stream, j))
                            : draw_index(sets->chosen.weights, sets->chosen.count, sizeof(double),
                                         generator);
    most = larger(most, ++totals[picks[j]]);
  }
  double *own = NUMBERS(&scratch, most * size);
  if (!own) return OUT_OF_MEMORY(error);
  query.no_average = true;
  for (size_t k = 0; k < sets->chosen.count; k++) {
    if (totals[k] == 0) continue;
    TRY(poll(m, sets, k, error));
    cov_status status =
        cov_model_sample(sets->members[k], query, noisy, totals[k], first_seed + k, own, error);
    if (needs_stand_in(status))
      status = cov_model_sample(m, query, noisy, totals[k], first_seed + k, own, error);
    TRY(status);
    for (size_t j = 0, used = 0; j < count; j++)
      if (picks[j] == k) memcpy(draws + j * size, own + used++ * size, size * sizeof *own);
  }
  return COV_OK;
}
