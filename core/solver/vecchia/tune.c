/* Estimating how far predictions are from the exact ones, and choosing a way to predict that is
 * near enough. Ever finer predictors are compared at some probes. Each conditions on more than the
 * last, so their differences are uncorrelated, and the squares add up to the squared error. The
 * finest one's own is extrapolated. Where the levels gain too slowly for their cost, conjugate
 * gradients refine the mean. */
#include "solver/vecchia/kriging.h"

#include "base/parallel.h"
#include "solver/vecchia/conjugate.h"
#include "solver/vecchia/constants.h"
#include "solver/vecchia/nearby.h"
#include "solver/vecchia/probes.h"

#include <lapacke.h>
#include <string.h>

typedef struct trial {
  predictor predictor;
  double means[PROBES], variances[PROBES];
  double shift, sd_error;
  size_t rank; /* that was asked for; a level shares the inducing points of one with the same */
} trial;

typedef struct tuning {
  const vecchia *v;
  arena memory;
  kernel_workers workers;
  vectors residuals;
  points probes;
  double *prior, *products;
  trial trials[MOST_LEVELS];
  size_t count;       /* of those that have been made */
  bool is_stuck;      /* the next cannot be */
  double exact_share; /* of the finest one's variance, that the exact one is taken to be */
  bool needs_rank;    /* more inducing points promise more than more rows do */
  double tolerance, budget;
  vecchia closer; /* with more neighbours */
  predictor preconditioner;
} tuning;

static void tuning_release(tuning *t) {
  for (size_t i = 0; i < MOST_LEVELS; i++) arena_free(&t->trials[i].predictor.memory);
  arena_free(&t->preconditioner.memory);
  arena_free(&t->memory);
}

/* ---- Probes ---- */

static cov_status tuning_start(tuning *t, vectors residuals, cov_error *error) {
  const problem *p = t->v->base.problem;
  t->tolerance = tolerance_asked(p);
  t->budget = USUAL_BUDGET * fmax(1, square(USUAL_TOLERANCE / t->tolerance));
  t->residuals = residuals;
  t->workers = kernel_workers_new(&t->memory, p->workers.cov, threads_available());
  t->probes = probes_new(&t->memory, p->workers.cov, &t->v->sites, &t->v->metric,
                         site_count_of(t->v), PROBES);
  t->prior = NUMBERS(&t->memory, PROBES);
  t->products = NUMBERS(&t->memory, PROBES * residuals.count);
  if (t->memory.failed) return OUT_OF_MEMORY(error);
  fill_diagonal(&t->workers, all_terms(p->workers.cov), &t->probes, t->prior);
  return COV_OK;
}

static cov_status probe(const tuning *t, trial *one, cov_error *error) {
  cross_request request = {&t->workers, all_terms(t->workers.cov), &t->probes,
                           .products = t->products, .explained = one->variances};
  TRY(predictor_krige(t->v, &one->predictor, &request, error));
  for (size_t i = 0; i < PROBES; i++) {
    one->means[i] = t->products[i * t->residuals.count];
    one->variances[i] = fmax(t->prior[i] - one->variances[i], LEAST_VARIANCE * t->prior[i]);
  }
  return COV_OK;
}

/* ---- Errors ---- */

static const trial *finest(const tuning *t) { return &t->trials[t->count - 1]; }

/* The mean square of the difference between two sets of means, in the finest level's sds. */
static double squared_distance(const tuning *t, const double *a, const double *b) {
  double sum = 0;
  for (size_t i = 0; i < PROBES; i++)
    if (finest(t)->variances[i] > 0) sum += square(a[i] - b[i]) / finest(t)->variances[i];
  return sum / PROBES;
}

/* The mean share by which a level's variances exceed the finest one's. */
static double excess(const tuning *t, const trial *one) {
  double sum = 0;
  for (size_t i = 0; i < PROBES; i++)
    if (finest(t)->variances[i] > 0) sum += one->variances[i] / finest(t)->variances[i] - 1;
  return sum / PROBES;
}

/* The finest level's own error is that of having too few rows. It is tried with a half and a
 * quarter of them, and the differences are taken to go on falling geometrically. */
static cov_status extrapolate(tuning *t, double *beyond, cov_error *error) {
  const trial *last = finest(t);
  trial half = *last, quarter = *last;
  half.predictor.rows /= 2;
  quarter.predictor.rows /= 4;
  TRY(probe(t, &half, error));
  TRY(probe(t, &quarter, error));
  double gained = fabs(excess(t, &half)), earlier = fabs(excess(t, &quarter)) - gained;
  double decay = clamp(gained / earlier, FASTEST_DECAY, SLOWEST_DECAY), tail = decay / (1 - decay);
  trial bare = {{.rows = half.predictor.rows, .residuals = t->residuals}};
  TRY(probe(t, &bare, error));
  t->needs_rank = excess(t, &bare) > 2 * gained;
  t->exact_share = fmax(1 - tail * gained, LEAST_EXACT_SHARE);
  *beyond = tail * squared_distance(t, half.means, last->means);
  return COV_OK;
}

static cov_status estimate_errors(tuning *t, cov_error *error) {
  const trial *last = finest(t);
  double beyond = 0;
  t->exact_share = 1;
  if (last->predictor.rows < site_count_of(t->v)) TRY(extrapolate(t, &beyond, error));
  for (trial *one = t->trials; one <= last; one++) {
    one->shift = sqrt((squared_distance(t, one->means, last->means) + beyond) / t->exact_share);
    double sum = 0;
    for (size_t i = 0; i < PROBES; i++)
      if (last->variances[i] > 0)
        sum += square(sqrt(one->variances[i] / last->variances[i] / t->exact_share) - 1);
    one->sd_error = sqrt(sum / PROBES);
  }
  return COV_OK;
}

