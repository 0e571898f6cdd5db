#include "kernel/nonstationary.h"

#include "base/number.h"
#include "formula/token.h"
#include "kernel/knots.h"
#include "kernel/mapping.h"
#include "kernel/substitute.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

enum { KNOTS_ON_A_LINE = 6, KNOTS_ON_A_SURFACE = 12, MOST_SURFACE_INPUTS = 4 };
static const double BUMP_WIDTH = 0.75; /* the sd of a bump, in distances between knots */
/* The sds of the priors: one sd of a term, or one bump, may well change the local sd or length by a
 * factor of 1.6. */
static const double LOG_VARIANCE_SD = 1, LOG_LENGTH_SD = 0.5;
static const double RESOLUTION = 1e-3; /* of the numbers in a formula, against their spread */

typedef struct settler {
  arena memory;
  cov_points rows;
  size_t width;
  globe globe;
  size_t seen[2]; /* the variances and the lengths so far that have no name */
  cov_error *error;
  /* The formula that is being written. */
  const char *prefix, *sum;
  cov_param *sources;
  size_t source_count;
  double prior_sd;
} settler;

static void settler_release(settler *s) { arena_free(&s->memory); }

/* Writing goes on after memory has run out, and is checked at the end. */
static const char *or_empty(const char *text) { return text ? text : ""; }
#define TEXT(s, ...) or_empty(arena_format(&(s)->memory, __VA_ARGS__))

/* A number with no more digits than matter beside `spread`, in brackets if it is negative. */
static const char *shown(settler *s, double value, double spread) {
  double digits = -floor(log10(RESOLUTION * spread)), power = pow(10, fabs(digits));
  value = digits > 0 ? round(value * power) / power : round(value / power) * power;
  return TEXT(s, signbit(value) ? "(%s)" : "%s", number_exact(value).text);
}

static cov_status find_input(settler *s, const char *name, size_t *index) {
  return mapping_find_input(s->rows.variables, s->rows.inputs, s->width, name, "nonstationary",
                            index, s->error);
}

static cov_status evaluate(settler *s, const char *text, double *out) {
  SCRATCH(scratch);
  size_t n = s->rows.rows, count;
  const char **names;
  TRY(formula_list_variables(text, &scratch, &names, &count, s->error));
  double **columns = NEW(&scratch, double *, count), *all = NUMBERS(&scratch, count * n);
  if (scratch.failed) return OUT_OF_MEMORY(s->error);
  for (size_t k = 0; k < count; k++) {
    size_t index;
    TRY(find_input(s, names[k], &index));
    columns[k] = all + k * n;
    for (size_t i = 0; i < n; i++) columns[k][i] = s->rows.x[i * s->width + index];
  }
  cov_formula *formula;
  TRY(cov_formula_parse(text, NULL, 0, NULL, &formula, s->error));
  cov_formula_evaluate(formula, (const double *const *)columns, n, out);
  cov_formula_free(formula);
  size_t bad = first_not_finite(out, n);
  if (bad == n) return COV_OK;
  return FAIL(s->error, COV_INVALID, "nonstationary: %.80s is %s in row %zu", text,
              not_finite_name(out[bad]), bad + 1);
}

static cov_status measure(settler *s, const char *text, double *values, double *sd) {
  TRY(evaluate(s, text, values));
  *sd = gsl_stats_sd(values, 1, s->rows.rows);
  if (*sd > 0 && isfinite(*sd)) return COV_OK;
  return FAIL(s->error, COV_INVALID, "nonstationary: %.80s is the same in every row", text);
}

static void add_coefficient(settler *s, const char *name, const char *term) {
  name = TEXT(s, "%s[%s]", s->prefix, name);
  s->sources[s->source_count] =
      (cov_param){.has_value = true, .prior = {COV_NORMAL, 0, s->prior_sd}, .name = name};
  s->sum = TEXT(s, "%s%s%s * (%s)", s->sum, s->source_count++ ? " + " : "",
                or_empty(name_in_formula(name, &s->memory)), term);
}

/* Beyond its range in the rows a term is held, since an exponential would soon run away. */
static cov_status add_term(settler *s, const char *text) {
  size_t n = s->rows.rows;
  double *values = NUMBERS(&s->memory, n), sd, low, high;
  if (!values) return OUT_OF_MEMORY(s->error);
  TRY(measure(s, text, values, &sd));
  gsl_stats_minmax(&low, &high, values, 1, n);
  add_coefficient(s, text,
                  TEXT(s, "(min(max(%s, %s), %s) - %s) / %s", text, shown(s, low, sd),
                       shown(s, high, sd), shown(s, gsl_stats_mean(values, 1, n), sd),
                       shown(s, sd, sd)));
  return COV_OK;
}

/* ---- Smooth surfaces ---- */

static const char *input_text(settler *s, size_t index) {
  const cov_variable *variables = s->rows.variables;
  if (variables && variables[index].name)
    return or_empty(name_in_formula(variables[index].name, &s->memory));
  size_t place = 1;
  for (size_t i = 0; i < index; i++) place += !(variables && variables[i].levels);
  return TEXT(s, "x[%zu]", place);
}

