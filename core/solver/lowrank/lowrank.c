/* For a smooth kernel, K = L L' + E with few columns in L and next to nothing in E. This file
 * decides whether E is small enough, and gives up early when it will not be.
 *
 * Let t = trace(R^-1 E), and q be the misfit (y - m)' A^-1 (y - m). Leaving E out changes log det A
 * by at most t, and q by at most t q. So a limit on t serves for every y, and for every common
 * scale of K and R, which a fit sets only afterwards. */
#include "solver/lowrank/woodbury.h"
#include "solver/statespace/general/rank.h"

#include <stdio.h>

enum {
  ANY_RANK_UP_TO = 512,
  RANK_WORTH_TRYING = 72,
  SAMPLE_ROWS = 2 * MOST_RANK,
  ROWS_WORTH_A_SAMPLE = 16 * SAMPLE_ROWS
};

/* Limits on t. Where it is cheap, the pivoting goes on from the first to the second. */
static const double ACCEPTED = 1e-8, PURSUED = 1e-11;

/* The work that a failed attempt may waste, as a share of the next solver's cost. */
static const double WASTE_SHARE = 0.08;

typedef struct lowrank {
  solver base;
  pivoting f;
  arena small_memory; /* holds w */
  woodbury w;
} lowrank;

/* ---- Costs ---- */

static double pivoting_cost(const problem *p, size_t rank) {
  return (double)p->x.count * (double)rank * (0.02 * (double)rank + 2 + p->workers.cov->cost);
}

/* At a higher rank than half the rows, nothing is gained. A small problem may go on to the end. */
static size_t highest_rank(const problem *p, double budget) {
  size_t n = p->x.count, rank = smaller(smaller(n, larger(ANY_RANK_UP_TO, n / 2)), MOST_RANK);
  size_t least = rank_of_harmonics(p) + 1;
  while (rank > least && pivoting_cost(p, rank) > WASTE_SHARE * budget) rank -= 1 + rank / 32;
  return rank;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room, (void)made;
  if (p->noise_cov_size) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  /* Where the rank is known, an attempt is no gamble, and the cost is that of all the work. */
  const double whole_over_pivoting = 4;
  size_t known = rank_of_harmonics(p);
  *cost = 1e4 + (known ? whole_over_pivoting * pivoting_cost(p, known)
                       : pivoting_cost(p, RANK_WORTH_TRYING) / WASTE_SHARE);
  return COV_OK;
}

/* ---- Pivoting until E is small, or will not be ---- */

/* How fast log t fell over the later half of the pivots up to a rank. */
static double decay(const double *log_trace, size_t rank) {
  size_t half = rank / 2;
  return (log_trace[half] - log_trace[rank]) / (double)(rank - half);
}

/* Extrapolates the decay of t. For a smooth kernel it quickens once the pivots lie closer than the
 * length, so an attempt at a low rank is judged leniently. For a rough one t falls as a power of
 * the rank, and the decay halves each time that the rank doubles. */
