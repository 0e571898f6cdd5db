/* Making a model that calibrates an emulator. */
#include "kernel/prior.h"
#include "model/average.h"
#include "model/emulator.h"

#include <covary/calibrate.h>
#include <covary/expression.h>
#include <string.h>

enum {
  STARTS_AN_UNKNOWN = 64,
  PROBES = 256 /* at which the emulator's averaging is measured */
};

typedef struct draft {
  arena memory;
  cov_model_spec spec;
  cov_model *emulator;
  cov_arg *args;
  input_range *ranges; /* in which to look for each unknown */
  cov_kernel *kernel;
  gsl_rng *generator;
} draft;

static void draft_release(draft *d) {
  cov_model_free(d->emulator);
  cov_kernel_free(d->kernel);
  arena_free(&d->memory);
}

static cov_status check(const cov_model_spec *spec, const cov_model *emulator, cov_error *error) {
  bool has_moments = !emulator->composite || emulator->composite->ops->moments;
  if (!has_moments || !model_family(emulator)->has_noise || emulator->spec.mean.emulator)
    return FAIL(error, COV_INVALID,
                "the emulator must be of measured values or curves, and not of classes, counts, "
                "zeros, experts or observations");
  if (model_calls_back(emulator))
    return FAIL(error, COV_INVALID, "the emulator holds a function; write it as a formula instead");
  if (spec->rows.count == 0 || spec->rows.count > COV_MOST_CALIBRATED_ROWS)
    return FAIL(error, COV_INVALID, "calibration takes from 1 to %d observations, not %zu%s",
                COV_MOST_CALIBRATED_ROWS, spec->rows.count,
                spec->rows.count ? "; give some of them, or their averages" : "");
  if (spec->transform.kind || spec->mean.curve.call || spec->mean.param_count)
    return FAIL(error, COV_INVALID,
                "calibration takes the emulator's transform, and no mean function or priors on it");
  return COV_OK;
}

/* A design's outermost runs lie half a stratum inside its bounds, which are round numbers. Other
 * runs may come nearer to zero than that, so the margin stops there. */
static input_range designed_range(const cov_model *emulator, size_t index) {
  input_range runs = emulator_range(emulator, index);
  double width = runs.high - runs.low, margin = width / (2 * (double)model_rows(emulator) - 2);
  if (!(width > 0)) return runs;
  double scale = pow(10, 3 - floor(log10(width)));
  double low = round((runs.low - margin) * scale) / scale;
  double high = round((runs.high + margin) * scale) / scale;
  return (input_range){runs.low >= 0 && low <= 0 ? 0 : low, runs.high <= 0 && high >= 0 ? 0 : high};
}

static cov_status add_unknown(draft *d, size_t index, const char *name, cov_param given,
                              cov_error *error) {
  input_range runs = designed_range(d->emulator, index);
  if (!given.fixed && !given.prior.kind) {
    if (!(runs.low < runs.high))
      return FAIL(error, COV_INVALID, "every run has the same %s, so it cannot be inferred", name);
    if (!given.has_min) given.min = runs.low;
    if (!given.has_max) given.max = runs.high;
    given.has_min = given.has_max = true;
    runs = (input_range){given.min, given.max};
  }
  if (prior_has_ends(given.prior)) runs = (input_range){given.prior.a, given.prior.b};
  if (given.has_min) runs.low = fmax(runs.low, given.min);
  if (given.has_max) runs.high = fmin(runs.high, given.max);
  if (given.has_value || !(runs.low < runs.high)) runs = (input_range){NAN, NAN};
  if (!given.has_value && !given.prior.kind) {
    given.value = (given.min + given.max) / 2;
    given.has_value = !given.fixed;
  }
  if (!given.name) given.name = name;
  d->ranges[d->spec.mean.param_count] = runs;
  d->args[d->spec.mean.param_count++] = (cov_arg){name, given};
  return COV_OK;
}

static cov_status list_unknowns(draft *d, cov_calibration c, cov_error *error) {
  size_t width = model_width(d->emulator), used = 0;
  d->spec.mean.params = d->args = NEW(&d->memory, cov_arg, width);
  d->ranges = NEW(&d->memory, input_range, width);
  for (size_t j = 0; j < width; j++) {
    emulator_name room;
    const char *name = arena_string(&d->memory, emulator_input_name(d->emulator, j, &room));
    if (d->memory.failed) return OUT_OF_MEMORY(error);
    bool is_position = d->emulator->composite && j == width - 1;
    if (emulator_find_column(d->emulator, j, &d->spec) != NO_COLUMN || is_position ||
        d->emulator->spec.variables[j].levels)
      continue;
    const cov_arg *given = NULL;
    for (size_t k = 0; k < c.unknown_count; k++)
      if (c.unknowns[k].name && strcmp(c.unknowns[k].name, name) == 0) given = &c.unknowns[k];
    used += given != NULL;
    TRY(add_unknown(d, j, name, given ? given->param : (cov_param){0}, error));
  }
  if (used < c.unknown_count)
    return FAIL(error, COV_INVALID,
                "each unknown must be a numeric input of the emulator that the observations lack");
  if (d->spec.mean.param_count) return COV_OK;
  return FAIL(error, COV_INVALID, "the observations have every input, so none is unknown");
}

