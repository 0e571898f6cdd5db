/* The solver for kernels with groups; groups.h has the method. Its W is Andrews' (1968) square
 * root: with w the precisions, W b = |w|^1/2 (b - U (L + I)^-T L^-1 U' w b). */
#include "solver/groups/groups.h"

#include "base/parallel.h"

#include <covary/system.h>
#include <stdio.h>
#include <string.h>

/* A row's noise must be at least this share of its variance, or rounding would hide it in M. */
static const double LEAST_NOISE_SHARE = 1e-13;
static const double WORTH_THREADS = 2e6; /* in nanoseconds of work on the largest block */

static bool has_groups(const covariance *cov) {
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (cov->leaves[i]->def->flags & COV_DIAGONAL) return true;
  return false;
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  (void)room, (void)made;
  if (!has_groups(p->workers.cov))
    return FAIL(error, COV_INVALID, "no term of the kernel has groups");
  if (p->noise_cov_size) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  SCRATCH(scratch);
  group_layout layout;
  expense found;
  TRY(group_layout_find(&layout, p, &scratch, error));
  TRY(group_layout_expense(&layout, p->workers.cov, &found, error));
  *cost = found.nanoseconds;
  return cov_check_memory(found.bytes, "a matrix of the effects that the groups share", error);
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  SCRATCH(memory);
  groups *s = NEW(&memory, groups, 1);
  double *numbers = NUMBERS(&memory, 3 * padded(room));
  if (memory.failed) return OUT_OF_MEMORY(error);
  *s = (groups){{&groups_solver, p, memory},
                .precision = numbers,
                .root = numbers + padded(room),
                .spare = numbers + 2 * padded(room)};
  memory = (arena){0};
  *made = &s->base;
  return COV_OK;
}

static void release(solver *base) {
  arena_free(&((groups *)base)->layout_memory);
  arena_free(&((groups *)base)->factor_memory);
}

static int blas_threads(const groups *s) {
  double size = (double)larger(s->m.shared_count, s->m.largest_cluster);
  bool is_large = size * size * (size + (double)s->m.l_borders.rows) / 50 > WORTH_THREADS;
  return is_large ? s->base.problem->workers.size : 1;
}

/* ---- Factoring ---- */

static cov_status follow_rows(groups *s, cov_error *error) {
  const problem *p = s->base.problem;
  if (s->layout.terms && s->revision == p->revision) return COV_OK;
  s->values = NULL;
  s->revision = p->revision;
  arena_free(&s->layout_memory);
  cov_status status = group_layout_find(&s->layout, p, &s->layout_memory, error);
  if (status != COV_OK) s->layout.terms = NULL;
  return status;
}

static cov_status follow_kernel(groups *s, cov_error *error) {
  const problem *p = s->base.problem;
  const params *table = p->workers.cov->params;
  if (s->values && memcmp(s->values, table->values, table->count * sizeof *s->values) == 0)
    return COV_OK;
  s->values = NULL;
  arena_free(&s->factor_memory);
  TRY(factor_terms(s, error));
  expense found;
  TRY(group_layout_expense(&s->layout, p->workers.cov, &found, error));
  if (found.nanoseconds > 2 * s->base.budget || cov_check_memory(found.bytes, "", NULL) != COV_OK)
    return FAIL(error, COV_DECLINED, "its terms have too high a rank");
  TRY(equations_lay_out(s, error));
  s->variance = NUMBERS(&s->factor_memory, padded(p->x.count));
  if (!s->variance) return OUT_OF_MEMORY(error);
  fill_diagonal(&p->workers, all_terms(p->workers.cov), &p->x, s->variance);
  s->values = arena_copy(&s->factor_memory, table->values, table->count, sizeof *s->values);
  s->base.other_bytes = s->layout_memory.bytes + s->factor_memory.bytes;
  return s->factor_memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status factor(groups *s, cov_error *error) {
  const problem *p = s->base.problem;
  size_t n = p->x.count;
  s->inverted = false;
  TRY(follow_rows(s, error));
  TRY(follow_kernel(s, error));
  for (size_t i = 0; i < n; i++) {
    /* An approximate inference stays with the solver that it has begun with. */
    if (!p->reweighted && !(p->noise[i] > LEAST_NOISE_SHARE * s->variance[i]))
      return FAIL(error, COV_DECLINED, "a row has no noise, or next to none");
    s->precision[i] = 1 / p->noise[i];
    s->root[i] = sqrt(fabs(s->precision[i]));
  }
  s->log_det = -2 * sum_of_logs(s->root, n);
  LIMIT_THREADS(blas_threads(s));
  TRY(equations_factor(s, error));
  s->base.factored = n;
  return COV_OK;
}

/* ---- Solving ---- */

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  groups *s = (groups *)base;
  size_t n = base->problem->x.count;
  if (base->factored < n || n == 0) TRY(factor(s, error));
  for (size_t k = 0; k < b.count; k++) {
    double *v = vector_at(b, k);
    EACH (i, n) {
      s->spare[i] = s->precision[i] * v[i];
      v[i] *= s->root[i];
    }
    subtract_effects(s, s->spare, 0, 1, s->root, v);
  }
  if (log_det) *log_det = s->log_det;
  return COV_OK;
}

