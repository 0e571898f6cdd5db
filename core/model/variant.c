/* The evidence of a Student-t process and of transformed data, in terms of the Gaussian one. */
#include "base/special.h"
#include "model/model.h"

#include <gsl/gsl_sf_psi.h>

static const cov_param_def df_def = {.name = "df", .initial = 5, .min = 2, .max = INFINITY};
static const cov_param_def power_def = {.name = "power", .min = -INFINITY, .max = INFINITY};

static const double LOWEST_POWER = -2, HIGHEST_POWER = 3;

/* ---- Making a model ---- */

static cov_status check_transform(const cov_transform *transform, cov_error *error) {
  if (transform->kind > COV_BOX_COX) return FAIL(error, COV_INVALID, "unknown transform");
  if (transform->reference >= 0 && isfinite(transform->reference)) return COV_OK;
  return FAIL(error, COV_INVALID, "the transform's reference must be a positive number");
}

/* Adds a parameter. One that is fitted gets these bounds where it has none, widened to take in its
 * value. */
static cov_status add_param(cov_model *m, cov_param *given, const cov_param_def *def, double low,
                            double high, size_t *slot, cov_error *error) {
  if (given->name || given->formula)
    return FAIL(error, COV_INVALID, "%s cannot be given a name, or tied", def->name);
  if (params_find(&m->params, def->name) < m->params.count)
    return FAIL(error, COV_INVALID, "the model has a parameter '%s' of its own, so rename yours",
                def->name);
  TRY(param_check(def->name, given, def, error));
  cov_param spec = *given;
  if (!spec.fixed) {
    if (!spec.has_min) spec.min = fmin(low, spec.has_max ? spec.max : low);
    if (!spec.has_max) spec.max = fmax(high, spec.min);
    if (spec.has_value) spec.min = fmin(spec.min, spec.value);
    if (spec.has_value) spec.max = fmax(spec.max, spec.value);
    spec.has_min = spec.has_max = true;
  }
  return params_add(&m->params, def->name, &spec, def, slot, error);
}

/* Under a negative power y has no mean, so a fit goes there only if the user points that way. */
static double lowest_fitted_power(const cov_param *given) {
  bool is_asked = (given->has_value && given->value < 0) || (given->has_max && given->max <= 0);
  return is_asked ? LOWEST_POWER : 0;
}

cov_param variant_settable(const cov_model *m, size_t index) {
  cov_param spec = m->params.list[index].spec;
  if (index == m->variant.power && !m->spec.transform.power.has_min)
    spec.min = fmin(spec.min, LOWEST_POWER);
  return spec;
}

/* A y that is not positive is refused later, with its row. */
static double geometric_mean(cov_rows rows) {
  if (!rows.y || rows.count == 0) return 1;
  double average = exp(sum_of_logs(rows.y, rows.count) / (double)rows.count);
  return average > 0 && isfinite(average) ? average : 1;
}

cov_status variant_bind(cov_model *m, cov_rows first, cov_error *error) {
  cov_model_spec *spec = &m->spec;
  variant_state *r = &m->variant;
  *r = (variant_state){NO_PARAM, NO_PARAM, m->mean.end + COLUMN_Y, NAN, NO_COLUMN};
  TRY(check_transform(&spec->transform, error));
  if (spec->process.student) TRY(add_param(m, &spec->process.df, &df_def, 2.1, 1e3, &r->df, error));
  if (spec->transform.kind == COV_BOX_COX)
    TRY(add_param(m, &spec->transform.power, &power_def,
                  lowest_fitted_power(&spec->transform.power), HIGHEST_POWER, &r->power, error));
  if (spec->transform.kind != COV_BOX_COX) spec->transform.reference = 1;
  if (spec->transform.reference == 0) spec->transform.reference = geometric_mean(first);
  if (spec->transform.kind) r->given_column = m->columns++;
  if (!spec->noise.kernel) return COV_OK;
  r->factor_column = m->columns;
  m->columns += 2;
  /* What is wrong with the noise's kernel should show now, and not in the middle of a fit. */
  SCOPED(model_release) cov_model *second = NULL;
  return noise_second_new(m, (cov_rows){0}, (cov_mean){0}, &second, error);
}

static cov_status load_positive(cov_model *m, cov_rows rows, incoming added, cov_error *error) {
  for (size_t i = 0; i < rows.count; i++) {
    if (!(rows.y[i] > 0) && !(rows.y[i] == 0 && model_family(m)->zeros == COV_HURDLE))
      return FAIL(error, COV_INVALID, "the transform needs a positive y, but row %zu has %g%s",
                  incoming_number(added, i), rows.y[i],
                  rows.y[i] == 0 ? "; for true zeros, give zeros=\"hurdle\"" : "");
    given_y(m)[model_rows(m) + i] = rows.y[i];
  }
  return COV_OK;
}

