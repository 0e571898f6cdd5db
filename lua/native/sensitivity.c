/* Sensitivity and risk. Each function takes a model, and options that include its inputs. */
#include "support/callback.h"
#include "support/estimates.h"

#include <covary/sensitivity.h>

/* An input is a parameter's `prior`, `min` and `max`, or has a `count` and `values` or a `step`. */
static void read_input(lua_State *L, int entry, void *out) {
  cov_param p = covl_to_param(L, entry);
  const covl_array *values = covl_array_field(L, entry, "values");
  cov_input *input = out;
  *input = (cov_input){p.prior,
                       p.has_min,
                       p.has_max,
                       p.min,
                       p.max,
                       values ? values->rows : covl_size_field(L, entry, "count"),
                       values ? values->data : NULL};
  covl_number_field(L, entry, "step", &input->step);
}

static const cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* The options, at index 2, have the `inputs`. */
static cov_uncertain uncertain_of(lua_State *L, size_t *width) {
  cov_uncertain u = {covl_list_field(L, 2, "inputs", sizeof(cov_input), read_input, width),
                     {.component = covl_size_field(L, 2, "component"),
                      .latent = covl_flag_field(L, 2, "latent"),
                      .no_average = covl_flag_field(L, 2, "best")},
                     covl_size_field(L, 2, "draws"),
                     covl_size_field(L, 2, "points"),
                     covl_size_field(L, 2, "seed")};
  covl_number_field(L, 2, "level", &u.level);
  return u;
}

/* sample_inputs(model, options, count) */
static int sample_inputs(lua_State *L) {
  size_t width, count = (size_t)luaL_checkinteger(L, 3);
  cov_uncertain u = uncertain_of(L, &width);
  double *x = covl_new_matrix(L, count, width)->data;
  cov_error error;
  covl_check(L, cov_model_sample_inputs(model_of(L), u, count, x, &error), &error);
  return 1;
}

static void push_indices(lua_State *L, const cov_index *indices, size_t count) {
  lua_newtable(L);
  double *value = covl_set_vector(L, "value", count), *lower = covl_set_vector(L, "lower", count);
  double *upper = covl_set_vector(L, "upper", count);
  for (size_t j = 0; j < count; j++) {
    value[j] = indices[j].value;
    lower[j] = indices[j].posterior.lower;
    upper[j] = indices[j].posterior.upper;
  }
}

/* sobol(model, options): the first-order and the total indices. */
static int sobol(lua_State *L) {
  size_t width;
  cov_uncertain u = uncertain_of(L, &width);
  cov_index *found = covl_scratch(L, 2 * width, sizeof *found);
  cov_error error;
  covl_check(L, cov_model_sobol(model_of(L), u, found, found + width, &error), &error);
  push_indices(L, found, width);
  push_indices(L, found + width, width);
  return 2;
}

/* main_effect(model, options, column, count), which has `at` too. */
static int main_effect(lua_State *L) {
  size_t width, column = (size_t)luaL_checkinteger(L, 3) - 1,
                count = (size_t)luaL_checkinteger(L, 4);
  cov_uncertain u = uncertain_of(L, &width);
  cov_estimate *found = covl_scratch(L, count, sizeof *found);
  double *at = covl_scratch(L, count, sizeof *at);
  cov_error error;
  covl_check(L, cov_model_main_effect(model_of(L), u, column, count, at, found, &error), &error);
  covl_push_estimates(L, found, count);
  covl_set_copy(L, "at", at, count, 0);
  return 1;
}

/* propagate(model, options, probabilities) */
static int propagate(lua_State *L) {
  size_t width;
  const covl_array *at = covl_to_vector(L, 3, "the probabilities");
  cov_uncertain u = uncertain_of(L, &width);
  cov_estimate *found = covl_scratch(L, 2 + at->rows, sizeof *found);
  cov_error error;
  covl_check(L, cov_model_propagate(model_of(L), u, at->data, at->rows, found, &error), &error);
  covl_push_estimates(L, found, 2 + at->rows);
  return 1;
}

/* failure(model, options, threshold, below) */
static int failure(lua_State *L) {
  size_t width;
  double threshold = luaL_checknumber(L, 3);
  bool below = lua_toboolean(L, 4);
  cov_uncertain u = uncertain_of(L, &width);
  cov_estimate found;
  cov_error error;
  covl_check(L, cov_model_failure(model_of(L), u, threshold, below, &found, &error), &error);
  covl_push_estimates(L, &found, 1);
  return 1;
}

int covl_open_sensitivity(lua_State *L) {
  static const luaL_Reg of_models[] = {
      {"sample_inputs", sample_inputs}, {"sobol", sobol},     {"main_effect", main_effect},
      {"propagate", propagate},         {"failure", failure}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
