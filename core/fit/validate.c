/* Cross-validation in closed form (Rasmussen and Williams, section 5.4.2). With P = A^-1 - U U',
 * the rows f given the others have covariance P[f][f]^-1 and mean y[f] - P[f][f]^-1 alpha[f]. */
#include "fit/validate.h"

#include "fit/average/average.h"
#include "fit/varying.h"
#include "model/inducing.h"
#include "solver/duration.h"

#include <covary/validate.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>

/* Where the mean's coefficients use up all but this share of a row's precision, the other rows say
 * nothing about it. */
static const double NOTHING_LEFT = 1e-10;

static double trend_part(const cov_model *m, size_t a, size_t b) {
  double sum = 0;
  for (size_t k = 1; k < m->posterior.weights.count; k++)
    sum += vector_at(m->posterior.weights, k)[a] * vector_at(m->posterior.weights, k)[b];
  return sum;
}

/* A solver that leaves a part of a row's variance out of A must still predict with it. */
static double deviation(const cov_model *m, size_t row, double variance) {
  const double *left_out = solver_of(m)->left_out;
  return sqrt(variance + (left_out ? left_out[row] : 0));
}

static cov_status leave_out(cov_model *model, cov_predictive *held, cov_error *error) {
  if (!model->posterior.method->exact) return observed_loo(model, held, error);
  bool is_variant = spec_is_variant(&model->spec);
  held->seen = observed_directly(INFINITY);
  TRY(model_reach(model, WEIGHTS_KNOWN, true, error));
  TRY(solver_of(model)->ops->inverse_diagonal(solver_of(model), model->spare, error));
  for (size_t i = 0; i < model_rows(model); i++) {
    double precision = model->spare[i] - trend_part(model, i, i);
    if (!(precision > NOTHING_LEFT * model->spare[i])) precision = NAN;
    double alpha = model->posterior.weights.data[i], residual = alpha / precision;
    cov_moments found = {own_column(model, COLUMN_Y)[i] - residual,
                         deviation(model, i, 1 / precision)};
    held->latent.mean[i] = found.mean;
    held->latent.sd[i] = found.sd;
    if (is_variant) variant_hold_out(model, i, (left_rows){1, alpha * residual}, found, held, i);
  }
  return COV_OK;
}

cov_status predict_left_out(cov_model *m, cov_predictive **held, cov_error *error) {
  *held = held_out_new(m, model_rows(m));
  if (!*held) return OUT_OF_MEMORY(error);
  TRY(leave_out(m, *held, error));
  return predictive_finish_single(*held, error);
}

cov_status cov_model_loo(cov_model *model, cov_held_out out, cov_error *error) {
  DELEGATE(model, loo, error, out);
  if (model_rows(model) == 0) return COV_OK;
  cov_average sets;
  TRY(cov_model_average(model, &sets, error));
  if (sets.count) return averaged_loo(model, out, error);
  SCOPED(predictive_release) cov_predictive *held = NULL;
  TRY(predict_left_out(model, &held, error));
  return held_out_judge(model, held, NULL, out, error);
}

/* Inverts a fold's block of P in its lower triangle, given the block of A^-1 in the upper. */
static bool invert_block(const cov_model *m, const size_t *rows, size_t size,
                         const double *diagonal, double slack, double *block) {
  for (size_t i = 0; i < size; i++)
    for (size_t j = 0; j <= i; j++)
      block[i * size + j] = (i == j ? diagonal[i] * (1 + slack) : block[j * size + i]) -
                            trend_part(m, rows[i], rows[j]);
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, block, (int)size) != 0) return false;
  for (size_t i = 0; slack == 0 && i < size; i++)
    if (square(block[i * size + i]) < NOTHING_LEFT * diagonal[i]) return false;
  return LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)size, block, (int)size) == 0;
}

static cov_status hold_out(const cov_model *m, const size_t *rows, size_t size,
                           cov_predictive *held, cov_error *error) {
  TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
  SCRATCH(scratch);
  vectors unit = {NUMBERS(&scratch, size * m->posterior.weights.stride), size,
                  m->posterior.weights.stride};
  double *block = NUMBERS(&scratch, size * size), *diagonal = NUMBERS(&scratch, size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < size; i++) vector_at(unit, i)[rows[i]] = 1;
  TRY(solver_of(m)->ops->whiten(solver_of(m), unit, NULL, error));
  cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, (int)size, (int)model_rows(m), 1, unit.data,
              (int)unit.stride, 0, block, (int)size);
  for (size_t i = 0; i < size; i++) diagonal[i] = block[i * size + i];
  /* If the fold holds all that is known of a coefficient, a trace of precision lets the other rows
   * be predicted, and leaves the rows that need it with a variance too large to pass. */
  bool inverted = invert_block(m, rows, size, diagonal, 0, block) ||
                  invert_block(m, rows, size, diagonal, NOTHING_LEFT / 1e3, block);
  left_rows left = {size};
  for (size_t i = 0; i < size; i++) {
    double variance = block[i * size + i], residual = 0;
    for (size_t j = 0; j < size; j++)
      residual += block[larger(i, j) * size + smaller(i, j)] * m->posterior.weights.data[rows[j]];
    bool known = inverted && variance * diagonal[i] * NOTHING_LEFT * (double)size < 1;
    held->latent.mean[i] = known ? own_column(m, COLUMN_Y)[rows[i]] - residual : NAN;
    held->latent.sd[i] = known ? deviation(m, rows[i], variance) : NAN;
    left.misfit += residual * m->posterior.weights.data[rows[i]];
  }
  for (size_t i = 0; i < size; i++)
    variant_hold_out(m, rows[i], left, (cov_moments){held->latent.mean[i], held->latent.sd[i]},
                     held, i);
  return COV_OK;
}

