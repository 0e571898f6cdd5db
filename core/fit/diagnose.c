/* Saying in plain words what is doubtful about a fit. */
#include "base/special.h"
#include "fit/collapse.h"
#include "fit/constants.h"
#include "fit/record.h"

#include <string.h>

/* Extends a list of names with commas. A long one is cut. */
static const char *listed(arena *memory, const char *list, const char *name) {
  enum { LONGEST_LIST = 200 };
  if (!list) return name;
  if (strlen(list) < LONGEST_LIST) return arena_format(memory, "%s, %s", list, name);
  return strstr(list, ", ...") ? list : arena_format(memory, "%s, ...", list);
}

static const char *meaning_of_limit(const data_scales *s, size_t index, bool upper) {
  const param_range *sc = &s->ranges[index];
  cov_role role = s->model->params.list[index].def.role;
  if (sc->use == USE_NOISE && !upper)
    return data_rule_out_noise(s, index)
               ? ": the data need no noise beyond what is given"
               : ": the rows are too few to tell noise from signal, so there may well be some";
  if (sc->use == USE_VARIANCE && !upper) return ": the data have no need of this term";
  if (sc->use == USE_VARIANCE && is_categorical(s->model->posterior.family))
    return ": the classes hardly overlap, and a larger one would change little";
  if (sc->use == USE_VARIANCE)
    return ": the data look like a polynomial, which a trend or a smoother kernel would suit";
  if (sc->use != USE_KERNEL || role != COV_ROLE_LENGTH) return "";
  return upper ? ": the function hardly varies over that distance"
               : ": neighbouring rows are unrelated, so this term is mere noise";
}

static void warn_of_limit(const data_scales *s, size_t index, bool upper) {
  const cov_model *m = s->model;
  const cov_param *spec = &m->params.list[index].spec;
  double value = m->params.values[index];
  bool users = upper ? spec->has_max && value == spec->max : spec->has_min && value == spec->min;
  if (m->fit->doubtful[index]) return;
  m->fit->doubtful[index] = true;
  record_warning(m->fit,
                 arena_format(&m->fit->memory, "%s is at its %s bound, %.*g%s",
                              m->params.list[index].name, upper ? "upper" : "lower", users ? 15 : 3,
                              value, users ? "" : meaning_of_limit(s, index, upper)));
}

static void check_limits(const data_scales *s, const space *sp, const optimum *top) {
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    bool upper = top->u[k] >= c->high;
    if (!upper && top->u[k] > c->low) continue;
    /* The limit is on a ratio, so the warning names the variance that is further from its usual
     * size. */
    const double *values = s->model->params.values;
    bool held_is_small =
        c->relative && upper && values[c->param] / c->unit * values[sp->held] / sp->held_value < 1;
    if (held_is_small)
      warn_of_limit(s, sp->held, false);
    else
      warn_of_limit(s, c->param, upper);
  }
}

/* A parameter is not determined if one standard error spans a factor of about twenty. */
static void judge_errors(const data_scales *s, const space *sp, double *curvature,
                         double *diagonal) {
  const cov_model *m = s->model;
  fit_record *record = m->fit;
  for (size_t k = 0; k < sp->size; k++) {
    diagonal[k] = fmax(0, curvature[k * sp->size + k]);
    curvature[k * sp->size + k] = diagonal[k] * (1 + RELATIVE_RIDGE) + SLIGHT_CURVATURE;
  }
  bool inverted = invert_definite(curvature, sp->size);
  const char *names = NULL;
  for (size_t k = 0; k < sp->size; k++) {
    size_t index = sp->coordinates[k].param;
    const char *name = m->params.list[index].name;
    double variance = inverted ? curvature[k * sp->size + k] : 1 / (diagonal[k] + SLIGHT_CURVATURE);
    /* A curve's units are not known, so only an error as large as the ridge allows counts. */
    use kind = s->ranges[index].use;
    if (variance <= (kind == USE_CURVE ? WIDEST_CURVE_VARIANCE : square(WIDEST_ERROR))) continue;
    record->doubtful[index] = true;
    if ((kind == USE_VARIANCE || kind == USE_NOISE) && diagonal[k] < SLIGHT_CURVATURE)
      record_warning(record, arena_format(&record->memory, "%s is near its lower bound of zero%s",
                                          name, meaning_of_limit(s, index, false)));
    else
      names = listed(&record->memory, names, name);
  }
  if (names)
    record_warning(record, arena_format(&record->memory, "the data cannot determine %s", names));
}

