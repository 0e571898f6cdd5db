/* From a few hundred draws to a few dozen sets, and whether those are worth using. */
#include "fit/average/average.h"

#include "fit/average/constants.h"
#include "fit/average/draws.h"
#include "fit/maximise.h"
#include "fit/mcmc/priors.h"
#include "model/record.h"

#include <string.h>

static double distance(const weighted_draws *d, size_t i, size_t j) {
  const double *a = d->whitened + i * d->size, *b = d->whitened + j * d->size;
  double sum = 0;
  for (size_t k = 0; k < d->size; k++) sum += square(a[k] - b[k]);
  return sqrt(sum);
}

/* Each pick is the draw that brings the picks nearest to all the draws in energy distance, as for
 * support points (Mak and Joseph, 2018). That errs far less than picking at random. A draw that is
 * picked again gains weight. */
static cov_status thin(const weighted_draws *d, size_t width, arena *memory, cov_average *sets,
                       cov_error *error) {
  SCRATCH(scratch);
  double *to_all = NUMBERS(&scratch, d->count), *to_picks = NUMBERS(&scratch, d->count);
  size_t *picks = NEW(&scratch, size_t, d->count);
  double *values = NUMBERS(memory, MOST_SETS * width), *weights = NUMBERS(memory, MOST_SETS);
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < d->count; i++)
    for (size_t j = 0; j < i; j++) {
      double apart = distance(d, i, j);
      to_all[i] += d->weights[j] * apart;
      to_all[j] += d->weights[i] * apart;
    }
  for (size_t k = 1; k <= MOST_SETS; k++) {
    size_t best = 0;
    for (size_t i = 1; i < d->count; i++)
      if ((double)k * (to_all[i] - to_all[best]) < to_picks[i] - to_picks[best]) best = i;
    picks[best]++;
    for (size_t i = 0; i < d->count; i++) to_picks[i] += distance(d, i, best);
  }
  *sets = (cov_average){COV_AVERAGING_USED, NAN, 0, values, weights};
  for (size_t i = 0; i < d->count; i++) {
    if (!picks[i]) continue;
    memcpy(values + sets->count * width, d->values + i * width, width * sizeof *values);
    weights[sets->count++] = (double)picks[i] / MOST_SETS;
  }
  return COV_OK;
}

/* The root mean square of the share by which the sets change the latent function's sd, at rows that
 * are spread through the data. It is NaN where there is no sd, as at rows without noise. */
static cov_status measure_change(const cov_model *m, cov_average *sets, cov_error *error) {
  size_t count = smaller(PROBED_ROWS, model_rows(m)), rows[PROBED_ROWS];
  for (size_t i = 0; i < count; i++) rows[i] = i * model_rows(m) / count;
  SCRATCH(scratch);
  cov_query query;
  TRY(model_query_rows(m, rows, count, &scratch, &query, error));
  double means[PROBED_ROWS], sd[PROBED_ROWS], variances[PROBED_ROWS] = {0}, squares = 0;
  mixture_sum sums[PROBED_ROWS] = {0};
  SCOPED(model_release) cov_model *one = NULL;
  TRY(model_at_values(m, sets->values, &one, error));
  one->posterior.follows_on = true;
  cov_model_monitor(one, m->problem.monitor);
  for (size_t k = 0; k < sets->count; k++) {
    model_set_values(one, sets->values + k * m->params.count);
    TRY(cov_model_predict(one, query, (cov_prediction){means, sd}, error));
    for (size_t i = 0; i < count; i++) {
      mixture_include(&sums[i], sets->weights[k], means[i]);
      variances[i] += sets->weights[k] * square(sd[i]);
    }
  }
  TRY(cov_model_predict(m, query, (cov_prediction){.sd = sd}, error));
  for (size_t i = 0; i < count; i++)
    squares += square(sqrt(variances[i] + sums[i].scatter) / sd[i] - 1);
  if (isfinite(squares)) sets->change = sqrt(squares / (double)count);
  return COV_OK;
}

static cov_status decide(const cov_model *m, value_rows maxima, size_t transitions, arena *memory,
                         cov_average *chosen, cov_error *error) {
  SCRATCH(scratch);
  cov_sampled *sampled = NEW(&scratch, cov_sampled, m->params.count);
  if (!sampled) return OUT_OF_MEMORY(error);
  *chosen = (cov_average){COV_AVERAGING_NEGLIGIBLE, 0};
  if (list_sampled(m, sampled) == 0) return COV_OK;
  weighted_draws draws;
  TRY(draw_posterior(m, maxima, transitions, &scratch, &draws, error));
  *chosen = (cov_average){COV_AVERAGING_TOO_COSTLY, NAN};
  if (draws.count == 0) return COV_OK;
  TRY(thin(&draws, m->params.count, memory, chosen, error));
  cov_status status = measure_change(m, chosen, error);
  if (status != COV_OK && !is_bad_point(status)) return status;
  /* Rival modes, such as the aliases of a period, may agree at the rows and nowhere else. */
  if (chosen->change < LEAST_CHANGE && !draws.has_rivals)
    *chosen = (cov_average){COV_AVERAGING_NEGLIGIBLE, chosen->change};
  return COV_OK;
}

static cov_status note_failure(cov_status status, cov_average *chosen) {
  if (status != COV_OK) *chosen = (cov_average){COV_AVERAGING_FAILED, NAN};
  return is_bad_point(status) ? COV_OK : status;
}

cov_status choose_sets(const cov_model *m, value_rows maxima, arena *memory, cov_average *chosen,
                       cov_error *error) {
  return note_failure(decide(m, maxima, USUAL_TRANSITIONS, memory, chosen, error), chosen);
}

/* The folds' errors of sampling cancel in the scores, so where a chain is dear, it is short. */
cov_status choose_sets_of_fold(const cov_model *m, value_rows maxima, arena *memory,
                               cov_average *chosen, cov_error *error) {
  size_t transitions = m->posterior.method->exact ? USUAL_TRANSITIONS : FEWEST_TRANSITIONS;
  return note_failure(decide(m, maxima, transitions, memory, chosen, error), chosen);
}

cov_status cov_model_set_averaging(cov_model *model, bool on, cov_error *error) {
  /* Parts that have no joint evidence, as experts have not, have no posterior to average over. */
  const composite *c = model->composite;
  for (size_t k = 0; c && k < c->count; k++)
    TRY(cov_model_set_averaging(c->parts[k], on && c->ops->evidence, error));
  average_share_budget(model);
  /* Noise that varies was learnt for the best values, and suits no others. */
  on = on && !model->plan.reserved && !model->spec.noise.kernel;
  if (!on) average_detach(model);
  if (!on || !model->fit || model->average) return COV_OK;
  const cov_fit *fit = &model->fit->summary;
  size_t width = model->params.count, count = smaller(1 + fit->rival_count, MOST_MAXIMA);
  SCRATCH(scratch);
  double *maxima = NUMBERS(&scratch, count * width);
  if (!maxima) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++)
    memcpy(maxima + k * width, k ? fit->rivals[k - 1].values : model->params.values,
           width * sizeof *maxima);
  return average_attach(model, (value_rows){maxima, count}, choose_sets, (cov_average){0}, error);
}