static void draw_unknowns(draft *d, const cov_model *m, double *values) {
  for (size_t k = 0; k < m->spec.mean.param_count; k++) {
    input_range r = d->ranges[k];
    values[k] = isnan(r.low) ? m->mean.values[k] : gsl_ran_flat(d->generator, r.low, r.high);
  }
}

/* Averaging would make each step of the sampler dozens of times slower. So the emulator predicts at
 * its best parameters, with as much more variance as averaging adds to its squared error. */
static cov_status measure_excess(draft *d, const cov_model *m, cov_error *error) {
  size_t width = model_width(d->emulator);
  double *x = NUMBERS(&d->memory, PROBES * width);
  double *values = NUMBERS(&d->memory, m->spec.mean.param_count);
  double moments[4][PROBES], best = 0, averaged = 0;
  if (d->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < PROBES; i++) {
    points row = points_part(&m->problem.x, i * model_rows(m) / PROBES, 1);
    draw_unknowns(d, m, values);
    emulator_points(&m->mean, &row, values, x + i * width);
  }
  cov_query query = {x, PROBES, .latent = true};
  TRY(cov_model_predict(d->emulator, query, (cov_prediction){moments[0], moments[1]}, error));
  TRY(cov_model_set_averaging(d->emulator, false, error));
  TRY(cov_model_predict(d->emulator, query, (cov_prediction){moments[2], moments[3]}, error));
  for (size_t i = 0; i < PROBES; i++) {
    averaged += square(moments[1][i]) + square(moments[0][i] - moments[2][i]);
    best += square(moments[3][i]);
  }
  d->spec.mean.emulator_excess = best > 0 ? fmax(0, averaged / best - 1) : 0;
  return COV_OK;
}

/* A fit moves the mean's parameters only locally, so they start at the best of many trials. */
static cov_status choose_start(draft *d, cov_model *m, cov_error *error) {
  size_t count = m->spec.mean.param_count;
  double *values = NUMBERS(&d->memory, count), most = -INFINITY;
  if (!values) return OUT_OF_MEMORY(error);
  for (size_t trial = 0; trial < STARTS_AN_UNKNOWN * count; trial++) {
    cov_evidence evidence;
    draw_unknowns(d, m, values);
    if (cov_model_set(m, m->mean.slots, values, count, NULL) != COV_OK ||
        cov_model_evidence(m, &evidence, NULL) != COV_OK || !(evidence.value > most))
      continue;
    most = evidence.value;
    for (size_t k = 0; k < count; k++) {
      d->args[k].param.value = values[k];
      d->args[k].param.has_value = true;
    }
  }
  return COV_OK;
}

static cov_status make_kernel(draft *d, const char *text, cov_error *error) {
  cov_library *bundled = NULL;
  if (!d->spec.library) TRY(cov_library_new(&bundled, error));
  cov_status status =
      cov_kernel_parse(bundled ? bundled : d->spec.library, text, &d->kernel, error);
  cov_library_free(bundled);
  return status;
}

static void take_transform(draft *d) {
  cov_transform *own = &d->spec.transform;
  *own = d->emulator->spec.transform;
  if (own->kind == COV_BOX_COX)
    own->power = (cov_param)COV_FIXED(model_transform(d->emulator).power);
}

cov_status cov_calibration_new(const cov_model_spec *spec, cov_calibration calibration,
                               cov_model **model, cov_error *error) {
  TRY(check(spec, calibration.emulator, error));
  SCOPED(draft_release) draft d = {.spec = *spec};
  d.generator = random_new(&d.memory, 0, 0);
  TRY(cov_model_clone(calibration.emulator, &d.emulator, error));
  d.spec.mean.emulator = d.emulator;
  d.spec.solver = "dense";
  take_transform(&d);
  TRY(list_unknowns(&d, calibration, error));
  if (!calibration.discrepancy) TRY(make_kernel(&d, "constant{variance = fixed(0)}", error));
  /* The first model has the defaults filled in, and serves to try starting values. */
  SCOPED(model_release) cov_model *first = NULL;
  if (d.kernel) d.spec.kernel = NULL;
  TRY(cov_model_new(&d.spec, &first, error));
  TRY(measure_excess(&d, first, error));
  TRY(choose_start(&d, first, error));
  cov_model_spec settled = first->spec;
  settled.rows = spec->rows;
  settled.mean.params = d.args;
  settled.mean.emulator_excess = d.spec.mean.emulator_excess;
  settled.noise.variance = spec->noise.variance;
  if (d.kernel) settled.kernel = d.kernel;
  return model_new(&settled, true, model, error);
}