/* ---- Levels ---- */

typedef struct level {
  size_t rows, rank;
} level;

/* It has no rows if there is none. */
static level next_level(const tuning *t) {
  size_t n = site_count_of(t->v);
  if (t->is_stuck || t->count == MOST_LEVELS) return (level){0};
  if (t->count == 0) return (level){usual_rows(t->v)};
  size_t rows = larger(finest(t)->predictor.rows, (size_t)ROWS_PER_NEIGHBOUR * USUAL_NEIGHBOURS);
  size_t rank = finest(t)->rank,
         higher = smaller(RANK_GROWTH * rank, smaller(HIGHEST_RANK, MOST_BASIS_NUMBERS / n));
  bool may_rise = higher >= 2 * rank && finest(t)->predictor.inducing.rank == rank;
  bool may_widen = 2 * rows <= MOST_ROWS;
  level next = {0};
  if (rank == 0 || (may_rise && (t->needs_rank || !may_widen)))
    next = (level){(size_t)(ROWS_GROWTH_WITH_RANK * (double)rows), larger(higher, FIRST_RANK)};
  else if (may_widen)
    next = (level){2 * rows, rank};
  return next.rows < n ? next : (level){n};
}

/* Of making the next level and using it, in few dimensions for a whole map. */
static double next_level_cost(const tuning *t) {
  level next = next_level(t);
  if (next.rows == 0) return INFINITY;
  double n = (double)site_count_of(t->v), rank = (double)next.rank;
  double cells = t->v->metric.dims <= FEW_DIMS ? ROWS_OVER_CELL * n / (double)next.rows : 0;
  double uses = (double)next.rows < n ? fmax(USUAL_POINTS, cells) : PROBES;
  return (next.rank > finest(t)->rank ? n * rank * (60 + rank / 12) : 0) +
         uses * kriging_cost(t->v, next.rows, next.rank);
}

/* A level that memory or rounding does not allow is the end of them, and no failure. */
static cov_status add_level(tuning *t, cov_error *error) {
  level next = next_level(t);
  trial *one = &t->trials[t->count];
  *one = (trial){{.rows = next.rows, .residuals = t->residuals}, .rank = next.rank};
  cov_status status = COV_OK;
  if (next.rank && next.rank == one[-1].rank)
    one->predictor.inducing = one[-1].predictor.inducing;
  else if (next.rank)
    status = predictor_induce(t->v, &t->workers, &one->predictor, next.rank, error);
  if (status == COV_OK) status = probe(t, one, error);
  t->is_stuck = status != COV_OK || next.rows == site_count_of(t->v);
  if (status != COV_OK) return status == COV_CANCELLED || t->count < 2 ? status : COV_OK;
  t->count++;
  return t->count > 1 ? estimate_errors(t, error) : COV_OK;
}

/* Has a level own the memory of its inducing points. */
static void take_memory(tuning *t, trial *one) {
  trial *owner = t->trials;
  while (owner->rank != one->rank) owner++;
  arena memory = owner->predictor.memory;
  owner->predictor.memory = one->predictor.memory;
  one->predictor.memory = memory;
}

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
  double norm = sqrt(c.squared_norm), ratio = chosen->shift / norm, means[PROBES];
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
      TRY(probe(t, chosen, error));
      ratio = sqrt(squared_distance(t, means, chosen->means) / t->exact_share) / norm;
      norm = sqrt(c.squared_norm);
      findings++;
    }
    chosen->shift = ratio * sqrt(c.squared_norm);
  }
  return COV_OK;
}

/* ---- The mean's coefficients ---- */

/* The model has estimated them under Vecchia's approximation, where the later residuals H have
 * H'A^-1 H = I and H'A^-1 r = 0. Both are corrected to the finest level's A, and the step to its
 * estimates is left for the model to take. */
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

static cov_status tune(vecchia *v, struct tuned *out, cov_error *error) {
  SCOPED(tuning_release) tuning t = {v};
  TRY(tuning_start(&t, out->predictor.residuals, error));
  while (t.count < 2) TRY(add_level(&t, error));
  double steps_cost = ENOUGH_STEPS * conjugate_cost(v);
  bool may_step = steps_cost <= t.budget;
  while (!first_within(&t, true) && next_level_cost(&t) <= level_allowance(&t, may_step))
    TRY(add_level(&t, error));
  trial *within = first_within(&t, true), *chosen = within;
  if (!chosen && may_step) chosen = first_within(&t, false);
  if (!chosen) chosen = &t.trials[t.count - 1];
  take_memory(&t, chosen);
  if (!within && may_step) TRY(refine_means(&t, chosen, &out->quality.steps, error));
  TRY(correct_coefficients(&t, &chosen->predictor, error));
  report(chosen, &out->quality);
  double more = may_step ? 2 * t.budget : fmin(steps_cost, next_level_cost(&t));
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
  while (t.count < 2) TRY(add_level(&t, error));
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
  if (v->tuned) arena_free(&v->tuned->predictor.memory);
  v->tuned = NULL;
  v->base.coefficient_shifts = NULL;
  arena_free(&v->tuned_memory);
}
