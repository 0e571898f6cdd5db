/* Validation in which the parameters, too, have not seen the rows that are predicted. */
#include "fit/average/average.h"

#include "fit/average/constants.h"
#include "fit/average/draws.h"
#include "fit/average/weights.h"
#include "fit/maximise.h"
#include "fit/validate.h"
#include "model/inducing.h"

#include <gsl/gsl_sort.h>
#include <string.h>

/* ---- Mixtures of held-out predictions ---- */

static cov_status is_made(void *context, size_t k, cov_predictive **part, cov_error *error) {
  (void)context, (void)k, (void)part, (void)error;
  return COV_OK;
}

/* A skewed mixture has no finite mean, and the best values have seen the rows. So each point takes
 * the moments of the part whose mean is the weighted median. */
static cov_status finish_with_typical(cov_predictive *p, cov_error *error) {
  size_t n = p->summary.count, count = p->part_count;
  SCRATCH(scratch);
  double *means = NUMBERS(&scratch, count), *v = NUMBERS(&scratch, 3 * n);
  size_t *order = NEW(&scratch, size_t, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    const double *weights = p->weights + i * p->weight_stride;
    for (size_t k = 0; k < count; k++) means[k] = p->parts[k]->summary.mean[i];
    gsl_sort_index(order, means, 1, count);
    size_t k = 0;
    double below = weights[order[0]];
    while (below < 0.5 && k + 1 < count) below += weights[order[++k]];
    const cov_summary *typical = &p->parts[order[k]]->summary;
    v[i] = typical->mean[i];
    v[n + i] = typical->sd[i];
    v[2 * n + i] = typical->sd_obs[i];
  }
  cov_summary moments = p->parts[0]->summary;
  moments.mean = v;
  moments.sd = v + n;
  moments.sd_obs = v + 2 * n;
  return predictive_finish_with_moments(p, &moments, error);
}

static cov_status finish_mixture(cov_predictive *p, cov_error *error) {
  p->keeps_parts = true;
  return p->parts[0]->summary.skewed ? finish_with_typical(p, error)
                                     : predictive_finish_mixture(p, is_made, NULL, error);
}

/* ---- One fold ---- */

static cov_status learn_from(cov_model *rest, const cov_model *m, const cov_fit_options *refit,
                             cov_average *sets, cov_error *error) {
  if (refit) TRY(cov_model_fit(rest, *refit, error));
  if (!refit) TRY(model_set_inducing(rest, &m->problem.inducing, error));
  if (!refit && m->average->chosen.count) {
    TRY(average_attach(rest, m->average->maxima, choose_sets_of_fold, (cov_average){0}, error));
    rest->average->sharers = m->average->sharers;
  }
  TRY(cov_model_average(rest, sets, error));
  if (refit || sets->count) return COV_OK;
  const cov_fit *fit = cov_model_last_fit(m);
  cov_fit_options onwards = {fit ? fit->method : COV_ML, .has_restarts = true, .no_average = true};
  return cov_model_fit(rest, onwards, error);
}

/* Approximate inference goes on from where the last set left `follower`, a model of the other rows.
 */
static cov_status predict_at_set(cov_model *whole, cov_model *follower, const double *values,
                                 split left, cov_predictive **held, cov_error *error) {
  model_set_values(whole, values);
  if (whole->posterior.method->exact) return predict_fold(whole, left, held, error);
  model_set_values(follower, values);
  *held = held_out_new(whole, left.size);
  if (!*held) return OUT_OF_MEMORY(error);
  TRY(observed_from_others(whole, follower, left, *held, error));
  return predictive_finish_single(*held, error);
}

cov_status predict_fold_afresh(const cov_model *m, split left, const cov_fit_options *refit,
                               cov_predictive **held, cov_error *error) {
  SCOPED(model_release) cov_model *rest = NULL;
  SCOPED(model_release) cov_model *whole = NULL;
  TRY(model_at_values(m, m->params.values, &whole, error));
  TRY(model_subset(whole, left.others, model_rows(m) - left.size, &rest, error));
  cov_model_monitor(rest, m->problem.monitor);
  cov_average sets;
  TRY(learn_from(rest, m, refit, &sets, error));
  model_set_values(whole, rest->params.values);
  TRY(model_set_inducing(whole, &rest->problem.inducing, error));
  if (sets.count == 0) return predict_fold(whole, left, held, error);
  cov_predictive *p = *held = predictive_new(left.size, sets.count);
  if (p) p->weights = arena_copy(&p->memory, sets.weights, sets.count, sizeof(double));
  if (!p || !p->weights) return OUT_OF_MEMORY(error);
  SCOPED(model_release) cov_model *follower = NULL;
  TRY(model_at_values(rest, sets.values, &follower, error));
  follower->posterior.follows_on = true;
  for (size_t k = 0; k < sets.count; k++) {
    const double *values = sets.values + k * m->params.count;
    cov_status status = predict_at_set(whole, follower, values, left, &p->parts[k], error);
    if (is_bad_point(status)) {
      /* Values that suit the other rows can make the covariance of all of them singular. */
      cov_predictive_free(p->parts[k]);
      status = predict_fold(m, left, &p->parts[k], error);
    }
    TRY(status);
  }
  return finish_mixture(p, error);
}

