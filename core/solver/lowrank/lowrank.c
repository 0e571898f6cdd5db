/* For a smooth kernel, K = L L' + E with few columns in L and next to nothing in E. This file
 * decides whether E is small enough, and gives up early when it will not be.
 *
 * Let t = trace(R^-1 E), and q be the misfit (y - m)' A^-1 (y - m). Leaving E out changes log det A
 * by at most t, and q by at most t q. So a limit on t serves for every y, and for every common
 * scale of K and R, which a fit sets only afterwards. */
#include "solver/lowrank/woodbury.h"

#include <stdio.h>

enum {
  ANY_RANK_UP_TO = 512,
  MOST_RANK = 4096,
  RANK_WORTH_TRYING = 64,
  SAMPLE_ROWS = 2 * MOST_RANK,
  ROWS_WORTH_A_SAMPLE = 8 * SAMPLE_ROWS
};

/* Limits on t. Where it is cheap, the pivoting goes on from the first to the second. */
static const double ACCEPTED = 1e-8, PURSUED = 1e-11;

/* What may be lost on an attempt, as a share of the next solver's cost. */
static const double STAKE = 0.1;

typedef struct lowrank {
  solver base;
  arena factor_memory, small_memory;
  pivoting f;
  woodbury w;
} lowrank;

/* ---- Costs ---- */

static double pivoting_cost(const problem *p, size_t rank) {
  return (double)p->x.count * (double)rank * (0.02 * (double)rank + 2 + p->crew.cov->cost);
}

/* At a higher rank than half the rows, nothing is gained. A small problem may go on to the end. */
static size_t highest_rank(const problem *p, double budget) {
  size_t n = p->x.count, rank = smaller(smaller(n, larger(ANY_RANK_UP_TO, n / 2)), MOST_RANK);
  while (rank > 1 && pivoting_cost(p, rank) > STAKE * budget) rank -= 1 + rank / 32;
  return rank;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room, (void)made;
  if (p->noise_cov_size) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  *cost = 1e4 + pivoting_cost(p, RANK_WORTH_TRYING) / STAKE;
  return COV_OK;
}

/* ---- Pivoting until E is small, or will not be ---- */

/* Extrapolates log t from the later half of the pivots so far. The decay quickens once the pivots
 * lie closer than the kernel's length, so a young attempt is given the benefit of the doubt. */
static bool is_hopeless(const pivoting *f, const double *log_trace, double goal) {
  const double doubt = 5;
  size_t rank = f->l.count, half = rank / 2;
  if (f->most == f->x.count || rank < 12) return false;
  double rate = (log_trace[half] - log_trace[rank]) / (double)(rank - half);
  rate *= 1 + doubt * fmax(0, 1 - 2 * (double)rank / (double)f->most);
  return log_trace[rank] - rate * (double)(f->most - rank) > log(goal);
}

static cov_status poll(const problem *p, const pivoting *f, cov_error *error) {
  const double worth_polling = 2e7;
  if (pivoting_cost(p, f->l.count) < worth_polling) return COV_OK;
  return monitor_poll(p->monitor, (cov_progress){"pivoting", f->l.count, 0, NAN}, error);
}

/* Succeeds when t is small enough, or when all that is left is rounding. */
static cov_status pivot(const problem *p, pivoting *f, cov_error *error) {
  SCRATCH(scratch);
  double *log_trace = NEW(&scratch, double, f->most + 1), whole = f->trace;
  if (!log_trace) return OUT_OF_MEMORY(error);
  double goal = fmax(ACCEPTED, 1e-15 * whole);
  log_trace[0] = log(whole);
  for (size_t end = f->most, rank = 0; rank < end && f->peak > 0 && f->trace > PURSUED;) {
    if (f->trace <= ACCEPTED) end = smaller(end, rank + rank / 4 + 8);
    if (!isfinite(f->trace) || (f->trace > goal && is_hopeless(f, log_trace, goal))) break;
    TRY(poll(p, f, error));
    TRY(pivoting_step(f, error));
    double step = (log(f->trace) - log_trace[rank]) / (double)(f->l.count - rank);
    for (; rank < f->l.count; rank++) log_trace[rank + 1] = log_trace[rank] + step;
  }
  if (!isfinite(f->trace)) return FAIL(error, COV_DECLINED, "the kernel is not finite");
  if (f->trace <= ACCEPTED) return COV_OK;
  if (f->peak > 0)
    return FAIL(error, COV_DECLINED,
                "the kernel is not smooth enough (rank %zu leaves %.2g of its variance)",
                f->l.count, f->trace / whole);
  if (f->trace > 1e-10 * whole)
    return FAIL(error, COV_DECLINED, "the kernel is not positive semi-definite to rounding");
  return COV_OK;
}