static const cov_kernel *first_profile(const cov_kernel *kernel) {
  if (kernel->kind == COV_KERNEL_LEAF) return kernel->def->form == COV_PROFILE ? kernel : NULL;
  for (size_t i = 0; kernel->kind != COV_KERNEL_WARP && i < kernel->part_count; i++) {
    const cov_kernel *found = first_profile(kernel->parts[i]);
    if (found) return found;
  }
  return NULL;
}

/* Marks the inputs of smooth(a, b), or of a bare smooth, those of the kernel of distance. */
static cov_status choose_inputs(settler *s, const cov_kernel *kernel, const char *text,
                                bool *chosen) {
  const char **names;
  size_t count = 0, index;
  const char *list = strchr(text, '(');
  if (list)
    TRY(formula_list_variables(TEXT(s, "min(0, %s", list + 1), &s->memory, &names, &count,
                               s->error));
  for (size_t k = 0; k < count; k++) {
    TRY(find_input(s, names[k], &index));
    chosen[index] = true;
  }
  if (list) return COV_OK;
  const cov_kernel *profile = first_profile(kernel);
  const cov_dim *dims = profile ? profile->spec.dims : NULL;
  for (size_t i = 0; !dims && i < s->rows.inputs; i++)
    chosen[i] = !(s->rows.variables && s->rows.variables[i].levels);
  for (size_t k = 0; dims && k < profile->spec.dim_count; k++) {
    index = dims[k].index;
    if (dims[k].name) TRY(find_input(s, dims[k].name, &index));
    if (index < s->width) chosen[index] = true;
  }
  return COV_OK;
}

/* A surface's coordinates, each of which is a formula over its unit. */
typedef struct surface {
  const char *texts[MOST_SURFACE_INPUTS + 1];
  double units[MOST_SURFACE_INPUTS + 1];
  vectors x;
} surface;

static cov_status add_coordinate(settler *s, surface *f, const char *text, bool is_scaled) {
  size_t c = f->x.count++;
  f->texts[c] = text;
  if (is_scaled) return measure(s, text, vector_at(f->x, c), &f->units[c]);
  TRY(evaluate(s, text, vector_at(f->x, c)));
  f->units[c] = gsl_stats_sd(vector_at(f->x, c), 1, s->rows.rows);
  return COV_OK;
}

/* The three axes of space share one unit, which gives them the spread of two inputs. */
static cov_status add_globe(settler *s, surface *f) {
  const char *lon = input_text(s, s->globe.lon), *lat = input_text(s, s->globe.lat);
  TRY(add_coordinate(s, f, TEXT(s, "cos(rad(%s)) * cos(rad(%s))", lat, lon), false));
  TRY(add_coordinate(s, f, TEXT(s, "cos(rad(%s)) * sin(rad(%s))", lat, lon), false));
  TRY(add_coordinate(s, f, TEXT(s, "sin(rad(%s))", lat), false));
  double unit = sqrt(dot(f->units, f->units, GLOBE_AXES) / 2);
  for (size_t c = 0; c < GLOBE_AXES; c++) f->units[c] = unit;
  if (unit > 0) return COV_OK;
  return FAIL(s->error, COV_INVALID, "nonstationary: every row is at the same place");
}

static cov_status find_coordinates(settler *s, const cov_kernel *kernel, const char *text,
                                   surface *f) {
  size_t n = s->rows.rows, count = 0;
  bool *chosen = NEW(&s->memory, bool, s->width);
  f->x = (vectors){NUMBERS(&s->memory, (MOST_SURFACE_INPUTS + 1) * n), 0, n};
  if (s->memory.failed) return OUT_OF_MEMORY(s->error);
  TRY(choose_inputs(s, kernel, text, chosen));
  for (size_t i = 0; i < s->width; i++) count += chosen[i];
  if (count == 0 || count > MOST_SURFACE_INPUTS)
    return FAIL(s->error, COV_INVALID,
                "nonstationary: a smooth surface takes from 1 to %d inputs, not %zu; name them, as "
                "in \"smooth(east, north)\"",
                MOST_SURFACE_INPUTS, count);
  if (s->globe.present && chosen[s->globe.lon] && chosen[s->globe.lat]) {
    TRY(add_globe(s, f));
    chosen[s->globe.lon] = chosen[s->globe.lat] = false;
  }
  for (size_t i = 0; i < s->width; i++)
    if (chosen[i]) TRY(add_coordinate(s, f, input_text(s, i), true));
  for (size_t c = 0; c < f->x.count; c++)
    for (size_t i = 0; i < n; i++) vector_at(f->x, c)[i] /= f->units[c];
  return COV_OK;
}

/* A Gaussian bump at each knot, less its mean, so that the kernel's own value stays the typical
 * one. */
