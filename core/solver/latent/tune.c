/* Making predictors, and judging them. A finer one has twice the neighbours, and the same Gaussian
 * term for each row. Its differences from the last at some points show that one's error. */
#include "solver/latent/latent.h"

#include "base/parallel.h"
#include "solver/latent/constants.h"
#include "solver/vecchia/probes.h"

#include <covary/system.h>
#include <string.h>

static void predictor_release(predictor *p) {
  arena_free(&p->memory);
  *p = (predictor){0};
}

void latent_forget_predictors(latent_state *s) {
  predictor_release(&s->own);
  predictor_release(&s->finer);
  s->is_judged = false;
}

static predictor *in_use(latent_state *s) { return s->finer.system ? &s->finer : &s->own; }
static size_t neighbours_of(const predictor *p) { return p->system->prior->neighbours; }
static bool is_exact(const predictor *p) { return neighbours_of(p) + 1 >= p->system->prior->count; }

/* ---- Predictors ---- */

static cov_status make_own(latent_state *s, vectors weights, cov_error *error) {
  predictor *p = &s->own;
  if (p->system) return COV_OK;
  predictor_release(p);
  size_t count = site_count(s);
  p->means = (vectors){NUMBERS(&p->memory, weights.count * count), weights.count, count};
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < weights.count; k++) {
    latent_add_up(s, vector_at(weights, k), vector_at(p->means, k));
    prior_to_innovations(&s->prior, vector_at(p->means, k));
    prior_from_innovations(&s->prior, vector_at(p->means, k));
  }
  p->system = &s->system;
  return COV_OK;
}

static cov_status make_spread(const latent_state *s, predictor *p, cov_error *error) {
  if (p->spread) return COV_OK;
  SCRATCH(memory);
  probe_set z = probe_set_new(&memory, p->system->prior, SPREAD_PROBES);
  p->width = z.group_count * COV_LANES;
  double *spread = NUMBERS(&p->memory, site_count(s) * p->width);
  if (memory.failed || !spread) return OUT_OF_MEMORY(error);
  TRY(probes_spread(&z, p->system, s->room, spread, &p->log_det, error));
  p->log_det += p->system->log_det;
  p->spread = spread;
  return COV_OK;
}

/* The right-hand side that the solver's own means answer: H times them. */
static void find_pulls(const latent_state *s, vectors weights, size_t k, double *pulls) {
  latent_add_up(s, vector_at(weights, k), pulls);
  for (size_t site = 0; site < site_count(s); site++)
    pulls[site] += s->system.terms[site].precision * vector_at(s->own.means, k)[site];
}

static cov_status find_means(const latent_state *s, vectors weights, predictor *p,
                             cov_error *error) {
  const uint32_t *from = s->prior.site_at, *to = p->system->prior->site_at;
  iteration *it = s->room.each;
  size_t count = site_count(s);
  for (size_t first = 0; first < weights.count; first += COV_LANES) {
    size_t lanes = smaller(COV_LANES, weights.count - first);
    size_t width = it->width = lanes <= FEW_LANES ? FEW_LANES : COV_LANES;
    memset(it->adjoint, 0, count * width * sizeof(double));
    for (size_t l = 0; l < lanes; l++) {
      find_pulls(s, weights, first + l, s->pulls);
      for (size_t rank = 0; rank < count; rank++)
        it->adjoint[to[rank] * width + l] = s->pulls[from[rank]];
    }
    if (!system_solve(p->system, it, s->tolerance)) return iteration_failure(error);
    for (size_t l = 0; l < lanes; l++)
      for (size_t site = 0; site < count; site++)
        vector_at(p->means, first + l)[site] = it->x[site * width + l];
  }
  return COV_OK;
}

static size_t doubled(const predictor *p) {
  return smaller(2 * neighbours_of(p), p->system->prior->count - 1);
}

static cov_status make_finer(const latent_state *s, vectors weights, size_t neighbours,
                             predictor *p, cov_error *error) {
  size_t count = site_count(s);
  TRY(cov_check_memory((double)count * (16 * (double)neighbours + 8 * SPREAD_PROBES + 100),
                       "judging the approximation", error));
  prior *k = NEW(&p->memory, prior, 1);
  sparse_system *finer = NEW(&p->memory, sparse_system, 1);
  site_terms *terms = NEW(&p->memory, site_terms, count);
  p->means = (vectors){NUMBERS(&p->memory, weights.count * count), weights.count, count};
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  *k = (prior){s->base.problem, &s->sites, &s->metric, count, neighbours};
  *finer = (sparse_system){k, terms};
  TRY(prior_connect(k, &p->memory, error));
  for (size_t rank = 0; rank < count; rank++) {
    k->nugget[k->site_at[rank]] = s->prior.nugget[s->prior.site_at[rank]];
    terms[k->site_at[rank]] = s->system.terms[s->prior.site_at[rank]];
  }
  TRY(prior_condition(k, error));
  if (first_not_finite(k->sd, count) < count)
    return FAIL(error, COV_NOT_DEFINITE,
                "with twice the neighbours the covariance matrix is numerically singular");
  system_prepare(finer);
  p->system = finer;
  return find_means(s, weights, p, error);
}