cov_status flatters_folds(const cov_model *m, bool *flatters, cov_error *error) {
  cov_average sets;
  TRY(cov_model_average(m, &sets, error));
  size_t fitted = 0;
  for (size_t i = 0; i < m->params.count; i++) fitted += param_is_fitted(&m->params.list[i]);
  bool is_wanted = sets.outcome == COV_AVERAGING_TOO_COSTLY || sets.outcome == COV_AVERAGING_FAILED;
  *flatters = sets.count || (is_wanted && model_rows(m) < ROWS_TO_TRUST * fitted);
  return COV_OK;
}

/* ---- Leaving out one row at a time (Vehtari, Gelman and Gabry, 2017) ---- */

/* Fills in the parts, and `logs` with the log density of each row under each, row by row. */
static cov_status leave_out_at_each(const cov_model *m, const weighted_draws *draws,
                                    cov_predictive *p, double *logs, cov_error *error) {
  size_t n = model_rows(m);
  SCRATCH(scratch);
  double *own = NUMBERS(&scratch, n);
  if (!own) return OUT_OF_MEMORY(error);
  SCOPED(model_release) cov_model *one = NULL;
  TRY(model_at_values(m, draws->values, &one, error));
  one->posterior.follows_on = true;
  for (size_t k = 0; k < draws->count; k++) {
    TRY(cov_model_poll(m, (cov_progress){"leaving rows out", k, draws->count, NAN}, error));
    model_set_values(one, draws->values + k * m->params.count);
    cov_status status = predict_left_out(one, &p->parts[k], error);
    if (is_bad_point(status)) {
      /* A draw at the edge of what can be solved gives way to the best values. */
      cov_predictive_free(p->parts[k]);
      model_set_values(one, m->params.values);
      status = predict_left_out(one, &p->parts[k], error);
    }
    TRY(status);
    TRY(held_out_judge(m, p->parts[k], NULL, (cov_pointwise){.log_density = own}, error));
    for (size_t i = 0; i < n; i++) logs[i * draws->count + k] = own[i];
  }
  return COV_OK;
}

/* Turns one row's log densities into the weights of the posterior without that row. */
static cov_status reweight(const weighted_draws *draws, double *weights, bool *trusted,
                           cov_error *error) {
  size_t count = draws->count;
  *trusted = isnan(weights[0]); /* then the row has no prediction, and no refit would give one */
  if (first_not_finite(weights, count) < count) {
    memcpy(weights, draws->weights, count * sizeof *weights);
    return COV_OK;
  }
  for (size_t k = 0; k < count; k++) weights[k] = log(draws->weights[k]) - weights[k];
  double shape;
  TRY(pareto_smooth(weights, count, &shape, error));
  double effective = effective_count(weights, count);
  *trusted = effective >= KEPT_EFFICIENCY * effective_count(draws->weights, count) ||
             (shape <= WORST_PARETO_SHAPE && effective >= FEWEST_EFFECTIVE);
  return COV_OK;
}

/* Beyond MOST_REFITS rows, several are left out together, which errs on the modest side. */
static cov_status refit_doubtful(const cov_model *m, const bool *trusted, cov_held_out out,
                                 cov_error *error) {
  size_t n = model_rows(m);
  SCRATCH(scratch);
  size_t *inside = NEW(&scratch, size_t, n), *outside = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < MOST_REFITS; k++) {
    size_t size = 0, others = 0, doubtful = 0;
    for (size_t i = 0; i < n; i++)
      *(!trusted[i] && doubtful++ % MOST_REFITS == k ? &inside[size++] : &outside[others++]) = i;
    if (size == 0 || others == 0) break;
    SCOPED(predictive_release) cov_predictive *held = NULL;
    TRY(predict_fold_afresh(m, (split){inside, outside, size}, NULL, &held, error));
    TRY(held_out_judge(m, held, inside, out, error));
  }
  return COV_OK;
}

/* The sets alone are too few to reweight, so the draws that they came from are made again. */
cov_status averaged_loo(const cov_model *m, cov_held_out out, cov_error *error) {
  size_t n = model_rows(m);
  SCRATCH(scratch);
  weighted_draws draws;
  TRY(draw_posterior(m, m->average->maxima, MOST_TRANSITIONS, &scratch, &draws, error));
  const cov_average *sets = &m->average->chosen;
  /* Stored sets may have been made under another budget. */
  if (draws.count == 0)
    draws = (weighted_draws){sets->count, .values = (double *)sets->values,
                             .weights = (double *)sets->weights};
  SCOPED(predictive_release) cov_predictive *p = predictive_new(n, draws.count);
  double *weights = p ? NUMBERS(&p->memory, n * draws.count) : NULL;
  bool *trusted = NEW(&scratch, bool, n);
  if (!weights || !trusted) return OUT_OF_MEMORY(error);
  TRY(leave_out_at_each(m, &draws, p, weights, error));
  for (size_t i = 0; i < n; i++)
    TRY(reweight(&draws, weights + i * draws.count, &trusted[i], error));
  p->weights = weights;
  p->weight_stride = draws.count;
  TRY(finish_mixture(p, error));
  TRY(held_out_judge(m, p, NULL, out, error));
  return refit_doubtful(m, trusted, out, error);
}
