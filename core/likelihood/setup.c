/* What a likelihood asks of a model's spec and rows, and the room that it works in. */
#include "likelihood/laplace.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

static const cov_param_def df_def = {
    .name = "df", .initial = 4, .max = INFINITY, .search_min = 1, .search_max = 1000};

static bool is_said(const cov_param *p) {
  return p->has_value || p->has_min || p->has_max || p->fixed || p->prior.kind || p->name;
}

static cov_status admit_classes(cov_model *m, cov_error *error) {
  const char **classes = m->spec.likelihood.classes;
  if (!classes[0] && !classes[1]) return COV_OK;
  if (m->spec.likelihood.family != COV_BERNOULLI)
    return FAIL(error, COV_INVALID, "classes go with the bernoulli likelihood");
  if (!classes[0] || !classes[1] || strcmp(classes[0], classes[1]) == 0)
    return FAIL(error, COV_INVALID, "the two classes need two different names");
  for (size_t k = 0; k < 2; k++) classes[k] = arena_string(&m->memory, classes[k]);
  return m->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status laplace_admit(cov_model *m, cov_error *error) {
  cov_likelihood *given = &m->spec.likelihood;
  cov_noise *noise = &m->spec.noise;
  const char *name = cov_family_name(given->family);
  if (!name) return FAIL(error, COV_INVALID, "unknown likelihood");
  TRY(admit_classes(m, error));
  if (!has_outliers(m) && is_said(&given->df))
    return FAIL(error, COV_INVALID, "df goes with the student likelihood, not with %s", name);
  if (given->family == COV_GAUSSIAN) return COV_OK;
  if (m->spec.process.student || m->spec.transform.kind || noise->kernel)
    return FAIL(error, COV_INVALID, "the %s likelihood cannot go with %s", name,
                noise->kernel            ? "noise that varies"
                : m->spec.transform.kind ? "a transform"
                                         : "the Student-t process");
  if (noise->covariance)
    return FAIL(error, COV_INVALID, "the %s likelihood has independent rows, so no noise_cov",
                name);
  if (!has_outliers(m)) {
    if (noise->use == COV_NOISE_PRESENT || noise->by || is_said(&noise->variance))
      return FAIL(error, COV_INVALID,
                  "the %s likelihood has no noise; for more scatter, add white to the kernel",
                  name);
    noise->use = COV_NOISE_ABSENT;
  }
  m->problem.reweighted = true;
  m->laplace = NEW(&m->memory, laplace, 1);
  return m->laplace ? COV_OK : OUT_OF_MEMORY(error);
}

cov_status laplace_bind(cov_model *m, cov_error *error) {
  if (m->laplace) m->laplace->df_slot = NO_PARAM;
  if (!has_outliers(m)) return COV_OK;
  cov_param *df = &m->spec.likelihood.df;
  if (!is_said(df)) *df = (cov_param)COV_FIXED(df_def.initial);
  df->name = arena_string(&m->memory, df->name);
  return params_add(&m->params, df->name ? df->name : "df", df, &df_def, &m->laplace->df_slot,
                    error);
}

void laplace_free(laplace *l) {
  if (!l) return;
  cov_model_free(l->twin);
  arena_free(&l->memory);
  arena_free(&l->system_memory);
}

size_t laplace_bytes(const laplace *l) {
  if (!l) return 0;
  return l->memory.bytes + l->system_memory.bytes + (l->twin ? cov_model_bytes(l->twin) : 0);
}

/* ---- The rows ---- */

cov_status laplace_check_rows(const cov_model *m, cov_rows rows, incoming named, cov_error *error) {
  cov_family family = m->spec.likelihood.family;
  if (family == COV_BERNOULLI && rows.errors)
    return FAIL(error, COV_INVALID, "the bernoulli likelihood takes no errors");
  if (family == COV_POISSON && model_rows(m) > 0 && !rows.errors != !m->spec.rows.errors)
    return FAIL(error, COV_INVALID, "either all of a model's counts have an exposure, or none has");
  for (size_t i = 0; i < rows.count; i++) {
    TRY(likelihood_check(&(likelihood){family_ops(family)}, (row_data){0, 1}, rows.y[i],
                         incoming_number(named, i), error));
    if (family == COV_POISSON && rows.errors && !(rows.errors[i] > 0 && isfinite(rows.errors[i])))
      return FAIL(error, COV_INVALID, "the exposure must be above 0, but row %zu has %g",
                  incoming_number(named, i), rows.errors[i]);
  }
  return COV_OK;
}

static latent latent_new(arena *memory, size_t rows, size_t features) {
  return (latent){NUMBERS(memory, rows), NUMBERS(memory, rows), NUMBERS(memory, features)};
}

static cov_status make_room(cov_model *m, cov_error *error) {
  laplace *l = m->laplace;
  size_t stride = m->problem.x.stride, features = m->mean.feature_count;
  if (l->given && l->stride == stride) return COV_OK;
  arena_free(&l->memory);
  l->mode = latent_new(&l->memory, stride, features);
  l->step = latent_new(&l->memory, stride, features);
  l->direction = latent_new(&l->memory, stride, features);
  l->force = NUMBERS(&l->memory, stride);
  l->curvature = NUMBERS(&l->memory, stride);
  l->trial = NUMBERS(&l->memory, stride);
  l->given = NUMBERS(&l->memory, stride);
  l->stride = stride;
  l->revision = SIZE_MAX;
  if (!l->memory.failed) return COV_OK;
  l->given = NULL;
  return OUT_OF_MEMORY(error);
}

static void find_log_exposures(const cov_model *m, double *out) {
  const double *exposure = own_column(m, COLUMN_ERROR);
  for (size_t i = 0; i < model_rows(m); i++) out[i] = exposure[i] > 0 ? log(exposure[i]) : 0;
}

static cov_status find_scales(const cov_model *m, double *out, cov_error *error) {
  for (size_t i = 0; i < model_rows(m); i++) {
    size_t slot = noise_slot(m, &m->problem.x, i);
    out[i] =
        square(own_column(m, COLUMN_ERROR)[i]) + (slot == NO_PARAM ? 0 : m->params.values[slot]);
    if (!(out[i] > 1e-300))
      return FAIL(error, COV_INVALID, "the student likelihood needs noise, but row %zu has none",
                  row_number(m, i));
  }
  return COV_OK;
}

cov_status laplace_prepare(cov_model *m, cov_error *error) {
  laplace *l = m->laplace;
  TRY(make_room(m, error));
  if (l->revision == m->problem.revision && !has_outliers(m)) return COV_OK;
  l->data = (family_rows){m->spec.likelihood.family, model_rows(m), own_column(m, COLUMN_Y),
                          l->given, has_outliers(m) ? m->params.values[l->df_slot] : 0};
  if (has_outliers(m))
    TRY(find_scales(m, l->given, error));
  else
    find_log_exposures(m, l->given);
  l->log_constant = family_log_constant(&l->data);
  l->revision = m->problem.revision;
  return COV_OK;
}

/* Gross outliers would set the scale of every starting value, so they are drawn in. */
static void draw_in_outliers(const cov_model *m, double *out) {
  const double *y = own_column(m, COLUMN_Y), *known = column(&m->problem.x, m->mean.known);
  size_t n = model_rows(m), outer = n / 4;
  EACH (i, n) out[i] = y[i] - known[i];
  double low, high;
  do {
    low = gsl_stats_select(out, 1, n, outer);
    high = gsl_stats_select(out, 1, n, n - 1 - outer);
  } while (low == high && outer > 0 && (outer /= 2, true));
  double reach = 3 * (high - low);
  for (size_t i = 0; i < n; i++)
    out[i] = clamp(y[i], known[i] + low - reach, known[i] + high + reach);
}

void laplace_guesses(const cov_model *m, double *out) {
  if (has_outliers(m)) {
    draw_in_outliers(m, out);
    return;
  }
  find_log_exposures(m, out);
  family_rows data = {m->spec.likelihood.family, model_rows(m), own_column(m, COLUMN_Y), out};
  for (size_t i = 0; i < data.count; i++) out[i] = family_guess(&data, i);
}