/* The rank that a sample of the rows needs: nearly all the rows', at a small part of the cost.
 * Without `scale`, the noise is taken to be larger than any that is of use. */
static cov_status try_sample(const problem *p, const double *scale, size_t most, size_t *rank,
                             cov_error *error) {
  size_t n = p->x.count, count = smaller(n, SAMPLE_ROWS), columns = p->crew.cov->columns;
  SCRATCH(scratch);
  SCRATCH(factor_memory);
  size_t *rows = NEW(&scratch, size_t, count);
  double *own = NEW(&scratch, double, padded(count)), mean = 0;
  pivoting f = {&p->crew, points_new(&scratch, count, columns), own, most, &factor_memory};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* One row from each stretch, at a place that keeps in step with no pattern among the rows. */
  for (size_t i = 0; i < count; i++)
    rows[i] =
        i * n / count + (size_t)(fmod((double)i * M_SQRT2, 1) * floor((double)n / (double)count));
  points_pick(&f.x, &p->x, rows, count, columns);
  if (!scale) fill_diagonal(&p->crew, all_terms(p->crew.cov), &f.x, own);
  for (size_t i = 0; !scale && i < count; i++) mean += fabs(own[i]) / (double)count;
  double guess = mean > 0 ? 0.1 / sqrt(mean) : 1, weight = sqrt((double)n / (double)count);
  for (size_t i = 0; i < padded(count); i++)
    own[i] = i < count ? weight * (scale ? scale[rows[i]] : guess) : 0;
  TRY(pivoting_start(&f, &scratch, error));
  TRY(pivot(p, &f, error));
  *rank = f.l.count;
  return COV_OK;
}

static cov_status foresee(const problem *p, cov_error *error) {
  size_t rank;
  return try_sample(p, NULL, highest_rank(p, INFINITY), &rank, error);
}

/* ---- Factoring ---- */

/* The pivots cannot tell how the evidence would change if a part that has vanished came back. */
static cov_status check_variances(const covariance *cov, cov_error *error) {
  for (size_t i = 0; i < cov->leaf_count; i++) {
    size_t slot = cov->leaves[i]->variance;
    if (slot != NO_PARAM && cov->params->values[slot] == 0 && !cov->params->list[slot].spec.fixed)
      return FAIL(error, COV_DECLINED, "%s is 0 but not fixed", cov->params->list[slot].name);
  }
  return COV_OK;
}

/* No pivot removes rounding. It passes up to where it would show in predictions, and if no other
 * solver is left, up to where it would show in the evidence. */
static cov_status check_rounding(const lowrank *s, double trace, cov_error *error) {
  double most = isinf(s->base.budget) ? fmax(1e-6, 2 * ACCEPTED * (double)s->f.x.count) : 1e-6;
  if (trace <= most) return COV_OK;
  return FAIL(error, COV_DECLINED, "the noise is too small against the kernel's variance");
}

