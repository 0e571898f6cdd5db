/* The evidence and its derivatives at new parameters, values of y and errors. */
#include "model/online.h"

#include <covary/evaluate.h>
#include <string.h>

COV_VECTOR static bool are_finite(const double *x, size_t count) {
  int64_t others = 0;
#pragma omp simd reduction(+ : others)
  for (size_t i = 0; i < count; i++) others += !(fabs(x[i]) < INFINITY);
  return others == 0;
}

static cov_status admit_rows(const cov_model *m, cov_changes changes, cov_error *error) {
  if (m->composite || !m->posterior.method->exact || m->spec.transform.kind)
    return FAIL(error, COV_INVALID,
                "new values of y or errors, and derivatives by row, need a single model with "
                "Gaussian noise and no transform; give only the parameters");
  if (changes.errors && !m->spec.rows.errors)
    return FAIL(error, COV_INVALID, "new errors need a model that was made with errors");
  incoming rows = {.rows = model_rows(m), .first_number = 1};
  bool sound = !changes.y || are_finite(changes.y, rows.rows);
  size_t bad = sound ? rows.rows : first_not_finite(changes.y, rows.rows);
  if (bad < rows.rows)
    return FAIL(error, COV_INVALID, "y is %s in row %zu", not_finite_name(changes.y[bad]), bad + 1);
  return check_errors(changes.errors, rows, error);
}

/* Some solvers rely on rows that share their noise, so they are told once that none may. */
static void separate_noise(cov_model *m) {
  if (!m->problem.noise_is_uniform && m->problem.noise_column == NO_COLUMN) return;
  model_rows_changed(m);
  m->problem.noise_is_uniform = false;
  m->problem.noise_column = NO_COLUMN;
}

/* The problem's revision stays, so that solvers keep their order of the rows. */
static void replace_rows(cov_model *m, cov_changes changes) {
  size_t bytes = model_rows(m) * sizeof(double);
  if (changes.y) memcpy(own_column(m, COLUMN_Y), changes.y, bytes);
  if (changes.errors) {
    memcpy(own_column(m, COLUMN_ERROR), changes.errors, bytes);
    model_set_values(m, m->params.values);
  }
  if (m->posterior.stage > FEATURES_CHOSEN) m->posterior.stage = FEATURES_CHOSEN;
  online_end(m);
  model_forget_fit(m);
}

static cov_status find_slopes(cov_model *m, const size_t *free, size_t count, cov_slopes out,
                              cov_error *error) {
  SCRATCH(scratch);
  double *gradient = NUMBERS(&scratch, cov_model_param_count(m));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t n = model_rows(m);
  if (out.y) {
    TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
    const double *alpha = m->posterior.weights.data, scale = variant_scale(m, 1, false);
    EACH (i, n) out.y[i] = -alpha[i] / scale;
  }
  if (!out.params && !out.noise) return COV_OK;
  TRY(cov_model_gradient(m, gradient, error));
  for (size_t k = 0; out.params && k < count; k++) out.params[k] = gradient[free[k]];
  if (!out.noise || n == 0) return COV_OK;
  /* The gradient leaves these in `spare`, unless a mean curve has since needed it. */
  evidence_slopes slopes = {.by_noise = m->spare};
  if (m->spec.mean.param_count) {
    TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
    TRY(m->posterior.method->gradient(&m->posterior, variant_scale(m, 1, false), false, gradient,
                                      &slopes, error));
  }
  memcpy(out.noise, slopes.by_noise, n * sizeof *out.noise);
  return COV_OK;
}

static void clear(double *slopes, size_t count) {
  if (slopes) memset(slopes, 0, count * sizeof *slopes);
}

cov_status cov_model_evaluate(cov_model *model, cov_changes changes, double *evidence,
                              cov_slopes slopes, cov_error *error) {
  SCRATCH(scratch);
  size_t all = cov_model_param_count(model), count = 0, *free = NEW(&scratch, size_t, all);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < all; i++) {
    cov_param_info param = cov_model_param(model, i);
    if (param.spec.fixed) continue;
    if (changes.params && isnan(changes.params[count]))
      return FAIL(error, COV_INVALID, "%s is NaN", param.name);
    free[count++] = i;
  }
  if (changes.y || changes.errors || slopes.y || slopes.noise)
    TRY(admit_rows(model, changes, error));
  if (changes.errors || slopes.noise) separate_noise(model);
  if (changes.y || changes.errors) replace_rows(model, changes);

  bool allowed =
      !changes.params || cov_model_set(model, free, changes.params, count, NULL) == COV_OK;
  cov_evidence terms = {.value = -INFINITY};
  cov_status status = allowed ? cov_model_evidence(model, &terms, error) : COV_NOT_DEFINITE;
  if (status == COV_NOT_DEFINITE) {
    *evidence = -INFINITY;
    clear(slopes.params, count);
    clear(slopes.y, model_rows(model));
    clear(slopes.noise, model_rows(model));
    return COV_OK;
  }
  TRY(status);
  *evidence = terms.value;
  if (!slopes.params && !slopes.y && !slopes.noise) return COV_OK;
  return find_slopes(model, free, count, slopes, error);
}
