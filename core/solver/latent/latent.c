/* From rows and their noise to sites and their precision, and back. */
#include "solver/latent/latent.h"

#include "solver/latent/constants.h"
#include "solver/vecchia/repeats.h"

#include <covary/system.h>
#include <stdio.h>
#include <string.h>

static size_t rows_of(const latent_state *s) { return s->base.problem->x.count; }

static size_t neighbours_among(const problem *p, size_t count) {
  return smaller(neighbours_asked(p), larger(count, 1) - 1);
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  double size = (double)neighbours_among(p, room) + 1, columns = (double)p->workers.cov->columns;
  if (size > MOST_NEIGHBOURS + 1)
    return FAIL(error, COV_INVALID, "it takes at most %d neighbours", MOST_NEIGHBOURS);
  /* The further probes of few rows are left out, as a fit scales the cost up from few to many. */
  const double sweeps = 60 + 4 * USUAL_PROBES;
  *cost = (double)p->x.count * (sweeps * (size + 10) + size * size * p->workers.cov->cost);
  if (made) return COV_OK;
  char what[96];
  snprintf(what, sizeof what, "the latent values of %zu rows with %.0f neighbours", room, size - 1);
  double iterating =
      (6 + KEPT_STEPS / 2.0) * sizeof(across) * fmin(p->workers.size, MOST_PROBING_THREADS);
  return cov_check_memory((double)room * (20 * size + 24 * columns + 160 + iterating), what, error);
}

static cov_status create(const solver_ops *ops, const problem *p, solver **made, cov_error *error) {
  arena memory = {0};
  latent_state *s = NEW(&memory, latent_state, 1);
  if (!s) return OUT_OF_MEMORY(error);
  s->base = (solver){ops, p, memory};
  pthread_mutex_init(&s->lock, NULL);
  *made = &s->base;
  return COV_OK;
}

static cov_status create_plain(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  return create(&latent_solver, p, made, error);
}

static cov_status create_tuned(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  return create(&tuned_latent_solver, p, made, error);
}

static void forget_slopes(latent_state *s) {
  arena_free(&s->slope_memory);
  s->by_precision = NULL;
}

static void release(solver *base) {
  latent_state *s = (latent_state *)base;
  latent_forget_predictors(s);
  forget_slopes(s);
  arena_free(&s->order_memory);
  pthread_mutex_destroy(&s->lock);
}

static void describe(const solver *base, char *text, size_t size) {
  const latent_state *s = (const latent_state *)base;
  char merged[64] = "";
  if (site_count(s) < rows_of(s))
    snprintf(merged, sizeof merged, " among %zu place%s", site_count(s),
             site_count(s) == 1 ? "" : "s");
  snprintf(text, size, ", with %zu neighbour%s%s", s->prior.neighbours,
           s->prior.neighbours == 1 ? "" : "s", merged);
}

/* ---- The order ---- */

static cov_status find_sites(latent_state *s, cov_error *error) {
  const problem *p = s->base.problem;
  arena *memory = &s->order_memory;
  s->metric = metric_new(memory, p->workers.cov, &p->x);
  s->sites = sites_new(memory, p->workers.cov, &s->metric, &p->x, p->key_columns);
  s->site_of = NEW(memory, uint32_t, rows_of(s));
  if (memory->failed) return OUT_OF_MEMORY(error);
  SCRATCH(scratch);
  repeats later = repeats_find(&scratch, &s->sites, &s->metric);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t count = later.site_count;
  s->prior = (prior){p, &s->sites, &s->metric, count, neighbours_among(p, count)};
  TRY(prior_connect(&s->prior, memory, error));
  for (size_t rank = 0; rank < rows_of(s); rank++)
    s->site_of[s->sites.row[rank]] =
        s->prior.site_at[rank < count ? rank : later.list[rank - count].place];
  return COV_OK;
}

