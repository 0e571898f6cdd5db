/* Predicting a model's own rows from the others. */
#include "model/model.h"
#include "model/predictive.h"

/* Some of the model's rows as a query, and room for the mean and sd of f there. */
typedef struct held {
  const size_t *rows; /* or null for all */
  cov_query query;
  double *y, *mean, *sd;
} held;

static size_t row_of(const held *h, size_t i) { return h->rows ? h->rows[i] : i; }

static cov_status hold(const cov_model *m, const size_t *rows, size_t size, arena *memory, held *h,
                       cov_error *error) {
  size_t width = model_width(m);
  double *x = NUMBERS(memory, size * width), *given = NUMBERS(memory, size);
  cov_functional *functionals = m->problem.x.functionals ? NEW(memory, cov_functional, size) : NULL;
  *h = (held){rows,
              {.x = x,
               .count = size,
               .errors = m->spec.rows.errors ? given : NULL,
               .latent = true,
               .functionals = functionals,
               .row_data = m->spec.rows.row_data ? given : NULL},
              NUMBERS(memory, size),
              NUMBERS(memory, size),
              NUMBERS(memory, size)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < size; i++) {
    for (size_t c = 0; c < width; c++) x[i * width + c] = column(&m->problem.x, c)[row_of(h, i)];
    given[i] = model_errors_or_row_data(m)[row_of(h, i)];
    if (functionals) functionals[i] = m->functionals[row_of(h, i)];
    h->y[i] = own_column(m, COLUMN_Y)[row_of(h, i)];
  }
  return COV_OK;
}

static void report(const cov_model *m, const held *h, cov_held_out out) {
  observation_model seen = model_observation(m);
  for (size_t i = 0; i < h->query.count; i++)
    judge_marginal((marginal){&seen, h->mean[i], h->sd[i], model_row_data(m, &h->query, i)},
                   h->y[i], row_of(h, i), out);
}

cov_status observed_loo(const cov_model *m, cov_held_out out, cov_error *error) {
  TRY(model_widen(&m, error));
  SCRATCH(scratch);
  held h;
  TRY(hold(m, NULL, model_rows(m), &scratch, &h, error));
  TRY(cov_model_predict(m, h.query, (cov_prediction){.sd = h.sd}, error));
  TRY(m->posterior.method->leave_out(&m->posterior, h.mean, h.sd, error));
  report(m, &h, out);
  return COV_OK;
}

/* The rows that need a coefficient which the others cannot give have no prediction. */
static cov_status mark_unknown(const cov_model *m, const cov_model *rest, const size_t *others,
                               const held *h, cov_error *error) {
  size_t n = model_rows(m), known = model_rows(rest), rank = 0;
  SCRATCH(scratch);
  vectors basis = {NUMBERS(&scratch, m->mean.rank * n), 0, n};
  double *whole = NUMBERS(&scratch, n), *parts = NUMBERS(&scratch, m->mean.rank);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* Gram-Schmidt over the other rows, with the held ones carried along after them. */
  for (size_t k = 0; k < m->mean.rank; k++) {
    double *v = vector_at(basis, rank);
    mean_feature(&m->mean, k, &m->problem.x, whole);
    for (size_t i = 0; i < n; i++) v[i] = whole[i < known ? others[i] : h->rows[i - known]];
    double slight = 1e-8 * sqrt(dot(v, v, n));
    double left = orthogonalise(v, some_of(basis, 0, rank), known, parts);
    for (size_t j = 0; j < rank; j++)
      add_scaled(v + known, -parts[j], vector_at(basis, j) + known, n - known);
    if (left > slight) {
      EACH (i, n) v[i] /= left;
      rank++;
    } else
      for (size_t i = known; i < n; i++)
        if (fabs(v[i]) > slight) h->mean[i - known] = h->sd[i - known] = NAN;
  }
  return COV_OK;
}

cov_status observed_hold_out(const cov_model *m, const size_t *rows, size_t size,
                             const size_t *others, cov_held_out out, cov_error *error) {
  SCRATCH(scratch);
  held h;
  TRY(hold(m, rows, size, &scratch, &h, error));
  TRY(model_reach(m, FEATURES_CHOSEN, false, error));
  SCOPED(model_release) cov_model *rest = NULL;
  TRY(model_subset(m, others, model_rows(m) - size, &rest, error));
  cov_error cause;
  cov_status status = cov_model_predict(rest, h.query, (cov_prediction){h.mean, h.sd}, &cause);
  if (status != COV_OK)
    return FAIL(error, status, "without the fold of row %zu, %s", row_number(m, rows[0]),
                cause.message);
  if (rest->mean.rank < m->mean.rank) TRY(mark_unknown(m, rest, others, &h, error));
  report(m, &h, out);
  return COV_OK;
}
