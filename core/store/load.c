/* From a file to its model. The engine checks what is read, as it would any caller's arguments. */
#include "base/cluster.h"
#include "fit/record.h"
#include "kernel/derived.h"
#include "model/inducing_json.h"
#include "store/average.h"
#include "store/expression.h"
#include "store/functionals.h"
#include "store/inference.h"
#include "store/likelihood.h"
#include "store/variant.h"
#include "store/words.h"

#include <covary/likelihood.h>
#include <string.h>

/* What the model is made from. */
typedef struct contents {
  cov_model_spec spec;
  size_t covered; /* the leading rows that the noise covariance is of */
  size_t skipped, last_number;
} contents;

static void contents_release(contents *c) {
  cov_kernel_free((cov_kernel *)c->spec.kernel);
  cov_model_free((cov_model *)c->spec.mean.emulator);
  for (size_t t = 0; t < c->spec.mean.term_count; t++)
    cov_formula_free((cov_formula *)c->spec.mean.terms[t].formula);
}

/* ---- The data ---- */

static cov_status read_column(reader r, json_t *json, size_t rows, cov_variable *about,
                              const double **values) {
  json_t *name = NULL, *levels = NULL, *list;
  int dates = 0;
  TRY(unpack(r, json, "a column", "{s?o s?b s?o so}", "name", &name, "dates", &dates, "levels",
             &levels, "values", &list));
  about->is_date = dates;
  TRY(read_text(r, name, "a column's name", &about->name));
  TRY(read_texts(r, levels, "a column's levels", &about->levels, &about->level_count));
  if (!about->name && about->levels) return DAMAGED(r, "a column with levels has no name");
  return read_numbers(r, list, "a column", rows, values);
}

static cov_status read_observed(reader r, json_t *json, const char *what, size_t rows,
                                const char **name, const double **values) {
  json_t *text = NULL, *list;
  TRY(unpack(r, json, what, "{s?o so}", "name", &text, "values", &list));
  TRY(read_text(r, text, "a column's name", name));
  return read_numbers(r, list, what, rows, values);
}

static cov_status read_points(reader r, json_t *list, cov_model_spec *spec) {
  size_t width = json_array_size(list), rows = spec->rows.count;
  if (spec->inputs > width || width > COV_MOST_INPUTS)
    return DAMAGED(r, "there are %zu columns for %zu inputs", width, spec->inputs);
  cov_variable *variables = NEW(r.memory, cov_variable, width);
  const double **columns = NEW(r.memory, const double *, width);
  if (r.memory->failed) return OUT_OF_MEMORY(r.error);
  for (size_t c = 0; c < width; c++)
    TRY(read_column(r, json_array_get(list, c), rows, &variables[c], &columns[c]));
  double *x = NUMBERS(r.memory, rows * width);
  if (!x) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < rows; i++)
    for (size_t c = 0; c < width; c++) x[i * width + c] = columns[c][i];
  spec->covariates = width - spec->inputs;
  spec->variables = variables;
  spec->rows.x = x;
  return COV_OK;
}

static cov_status row_number_entry(reader r, json_t *json, const char *what, void *entry) {
  TRY(read_count(r, json, what, entry));
  return *(size_t *)entry > 0 ? COV_OK : DAMAGED(r, "%s count from 1", what);
}

