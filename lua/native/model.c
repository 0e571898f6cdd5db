/* Making models, changing them, and reading what they hold. */
#include "support/callback.h"
#include "support/composite.h"
#include "support/formula.h"
#include "support/functionals.h"
#include "support/likelihood.h"
#include "support/values.h"
#include "support/variant.h"

#include <string.h>

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* ---- Making ---- */

/* Rows are {x = matrix, y = vector, errors = vector or nil, numbers = vector or nil}. */
static cov_rows read_rows(lua_State *L, int table) {
  const covl_array *y = covl_array_field(L, table, "y"),
                   *errors = covl_array_field(L, table, "errors");
  const covl_array *given = covl_array_field(L, table, "numbers");
  size_t *numbers = given ? covl_scratch(L, y->rows, sizeof *numbers) : NULL;
  for (size_t i = 0; given && i < y->rows; i++) numbers[i] = (size_t)given->data[i];
  const covl_array *censored = covl_array_field(L, table, "censored");
  return (cov_rows){covl_array_field(L, table, "x")->data,
                    y->data,
                    errors ? errors->data : NULL,
                    y->rows,
                    numbers,
                    covl_functionals_field(L, table, y->rows),
                    .censored = censored ? censored->data : NULL};
}

static void read_term(lua_State *L, int entry, void *out) {
  *(cov_term *)out = (cov_term){covl_handle_field(L, entry, "formula", &covl_formula_class),
                                covl_text_field(L, entry, "column")};
}

static const char *const trends[] = {"constant", "linear", "quadratic", "none", NULL};

static cov_mean read_mean(lua_State *L, int table) {
  cov_mean mean = {0};
  lua_getfield(L, table, "trend");
  mean.trend = (cov_trend)luaL_checkoption(L, -1, NULL, trends);
  lua_getfield(L, table, "curve");
  mean.curve = covl_to_function(L, lua_gettop(L));
  covl_number_field(L, table, "value", &mean.value);
  mean.terms = covl_list_field(L, table, "terms", sizeof(cov_term), read_term, &mean.term_count);
  mean.params = covl_args_field(L, table, "params", &mean.param_count);
  mean.coefficient_count = covl_size_field(L, table, "coefficient_count");
  mean.only = covl_text_field(L, table, "only");
  return mean;
}

static cov_noise read_noise(lua_State *L, int table) {
  static const char *const uses[] = {"default", "present", "absent", NULL};
  const covl_array *covariance = covl_array_field(L, table, "covariance");
  lua_getfield(L, table, "use");
  return (cov_noise){(cov_noise_use)luaL_checkoption(L, -1, "default", uses),
                     covl_param_field(L, table, "variance"), covl_text_field(L, table, "by"),
                     covariance ? covariance->data : NULL};
}

/* Inflates the likelihood, or else says whether there is a hurdle. */
static bool read_zeros(lua_State *L, cov_likelihood *likelihood, cov_hurdle_spec *hurdle,
                       cov_mean *mean) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (lua_getfield(L, 1, "zeros") != LUA_TTABLE) return false;
  int zeros = lua_gettop(L);
  if (strcmp(covl_text_field(L, zeros, "kind"), "inflated") == 0) {
    cov_error error;
    covl_check(L, cov_family_inflated(likelihood->family, &likelihood->family, &error), &error);
    size_t last = 0;
    const cov_param_def *defs = cov_family_traits_of(likelihood->family)->params;
    while (last + 1 < COV_MOST_FAMILY_PARAMS && defs[last + 1].name) last++;
    likelihood->params[last] = covl_param_field(L, zeros, "probability");
    return false;
  }
  *hurdle = (cov_hurdle_spec){covl_flag_field(L, zeros, "has_process"),
                              covl_handle_field(L, zeros, "kernel", &covl_kernel_class)};
  if (lua_getfield(L, zeros, "mean") != LUA_TTABLE) return true;
  *mean = read_mean(L, lua_gettop(L));
  hurdle->mean = mean;
  return true;
}

/* A dense model takes about this much. Collecting before it is made leaves room for it. */
static void make_room(lua_State *L, size_t rows) {
  covl_account(L, 100000 + sizeof(double) * rows * rows);
}

