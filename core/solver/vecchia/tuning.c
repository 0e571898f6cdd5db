#include "solver/vecchia/tuning.h"

#include "base/parallel.h"
#include "solver/vecchia/nearby.h"
#include "solver/vecchia/probes.h"

void tuning_release(tuning *t) {
  for (size_t i = 0; i < MOST_LEVELS; i++) arena_free(&t->trials[i].predictor.memory);
  arena_free(&t->preconditioner.memory);
  arena_free(&t->memory);
}

cov_status tuning_start(tuning *t, vectors residuals, cov_error *error) {
  const problem *p = t->v->base.problem;
  t->tolerance = tolerance_asked(p);
  t->budget = USUAL_BUDGET * fmax(1, square(USUAL_TOLERANCE / t->tolerance));
  t->residuals = residuals;
  t->workers = kernel_workers_new(&t->memory, p->workers.cov, threads_available());
  t->probes = probes_new(&t->memory, p->workers.cov, &t->v->sites, &t->v->metric,
                         site_count_of(t->v), MOST_PROBES);
  t->prior = NUMBERS(&t->memory, MOST_PROBES);
  t->products = NUMBERS(&t->memory, MOST_PROBES * residuals.count);
  if (t->memory.failed) return OUT_OF_MEMORY(error);
  fill_diagonal(&t->workers, all_terms(p->workers.cov), &t->probes, t->prior);
  t->probes.count = FEWEST_PROBES;
  return COV_OK;
}

cov_status tuning_probe(const tuning *t, trial *one, cov_error *error) {
  cross_request request = {&t->workers, all_terms(t->workers.cov), &t->probes,
                           .products = t->products, .explained = one->variances};
  TRY(predictor_krige(t->v, &one->predictor, &request, error));
  for (size_t i = 0; i < t->probes.count; i++) {
    one->means[i] = t->products[i * t->residuals.count];
    one->variances[i] = fmax(t->prior[i] - one->variances[i], LEAST_VARIANCE * t->prior[i]);
  }
  return COV_OK;
}

/* ---- Errors ---- */

double tuning_distance(const tuning *t, const double *a, const double *b) {
  double sum = 0;
  for (size_t i = 0; i < t->probes.count; i++)
    if (finest(t)->variances[i] > 0) sum += square(a[i] - b[i]) / finest(t)->variances[i];
  return sum / (double)t->probes.count;
}

/* The mean share by which a level's variances exceed the finest one's. */
static double excess(const tuning *t, const trial *one) {
  double sum = 0;
  for (size_t i = 0; i < t->probes.count; i++)
    if (finest(t)->variances[i] > 0) sum += one->variances[i] / finest(t)->variances[i] - 1;
  return sum / (double)t->probes.count;
}

/* The finest level's own error is that of having too few rows. It is tried with a half and a
 * quarter of them, and the differences are taken to go on falling geometrically. */
static cov_status extrapolate(tuning *t, double *beyond, cov_error *error) {
  const trial *last = finest(t);
  trial half = *last, quarter = *last;
  half.predictor.rows /= 2;
  quarter.predictor.rows /= 4;
  TRY(tuning_probe(t, &half, error));
  TRY(tuning_probe(t, &quarter, error));
  double gained = fabs(excess(t, &half)), earlier = fabs(excess(t, &quarter)) - gained;
  double decay = clamp(gained / earlier, FASTEST_DECAY, SLOWEST_DECAY), tail = decay / (1 - decay);
  trial bare = {{.rows = half.predictor.rows, .residuals = t->residuals}};
  TRY(tuning_probe(t, &bare, error));
  t->needs_rank = excess(t, &bare) > 2 * gained;
  t->exact_share = fmax(1 - tail * gained, LEAST_EXACT_SHARE);
  *beyond = tail * tuning_distance(t, half.means, last->means);
  return COV_OK;
}

static cov_status estimate_errors(tuning *t, cov_error *error) {
  const trial *last = finest(t);
  double beyond = 0;
  t->exact_share = 1;
  if (last->predictor.rows < site_count_of(t->v)) TRY(extrapolate(t, &beyond, error));
  for (trial *one = t->trials; one <= last; one++) {
    one->shift = sqrt((tuning_distance(t, one->means, last->means) + beyond) / t->exact_share);
    double sum = 0;
    for (size_t i = 0; i < t->probes.count; i++)
      if (last->variances[i] > 0)
        sum += square(sqrt(one->variances[i] / last->variances[i] / t->exact_share) - 1);
    one->sd_error = sqrt(sum / (double)t->probes.count);
  }
  return COV_OK;
}

static size_t affordable_probes(const tuning *t, const trial *one) {
  double cost = kriging_cost(t->v, one->predictor.rows, one->rank);
  return (size_t)clamp(PROBING_BUDGET / cost, FEWEST_PROBES, MOST_PROBES);
}

cov_status tuning_add_probes(tuning *t, cov_error *error) {
  size_t count = affordable_probes(t, finest(t));
  if (count <= t->probes.count) return COV_OK;
  t->probes.count = count;
  for (size_t i = 0; i < t->count; i++) TRY(tuning_probe(t, &t->trials[i], error));
  return estimate_errors(t, error);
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
  size_t rows = larger(finest(t)->predictor.rows, USUAL_ROWS);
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

double tuning_next_cost(const tuning *t) {
  level next = next_level(t);
  if (next.rows == 0) return INFINITY;
  double n = (double)site_count_of(t->v), rank = (double)next.rank;
  double cells = t->v->metric.dims <= FEW_DIMS ? ROWS_OVER_CELL * n / (double)next.rows : 0;
  double uses = (double)next.rows < n ? fmax(USUAL_POINTS, cells) : FEWEST_PROBES;
  return (next.rank > finest(t)->rank ? n * rank * (60 + rank / 12) : 0) +
         uses * kriging_cost(t->v, next.rows, next.rank);
}

/* Where memory or rounding allows no inducing points, the second level does without. Any later
 * level that fails is the end of them. */
cov_status tuning_add_level(tuning *t, cov_error *error) {
  level next = next_level(t);
  trial *one = &t->trials[t->count];
  *one = (trial){{.rows = next.rows, .residuals = t->residuals}, .rank = next.rank};
  t->probes.count = smaller(t->probes.count, affordable_probes(t, one));
  cov_status status = COV_OK;
  if (next.rank && next.rank == one[-1].rank)
    one->predictor.inducing = one[-1].predictor.inducing;
  else if (next.rank)
    status = predictor_induce(t->v, &t->workers, &one->predictor, next.rank, error);
  if (status != COV_OK && status != COV_CANCELLED && t->count == 1) {
    one->predictor.inducing = (inducing_part){0};
    status = COV_OK;
  }
  if (status == COV_OK) status = tuning_probe(t, one, error);
  t->is_stuck = status != COV_OK || next.rows == site_count_of(t->v);
  if (status != COV_OK) return status == COV_CANCELLED || t->count < 2 ? status : COV_OK;
  t->count++;
  return t->count > 1 ? estimate_errors(t, error) : COV_OK;
}

void tuning_take_memory(tuning *t, trial *one) {
  trial *owner = t->trials;
  while (owner->rank != one->rank) owner++;
  arena memory = owner->predictor.memory;
  owner->predictor.memory = one->predictor.memory;
  one->predictor.memory = memory;
}
