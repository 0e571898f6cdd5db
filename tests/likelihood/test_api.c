/* Likelihoods through the C API. */
#include "../model/api.h"

enum { ROWS = 60 };

static cov_model *make(void **state, cov_likelihood likelihood, cov_rows rows, cov_trend trend,
                       const char *solver) {
  const cov_arg args[] = {{"variance", COV_VALUE(1)}, {"length", COV_VALUE(1)}};
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "matern32"), &(cov_kernel_spec){args, 2}, &kernel,
                    NULL));
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = rows,
                         .mean.trend = trend,
                         .solver = solver,
                         .likelihood = likelihood,
                         .inference = "laplace"};
  if (likelihood.family == COV_STUDENT_NOISE) spec.noise.variance = (cov_param)COV_VALUE(0.02);
  cov_model *model = NULL;
  OK(cov_model_new(&spec, &model, NULL));
  cov_kernel_free(kernel);
  return model;
}

/* With prior N(0, 1) and y = 1, the mode solves f = 1 - exp(f), so it is 0. */
static void one_count_follows_the_formulas(void **state) {
  const double x = 0, y = 1, exposure = 3;
  cov_model *model =
      make(state, (cov_likelihood){COV_POISSON}, (cov_rows){&x, &y, NULL, 1}, COV_NO_TREND, NULL);
  cov_evidence evidence;
  OK(cov_model_evidence(model, &evidence, NULL));
  expect_near(evidence.fit, -1, 1e-9);
  expect_near(evidence.value, -1 - log(2) / 2, 1e-9);
  double mean, sd, sd_obs, upper;
  OK(cov_model_predict(model, (cov_query){&x, 1, &exposure}, (cov_prediction){&mean, &sd, &sd_obs},
                       NULL));
  expect_near(mean, 3 * exp(0.25), 1e-8);
  expect_near(sd, mean * sqrt(expm1(0.5)), 1e-8);
  expect_near(sd_obs, sqrt(sd * sd + mean), 1e-8);
  cov_query query = {&x, 1, .latent = true};
  OK(cov_model_predict(model, query, (cov_prediction){&mean, &sd}, NULL));
  expect_near(mean, 0, 1e-9);
  OK(cov_model_respond(model, query, (cov_latent){&mean, &sd}, (cov_response){.upper = &upper},
                       NULL));
  expect_near(upper, exp(1.959963984540054 * sqrt(0.5)), 1e-8);
  assert_int_equal(cov_model_predict(model, query, (cov_prediction){.sd_obs = &sd}, NULL),
                   COV_INVALID);
  cov_model_free(model);
}

static double evidence_at(cov_model *model, size_t index, double value) {
  cov_evidence evidence;
  OK(cov_model_set(model, &index, &value, 1, NULL));
  OK(cov_model_evidence(model, &evidence, NULL));
  return evidence.value;
}

static void expect_exact_gradient(cov_model *model) {
  double gradient[4];
  OK(cov_model_gradient(model, gradient, NULL));
  for (size_t i = 0; i < cov_model_param_count(model); i++) {
    double value = cov_model_param(model, i).value, step = 1e-4 * value;
    double change = evidence_at(model, i, value + step) - evidence_at(model, i, value - step);
    expect_near(gradient[i] * value, change / (2 * step) * value, 1e-4);
    evidence_at(model, i, value);
  }
}

static void gradients_agree_with_differences(void **state) {
  const cov_likelihood likelihoods[] = {
      {COV_BERNOULLI}, {COV_POISSON}, {COV_STUDENT_NOISE, COV_VALUE(3)}};
  double x[ROWS], y[3][ROWS];
  for (int i = 0; i < ROWS; i++) {
    x[i] = (i * 7 % ROWS) / 5.0;
    double f = sin(x[i]), scatter = sin(i * i);
    y[0][i] = f + scatter > 0.3;
    y[1][i] = floor(exp(1 + f + scatter));
    y[2][i] = f + scatter / 5 + (i % 9 == 0 ? 3 : 0);
  }
  for (size_t k = 0; k < 6; k++) {
    cov_model *model = make(state, likelihoods[k / 2], (cov_rows){x, y[k / 2], NULL, ROWS},
                            COV_LINEAR, k % 2 ? "dense" : "statespace");
    expect_exact_gradient(model);
    cov_model_free(model);
  }
}

/* The non-concave rows, and so the room that a prediction needs, come after it is made. */
static void a_workspace_grows_with_the_outliers(void **state) {
  double x[ROWS], y[ROWS], at = 2.5, alone[2], within[2];
  for (int i = 0; i < ROWS; i++) {
    x[i] = i / 5.0;
    y[i] = sin(x[i]) + (i % 4 == 0 ? 5 + i : 0);
  }
  cov_model *model = make(state, (cov_likelihood){COV_STUDENT_NOISE}, (cov_rows){x, y, NULL, ROWS},
                          COV_CONSTANT, "dense");
  cov_workspace *workspace = NULL;
  OK(cov_workspace_new(model, 1, &workspace, NULL));
  OK(cov_model_predict(model, (cov_query){&at, 1, .workspace = workspace},
                       (cov_prediction){within, within + 1}, NULL));
  OK(cov_model_predict(model, (cov_query){&at, 1}, (cov_prediction){alone, alone + 1}, NULL));
  expect_near(within[0], sin(at), 0.05);
  expect_near(within[1], alone[1], 1e-14);
  cov_workspace_free(workspace);
  cov_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(one_count_follows_the_formulas),
                                     LIBRARY_TEST(gradients_agree_with_differences),
                                     LIBRARY_TEST(a_workspace_grows_with_the_outliers)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