static cov_status factor(lowrank *s, cov_error *error) {
  const problem *p = s->base.problem;
  size_t n = p->x.count, rank = 0;
  pivoting *f = &s->f;
  TRY(check_variances(p->crew.cov, error));
  for (size_t i = 0; i < n; i++)
    if (!(p->noise[i] > 0)) return FAIL(error, COV_DECLINED, "it needs noise in every row");
  double *scale = NEW(&s->small_memory, double, padded(n));
  if (!scale) return OUT_OF_MEMORY(error);
  EACH (i, n) scale[i] = 1 / sqrt(p->noise[i]);
  f->x = p->x;
  f->scale = scale;
  f->most = highest_rank(p, s->base.budget);
  TRY(pivoting_start(f, &s->small_memory, error));
  if (isfinite(f->trace) && f->most < n) TRY(check_rounding(s, 1e-16 * f->trace, error));
  if (n >= ROWS_WORTH_A_SAMPLE && f->room == 0) {
    TRY(try_sample(p, scale, f->most, &rank, error));
    TRY(pivoting_reserve(f, smaller(f->most, rank + rank / 4 + 8), error));
  }
  TRY(pivot(p, f, error));
  TRY(check_rounding(s, f->trace, error));
  return woodbury_new(&s->w, f, &s->small_memory, error);
}

static void release(solver *base) {
  lowrank *s = (lowrank *)base;
  arena_free(&s->factor_memory);
  arena_free(&s->small_memory);
  s->f = (pivoting){&base->problem->crew, .factor_memory = &s->factor_memory};
  s->w = (woodbury){0};
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  lowrank *s = (lowrank *)base;
  if (!s->w.f || base->factored == 0) {
    arena_free(&s->small_memory);
    cov_status status = factor(s, error);
    if (status != COV_OK) release(base);
    base->other_bytes = s->factor_memory.bytes + s->small_memory.bytes;
    /* A lower rank, at other parameter values, may fit in memory. */
    if (status != COV_OK) return status == COV_NO_MEMORY ? COV_DECLINED : status;
    base->factored = s->f.x.count;
    base->work_per_point = woodbury_work_per_point(&s->w);
  }
  woodbury_whiten(&s->w, b, false);
  if (log_det) *log_det = s->w.log_det;
  return COV_OK;
}

/* ---- The other operations ---- */

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  (void)room;
  arena memory = {0};
  lowrank *s = NEW(&memory, lowrank, 1);
  if (!s) return OUT_OF_MEMORY(error);
  s->base = (solver){&lowrank_solver, p, memory};
  release(&s->base);
  *made = &s->base;
  return COV_OK;
}

static const woodbury *algebra(const solver *s) { return &((const lowrank *)s)->w; }

static void whiten_transposed(const solver *s, vectors b) { woodbury_whiten(algebra(s), b, true); }

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  return woodbury_inverse_diagonal(algebra(s), out, error);
}

static cov_status contract(solver *s, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  const problem *p = s->problem;
  TRY(woodbury_contract(algebra(s), u, gradient, error));
  if (!p->noise_is_uniform) return inverse_diagonal(s, diagonal, error);
  double trace;
  TRY(woodbury_inverse_trace(algebra(s), &trace, error));
  double mean = trace / (double)p->x.count / p->noise[0];
  EACH (i, p->x.count) diagonal[i] = mean;
  return COV_OK;
}

static cov_status multiply(solver *s, const double *v, vectors out, cov_error *error) {
  return woodbury_multiply_derivatives(algebra(s), v, out, error);
}

static cov_status cross(const solver *s, const cross_request *request, cov_error *error) {
  (void)error;
  woodbury_cross(algebra(s), request);
  return COV_OK;
}

static void describe(const solver *s, char *text, size_t size) {
  snprintf(text, size, ", at rank %d", algebra(s)->rank);
}

const solver_ops lowrank_solver = {.name = "lowrank",
                                   .summary = "the kernel is smooth, so a few rows give all of it",
                                   .tentative = true,
                                   .assess = assess,
                                   .create = create,
                                   .whiten = whiten,
                                   .whiten_transposed = whiten_transposed,
                                   .contract = contract,
                                   .inverse_diagonal = inverse_diagonal,
                                   .multiply_derivatives = multiply,
                                   .cross = cross,
                                   .foresee = foresee,
                                   .describe = describe,
                                   .release = release};
