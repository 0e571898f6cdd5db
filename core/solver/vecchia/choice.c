/* Choosing the cheapest way to predict that meets the tolerance. Where finer levels gain too slowly
 * for their cost, conjugate gradients refine the mean. */
#include "solver/vecchia/conjugate.h"
#include "solver/vecchia/nearby.h"
#include "solver/vecchia/tuning.h"

#include <lapacke.h>
#include <string.h>

/* The cheapest level whose sds, and if asked its means, are near enough; or null. */
static trial *first_within(tuning *t, bool means) {
  for (trial *one = t->trials; one < t->trials + t->count; one++)
    if (one->sd_error <= t->tolerance && (!means || one->shift <= SAFETY * t->tolerance))
      return one;
  return NULL;
}

/* ---- Conjugate gradients ---- */

/* Where a step is dear, a preconditioner with more neighbours saves more than it costs. */
static cov_status start_steps(tuning *t, predictor *p, conjugate *c, cov_error *error) {
  const vecchia *v = t->v;
  const inducing_part *inducing = &finest(t)->predictor.inducing;
  if (conjugate_cost(v) > DEAR_STEP_PER_ROW * (double)site_count_of(v) &&
      v->size <= CLOSE_NEIGHBOURS) {
    TRY(vecchia_with_neighbours(v, &t->workers, CLOSE_NEIGHBOURS, &t->memory, &t->closer, error));
    v = &t->closer;
    TRY(predictor_induce(v, &t->workers, &t->preconditioner, FIRST_RANK, error));
    inducing = &t->preconditioner.inducing;
  }
  vectors given = t->residuals;
  double *alpha = NUMBERS(&p->memory, given.stride);
  p->residuals.data =
      arena_copy(&p->memory, given.data, given.count * given.stride, sizeof(double));
  p->alpha = alpha;
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  *c = conjugate_new(&t->memory, v, &t->workers, inducing, alpha, p->residuals.data);
  return t->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* The error of the means falls with the residual's norm. The ratio of the two is found each time
 * that the norm has fallen well, from how much the means have then changed. The first steps take
 * more off the norm than off the error, so a ratio from those alone is not trusted. */
static cov_status refine_means(tuning *t, trial *chosen, size_t *steps, cov_error *error) {
  predictor *p = &chosen->predictor;
  conjugate c;
  TRY(start_steps(t, p, &c, error));
  double norm = sqrt(c.squared_norm), ratio = chosen->shift / norm, means[MOST_PROBES];
  double most = fmin(MOST_STEPS, t->budget / conjugate_cost(t->v));
  for (int findings = 0; (double)*steps < most && c.squared_norm > 0;) {
    bool is_trusted = findings >= (*steps < FEW_STEPS ? 2 : 1);
    if (is_trusted && chosen->shift <= SAFETY * t->tolerance) break;
    cov_status status = conjugate_step(&c, error);
    if (status == COV_NOT_DEFINITE) break;
    TRY(status);
    ++*steps;
    inducing_regress(t->v, &p->inducing, c.residual, p->inducing.means.data, c.work);
    if (sqrt(c.squared_norm) * RESIDUAL_FALL <= norm) {
      memcpy(means, chosen->means, sizeof means);
      TRY(tuning_probe(t, chosen, error));
      ratio = sqrt(tuning_distance(t, means, chosen->means) / t->exact_share) / norm;
      norm = sqrt(c.squared_norm);
      findings++;
    }
    chosen->shift = ratio * sqrt(c.squared_norm);
  }
  return COV_OK;
}

/* ---- The mean's coefficients ---- */

/* The model has estimated them under Vecchia's approximation. Let r be the first of the residuals,
 * and H the rest. Then H'A^-1 H = I and H'A^-1 r = 0. Both are corrected to the finest level's A,
 * and the step to its estimates is left for the model to take. */
static cov_status correct_coefficients(tuning *t, predictor *p, cov_error *error) {
  const vecchia *v = t->v;
  const inducing_part *part = &finest(t)->predictor.inducing;
  size_t n = site_count_of(v), count = t->residuals.count - 1;
  double *shifts = NUMBERS(&p->memory, count), *gram = NUMBERS(&t->memory, count * count);
  double *coarse = NUMBERS(&t->memory, padded(n)), *fine = NUMBERS(&t->memory, padded(n));
  double *work = NUMBERS(&t->memory, 2 * padded(n) + part->rank);
  if (p->memory.failed || t->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) {
    const double *h = vector_at(t->residuals, 1 + k);
    vecchia_divide_sites(v, v->w, h, coarse, work);
    inducing_divide(v, part, h, fine, work);
    shifts[k] = dot(fine, p->residuals.data, n) + (p->alpha ? dot(h, p->alpha, n) : 0) -
                dot(coarse, t->residuals.data, n);
    add_scaled(fine, -1, coarse, n);
    for (size_t j = 0; j <= k; j++)
      gram[k * count + j] = (j == k) + dot(fine, vector_at(t->residuals, 1 + j), n);
  }
  if (count == 0 || LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)count, gram, (int)count))
    return COV_OK;
  solve_rows((matrix_view){gram, count}, count, false, (matrix_view){shifts}, 1);
  solve_rows((matrix_view){gram, count}, count, true, (matrix_view){shifts}, 1);
  p->coefficient_shifts = shifts;
  return COV_OK;
}

