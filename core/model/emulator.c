#include "model/emulator.h"

#include "model/functionals.h"

#include <covary/system.h>

#include <stdio.h>
#include <string.h>

/* ---- Binding ---- */

static bool is_output(const cov_model_spec *spec, size_t column) {
  const char *name = spec->variables ? spec->variables[column].name : NULL;
  const char *output = spec->output ? spec->output : spec->mean.by;
  return name && output && strcmp(name, output) == 0;
}

const char *emulator_input_name(const cov_model *emulator, size_t index, emulator_name *room) {
  const cov_model_spec *spec = &emulator->spec;
  if (spec->variables[index].name) return spec->variables[index].name;
  if (spec->inputs == 1 + !!spec->mean.by) return "x";
  snprintf(room->text, sizeof room->text, "x%zu", index + 1);
  return room->text;
}

size_t emulator_find_column(const cov_model *emulator, size_t index, const cov_model_spec *spec) {
  emulator_name room;
  const char *name = emulator_input_name(emulator, index, &room);
  for (size_t c = 0; spec->variables && c < spec->inputs + spec->covariates; c++) {
    const char *own = spec->variables[c].name;
    if (own && strcmp(own, name) == 0) return c;
    if (is_output(&emulator->spec, index) && is_output(spec, c)) return c;
  }
  return NO_COLUMN;
}

static cov_status match_levels(const cov_variable *from, const cov_variable *to, double *numbers,
                               cov_error *error) {
  for (size_t k = 0; k < from->level_count; k++) {
    for (size_t j = 0; j < to->level_count; j++)
      if (strcmp(from->levels[k], to->levels[j]) == 0) numbers[k] = (double)j + 1;
    if (numbers[k] == 0)
      return FAIL(error, COV_INVALID, "the emulator's %s has no level '%s'", to->name,
                  from->levels[k]);
  }
  return COV_OK;
}

cov_status emulator_bind(mean *m, const cov_model_spec *spec, arena *memory, cov_error *error) {
  const cov_model *emulator = spec->mean.emulator;
  m->emulated = NEW(memory, emulator_input, model_width(emulator));
  if (!m->emulated) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < model_width(emulator); j++) {
    emulator_name room;
    const char *name = emulator_input_name(emulator, j, &room);
    const cov_variable *own = &emulator->spec.variables[j];
    emulator_input *input = &m->emulated[j];
    input->column = emulator_find_column(emulator, j, spec);
    if (input->column == NO_COLUMN) {
      const cov_arg *args = spec->mean.params;
      size_t count = curve_param_count(&spec->mean);
      while (input->param < count && strcmp(args[input->param].name, name) != 0) input->param++;
      if (input->param < count && !own->levels) continue;
      return FAIL(error, COV_INVALID, "the observations need the emulator's input '%s'", name);
    }
    const cov_variable *given = &spec->variables[input->column];
    if (!given->levels != !own->levels)
      return FAIL(error, COV_INVALID,
                  "the emulator's input '%s' has %s, and so must the observations'", name,
                  own->levels ? "levels" : "numbers");
    if (!given->levels) continue;
    input->levels = NUMBERS(memory, given->level_count);
    TRY(input->levels ? match_levels(given, own, input->levels, error) : OUT_OF_MEMORY(error));
  }
  return COV_OK;
}

/* ---- Its mean and covariance ---- */

void emulator_points(const mean *m, const points *set, const double *values, double *x) {
  size_t width = model_width(m->spec->emulator);
  for (size_t i = 0; i < set->count; i++)
    for (const emulator_input *input = m->emulated; input < m->emulated + width; input++) {
      double value =
          input->column == NO_COLUMN ? values[input->param] : column(set, input->column)[i];
      *x++ = input->levels ? input->levels[(size_t)value - 1] : value;
    }
}

/* At the points of one set, and then of another if that is not null. */
static cov_status emulate(const mean *m, const points *set, const points *more,
                          const double *values, cov_prediction out, cov_error *error) {
  if (set->functionals)
    return FAIL(error, COV_INVALID, "a calibrated model has no slopes or integrals");
  size_t width = model_width(m->spec->emulator), count = set->count + (more ? more->count : 0);
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, count * width);
  if (!x) return OUT_OF_MEMORY(error);
  emulator_points(m, set, values, x);
  if (more) emulator_points(m, more, values, x + set->count * width);
  cov_query query = {x, count, .latent = true, .no_average = true};
  TRY(cov_model_predict(m->spec->emulator, query, out, error));
  if (out.cov)
    EACH (i, count * count) out.cov[i] *= 1 + m->spec->emulator_excess;
  return COV_OK;
}