/* new(spec, rows, mean, noise) */
static int new_model(lua_State *L) {
  cov_model_spec spec = {.kernel = covl_handle_field(L, 1, "kernel", &covl_kernel_class),
                         .inputs = covl_size_field(L, 1, "inputs"),
                         .covariates = covl_size_field(L, 1, "covariates"),
                         .y_name = covl_text_field(L, 1, "y_name"),
                         .errors_name = covl_text_field(L, 1, "errors_name"),
                         .solver = covl_text_field(L, 1, "solver"),
                         .inference = covl_text_field(L, 1, "inference"),
                         .neighbours = covl_size_field(L, 1, "neighbours"),
                         .rank = covl_size_field(L, 1, "rank")};
  covl_number_field(L, 1, "tolerance", &spec.tolerance);
  const char *metric = covl_text_field(L, 1, "metric");
  if (metric && strcmp(metric, "lonlat") == 0) spec.metric = COV_LONLAT;
  spec.variables = covl_variables_field(L, 1, "variables");
  spec.crs = covl_text_field(L, 1, "crs");
  spec.library = covl_library(L);
  spec.output = covl_text_field(L, 1, "output_name");
  spec.fidelity = covl_flag_field(L, 1, "fidelity");
  spec.rows = read_rows(L, 2);
  spec.mean = read_mean(L, 3);
  spec.noise = read_noise(L, 4);
  covl_read_variant(L, 1, &spec);
  spec.likelihood = covl_likelihood_field(L, 1);
  make_room(L, spec.rows.count);
  cov_mean of_presence;
  cov_hurdle_spec hurdle;
  bool has_hurdle = read_zeros(L, &spec.likelihood, &hurdle, &of_presence);
  covl_push_new_model(L, 1, &spec, has_hurdle ? &hurdle : NULL);
  return 1;
}

static int clone(lua_State *L) {
  const cov_model *model = model_of(L);
  covl_account(L, cov_model_bytes(model));
  cov_error error;
  covl_check(L, cov_model_clone(model, covl_new_handle(L, &covl_model_class), &error), &error);
  return 1;
}

static int close_model(lua_State *L) {
  cov_model_free(model_of(L));
  *(void **)lua_touserdata(L, 1) = NULL;
  return 0;
}

/* exchange(model, other): each takes the other's place. */
static int exchange(lua_State *L) {
  cov_model *first = model_of(L), *second = covl_to_handle(L, 2, &covl_model_class);
  *(void **)lua_touserdata(L, 1) = second;
  *(void **)lua_touserdata(L, 2) = first;
  return 0;
}

static int is_open(lua_State *L) {
  const covl_handle *handle = covl_test_handle(L, 1, &covl_model_class);
  lua_pushboolean(L, handle && handle->object);
  return 1;
}

/* ---- Changing ---- */

static int add(lua_State *L) {
  cov_model *model = model_of(L);
  size_t before = cov_model_bytes(model);
  cov_error error;
  covl_check(L, cov_model_add(model, read_rows(L, 2), &error), &error);
  if (cov_model_bytes(model) > before) covl_account(L, cov_model_bytes(model) - before);
  return 0;
}

/* Whole numbers from 1 become indices from 0. */
static size_t *to_indices(lua_State *L, const covl_array *numbers) {
  size_t *indices = covl_scratch(L, numbers->rows, sizeof *indices);
  for (size_t i = 0; i < numbers->rows; i++) {
    double number = numbers->data[i];
    if (!(number >= 1 && number <= 1e15 && number == floor(number)))
      covl_fail(L, "rows are numbered from 1, so there is no row %g", number);
    indices[i] = (size_t)number - 1;
  }
  return indices;
}

static int remove_rows(lua_State *L) {
  const covl_array *rows = covl_to_vector(L, 2, "the rows");
  cov_error error;
  covl_check(L, cov_model_remove(model_of(L), to_indices(L, rows), rows->rows, &error), &error);
  return 0;
}

