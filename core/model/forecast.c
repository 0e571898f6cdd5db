/* From the latent process's predictions and draws to those of y. */
#include "base/parallel.h"
#include "model/average.h"
#include "model/functionals.h"
#include "model/predictive.h"

#include <string.h>

/* For a prediction from all but some rows; `widening` gets the factor on its variance. Given the
 * rows, a Student-t process's scale is (df - 2 + misfit) over a chi-square of the result's df. */
static observation_model observation_without(const cov_model *m, left_rows left, double *widening) {
  observation_model seen = {model_likelihood(m), INFINITY,
                            m->spec.transform.kind != COV_UNTRANSFORMED, model_transform(m),
                            m->spec.transform.of_median};
  *widening = 1;
  if (!m->spec.process.student) return seen;
  double df = m->params.values[m->variant.df];
  seen.df = df + fmax(0, (double)(model_rows(m) - left.count) - (double)m->mean.rank);
  *widening = (df - 2 + fmax(0, m->posterior.misfit - left.misfit)) / (seen.df - 2);
  return seen;
}

observation_model model_observation(const cov_model *m) {
  double widening;
  return observation_without(m, (left_rows){0}, &widening);
}

double variant_widening(const cov_model *m) {
  double widening;
  observation_without(m, (left_rows){0}, &widening);
  return widening;
}

double variant_draw_scale(const cov_model *m, gsl_rng *generator) {
  double widening, df = observation_without(m, (left_rows){0}, &widening).df;
  return isinf(df) ? 1 : sqrt(widening * (df - 2) / gsl_ran_chisq(generator, df));
}

/* ---- The latent process ---- */

/* Components add up only on the latent scale, and so stay on it. */
static bool is_latent(cov_query query) { return query.latent || query.component; }

/* Whether a query is for more than the latent process with its Gaussian noise. */
static bool is_observed(const cov_model *m, cov_query query) {
  return !is_latent(query) && (m->spec.transform.kind || !model_family(m)->gaussian);
}

bool query_is_skewed(const cov_model *m, cov_query query) {
  return !is_latent(query) && (m->spec.transform.kind || model_family(m)->log_link);
}

static cov_status check_query(const cov_model *m, cov_query query, bool joint, cov_error *error) {
  const cov_family_traits *family = model_family(m);
  TRY(model_admit_query(m, query, error));
  if (m->spec.transform.kind && query.errors)
    return FAIL(error, COV_INVALID, "a model with a transform takes no errors");
  if (!is_observed(m, query)) return COV_OK;
  if (joint && m->spec.transform.kind)
    return FAIL(
        error, COV_INVALID,
        "with a transform, the covariance is given only on its scale: ask for latent = true");
  if (joint && !family->has_noise)
    return FAIL(error, COV_INVALID, "under the %s likelihood, cov needs latent = true",
                family->name);
  return model_check_row_data(m, query, error);
}

/* Row data, which may have come as errors, are removed, as the latent process does not use them. */
static cov_query latent_query(const cov_model *m, cov_query query) {
  if (!model_family(m)->has_noise) query.errors = NULL;
  return query;
}

/* The variance of a new observation's noise at each point, before any widening. */
static cov_status find_noise(const cov_model *m, cov_query query, double *noise, cov_error *error) {
  TRY(noise_factors(m, query.x, query.count, NULL, noise, error));
  const points at = {.functionals = query.functionals};
  for (size_t i = 0; i < query.count; i++)
    noise[i] =
        (noise_slot(m, &at, i) == NO_PARAM ? 0 : noise[i] * m->params.values[m->noise_slots[0]]) +
        (query.errors ? square(query.errors[i]) : 0);
  return COV_OK;
}

static void multiply(double *x, size_t count, double factor) {
  for (size_t i = 0; x && i < count; i++) x[i] *= factor;
}

