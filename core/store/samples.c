#include "store/samples.h"

#include "base/number.h"
#include "kernel/levels.h"

enum { MOST_POINTS = 64 };

/* Far above what another CPU's rounding does, and below any edit that would matter. */
static const double TOLERANCE = 1e-7;

/* The largest magnitude in a list of lists of numbers. */
static double scale_of(const json_t *json) {
  double scale = fabs(json_number_value(json));
  for (size_t i = 0; i < json_array_size(json); i++)
    scale = fmax(scale, scale_of(json_array_get(json, i)));
  return scale;
}

/* The first index at which they differ, or `count`. */
static size_t first_difference(const double *stored, const double *now, size_t count,
                               double scale) {
  for (size_t i = 0; i < count; i++)
    if (isnan(stored[i]) ? isfinite(now[i]) : !(fabs(now[i] - stored[i]) <= TOLERANCE * scale))
      return i;
  return count;
}

/* ---- Kernels ---- */

static cov_status leaf_matrix(const cov_model *m, const leaf *l, const double *x, size_t count,
                              double *matrix, cov_error *error) {
  SCRATCH(scratch);
  cov_arg *args = NEW(&scratch, cov_arg, l->def->param_count + 1);
  cov_param *values = NEW(&scratch, cov_param, l->slot_count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < l->slot_count; i++)
    values[i] =
        (cov_param)COV_VALUE(l->slots[i] == NO_PARAM ? l->p[i] : m->params.values[l->slots[i]]);
  size_t given = 0;
  for (size_t k = 0; k < l->def->param_count; k++) {
    bool listed = l->def->params[k].flags & (COV_PER_INPUT | COV_BY_LEVEL);
    size_t places = setup_entries(l->def, &l->setup, k);
    if (places)
      args[given++] = (cov_arg){l->def->params[k].name, *values, listed ? values : NULL, places};
    values += places;
  }
  if (l->entries) args[given++] = (cov_arg){levels_def.name, COV_VALUE((double)l->setup.levels)};
  cov_kernel_spec spec = {.args = args,
                          .arg_count = given,
                          .matrix = l->setup.matrix,
                          .matrix_size = l->setup.matrix_size};
  SCOPED(kernel_release) cov_kernel *alone = NULL;
  TRY(cov_kernel_new(l->source->type, &spec, &alone, error));
  cov_points at = {x, count, l->setup.inputs};
  return cov_kernel_matrix(alone, at, at, matrix, error);
}

/* The distances among these span four orders of magnitude. */
static const double SHARES[] = {0, 0.0007, 0.011, 0.13, 0.47, 1};
enum { POINTS = sizeof SHARES / sizeof *SHARES };

/* Across a few lengths for a profile, and otherwise across the data. */
static void choose_points(const cov_model *m, const leaf *l, double *x) {
  size_t inputs = l->setup.inputs, rows = l->def->form == COV_PROFILE ? 0 : model_rows(m);
  cov_domain domain = {-INFINITY, INFINITY};
  if (l->def->domain) domain = l->def->domain(&l->setup);
  for (size_t i = 0; i < inputs; i++) {
    const double *data = column(&m->problem.x, l->columns[i]);
    double low = rows ? data[0] : clamp(0, domain.min, domain.max), high = low;
    for (size_t row = 0; row < rows; row++) {
      low = fmin(low, data[row]);
      high = fmax(high, data[row]);
    }
    if (low == high) high = low + 5 / sqrt((double)inputs);
    for (size_t j = 0; j < POINTS; j++) {
      /* Odd inputs swap the middle shares, to keep the points off one line. */
      double share = SHARES[i % 2 && (j == 3 || j == 4) ? 7 - j : j];
      double place = low * (1 - share) + high * share;
      x[j * inputs + i] = clamp(domain.integer ? round(place) : place, domain.min, domain.max);
    }
  }
}

cov_status sample_leaf(writer *w, const cov_model *m, const leaf *l, json_t *owner,
                       cov_error *error) {
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, POINTS * l->setup.inputs), matrix[POINTS * POINTS];
  if (!x) return OUT_OF_MEMORY(error);
  choose_points(m, l, x);
  TRY(leaf_matrix(m, l, x, POINTS, matrix, error));
  json_t *sample = put(w, owner, "sample", json_object());
  put(w, sample, "points", numbers_to_json(w, x, POINTS * l->setup.inputs));
  put(w, sample, "covariances", symmetric_to_json(w, matrix, POINTS));
  return COV_OK;
}

