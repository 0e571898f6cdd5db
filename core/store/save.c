/* From a model to its file. */
#include "fit/record.h"
#include "formula/json.h"
#include "model/inducing_json.h"
#include "store/average.h"
#include "store/expression.h"
#include "store/functionals.h"
#include "store/likelihood.h"
#include "store/variant.h"
#include "store/words.h"

#include <covary/likelihood.h>
#include <covary/system.h>

static cov_status write_mean(writer *w, const cov_model *m, json_t *json, cov_error *error) {
  const cov_mean *given = &m->spec.mean;
  put_text(w, json, "trend", trend_words[given->trend]);
  put(w, json, "value", json_real(given->value));
  put_text(w, json, "by", given->by);
  put_text(w, json, "only", given->only);
  json_t *terms = given->term_count ? put(w, json, "terms", json_array()) : NULL;
  for (size_t t = 0; terms && t < given->term_count; t++) {
    const cov_term *term = &given->terms[t];
    json_t *entry = push(w, terms, json_object());
    if (!term->formula)
      put_text(w, entry, "column", term->column);
    else if (entry && !put(w, entry, "formula", formula_to_json(term->formula)))
      return FAIL(error, COV_INVALID, "the formula of term %zu is not UTF-8 text", t + 1);
  }
  size_t count = curve_param_count(given);
  if (given->coefficient_count)
    put(w, json, "priors", args_to_json(w, given->params + count, given->coefficient_count));
  if (!mean_has_curve(given)) return COV_OK;
  put(w, json, "args", args_to_json(w, given->params, count));
  if (given->emulator) {
    json_t *emulator = put(w, json, "emulator", json_object());
    put(w, emulator, "excess", json_real(given->emulator_excess));
    return any_model_write(given->emulator, (cov_save_options){0},
                           put(w, emulator, "model", json_object()), error);
  }
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, given->param_count);
  if (!values) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < given->param_count; k++) values[k] = m->params.values[m->mean.slots[k]];
  function_use curve = {given->curve, NULL, m->spec.inputs, values, count};
  return sample_function(w, m, curve, json, error);
}

static void write_noise(writer *w, const cov_model *m, json_t *json) {
  const cov_noise *noise = &m->spec.noise;
  if (noise->use == COV_NOISE_PRESENT) {
    put(w, json, "variance", param_to_json(w, &noise->variance));
    put_text(w, json, "by", noise->by);
  }
  if (noise->covariance)
    put(w, json, "covariance",
        symmetric_to_json(w, m->problem.noise_cov, m->problem.noise_cov_size));
}

static void write_parameters(writer *w, const cov_model *m, json_t *list) {
  for (size_t i = 0; i < m->params.count; i++) {
    json_t *json = push(w, list, json_object());
    put_text(w, json, "name", m->params.list[i].name);
    put(w, json, "value", json_real(m->params.values[i]));
    put_flag(w, json, "chosen", m->chosen[i]);
    put_flag(w, json, "doubtful", m->fit && m->fit->doubtful[i]);
    if (m->fit && m->fit->standard_errors)
      put(w, json, "standard_error", number_to_json(m->fit->standard_errors[i]));
  }
}

static void write_fit(writer *w, const cov_fit *fit, const params *table, json_t *json) {
  put_text(w, json, "method", method_words[fit->method]);
  put(w, json, "evidence", number_to_json(fit->evidence));
  put(w, json, "objective", number_to_json(fit->objective));
  put(w, json, "converged", json_boolean(fit->converged));
  put_count(w, json, "evaluations", fit->evaluations);
  put_count(w, json, "estimated", fit->estimated);
  put(w, json, "aic", number_to_json(fit->aic));
  put(w, json, "bic", number_to_json(fit->bic));
  put(w, json, "warnings", texts_to_json(w, fit->warnings, fit->warning_count));
  json_t *rivals = fit->rival_count ? put(w, json, "rivals", json_array()) : NULL;
  for (size_t k = 0; k < fit->rival_count; k++) {
    json_t *rival = push(w, rivals, json_object());
    put(w, rival, "evidence", number_to_json(fit->rivals[k].evidence));
    put(w, rival, "objective", number_to_json(fit->rivals[k].objective));
    json_t *values = put(w, rival, "values", json_object());
    for (size_t i = 0; i < table->count; i++)
      put(w, values, table->list[i].name, number_to_json(fit->rivals[k].values[i]));
  }
}

