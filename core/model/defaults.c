#include "model/defaults.h"

#include "kernel/kernel.h"
#include "kernel/params.h"
#include "model/model.h"

#include <covary/expression.h>
#include <covary/levels.h>
#include <gsl/gsl_statistics_double.h>
#include <string.h>

/* A spec, and what it has come to own. Starts as {spec}. */
typedef struct completed_spec {
  cov_model_spec spec;
  cov_kernel *kernel, *noise_kernel;
  cov_library *bundled; /* loaded only if it is needed, and the spec has no library */
} completed_spec;

/* Beyond these limits, the rows are too few to learn a separate correlation for each level. */
enum { MOST_LEVELS_WITH_OWN = 8, ROWS_FOR_OWN = 10 };

/* If the variation within levels is below this share of the variance of y, a fit would mistake it
 * for noise. The noise then starts at a part of that variation. */
static const double SLIGHT_SHARE = 0.01, ROUNDING_SHARE = 1e-20, SIGNAL_TO_NOISE = 10;

static const double PROCESS_DF = 5;

/* The prior keeps a few lucky rows from being fitted as noise that varies a hundredfold. */
static const char *const NOISE_KERNEL = "matern52{ard=true, variance=param{prior=gamma(1, 1)}}";

/* ---- The rows ---- */

static size_t level_count(const cov_model_spec *spec, size_t input) {
  return spec->variables && spec->variables[input].levels ? spec->variables[input].level_count : 0;
}

/* A row's level, from 1; or 0 for a bad one, which the model will refuse. */
static size_t level_at(const cov_model_spec *spec, size_t row, size_t input) {
  double code = spec->rows.x ? spec->rows.x[row * (spec->inputs + spec->covariates) + input] : 0;
  return code >= 1 && code <= (double)level_count(spec, input) ? (size_t)code : 0;
}

static bool has_own_correlations(const cov_model_spec *spec, size_t input) {
  size_t levels = level_count(spec, input), rows[MOST_LEVELS_WITH_OWN + 1] = {0};
  if (levels > MOST_LEVELS_WITH_OWN) return false;
  for (size_t i = 0; i < spec->rows.count; i++) rows[level_at(spec, i, input)]++;
  for (size_t level = 1; level <= levels; level++)
    if (rows[level] < ROWS_FOR_OWN) return false;
  return true;
}

/* A checkpoint identifies its kernel by its text, starting values included, so the rounding of this
 * sum must not change. */
static double sd_of(const double *values, size_t count) {
  long double sum = 0;
  for (size_t i = 0; i < count; i++) sum += values[i];
  return sqrt(gsl_stats_variance_m(values, 1, count, (double)(sum / count)));
}

/* Gives the variance of y within the levels, if their means account for nearly all of it. */
static cov_status variance_within(const cov_model_spec *spec, cov_param *variance,
                                  cov_error *error) {
  size_t n = spec->rows.count;
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  if (spec->transform.kind || !family || !family->gaussian || spec->rows.functionals ||
      !spec->rows.y || n < 2)
    return COV_OK;
  SCRATCH(scratch);
  double *left = arena_copy(&scratch, spec->rows.y, n, sizeof *left);
  for (size_t j = 0; j < spec->inputs; j++) {
    if (!level_count(spec, j)) continue;
    long double *sums = NEW(&scratch, long double, level_count(spec, j) + 1);
    double *counts = NUMBERS(&scratch, level_count(spec, j) + 1);
    if (scratch.failed) break;
    for (size_t i = 0; i < n; i++) {
      sums[level_at(spec, i, j)] += left[i];
      counts[level_at(spec, i, j)]++;
    }
    for (size_t i = 0; i < n; i++)
      left[i] -= (double)(sums[level_at(spec, i, j)] / counts[level_at(spec, i, j)]);
  }
  if (scratch.failed) return OUT_OF_MEMORY(error);
  double within = sd_of(left, n), share = pow(within / sd_of(spec->rows.y, n), 2);
  if (share > ROUNDING_SHARE && share < SLIGHT_SHARE)
    *variance = (cov_param)COV_VALUE(within * within);
  return COV_OK;
}

/* ---- The kernel ---- */

static cov_status need_library(completed_spec *c, cov_error *error) {
  if (c->spec.library) return COV_OK;
  TRY(cov_library_new(&c->bundled, error));
  c->spec.library = c->bundled;
  return COV_OK;
}

static cov_status make(completed_spec *c, const char *type, cov_kernel_spec spec,
                       cov_kernel **kernel, cov_error *error) {
  TRY(need_library(c, error));
  return cov_kernel_new(cov_library_find(c->spec.library, type), &spec, kernel, error);
}