/* set(model, {name = value}): the first name that it does not have, if any. */
static int set(lua_State *L) {
  cov_model *model = model_of(L);
  size_t all = cov_model_param_count(model), count = 0;
  size_t *indices = covl_scratch(L, all, sizeof *indices);
  double *values = covl_scratch(L, all, sizeof *values);
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
    size_t index =
        lua_type(L, -2) == LUA_TSTRING ? cov_model_find_param(model, lua_tostring(L, -2)) : all;
    if (index == all || count == all) {
      lua_pop(L, 1);
      return 1;
    }
    if (lua_type(L, -1) != LUA_TNUMBER)
      covl_fail(L, "%s must be a number, not a %s value", lua_tostring(L, -2),
                luaL_typename(L, -1));
    indices[count] = index;
    values[count++] = lua_tonumber(L, -1);
  }
  cov_error error;
  covl_check(L, cov_model_set(model, indices, values, count, &error), &error);
  return 0;
}

/* ---- Reading ---- */

static void push_variable(lua_State *L, const cov_variable *variable) {
  lua_newtable(L);
  covl_set_text(L, "name", variable->name);
  covl_set_flag(L, "is_date", variable->is_date);
  if (!variable->levels) return;
  lua_newtable(L);
  for (size_t k = 0; k < variable->level_count; k++) {
    lua_pushstring(L, variable->levels[k]);
    covl_append(L);
  }
  lua_setfield(L, -2, "levels");
}

static void push_mean(lua_State *L, const cov_mean *mean) {
  lua_newtable(L);
  covl_set_text(L, "trend", trends[mean->trend]);
  covl_set_number(L, "value", mean->value);
  covl_set_text(L, "by", mean->by);
  covl_set_text(L, "only", mean->only);
  covl_set_flag(L, "curve", mean->curve.call != NULL);
  lua_newtable(L);
  for (size_t t = 0; t < mean->term_count; t++) {
    const cov_term *term = &mean->terms[t];
    lua_pushstring(L, term->formula ? cov_formula_text(term->formula) : term->column);
    covl_append(L);
  }
  lua_setfield(L, -2, "terms");
}

/* Whether only the noise depends on a column. */
static bool serves_noise_alone(const cov_model_spec *spec) {
  if (!spec->noise.by) return false;
  for (size_t i = 0; i < spec->inputs; i++)
    if (spec->variables[i].name && strcmp(spec->variables[i].name, spec->noise.by) == 0)
      return false;
  for (size_t t = 0; t < spec->mean.term_count; t++)
    if (spec->mean.terms[t].column && strcmp(spec->mean.terms[t].column, spec->noise.by) == 0)
      return false;
  return true;
}

/* layout(model): what never changes about it. */
static int layout(lua_State *L) {
  const cov_model *model = model_of(L);
  const cov_model_spec *spec = cov_model_spec_of(model);
  lua_newtable(L);
  covl_set_size(L, "inputs", spec->inputs);
  covl_set_size(L, "components", cov_model_component_count(model));
  covl_set_text(L, "y_name", spec->y_name);
  covl_set_text(L, "errors_name", spec->errors_name);
  covl_set_text(L, "noise_by", spec->noise.by);
  covl_set_text(L, "optional",
                serves_noise_alone(spec) && !cov_model_has_hurdle(model) ? spec->noise.by : NULL);
  covl_set_text(L, "metric", spec->metric == COV_LONLAT ? "lonlat" : NULL);
  covl_set_text(L, "crs", spec->crs);
  covl_set_flag(L, "approximate", cov_model_is_approximate(model));
  covl_set_flag(L, "has_noise", spec->noise.use == COV_NOISE_PRESENT);
  covl_set_flag(L, "has_noise_cov", spec->noise.covariance != NULL);
  covl_set_flag(L, "censored", spec->rows.censored != NULL);
  static const char *const zeros[] = {NULL, "inflated", "hurdle", "truncated"};
  covl_set_text(L, "zeros", zeros[cov_family_traits_of(spec->likelihood.family)->zeros]);
  covl_set_variant(L, spec);
  covl_set_likelihood(L, &spec->likelihood);
  covl_set_composite(L, model);
  push_mean(L, &spec->mean);
  lua_setfield(L, -2, "mean");
  cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
  *kernel = cov_kernel_retain(spec->kernel);
  lua_setfield(L, -2, "kernel");
  lua_newtable(L);
  for (size_t c = 0; c < spec->inputs + spec->covariates; c++) {
    push_variable(L, &spec->variables[c]);
    covl_append(L);
  }
  lua_setfield(L, -2, "variables");
  lua_newtable(L);
  const char *label;
  for (size_t i = 0, component = 0; (label = cov_model_label(model, i, &component)); i++)
    covl_set_size(L, label, component);
  lua_setfield(L, -2, "labels");
  return 1;
}

