#include "kernel/derived.h"
#include "likelihood/censored.h"
#include "likelihood/host.h"
#include "model/model.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

/* ---- Making a model ---- */

const char *cov_model_inference(const cov_model *model, const char **title) {
  const inference_ops *method = model->posterior.method;
  for (size_t k = 0; method->exact && cov_model_part(model, k); k++)
    method = cov_model_part(model, k)->posterior.method;
  if (title) *title = method->title;
  return method->name;
}

/* Copies the names of the classes, and gives an ordered family its cuts. */
static cov_status take_classes(cov_model *m, cov_error *error) {
  cov_likelihood *given = &m->spec.likelihood;
  const char **classes = given->classes;
  size_t count = 0;
  for (; count < COV_MOST_FAMILY_CLASSES && classes[count]; count++) {
    for (size_t k = 0; k < count; k++)
      if (strcmp(classes[k], classes[count]) == 0)
        return FAIL(error, COV_INVALID, "the classes need different names");
    classes[count] = arena_string(&m->memory, classes[count]);
    if (!classes[count]) return OUT_OF_MEMORY(error);
  }
  const cov_family_traits *traits = cov_family_traits_of(given->family);
  if (traits->ordered) return cov_family_for_classes(given->family, count, &given->family, error);
  if (count == 2 || (count == 0 && !classes[1])) return COV_OK;
  return FAIL(error, COV_INVALID, "the two classes need two different names");
}

cov_status observed_start(cov_model *m, cov_error *error) {
  latent_posterior *p = &m->posterior;
  TRY(family_load(m->spec.likelihood.family, error));
  TRY(take_classes(m, error));
  p->family = family_ops(m->spec.likelihood.family);
  if (m->spec.rows.censored && p->family == family_ops(COV_GAUSSIAN))
    TRY(censored_family(&p->family, error));
  p->plan = &m->plan;
  const inference_ops *method;
  TRY(inference_choose(p, m->spec.inference, &method, error));
  m->spec.inference = arena_string(&m->memory, m->spec.inference);
  p->state = arena_alloc(&m->memory, 1, method->state_size);
  if (!method->exact) plan_reweigh(&m->plan);
  m->spec.rows = observed_sort_rows(m, m->spec.rows);
  if (m->memory.failed) return OUT_OF_MEMORY(error);
  p->method = method;
  return COV_OK;
}

cov_status observed_bind_params(cov_model *m, cov_error *error) {
  const cov_family_traits *family = model_family(m);
  cov_likelihood *given = &m->spec.likelihood;
  bool stray_df = param_is_given(&given->df);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && family->params[k].name; k++) {
    const cov_param_def *def = &family->params[k];
    cov_param *param = &given->params[k];
    bool is_df = strcmp(def->name, "df") == 0;
    if (is_df && stray_df) *param = given->df;
    if (family->holds_params && !param_is_given(param)) *param = (cov_param)COV_FIXED(def->initial);
    *param = param_copy(*param, &m->memory);
    if (is_df) given->df = *param, stray_df = false;
    TRY(params_add(&m->params, param->name ? param->name : def->name, param, def,
                   &m->observed.slots[m->observed.param_count++], error));
  }
  if (stray_df) return FAIL(error, COV_INVALID, "the %s likelihood has no df", family->name);
  return COV_OK;
}

void observed_bind_columns(cov_model *m) {
  bool has_datum = model_family(m)->row_data || model_family(m)->censored;
  m->observed.datum_column = has_datum ? m->columns++ : NO_COLUMN;
  m->observed.offset_column = model_family(m)->log_link ? m->columns++ : NO_COLUMN;
}

/* ---- The rows ---- */

static bool takes_errors_as_row_data(const cov_model *m) {
  return model_family(m)->row_data && !model_family(m)->has_noise;
}

cov_rows observed_sort_rows(const cov_model *m, cov_rows rows) {
  if (rows.row_data || !takes_errors_as_row_data(m)) return rows;
  rows.row_data = rows.errors;
  rows.errors = NULL;
  return rows;
}

const double *cov_model_censored(const cov_model *model) {
  return model_family(model)->censored ? column(&model->problem.x, model->observed.datum_column)
                                       : NULL;
}

static cov_status load_sides(cov_model *m, cov_rows rows, incoming named, cov_error *error) {
  double *own = (double *)cov_model_censored(m);
  for (size_t i = 0; (own || rows.censored) && i < rows.count; i++) {
    double side = rows.censored ? rows.censored[i] : 0;
    if (side != 0 && fabs(side) != 1)
      return FAIL(error, COV_INVALID, "censored is -1, 0 or 1, but row %zu has %g",
                  incoming_number(named, i), side);
    if (side != 0 && !own)
      return FAIL(
          error, COV_INVALID,
          "row %zu is a limit, but the model was made without any; make it with these rows, "
          "or with below=false",
          incoming_number(named, i));
    if (own) own[model_rows(m) + i] = side;
  }
  return COV_OK;
}