static cov_status read_data(reader r, json_t *json, contents *c) {
  json_t *count, *inputs, *columns, *y, *errors = NULL, *numbers = NULL, *last = NULL;
  json_t *functionals = NULL, *skipped = NULL, *censored = NULL;
  TRY(unpack(r, json, "the data", "{s?o so so so so s?o s?o s?o s?o s?o}", "censored", &censored,
             "rows", &count, "inputs", &inputs, "columns", &columns, "y", &y, "errors", &errors,
             "numbers", &numbers, "last_number", &last, "skipped", &skipped, "functionals",
             &functionals));
  cov_model_spec *spec = &c->spec;
  cov_rows *rows = &spec->rows;
  TRY(read_count(r, count, "the count of rows", &rows->count));
  TRY(read_count(r, inputs, "the count of inputs", &spec->inputs));
  TRY(read_count(r, skipped, "the count of skipped rows", &c->skipped));
  TRY(read_count(r, last, "the last row's number", &c->last_number));
  TRY(read_observed(r, y, "y", rows->count, &spec->y_name, &rows->y));
  if (errors)
    TRY(read_observed(r, errors, "the errors", rows->count, &spec->errors_name, &rows->errors));
  if (censored) TRY(read_numbers(r, censored, "the censoring", rows->count, &rows->censored));
  TRY(read_functionals(r, functionals, spec->inputs, rows));
  size_t numbered = rows->count;
  TRY(read_list(r, numbers, "the rows' numbers", row_number_entry, sizeof(size_t), &rows->numbers,
                &numbered));
  if (numbered != rows->count)
    return DAMAGED(r, "%zu rows have %zu numbers", rows->count, numbered);
  return read_points(r, columns, spec);
}

/* ---- The mean and the noise ---- */

static cov_status read_terms(reader r, json_t *list, cov_mean *given) {
  if (list && !json_is_array(list)) return DAMAGED(r, "the mean's terms must be a list");
  cov_term *terms = NEW(r.memory, cov_term, json_array_size(list));
  if (!terms) return OUT_OF_MEMORY(r.error);
  given->terms = terms;
  given->term_count = json_array_size(list);
  for (size_t t = 0; t < given->term_count; t++) {
    json_t *name = NULL, *formula = NULL;
    TRY(unpack(r, json_array_get(list, t), "a term", "{s?o s?o}", "column", &name, "formula",
               &formula));
    if (!name == !formula) return DAMAGED(r, "a term needs either a \"column\" or a \"formula\"");
    TRY(read_text(r, name, "a term's column", &terms[t].column));
    if (formula) TRY(formula_read(r, formula, (cov_formula **)&terms[t].formula));
  }
  return COV_OK;
}

/* The coefficients that have priors follow the curve's parameters. */
static cov_status read_mean_priors(reader r, json_t *list, cov_mean *given) {
  const cov_arg *priors = NULL;
  TRY(read_args(r, list, "the mean's priors", &priors, &given->coefficient_count));
  cov_arg *all = NEW(r.memory, cov_arg, given->param_count + given->coefficient_count);
  if (!all) return OUT_OF_MEMORY(r.error);
  for (size_t k = 0; k < given->param_count; k++) all[k] = given->params[k];
  for (size_t k = 0; k < given->coefficient_count; k++) all[given->param_count++] = priors[k];
  given->params = all;
  return COV_OK;
}

/* Takes the emulator out of the mean's entry, if it has one. */
static cov_status read_emulator(reader r, json_t *trend, const cov_library *library,
                                cov_mean *given) {
  SCOPED(document_release) json_t *json = json_incref(json_object_get(trend, "emulator"));
  json_t *model;
  if (!json) return COV_OK;
  json_object_del(trend, "emulator");
  TRY(unpack(r, json, "the emulator", "{sF so}", "excess", &given->emulator_excess, "model",
             &model));
  if (json_object_get(json_object_get(model, "mean"), "emulator") || given->emulator_excess < 0)
    return DAMAGED(r, "its emulator is not one");
  return any_model_read(library, model, &(cov_load_options){0}, (cov_model **)&given->emulator,
                        r.error);
}

static cov_status read_mean(reader r, json_t *json, const cov_load_options *options,
                            cov_mean *given) {
  json_t *terms = NULL, *args = NULL, *function = NULL, *by = NULL, *priors = NULL, *only = NULL;
  const char *trend;
  size_t index;
  TRY(unpack(r, json, "the mean", "{ss sF s?o s?o s?o s?o s?o s?o}", "trend", &trend, "value",
             &given->value, "terms", &terms, "args", &args, "function", &function, "by", &by,
             "priors", &priors, "only", &only));
  TRY(read_text(r, by, "the column of outputs", &given->by));
  TRY(read_text(r, only, "the mean's output", &given->only));
  TRY(read_word(r, trend, "the mean's trend", trend_words, &index));
  given->trend = (cov_trend)index;
  TRY(read_terms(r, terms, given));
  if (!args != !(function || given->emulator))
    return DAMAGED(r, "the mean's \"function\" and \"args\" go together");
  TRY(read_args(r, args, "the mean's arguments", &given->params, &given->param_count));
  cov_omitted omitted = {"mean", 0, given->params, given->param_count};
  if (function) TRY(recover_function(r, function, options, omitted, &given->curve));
  return priors ? read_mean_priors(r, priors, given) : COV_OK;
}