/* The sum starts as null. */
static cov_status add_to(cov_kernel **sum, const cov_kernel *term, cov_error *error) {
  cov_kernel *more = *sum ? NULL : cov_kernel_retain(term);
  if (*sum) TRY(cov_kernel_sum(*sum, term, &more, error));
  cov_kernel_free(*sum);
  *sum = more;
  return COV_OK;
}

static cov_status add_product(cov_kernel **sum, const cov_kernel *a, const cov_kernel *b,
                              cov_error *error) {
  SCOPED(kernel_release) cov_kernel *term = NULL;
  TRY(cov_kernel_product(a, b, &term, error));
  return add_to(sum, term, error);
}

/* Terms stay apart, so that they are still the model's components. */
static cov_status multiply_terms(completed_spec *c, const char *type, cov_kernel_spec spec,
                                 cov_error *error) {
  SCOPED(kernel_release) cov_kernel *factor = NULL;
  SCOPED(kernel_release) cov_kernel *whole = c->kernel;
  c->kernel = NULL;
  TRY(make(c, type, spec, &factor, error));
  for (size_t i = 0; cov_kernel_term(whole, i); i++)
    TRY(add_product(&c->kernel, cov_kernel_term(whole, i), factor, error));
  return COV_OK;
}

/* Multiplies the kernel by a correlation between an input's levels, one for all the terms. To
 * `offsets`, unless null, it adds a constant of each level's own. Without that, levels that differ
 * in their means could do so only by a large variance, a long length and no correlation, and would
 * share nothing of their shape. */
static cov_status add_category(completed_spec *c, size_t input, cov_kernel **offsets,
                               cov_error *error) {
  SCRATCH(scratch);
  const char *name = c->spec.variables[input].name;
  cov_dim dim = {name ? 0 : input, name};
  if (!name) name = arena_format(&scratch, "x%zu", input + 1);
  if (!name) return OUT_OF_MEMORY(error);
  cov_arg args[] = {{"rank", COV_VALUE(has_own_correlations(&c->spec, input))},
                    {"shared", {.name = arena_format(&scratch, "%s.shared", name)}},
                    {"cor", {.name = arena_format(&scratch, "%s.cor", name)}},
                    {"loading", {.name = arena_format(&scratch, "%s.loading", name)}}};
  const char *offset_name = arena_format(&scratch, "%s" OFFSET_ENDING, name);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t count = cov_kernel_term(c->kernel, 1) ? sizeof args / sizeof *args : 1;
  TRY(multiply_terms(c, "category", (cov_kernel_spec){args, count, &dim, 1, name}, error));
  if (!offsets) return COV_OK;
  SCOPED(kernel_release) cov_kernel *offset = NULL;
  cov_arg unrelated = {"shared", COV_FIXED(0)};
  TRY(make(c, "category", (cov_kernel_spec){&unrelated, 1, &dim, 1, offset_name}, &offset, error));
  return add_to(offsets, offset, error);
}

/* Kennedy and O'Hagan's model: each level is rho times the one before, plus a function of its own.
 */
static cov_status add_fidelity(completed_spec *c, size_t input, cov_error *error) {
  SCOPED(kernel_release) cov_kernel *one = c->kernel;
  c->kernel = NULL;
  cov_dim dim = {.name = c->spec.variables[input].name};
  for (size_t level = 1; level <= level_count(&c->spec, input); level++) {
    SCOPED(kernel_release) cov_kernel *factor = NULL;
    cov_arg args[] = {{"from", COV_VALUE((double)level)}, {"rho", {.name = "rho"}}};
    TRY(make(c, "fidelity", (cov_kernel_spec){args, 2, &dim, 1}, &factor, error));
    TRY(add_product(&c->kernel, one, factor, error));
  }
  return COV_OK;
}

static bool is_left_out(const cov_model_spec *spec, const cov_kernel *kernel, size_t input) {
  return level_count(spec, input) &&
         !cov_kernel_sees_text(kernel, input, spec->variables[input].name);
}