cov_status observed_load(cov_model *m, cov_rows rows, cov_error *error) {
  const likelihood_ops *family = m->posterior.family;
  const char *name = family->traits.row_data;
  incoming named = {rows.x, rows.count, m->last_number + 1, rows.numbers};
  size_t first = model_rows(m);
  if (m->spec.rows.row_data && !rows.row_data)
    return FAIL(error, COV_INVALID, "this model's rows have their %s, so the new rows need it too",
                name);
  if (first > 0 && rows.row_data && !m->spec.rows.row_data)
    return FAIL(error, COV_INVALID, "either all of a model's rows have their %s, or none has",
                name);
  TRY(load_sides(m, rows, named, error));
  if (family->traits.support == COV_REALS && !name && !family->traits.log_link) return COV_OK;
  for (size_t i = 0; i < rows.count; i++) {
    double datum = rows.row_data ? rows.row_data[i] : 1;
    size_t number = incoming_number(named, i);
    if (!(datum > 0 && isfinite(datum)))
      return FAIL(error, COV_INVALID, "the %s must be above 0, but row %zu has %g", name, number,
                  datum);
    TRY(family->check(family, rows.y[i], datum, number, error));
    if (name) column(&m->problem.x, m->observed.datum_column)[first + i] = datum;
    if (family->traits.log_link)
      column(&m->problem.x, m->observed.offset_column)[first + i] = log(datum);
  }
  return COV_OK;
}

const double *model_errors_or_row_data(const cov_model *m) {
  return m->spec.rows.row_data ? column(&m->problem.x, m->observed.datum_column)
                               : own_column(m, COLUMN_ERROR);
}

/* ---- Predictions ---- */

likelihood model_likelihood(const cov_model *m) {
  likelihood l = {m->posterior.family};
  for (size_t k = 0; k < m->observed.param_count; k++)
    l.params[k] = m->params.values[m->observed.slots[k]];
  return l;
}

static const double *row_data_of(const cov_model *m, cov_query query) {
  return observed_sort_rows(m, (cov_rows){.errors = query.errors, .row_data = query.row_data})
      .row_data;
}

cov_status model_check_row_data(const cov_model *m, cov_query query, cov_error *error) {
  const cov_family_traits *family = model_family(m);
  const double *data = row_data_of(m, query);
  if (query.errors && query.errors != data && !family->has_noise)
    return FAIL(error, COV_INVALID, "the %s likelihood takes no errors", family->name);
  if (data && !family->row_data)
    return FAIL(error, COV_INVALID, "the %s likelihood has no row data", family->name);
  for (size_t i = 0; data && i < query.count; i++)
    if (data[i] < 0 || isinf(data[i]))
      return FAIL(error, COV_INVALID, "the %s at point %zu is %g", family->row_data, i + 1,
                  data[i]);
  return COV_OK;
}

row_data model_row_data(const cov_model *m, const cov_query *query, size_t point) {
  const double *data = row_data_of(m, *query);
  row_data row = {0, data ? data[point] : 1};
  if (query->errors && model_family(m)->has_noise) row.noise = square(query->errors[point]);
  const cov_functional *of = query->functionals ? &query->functionals[point] : NULL;
  if (m->noise_count == 0 || (of && !of->noisy && !cov_functional_is_value(of))) return row;
  double level =
      m->noise_column == NO_COLUMN ? 1 : query->x[point * model_width(m) + m->noise_column];
  bool known = level >= 1 && level <= (double)m->noise_count;
  row.noise += known ? m->params.values[m->noise_slots[(size_t)level - 1]] : NAN;
  return row;
}

/* ---- Fits ---- */

/* Gross outliers would set the scale of every starting value, so they are winsorised. */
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

const double *model_latent_guesses(const cov_model *m, double *room) {
  const latent_posterior *p = &m->posterior;
  if (p->family->traits.gaussian) return p->data.y;
  /* Rows of several outputs, or of slopes, have no one scale by which to tell an outlier. */
  if (has_heavy_tails(p->family) && !m->mean.outputs && !m->problem.x.functionals)
    draw_in_outliers(m, room);
  else
    p->family->guesses(&p->data, room, NULL);
  return room;
}

double model_family_information(const cov_model *m, size_t param) {
  const latent_posterior *p = &m->posterior;
  double sum = 0;
  for (size_t k = 0; k < m->observed.param_count; k++) {
    double slope = derived_slope(&m->params, m->observed.slots[k], param, m->params.values);
    if (slope != 0) sum += square(slope) * p->family->information(&p->data, p->centre, k);
  }
  return sum;
}

double model_false_peak(const cov_model *m, size_t *row) {
  const latent_posterior *p = &m->posterior;
  return p->method->false_peak ? p->method->false_peak(p, row) : -INFINITY;
}