static bool is_hopeless(const pivoting *f, const double *log_trace, double goal) {
  const double doubt = 5, slowing = 0.7;
  size_t rank = f->l.count;
  if (f->most == f->x.count || rank < 12) return false;
  double rate = decay(log_trace, rank), earlier = decay(log_trace, rank / 2);
  bool rough =
      rank >= 48 && rate < slowing * earlier && earlier < slowing * decay(log_trace, rank / 4);
  if (!rough) rate *= 1 + doubt * fmax(0, 1 - 2 * (double)rank / (double)f->most);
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
  double *log_trace = NUMBERS(&scratch, f->most + 1), whole = f->trace;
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

/* A stratified sample, whose offsets keep in step with no pattern among the rows. */
static void choose_sample(size_t n, size_t count, size_t *rows) {
  for (size_t i = 0, stretch = count ? n / count : 0; i < count; i++)
    rows[i] = i * n / count + (size_t)(fmod((double)i * M_SQRT2, 1) * (double)stretch);
}

/* The scale D for a noise of 100 times the kernel's mean variance, more than any model needs. */
static double lenient_scale(pivoting *f) {
  fill_diagonal(f->workers, all_terms(f->workers->cov), &f->x, f->left);
  double mean = 0;
  for (size_t i = 0; i < f->x.count; i++) mean += fabs(f->left[i]) / (double)f->x.count;
  return mean > 0 ? 0.1 / sqrt(mean) : 1;
}

/* A length that nobody has given is only where a fit will start, and the fit may well end on a long
 * one. Drawing the points together has the same effect. */
static void allow_for_fit(const covariance *cov, const leaf *l, points *x) {
  const double lengths_across = 3;
  for (size_t k = 0; l->def->form == COV_PROFILE && k < l->setup.inputs; k++) {
    if (cov->params->list[l->lengths[k]].spec.has_value) continue;
    double *values = column(x, l->columns[k]), low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < x->count; i++) {
      low = fmin(low, values[i]);
      high = fmax(high, values[i]);
    }
    double share = lengths_across / ((high - low) * l->per_length[k]);
    for (size_t i = 0; share < 1 && i < padded(x->count); i++)
      values[i] = low + share * (values[i] - low);
  }
}

/* A sample of the rows needs nearly the rank that all do, and shows it at a small part of the cost.
 * Without `scale`, it is judged at the most favourable values that a fit might come to. */
static cov_status try_sample(const problem *p, const double *scale, size_t most, size_t *rank,
                             cov_error *error) {
  size_t n = p->x.count, count = smaller(n, SAMPLE_ROWS), columns = p->workers.cov->columns;
  SCRATCH(scratch);
  SCOPED(pivoting_release) pivoting f = pivoting_new(&p->workers, count, &scratch);
  size_t *rows = NEW(&scratch, size_t, count);
  f.x = points_new(&scratch, count, columns);
  f.most = most;
  if (scratch.failed) return OUT_OF_MEMORY(error);
  choose_sample(n, count, rows);
  points_pick(&f.x, &p->x, rows, count, columns);
  for (size_t i = 0; !scale && i < p->workers.cov->leaf_count; i++)
    allow_for_fit(p->workers.cov, p->workers.cov->leaves[i], &f.x);
  double guess = scale ? 0 : lenient_scale(&f), weight = sqrt((double)n / (double)count);
  for (size_t i = 0; i < count; i++) f.scale[i] = weight * (scale ? scale[rows[i]] : guess);
  pivoting_start(&f, 0);
  TRY(pivot(p, &f, error));
  *rank = smaller(most, f.l.count + f.l.count / 4 + 8);
  return COV_OK;
}

static cov_status foresee(const problem *p, cov_error *error) {
  size_t rank;
  TRY(try_sample(p, NULL, highest_rank(p, INFINITY), &rank, error));
  return pivoting_check_memory(rank, p->x.count, error);
}

/* ---- Factoring ---- */

/* A variance of zero is declined, since the pivots then say nothing of its term's gradient. */
static cov_status check_variances(const covariance *cov, cov_error *error) {
  for (size_t i = 0; i < cov->leaf_count; i++) {
    size_t slot = cov->leaves[i]->variance;
    if (slot != NO_PARAM && cov->params->values[slot] == 0 && !cov->params->list[slot].spec.fixed)
      return FAIL(error, COV_DECLINED, "%s is 0 but not fixed", cov->params->list[slot].name);
  }
  return COV_OK;
}

/* No pivot removes rounding error, and the dense solver has nearly as much. So it is accepted up to
 * where it would show in the evidence, or well short of that if the next solver is quick anyway. */
static cov_status check_rounding(const lowrank *s, double trace, cov_error *error) {
  const double quick = 5e8, slight = 1e-6;
  double most = s->base.budget < quick ? slight : fmax(slight, 2 * ACCEPTED * (double)s->f.x.count);
  if (trace <= most) return COV_OK;
  return FAIL(error, COV_DECLINED, "the noise is too small against the kernel's variance");
}