cov_status emulator_add_mean(const mean *m, const points *set, size_t first, const double *values,
                             double *out, cov_error *error) {
  points some = points_part(set, first, set->count - first);
  SCRATCH(scratch);
  double *found = NUMBERS(&scratch, some.count);
  if (!found) return OUT_OF_MEMORY(error);
  TRY(emulate(m, &some, NULL, values, (cov_prediction){found}, error));
  add_scaled(out + first, 1, found, some.count);
  return COV_OK;
}

cov_status emulator_covariance(const cov_model *m, const double *values, double *cov,
                               cov_error *error) {
  return emulate(&m->mean, &m->problem.x, NULL, values, (cov_prediction){.cov = cov}, error);
}

/* ---- The gradient ---- */

/* U U' - A^-1, by whose products with a change of A the evidence changes. */
static cov_status find_sensitivity(cov_model *m, double scale, bool restricted, vectors q,
                                   cov_error *error) {
  size_t n = model_rows(m);
  solver *s = solver_of(m);
  for (size_t i = 0; i < n; i++) vector_at(q, i)[i] = -1;
  TRY(s->ops->whiten(s, q, NULL, error));
  s->ops->whiten_transposed(s, q);
  for (size_t k = 0; k < (restricted ? m->posterior.weights.count : 1); k++) {
    const double *u = vector_at(m->posterior.weights, k);
    for (size_t i = 0; i < n; i++) add_scaled(vector_at(q, i), k ? u[i] : u[i] / scale, u, n);
  }
  return COV_OK;
}

/* A posterior covariance is a small difference of large numbers, so the step is a long one. */
cov_status emulator_add_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                                 cov_error *error) {
  const double share_of_range = 2e-4;
  const cov_model *emulator = m->spec.mean.emulator;
  size_t n = model_rows(m);
  SCRATCH(scratch);
  vectors q = {NULL, n, padded(n)};
  double *values = arena_copy(&scratch, m->mean.values, m->spec.mean.param_count, sizeof *values);
  cov_prediction there = {0};
  for (size_t j = 0; j < model_width(emulator); j++) {
    size_t k = m->mean.emulated[j].param;
    if (m->mean.emulated[j].column != NO_COLUMN || m->params.list[m->mean.slots[k]].spec.fixed)
      continue;
    if (!q.data) {
      q.data = NUMBERS(&scratch, n * q.stride);
      there = (cov_prediction){NUMBERS(&scratch, n), .cov = NUMBERS(&scratch, n * n)};
      if (scratch.failed) return OUT_OF_MEMORY(error);
      TRY(find_sensitivity(m, scale, restricted, q, error));
    }
    input_range runs = emulator_range(emulator, j);
    double step = share_of_range * (runs.high - runs.low);
    for (int side = -1; step > 0 && side <= 1; side += 2) {
      values[k] = m->mean.values[k] + side * step;
      TRY(emulate(&m->mean, &m->problem.x, NULL, values, there, error));
      double change = dot(m->posterior.weights.data, there.mean, n) / scale;
      for (size_t i = 0; i < n; i++) change += dot(vector_at(q, i), there.cov + i * n, n) / 2;
      gradient[m->mean.slots[k]] += side * change / (2 * step);
    }
    values[k] = m->mean.values[k];
  }
  return COV_OK;
}

input_range emulator_range(const cov_model *emulator, size_t index) {
  input_range found = {INFINITY, -INFINITY};
  const double *x = column(&emulator->problem.x, index);
  for (size_t i = 0; i < model_rows(emulator); i++)
    found = (input_range){fmin(found.low, x[i]), fmax(found.high, x[i])};
  return found;
}

/* ---- Prediction ---- */

cov_status emulator_cross(const cov_model *m, const cross_request *r, double *variances,
                          cov_error *error) {
  enum { FEWEST_AT_ONCE = 64 };
  size_t n = model_rows(m), count = r->at->count, stride = m->posterior.weights.stride;
  size_t at_once = r->posterior.data ? count : smaller(count, padded(larger(FEWEST_AT_ONCE, n)));
  TRY(cov_check_memory(24 * square((double)(at_once + n)), "predicting at so many points", error));
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, at_once * stride);
  double *cov = NUMBERS(&scratch, (at_once + n) * (at_once + n));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < count; first += at_once) {
    points at = points_part(r->at, first, smaller(at_once, count - first));
    vectors c = {work, at.count, stride};
    TRY(emulate(&m->mean, &at, &m->problem.x, m->mean.values, (cov_prediction){.cov = cov}, error));
    fill_cross(r->workers, r->terms, &at, &m->problem.x, (matrix_view){c.data, c.stride});
    for (size_t i = 0; i < at.count; i++) {
      const double *row = cov + i * (at.count + n);
      variances[first + i] = row[i];
      add_scaled(vector_at(c, i), 1, row + at.count, n);
      if (r->posterior.data) add_scaled(r->posterior.data + i * r->posterior.stride, 1, row, i + 1);
    }
    TRY(model_cross_given(m, r, first, c, error));
  }
  return COV_OK;
}