/* ---- The choice ---- */

static void report(const trial *one, cov_quality *quality) {
  quality->shift = one->shift;
  quality->sd_error = one->sd_error;
  quality->near_rows = one->predictor.rows;
  quality->rank = one->predictor.inducing.rank;
}

/* What a further level may cost. Where steps can refine the means it must be cheaper than a few of
 * them, unless the sds need it, for which steps do nothing. */
static double level_allowance(const tuning *t, bool may_step) {
  double miss = finest(t)->sd_error / t->tolerance;
  double for_sds = miss > 1 ? SD_BUDGET * square(miss) : 0;
  return fmin(t->budget, may_step ? fmax(FEW_STEPS * conjugate_cost(t->v), for_sds) : INFINITY);
}

static cov_status add_levels(tuning *t, bool may_step, cov_error *error) {
  while (!first_within(t, true) && tuning_next_cost(t) <= level_allowance(t, may_step))
    TRY(tuning_add_level(t, error));
  return COV_OK;
}

static bool is_sure(const tuning *t, const trial *one) {
  return one && one->shift <= SURE_SHARE * t->tolerance;
}

/* The inducing values are learnt with the evidence's neighbours, which go by distance. Under a
 * period that leaves an error which all the levels share, and which only steps can show. */
static bool needs_steps(const tuning *t, const trial *one) {
  const covariance *cov = t->workers.cov;
  for (size_t i = 0; one->predictor.inducing.rank && i < cov->leaf_count; i++)
    if (leaf_has_period(cov->leaves[i])) return true;
  return one->shift > SAFETY * t->tolerance;
}

static cov_status tune(vecchia *v, struct tuned *out, cov_error *error) {
  SCOPED(tuning_release) tuning t = {v};
  TRY(tuning_start(&t, out->predictor.residuals, error));
  while (t.count < 2) TRY(tuning_add_level(&t, error));
  double steps_cost = ENOUGH_STEPS * conjugate_cost(v);
  bool may_step = steps_cost <= t.budget;
  TRY(add_levels(&t, may_step, error));
  if (!is_sure(&t, first_within(&t, true))) {
    TRY(tuning_add_probes(&t, error));
    TRY(add_levels(&t, may_step, error));
  }
  trial *chosen = first_within(&t, true);
  if (!chosen && may_step) chosen = first_within(&t, false);
  if (!chosen) chosen = &t.trials[t.count - 1];
  tuning_take_memory(&t, chosen);
  if (may_step && needs_steps(&t, chosen))
    TRY(refine_means(&t, chosen, &out->quality.steps, error));
  TRY(correct_coefficients(&t, &chosen->predictor, error));
  report(chosen, &out->quality);
  double more = may_step ? 2 * t.budget : fmin(steps_cost, tuning_next_cost(&t));
  if (chosen->shift > t.tolerance && more > t.budget && out->quality.steps < MOST_STEPS) {
    out->quality.more_seconds = more / 1e9;
    out->quality.more_tolerance = SAFETY * USUAL_TOLERANCE * sqrt(USUAL_BUDGET / more);
  }
  out->predictor = chosen->predictor;
  v->base.coefficient_shifts = out->predictor.coefficient_shifts;
  chosen->predictor.memory = (arena){0};
  return COV_OK;
}

static cov_status judge(vecchia *v, struct tuned *out, cov_error *error) {
  SCOPED(tuning_release) tuning t = {v};
  TRY(tuning_start(&t, out->predictor.residuals, error));
  while (t.count < 2) TRY(tuning_add_level(&t, error));
  if (!is_sure(&t, t.trials)) TRY(tuning_add_probes(&t, error));
  report(t.trials, &out->quality);
  return COV_OK;
}

/* A solver without a tolerance keeps to the first level, and is judged only if asked. */
static cov_status prepare(vecchia *v, vectors weights, bool judged, cov_error *error) {
  struct tuned *out = v->tuned;
  if (!out) {
    out = NEW(&v->tuned_memory, struct tuned, 1);
    vectors residuals = vecchia_multiply(v, weights, &v->tuned_memory);
    if (v->tuned_memory.failed) {
      arena_free(&v->tuned_memory);
      return OUT_OF_MEMORY(error);
    }
    out->predictor = (predictor){.rows = usual_rows(v), .residuals = residuals};
    out->quality.near_rows = usual_rows(v);
    out->is_judged = usual_rows(v) == site_count_of(v);
    v->tuned = out;
  }
  if (out->is_judged || !(judged || v->base.ops->takes_tolerance)) return COV_OK;
  TRY((v->base.ops->takes_tolerance ? tune : judge)(v, out, error));
  out->is_judged = true;
  v->base.other_bytes += out->predictor.memory.bytes;
  return COV_OK;
}

cov_status vecchia_prepare(const vecchia *v, vectors weights, bool judged, cov_error *error) {
  vecchia *shared = (vecchia *)v;
  pthread_mutex_lock(&shared->lock);
  cov_status status = prepare(shared, weights, judged, error);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

void vecchia_forget_predictor(vecchia *v) {
  if (v->tuned) v->base.other_bytes -= v->tuned->predictor.memory.bytes;
  if (v->tuned) arena_free(&v->tuned->predictor.memory);
  v->tuned = NULL;
  v->base.coefficient_shifts = NULL;
  arena_free(&v->tuned_memory);
}