/* count(model): its rows, and whether they have errors. */
static int count(lua_State *L) {
  const cov_rows *rows = &cov_model_spec_of(model_of(L))->rows;
  lua_pushinteger(L, (lua_Integer)rows->count);
  lua_pushboolean(L, rows->errors || rows->row_data);
  return 2;
}

static int rows(lua_State *L) {
  const cov_model *model = model_of(L);
  const cov_model_spec *spec = cov_model_spec_of(model);
  size_t n = spec->rows.count, *numbers = covl_scratch(L, n, sizeof *numbers);
  lua_newtable(L);
  double *x = covl_new_matrix(L, n, spec->inputs + spec->covariates)->data;
  lua_setfield(L, -2, "x");
  double *y = covl_set_vector(L, "y", n), *shown = covl_set_vector(L, "numbers", n);
  cov_model_rows(model, x, y,
                 spec->rows.errors || spec->rows.row_data ? covl_set_vector(L, "errors", n) : NULL,
                 numbers);
  for (size_t i = 0; i < n; i++) shown[i] = (double)numbers[i];
  if (spec->rows.censored)
    memcpy(covl_set_vector(L, "censored", n), cov_model_censored(model), n * sizeof(double));
  return 1;
}

/* values(model, with_derived) */
static int values(lua_State *L) {
  const cov_model *model = model_of(L);
  bool with_derived = lua_toboolean(L, 2);
  lua_createtable(L, 0, (int)cov_model_param_count(model));
  for (size_t i = 0; i < cov_model_param_count(model); i++) {
    cov_param_info param = cov_model_param(model, i);
    if (with_derived || !param.spec.formula) covl_set_number(L, param.name, param.value);
  }
  return 1;
}

/* params(model): a list, in order, with all that is known of each. */
static int params(lua_State *L) {
  const cov_model *model = model_of(L);
  lua_newtable(L);
  for (size_t i = 0; i < cov_model_param_count(model); i++) {
    cov_param_info param = cov_model_param(model, i);
    lua_newtable(L);
    covl_set_text(L, "name", param.name);
    covl_set_number(L, "value", param.value);
    covl_set_number(L, "min", param.spec.has_min ? param.spec.min : NAN);
    covl_set_number(L, "max", param.spec.has_max ? param.spec.max : NAN);
    covl_set_flag(L, "fixed", param.spec.fixed);
    covl_set_flag(L, "implied", param.implied);
    if (param.spec.prior.kind) {
      covl_push_value(L, &(cov_value){COV_IS_PRIOR, .param = &param.spec});
      lua_setfield(L, -2, "prior");
    }
    covl_append(L);
  }
  return 1;
}

static int kernel(lua_State *L) {
  const cov_model *model = model_of(L);
  cov_error error;
  covl_check(L, cov_model_kernel(model, covl_new_handle(L, &covl_kernel_class), &error), &error);
  return 1;
}

static int inference(lua_State *L) {
  const char *title;
  lua_pushstring(L, cov_model_inference(model_of(L), &title));
  lua_pushstring(L, title);
  return 2;
}

static int solver(lua_State *L) {
  const char *reason;
  lua_pushstring(L, cov_model_solver(model_of(L), &reason));
  lua_pushstring(L, reason);
  return 2;
}

int covl_open_model(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new", new_model}, {"is_open", is_open}, {"exchange", exchange}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {{"clone", clone},
                                       {"close", close_model},
                                       {"add", add},
                                       {"remove", remove_rows},
                                       {"set", set},
                                       {"layout", layout},
                                       {"count", count},
                                       {"rows", rows},
                                       {"values", values},
                                       {"params", params},
                                       {"kernel", kernel},
                                       {"solver", solver},
                                       {"inference", inference},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  covl_push_metatable(L, &covl_model_class);
  lua_setfield(L, -2, "metatable");
  return 1;
}
