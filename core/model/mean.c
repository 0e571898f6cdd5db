#include "model/mean.h"

#include "kernel/derived.h"
#include "model/emulator.h"
#include "model/functionals.h"

#include <covary/spelling.h>
#include <float.h>
#include <string.h>

enum { MOST_FEATURES = 2000, MOST_ARGUMENTS = 256 };

cov_status find_column(const cov_model_spec *spec, const char *name, const char *wanted_by,
                       size_t *index, cov_error *error) {
  for (*index = 0; name && *index < spec->inputs + spec->covariates; ++*index)
    if (spec->variables[*index].name && strcmp(spec->variables[*index].name, name) == 0)
      return COV_OK;
  return FAIL(error, COV_INVALID, "%s needs the column '%s', which the model does not have",
              wanted_by, name ? name : "");
}

/* ---- Binding ---- */

static cov_status add_feature(mean *m, const char *name, size_t first, size_t second, size_t level,
                              size_t only, cov_error *error) {
  size_t copies = m->outputs && !only ? m->outputs->level_count : 1;
  if (m->feature_count + copies > MOST_FEATURES)
    return FAIL(error, COV_INVALID, "the mean can have at most %d coefficients", MOST_FEATURES);
  for (size_t k = 0; m->features && k < copies; k++)
    m->features[m->feature_count + k] =
        (feature){name, {first, second}, level, m->outputs ? larger(only, k + 1) : 0};
  m->feature_count += copies;
  return COV_OK;
}

static cov_status find_outputs(mean *m, const cov_model_spec *spec, cov_error *error) {
  const char *only = spec->mean.only;
  if (only && !spec->mean.by)
    return FAIL(error, COV_INVALID, "the mean names the output '%s', but there is only one", only);
  if (!spec->mean.by) return COV_OK;
  TRY(find_column(spec, spec->mean.by, "the mean", &m->output_column, error));
  m->outputs = &spec->variables[m->output_column];
  if (!m->outputs->levels || m->output_column >= spec->inputs)
    return FAIL(error, COV_INVALID, "the outputs need an input with levels, and '%s' is none",
                spec->mean.by);
  if (!only) return COV_OK;
  if (!spec->mean.term_count && !spec->mean.curve.call)
    return FAIL(error, COV_INVALID,
                "the mean names the output '%s', but has no terms or function to give it", only);
  for (m->only = 1; m->only <= m->outputs->level_count; m->only++)
    if (strcmp(m->outputs->levels[m->only - 1], only) == 0) return COV_OK;
  return FAIL(error, COV_INVALID, "the mean names '%.100s', which is no output; %s", only,
              cov_spelling_hint(only, m->outputs->levels, m->outputs->level_count).text);
}

static const char *input_name(const cov_model_spec *spec, size_t i, arena *memory) {
  static const char *const axes[GLOBE_AXES] = {"sphere.x", "sphere.y", "sphere.z"};
  if (i >= spec->inputs) return axes[i - spec->inputs - spec->covariates];
  const char *name = spec->variables[i].name;
  if (!name)
    name = spec->inputs == 1 + !!spec->mean.by ? "x" : arena_format(memory, "x[%zu]", i + 1);
  return name ? name : "";
}

/* On the sphere a trend is in the axes of space, as longitude would jump at the date line. */
static size_t list_trend_columns(const mean *m, const cov_model_spec *spec, size_t *columns) {
  size_t count = 0;
  for (size_t i = 0; m->globe.present && i < GLOBE_AXES; i++)
    columns[count++] = spec->inputs + spec->covariates + i;
  for (size_t i = 0; i < spec->inputs; i++)
    if (!globe_has(m->globe, i) && !spec->variables[i].levels) columns[count++] = i;
  return count;
}