static json_t *column_to_json(writer *w, cov_variable about, const double *values, size_t rows) {
  json_t *json = json_object();
  put_text(w, json, "name", about.name);
  put_flag(w, json, "dates", about.is_date);
  if (about.levels) put(w, json, "levels", texts_to_json(w, about.levels, about.level_count));
  put(w, json, "values", numbers_to_json(w, values, rows));
  return json;
}

static void write_data(writer *w, const cov_model *m, size_t skipped, json_t *json) {
  const cov_model_spec *spec = &m->spec;
  size_t rows = model_rows(m), in_order = 0;
  put_count(w, json, "rows", rows);
  if (skipped) put_count(w, json, "skipped", skipped);
  put_count(w, json, "inputs", spec->inputs);
  json_t *columns = put(w, json, "columns", json_array());
  for (size_t c = 0; c < model_width(m); c++)
    push(w, columns, column_to_json(w, spec->variables[c], column(&m->problem.x, c), rows));
  put(w, json, "y", column_to_json(w, (cov_variable){spec->y_name}, given_y(m), rows));
  if (spec->rows.errors || spec->rows.row_data)
    put(w, json, "errors",
        column_to_json(w, (cov_variable){spec->errors_name}, model_errors_or_row_data(m), rows));
  if (spec->rows.censored)
    put(w, json, "censored", numbers_to_json(w, cov_model_censored(m), rows));
  if (m->problem.x.functionals)
    put(w, json, "functionals", functionals_to_json(w, m->functionals, rows, spec->inputs));
  while (in_order < rows && row_number(m, in_order) == in_order + 1) in_order++;
  if (in_order < rows)
    put(w, json, "numbers", numbers_to_json(w, own_column(m, COLUMN_NUMBER), rows));
  if (m->last_number != rows) put_count(w, json, "last_number", m->last_number);
}

static cov_status check_storable(const cov_model *m, cov_save_options options, cov_error *error) {
  const derivation *called = covariance_function(&m->kernel);
  const char *what = called ? called->name : "mean";
  if ((m->spec.mean.curve.call || called) && !options.omit_functions)
    return FAIL(error, COV_INVALID,
                "the model's %s is a function, and a model file holds no code; to supply it again "
                "on loading, save with omit_functions = true",
                what);
  const double bytes_per_number = 48;
  double numbers = (double)model_rows(m) * (double)(model_width(m) + OWN_COLUMNS) +
                   square((double)m->problem.noise_cov_size) / 2;
  return cov_check_memory(bytes_per_number * numbers, "saving the model", error);
}

static void write_solver(writer *w, const cov_model *m, json_t *out) {
  put_text(w, out, "name", m->spec.solver);
  if (cov_model_is_approximate(m)) put(w, out, "approximate", json_true());
  if (m->spec.neighbours) put(w, out, "neighbours", json_integer((json_int_t)m->spec.neighbours));
  if (m->spec.rank) put(w, out, "rank", json_integer((json_int_t)m->spec.rank));
  if (m->spec.tolerance > 0) put(w, out, "tolerance", json_real(m->spec.tolerance));
  inducing_write(w, m, out);
}

cov_status model_write(const cov_model *model, cov_save_options options, json_t *document,
                       cov_error *error) {
  TRY(check_storable(model, options, error));
  /* After this, no other thread's prediction will write to what is read here. */
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  writer w = {0};
  write_parameters(&w, model, put(&w, document, "parameters", json_array()));
  if (model->fit)
    write_fit(&w, &model->fit->summary, &model->params, put(&w, document, "fit", json_object()));
  write_solver(&w, model, put(&w, document, "solver", json_object()));
  if (model->spec.metric == COV_LONLAT) put_text(&w, document, "metric", "lonlat");
  put_text(&w, document, "crs", model->spec.crs);
  if (model->spec.likelihood.family != COV_GAUSSIAN)
    likelihood_write(&w, model, put(&w, document, "likelihood", json_object()));
  if (!model->posterior.method->exact)
    put_text(&w, document, "inference", cov_model_inference(model, NULL));
  TRY(write_mean(&w, model, put(&w, document, "mean", json_object()), error));
  TRY(expression_write(&w, model, document, error));
  write_noise(&w, model, put(&w, document, "noise", json_object()));
  write_data(&w, model, options.skipped_rows, put(&w, document, "data", json_object()));
  TRY(average_write(&w, model, document, error));
  TRY(variant_write(&w, model, document, error));
  return w.failed ? OUT_OF_MEMORY(error) : COV_OK;
}