static cov_status predict_latent(const cov_model *m, cov_query query, cov_prediction out,
                                 cov_error *error) {
  query = latent_query(m, query);
  if (!spec_is_variant(&m->spec)) return model_predict_plain(m, query, out, error);
  SCRATCH(scratch);
  bool varies = out.sd_obs && m->variant.process;
  if (varies && !out.sd) out.sd = NUMBERS(&scratch, query.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(model_predict_plain(m, query, out, error));
  if (varies) TRY(find_noise(m, query, out.sd_obs, error));
  for (size_t i = 0; varies && i < query.count; i++)
    out.sd_obs[i] = sqrt(square(out.sd[i]) + out.sd_obs[i]);
  double widening = variant_widening(m);
  multiply(out.sd, query.count, sqrt(widening));
  multiply(out.sd_obs, query.count, sqrt(widening));
  multiply(out.cov, query.count * query.count, widening);
  return COV_OK;
}

static void spread(double *values, const size_t *places, size_t known, size_t count) {
  for (size_t i = count; values && i-- > 0;)
    values[i] = known && places[known - 1] == i ? values[--known] : NAN;
}

static bool has_gap(cov_query query, size_t width, size_t i) {
  bool gap =
      (query.errors && isnan(query.errors[i])) || (query.row_data && isnan(query.row_data[i]));
  for (size_t c = 0; c < width; c++) gap |= isnan(query.x[i * width + c]);
  return gap;
}

/* Gathers the entries at some indices into a new array. A null one stays null. */
static void *gather(const void *all, size_t size, const size_t *places, size_t count,
                    arena *memory) {
  char *some = all ? arena_alloc(memory, count, size) : NULL;
  for (size_t i = 0; some && i < count; i++)
    memcpy(some + i * size, (const char *)all + places[i] * size, size);
  return some;
}

static cov_status predict_around_gaps(const cov_model *m, cov_query query, cov_prediction out,
                                      cov_error *error) {
  size_t width = model_width(m), gaps = 0;
  for (size_t i = 0; query.skip_gaps && query.x && !out.cov && i < query.count; i++)
    gaps += has_gap(query, width, i);
  if (gaps == 0) return predict_latent(m, query, out, error);
  SCRATCH(scratch);
  size_t *places = NEW(&scratch, size_t, query.count - gaps);
  if (!places) return OUT_OF_MEMORY(error);
  cov_query some = query;
  some.count = 0;
  for (size_t i = 0; i < query.count; i++)
    if (!has_gap(query, width, i)) places[some.count++] = i;
  some.x = gather(query.x, width * sizeof(double), places, some.count, &scratch);
  some.errors = gather(query.errors, sizeof(double), places, some.count, &scratch);
  some.functionals =
      gather(query.functionals, sizeof(cov_functional), places, some.count, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(predict_latent(m, some, out, error));
  spread(out.mean, places, some.count, query.count);
  spread(out.sd, places, some.count, query.count);
  spread(out.sd_obs, places, some.count, query.count);
  return COV_OK;
}

/* ---- Prediction ---- */

cov_status model_component(const cov_model *m, cov_query query, double *cov,
                           cov_predictive **predictive, cov_error *error) {
  TRY(check_query(m, query, cov, error));
  size_t count = query.count;
  bool gaussian = model_family(m)->gaussian;
  SCOPED(predictive_release) cov_predictive *p = predictive_new(count, 0);
  if (!p) return OUT_OF_MEMORY(error);
  p->latent = (cov_prediction){NUMBERS(&p->memory, count), NUMBERS(&p->memory, count),
                               gaussian ? NUMBERS(&p->memory, count) : NULL, cov};
  row_data *rows = gaussian || is_latent(query) ? NULL : NEW(&p->memory, row_data, count);
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  TRY(predict_around_gaps(m, query, p->latent, error));
  for (size_t i = 0; rows && i < count; i++) rows[i] = model_row_data(m, &query, i);
  p->latent.cov = NULL;
  p->rows = rows;
  p->seen = model_observation(m);
  if (is_latent(query)) p->seen = observed_directly(p->seen.df);
  *predictive = p;
  p = NULL;
  return COV_OK;
}

static cov_status make_predictive(const cov_model *m, cov_query query, double *cov,
                                  cov_predictive **predictive, cov_error *error) {
  if (cov) REFUSE_COMPOSITE(m, "a covariance", error);
  DELEGATE(m, predictive, error, query, predictive);
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(model_component(m, query, cov, &p, error));
  TRY(predictive_finish_single(p, error));
  *predictive = p;
  p = NULL;
  return COV_OK;
}

cov_status cov_model_predictive(const cov_model *model, cov_query query,
                                cov_predictive **predictive, cov_error *error) {
  const average *sets;
  TRY(average_for(model, query, &sets, error));
  return sets ? averaged_predictive(model, sets, query, predictive, error)
              : make_predictive(model, query, NULL, predictive, error);
}

cov_status cov_model_predict(const cov_model *model, cov_query query, cov_prediction out,
                             cov_error *error) {
  if (model->composite && model->composite->ops->moments)
    return model->composite->ops->moments(model, query, out, error);
  const average *sets = NULL;
  if (!query_is_skewed(model, query)) TRY(average_for(model, query, &sets, error));
  if (sets) return averaged_predict(model, sets, query, out, error);
  /* Whatever the noise, if it is merely added then the function is the latent one. */
  bool adds_noise = model_family(model)->has_noise && !model->spec.transform.kind;
  if (!model->composite && (!is_observed(model, query) || (adds_noise && !out.sd_obs))) {
    TRY(check_query(model, query, out.cov, error));
    return predict_around_gaps(model, query, out, error);
  }
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(make_predictive(model, query, out.cov, &p, error));
  if (is_of_classes(p))
    return FAIL(
        error, COV_INVALID,
        "more than two classes have no mean; cov_model_predictive gives their probabilities");
  predictive_moments(p, out);
  return COV_OK;
}

/* ---- Draws ---- */

static cov_status add_varying_noise(const cov_model *m, cov_query query, vectors draws,
                                    gsl_rng *generator, cov_error *error) {
  SCRATCH(scratch);
  double *noise = NUMBERS(&scratch, query.count);
  if (!noise) return OUT_OF_MEMORY(error);
  TRY(find_noise(m, query, noise, error));
  for (size_t j = 0; j < draws.count; j++)
    for (size_t i = 0; i < query.count; i++)
      vector_at(draws, j)[i] += gsl_ran_gaussian_ziggurat(generator, sqrt(noise[i]));
  return COV_OK;
}

/* Each draw has one overall scale of its own. */
static cov_status draw_scales(const cov_model *m, cov_query query, vectors draws,
                              gsl_rng *generator, cov_error *error) {
  SCRATCH(scratch);
  double *means = NUMBERS(&scratch, query.count);
  if (!means) return OUT_OF_MEMORY(error);
  TRY(model_predict_plain(m, query, (cov_prediction){.mean = means}, error));
  for (size_t j = 0; j < draws.count; j++) {
    double *draw = vector_at(draws, j);
    double scale = variant_draw_scale(m, generator);
    EACH (i, query.count) draw[i] = means[i] + scale * (draw[i] - means[i]);
  }
  return COV_OK;
}

typedef struct responses {
  const marginal *at;
  size_t count;
  vectors draws;
} responses;

static void respond_share(void *context, int thread, int threads) {
  const responses *r = context;
  for (size_t j = (size_t)thread; j < r->draws.count; j += (size_t)threads) {
    double *draw = vector_at(r->draws, j);
    for (size_t i = 0; i < r->count; i++) draw[i] = marginal_response(r->at[i], draw[i]);
  }
}

/* From draws of the latent process to those of the expected observation, or of a new one. */
static cov_status observe_draws(const cov_model *m, cov_query query, bool noisy, vectors draws,
                                gsl_rng *generator, cov_error *error) {
  observation_model seen = model_observation(m);
  bool adds_noise = seen.transformed && !seen.of_median && !noisy;
  SCRATCH(scratch);
  marginal *at = NEW(&scratch, marginal, query.count);
  double *factors = NUMBERS(&scratch, query.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (adds_noise) TRY(noise_factors(m, query.x, query.count, NULL, factors, error));
  for (size_t i = 0; i < query.count; i++) {
    at[i] = (marginal){&seen, .row = model_row_data(m, &query, i)};
    if (adds_noise) at[i].noise_sd = sqrt(factors[i] * at[i].row.noise);
  }
  const double nanoseconds = 10;
  if (!noisy)
    run_shared(threads_for(nanoseconds * (double)(draws.count * query.count), threads_available()),
               respond_share, &(responses){at, query.count, draws});
  for (size_t j = 0; noisy && j < draws.count; j++) {
    double *draw = vector_at(draws, j);
    for (size_t i = 0; i < query.count; i++)
      draw[i] = marginal_observe(at[i], draw[i], true, generator);
  }
  return COV_OK;
}

cov_status cov_model_sample(const cov_model *model, cov_query query, bool noisy, size_t count,
                            uint64_t seed, double *draws, cov_error *error) {
  DELEGATE(model, sample, error, query, noisy, count, seed, draws);
  TRY(check_query(model, query, false, error));
  bool gaussian = model_family(model)->gaussian, varies = noisy && model->variant.process;
  if (noisy && !gaussian && is_latent(query))
    return FAIL(error, COV_INVALID, "the latent function and its components have no noise");
  const average *sets;
  TRY(average_for(model, query, &sets, error));
  if (sets) return averaged_sample(model, sets, query, noisy, count, seed, draws, error);
  TRY(model_sample_plain(model, latent_query(model, query), noisy && gaussian && !varies, count,
                         seed, draws, error));
  if (gaussian && !spec_is_variant(&model->spec)) return COV_OK;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 1);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  vectors all = {draws, count, query.count};
  if (varies) TRY(add_varying_noise(model, query, all, generator, error));
  if (model->spec.process.student) TRY(draw_scales(model, query, all, generator, error));
  return is_observed(model, query) ? observe_draws(model, query, noisy, all, generator, error)
                                   : COV_OK;
}

/* ---- Rows that are held out ---- */

void variant_hold_out(const cov_model *m, size_t row, left_rows left, cov_moments gaussian,
                      cov_predictive *held, size_t i) {
  double widening;
  held->seen = observation_without(m, left, &widening);
  /* A row's own residual helped to set its noise, and must not help to predict it. */
  if (m->variant.process)
    gaussian.sd =
        sqrt(square(gaussian.sd) + m->params.values[m->noise_slots[0]] *
                                       (expected_noise_factor(m)[row] - noise_factor(m)[row]));
  held->latent.mean[i] = gaussian.mean;
  held->latent.sd_obs[i] = gaussian.sd * sqrt(widening);
}
