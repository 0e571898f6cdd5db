/* Making a model of curves, and what follows from its components' scores. */
#include "composite/curves.h"

#include <covary/system.h>
#include <string.h>

static const composite_ops curves_ops;

const cov_curves *cov_model_curves(const cov_model *model) {
  return model->composite && model->composite->ops == &curves_ops ? &curves_of(model)->runs : NULL;
}

/* The scores are scaled so that the variances of all the components add up to 1. */
double cov_curves_share(const cov_model *model, size_t component) {
  const cov_model *part = cov_model_curves(model) ? cov_model_part(model, component) : NULL;
  if (!part) return NAN;
  return dot(given_y(part), given_y(part), model_rows(part)) / (double)model_rows(part);
}

cov_model_spec curves_part_spec(const cov_model *m, const size_t *rows, size_t count,
                                arena *memory) {
  cov_model_spec spec = m->spec;
  size_t width = spec.inputs + --spec.covariates;
  double *x = NUMBERS(memory, count * width);
  for (size_t i = 0; x && i < count; i++)
    for (size_t c = 0; c < width; c++)
      x[i * width + c] = column(&m->problem.x, c)[rows ? rows[i] : i];
  spec.rows = (cov_rows){.x = x, .count = count};
  return spec;
}

/* Regresses each output on the scores, which are orthogonal. A new run has more left over than
 * these, by the degrees of freedom that were spent and by the error of the loadings. */
static void find_loadings(curves *c, size_t n) {
  size_t count = c->base.count, outputs = c->runs.outputs;
  double widening = sqrt((double)n - 1) / fmax(1, (double)n - 1 - (double)count);
  for (size_t j = 0; j < outputs; j++) {
    double *loading = vector_at(c->loadings, j), *rest = loading + count, shift = 0;
    const double *values = c->runs.values + j;
    for (size_t i = 0; i < n; i++) shift += (rest[i] = values[i * outputs] - values[0]) / (double)n;
    c->centres[j] = values[0] + shift;
    EACH (i, n) rest[i] -= shift;
    for (size_t k = 0; k < count; k++) {
      const double *scores = given_y(c->base.parts[k]);
      loading[k] = dot(rest, scores, n) / dot(scores, scores, n);
      add_scaled(rest, -loading[k], scores, n);
    }
    EACH (i, n) rest[i] *= widening;
    c->remainders[j] = dot(rest, rest, n);
  }
}

static cov_curves copy_runs(const cov_curves *runs, size_t n, arena *memory) {
  double *positions = NUMBERS(memory, runs->outputs);
  const char **names = arena_copy(memory, runs->names, runs->outputs, sizeof *names);
  for (size_t j = 0; positions && j < runs->outputs; j++) {
    positions[j] = runs->positions ? runs->positions[j] : (double)j + 1;
    if (names) names[j] = arena_string(memory, names[j]);
  }
  return (cov_curves){runs->outputs,
                      arena_copy(memory, runs->values, n, runs->outputs * sizeof(double)), names,
                      positions};
}

static cov_status check_runs(const cov_curves *runs, size_t n, cov_error *error) {
  if (runs->outputs < 2 || runs->outputs > COV_MOST_CURVE_OUTPUTS || !runs->values)
    return FAIL(error, COV_INVALID, "curves have from 2 to %d outputs", COV_MOST_CURVE_OUTPUTS);
  if (n < COV_FEWEST_RUNS)
    return FAIL(error, COV_INVALID, "curves need at least %d runs, not %zu", COV_FEWEST_RUNS, n);
  size_t bad = first_not_finite(runs->values, n * runs->outputs);
  if (bad < n * runs->outputs)
    return FAIL(error, COV_INVALID, "output %zu of run %zu is %s; curves must be whole",
                bad % runs->outputs + 1, bad / runs->outputs + 1,
                not_finite_name(runs->values[bad]));
  for (size_t j = 0; runs->positions && j < runs->outputs; j++)
    if (!isfinite(runs->positions[j]) || (j && runs->positions[j] <= runs->positions[j - 1]))
      return FAIL(error, COV_INVALID, "the outputs' positions must rise, and number %zu does not",
                  j + 1);
  return cov_check_memory(32 * (double)n * (double)runs->outputs, "so many curves", error);
}

cov_status curves_install(cov_model *m, const cov_curves *runs, cov_model *const *parts,
                          size_t count, cov_error *error) {
  size_t n = model_rows(m), outputs = runs->outputs;
  TRY(check_runs(runs, n, error));
  SCRATCH(memory);
  const char *labels[COV_MOST_COMPONENTS] = {0};
  for (size_t k = 0; k < count; k++) {
    if (model_rows(parts[k]) != n || model_width(parts[k]) + 1 != model_width(m) ||
        !(dot(given_y(parts[k]), given_y(parts[k]), n) > 0))
      return FAIL(error, COV_INVALID, "component %zu is not of the model's runs", k + 1);
    labels[k] = arena_format(&memory, "%zu", k + 1);
  }
  /* The runs may be those of the state that is replaced, so they are copied first. */
  curves made = {.runs = copy_runs(runs, n, &memory),
                 .centres = NUMBERS(&memory, outputs),
                 .loadings = {NUMBERS(&memory, outputs * (count + n)), outputs, count + n},
                 .remainders = NUMBERS(&memory, outputs)};
  if (memory.failed) return OUT_OF_MEMORY(error);
  TRY(composite_attach(m, &curves_ops, sizeof made, parts, labels, count, error));
  curves *c = curves_of(m);
  made.base = c->base;
  made.memory = memory;
  *c = made;
  memory = (arena){0};
  find_loadings(c, n);
  TRY(summed_fit_update(&c->fit, m, labels, error));
  /* A minor component that is all noise, or that ignores an input, is no cause for concern. */
  c->fit.fit.warning_count = 0;
  return COV_OK;
}

