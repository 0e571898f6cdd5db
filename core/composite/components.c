/* Fitting curves: their principal components, and as many models of those as are worth having. */
#include "composite/curves.h"
#include "model/average.h"

#include <covary/many.h>
#include <covary/validate.h>
#include <gsl/gsl_cblas.h>
#include <gsl/gsl_statistics_double.h>
#include <lapacke.h>
#include <string.h>

enum { FITTED_TOGETHER = 4 };
static const double ROUNDING = 1e-13; /* a component with less of the variance is only that */
static const double MINOR_SHARE =
    0.05; /* of the error so far: less variance is not worth a model */
static const double UNPREDICTABLE =
    0.8; /* the share of their variance that models fail to explain */

/* Outputs may have any units, so each gets the same variance. Those of all add up to 1. */
static double *standardise(const cov_curves *runs, size_t n, arena *memory) {
  size_t outputs = runs->outputs;
  double *z = NUMBERS(memory, n * outputs), varying = 0;
  for (size_t j = 0; z && j < outputs; j++) {
    const double *y = runs->values + j;
    double centre = gsl_stats_mean(y, outputs, n);
    double sd = gsl_stats_sd_with_fixed_mean(y, outputs, n, centre);
    if (!(sd > ROUNDING * fabs(centre))) continue;
    for (size_t i = 0; i < n; i++) z[i * outputs + j] = (y[i * outputs] - centre) / sd;
    varying++;
  }
  for (size_t i = 0; varying > 0 && i < n * outputs; i++) z[i] /= sqrt(varying);
  return z;
}

/* The scores of the leading components, from the smaller of the two Gram matrices. */
static cov_status find_scores(const cov_curves *runs, size_t n, vectors *scores, arena *memory,
                              cov_error *error) {
  SCRATCH(scratch);
  size_t outputs = runs->outputs, size = smaller(n, outputs);
  double *z = standardise(runs, n, &scratch), *gram = NUMBERS(&scratch, size * size);
  size_t work_size = 1 + 6 * size + 2 * size * size, index_size = 3 + 5 * size;
  double *values = NUMBERS(&scratch, size), *work = NUMBERS(&scratch, work_size);
  int *indices = NEW(&scratch, int, index_size);
  /* Some runs must be left to measure what the components miss. */
  size_t most = smaller(smaller(COV_MOST_COMPONENTS, size), (n - 1) * 3 / 4);
  *scores = (vectors){NUMBERS(memory, most * n), 0, n};
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  bool by_run = size == n;
  cblas_dsyrk(CblasRowMajor, CblasLower, by_run ? CblasNoTrans : CblasTrans, (int)size,
              (int)(by_run ? outputs : n), 1, z, (int)outputs, 0, gram, (int)size);
  if (LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)size, gram, (int)size, values, work,
                          (int)work_size, indices, (int)index_size))
    return FAIL(error, COV_INVALID, "the outputs' principal components could not be found");
  for (size_t k = size - 1; scores->count < most && values[k] > ROUNDING * (double)n; k--) {
    double *score = vector_at(*scores, scores->count++);
    for (size_t i = 0; i < n; i++)
      score[i] = by_run ? sqrt(values[k]) * gram[k * size + i]
                        : dot(z + i * outputs, gram + k * size, outputs);
    double sign = score[cblas_idamax((int)n, score, 1)] < 0 ? -1 : 1;
    EACH (i, n) score[i] *= sign;
  }
  if (scores->count) return COV_OK;
  return FAIL(error, COV_INVALID, "every run has the same outputs, so there is nothing to fit");
}

