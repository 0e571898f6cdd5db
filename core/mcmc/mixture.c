/* Predictions averaged over draws of the parameters. */
#include "model/model.h"

#include <covary/mcmc.h>

/* Running means over the draws. `scatter` is the sum of the squared deviations of their means. */
typedef struct moments {
  double count, *mean, *scatter, *variance, *variance_obs;
} moments;

static void include(moments *sum, cov_prediction one, size_t size) {
  double share = 1 / ++sum->count;
  for (size_t i = 0; i < size; i++) {
    double change = one.mean[i] - sum->mean[i];
    sum->mean[i] += share * change;
    sum->scatter[i] += change * (one.mean[i] - sum->mean[i]);
    if (!one.sd) continue;
    sum->variance[i] += share * (square(one.sd[i]) - sum->variance[i]);
    sum->variance_obs[i] += share * (square(one.sd_obs[i]) - sum->variance_obs[i]);
  }
}

static void write_out(const moments *sum, cov_prediction out, size_t size) {
  for (size_t i = 0; i < size; i++) {
    double between = sum->scatter[i] / sum->count;
    if (out.mean) out.mean[i] = sum->mean[i];
    if (out.sd) out.sd[i] = sqrt(sum->variance[i] + between);
    if (out.sd_obs) out.sd_obs[i] = sqrt(sum->variance_obs[i] + between);
  }
}

typedef struct averaging {
  cov_monitor monitor;
  cov_progress progress;
} averaging;

static bool goes_on(void *context, const cov_progress *of_one_draw) {
  (void)of_one_draw;
  const averaging *a = context;
  return monitor_poll(a->monitor, a->progress, NULL) == COV_OK;
}

cov_status cov_model_predict_mixture(const cov_model *model, const double *values, size_t count,
                                     cov_query query, cov_prediction out, cov_error *error) {
  if (count == 0) return FAIL(error, COV_INVALID, "a mixture needs at least one draw");
  if (out.cov || query.workspace)
    return FAIL(error, COV_INVALID, "a mixture takes no workspace and gives no covariance");
  size_t size = query.count, width = model->params.count;
  SCRATCH(scratch);
  moments sum = {0, NUMBERS(&scratch, size), NUMBERS(&scratch, size), NUMBERS(&scratch, size),
                 NUMBERS(&scratch, size)};
  cov_prediction one = {.mean = NUMBERS(&scratch, size)};
  if (out.sd || out.sd_obs) {
    one.sd = NUMBERS(&scratch, size);
    one.sd_obs = NUMBERS(&scratch, size);
  }
  size_t *all = NEW(&scratch, size_t, width);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < width; i++) all[i] = i;
  SCOPED(model_release) cov_model *m = NULL;
  TRY(cov_model_clone(model, &m, error));
  averaging work = {model->problem.monitor, {"averaging over draws", 0, count, NAN}};
  cov_model_monitor(m, (cov_monitor){goes_on, &work});
  for (size_t d = 0; d < count; work.progress.done = ++d) {
    TRY(monitor_poll(work.monitor, work.progress, error));
    TRY(cov_model_set(m, all, values + d * width, width, error));
    TRY(cov_model_predict(m, query, one, error));
    include(&sum, one, size);
  }
  write_out(&sum, out, size);
  return COV_OK;
}
