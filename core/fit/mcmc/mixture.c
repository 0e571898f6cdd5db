/* Predictions averaged over draws of the parameters. */
#include "model/average.h"
#include "model/predictive.h"

#include <covary/mcmc.h>
#include <covary/system.h>

/* A copy of the model, which takes each draw's values in turn. */
typedef struct averaging {
  arena memory;
  cov_model *model;
  const double *values;
  size_t *all; /* the indices of the parameters */
  cov_query query;
  cov_monitor monitor;
  cov_progress progress;
} averaging;

static void averaging_release(averaging *a) {
  cov_model_free(a->model);
  arena_free(&a->memory);
}

static bool goes_on(void *context, const cov_progress *of_one_draw) {
  (void)of_one_draw;
  const averaging *a = context;
  return monitor_poll(a->monitor, a->progress, NULL) == COV_OK;
}

static cov_status start(averaging *a, const cov_model *model, size_t count, cov_error *error) {
  REFUSE_COMPOSITE(model, "averaging over draws", error);
  if (count == 0) return FAIL(error, COV_INVALID, "a mixture needs at least one draw");
  if (a->query.workspace) return FAIL(error, COV_INVALID, "a mixture takes no workspace");
  a->all = NEW(&a->memory, size_t, model->params.count);
  if (!a->all) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < model->params.count; i++) a->all[i] = i;
  a->monitor = model->problem.monitor;
  a->progress = (cov_progress){"averaging over draws", 0, count, NAN};
  TRY(cov_model_clone(model, &a->model, error));
  cov_model_monitor(a->model, (cov_monitor){goes_on, a});
  return COV_OK;
}

static cov_status take_draw(averaging *a, size_t k, cov_error *error) {
  size_t width = a->model->params.count;
  a->progress.done = k;
  TRY(monitor_poll(a->monitor, a->progress, error));
  return cov_model_set(a->model, a->all, a->values + k * width, width, error);
}

static cov_status predict_draw(void *context, size_t k, cov_predictive **part, cov_error *error) {
  averaging *a = context;
  TRY(take_draw(a, k, error));
  return cov_model_predictive(a->model, a->query, part, error);
}

/* The posterior mean of an exponential is infinite, so one over draws would be that of the wildest
 * draw. A fit's moments stand in, as they do in its own averaged predictions. */
static bool takes_fitted_moments(const cov_model *model, cov_query query) {
  return model->fit && query_is_skewed(model, query);
}

static cov_status finish_with_fitted_moments(cov_predictive *p, averaging *a,
                                             const cov_model *model, cov_error *error) {
  const double bytes_of_component = 10 * sizeof(double);
  TRY(cov_check_memory(bytes_of_component * (double)p->part_count * (double)a->query.count,
                       "averaging over so many draws at so many points", error));
  SCOPED(predictive_release) cov_predictive *best = NULL;
  TRY(cov_model_predictive(model, a->query, &best, error));
  for (size_t k = 0; k < p->part_count; k++) {
    TRY(take_draw(a, k, error));
    TRY(model_component(a->model, a->query, NULL, &p->parts[k], error));
  }
  return predictive_finish_with_moments(p, &best->summary, error);
}

cov_status cov_model_mixture(const cov_model *model, const double *values, size_t count,
                             cov_query query, cov_predictive **predictive, cov_error *error) {
  query.no_average = true;
  SCOPED(averaging_release) averaging a = {.values = values, .query = query};
  TRY(start(&a, model, count, error));
  SCOPED(predictive_release) cov_predictive *p = predictive_new(query.count, count);
  double *weights = p ? NUMBERS(&p->memory, count) : NULL;
  if (!weights) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) weights[k] = 1 / (double)count;
  p->weights = weights;
  TRY(takes_fitted_moments(model, query) ? finish_with_fitted_moments(p, &a, model, error)
                                         : predictive_finish_mixture(p, predict_draw, &a, error));
  *predictive = p;
  p = NULL;
  return COV_OK;
}

/* Means alone are much cheaper than a distribution. */
static cov_status average_means(const cov_model *model, const double *values, size_t count,
                                cov_query query, double *means, cov_error *error) {
  SCOPED(averaging_release) averaging a = {.values = values, .query = query};
  TRY(start(&a, model, count, error));
  double *one = NUMBERS(&a.memory, query.count);
  if (!one) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < query.count; i++) means[i] = 0;
  for (size_t k = 0; k < count; k++) {
    TRY(take_draw(&a, k, error));
    TRY(cov_model_predict(a.model, query, (cov_prediction){one}, error));
    add_scaled(means, 1 / (double)count, one, query.count);
  }
  return COV_OK;
}

cov_status cov_model_predict_mixture(const cov_model *model, const double *values, size_t count,
                                     cov_query query, cov_prediction out, cov_error *error) {
  if (out.cov) return FAIL(error, COV_INVALID, "a mixture gives no covariance");
  if (takes_fitted_moments(model, query)) return cov_model_predict(model, query, out, error);
  if (out.mean && !out.sd && !out.sd_obs)
    return average_means(model, values, count, query, out.mean, error);
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(cov_model_mixture(model, values, count, query, &p, error));
  predictive_moments(p, out);
  return COV_OK;
}