static cov_status read_noise(reader r, json_t *json, contents *c) {
  json_t *variance = NULL, *by = NULL, *matrix = NULL;
  TRY(unpack(r, json, "the noise", "{s?o s?o s?o}", "variance", &variance, "by", &by, "covariance",
             &matrix));
  if (by && !variance) return DAMAGED(r, "the noise has levels but no variance");
  cov_noise *noise = &c->spec.noise;
  noise->use = variance ? COV_NOISE_PRESENT : COV_NOISE_ABSENT;
  TRY(read_param(r, variance, "the noise's variance", &noise->variance));
  TRY(read_text(r, by, "the noise's column", &noise->by));
  c->covered = c->spec.rows.count;
  TRY(read_symmetric(r, matrix, "the noise's covariance", &noise->covariance, &c->covered));
  if (c->covered <= c->spec.rows.count) return COV_OK;
  return DAMAGED(r, "the noise's covariance has more rows than the data");
}

/* ---- The model ---- */

/* Rows that were added after the model was made are added in the same way again, since the noise
 * covariance does not cover them. */
static cov_status build(const contents *c, cov_model **model, cov_error *error) {
  cov_model_spec spec = c->spec;
  cov_rows all = spec.rows;
  size_t first = spec.rows.count = c->covered;
  /* On one machine, a cluster's model is an ordinary one. It opens even if too large to solve. */
  bool gathered = cov_solver_traits_named(spec.solver).distributed && !cluster_joined();
  if (gathered) spec.solver = NULL;
  bool is_solved = cov_family_traits_of(spec.likelihood.family)->zeros != COV_HURDLE;
  TRY(model_new(&spec, !gathered && is_solved, model, error));
  cov_model *m = *model;
  TRY(model_make_room(m, all.count, error));
  TRY(model_append(
      m,
      (cov_rows){all.x + first * model_width(m), all.y + first,
                 all.errors ? all.errors + first : NULL, all.count - first,
                 all.numbers ? all.numbers + first : NULL,
                 all.functionals && first < all.count ? all.functionals + first : NULL},
      error));
  m->last_number = larger(m->last_number, c->last_number);
  return COV_OK;
}

/* The model's parameters, by index. */
typedef struct state {
  size_t *indices;
  double *values, *standard_errors;
  bool *seen, *chosen, *doubtful, has_errors;
} state;

static cov_status read_parameter(reader r, json_t *json, const cov_model *m, state *s) {
  json_t *text, *standard_error = NULL;
  const char *name;
  double value;
  int chosen = 0, doubtful = 0;
  TRY(unpack(r, json, "a parameter", "{so sF s?b s?b s?o}", "name", &text, "value", &value,
             "chosen", &chosen, "doubtful", &doubtful, "standard_error", &standard_error));
  TRY(read_text(r, text, "a parameter's name", &name));
  size_t i = cov_model_find_param(m, name);
  if (i == m->params.count)
    return FAIL(r.error, COV_INVALID,
                "there is no parameter '%.100s' now: a plugin has changed, or the file is damaged",
                name);
  if (s->seen[i]) return DAMAGED(r, "the parameter '%.100s' has two values", name);
  s->seen[i] = true;
  s->indices[i] = i;
  s->values[i] = value;
  s->chosen[i] = chosen;
  s->doubtful[i] = doubtful;
  s->has_errors |= standard_error != NULL;
  s->standard_errors[i] = NAN;
  return read_number(r, standard_error, "a standard error", &s->standard_errors[i]);
}