/* ---- Comparing two ---- */

typedef struct comparison {
  latent_state *s;
  vectors weights;
  arena memory;
  kernel_workers workers;
  points at;
  predictor next;
  double *prior, *products;
  double means[2][CHECK_POINTS], variances[2][CHECK_POINTS]; /* of the one in use, and the next */
} comparison;

static void comparison_release(comparison *c) {
  predictor_release(&c->next);
  arena_free(&c->memory);
}

static cov_status comparison_start(comparison *c, cov_error *error) {
  const covariance *cov = c->s->base.problem->workers.cov;
  c->workers = kernel_workers_new(&c->memory, cov, threads_available());
  c->at = probes_new(&c->memory, cov, &c->s->sites, &c->s->metric, site_count(c->s), CHECK_POINTS);
  c->prior = NUMBERS(&c->memory, CHECK_POINTS);
  c->products = NUMBERS(&c->memory, CHECK_POINTS * c->weights.count);
  if (c->memory.failed) return OUT_OF_MEMORY(error);
  fill_diagonal(&c->workers, all_terms(cov), &c->at, c->prior);
  return COV_OK;
}

/* Without a spread, the variances stay as they are. */
static cov_status look(comparison *c, const predictor *p, size_t which, cov_error *error) {
  SCRATCH(scratch);
  double *variances = c->variances[which];
  cross_request request = {&c->workers, all_terms(c->workers.cov), &c->at, .products = c->products,
                           .explained = p->spread ? variances : NULL};
  TRY(latent_krige(p, &request, NULL, &scratch, error));
  for (size_t i = 0; i < CHECK_POINTS; i++) {
    c->means[which][i] = c->products[i * c->weights.count];
    if (p->spread) variances[i] = c->prior[i] - variances[i];
  }
  return COV_OK;
}

/* The mean square of the change in the means, in sds. */
static double squared_change(const comparison *c) {
  double sum = 0;
  for (size_t i = 0; i < CHECK_POINTS; i++)
    if (c->variances[0][i] > 0) sum += square(c->means[1][i] - c->means[0][i]) / c->variances[0][i];
  return sum / CHECK_POINTS;
}

/* ---- Tuning ---- */

static double cost_with(const latent_state *s, size_t neighbours) {
  double size = (double)neighbours, pair = s->base.problem->workers.cov->cost;
  return (double)site_count(s) * size * (500 + size * (pair / 2 + size / 30));
}

/* Says whether another doubling may be made, and if not, what it would take. */
static bool may_double(latent_state *s) {
  double cost = cost_with(s, doubled(in_use(s)));
  double usual = USUAL_BUDGET + USUAL_BUDGET_PER_SITE * (double)site_count(s);
  if (is_exact(in_use(s)) || neighbours_of(in_use(s)) > MOST_NEIGHBOURS) return false;
  if (cost <= usual * fmax(1, square(USUAL_TOLERANCE / tolerance_asked(s->base.problem))))
    return true;
  s->quality.more_seconds = cost / 1e9;
  s->quality.more_tolerance = SAFETY * USUAL_TOLERANCE * sqrt(usual / cost);
  return false;
}

/* Takes the squared errors to fall geometrically. Leaves in `next` the predictor that is finer than
 * the one in use, if that was made. */
static cov_status tune(comparison *c, cov_error *error) {
  latent_state *s = c->s;
  double tolerance = s->base.ops->takes_tolerance ? tolerance_asked(s->base.problem) : INFINITY;
  TRY(make_spread(s, &s->own, error));
  TRY(look(c, &s->own, 0, error));
  for (double last = 0;;) {
    cov_status status = make_finer(s, c->weights, doubled(in_use(s)), &c->next, error);
    /* Beyond the first, a doubling that memory or rounding does not allow is no failure. */
    if (status != COV_OK) predictor_release(&c->next);
    if (status != COV_OK) return status == COV_CANCELLED || last == 0 ? status : COV_OK;
    TRY(look(c, &c->next, 1, error));
    /* Where the means are far off, so are the sds that they are measured in. */
    if (squared_change(c) > square(SAFETY * USUAL_TOLERANCE)) {
      TRY(make_spread(s, &c->next, error));
      TRY(look(c, &c->next, 1, error));
      memcpy(c->variances[0], c->variances[1], sizeof c->variances[0]);
    }
    double change = squared_change(c);
    double decay = last > 0 ? fmin(change / last, SLOWEST_DECAY) : USUAL_DECAY;
    if (is_exact(&c->next)) decay = 0;
    s->quality.shift = sqrt(change / (1 - decay));
    if (s->quality.shift <= SAFETY * tolerance) break;
    s->quality.shift *= sqrt(decay);
    predictor_release(&s->finer);
    s->finer = c->next;
    c->next = (predictor){0};
    memcpy(c->means[0], c->means[1], sizeof c->means[0]);
    /* The first decay is only a guess. */
    if (s->quality.shift <= SAFETY * tolerance * (last > 0 ? 1 : 0.5) || !may_double(s)) break;
    last = change;
  }
  if (s->quality.shift <= tolerance) s->quality.more_seconds = s->quality.more_tolerance = 0;
  return COV_OK;
}

