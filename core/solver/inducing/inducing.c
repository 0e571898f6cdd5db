/* Titsias's variational approximation. With Q = K[., p] K[p, p]^-1 K[p, .] for some points p, and
 * t = trace(R^-1 (K - Q)), the evidence is at least that under Q + R, less t / 2.
 *
 * So the solver whitens by Q + R and gives log det (Q + R) + t in place of log det A. A common
 * scale of K and R leaves t alone, and a fit can take that scale out as it always does. */
#include "solver/inducing/inducing.h"

#include "base/parallel.h"
#include "solver/inducing/choice.h"
#include "solver/lowrank/passes.h"

#include <stdio.h>
#include <string.h>

/* Q + R, for some multiple of the noise. */
typedef struct factoring {
  arena memory;
  /* Over all the rows, without L. Its `rows` count among the inducing points, and in the end `left`
   * is the diagonal of K - Q. */
  pivoting f;
  woodbury w;
  double trace; /* t */
} factoring;

typedef struct inducing {
  solver base;
  size_t *sample, *chosen; /* the latter is the former with the inducing rows first */
  size_t revision;         /* of the rows that both come from */
  bool has_sample, has_choice;
  factoring now;
  /* K[p, p]^-1 K[p, .] times the model's weights, which are what `whiten_transposed` last gave. */
  arena weight_memory;
  vectors weights;
} inducing;

static size_t rank_for(const problem *p, size_t rows) { return smaller(rank_asked(p), rows); }

static double cost_of(const problem *p) {
  double rank = (double)rank_for(p, p->x.count);
  return (double)p->x.count * rank * (0.1 * rank + 8 * p->workers.cov->cost);
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room, (void)made;
  if (p->noise_cov_size) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  if (p->rank > MOST_RANK) return FAIL(error, COV_INVALID, "rank can be at most %d", MOST_RANK);
  *cost = cost_of(p);
  return COV_OK;
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  SCRATCH(memory);
  inducing *s = NEW(&memory, inducing, 1);
  if (!s) return OUT_OF_MEMORY(error);
  s->sample = NEW(&memory, size_t, sample_size(room, rank_asked(p)));
  s->chosen = NEW(&memory, size_t, sample_size(room, rank_asked(p)));
  if (memory.failed) return OUT_OF_MEMORY(error);
  s->base = (solver){&inducing_solver, p, memory};
  memory = (arena){0};
  *made = &s->base;
  return COV_OK;
}

static void factoring_release(factoring *q) { arena_free(&q->memory); }

static void release(solver *base) {
  inducing *s = (inducing *)base;
  factoring_release(&s->now);
  arena_free(&s->weight_memory);
}

static cov_status poll(const problem *p, const char *task, cov_error *error) {
  const double worth_polling = 1e8;
  if (cost_of(p) < worth_polling) return COV_OK;
  return monitor_poll(p->monitor, (cov_progress){task, .objective = NAN}, error);
}

/* ---- Factoring ---- */

/* Moved points are ignored if the rank allows every row, since that is exact. */
static bool uses_moved_points(const problem *p) {
  return p->inducing.count && rank_asked(p) < p->x.count;
}

static cov_status choose(inducing *s, cov_error *error) {
  const problem *p = s->base.problem;
  s->base.outdated = false;
  if (uses_moved_points(p)) return COV_OK;
  size_t count = sample_size(p->x.count, rank_asked(p)), rank = rank_for(p, count);
  if (!s->has_sample || s->revision != p->revision) {
    s->has_sample = s->has_choice = false;
    TRY(draw_sample(p, s->sample, count, error));
    s->has_sample = true;
    s->revision = p->revision;
  }
  s->base.outdated = p->frozen && s->has_choice && rank < count;
  if (s->base.outdated) return COV_OK;
  s->has_choice = false;
  memcpy(s->chosen, s->sample, count * sizeof *s->chosen);
  TRY(choose_pivots(p, s->chosen, count, rank, error));
  s->has_choice = true;
  return COV_OK;
}

/* Pivots among the inducing points alone, and so leaves out those that the others make redundant.
 */
