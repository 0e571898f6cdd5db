/* Saying in plain words what is doubtful about a fit. */
#include "fit/record.h"

#include <gsl/gsl_cdf.h>
#include <lapacke.h>
#include <string.h>

static void warn(fit_record *record, const char *text) {
  if (text) record->warnings[record->summary.warning_count++] = text;
}

/* Extends a list of names with commas. A long one is cut. */
static const char *listed(arena *memory, const char *list, const char *name) {
  if (!list) return name;
  if (strlen(list) < 200) return arena_format(memory, "%s, %s", list, name);
  return strstr(list, ", ...") ? list : arena_format(memory, "%s, ...", list);
}

static const char *meaning_of_limit(const survey *s, size_t index, bool upper) {
  const scope *sc = &s->scopes[index];
  cov_role role = s->model->params.list[index].def.role;
  if (sc->use == USE_NOISE && !upper) return ": the data need no noise beyond what is given";
  if (sc->use == USE_VARIANCE && !upper) return ": the data have no need of this term";
  if (sc->use != USE_KERNEL || role != COV_ROLE_LENGTH) return "";
  return upper ? ": the function hardly varies over that distance"
               : ": neighbouring rows are unrelated, so this term is mere noise";
}

static void warn_of_limit(const survey *s, size_t index, bool upper) {
  const cov_model *m = s->model;
  const cov_param *spec = &m->params.list[index].spec;
  double value = m->params.values[index];
  bool users = upper ? spec->has_max && value == spec->max : spec->has_min && value == spec->min;
  if (m->fit->doubtful[index]) return;
  m->fit->doubtful[index] = true;
  warn(m->fit, arena_format(&m->fit->memory, "%s is at its %s bound, %.3g%s",
                            m->params.list[index].name, upper ? "upper" : "lower", value,
                            users ? "" : meaning_of_limit(s, index, upper)));
}

/* Takes the coordinates at a limit out of the curvature. */
static void check_limits(const survey *s, const space *sp, const summit *top, double *curvature) {
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    bool upper = top->u[k] >= c->high;
    if (!upper && top->u[k] > c->low) continue;
    /* A variance cannot grow against the held one, so it is the held one that cannot shrink. */
    if (c->relative && upper)
      warn_of_limit(s, sp->held, false);
    else
      warn_of_limit(s, c->param, upper);
    for (size_t j = 0; j < sp->size; j++)
      curvature[k * sp->size + j] = curvature[j * sp->size + k] = 0;
    curvature[k * sp->size + k] = 1e6;
  }
}

/* A parameter is not determined if one standard error spans a factor of about twenty. */
static void check_determined(const survey *s, const space *sp, double *curvature) {
  const double widest_error = 3, slight = 1e-4;
  const cov_model *m = s->model;
  fit_record *record = m->fit;
  int size = (int)sp->size;
  double *diagonal = NEW(&record->memory, double, sp->size);
  if (size == 0 || !diagonal) return;
  for (size_t k = 0; k < sp->size; k++) {
    diagonal[k] = fmax(0, curvature[k * sp->size + k]);
    curvature[k * sp->size + k] = diagonal[k] * (1 + 1e-9) + slight;
  }
  bool inverted = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, curvature, size) == 0 &&
                  LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', size, curvature, size) == 0;
  const char *names = NULL;
  for (size_t k = 0; k < sp->size; k++) {
    const coordinate *c = &sp->coordinates[k];
    double variance = inverted ? curvature[k * sp->size + k] : 1 / (diagonal[k] + slight);
    /* Only an error as large as the ridge allows says anything of a curve's own units. */
    double most = s->scopes[c->param].use == USE_CURVE ? 0.1 / slight : square(widest_error);
    if (variance <= most || record->doubtful[c->param]) continue;
    record->doubtful[c->param] = true;
    names = listed(&record->memory, names, m->params.list[c->param].name);
  }
  if (names) warn(record, arena_format(&record->memory, "the data cannot determine %s", names));
}

static void check_mean(const survey *s) {
  const cov_model *m = s->model;
  const char *names = NULL;
  for (size_t f = 0, k = 0; f < m->mean.feature_count; f++) {
    if (k < m->mean.rank && m->mean.kept[k] == f)
      k++;
    else
      names = listed(&m->fit->memory, names, m->mean.features[f].name);
  }
  if (names)
    warn(m->fit,
         arena_format(&m->fit->memory,
                      "the data cannot determine the mean's coefficient of %s, so it is left out",
                      names));
  if (s->flat)
    warn(m->fit, model_rows(m) == 1
                     ? "one row cannot determine any variance or length"
                     : "y does not vary about the mean, so the data cannot determine "
                       "any variance or length");
}

/* With errors as the only noise, a kernel can hide their being too small by turning into noise. */
static void check_errors_suffice(const survey *s) {
  const cov_model *m = s->model;
  if (!m->spec.rows.errors && !m->spec.noise.covariance) return;
  if (m->noise_count && !m->params.list[m->noise_slots[0]].spec.fixed) return;
  double freedom = (double)(model_rows(m) - m->mean.rank), signal = 0, noise = 0;
  if (freedom == 0) return;
  for (size_t i = 0; i < model_rows(m); i++) {
    signal += square(m->problem.noise[i] * m->weights.data[i]);
    noise += m->problem.noise[i];
  }
  if (gsl_cdf_chisq_Q(m->misfit, freedom) < 1e-3)
    warn(m->fit,
         arena_format(&m->fit->memory,
                      "the residuals exceed the stated errors (chi-square %.4g on %.0f degrees "
                      "of freedom); let `noise` be fitted too",
                      m->misfit, freedom));
}

cov_status diagnose(const survey *s, const space *sp, const summit *top, double *curvature,
                    cov_error *error) {
  fit_record *record = s->model->fit;
  if (!top->converged)
    warn(record, "the fit did not converge: the parameters are the best that were found");
  check_mean(s);
  check_limits(s, sp, top, curvature);
  check_determined(s, sp, curvature);
  check_errors_suffice(s);
  return record->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
