/* Draws of a model's parameters, and predictions over them. */
#include "support/callback.h"
#include "support/predictive.h"
#include "support/run.h"

#include <covary/compare.h>
#include <math.h>
#include <string.h>

static void free_comparison(void *comparison) { cov_comparison_free(comparison); }
static const covl_class comparison_class = {"comparison of runs", free_comparison};

static const cov_draws *to_run(lua_State *L, int index) {
  return covl_to_handle(L, index, &covl_run_class);
}

/* Sets the field "text", from what `write` makes of an object. */
#define SET_TEXT(L, write, object)                                                                 \
  do {                                                                                             \
    char **written = covl_new_handle(L, &covl_text_class);                                         \
    *written = write(object);                                                                      \
    if (!*written) covl_fail(L, "out of memory");                                                  \
    lua_pushstring(L, *written);                                                                   \
    lua_setfield(L, -3, "text");                                                                   \
    lua_pop(L, 1);                                                                                 \
  } while (0)

static void set_matrix(lua_State *L, const char *key, const double *data, size_t rows,
                       size_t columns) {
  memcpy(covl_new_matrix(L, rows, columns)->data, data, rows * columns * sizeof *data);
  lua_setfield(L, -2, key);
}

static void set_texts(lua_State *L, const char *key, const char *const *texts, size_t count) {
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushstring(L, texts[i]);
    covl_append(L);
  }
  lua_setfield(L, -2, key);
}

static void push_sampled(lua_State *L, const cov_sampled *p) {
  lua_newtable(L);
  covl_set_text(L, "name", p->name);
  covl_set_size(L, "column", p->index + 1);
  covl_set_number(L, "rhat", p->mixing.rhat);
  covl_set_number(L, "ess", p->mixing.ess);
  covl_set_number(L, "ess_tail", p->mixing.ess_tail);
  lua_newtable(L);
  covl_set_text(L, "kind", p->prior.kind ? cov_prior_name(p->prior.kind) : "uniform");
  covl_set_number(L, "a", p->prior.kind ? p->prior.a : p->min);
  covl_set_number(L, "b", p->prior.kind ? p->prior.b : p->max);
  covl_set_number(L, "min", isfinite(p->min) ? p->min : NAN);
  covl_set_number(L, "max", isfinite(p->max) ? p->max : NAN);
  covl_set_flag(L, "default", p->default_prior);
  lua_setfield(L, -2, "prior");
  covl_set_text(L, "prior_text", cov_sampled_prior_text(p).text);
}

/* contents(run) */
static int contents(lua_State *L) {
  const cov_draws *d = to_run(L, 1);
  const cov_model *model = d->model;
  covl_account(L, d->count * cov_model_param_count(model) * sizeof(double));
  lua_newtable(L);
  SET_TEXT(L, cov_draws_text, d);
  covl_set_size(L, "modes", d->modes);
  covl_set_flag(L, "interrupted", d->interrupted);
  covl_set_number(L, "log_marginal", d->log_marginal);
  covl_set_number(L, "log_marginal_error", d->log_marginal_error);
  covl_set_size(L, "chains", d->chains);
  covl_set_size(L, "warmup", d->warmup);
  covl_set_size(L, "divergences", d->divergences);
  covl_set_size(L, "evaluations", d->evaluations);
  set_matrix(L, "values", d->values, d->count, cov_model_param_count(model));
  if (cov_model_coefficient_count(model))
    set_matrix(L, "coefficients", d->coefficients, d->count, cov_model_coefficient_count(model));
  set_texts(L, "coefficient_names", d->coefficient_names, cov_model_coefficient_count(model));
  set_texts(L, "warnings", d->warnings, d->warning_count);
  lua_newtable(L);
  for (size_t k = 0; k < d->sampled_count; k++) {
    push_sampled(L, &d->sampled[k]);
    covl_append(L);
  }
  lua_setfield(L, -2, "sampled");
  return 1;
}