/* `output` is past the last input if there is none. */
static cov_status complete_kernel(completed_spec *c, size_t output, size_t texts,
                                  cov_param variance, cov_error *error) {
  const cov_model_spec *spec = &c->spec;
  bool has_numbers = texts == 0 || texts < spec->inputs;
  cov_arg start = {"variance", variance};
  SCOPED(kernel_release) cov_kernel *own = cov_kernel_retain(spec->kernel);
  if (!own && !has_numbers) TRY(make(c, "constant", (cov_kernel_spec){0}, &own, error));
  if (!own)
    TRY(make(c, "matern52", (cov_kernel_spec){&start, variance.has_value, .ard = true}, &own,
             error));
  c->kernel = cov_kernel_retain(own);
  SCOPED(kernel_release) cov_kernel *offsets = NULL;
  for (size_t j = 0; j < spec->inputs; j++)
    if (j != output && is_left_out(spec, own, j))
      TRY(add_category(c, j, has_numbers ? &offsets : NULL, error));
  if (offsets) TRY(add_to(&c->kernel, offsets, error));
  if (output == spec->inputs || !is_left_out(spec, own, output))
    return spec->fidelity
               ? FAIL(error, COV_INVALID, "with fidelity, give the kernel of one level, on x alone")
               : COV_OK;
  if (spec->fidelity) return add_fidelity(c, output, error);
  cov_dim dim = {.name = spec->variables[output].name};
  return multiply_terms(c, "coregion", (cov_kernel_spec){.dims = &dim, .dim_count = 1}, error);
}

/* ---- The whole spec ---- */

static bool is_noise_asked_for(const cov_noise *noise) {
  return noise->use == COV_NOISE_BY_DEFAULT
             ? noise->by || noise->kernel || noise->variance.has_value || noise->variance.formula
             : noise->use == COV_NOISE_PRESENT;
}

static bool is_noise_left_open(const cov_model_spec *spec) {
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  return spec->noise.use == COV_NOISE_BY_DEFAULT && !is_noise_asked_for(&spec->noise) &&
         !spec->rows.errors && !spec->noise.covariance && family && family->has_noise;
}

/* Finds the input whose levels are the outputs, and gives each its own mean and noise. */
static cov_status take_outputs(cov_model_spec *spec, size_t *output, cov_error *error) {
  const char *name = spec->output ? spec->output : spec->mean.by;
  for (*output = 0; *output < spec->inputs; ++*output) {
    const char *own = level_count(spec, *output) ? spec->variables[*output].name : NULL;
    if (name && own && strcmp(own, name) == 0) break;
  }
  if (!spec->output)
    return spec->fidelity
               ? FAIL(error, COV_INVALID,
                      "fidelity needs several outputs, from the cheapest to the costliest")
               : COV_OK;
  if (*output == spec->inputs)
    return FAIL(error, COV_INVALID, "the output '%s' must be an input with levels", name);
  spec->mean.by = name;
  bool has_noise = is_noise_asked_for(&spec->noise) || is_noise_left_open(spec);
  if (has_noise && !spec->noise.by) spec->noise.by = name;
  return COV_OK;
}

static cov_status spec_complete(completed_spec *c, cov_error *error) {
  cov_model_spec *spec = &c->spec;
  /* The model refuses these before it reads a row. */
  if (spec->inputs > COV_MOST_INPUTS || spec->covariates > COV_MOST_INPUTS) return COV_OK;
  cov_param *df = &spec->process.df;
  if (df->fixed && !df->has_value) *df = (cov_param)COV_FIXED(PROCESS_DF);
  if (spec->noise.varies && !spec->noise.kernel) {
    TRY(need_library(c, error));
    TRY(cov_kernel_parse(spec->library, NOISE_KERNEL, &c->noise_kernel, error));
    spec->noise.kernel = c->noise_kernel;
  }
  size_t output, texts = 0;
  TRY(take_outputs(spec, &output, error));
  for (size_t j = 0; j < spec->inputs; j++) texts += level_count(spec, j) > 0;
  cov_param within = {0};
  if (texts && output == spec->inputs) TRY(variance_within(spec, &within, error));
  if (within.has_value && is_noise_left_open(spec) && param_is_plain(&spec->noise.variance))
    spec->noise.variance = (cov_param)COV_VALUE(within.value / SIGNAL_TO_NOISE);
  TRY(complete_kernel(c, output, texts, within, error));
  spec->kernel = c->kernel;
  spec->library = NULL;
  spec->output = NULL;
  spec->fidelity = spec->noise.varies = false;
  return COV_OK;
}

static void completed_spec_release(completed_spec *c) {
  cov_kernel_free(c->kernel);
  cov_kernel_free(c->noise_kernel);
  cov_library_free(c->bundled);
}

cov_status model_new_with_defaults(const cov_model_spec *spec, bool planned, cov_model **model,
                                   cov_error *error) {
  SCOPED(completed_spec_release) completed_spec c = {*spec};
  TRY(spec_complete(&c, error));
  return model_new(&c.spec, planned, model, error);
}

cov_status cov_model_new(const cov_model_spec *spec, cov_model **model, cov_error *error) {
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  if (family && family->zeros == COV_HURDLE)
    return FAIL(error, COV_INVALID, "a hurdle is made by cov_hurdle_new, from the family's `base`");
  return model_new_with_defaults(spec, true, model, error);
}