/* Fits some components, and adds up their variances and their mean squared leave-one-out errors. */
static cov_status fit_some(const cov_model *m, vectors scores, cov_fit_options options,
                           cov_model **parts, double *variance, double *missed, cov_error *error) {
  size_t n = model_rows(m);
  SCRATCH(scratch);
  cov_model_spec spec = curves_part_spec(m, NULL, n, &scratch);
  cov_held_out held = {NUMBERS(&scratch, n), NUMBERS(&scratch, n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < scores.count; k++) {
    spec.rows.y = vector_at(scores, k);
    TRY(cov_model_new(&spec, &parts[k], error));
  }
  cov_many_options many = {options, COV_WHOLE_FIT, m->problem.monitor};
  many.fit.no_average = true;
  cov_error outcomes[FITTED_TOGETHER];
  TRY(cov_fit_many(parts, scores.count, many, outcomes, error));
  for (size_t k = 0; k < scores.count; k++) {
    if (outcomes[k].status) return FAIL(error, outcomes[k].status, "%s", outcomes[k].message);
    TRY(cov_model_loo(parts[k], held, error));
    for (size_t i = 0; i < n; i++) {
      double score = vector_at(scores, k)[i];
      *variance += square(score) / (double)n;
      *missed += square(isnan(held.mean[i]) ? score : score - held.mean[i]) / (double)n;
    }
    TRY(cov_model_set_averaging(parts[k], !options.no_average, error));
  }
  return COV_OK;
}

cov_status curves_fit(cov_model *m, cov_fit_options options, cov_error *error) {
  if (options.checkpoint) return composite_refuse(m, "a checkpoint", error);
  SCRATCH(scratch);
  vectors scores;
  TRY(find_scores(&curves_of(m)->runs, model_rows(m), &scores, &scratch, error));
  SCOPED(model_list_release) model_list parts = {0};
  size_t count = 0;
  for (double left = 1, all_missed = 0; count < scores.count && left > MINOR_SHARE * all_missed;) {
    vectors some = some_of(scores, count, smaller(FITTED_TOGETHER, scores.count - count));
    double variance = 0, missed = 0;
    TRY(fit_some(m, some, options, parts.models + count, &variance, &missed, error));
    bool is_futile = missed > UNPREDICTABLE * variance;
    if (!is_futile || count == 0) count += some.count;
    if (is_futile) break;
    left -= variance;
    all_missed += missed;
  }
  TRY(curves_install(m, &curves_of(m)->runs, parts.models, count, error));
  average_share_budget(m);
  return COV_OK;
}

/* ---- Leaving out whole runs ---- */

static cov_status refit_without(const cov_model *m, const size_t *folds, size_t fold,
                                cov_fit_options refit, double *means, double *sd,
                                cov_error *error) {
  size_t n = model_rows(m), kept = 0, held = 0;
  cov_curves runs = curves_of(m)->runs;
  size_t outputs = runs.outputs;
  SCRATCH(scratch);
  size_t *others = NEW(&scratch, size_t, n), *rows = NEW(&scratch, size_t, n);
  double *values = NUMBERS(&scratch, n * outputs);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    if (folds[i] != fold)
      memcpy(values + kept * outputs, runs.values + i * outputs, outputs * sizeof *values);
    *(folds[i] == fold ? &rows[held++] : &others[kept++]) = i;
  }
  if (held == 0) return COV_OK;
  cov_model_spec spec = curves_part_spec(m, others, kept, &scratch);
  cov_query query = {curves_part_spec(m, rows, held, &scratch).rows.x, held};
  cov_prediction found = {NUMBERS(&scratch, held * outputs),
                          .sd_obs = NUMBERS(&scratch, held * outputs)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  runs.values = values;
  SCOPED(model_release) cov_model *rest = NULL;
  TRY(cov_curves_new(&spec, &runs, &rest, error));
  cov_model_monitor(rest, m->problem.monitor);
  TRY(cov_model_fit(rest, refit, error));
  TRY(cov_curves_predict(rest, query, found, error));
  for (size_t i = 0; i < held; i++) {
    memcpy(means + rows[i] * outputs, found.mean + i * outputs, outputs * sizeof *means);
    memcpy(sd + rows[i] * outputs, found.sd_obs + i * outputs, outputs * sizeof *sd);
  }
  return COV_OK;
}

cov_status cov_curves_cv(const cov_model *model, const size_t *folds, const cov_fit_options *refit,
                         double *means, double *sd, cov_error *error) {
  if (refit && !folds) return FAIL(error, COV_INVALID, "refitting needs folds");
  TRY(curves_check_fitted(model, error));
  size_t n = model_rows(model), count = model->composite->count;
  for (size_t fold = 0; refit && fold < n; fold++)
    TRY(refit_without(model, folds, fold, *refit, means, sd, error));
  if (refit) return COV_OK;
  SCRATCH(scratch);
  cov_prediction scores = {NUMBERS(&scratch, count * n), .sd_obs = NUMBERS(&scratch, count * n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) {
    cov_held_out one = {scores.mean + k * n, scores.sd_obs + k * n};
    cov_model *part = cov_model_part(model, k);
    TRY(folds ? cov_model_cv(part, folds, NULL, one, error) : cov_model_loo(part, one, error));
  }
  return curves_from_scores(model, scores, n, (cov_prediction){means, .sd_obs = sd}, error);
}
