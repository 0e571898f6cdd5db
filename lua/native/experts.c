/* The arithmetic and the files of gp.experts, which has checked the shapes of what it passes. A
 * gate is the matrix of its coefficients. A mixture is three matrices with a row for each point:
 * the weights, the means and the deviations. */
#include "support/response.h"

#include <covary/experts.h>
#include <stdlib.h>
#include <string.h>

static cov_gate gate_at(lua_State *L, int index) {
  const covl_array *matrix = covl_to_array(L, index, "the gate");
  return (cov_gate){matrix->rows, matrix->columns, matrix->data};
}

/* weights(gate, features) */
static int weights(lua_State *L) {
  cov_gate gate = gate_at(L, 1);
  const covl_array *features = covl_to_array(L, 2, "the features");
  cov_gate_weights(gate, features->data, features->rows,
                   covl_new_matrix(L, features->rows, gate.experts)->data);
  return 1;
}

static cov_gate_rows gate_rows(lua_State *L) {
  const covl_array *features = covl_to_array(L, 2, "the features");
  return (cov_gate_rows){features->data, covl_to_array(L, 3, "the densities")->data,
                         features->rows};
}

/* objective(gate, features, log_densities): its value and its gradient. */
static int objective(lua_State *L) {
  cov_gate gate = gate_at(L, 1);
  cov_gate_rows rows = gate_rows(L);
  double *gradient = covl_new_matrix(L, gate.experts, gate.terms)->data;
  lua_pushnumber(L, cov_gate_objective(gate, rows, gradient));
  lua_insert(L, -2);
  return 2;
}

/* fit(gate, features, log_densities) changes the gate. */
static int fit(lua_State *L) {
  cov_error error;
  covl_check(L, cov_gate_fit(gate_at(L, 1), gate_rows(L), &error), &error);
  return 0;
}

typedef struct mixtures {
  const covl_array *weights, *means, *sd;
} mixtures;

static mixtures mixtures_of(lua_State *L) {
  return (mixtures){covl_to_array(L, 1, "weights"), covl_to_array(L, 2, "means"),
                    covl_to_array(L, 3, "sd")};
}

static cov_mixture mixture_at(mixtures all, size_t row) {
  size_t experts = all.weights->columns, first = row * experts;
  return (cov_mixture){experts, all.weights->data + first, all.means->data + first,
                       all.sd->data + first};
}

static int moments(lua_State *L) {
  mixtures all = mixtures_of(L);
  size_t count = all.weights->rows;
  double *means = covl_new_vector(L, count)->data, *sd = covl_new_vector(L, count)->data;
  for (size_t i = 0; i < count; i++) {
    cov_moments found = cov_mixture_moments(mixture_at(all, i));
    means[i] = found.mean;
    sd[i] = found.sd;
  }
  return 2;
}

/* quantiles(mixture..., probability) */
static int quantiles(lua_State *L) {
  mixtures all = mixtures_of(L);
  double probability = luaL_checknumber(L, 4), *out = covl_new_vector(L, all.weights->rows)->data;
  for (size_t i = 0; i < all.weights->rows; i++)
    out[i] = cov_mixture_quantile(mixture_at(all, i), probability);
  return 1;
}

/* judge(mixture..., y) */
static int judge(lua_State *L) {
  mixtures all = mixtures_of(L);
  const covl_array *y = covl_to_vector(L, 4, "y");
  if (y->rows != all.weights->rows)
    covl_fail(L, "there are %zu values of y for %zu predictions", y->rows, all.weights->rows);
  cov_verdict *verdicts = covl_scratch(L, y->rows, sizeof *verdicts);
  for (size_t i = 0; i < y->rows; i++)
    verdicts[i] = cov_mixture_judge(mixture_at(all, i), y->data[i]);
  lua_newtable(L);
  covl_set_verdicts(L, verdicts, y->rows);
  return 1;
}

/* save(path, gate, model...) */
static int save(lua_State *L) {
  cov_experts experts = {.gate = gate_at(L, 2)};
  for (size_t k = 0; k < experts.gate.experts; k++)
    experts.models[k] = covl_to_handle(L, 3 + (int)k, &covl_model_class);
  cov_error error;
  covl_check(L, cov_experts_save(&experts, luaL_checkstring(L, 1), &error), &error);
  return 0;
}

static void free_loaded(void *experts) {
  if (experts) cov_experts_free(experts);
  free(experts);
}

/* load(path): the gate, then the models. */
static int load(lua_State *L) {
  static const covl_class loaded_class = {"loaded experts", free_loaded};
  const char *path = luaL_checkstring(L, 1);
  const cov_library *library = covl_library(L);
  luaL_checkstack(L, COV_MOST_EXPERTS + LUA_MINSTACK, NULL);
  cov_experts **holder = covl_new_handle(L, &loaded_class);
  cov_experts *experts = *holder = calloc(1, sizeof *experts);
  if (!experts) covl_fail(L, "out of memory");
  cov_error error;
  covl_check(L, cov_experts_load(library, path, experts, &error), &error);
  cov_gate gate = experts->gate;
  memcpy(covl_new_matrix(L, gate.experts, gate.terms)->data, gate.coefficients,
         gate.experts * gate.terms * sizeof(double));
  for (size_t k = 0; k < gate.experts; k++) {
    covl_account(L, cov_model_bytes(experts->models[k]));
    cov_model **model = covl_new_handle(L, &covl_model_class);
    *model = experts->models[k];
    experts->models[k] = NULL;
  }
  return 1 + (int)gate.experts;
}

int covl_open_experts(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"weights", weights}, {"objective", objective}, {"fit", fit},
      {"moments", moments}, {"quantiles", quantiles}, {"judge", judge},
      {"save", save},       {"load", load},           {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_size(L, "MOST", COV_MOST_EXPERTS);
  return 1;
}