static cov_status put_in_order(latent_state *s, cov_error *error) {
  const problem *p = s->base.problem;
  arena *memory = &s->order_memory;
  s->ordered = s->conditioned = false;
  arena_free(memory);
  TRY(find_sites(s, error));
  size_t count = site_count(s);
  const params *table = p->workers.cov->params;
  s->ordered_at = arena_copy(memory, table->values, table->count, sizeof *table->values);
  s->values = NUMBERS(memory, table->count);
  s->variance = NUMBERS(memory, padded(count));
  s->total = NUMBERS(memory, count);
  s->pulls = NUMBERS(memory, count * COV_LANES);
  s->system = (sparse_system){&s->prior, NEW(memory, site_terms, count)};
  s->probes = probe_set_new(memory, &s->prior, USUAL_PROBES);
  size_t threads = smaller((size_t)p->workers.size, MOST_PROBING_THREADS);
  s->room = (iterations){NEW(memory, iteration, threads), (int)threads};
  for (size_t t = 0; s->room.each && t < threads; t++)
    s->room.each[t] = iteration_new(memory, count);
  s->base.other_bytes = memory->bytes;
  if (memory->failed) return OUT_OF_MEMORY(error);
  s->revision = p->revision;
  s->ordered = true;
  return COV_OK;
}

static bool are_present(const latent_state *s, const double *values) {
  const params *table = s->base.problem->workers.cov->params;
  return memcmp(values, table->values, table->count * sizeof *values) == 0;
}

static cov_status keep_in_order(latent_state *s, cov_error *error) {
  const problem *p = s->base.problem;
  if (s->ordered && s->revision == p->revision) {
    SCRATCH(scratch);
    metric present = metric_new(&scratch, p->workers.cov, &p->x);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    s->base.outdated = !metric_equals(&present, &s->metric) ||
                       (s->prior.follows_cycles && !are_present(s, s->ordered_at));
    if (p->frozen || !s->base.outdated) return COV_OK;
  }
  s->base.outdated = false;
  return put_in_order(s, error);
}

/* ---- Factoring ---- */

/* Sites keep their nuggets from one Newton step to the next, unless the rows are next to exact. So
 * the prior is conditioned just once for each set of parameters. */
static cov_status keep_conditioned(latent_state *s, cov_error *error) {
  const problem *p = s->base.problem;
  const params *table = p->workers.cov->params;
  size_t count = site_count(s), bytes = table->count * sizeof *s->values;
  s->conditioned &= are_present(s, s->values);
  if (!s->conditioned)
    fill_diagonal(&p->workers, all_terms(p->workers.cov), &s->prior.x, s->variance);
  for (size_t site = 0; site < count; site++) {
    double nugget = fmin(NUGGET_SHARE * s->variance[site], MOST_BORROWED / fabs(s->total[site]));
    s->conditioned &= nugget == s->prior.nugget[site];
    s->prior.nugget[site] = nugget;
  }
  if (s->conditioned) return COV_OK;
  TRY(prior_condition(&s->prior, error));
  size_t bad = smaller(first_not_finite(s->variance, count), first_not_finite(s->prior.sd, count));
  for (size_t i = 0; bad < count; i++) {
    s->base.failed_row = i;
    if (s->site_of[i] == bad) return COV_NOT_DEFINITE;
  }
  memcpy(s->values, table->values, bytes);
  s->conditioned = true;
  return COV_OK;
}

/* The share of a site's noise that it has not lent. */
static double kept_share(const latent_state *s, size_t site) {
  return 1 - s->total[site] * s->prior.nugget[site];
}

static cov_status factor(latent_state *s, cov_error *error) {
  const double *noise = s->base.problem->noise;
  latent_forget_predictors(s);
  forget_slopes(s);
  TRY(keep_in_order(s, error));
  s->stalled = false;
  memset(s->total, 0, site_count(s) * sizeof *s->total);
  for (size_t i = 0; i < rows_of(s); i++) s->total[s->site_of[i]] += 1 / noise[i];
  TRY(keep_conditioned(s, error));
  /* A^-1 v is a precision times a small difference, so precise rows need more digits. */
  double sharpest = 0;
  for (size_t site = 0; site < site_count(s); site++) {
    s->system.terms[site].precision = s->total[site] / kept_share(s, site);
    sharpest = fmax(sharpest, fabs(s->total[site]) * s->variance[site]);
  }
  double loosest = site_count(s) <= FEW_SITES ? EXACT_TOLERANCE : LOOSEST_SOLVE;
  s->tolerance = fmax(TIGHTEST_SOLVE, loosest / (1 + sharpest));
  system_prepare(&s->system);
  s->base.factored = rows_of(s);
  return COV_OK;
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  latent_state *s = (latent_state *)base;
  if (b.count > 0) return FAIL(error, COV_INVALID, "a solver that iterates cannot whiten");
  if (base->factored < rows_of(s) || rows_of(s) == 0) TRY(factor(s, error));
  if (!log_det) return COV_OK;
  *log_det = s->system.log_det;
  for (size_t i = 0; i < rows_of(s); i++) *log_det += log(fabs(base->problem->noise[i]));
  for (size_t site = 0; site < site_count(s); site++) *log_det += log(kept_share(s, site));
  return COV_OK;
}