static cov_status factor(lowrank *s, cov_error *error) {
  const problem *p = s->base.problem;
  size_t n = p->x.count, rank = 0;
  pivoting *f = &s->f;
  TRY(check_variances(p->workers.cov, error));
  for (size_t i = 0; i < n; i++)
    if (!(p->noise[i] > 0)) return FAIL(error, COV_DECLINED, "it needs noise in every row");
  EACH (i, n) f->scale[i] = 1 / sqrt(p->noise[i]);
  f->x = p->x;
  f->most = highest_rank(p, s->base.budget);
  pivoting_start(f, 0);
  if (isfinite(f->trace) && f->most < n) TRY(check_rounding(s, 1e-16 * f->trace, error));
  if (n >= ROWS_WORTH_A_SAMPLE) {
    TRY(try_sample(p, f->scale, f->most, &rank, error));
    TRY(pivoting_reserve(f, rank, error));
  }
  TRY(pivot(p, f, error));
  TRY(check_rounding(s, f->trace, error));
  return woodbury_new(&s->w, f, f, (vectors){0}, &s->small_memory, error);
}

static void release(solver *base) {
  lowrank *s = (lowrank *)base;
  pivoting_release(&s->f);
  arena_free(&s->small_memory);
  s->w = (woodbury){0};
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  lowrank *s = (lowrank *)base;
  if (!s->w.f || base->factored == 0) {
    arena_free(&s->small_memory);
    cov_status status = factor(s, error);
    if (status != COV_OK) release(base);
    base->other_bytes = s->f.factor_memory.bytes + s->small_memory.bytes;
    /* A lower rank, at other parameter values, may fit in memory. */
    if (status != COV_OK) return status == COV_NO_MEMORY ? COV_DECLINED : status;
    base->factored = s->f.x.count;
    base->work_per_point = woodbury_work_per_point(&s->w);
  }
  woodbury_whiten(&s->w, b);
  if (log_det) *log_det = s->w.log_det;
  return COV_OK;
}

/* ---- The other operations ---- */

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  SCRATCH(memory);
  lowrank *s = NEW(&memory, lowrank, 1);
  if (s) s->f = pivoting_new(&p->workers, room, &memory);
  if (!s || memory.failed) return OUT_OF_MEMORY(error);
  s->base = (solver){&lowrank_solver, p, memory};
  memory = (arena){0};
  *made = &s->base;
  return COV_OK;
}

static const woodbury *algebra(const solver *s) { return &((const lowrank *)s)->w; }

static void whiten_transposed(const solver *s, vectors b) {
  woodbury_whiten_transposed(algebra(s), b, NULL);
}

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  return woodbury_inverse_diagonal(algebra(s), out, error);
}

static cov_status contract(solver *s, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  const problem *p = s->problem;
  TRY(woodbury_contract(algebra(s), u, false, gradient, error));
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

static double cost_so_far(const solver *s) {
  return pivoting_cost(s->problem, ((const lowrank *)s)->f.l.count);
}

static void describe(const solver *s, char *text, size_t size) {
  snprintf(text, size, ", at rank %d", algebra(s)->rank);
}

const solver_ops lowrank_solver = {.name = "lowrank",
                                   .summary = "the kernel is smooth, so a few rows give all of it",
                                   .sd_cost = 3,
                                   .assess = assess,
                                   .create = create,
                                   .whiten = whiten,
                                   .whiten_transposed = whiten_transposed,
                                   .contract = contract,
                                   .inverse_diagonal = inverse_diagonal,
                                   .multiply_derivatives = multiply,
                                   .cost_varies = has_harmonics,
                                   .cross = cross,
                                   .foresee = foresee,
                                   .cost_so_far = cost_so_far,
                                   .describe = describe,
                                   .release = release};