cov_status verify_leaf(reader r, const cov_model *m, const leaf *l, json_t *sample) {
  const char *what = "a kernel's sample";
  SCRATCH(scratch);
  r.memory = &scratch;
  json_t *places, *covariances;
  const double *x, *stored;
  size_t count;
  TRY(unpack(r, sample, what, "{so so}", "points", &places, "covariances", &covariances));
  TRY(read_symmetric(r, covariances, what, &stored, &count));
  if (count == 0 || count > MOST_POINTS) return DAMAGED(r, "%s has %zu points", what, count);
  TRY(read_numbers(r, places, what, count * l->setup.inputs, &x));
  double *now = NUMBERS(&scratch, count * count);
  if (!now) return OUT_OF_MEMORY(r.error);
  TRY(leaf_matrix(m, l, x, count, now, r.error));
  size_t i = first_difference(stored, now, count * count, scale_of(covariances));
  if (i == count * count) return COV_OK;
  return FAIL(r.error, COV_INVALID,
              "the kernel '%s' has changed since the model was saved: a covariance that was %s is "
              "now %s; load the plugin as it was, or fit the model again",
              l->def->name, number_exact(stored[i]).text, number_exact(now[i]).text);
}

/* ---- Functions ---- */

cov_status sample_function(writer *w, const cov_model *m, function_use use, json_t *owner,
                           cov_error *error) {
  enum { CALLS = 7 };
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, use.inputs), *out = NUMBERS(&scratch, COV_MOST_INPUTS);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  json_t *sample = put(w, owner, "function", json_object());
  put(w, sample, "params", numbers_to_json(w, use.params, use.param_count));
  json_t *calls = put(w, sample, "calls", json_array());
  size_t rows = model_rows(m), wanted = smaller(rows, CALLS);
  for (size_t j = 0; j < wanted; j++) {
    size_t row = j * (rows - 1) / larger(1, wanted - 1), count = 1;
    for (size_t i = 0; i < use.inputs; i++)
      x[i] = column(&m->problem.x, use.columns ? use.columns[i] : i)[row];
    TRY(use.function.call(use.function.context, x, use.inputs, use.params, out, &count, error));
    json_t *call = push(w, calls, json_array());
    push(w, call, numbers_to_json(w, x, use.inputs));
    push(w, call, numbers_to_json(w, out, count));
  }
  return COV_OK;
}

static cov_status verify_call(reader r, json_t *call, function_use use, double scale,
                              const char *name) {
  const char *what = "a function's sample";
  SCRATCH(scratch);
  r.memory = &scratch;
  json_t *point, *results;
  const double *x, *stored;
  TRY(unpack(r, call, what, "[oo]", &point, &results));
  size_t inputs = larger(1, json_array_size(point));
  size_t count = 1, stored_count = json_array_size(results);
  TRY(read_numbers(r, point, what, inputs, &x));
  TRY(read_numbers(r, results, what, stored_count, &stored));
  /* The point is padded, in case a damaged file gives a function fewer inputs than it reads. */
  double *point_room = NUMBERS(&scratch, inputs + COV_MOST_INPUTS);
  double *now = NUMBERS(&scratch, COV_MOST_INPUTS);
  if (scratch.failed) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < inputs; i++) point_room[i] = x[i];
  TRY(use.function.call(use.function.context, point_room, inputs, use.params, now, &count,
                        r.error));
  if (count == stored_count && first_difference(stored, now, count, scale) == count) return COV_OK;
  return FAIL(r.error, COV_INVALID,
              "the function given for %s is not the one that the model was saved with: its result "
              "differs at x = %s%s",
              name, number_exact(x[0]).text, inputs > 1 ? ", ..." : "");
}

cov_status recover_function(reader r, json_t *sample, const cov_load_options *options,
                            cov_omitted omitted, cov_function *function) {
  const char *what = "a function's sample", *name = omitted.use;
  if (omitted.index > 0) name = arena_format(r.memory, "%s %zu", name, omitted.index + 1);
  if (!name) return OUT_OF_MEMORY(r.error);
  json_t *values, *calls;
  function_use use = {0};
  TRY(unpack(r, sample, what, "{so so}", "params", &values, "calls", &calls));
  if (!json_is_array(calls)) return DAMAGED(r, "%s must have a list of calls", what);
  TRY(read_numbers(r, values, what, omitted.param_count, &use.params));
  if (!omitted.params) use.params = NULL;
  if (options->supply) use.function = options->supply(options->context, &omitted);
  if (!use.function.call)
    return FAIL(r.error, COV_INVALID, "it was saved without its function for %s, so supply that",
                name);
  double scale = 0;
  for (size_t j = 0; j < json_array_size(calls); j++)
    scale = fmax(scale, scale_of(json_array_get(json_array_get(calls, j), 1)));
  for (size_t j = 0; j < json_array_size(calls); j++)
    TRY(verify_call(r, json_array_get(calls, j), use, scale, name));
  *function = use.function;
  return COV_OK;
}