static cov_status restore_parameters(reader r, json_t *list, cov_model *m, state *s) {
  size_t count = m->params.count;
  *s =
      (state){NEW(r.memory, size_t, count), NUMBERS(r.memory, count),   NUMBERS(r.memory, count),
              NEW(r.memory, bool, count),   NEW(r.memory, bool, count), NEW(r.memory, bool, count)};
  if (r.memory->failed) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < json_array_size(list); i++)
    TRY(read_parameter(r, json_array_get(list, i), m, s));
  for (size_t i = 0; i < count; i++)
    if (!s->seen[i])
      return FAIL(r.error, COV_INVALID,
                  "it has no value for '%.100s': a plugin has changed, or the file is damaged",
                  m->params.list[i].name);
  params_derive(&m->params, s->values);
  TRY(cov_model_set(m, s->indices, s->values, count, r.error));
  memcpy(m->chosen, s->chosen, count * sizeof *m->chosen);
  return COV_OK;
}

static cov_status read_fit(reader r, json_t *json, cov_fit *fit) {
  const char *what = "the fit", *method;
  json_t *evidence, *objective_json, *evaluations, *estimated, *aic, *bic, *warnings, *rivals;
  int converged;
  size_t index;
  TRY(unpack(r, json, what, "{ss so so sb so so so so so s?o}", "method", &method, "evidence",
             &evidence, "objective", &objective_json, "converged", &converged, "evaluations",
             &evaluations, "estimated", &estimated, "aic", &aic, "bic", &bic, "warnings", &warnings,
             "rivals", &rivals));
  TRY(read_word(r, method, "the fit's method", method_words, &index));
  fit->method = (cov_method)index;
  fit->converged = converged;
  TRY(read_number(r, evidence, what, &fit->evidence));
  TRY(read_number(r, objective_json, what, &fit->objective));
  TRY(read_number(r, aic, what, &fit->aic));
  TRY(read_number(r, bic, what, &fit->bic));
  if (isnan(fit->evidence) || isnan(fit->objective) || isnan(fit->aic) || isnan(fit->bic))
    return DAMAGED(r, "the fit lacks a figure");
  TRY(read_count(r, evaluations, "the count of evaluations", &fit->evaluations));
  TRY(read_count(r, estimated, "the count of estimates", &fit->estimated));
  return read_texts(r, warnings, "the fit's warnings", &fit->warnings, &fit->warning_count);
}

static cov_status read_rivals(reader r, const json_t *list, const params *table, arena *memory,
                              cov_fit *fit) {
  const char *what = "a rival maximum";
  if (list && !json_is_array(list)) return DAMAGED(r, "the fit's rivals are not a list");
  cov_rival *rivals = NEW(memory, cov_rival, json_array_size(list));
  fit->rivals = rivals;
  for (; fit->rival_count < json_array_size(list); fit->rival_count++) {
    json_t *evidence, *height, *numbers;
    double *values = NUMBERS(memory, table->count);
    if (memory->failed) return OUT_OF_MEMORY(r.error);
    cov_rival *rival = &rivals[fit->rival_count];
    TRY(unpack(r, json_array_get(list, fit->rival_count), what, "{so so so}", "evidence", &evidence,
               "objective", &height, "values", &numbers));
    TRY(read_number(r, evidence, what, &rival->evidence));
    TRY(read_number(r, height, what, &rival->objective));
    for (size_t i = 0; i < table->count; i++) {
      json_t *value = json_object_get(numbers, table->list[i].name);
      if (!json_is_number(value)) return DAMAGED(r, "%s lacks '%.100s'", what, table->list[i].name);
      values[i] = json_number_value(value);
    }
    rival->values = values;
  }
  return COV_OK;
}

/* The record is made here, since record_start would factor the covariance. */
static cov_status restore_fit(reader r, json_t *json, const state *s, cov_model *m) {
  cov_fit summary = {0};
  TRY(read_fit(r, json, &summary));
  if (model_rows(m) == 0) return DAMAGED(r, "it has a fit but no rows");
  SCRATCH(memory);
  size_t count = m->params.count;
  fit_record *record = NEW(&memory, fit_record, 1);
  const char **warnings = NEW(&memory, const char *, summary.warning_count);
  if (memory.failed) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < summary.warning_count; i++)
    warnings[i] = arena_string(&memory, summary.warnings[i]);
  summary.warnings = record->warnings = warnings;
  TRY(read_rivals(r, json_object_get(json, "rivals"), &m->params, &memory, &summary));
  record->summary = summary;
  record->doubtful = arena_copy(&memory, s->doubtful, count, sizeof(bool));
  if (s->has_errors)
    record->standard_errors = arena_copy(&memory, s->standard_errors, count, sizeof(double));
  if (memory.failed) return OUT_OF_MEMORY(r.error);
  record->memory = memory;
  memory = (arena){0};
  m->fit = record;
  return COV_OK;
}