/* Where a factorisation is cheap, it is better to make one of the other rows, and predict. Noise
 * that varies is learnt from those rows alone, with `refit` or else at the same parameters. */
static cov_status predict_from_others(const cov_model *m, split left, const cov_fit_options *refit,
                                      cov_predictive *held, cov_error *error) {
  const size_t *rows = left.rows, size = left.size;
  SCRATCH(scratch);
  size_t width = model_width(m);
  double *x = NUMBERS(&scratch, size * width), *errors = NUMBERS(&scratch, size);
  cov_prediction found = {held->latent.mean, .sd_obs = held->latent.sd_obs};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < size; i++) {
    for (size_t c = 0; c < width; c++) x[i * width + c] = column(&m->problem.x, c)[rows[i]];
    errors[i] = own_column(m, COLUMN_ERROR)[rows[i]];
  }
  SCOPED(model_release) cov_model *rest = NULL;
  TRY(model_subset(m, left.others, model_rows(m) - size, &rest, error));
  cov_model_monitor(rest, m->problem.monitor);
  if (!refit) TRY(model_set_inducing(rest, &m->problem.inducing, error));
  cov_method method = m->fit ? cov_model_last_fit(m)->method : COV_ML;
  TRY(refit ? cov_model_fit(rest, *refit, error) : noise_relearn(rest, method, error));
  cov_query query = {x, size, m->spec.rows.errors ? errors : NULL, .latent = true};
  TRY(cov_model_predict(rest, query, found, error));
  if (rest->mean.rank < m->mean.rank) return hold_out(m, rows, size, held, error);
  held->seen = model_observation(rest);
  return COV_OK;
}

static cov_status fill_fold(const cov_model *m, split left, const cov_fit_options *refit,
                            cov_predictive *held, cov_error *error) {
  enum { FEW_ROWS = 8 };
  if (m->spec.noise.kernel) {
    TRY(model_reach(m, FEATURES_CHOSEN, false, error));
    return predict_from_others(m, left, refit, held, error);
  }
  if (!m->posterior.method->exact) return observed_hold_out(m, left, held, error);
  TRY(model_reach(m, EVIDENCE_KNOWN, false, error));
  const solver_ops *ops = solver_of(m)->ops;
  if (left.size <= FEW_ROWS || ops->solves_cheaply || ops->needs_all_rows || m->problem.noise_cov)
    return hold_out(m, left.rows, left.size, held, error);
  return predict_from_others(m, left, NULL, held, error);
}

static cov_status make_fold(const cov_model *m, split left, const cov_fit_options *refit,
                            cov_predictive **held, cov_error *error) {
  *held = held_out_new(m, left.size);
  if (!*held) return OUT_OF_MEMORY(error);
  TRY(fill_fold(m, left, refit, *held, error));
  return predictive_finish_single(*held, error);
}

cov_status predict_fold(const cov_model *m, split left, cov_predictive **held, cov_error *error) {
  return make_fold(m, left, NULL, held, error);
}

cov_status cov_model_cv(const cov_model *model, const size_t *folds, const cov_fit_options *refit,
                        cov_held_out out, cov_error *error) {
  size_t n = model_rows(model), fold_count = 0;
  for (size_t i = 0; i < n; i++) {
    if (folds[i] == COV_NO_FOLD) continue;
    if (folds[i] >= n) return FAIL(error, COV_INVALID, "there are more folds than the %zu rows", n);
    fold_count = larger(fold_count, folds[i] + 1);
  }
  DELEGATE(model, cv, error, folds, refit, out);
  SCRATCH(scratch);
  size_t *inside = NEW(&scratch, size_t, n), *outside = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  bool afresh = refit && !model->spec.noise.kernel;
  if (!refit) TRY(flatters_folds(model, &afresh, error));
  workload each = afresh ? FITTING : FACTORING;
  if (model->spec.noise.kernel) each = refit ? FITTING_NOISE : LEARNING_NOISE;
  bool repeats = afresh || model->spec.noise.kernel || !model->posterior.method->exact;
  double count = repeats ? (double)fold_count : 1;
  workload all = {"cross-validation", count * each.exact, count * each.approximate};
  if (count > 1) TRY(plan_announce(&model->plan, all, error));
  for (size_t k = 0; k < fold_count; k++) {
    TRY(monitor_poll(model->problem.monitor, (cov_progress){"folds", k, fold_count, NAN}, error));
    size_t size = 0, others = 0;
    for (size_t i = 0; i < n; i++) *(folds[i] == k ? &inside[size++] : &outside[others++]) = i;
    if (size == 0) continue;
    if (others == 0) return FAIL(error, COV_INVALID, "cross-validation needs at least two folds");
    SCOPED(predictive_release) cov_predictive *held = NULL;
    TRY((afresh ? predict_fold_afresh : make_fold)(model, (split){inside, outside, size}, refit,
                                                   &held, error));
    TRY(held_out_judge(model, held, inside, out, error));
  }
  return COV_OK;
}
