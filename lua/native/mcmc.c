/* Draws of a model's parameters, and predictions over them. */
#include "support/callback.h"
#include "support/predictive.h"

#include <covary/mcmc.h>
#include <math.h>
#include <string.h>

static void free_draws(void *draws) { cov_draws_free(draws); }
static const covl_class draws_class = {"draws", free_draws};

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
}

static void push_draws(lua_State *L, const cov_model *model, const cov_draws *d) {
  lua_newtable(L);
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
}

/* sample(model, options, seed) */
static int sample(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  double unused;
  cov_mcmc_options options = {.draws = covl_size_field(L, 2, "draws"),
                              .chains = covl_size_field(L, 2, "chains"),
                              .has_warmup = covl_number_field(L, 2, "warmup", &unused),
                              .warmup = covl_size_field(L, 2, "warmup"),
                              .seed = (uint64_t)luaL_checkinteger(L, 3)};
  covl_number_field(L, 2, "acceptance", &options.acceptance);
  cov_draws **draws = covl_new_handle(L, &draws_class);
  cov_error error;
  covl_check(L, cov_model_mcmc(model, options, draws, &error), &error);
  push_draws(L, model, *draws);
  cov_draws_free(*draws);
  *draws = NULL;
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
      {"sample", sample}, {"mixture", mixture}, {"means", means}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