static cov_status tune_afresh(comparison *c, cov_error *error) {
  latent_state *s = c->s;
  s->quality = (cov_quality){0};
  if (!is_exact(&s->own)) {
    TRY(comparison_start(c, error));
    cov_status status = tune(c, error);
    if (status != COV_OK) predictor_release(&s->finer);
    TRY(status);
  }
  s->is_judged = true;
  return COV_OK;
}

static cov_status prepare(latent_state *s, vectors weights, bool with_spread, cov_error *error) {
  TRY(make_own(s, weights, error));
  SCOPED(comparison_release) comparison c = {s, weights};
  if (s->base.ops->takes_tolerance && !s->is_judged) TRY(tune_afresh(&c, error));
  predictor_release(&c.next);
  return with_spread ? make_spread(s, in_use(s), error) : COV_OK;
}

cov_status latent_predictor(const solver *base, vectors weights, bool with_spread,
                            const predictor **made, cov_error *error) {
  latent_state *s = (latent_state *)base;
  pthread_mutex_lock(&s->lock);
  cov_status status = prepare(s, weights, with_spread, error);
  *made = in_use(s);
  pthread_mutex_unlock(&s->lock);
  return status;
}

/* ---- The quality ---- */

/* The evidence of the rows' Gaussian terms, by a finer predictor against the solver's own. Two sets
 * of probes on the latter show how much of that is chance. */
static cov_status judge_evidence(comparison *c, const predictor *finer, cov_error *error) {
  latent_state *s = c->s;
  double log_det, gain = 0, rows = (double)s->base.problem->x.count;
  TRY(probes_log_det(&s->probes, &s->system, s->room, &log_det, error));
  log_det += s->system.log_det;
  find_pulls(s, c->weights, 0, s->pulls);
  for (size_t rank = 0; rank < site_count(s); rank++) {
    size_t site = s->prior.site_at[rank], other = finer->system->prior->site_at[rank];
    gain += s->pulls[site] * (finer->means.data[other] - s->own.means.data[site]);
  }
  s->quality.evidence = (gain + log_det - finer->log_det) / 2 / rows;
  s->quality.evidence_error = fabs(log_det - s->own.log_det) / 2 / rows;
  return COV_OK;
}

/* The sds are judged by the change from the solver's own to a finer one. Where that one is in use,
 * this overstates their error. */
static cov_status judge(comparison *c, cov_error *error) {
  latent_state *s = c->s;
  TRY(make_own(s, c->weights, error));
  if (!s->is_judged) TRY(tune_afresh(c, error));
  s->quality.neighbours = s->prior.neighbours;
  s->quality.near_rows = kriged_sites(neighbours_of(in_use(s)), site_count(s));
  if (s->quality.rows > 0 || is_exact(&s->own)) return COV_OK;
  if (!c->prior) TRY(comparison_start(c, error));
  if (!s->finer.system && !c->next.system)
    TRY(make_finer(s, c->weights, doubled(&s->own), &c->next, error));
  predictor *finer = s->finer.system ? &s->finer : &c->next;
  TRY(make_spread(s, finer, error));
  TRY(look(c, &s->own, 0, error));
  TRY(look(c, finer, 1, error));
  double sum = 0;
  for (size_t i = 0; i < CHECK_POINTS; i++)
    if (c->variances[0][i] > 0 && c->variances[1][i] > 0)
      sum += square(sqrt(c->variances[0][i] / c->variances[1][i]) - 1);
  s->quality.sd_error =
      is_exact(in_use(s)) && site_count(s) <= FEW_SITES ? 0 : sqrt(sum / CHECK_POINTS);
  TRY(judge_evidence(c, finer, error));
  s->quality.rows = site_count(s);
  return COV_OK;
}

cov_status latent_refine(const solver *base, vectors weights, cov_quality *quality,
                         cov_error *error) {
  latent_state *s = (latent_state *)base;
  SCOPED(comparison_release) comparison c = {s, weights};
  pthread_mutex_lock(&s->lock);
  cov_status status = judge(&c, error);
  *quality = s->quality;
  pthread_mutex_unlock(&s->lock);
  return status;
}
