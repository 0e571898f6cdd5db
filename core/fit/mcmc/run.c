#include "fit/mcmc/run.h"

#include "model/average.h"
#include "model/record.h"

#include <covary/system.h>
#include <string.h>

cov_status run_new(cov_model *model, size_t chains, size_t length, run **made, cov_error *error) {
  size_t count = chains * length, width = model->params.count, features = model->mean.feature_count;
  TRY(cov_check_memory(8 * (double)count * (double)(width + features + 12), "keeping so many draws",
                       error));
  arena memory = {0};
  run *r = *made = NEW(&memory, run, 1);
  if (!r) return OUT_OF_MEMORY(error);
  r->sampled = NEW(&memory, cov_sampled, width);
  r->values = NUMBERS(&memory, count * width);
  r->coefficients = NUMBERS(&memory, count * features);
  r->log_ratios = NUMBERS(&memory, count);
  const char **names = NEW(&memory, const char *, features);
  r->memory = memory;
  if (memory.failed) return OUT_OF_MEMORY(error);
  for (size_t f = 0; f < features; f++) names[f] = model->mean.features[f].name;
  r->draws = (cov_draws){.count = count,
                         .chains = chains,
                         .values = r->values,
                         .coefficients = r->coefficients,
                         .sampled = r->sampled,
                         .sampled_count = list_sampled(model, r->sampled),
                         .coefficient_names = names,
                         .log_marginal = NAN,
                         .log_marginal_error = NAN,
                         .model = cov_model_retain(model)};
  return COV_OK;
}

void cov_draws_free(cov_draws *draws) {
  if (!draws) return;
  cov_model_free(draws->model);
  arena memory = ((run *)draws)->memory;
  arena_free(&memory);
}

cov_status cov_draws_model(const cov_draws *draws, cov_model **model, cov_error *error) {
  const cov_model *own = draws->model;
  size_t count = smaller(draws->count, MOST_SETS), width = own->params.count;
  double bytes = (double)((const run *)draws)->tuned.model_bytes;
  while (count > 1 && cov_check_memory((double)count * bytes, "", NULL) != COV_OK) count /= 2;
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, count * width), *weights = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) {
    memcpy(values + k * width, draws->values + k * draws->count / count * width,
           width * sizeof *values);
    weights[k] = 1 / (double)count;
  }
  SCOPED(model_release) cov_model *copy = NULL;
  TRY(cov_model_clone(own, &copy, error));
  TRY(record_copy(own, copy, error));
  TRY(average_attach(copy, (value_rows){own->params.values, 1}, NULL,
                     (cov_average){COV_AVERAGING_USED, NAN, count, values, weights}, error));
  *model = copy;
  copy = NULL;
  return COV_OK;
}

void run_copy_draws(const run *from, size_t stride, size_t length, run *to) {
  const cov_draws *d = &to->draws;
  size_t width = d->model->params.count, features = d->model->mean.feature_count;
  size_t bytes = length * sizeof(double);
  for (size_t c = 0; c < d->chains; c++) {
    size_t source = c * stride, place = c * (d->count / d->chains);
    memmove(to->values + place * width, from->values + source * width, bytes * width);
    memmove(to->coefficients + place * features, from->coefficients + source * features,
            bytes * features);
    memmove(to->log_ratios + place, from->log_ratios + source, bytes);
  }
}

cov_status run_copy_tuning(run *r, const tuning *tuned, cov_error *error) {
  r->tuned = *tuned;
  r->tuned.modes.mixture = t_mixture_copy(&tuned->modes.mixture, &r->memory);
  r->tuned.proposal = t_mixture_copy(&tuned->proposal, &r->memory);
  size_t bytes = r->draws.sampled_count * sizeof(double);
  r->tuned.anchor = arena_copy(&r->memory, tuned->anchor, 1, bytes);
  r->tuned.modes.difference_steps = arena_copy(&r->memory, tuned->modes.difference_steps, 1, bytes);
  return r->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