static cov_status read_solver(reader r, json_t *how, json_t *metric, cov_model_spec *spec) {
  json_t *name = NULL, *inducing = NULL; /* the latter are read once there is a model */
  int approximate = 0, neighbours = 0, rank = 0;
  TRY(unpack(r, how, "the solver", "{s?o s?b s?i s?i s?o s?F}", "name", &name, "approximate",
             &approximate, "neighbours", &neighbours, "rank", &rank, "places", &inducing,
             "tolerance", &spec->tolerance));
  if (neighbours < 0 || rank < 0)
    return FAIL(r.error, COV_INVALID, "a solver's option is negative");
  spec->neighbours = (size_t)neighbours;
  spec->rank = (size_t)rank;
  if (metric && !(json_is_string(metric) && strcmp(json_string_value(metric), "lonlat") == 0))
    return FAIL(r.error, COV_INVALID, "the metric is not one that this Covary knows");
  spec->metric = metric ? COV_LONLAT : COV_EUCLIDEAN;
  return read_text(r, name, "the solver's name", &spec->solver);
}

cov_status model_read(const cov_library *library, json_t *document, const cov_load_options *options,
                      cov_model **model, cov_error *error) {
  SCRATCH(scratch);
  reader r = {&scratch, error};
  json_t *values, *fit = NULL, *metric = NULL, *how, *trend, *formulas, *nodes, *noise, *data;
  json_t *family = NULL, *shape = NULL, *sets = NULL, *crs = NULL;
  const char *inference = "laplace"; /* the only method when files did not name theirs */
  TRY(unpack(r, document, "it", "{s?s s?o so s?o s?o so so so so so so s?o s?o s?o}", "inference",
             &inference, "likelihood", &family, "parameters", &values, "fit", &fit, "metric",
             &metric, "solver", &how, "mean", &trend, "formulas", &formulas, "kernel", &nodes,
             "noise", &noise, "data", &data, "response", &shape, "average", &sets, "crs", &crs));
  SCOPED(contents_release) contents c = {0};
  c.spec.inference = inference;
  TRY(read_solver(r, how, metric, &c.spec));
  TRY(read_text(r, crs, "the coordinate system", &c.spec.crs));
  SCOPED(document_release) json_t *sample = NULL;
  if (family) TRY(likelihood_read(r, library, family, &c.spec.likelihood, &sample));
  if (family) TRY(unpack(r, family, "the likelihood", "{}"));
  TRY(read_data(r, data, &c));
  TRY(read_noise(r, noise, &c));
  SCOPED(stored_variant_release) stored_variant stored = {0};
  TRY(variant_read(r, library, shape, &c.spec, &stored));
  TRY(read_emulator(r, trend, library, &c.spec.mean));
  TRY(read_mean(r, trend, options, &c.spec.mean));
  TRY(expression_read(r, nodes, formulas, library, options, (cov_kernel **)&c.spec.kernel));
  TRY(build(&c, model, error));
  state s;
  TRY(restore_parameters(r, values, *model, &s));
  TRY(variant_restore(r, &stored, *model));
  TRY(expression_verify(r, nodes, *model));
  TRY(likelihood_verify(r, sample, *model));
  TRY(inducing_read(r, json_object_get(how, "places"), *model));
  if (fit) TRY(restore_fit(r, fit, &s, *model));
  TRY(average_read(r, sets, *model));
  if (options->skipped_rows) *options->skipped_rows = c.skipped;
  return json_object_get(document, "inference") ? COV_OK : settle_unnamed_inference(model, error);
}
