/* Covariances and draws. What the sites' values leave of the new points is independent of those
 * values. It is the posterior of a Gaussian model whose rows are the sites, with their nuggets for
 * noise, so Vecchia's solver for Gaussian noise gives that part. */
#include "solver/latent/latent.h"

#include "solver/latent/constants.h"

#include <float.h>
#include <string.h>

typedef struct joint {
  arena memory;
  const predictor *p;
  kriging_weights kept;
  iteration it;
  problem given_sites;
  solver *inner;
  double *variance; /* by point: the kernel's */
  double *scale;    /* by point: takes the inner solver's sd to the one that goes with `kept` */
} joint;

static void joint_release(joint *j) {
  if (j->inner) {
    j->inner->ops->release(j->inner);
    arena_free(&j->inner->memory);
  }
  arena_free(&j->memory);
}

static cov_status start_inner(joint *j, const kernel_workers *workers, cov_error *error) {
  const prior *k = j->p->system->prior;
  double *noise = NUMBERS(&j->memory, padded(k->count));
  if (!noise) return OUT_OF_MEMORY(error);
  /* A site without variance has no nugget, and needs some noise to be a row. */
  EACH (site, k->count) noise[site] = k->nugget[site] > 0 ? k->nugget[site] : 1;
  j->given_sites = (problem){.workers = *workers,
                             .x = k->x,
                             .noise = noise,
                             .noise_column = SIZE_MAX,
                             .neighbours = k->problem->neighbours,
                             .monitor = k->problem->monitor,
                             .key_columns = workers->cov->columns};
  TRY(vecchia_solver.create(&j->given_sites, k->count, &j->inner, error));
  cov_status status = j->inner->ops->whiten(j->inner, (vectors){0}, NULL, error);
  if (status != COV_NOT_DEFINITE) return status;
  return FAIL(error, status, "the covariance matrix of the latent values is numerically singular");
}

/* Answers the request, but leaves in its `posterior` only what the sites' values leave. */
static cov_status joint_start(joint *j, const cross_request *r, cov_error *error) {
  size_t count = r->at->count, site_total = j->p->system->prior->count;
  TRY(latent_krige(j->p, r, &j->kept, &j->memory, error));
  TRY(start_inner(j, r->workers, error));
  j->it = iteration_new(&j->memory, site_total);
  j->variance = NUMBERS(&j->memory, padded(count));
  j->scale = NUMBERS(&j->memory, count);
  cross_request left = *r;
  left.weights = (vectors){NUMBERS(&j->memory, padded(site_total)), 1, padded(site_total)};
  left.products = NUMBERS(&j->memory, count);
  left.explained = j->scale;
  if (j->memory.failed) return OUT_OF_MEMORY(error);
  TRY(j->inner->ops->cross(j->inner, &left, error));
  fill_diagonal(r->workers, r->terms, r->at, j->variance);
  for (size_t i = 0; i < count; i++) {
    double wanted = j->variance[i] - j->kept.explained[i], found = j->variance[i] - j->scale[i];
    j->scale[i] = wanted > 0 && found > 0 ? sqrt(wanted / found) : 0;
  }
  return COV_OK;
}

/* A point's weighted sum of one lane of the iteration's x. */
static double sum_at(const joint *j, size_t point, size_t lane) {
  double sum = 0;
  for (size_t i = point * j->kept.size; i < (point + 1) * j->kept.size; i++)
    sum += j->kept.weights[i] * j->it.x[(size_t)j->kept.sites[i] * COV_LANES + lane];
  return sum;
}

static cov_status poll(const joint *j, const char *task, size_t done, size_t all,
                       cov_error *error) {
  return monitor_poll(j->given_sites.monitor, (cov_progress){task, done, all, NAN}, error);
}

/* ---- Covariances ---- */

/* Probes are sound only between sites that are near each other, so each point takes a solve. */
static cov_status add_covariances(joint *j, const cross_request *r, double tolerance,
                                  cov_error *error) {
  size_t count = r->at->count, size = j->kept.size;
  for (size_t first = 0; first < count; first += COV_LANES) {
    TRY(poll(j, "predicting", first, count, error));
    size_t end = smaller(first + COV_LANES, count);
    memset(j->it.adjoint, 0, j->p->system->prior->count * sizeof(across));
    for (size_t i = first * size; i < end * size; i++)
      j->it.adjoint[(size_t)j->kept.sites[i] * COV_LANES + i / size - first] += j->kept.weights[i];
    if (!system_solve(j->p->system, &j->it, tolerance)) return iteration_failure(error);
    for (size_t point = first; point < end; point++) {
      double *row = r->posterior.data + point * r->posterior.stride;
      for (size_t other = 0; other <= point; other++)
        row[other] =
            j->scale[point] * j->scale[other] * row[other] + sum_at(j, other, point - first);
    }
  }
  return COV_OK;
}

