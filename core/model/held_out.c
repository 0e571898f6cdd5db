/* Predicting a model's own rows from the others. */
#include "model/average.h"
#include "model/predictive.h"

cov_predictive *held_out_new(const cov_model *m, size_t count) {
  cov_predictive *p = predictive_new(count, 0);
  if (!p) return NULL;
  p->latent = (cov_prediction){NUMBERS(&p->memory, count), NUMBERS(&p->memory, count)};
  if (model_family(m)->gaussian) p->latent.sd_obs = p->latent.sd;
  if (!p->memory.failed) return p;
  cov_predictive_free(p);
  return NULL;
}

cov_status held_out_judge(const cov_model *m, const cov_predictive *held, const size_t *rows,
                          cov_held_out out, cov_error *error) {
  SCRATCH(scratch);
  double *y = rows ? NUMBERS(&scratch, held->summary.count) : given_y(m);
  if (!y) return OUT_OF_MEMORY(error);
  for (size_t i = 0; rows && i < held->summary.count; i++) y[i] = given_y(m)[rows[i]];
  out.censored = cov_model_censored(m);
  return predictive_judge(held, y, rows, out, error);
}

cov_status model_query_rows(const cov_model *m, const size_t *rows, size_t size, arena *memory,
                            cov_query *query, cov_error *error) {
  size_t width = model_width(m);
  double *x = NUMBERS(memory, size * width), *given = NUMBERS(memory, size);
  cov_functional *functionals = m->problem.x.functionals ? NEW(memory, cov_functional, size) : NULL;
  if (memory->failed) return OUT_OF_MEMORY(error);
  *query = (cov_query){.x = x,
                       .count = size,
                       .errors = m->spec.rows.errors ? given : NULL,
                       .latent = true,
                       .functionals = functionals,
                       .row_data = m->spec.rows.row_data ? given : NULL,
                       .no_average = true};
  for (size_t i = 0; i < size; i++) {
    size_t row = rows ? rows[i] : i;
    for (size_t c = 0; c < width; c++) x[i * width + c] = column(&m->problem.x, c)[row];
    given[i] = model_errors_or_row_data(m)[row];
    if (functionals) functionals[i] = m->functionals[row];
  }
  return COV_OK;
}

/* Adds how the latent function is observed at each row. */
static cov_status observe(const cov_model *m, cov_query query, cov_predictive *held,
                          cov_error *error) {
  row_data *rows = NEW(&held->memory, row_data, query.count);
  if (!rows) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < query.count; i++) rows[i] = model_row_data(m, &query, i);
  held->rows = model_family(m)->gaussian ? NULL : rows;
  for (size_t i = 0; !held->rows && i < query.count; i++)
    held->latent.sd_obs[i] = sqrt(square(held->latent.sd[i]) + rows[i].noise);
  held->seen = model_observation(m);
  return COV_OK;
}

cov_status observed_loo(const cov_model *m, cov_predictive *held, cov_error *error) {
  SCRATCH(scratch);
  cov_query query;
  TRY(model_query_rows(m, NULL, model_rows(m), &scratch, &query, error));
  TRY(cov_model_predict(m, query, (cov_prediction){.sd = held->latent.sd}, error));
  TRY(m->posterior.method->leave_out(&m->posterior, held->latent.mean, held->latent.sd, error));
  return observe(m, query, held, error);
}

/* The rows that need a coefficient which the others cannot give have no prediction. */
static cov_status mark_unknown(const cov_model *m, const cov_model *rest, split out,
                               cov_prediction latent, cov_error *error) {
  size_t n = model_rows(m), known = model_rows(rest), rank = 0;
  SCRATCH(scratch);
  vectors basis = {NUMBERS(&scratch, m->mean.rank * n), 0, n};
  double *whole = NUMBERS(&scratch, n), *parts = NUMBERS(&scratch, m->mean.rank);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* Gram-Schmidt over the other rows, with the held ones carried along after them. */
  for (size_t k = 0; k < m->mean.rank; k++) {
    double *v = vector_at(basis, rank);
    mean_feature(&m->mean, k, &m->problem.x, whole);
    for (size_t i = 0; i < n; i++) v[i] = whole[i < known ? out.others[i] : out.rows[i - known]];
    double slight = 1e-8 * sqrt(dot(v, v, n));
    double left = orthogonalise(v, some_of(basis, 0, rank), known, parts);
    for (size_t j = 0; j < rank; j++)
      add_scaled(v + known, -parts[j], vector_at(basis, j) + known, n - known);
    if (left > slight) {
      EACH (i, n) v[i] /= left;
      rank++;
    } else
      for (size_t i = known; i < n; i++)
        if (fabs(v[i]) > slight) latent.mean[i - known] = latent.sd[i - known] = NAN;
  }
  return COV_OK;
}

cov_status observed_from_others(const cov_model *m, const cov_model *rest, split left,
                                cov_predictive *held, cov_error *error) {
  SCRATCH(scratch);
  cov_query query;
  TRY(model_query_rows(m, left.rows, left.size, &scratch, &query, error));
  TRY(model_reach(m, FEATURES_CHOSEN, false, error));
  cov_error cause;
  cov_status status =
      cov_model_predict(rest, query, (cov_prediction){held->latent.mean, held->latent.sd}, &cause);
  if (status != COV_OK)
    return FAIL(error, status, "without the fold of row %zu, %s", row_number(m, left.rows[0]),
                cause.message);
  if (rest->mean.rank < m->mean.rank) TRY(mark_unknown(m, rest, left, held->latent, error));
  return observe(m, query, held, error);
}

cov_status observed_hold_out(const cov_model *m, split left, cov_predictive *held,
                             cov_error *error) {
  TRY(model_reach(m, FEATURES_CHOSEN, false, error));
  SCOPED(model_release) cov_model *rest = NULL;
  TRY(model_subset(m, left.others, model_rows(m) - left.size, &rest, error));
  return observed_from_others(m, rest, left, held, error);
}