static cov_status add_trend(mean *m, const cov_model_spec *spec, arena *memory, cov_error *error) {
  cov_trend trend = spec->mean.trend;
  if (trend == COV_NO_TREND && spec->mean.term_count == 0) return COV_OK;
  TRY(add_feature(m, "constant", NO_COLUMN, NO_COLUMN, 0, 0, error));
  if (m->has_cuts && --m->feature_count && m->features)
    memmove(m->features, m->features + 1, m->feature_count * sizeof *m->features);
  size_t columns[COV_MOST_INPUTS + 1], count = list_trend_columns(m, spec, columns);
  for (size_t i = 0; (trend == COV_LINEAR || trend == COV_QUADRATIC) && i < count; i++)
    TRY(add_feature(m, input_name(spec, columns[i], memory), columns[i], NO_COLUMN, 0, 0, error));
  for (size_t i = 0; trend == COV_QUADRATIC && i < count; i++)
    for (size_t j = i; j < count; j++) {
      /* The three squares add up to a constant. */
      if (m->globe.present && i == j && i == GLOBE_AXES - 1) continue;
      const char *a = input_name(spec, columns[i], memory),
                 *b = input_name(spec, columns[j], memory);
      const char *name = arena_format(memory, "%s%s%s", a, i == j ? "^" : "*", i == j ? "2" : b);
      TRY(add_feature(m, name, columns[i], columns[j], 0, 0, error));
    }
  return COV_OK;
}

/* The constant stands for the first level, and each other level has its offset from that. */
static cov_status add_features(mean *m, const cov_model_spec *spec, arena *memory,
                               cov_error *error) {
  m->feature_count = 0;
  TRY(add_trend(m, spec, memory, error));
  for (size_t t = 0, next = m->known + 1; t < spec->mean.term_count; t++) {
    const cov_term *term = &spec->mean.terms[t];
    if (term->formula) {
      TRY(add_feature(m, cov_formula_text(term->formula), next++, NO_COLUMN, 0, m->only, error));
      continue;
    }
    size_t c;
    TRY(find_column(spec, term->column, "the mean", &c, error));
    const cov_variable *variable = &spec->variables[c];
    if (!variable->levels) TRY(add_feature(m, variable->name, c, NO_COLUMN, 0, m->only, error));
    for (size_t level = 2; variable->levels && level <= variable->level_count; level++) {
      const char *name =
          arena_format(memory, "%s[%s]", variable->name, variable->levels[level - 1]);
      TRY(add_feature(m, name, c, NO_COLUMN, level, m->only, error));
    }
  }
  return COV_OK;
}

static cov_status bind_formula(formula_column *bound, const cov_model_spec *spec, arena *memory,
                               cov_error *error) {
  const char *text = cov_formula_text(bound->formula);
  while (cov_formula_variable(bound->formula, bound->argument_count)) bound->argument_count++;
  if (bound->argument_count > MOST_ARGUMENTS)
    return FAIL(error, COV_INVALID, "a term can use at most %d columns", MOST_ARGUMENTS);
  bound->arguments = NEW(memory, size_t, bound->argument_count);
  if (!bound->arguments) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < bound->argument_count; i++) {
    const char *name = cov_formula_variable(bound->formula, i);
    TRY(find_column(spec, name, text, &bound->arguments[i], error));
    if (spec->variables[bound->arguments[i]].levels)
      return FAIL(error, COV_INVALID,
                  "the term %s needs numbers, but '%s' is text; as a term of its own, it gives an "
                  "offset for each level",
                  text, name);
  }
  return COV_OK;
}

static cov_status bind_curve(mean *m, params *table, cov_error *error) {
  static const cov_param_def any_number = {.min = -INFINITY, .max = INFINITY};
  if (curve_param_count(m->spec) && !mean_has_curve(m->spec))
    return FAIL(error, COV_INVALID, "the mean has parameters but no function");
  for (size_t i = 0; i < m->spec->param_count; i++) {
    const cov_arg *arg = &m->spec->params[i];
    bool needs_value = i < curve_param_count(m->spec) && !arg->param.prior.kind;
    cov_param given = needs_value ? arg->param : coefficient_start(arg->param);
    if (!arg->name || arg->list || !(given.has_value || given.formula))
      return FAIL(error, COV_INVALID,
                  "the mean's parameter '%s' needs one starting value, or a prior",
                  arg->name ? arg->name : "");
    const char *name = arg->param.name;
    if (!name) name = arena_format(table->memory, "mean.%s", arg->name);
    if (name && !given.name && params_find(table, name) < table->count &&
        i >= curve_param_count(m->spec))
      return FAIL(error, COV_INVALID, "the curve and a coefficient are both called %s", name);
    TRY(params_add(table, name, &given, &any_number, &m->slots[i], error));
    m->values[i] = given.formula ? derived_value(table, m->slots[i], table->values) : given.value;
  }
  return COV_OK;
}