static cov_status factor_corner(const inducing *s, pivoting *f, pivoting *corner, arena *memory,
                                cov_error *error) {
  const problem *p = s->base.problem;
  bool moved = uses_moved_points(p);
  size_t count = moved ? p->inducing.count : rank_for(p, f->x.count),
         columns = f->workers->cov->columns;
  *corner = pivoting_new(f->workers, count, memory);
  corner->x = moved ? p->inducing : points_new(memory, count, columns);
  corner->most = count;
  if (memory->failed) return OUT_OF_MEMORY(error);
  if (!moved) points_pick(&corner->x, &f->x, s->chosen, count, columns);
  for (size_t i = 0; i < count; i++) corner->scale[i] = moved ? 1 : f->scale[s->chosen[i]];
  pivoting_start(corner, LEAST_SHARE);
  TRY(pivoting_reserve(corner, count, error));
  while (corner->l.count < count && corner->peak > 0 && isfinite(corner->trace))
    TRY(pivoting_step(corner, error));
  if (!isfinite(corner->trace)) return FAIL(error, COV_DECLINED, "the kernel is not finite");
  f->l.count = corner->l.count;
  memcpy(f->rows, corner->rows, f->l.count * sizeof *f->rows);
  return COV_OK;
}

/* `rounding` holds the kernel's variances. */
static cov_status sum_remainder(factoring *q, cov_error *error) {
  const double beyond_rounding = 1e-3;
  pivoting *f = &q->f;
  for (size_t i = 0; i < f->x.count; i++) {
    q->trace += f->left[i];
    f->left[i] /= square(f->scale[i]);
    if (!isfinite(q->trace)) return FAIL(error, COV_DECLINED, "the kernel is not finite");
    if (f->left[i] < -beyond_rounding * f->rounding[i])
      return FAIL(error, COV_DECLINED, "the kernel is not positive semi-definite to rounding");
    f->left[i] = fmax(0, f->left[i]);
  }
  q->trace = fmax(0, q->trace);
  return COV_OK;
}

/* Factors Q + inflation R, and whitens b by it. */
static cov_status factor(const inducing *s, factoring *q, double inflation, vectors b,
                         cov_error *error) {
  const problem *p = s->base.problem;
  size_t n = p->x.count;
  TRY(poll(p, "factoring", error));
  pivoting *f = &q->f;
  *f = pivoting_new(&p->workers, n, &q->memory);
  if (q->memory.failed) return OUT_OF_MEMORY(error);
  f->x = p->x;
  fill_diagonal(&p->workers, all_terms(p->workers.cov), &p->x, f->left);
  EACH (i, n) {
    f->scale[i] = 1 / sqrt(inflation * p->noise[i]);
    f->rounding[i] = f->left[i];
    f->left[i] *= square(f->scale[i]);
  }
  SCRATCH(scratch);
  SCOPED(pivoting_release) pivoting corner = {0};
  TRY(factor_corner(s, f, &corner, &scratch, error));
  TRY(woodbury_new(&q->w, f, &corner, b, &q->memory, error));
  q->trace = 0;
  return sum_remainder(q, error);
}

/* The model's weights are whitened here before they come to `whiten_transposed`. */
static cov_status reserve_weights(inducing *s, size_t count, cov_error *error) {
  if (s->weights.data && count <= s->weights.count) return COV_OK;
  size_t stride = padded(rank_asked(s->base.problem)) | COV_LANES;
  double *data = NUMBERS(&s->weight_memory, count * stride);
  if (!data) return OUT_OF_MEMORY(error);
  if (s->weights.data) memcpy(data, s->weights.data, s->weights.count * stride * sizeof *data);
  s->weights = (vectors){data, count};
  return COV_OK;
}

static cov_status refactor(inducing *s, vectors b, cov_error *error) {
  const problem *p = s->base.problem;
  for (size_t i = 0; i < p->x.count; i++)
    if (!(p->noise[i] > 0)) return FAIL(error, COV_DECLINED, "it needs noise in every row");
  TRY(choose(s, error));
  factoring_release(&s->now);
  s->now = (factoring){0};
  TRY(factor(s, &s->now, 1, b, error));
  s->base.factored = p->x.count;
  s->base.work_per_point = (size_t)s->now.w.stride;
  s->base.other_bytes = s->now.memory.bytes + s->weight_memory.bytes;
  s->base.left_out = s->now.f.left;
  return COV_OK;
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  inducing *s = (inducing *)base;
  if (log_det) TRY(reserve_weights(s, b.count, error));
  if (base->factored == 0)
    TRY(refactor(s, b, error));
  else
    woodbury_whiten(&s->now.w, b);
  if (log_det) *log_det = s->now.w.log_det + s->now.trace;
  return COV_OK;
}

static const factoring *factoring_of(const solver *s) { return &((const inducing *)s)->now; }

const points *inducing_points(const solver *s) { return &factoring_of(s)->w.pivots; }
const size_t *inducing_order(const solver *s) { return factoring_of(s)->f.rows; }
double inducing_remainder(const solver *s) { return factoring_of(s)->trace; }

