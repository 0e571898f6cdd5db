#include "inference/inference.h"

#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <stdio.h>
#include <string.h>

/* In the order of preference. */
#define METHODS(X)                                                                                 \
  X(exact)                                                                                         \
  X(ep)                                                                                            \
  X(laplace)

#define DECLARE(name) extern const inference_ops name##_inference;
#define ADDRESS(name) &name##_inference,
METHODS(DECLARE)
static const inference_ops *const methods[] = {METHODS(ADDRESS)};
enum { METHOD_COUNT = sizeof methods / sizeof methods[0] };

static cov_status refuse_name(const char *name, cov_error *error) {
  char names[128] = "auto";
  for (size_t i = 0; i < METHOD_COUNT; i++)
    snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", methods[i]->name);
  return FAIL(error, COV_INVALID, "there is no inference '%.100s'; choose from %s", name, names);
}

cov_status inference_choose(const latent_posterior *p, const char *name,
                            const inference_ops **method, cov_error *error) {
  const inference_ops *asked = NULL;
  for (size_t i = 0; name && i < METHOD_COUNT; i++)
    if (strcmp(name, methods[i]->name) == 0) asked = methods[i];
  if (name && !asked && strcmp(name, "auto") != 0) return refuse_name(name, error);
  for (size_t i = 0; i < METHOD_COUNT; i++) {
    *method = methods[i];
    if (!methods[i]->applies(p)) continue;
    /* Where the posterior is Gaussian, every approximation would find it exactly. */
    if (methods[i] == asked || methods[i]->exact) return COV_OK;
    if (!asked && (!methods[i]->suits || methods[i]->suits(p))) return COV_OK;
  }
  return FAIL(error, COV_INVALID, "%s does not apply to this model with the %s likelihood%s",
              asked ? asked->title : "inference", p->family->traits.name,
              asked ? "; use inference=\"auto\"" : "");
}

cov_status posterior_whiten(latent_posterior *p, vectors b, double *log_det, cov_error *error) {
  cov_status status = plan_whiten(p->plan, b, log_det, error);
  p->singular = status == COV_NOT_DEFINITE;
  return status;
}

static bool may_iterate(const plan *p) {
  if (p->ranked && p->settled) return p->current->ops->divide_all;
  for (size_t i = 0; i < p->count; i++)
    if (p->candidates[i].ops->divide_all) return true;
  return false;
}

static cov_status solve_by_dividing(latent_posterior *p, vectors b, double *gram,
                                    cov_error *error) {
  vectors x = some_of(b, 1, b.count - 1);
  SCRATCH(scratch);
  const double *given = arena_copy(&scratch, x.data, x.count * x.stride, sizeof *given);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  solver *s = p->plan->current;
  if (s->ops->divide_all) TRY(s->ops->divide_all(s, b, error));
  for (size_t k = 0; !s->ops->divide_all && k < b.count; k++) s->ops->divide(s, vector_at(b, k));
  for (size_t k = 0; k < x.count; k++)
    for (size_t j = 0; j <= k; j++)
      gram[k * x.count + j] = dot(given + k * x.stride, vector_at(x, j), p->data.count);
  return COV_OK;
}

cov_status posterior_solve(latent_posterior *p, vectors b, double *gram, double *log_det,
                           cov_error *error) {
  /* Which solver accepts these parameter values shows only by trying. */
  bool is_signed = problem_of(p)->negative_noise;
  if (is_signed || may_iterate(p->plan)) {
    TRY(posterior_whiten(p, (vectors){0}, log_det, error));
    if (is_signed || p->plan->current->ops->divide_all) return solve_by_dividing(p, b, gram, error);
  }
  TRY(posterior_whiten(p, b, log_det, error));
  int size = (int)b.count - 1, n = (int)p->data.count;
  if (size > 0) {
    LIMIT_THREADS(threads_for(square(size) * n / 20, problem_of(p)->workers.size));
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, size, n, 1, vector_at(b, 1), (int)b.stride,
                0, gram, size);
  }
  p->plan->current->ops->whiten_transposed(p->plan->current, b);
  return COV_OK;
}

cov_status posterior_complete_log_det(latent_posterior *p, cov_error *error) {
  solver *s = p->plan->current;
  return s->ops->complete_log_det ? s->ops->complete_log_det(s, &p->log_det, error) : COV_OK;
}

cov_status posterior_refactor(latent_posterior *p, cov_error *error) {
  p->plan->current->factored = 0;
  return posterior_whiten(p, (vectors){0}, NULL, error);
}

cov_status posterior_of_no_rows(latent_posterior *p, cov_error *error) {
  p->weights.count = 1;
  p->misfit = p->log_det = p->log_det_features = 0;
  return posterior_refactor(p, error);
}

/* The intercept is taken off first, as it would add rounding. */
double roughness_at(const latent_posterior *p, const double *f) {
  const double *known = known_mean(p), *alpha = p->weights.data;
  double sum = 0, level = p->design.has_intercept ? p->beta[0] : 0;
  for (size_t i = 0; i < p->data.count; i++) sum += alpha[i] * (f[i] - known[i] - level);
  return sum;
}

cov_status refuse_coefficient(const latent_posterior *p, size_t k, cov_error *error) {
  const char *name = p->design.name(p->design.context, k);
  if (!p->family->separation)
    return FAIL(error, COV_INVALID, "the data cannot determine the mean's coefficient of %s", name);
  return FAIL(error, COV_INVALID,
              "the mean has no finite estimate (see its coefficient '%s'), since %s; give a known "
              "mean such as \"zero\", or put the effect in the kernel",
              name, p->family->separation);
}