static cov_status evidence(const cov_model *m, cov_evidence *sum, cov_error *error) {
  TRY(curves_check_fitted(m, error));
  return composite_sum_evidence(m, sum, error);
}

static const cov_fit *last_fit(const cov_model *m) {
  return m->composite->count ? summed_fit_if_current(&curves_of(m)->fit, m) : NULL;
}

static cov_status remove_rows(cov_model *m, const size_t *indices, size_t count, cov_error *error) {
  (void)m, (void)indices, (void)count;
  return FAIL(error, COV_INVALID, "other runs have other components, so make the model again");
}

static cov_status copy(const cov_model *m, cov_model *plain, cov_error *error) {
  SCOPED(model_list_release) model_list parts = {0};
  TRY(composite_clone_parts(m, &parts, error));
  return curves_install(plain, &curves_of(m)->runs, parts.models, m->composite->count, error);
}

static void release(cov_model *m) {
  arena_free(&curves_of(m)->fit.memory);
  arena_free(&curves_of(m)->memory);
}

static const composite_ops curves_ops = {.name = "a model of curves",
                                         .part_name = "output",
                                         .evidence = evidence,
                                         .moments = curves_moments,
                                         .predictive = curves_predictive,
                                         .sample = curves_sample,
                                         .fit = curves_fit,
                                         .last_fit = last_fit,
                                         .remove = remove_rows,
                                         .copy = copy,
                                         .release = release};

/* What has the units of y would not suit the components' scores. */
static const char *unsuited(const cov_model_spec *spec) {
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  const cov_noise *noise = &spec->noise;
  if (!family || !family->gaussian || family->zeros || spec->rows.censored)
    return "a likelihood, zeros or limits";
  if (spec->transform.kind) return "a transform; transform the outputs yourself";
  if (spec->output || spec->mean.by || spec->rows.functionals) return "a column of outputs";
  if (spec->rows.errors || noise->covariance || noise->by || noise->varies || noise->kernel ||
      noise->variance.has_value || !param_is_plain(&noise->variance))
    return "errors, or any noise but one that is fitted or absent";
  if (spec->mean.value != 0 || spec->mean.param_count || spec->mean.curve.call)
    return "a known mean, a mean function or priors on the mean";
  return NULL;
}

cov_status cov_curves_new(const cov_model_spec *spec, const cov_curves *runs, cov_model **model,
                          cov_error *error) {
  size_t n = spec->rows.count, width = spec->inputs + spec->covariates;
  if (unsuited(spec)) return FAIL(error, COV_INVALID, "curves cannot go with %s", unsuited(spec));
  if (width >= COV_MOST_INPUTS || !spec->rows.x)
    return FAIL(error, COV_INVALID, "curves need from 1 to %d inputs", COV_MOST_INPUTS - 1);
  TRY(check_runs(runs, n, error));
  SCRATCH(scratch);
  cov_model_spec whole = *spec;
  cov_variable *variables = NEW(&scratch, cov_variable, width + 1);
  double *x = NUMBERS(&scratch, n * (width + 1));
  whole.rows.y = NUMBERS(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; spec->variables && c < width; c++) {
    variables[c] = spec->variables[c];
    if (variables[c].name && strcmp(variables[c].name, COV_POSITION) == 0)
      return FAIL(error, COV_INVALID, "with curves, no input can be called " COV_POSITION);
  }
  variables[width].name = COV_POSITION;
  for (size_t i = 0; i < n; i++)
    memcpy(x + i * (width + 1), spec->rows.x + i * width, width * sizeof *x);
  whole.variables = variables;
  whole.covariates++;
  whole.rows.x = x;
  SCOPED(model_release) cov_model *m = NULL;
  TRY(cov_model_new(&whole, &m, error));
  TRY(curves_install(m, runs, NULL, 0, error));
  *model = cov_model_retain(m);
  return COV_OK;
}

cov_status cov_curves_like(const cov_model *model, const double *x, const double *values,
                           size_t count, cov_model **made, cov_error *error) {
  if (!cov_model_curves(model)) return curves_check_fitted(model, error);
  cov_curves runs = curves_of(model)->runs;
  cov_model_spec spec = model->spec;
  runs.values = values;
  spec.covariates--;
  spec.rows = (cov_rows){.x = x, .count = count};
  return cov_curves_new(&spec, &runs, made, error);
}

cov_status cov_curves_output(const cov_model *model, size_t index, cov_model **made,
                             cov_error *error) {
  const cov_curves *runs = cov_model_curves(model);
  if (!runs || index >= runs->outputs)
    return FAIL(error, COV_INVALID, "the model has no curves with an output %zu", index + 1);
  size_t n = model_rows(model);
  SCRATCH(scratch);
  cov_model_spec spec = curves_part_spec(model, NULL, n, &scratch);
  double *y = NUMBERS(&scratch, n);
  size_t *numbers = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) y[i] = runs->values[i * runs->outputs + index];
  cov_model_rows(model, NULL, NULL, NULL, numbers);
  spec.rows.y = y;
  spec.rows.numbers = numbers;
  spec.y_name = runs->names && spec.variables[0].name ? runs->names[index] : NULL;
  return cov_model_new(&spec, made, error);
}