cov_status variant_load(cov_model *m, cov_rows rows, incoming added, cov_error *error) {
  if (m->spec.transform.kind) TRY(load_positive(m, rows, added, error));
  if (!m->spec.noise.kernel) return COV_OK;
  return noise_factors(m, rows.x, rows.count, noise_factor(m) + model_rows(m),
                       expected_noise_factor(m) + model_rows(m), error);
}

box_cox model_transform(const cov_model *m) {
  size_t power = m->variant.power;
  return (box_cox){power == NO_PARAM ? 0 : m->params.values[power], m->spec.transform.reference};
}

void variant_update(cov_model *m, size_t first) {
  if (!m->spec.transform.kind) return;
  /* The whole of a hurdle is never solved, and its zeros have no transform. */
  if (model_family(m)->zeros == COV_HURDLE) return;
  box_cox transform = model_transform(m);
  const double *y = given_y(m);
  double *z = own_column(m, COLUMN_Y);
  for (size_t i = transform.power == m->variant.power_used ? first : 0; i < model_rows(m); i++)
    z[i] = box_cox_apply(transform, y[i]);
  m->variant.power_used = transform.power;
}

/* ---- The evidence ---- */

static double freedom_of(const cov_model *m, bool restricted) {
  return (double)(model_rows(m) - (restricted ? m->mean.rank : 0));
}

static double log_jacobian(const cov_model *m, double *by_power) {
  if (!m->spec.transform.kind) return 0;
  const double *y = given_y(m), *sides = cov_model_censored(m);
  double sum = box_cox_log_jacobian(model_transform(m), y, model_rows(m), by_power), own;
  /* A limit has a probability, which is the same on any scale. */
  for (size_t i = 0; sides && i < model_rows(m); i++) {
    if (sides[i] == 0) continue;
    sum -= box_cox_log_jacobian(model_transform(m), y + i, 1, &own);
    if (by_power) *by_power -= own;
  }
  return sum;
}

cov_evidence variant_evidence(const cov_model *m, double scale, bool restricted) {
  double n = freedom_of(m, restricted), misfit = m->posterior.misfit / scale;
  cov_evidence e = {.fit = 0 - misfit / 2,
                    .complexity = 0 - (m->posterior.log_det + n * log(scale)) / 2,
                    .constant = 0 - n * log(2 * M_PI) / 2};
  if (m->spec.process.student) {
    double df = m->params.values[m->variant.df];
    e.fit = 0 - (df + n) / 2 * log1p(misfit / (df - 2));
    e.constant = log_gamma_ratio(df / 2, n / 2) - n * log((df - 2) * M_PI) / 2;
  }
  if (restricted) e.complexity -= m->posterior.log_det_features / 2;
  if (m->variant.process) e.complexity += m->variant.process->penalty;
  e.constant += log_jacobian(m, NULL);
  e.value = e.fit + e.complexity + e.constant;
  return e;
}

double variant_best_scale(const cov_model *m, bool restricted) {
  double gaussian = m->posterior.misfit / freedom_of(m, restricted);
  return m->spec.process.student ? gaussian / (1 - 2 / m->params.values[m->variant.df]) : gaussian;
}

double variant_scale(const cov_model *m, double scale, bool restricted) {
  if (!m->spec.process.student) return scale;
  double df = m->params.values[m->variant.df];
  return (scale * (df - 2) + m->posterior.misfit) / (df + freedom_of(m, restricted));
}

/* ---- Its gradient ---- */

void variant_power_slope(const cov_model *m, double *slope) {
  box_cox transform = model_transform(m);
  for (size_t i = 0; i < model_rows(m); i++) slope[i] = box_cox_by_power(transform, given_y(m)[i]);
}

static double df_slope(const cov_model *m, double scale, bool restricted) {
  double df = m->params.values[m->variant.df], n = freedom_of(m, restricted);
  double excess = m->posterior.misfit / scale / (df - 2);
  return (gsl_sf_psi((df + n) / 2) - gsl_sf_psi(df / 2) - log1p(excess) +
          (df * excess - n) / (1 + excess) / (df - 2)) /
         2;
}

static bool is_free(const cov_model *m, size_t slot) {
  return slot != NO_PARAM && !m->params.list[slot].spec.fixed;
}

cov_status variant_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                            cov_error *error) {
  const variant_state *r = &m->variant;
  double jacobian_by_power = 0;
  if (is_free(m, r->power)) log_jacobian(m, &jacobian_by_power);
  TRY(model_gradient(m, variant_scale(m, scale, restricted), restricted, gradient, error));
  if (is_free(m, r->power)) gradient[r->power] += jacobian_by_power;
  if (is_free(m, r->df)) gradient[r->df] = df_slope(m, scale, restricted);
  return COV_OK;
}