static void whiten_transposed(const solver *base, vectors b) {
  const groups *s = (const groups *)base;
  for (size_t k = 0; k < b.count; k++) {
    double *v = vector_at(b, k);
    EACH (i, s->layout.rows) v[i] *= copysign(s->root[i], s->precision[i]);
    subtract_effects(s, v, 1, 0, s->precision, v);
  }
}

static void divide(const solver *base, double *v) {
  const groups *s = (const groups *)base;
  EACH (i, s->layout.rows) v[i] *= s->precision[i];
  subtract_effects(s, v, 0, 0, s->precision, v);
}

/* ---- The inverse ---- */

static void from_variances(const groups *s, double *diagonal) {
  EACH (i, s->layout.rows) diagonal[i] = s->precision[i] * (1 - s->precision[i] * diagonal[i]);
}

static cov_status inverse_diagonal(solver *base, double *out, cov_error *error) {
  groups *s = (groups *)base;
  LIMIT_THREADS(blas_threads(s));
  TRY(equations_invert(s, error));
  TRY(find_variances(s, out, NULL, error));
  from_variances(s, out);
  return COV_OK;
}

static cov_status contract(solver *base, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  groups *s = (groups *)base;
  LIMIT_THREADS(blas_threads(s));
  TRY(equations_invert(s, error));
  TRY(groups_contract(s, NULL, NULL, u, gradient, diagonal, error));
  from_variances(s, diagonal);
  return COV_OK;
}

static cov_status contract_difference(solver *base, const double *a, const double *b, vectors u,
                                      double *gradient, cov_error *error) {
  groups *s = (groups *)base;
  LIMIT_THREADS(blas_threads(s));
  TRY(equations_invert(s, error));
  return groups_contract(s, a, b, u, gradient, s->spare, error);
}

static void describe(const solver *base, char *text, size_t size) {
  const groups *s = (const groups *)base;
  if (!s->values) return;
  snprintf(text, size, ", with %zu effects in %zu independent groups and %zu shared",
           s->m.local_count, s->layout.clusters->count, s->m.shared_count);
}

const solver_ops groups_solver = {.name = "groups",
                                  .summary = "exact for kernels with groups",
                                  .takes_negative_noise = true,
                                  .linear_time = true,
                                  .assess = assess,
                                  .create = create,
                                  .whiten = whiten,
                                  .whiten_transposed = whiten_transposed,
                                  .contract = contract,
                                  .inverse_diagonal = inverse_diagonal,
                                  .multiply_derivatives = groups_multiply_derivatives,
                                  .cross = groups_cross,
                                  .divide = divide,
                                  .contract_difference = contract_difference,
                                  .describe = describe,
                                  .release = release};