static cov_status check_determined(const data_scales *s, cov_error *error) {
  SCRATCH(scratch);
  space sp;
  TRY(sound_space(s, &sp, &scratch, error));
  if (sp.size == 0) return COV_OK;
  objective f = objective_new(&sp, s->model, &scratch);
  double *curvature = NUMBERS(&scratch, sp.size * sp.size), *diagonal = NUMBERS(&scratch, sp.size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(objective_curvature(&f, curvature, error));
  judge_errors(s, &sp, curvature, diagonal);
  return COV_OK;
}

static void check_mean(const data_scales *s) {
  const cov_model *m = s->model;
  const char *names = NULL;
  for (size_t f = 0, k = 0; f < m->mean.feature_count; f++) {
    if (k < m->mean.rank && m->mean.kept[k] == f) k++;
    /* Only rows that are all derivatives lose the constant, and that needs no warning. */
    else if (m->mean.features[f].factors[0] != NO_COLUMN || !m->problem.x.functionals)
      names = listed(&m->fit->memory, names, m->mean.features[f].name);
  }
  if (names)
    record_warning(
        m->fit,
        arena_format(&m->fit->memory,
                     "the data cannot determine the mean's coefficient of %s, so it is left out",
                     names));
}

static void warn_of_flat_data(const cov_model *m) {
  const char *names = NULL;
  for (size_t i = 0; i < m->params.count; i++) {
    m->fit->doubtful[i] = param_is_fitted(&m->params.list[i]);
    if (m->fit->doubtful[i]) names = listed(&m->fit->memory, names, m->params.list[i].name);
  }
  const char *cause =
      model_rows(m) == 1 ? "there is only one row" : "y does not vary about the mean";
  if (names)
    record_warning(
        m->fit, arena_format(&m->fit->memory, "%s, so the data cannot determine %s", cause, names));
}

/* A kernel hides errors that are too small by turning into noise itself, and then the residuals
 * look right. What shows it is how much better a sample of the rows does with noise added. */
static cov_status find_missing_noise(const data_scales *s, double *variance, cov_error *error) {
  const cov_model *m = s->model;
  size_t count = first_sample_size(s);
  SCRATCH(scratch);
  size_t *rows = NEW(&scratch, size_t, model_rows(m));
  gsl_rng *generator = random_new(&scratch, 0, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(shuffle_rows(s, generator, false, rows, error));
  SCOPED(model_release) cov_model *plain = NULL;
  SCOPED(model_release) cov_model *noisy = NULL;
  TRY(model_subset(m, rows, count, &plain, error));
  TRY(model_noisy_subset(m, rows, count, &noisy, error));
  cov_model_monitor(noisy, m->problem.monitor);
  cov_evidence without;
  TRY(cov_model_evidence(plain, &without, error));
  TRY(cov_model_fit(noisy, (cov_fit_options){.has_restarts = true, .restarts = 1}, error));
  /* A fit to the sample alone gains about a half in log evidence for each parameter, by chance. */
  double by_chance = GAIN_OF_MISSING_NOISE + (count < model_rows(m) ? (double)m->params.count : 0);
  bool needed = noisy->fit->summary.evidence > without.value + by_chance &&
                !noisy->fit->doubtful[noisy->noise_slots[0]];
  *variance = needed ? noisy->params.values[noisy->noise_slots[0]] : 0;
  return COV_OK;
}

static cov_status check_errors_suffice(const data_scales *s, cov_error *error) {
  const cov_model *m = s->model;
  double freedom = (double)(model_rows(m) - m->mean.rank), missing = 0;
  bool stated = m->posterior.method->exact && (m->spec.rows.errors || m->spec.noise.covariance);
  if (!stated || freedom == 0 || (m->noise_count && !m->params.list[m->noise_slots[0]].spec.fixed))
    return COV_OK;
  const char *sign = NULL;
  if (chi_square_tail(m->posterior.misfit, freedom) < CHI_SQUARE_LEVEL) {
    sign = arena_format(&m->fit->memory, "chi-square %.4g on %.0f degrees of freedom",
                        m->posterior.misfit, freedom);
  } else if (m->noise_count == 0) {
    cov_status status = find_missing_noise(s, &missing, error);
    if (status != COV_OK && !is_bad_point(status)) return status;
    if (missing > 0) sign = arena_format(&m->fit->memory, "by scatter of sd %.2g", sqrt(missing));
  }
  if (sign)
    record_warning(
        m->fit,
        arena_format(&m->fit->memory,
                     "the residuals exceed the stated errors (%s); let `noise` be fitted too",
                     sign));
  return COV_OK;
}

static void check_approximation(const cov_model *m) {
  size_t row = 0;
  if (model_false_peak(m, &row) > -NEAR_FALSE_PEAK)
    record_warning(
        m->fit, arena_format(&m->fit->memory,
                             "row %zu is on the verge of counting as an %s or not, where Laplace's "
                             "method overrates the evidence; %s would smooth that",
                             row_number(m, row), model_family(m)->zeros ? "extra zero" : "outlier",
                             model_family(m)->has_noise ? "a larger df" : "inference=\"auto\""));
}

#define AT_EDGE "the fit did not converge: it stopped where the covariance matrix turns singular"

cov_status diagnose(const data_scales *s, const space *sp, const optimum *top, cov_error *error) {
  fit_record *record = s->model->fit;
  if (!top->converged)
    record_warning(record, !top->at_edge
                               ? "the fit did not converge: these are the best parameters found"
                           : s->model->noise_count ? AT_EDGE
                                                   : AT_EDGE "; allowing noise would let it go on");
  check_approximation(s->model);
  check_mean(s);
  if (s->flat) warn_of_flat_data(s->model);
  check_limits(s, sp, top);
  TRY(check_determined(s, error));
  TRY(check_cycles(s, error));
  TRY(check_errors_suffice(s, error));
  return record->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