static cov_status complete_log_det(solver *base, double *log_det, cov_error *error) {
  latent_state *s = (latent_state *)base;
  double rest;
  TRY(probes_log_det(&s->probes, &s->system, s->room, &rest, error));
  *log_det += rest;
  return COV_OK;
}

/* ---- Solving ---- */

/* Takes at most COV_LANES vectors. Each is treated as data, and A^-1 times it is each row's
 * precision times what the posterior mean leaves of it. */
static bool divide_some(const latent_state *s, vectors b) {
  const double *noise = s->base.problem->noise;
  iteration *it = s->room.each;
  size_t width = it->width = b.count <= FEW_LANES ? FEW_LANES : COV_LANES;
  double *pulls = s->pulls, *means = it->x;
  memset(pulls, 0, site_count(s) * width * sizeof *pulls);
  for (size_t k = 0; k < b.count; k++)
    for (size_t i = 0; i < rows_of(s); i++)
      pulls[s->site_of[i] * width + k] += vector_at(b, k)[i] / noise[i];
  for (size_t site = 0; site < site_count(s); site++)
    for (size_t k = 0; k < b.count; k++) pulls[site * width + k] /= kept_share(s, site);
  memcpy(it->adjoint, pulls, site_count(s) * width * sizeof *pulls);
  bool solved = system_solve(&s->system, it, s->tolerance);
  /* The nugget's part of the mean is handed back to the noise. */
  for (size_t site = 0; site < site_count(s); site++)
    for (size_t at = site * width; at < site * width + b.count; at++)
      means[at] -=
          s->prior.nugget[site] * (pulls[at] - s->system.terms[site].precision * means[at]);
  for (size_t k = 0; k < b.count; k++)
    for (size_t i = 0; i < rows_of(s); i++)
      vector_at(b, k)[i] = (vector_at(b, k)[i] - means[s->site_of[i] * width + k]) / noise[i];
  return solved;
}

static cov_status divide_all(solver *base, vectors b, cov_error *error) {
  latent_state *s = (latent_state *)base;
  for (size_t first = 0; first < b.count; first += COV_LANES) {
    cov_progress progress = {"solving", first, b.count, NAN};
    TRY(monitor_poll(base->problem->monitor, progress, error));
    if (divide_some(s, some_of(b, first, smaller(COV_LANES, b.count - first)))) continue;
    if (!base->problem->negative_noise) return iteration_failure(error);
    return FAIL(error, COV_NOT_DEFINITE, "the posterior of the latent values is improper");
  }
  return COV_OK;
}

static void divide(const solver *base, double *v) {
  latent_state *s = (latent_state *)base;
  s->stalled |= !divide_some(s, (vectors){v, 1});
}

/* ---- Derivatives ---- */

void latent_add_up(const latent_state *s, const double *by_row, double *by_site) {
  memset(by_site, 0, site_count(s) * sizeof *by_site);
  for (size_t i = 0; i < rows_of(s); i++) by_site[s->site_of[i]] += by_row[i];
}