static cov_status add_surface(settler *s, const cov_kernel *kernel, const char *text,
                              size_t count) {
  surface f;
  TRY(find_coordinates(s, kernel, text, &f));
  size_t dims = f.x.count, n = s->rows.rows;
  if (count == 0) count = dims == 1 ? KNOTS_ON_A_LINE : KNOTS_ON_A_SURFACE;
  double *knots = NUMBERS(&s->memory, count * dims), *values = NUMBERS(&s->memory, n), spacing;
  if (s->memory.failed || !place_knots(f.x, n, knots, &count, &spacing))
    return OUT_OF_MEMORY(s->error);
  for (size_t k = 0; k < count; k++) {
    const char *exponent = "";
    for (size_t c = 0; c < dims; c++) {
      double width = M_SQRT2 * BUMP_WIDTH * spacing * f.units[c];
      exponent = TEXT(s, "%s%s((%s - %s) / %s)^2", exponent, c ? " - " : "-", f.texts[c],
                      shown(s, knots[k * dims + c] * f.units[c], width), shown(s, width, width));
    }
    const char *bump = TEXT(s, "exp(%s)", exponent);
    TRY(evaluate(s, bump, values));
    add_coefficient(s, TEXT(s, "%s %zu", text, k + 1),
                    TEXT(s, "%s - %s", bump, shown(s, gsl_stats_mean(values, 1, n), 1)));
  }
  return COV_OK;
}

/* ---- The tree ---- */

static cov_status write_formula(settler *s, const cov_kernel *kernel, cov_param *formula) {
  const cov_arg *terms = kernel_arg(kernel, TERMS_ARG), *knots = kernel_arg(kernel, KNOTS_ARG);
  bool is_length = kernel->kind == COV_KERNEL_STRETCH;
  if (s->rows.rows < 2)
    return FAIL(s->error, COV_INVALID, "nonstationary needs a model that is made with its rows");
  const char *label = kernel->spec.name;
  if (!label)
    label = ++s->seen[is_length] == 1 ? "nonstationary"
                                      : TEXT(s, "nonstationary_%zu", s->seen[is_length]);
  s->prefix = TEXT(s, "%s.%s", label, is_length ? "length" : "variance");
  s->prior_sd = is_length ? LOG_LENGTH_SD : LOG_VARIANCE_SD;
  s->sum = "";
  s->source_count = 0;
  s->sources = NEW(&s->memory, cov_param, terms->count * COV_MOST_KNOTS);
  if (!s->sources) return OUT_OF_MEMORY(s->error);
  for (const cov_param *term = terms->list; term < terms->list + terms->count; term++) {
    token first = token_read(term->formula, false);
    token next = token_read(first.start + first.length, false);
    if (token_is(first, "smooth") && (next.kind == TOKEN_END || token_is(next, "(")))
      TRY(add_surface(s, kernel, term->formula, knots ? (size_t)knots->param.value : 0));
    else
      TRY(add_term(s, term->formula));
  }
  *formula = (cov_param){.formula = TEXT(s, is_length ? "exp(%s)" : "exp((%s) / 2)", s->sum),
                         .sources = s->sources,
                         .source_count = s->source_count};
  if (s->memory.failed) return OUT_OF_MEMORY(s->error);
  if (strlen(formula->formula) <= COV_FORMULA_LONGEST_TEXT) return COV_OK;
  return FAIL(s->error, COV_INVALID, "nonstationary: %zu terms and knots are too many for %s",
              s->source_count, s->prefix);
}

static bool has_terms(const cov_kernel *kernel) {
  bool found = kernel_has_terms(kernel);
  for (size_t i = 0; i < kernel->part_count; i++) found |= has_terms(kernel->parts[i]);
  return found;
}

static cov_status settle(settler *s, const cov_kernel *kernel, cov_kernel **settled) {
  if (!has_terms(kernel)) {
    *settled = cov_kernel_retain(kernel);
    return COV_OK;
  }
  if (kernel->kind == COV_KERNEL_WARP)
    return FAIL(s->error, COV_INVALID, "nonstationary cannot stand inside a warp; put it outside");
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(kernel->part_count);
  if (!parts.items) return OUT_OF_MEMORY(s->error);
  for (size_t i = 0; i < parts.count; i++) TRY(settle(s, kernel->parts[i], &parts.items[i]));
  if (!kernel_has_terms(kernel))
    return kernel_rebuild(kernel, parts.items, &kernel->spec, settled, s->error);
  cov_param formula;
  TRY(write_formula(s, kernel, &formula));
  return cov_kernel_map(kernel->kind, parts.items[0], &formula, 1, settled, s->error);
}

cov_status nonstationary_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                                cov_kernel **settled, cov_error *error) {
  *settled = NULL;
  if (!kernel) return COV_OK;
  SCOPED(settler_release) settler s = {.rows = rows, .width = width, .error = error};
  if (has_terms(kernel)) TRY(globe_find(&s.globe, rows, error));
  return settle(&s, kernel, settled);
}