/* sample(model, options, seed): the run, and its own model. */
static int sample(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  double unused;
  cov_mcmc_options options = {.draws = covl_size_field(L, 2, "draws"),
                              .chains = covl_size_field(L, 2, "chains"),
                              .has_warmup = covl_number_field(L, 2, "warmup", &unused),
                              .warmup = covl_size_field(L, 2, "warmup"),
                              .seed = (uint64_t)luaL_checkinteger(L, 3),
                              .marginal = covl_flag_field(L, 2, "marginal"),
                              .keep_interrupted = true};
  covl_number_field(L, 2, "acceptance", &options.acceptance);
  cov_draws **draws = covl_new_handle(L, &covl_run_class);
  cov_error error;
  covl_check(L, cov_model_mcmc(model, options, draws, &error), &error);
  cov_model **own = covl_new_handle(L, &covl_model_class);
  *own = cov_model_retain((*draws)->model);
  return 2;
}

/* go_on(the run's model, run, draws): the longer run. */
static int go_on(lua_State *L) {
  const cov_draws *run = to_run(L, 2);
  size_t more = (size_t)luaL_checkinteger(L, 3);
  cov_error error;
  covl_check(L, cov_draws_continue(run, more, covl_new_handle(L, &covl_run_class), &error), &error);
  return 1;
}

/* model(run) */
static int averaged_model(lua_State *L) {
  const cov_draws *run = to_run(L, 1);
  cov_error error;
  covl_check(L, cov_draws_model(run, covl_new_handle(L, &covl_model_class), &error), &error);
  return 1;
}

static void push_compared(lua_State *L, const cov_compared *row) {
  lua_newtable(L);
  covl_set_size(L, "index", row->index + 1);
  covl_set_number(L, "log_marginal", row->log_marginal);
  covl_set_number(L, "log_marginal_error", row->log_marginal_error);
  covl_set_number(L, "log_bayes_factor", row->log_bayes_factor);
  covl_set_number(L, "log_bayes_factor_error", row->log_bayes_factor_error);
  covl_set_number(L, "bayes_factor", exp(row->log_bayes_factor));
  covl_set_number(L, "weight", row->weight);
}

/* compare{{run=, name=}, ...}: the rows, with their notes and text. */
static int compare(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  const cov_draws **runs = covl_scratch(L, count, sizeof(cov_draws *));
  const char **names = covl_scratch(L, count, sizeof *names);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    runs[i] = covl_handle_field(L, lua_gettop(L), "run", &covl_run_class);
    names[i] = covl_text_field(L, lua_gettop(L), "name");
    lua_pop(L, 1);
  }
  cov_comparison **found = covl_new_handle(L, &comparison_class);
  cov_error error;
  covl_check(L, cov_draws_compare(runs, names, count, found, &error), &error);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    push_compared(L, &(*found)->rows[i]);
    covl_append(L);
  }
  set_texts(L, "notes", (*found)->notes, (*found)->note_count);
  SET_TEXT(L, cov_comparison_text, *found);
  return 1;
}

/* mixture(model, query, matrix of values): the predictive distribution. */
static int mixture(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  const covl_array *values = covl_to_array(L, 3, "the draws");
  cov_query query = covl_query(L, 2);
  cov_error error;
  covl_check(L,
             cov_model_mixture(model, values->data, values->rows, query,
                               covl_new_handle(L, &covl_predictive_class), &error),
             &error);
  return 1;
}

/* means(the same) */
static int means(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  const covl_array *values = covl_to_array(L, 3, "the draws");
  cov_query query = covl_query(L, 2);
  cov_prediction out = {covl_new_vector(L, query.count)->data};
  cov_error error;
  covl_check(L, cov_model_predict_mixture(model, values->data, values->rows, query, out, &error),
             &error);
  return 1;
}

int covl_open_mcmc(lua_State *L) {
  static const luaL_Reg of_models[] = {
      {"sample", sample}, {"mixture", mixture}, {"means", means}, {"go_on", go_on}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"contents", contents}, {"compare", compare}, {"model", averaged_model}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