static cov_status differentiate(latent_state *s, cov_error *error) {
  if (s->by_precision) return COV_OK;
  forget_slopes(s);
  arena *memory = &s->slope_memory;
  size_t count = site_count(s);
  s->slopes = (prior_slopes){NUMBERS(memory, count * s->prior.neighbours), NUMBERS(memory, count)};
  double *by_precision = NUMBERS(memory, count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(probes_differentiate(&s->probes, &s->system, s->room, s->slopes, by_precision, error));
  s->by_precision = by_precision;
  return COV_OK;
}

/* This is the derivative of the log determinant by each row's noise. */
static cov_status inverse_diagonal(solver *base, double *out, cov_error *error) {
  latent_state *s = (latent_state *)base;
  const double *noise = base->problem->noise;
  TRY(differentiate(s, error));
  for (size_t i = 0; i < rows_of(s); i++) {
    size_t site = s->site_of[i];
    double kept = kept_share(s, site);
    double variance = (s->by_precision[site] / kept - s->prior.nugget[site]) / kept;
    out[i] = (1 - variance / noise[i]) / noise[i];
  }
  return COV_OK;
}

/* Adds the derivatives of  sign u' A u  to those of the log determinant. */
static void add_quadratic(latent_state *s, double sign, const double *u, vectors work,
                          double *by_nugget) {
  double *sums = vector_at(work, 0);
  latent_add_up(s, u, sums);
  EACH (site, site_count(s)) by_nugget[site] -= sign * square(sums[site]);
  prior_add_quadratic(&s->prior, sign, sums, vector_at(work, 1), s->slopes);
}

/* A nugget follows the kernel's variance. Its effects on the process and on the noise would cancel,
 * but for the approximation. */
static void contract_nuggets(const latent_state *s, double *by_nugget) {
  for (size_t site = 0; site < site_count(s); site++) {
    double precision = s->system.terms[site].precision;
    by_nugget[site] += precision * (precision * s->by_precision[site] - 1);
    by_nugget[site] *= s->prior.nugget[site] == NUGGET_SHARE * s->variance[site] ? NUGGET_SHARE : 0;
  }
  contract_diagonal(&s->base.problem->workers, &s->prior.x, by_nugget);
}

static cov_status contract_difference(solver *base, const double *a, const double *b, vectors u,
                                      double *gradient, cov_error *error) {
  latent_state *s = (latent_state *)base;
  const kernel_workers *workers = &base->problem->workers;
  size_t count = site_count(s), param_count = workers->cov->params->count;
  if (s->stalled) return iteration_failure(error);
  TRY(differentiate(s, error));
  SCRATCH(scratch);
  vectors work = {NUMBERS(&scratch, 2 * count), 2, count};
  double *by_nugget = NUMBERS(&scratch, padded(count)), *sums = NUMBERS(&scratch, param_count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (a) add_quadratic(s, -1, a, work, by_nugget);
  if (b) add_quadratic(s, 1, b, work, by_nugget);
  for (size_t k = 0; k < u.count; k++) add_quadratic(s, -1, vector_at(u, k), work, by_nugget);
  cov_status status = prior_contract(&s->prior, s->slopes, by_nugget, error);
  contract_nuggets(s, by_nugget);
  forget_slopes(s);
  /* Even an interrupted run leaves sums in the evaluators. */
  TRY(collect_gradient(workers, sums, error));
  add_scaled(gradient, -0.5, sums, param_count);
  return status;
}

static cov_status contract(solver *base, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  TRY(inverse_diagonal(base, diagonal, error));
  return contract_difference(base, NULL, NULL, u, gradient, error);
}

static cov_status multiply(solver *base, const double *v, vectors out, cov_error *error) {
  const latent_state *s = (const latent_state *)base;
  size_t count = site_count(s);
  SCRATCH(scratch);
  double *sums = NUMBERS(&scratch, count);
  vectors by_site = {NUMBERS(&scratch, out.count * count), out.count, count};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  latent_add_up(s, v, sums);
  TRY(prior_multiply_derivatives(&s->prior, sums, by_site, error));
  for (size_t p = 0; p < out.count; p++)
    for (size_t i = 0; i < rows_of(s); i++)
      vector_at(out, p)[i] = vector_at(by_site, p)[s->site_of[i]];
  return COV_OK;
}

/* The two solvers differ only in how they predict. */
#define SHARED_OPS                                                                                 \
  .approximate = true, .predicts_at_once = true, .takes_neighbours = true,                         \
  .takes_negative_noise = true, .predicts_locally = true, .assess = assess, .whiten = whiten,      \
  .contract = contract, .inverse_diagonal = inverse_diagonal, .multiply_derivatives = multiply,    \
  .cross = latent_cross, .refine = latent_refine, .prepare_draws = latent_prepare_draws,           \
  .divide = divide, .contract_difference = contract_difference, .divide_all = divide_all,          \
  .complete_log_det = complete_log_det, .describe = describe, .release = release

const solver_ops latent_solver = {.name = "vecchia",
                                  .summary =
                                      "each latent value is conditioned on those nearest to it",
                                  .create = create_plain,
                                  SHARED_OPS};

const solver_ops tuned_latent_solver = {
    .name = "approximate",
    .summary =
        "predictions are tuned to a tolerance, and the evidence is Vecchia's on the latent values",
    .takes_tolerance = true,
    .create = create_tuned,
    SHARED_OPS};
