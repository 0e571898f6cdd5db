/* Predictions that are not normal. A law is {df =, transformed =, power =, reference =}, and the
 * means and deviations that go with it are vectors of one length, on its own scale. */
#include "support/callback.h"
#include "support/response.h"

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

static cov_law read_law(lua_State *L) {
  cov_law law = {.transformed = covl_flag_field(L, 1, "transformed")};
  covl_number_field(L, 1, "df", &law.df);
  covl_number_field(L, 1, "power", &law.power);
  covl_number_field(L, 1, "reference", &law.reference);
  return law;
}

static int law_of(lua_State *L) {
  cov_law law;
  cov_error error;
  covl_check(L, cov_model_law(model_of(L), &law, &error), &error);
  lua_newtable(L);
  covl_set_number(L, "df", law.df);
  covl_set_flag(L, "transformed", law.transformed);
  covl_set_number(L, "power", law.power);
  covl_set_number(L, "reference", law.reference);
  return 1;
}

static int noise_process(lua_State *L) {
  const cov_model *second = cov_model_noise_process(model_of(L));
  if (!second) return 0;
  covl_account(L, cov_model_bytes(second));
  cov_error error;
  covl_check(L, cov_model_clone(second, covl_new_handle(L, &covl_model_class), &error), &error);
  return 1;
}

/* quantiles(law, mean, sd, probability) */
static int quantiles(lua_State *L) {
  const covl_array *mean = covl_to_vector(L, 2, "mean"), *sd = covl_to_vector(L, 3, "sd");
  double probability = luaL_checknumber(L, 4);
  cov_law law = read_law(L);
  cov_law_quantiles(law, probability, mean->data, sd->data, mean->rows,
                    covl_new_vector(L, mean->rows)->data);
  return 1;
}

/* moments(law, mean, sd): the mean and the sd of y. */
static int moments(lua_State *L) {
  const covl_array *mean = covl_to_vector(L, 2, "mean"), *sd = covl_to_vector(L, 3, "sd");
  cov_law law = read_law(L);
  double *means = covl_new_vector(L, mean->rows)->data, *sds = covl_new_vector(L, mean->rows)->data;
  for (size_t i = 0; i < mean->rows; i++) {
    cov_moments found = cov_law_moments(law, (cov_moments){mean->data[i], sd->data[i]});
    means[i] = found.mean;
    sds[i] = found.sd;
  }
  return 2;
}

/* judge(law, mean, sd, y) */
static int judge(lua_State *L) {
  const covl_array *mean = covl_to_vector(L, 2, "mean"), *sd = covl_to_vector(L, 3, "sd");
  const covl_array *y = covl_to_vector(L, 4, "y");
  cov_law law = read_law(L);
  if (y->rows != mean->rows)
    covl_fail(L, "there are %zu values of y for %zu predictions", y->rows, mean->rows);
  cov_verdict *verdicts = covl_scratch(L, y->rows, sizeof *verdicts);
  for (size_t i = 0; i < y->rows; i++) {
    if (law.transformed && y->data[i] <= 0)
      covl_fail(L, "the transform needs a positive y, but row %zu has %g", i + 1, y->data[i]);
    verdicts[i] = cov_law_judge(law, (cov_moments){mean->data[i], sd->data[i]}, y->data[i]);
  }
  lua_newtable(L);
  covl_set_verdicts(L, verdicts, y->rows);
  return 1;
}

int covl_open_law(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"quantiles", quantiles}, {"moments", moments}, {"judge", judge}, {NULL, NULL}};
  static const luaL_Reg of_models[] = {
      {"of", law_of}, {"noise_process", noise_process}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