/* Keeps the correlations, and gives the points the variances that they have on their own. */
static void match_variances(const joint *j, const cross_request *r) {
  for (size_t point = 0; point < r->at->count; point++) {
    double *row = r->posterior.data + point * r->posterior.stride;
    double wanted = j->variance[point] - r->explained[point];
    j->scale[point] = wanted > 0 && row[point] > 0 ? sqrt(wanted / row[point]) : 0;
    for (size_t other = 0; other <= point; other++) row[other] *= j->scale[point] * j->scale[other];
  }
}

cov_status latent_cross(const solver *base, const cross_request *request, cov_error *error) {
  SCOPED(joint_release) joint j = {0};
  TRY(latent_predictor(base, request->weights, request->explained, &j.p, error));
  if (!request->posterior.data) return latent_krige(j.p, request, NULL, &j.memory, error);
  TRY(joint_start(&j, request, error));
  TRY(add_covariances(&j, request, ((const latent_state *)base)->tolerance, error));
  match_variances(&j, request);
  return COV_OK;
}

/* ---- Draws ---- */

/* Sets the first lanes of x to draws from N(0, H^-1). `normals` starts as zeros. */
static cov_status draw_sites(joint *j, size_t lanes, gsl_rng *generator, across *normals,
                             cov_error *error) {
  const sparse_system *s = j->p->system;
  size_t count = s->prior->count;
  for (size_t site = 0; site < count; site++)
    for (size_t l = 0; l < lanes; l++) normals[site][l] = gsl_ran_gaussian_ziggurat(generator, 1);
  memcpy(j->it.residual, normals, count * sizeof *normals);
  TRY(lanczos(s, &j->it, ROOT_TOLERANCE, &(double){0}, error));
  if (!root_from_kept(s, &j->it)) {
    memcpy(j->it.residual, normals, count * sizeof *normals);
    root_by_repeating(s, &j->it);
  }
  sweep_forward(s, &j->it, j->it.solution);
  return COV_OK;
}

typedef struct prepared_draws {
  draw_method base;
  const solver *solver;
  draw_method *given_sites;
  size_t count;
  kriging_weights kept;
  double *scale;
} prepared_draws;

static cov_status draw(const draw_method *method, uint64_t seed, vectors draws, cov_error *error) {
  enum { STREAM_OF_SITES = 11 };
  const prepared_draws *d = (const prepared_draws *)method;
  SCOPED(joint_release) joint j = {.kept = d->kept};
  TRY(latent_predictor(d->solver, (vectors){0}, false, &j.p, error));
  size_t site_total = j.p->system->prior->count;
  j.it = iteration_new(&j.memory, site_total);
  j.given_sites.monitor = d->solver->problem->monitor;
  across *normals = NEW(&j.memory, across, site_total);
  gsl_rng *generator = random_new(&j.memory, seed, STREAM_OF_SITES);
  if (j.memory.failed) return OUT_OF_MEMORY(error);
  TRY(d->given_sites->draw(d->given_sites, seed, draws, error));
  for (size_t first = 0; first < draws.count; first += COV_LANES) {
    TRY(poll(&j, "drawing", first, draws.count, error));
    size_t count = smaller(COV_LANES, draws.count - first);
    TRY(draw_sites(&j, count, generator, normals, error));
    for (size_t point = 0; point < d->count; point++)
      for (size_t l = 0; l < count; l++) {
        double *value = vector_at(draws, first + l) + point;
        *value = d->scale[point] * *value + sum_at(&j, point, l);
      }
  }
  return COV_OK;
}

/* The inner solver's prepared draws no longer need it. */
cov_status latent_prepare_draws(const solver *base, term_range terms, const points *at,
                                arena *memory, draw_method **method, cov_error *error) {
  SCOPED(joint_release) joint j = {0};
  const kernel_workers *shared = &base->problem->workers;
  kernel_workers workers = kernel_workers_new(&j.memory, shared->cov, shared->size);
  prepared_draws *d = NEW(memory, prepared_draws, 1);
  if (j.memory.failed || !d) return OUT_OF_MEMORY(error);
  TRY(latent_predictor(base, (vectors){0}, false, &j.p, error));
  TRY(joint_start(&j, &(cross_request){&workers, terms, at}, error));
  size_t weights = at->count * j.kept.size;
  *d = (prepared_draws){{draw, true},
                        base,
                        .count = at->count,
                        {j.kept.size, arena_copy(memory, j.kept.sites, weights, sizeof(uint32_t)),
                         arena_copy(memory, j.kept.weights, weights, sizeof(double))},
                        arena_copy(memory, j.scale, at->count, sizeof(double))};
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(j.inner->ops->prepare_draws(j.inner, terms, at, memory, &d->given_sites, error));
  *method = &d->base;
  return COV_OK;
}