static void whiten_transposed(const solver *base, vectors b) {
  const inducing *s = (const inducing *)base;
  const woodbury *w = &s->now.w;
  vectors z = {s->weights.data, b.count, (size_t)w->stride};
  woodbury_whiten_transposed(w, b, z.data);
  woodbury_solve(w, w->top, true, z);
  for (size_t j = 0; j < z.count; j++)
    for (int k = 0; k < w->rank; k++) vector_at(z, j)[k] *= w->pivot_scale[k];
}

/* K - Q is at most t R, which bounds the misfit. It also adds at least log(1 + t / the largest
 * eigenvalue of B) to log det (Q + R), and B's trace is more than that eigenvalue. */
static cov_status whiten_above(solver *base, vectors b, double *log_det, cov_error *error) {
  const factoring *now = factoring_of(base);
  double largest = 1;
  for (int k = 0; k < now->w.rank; k++) largest += now->w.gram[(size_t)k * (now->w.stride + 1)];
  *log_det = now->w.log_det + log1p(now->trace / largest);
  SCOPED(factoring_release) factoring above = {0};
  return factor((const inducing *)base, &above, 1 + now->trace, b, error);
}

/* ---- Derivatives ---- */

static cov_status inverse_diagonal(solver *s, double *out, cov_error *error) {
  TRY(poll(s->problem, "inverting", error));
  return woodbury_inverse_diagonal(&factoring_of(s)->w, out, error);
}

/* In place of A^-1's diagonal goes the slope of log det (Q + R) + t along R's. */
static cov_status contract(solver *s, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  const problem *p = s->problem;
  const factoring *q = factoring_of(s);
  size_t n = p->x.count;
  TRY(poll(p, "differentiating", error));
  EACH (i, padded(n)) diagonal[i] = -square(q->f.scale[i]) / 2;
  contract_diagonal(&p->workers, &p->x, diagonal);
  TRY(collect_gradient(&p->workers, gradient, error));
  TRY(woodbury_contract(&q->w, u, true, gradient, error));
  if (!p->noise_is_uniform) {
    TRY(inverse_diagonal(s, diagonal, error));
    EACH (i, n) diagonal[i] -= q->f.left[i] / p->noise[i] / p->noise[i];
    return COV_OK;
  }
  double trace;
  TRY(woodbury_inverse_trace(&q->w, &trace, error));
  double mean = (trace - q->trace) / (double)n / p->noise[0];
  EACH (i, n) diagonal[i] = mean;
  return COV_OK;
}

static cov_status multiply(solver *s, const double *v, vectors out, cov_error *error) {
  return woodbury_multiply_derivatives(&factoring_of(s)->w, v, out, error);
}

/* ---- Prediction ---- */

/* A point's covariances with the rows go through the pivots too: they are L v, for v from those
 * with the pivots. What the rows explain is then v'(I - B^-1) v. */
static cov_status cross(const solver *base, const cross_request *r, cov_error *error) {
  (void)error;
  const inducing *s = (const inducing *)base;
  const woodbury *w = &s->now.w;
  size_t rank = (size_t)w->rank, count = r->at->count, weights = r->weights.count;
  vectors v = {r->work, count, (size_t)w->stride};
  LIMIT_THREADS(threads_for((double)count * (double)rank, r->workers->size));
  fill_cross(r->workers, r->terms, r->at, &w->pivots, (matrix_view){v.data, v.stride});
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < weights; j++)
      r->products[i * weights + j] = dot(vector_at(v, i), s->weights.data + j * v.stride, rank);
  if (!r->explained) return COV_OK;
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < rank; k++) vector_at(v, i)[k] *= w->pivot_scale[k];
  memset(r->explained, 0, count * sizeof *r->explained);
  woodbury_solve(w, w->top, false, v);
  add_explained(r, 1, v, rank);
  woodbury_solve(w, w->root, false, v);
  add_explained(r, -1, v, rank);
  return COV_OK;
}

static void describe(const solver *s, char *text, size_t size) {
  size_t rank = (size_t)factoring_of(s)->w.rank, asked = rank_asked(s->problem);
  const char *limit = rank == s->problem->x.count ? "rows" : "kernel's rank";
  if (rank == asked)
    snprintf(text, size, ", at rank %zu", rank);
  else
    snprintf(text, size, ", at rank %zu and not %zu: the %s ran out", rank, asked, limit);
}

const solver_ops inducing_solver = {.name = "inducing",
                                    .summary = "a few points stand for all the rows",
                                    .approximate = true,
                                    .takes_rank = true,
                                    .assess = assess,
                                    .create = create,
                                    .whiten = whiten,
                                    .whiten_transposed = whiten_transposed,
                                    .contract = contract,
                                    .inverse_diagonal = inverse_diagonal,
                                    .multiply_derivatives = multiply,
                                    .cross = cross,
                                    .whiten_above = whiten_above,
                                    .describe = describe,
                                    .release = release};