cov_status mean_bind(mean *m, const cov_model_spec *spec, const covariance *kernel, params *table,
                     cov_error *error) {
  arena *memory = table->memory;
  if (spec->mean.trend > COV_NO_TREND) return FAIL(error, COV_INVALID, "unknown kind of trend");
  if (!isfinite(spec->mean.value))
    return FAIL(error, COV_INVALID, "the mean is %s", not_finite_name(spec->mean.value));
  *m = (mean){.spec = &spec->mean,
              .inputs = spec->inputs,
              .globe = kernel->globe,
              .has_cuts = cov_family_traits_of(spec->likelihood.family)->ordered,
              .known = kernel->columns,
              .end = kernel->columns + 1,
              .formulas = NEW(memory, formula_column, spec->mean.term_count),
              .slots = NEW(memory, size_t, spec->mean.param_count),
              .values = NUMBERS(memory, spec->mean.param_count)};
  TRY(find_outputs(m, spec, error));
  SCRATCH(counting);
  TRY(add_features(m, spec, &counting, error));
  m->features = NEW(memory, feature, m->feature_count + m->has_cuts);
  m->kept = NEW(memory, size_t, m->feature_count);
  m->centres = NUMBERS(memory, m->end + spec->mean.term_count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(add_features(m, spec, memory, error));
  for (feature *f = m->features; m->outputs && f < m->features + m->feature_count; f++)
    f->name = arena_format(memory, "%s[%s]", f->name, m->outputs->levels[f->output - 1]);
  for (size_t t = 0; t < spec->mean.term_count; t++) {
    if (!spec->mean.terms[t].formula) continue;
    formula_column *bound = &m->formulas[m->end++ - m->known - 1];
    bound->formula = spec->mean.terms[t].formula;
    TRY(bind_formula(bound, spec, memory, error));
  }
  TRY(mean_take_coefficients(m, memory, error));
  if (spec->mean.emulator) TRY(emulator_bind(m, spec, memory, error));
  return bind_curve(m, table, error);
}

/* ---- The mean's own columns ---- */

cov_status mean_known(const mean *m, const points *set, size_t first, const double *values,
                      double *out, cov_error *error) {
  cov_function curve = m->spec->curve;
  double x[COV_MOST_INPUTS], results[COV_MOST_INPUTS];
  for (size_t row = first; row < set->count; row++) {
    if (!cov_functional_is_value(functional_at(set, row))) {
      TRY(mean_known_functional(m, set, row, values, &out[row], error));
      continue;
    }
    out[row] = m->spec->value;
    if (!curve.call || !mean_reaches(m, set, row)) continue;
    size_t count = 1;
    for (size_t i = 0; i < m->inputs; i++) x[i] = column(set, i)[row];
    TRY(curve.call(curve.context, x, m->inputs, values, results, &count, error));
    if (count != 1) return FAIL(error, COV_INVALID, "the mean function must give one number");
    out[row] += results[0];
  }
  mean_add_coefficients(m, set, first, values, out);
  return m->spec->emulator ? emulator_add_mean(m, set, first, values, out, error) : COV_OK;
}

cov_status mean_load(const mean *m, points *set, incoming rows, cov_error *error) {
  size_t first = set->count - rows.rows;
  /* The known part comes last, since it may hold a formula's term. */
  for (size_t next = m->known + 1; next <= m->end; next++) {
    size_t c = next < m->end ? next : m->known;
    if (c == m->known) TRY(mean_known(m, set, first, m->values, column(set, c), error));
    const char *name = "the mean function";
    double *out = column(set, c) + first;
    if (c > m->known) {
      const formula_column *term = &m->formulas[c - m->known - 1];
      const double *arguments[MOST_ARGUMENTS];
      for (size_t i = 0; i < term->argument_count; i++)
        arguments[i] = column(set, term->arguments[i]) + first;
      cov_formula_evaluate(term->formula, arguments, rows.rows, out);
      if (set->functionals) TRY(mean_term_functionals(m, term, set, first, out, error));
      name = cov_formula_text(term->formula);
    }
    size_t bad = first_not_finite(out, rows.rows);
    if (bad < rows.rows)
      return FAIL(error, COV_INVALID, "%s is %s in row %zu", name, not_finite_name(out[bad]),
                  incoming_number(rows, bad));
  }
  return COV_OK;
}

/* ---- Features ---- */

void mean_evaluate_feature(const mean *m, const feature *f, const points *set, double *out) {
  size_t count = set->count;
  EACH (i, count) out[i] = 1;
  for (size_t k = 0; k < 2 && f->factors[k] != NO_COLUMN; k++) {
    const double *x = column(set, f->factors[k]), centre = m->centres[f->factors[k]];
    if (f->level)
      EACH (i, count) out[i] = x[i] == (double)f->level;
    else
      EACH (i, count) out[i] *= x[i] - centre;
  }
  if (set->functionals) mean_feature_functionals(m, f, set, out);
  if (!f->output) return;
  const double *outputs = column(set, m->output_column);
  EACH (i, count) out[i] = outputs[i] == (double)f->output ? out[i] : 0;
}

void mean_feature(const mean *m, size_t k, const points *set, double *out) {
  mean_evaluate_feature(m, &m->features[m->kept[k]], set, out);
}

/* Summed from the first value, so that a constant column is centred to exact zeros. */
static double centre_of(const double *x, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += x[i] - x[0];
  return count ? x[0] + sum / (double)count : 0;
}

/* The length of the change that rounding its columns makes to a centred feature. */
static double rounding_of(const mean *m, const feature *f, const points *x) {
  double sum = 0;
  for (size_t k = 0; !f->level && k < 2 && f->factors[k] != NO_COLUMN; k++) {
    size_t other = f->factors[1 - k];
    double squares = other == NO_COLUMN ? (double)x->count : 0;
    for (size_t i = 0; other != NO_COLUMN && i < x->count; i++)
      squares += square(column(x, other)[i] - m->centres[other]);
    sum += fabs(m->centres[f->factors[k]]) * sqrt(squares);
  }
  return 4 * DBL_EPSILON * sum;
}

void mean_choose_features(mean *m, const points *x, vectors work) {
  const double indistinct = 1e-9;
  size_t n = x->count;
  m->rank = 0;
  m->log_volume = 0;
  for (size_t k = 0; k < m->feature_count; k++) {
    const feature *f = &m->features[k];
    /* Only a constant can take up the shift. */
    if (f->factors[0] != NO_COLUMN && f->factors[1] == NO_COLUMN && !m->has_cuts &&
        !m->is_uncentred)
      m->centres[f->factors[0]] = centre_of(column(x, f->factors[0]), n);
    double *h = vector_at(work, m->rank);
    mean_evaluate_feature(m, f, x, h);
    double whole = sqrt(dot(h, h, n)), left = orthogonalise(h, some_of(work, 0, m->rank), n, NULL);
    if (!(left > indistinct * whole + rounding_of(m, f, x))) continue;
    EACH (i, n) h[i] /= left;
    m->log_volume += log(left);
    m->kept[m->rank++] = k;
  }
}

double mean_uncentre(const mean *m, const feature *from, const feature *to) {
  if (from == to || from->output != to->output) return from == to;
  size_t a = from->factors[0], b = from->factors[1], wanted = to->factors[0];
  if (from->level || to->level || a == NO_COLUMN || to->factors[1] != NO_COLUMN) return 0;
  if (b == NO_COLUMN) return wanted == NO_COLUMN ? -m->centres[a] : 0;
  if (wanted == NO_COLUMN) return m->centres[a] * m->centres[b];
  return -(wanted == a ? m->centres[b] : 0) - (wanted == b ? m->centres[a] : 0);
}
