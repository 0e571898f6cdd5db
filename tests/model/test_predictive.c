/* The predictive distribution against quadrature and draws, and composites through the C API. */
#include "api.h"

#include <unistd.h>

enum { ROWS = 24, DRAWS = 3 };

static double x[ROWS], y[ROWS];

static cov_model_spec spec_of(void **state, double (*value)(double)) {
  for (size_t i = 0; i < ROWS; i++) y[i] = value(x[i] = (double)i / 3);
  return (cov_model_spec){.inputs = 1, .rows = {.x = x, .y = y, .count = ROWS}, .library = *state};
}

static double wave(double t) { return 3 + sin(t) + 0.3 * sin(17 * t); }
static double counted(double t) { return round(2 * wave(t)); }
static double thirds(double t) { return floor(t * 3 / 8); }
static double jump(double t) { return t < 4 ? 0.02 * sin(17 * t) : wave(t); }

/* At one point, over three sets of parameters that differ by much. */
static cov_predictive *mixture_of(const cov_model_spec *spec, cov_predictive *parts[DRAWS]) {
  static const double at = 8.5, factors[DRAWS] = {0.4, 1, 1.7};
  cov_model *model = NULL;
  OK(cov_model_new(spec, &model, NULL));
  size_t width = cov_model_param_count(model), all[] = {0, 1, 2, 3};
  double values[DRAWS * 4];
  for (size_t i = 0; i < DRAWS * width; i++)
    values[i] = cov_model_param(model, i % width).value * factors[(i / width + i % width) % DRAWS];
  cov_predictive *mixture = NULL;
  OK(cov_model_mixture(model, values, DRAWS, (cov_query){&at, 1}, &mixture, NULL));
  for (size_t k = 0; k < DRAWS; k++) {
    OK(cov_model_set(model, all, values + k * width, width, NULL));
    OK(cov_model_predictive(model, (cov_query){&at, 1}, &parts[k], NULL));
  }
  cov_model_free(model);
  return mixture;
}

static double density(const cov_predictive *p, double value) {
  double log_density = NAN;
  OK(cov_predictive_judge(p, &value, (cov_pointwise){.log_density = &log_density}, NULL));
  return exp(log_density);
}

/* The parts' densities are tested against their formulas elsewhere. */
static double mean_density(cov_predictive *const parts[DRAWS], double value) {
  return (density(parts[0], value) + density(parts[1], value) + density(parts[2], value)) / DRAWS;
}

static void expect_draws_agree(const cov_predictive *p, bool noisy) {
  enum { MANY = 40000 };
  static double draws[MANY];
  OK(cov_predictive_sample(p, noisy, MANY, 1, draws, NULL));
  const cov_summary *s = cov_predictive_summary(p);
  double quantile = NAN, below = 0, sum = 0;
  bool has_quantile = cov_predictive_quantiles(p, 0.8, noisy, &quantile, NULL) == COV_OK;
  assert_true(has_quantile == (!noisy || s->gaussian_noise));
  for (size_t i = 0; i < MANY; i++) below += draws[i] < quantile, sum += draws[i];
  if (has_quantile) expect_near(below / MANY, 0.8, 4 * sqrt(0.16 / MANY));
  if (noisy) expect_near(sum / MANY, s->mean[0], 4 * s->sd_obs[0] / sqrt(MANY));
}

static void free_all(cov_predictive *mixture, cov_predictive *parts[DRAWS]) {
  cov_predictive_free(mixture);
  for (size_t k = 0; k < DRAWS; k++) cov_predictive_free(parts[k]);
}

static void mixtures_follow_their_density(void **state) {
  enum { STEPS = 20000 };
  const double step = 2e-3, observed = 3.5;
  for (int kind = 0; kind < 3; kind++) {
    cov_model_spec spec = spec_of(state, wave);
    if (kind == 1) spec.process = (cov_process){true, COV_VALUE(6)};
    if (kind == 2) spec.transform = (cov_transform){COV_BOX_COX, COV_VALUE(0.3)};
    cov_predictive *parts[DRAWS], *p = mixture_of(&spec, parts);
    double upper = NAN, below = 0, below_upper = 0, first = 0, second = 0, crps = 0;
    OK(cov_predictive_quantiles(p, 0.9, true, &upper, NULL));
    for (int i = 0; i < STEPS; i++) {
      double v = (kind == 2 ? 0 : -16) + (i + 0.5) * step, share = step * mean_density(parts, v);
      crps += step * pow(below + share / 2 - (v > observed), 2);
      below += share;
      below_upper += share * fmin(1, fmax(0, (upper - v) / step + 0.5));
      first += share * v;
      second += share * v * v;
    }
    cov_scores scores;
    OK(cov_predictive_score(p, &observed, &scores, NULL));
    expect_near(scores.log_score, log(mean_density(parts, observed)), 1e-12);
    expect_near(scores.crps, crps, 1e-5);
    expect_near(below_upper, 0.9, 1e-5);
    expect_near(cov_predictive_summary(p)->mean[0], first, 1e-5);
    expect_near(cov_predictive_summary(p)->sd_obs[0], sqrt(second - first * first), 1e-5);
    expect_draws_agree(p, true);
    expect_draws_agree(p, false);
    free_all(p, parts);
  }
}

static void a_mixture_of_counts_follows_its_probabilities(void **state) {
  cov_model_spec spec = spec_of(state, counted);
  spec.likelihood.family = COV_POISSON;
  cov_predictive *parts[DRAWS], *p = mixture_of(&spec, parts);
  double first = 0, second = 0;
  for (int count = 0; count < 300; count++) {
    double share = mean_density(parts, count);
    expect_near(density(p, count), share, 1e-12);
    first += share * count;
    second += share * count * count;
  }
  expect_near(cov_predictive_summary(p)->mean[0], first, 1e-6);
  expect_near(cov_predictive_summary(p)->sd_obs[0], sqrt(second - first * first), 1e-6);
  expect_draws_agree(p, true);
  expect_draws_agree(p, false);
  assert_int_equal(cov_predictive_score(p, &(double){1.5}, &(cov_scores){0}, NULL), COV_INVALID);
  free_all(p, parts);
}

static void expect_report(cov_model *model, const char *piece) {
  cov_report *report = NULL;
  OK(cov_model_report(model, 0, &report, NULL));
  char *text = cov_report_text(report);
  expect_text(text, piece);
  free(text);
  cov_report_free(report);
}

static void classes_are_one_model(void **state) {
  static const char *const names[] = {"low", "middle", "high"};
  cov_model_spec spec = spec_of(state, thirds);
  cov_model *model = NULL;
  cov_error error;
  OK(cov_classes_new(&spec, names, 3, &model, NULL));
  OK(cov_model_fit(model, (cov_fit_options){0}, NULL));
  assert_string_equal(cov_model_class(model, 2), "high");
  size_t index = cov_model_find_param(model, "middle/matern52.variance");
  assert_true(cov_model_param(model, index).value ==
              cov_model_param(cov_model_part(model, 1), 0).value);

  expect_report(model, "each class against the rest");

  double at[] = {1, 4, 7}, means[3], draws[300], ones = 0;
  cov_predictive *p = NULL;
  OK(cov_model_predictive(model, (cov_query){at, 3}, &p, NULL));
  for (size_t i = 0; i < 3; i++) assert_true(cov_predictive_summary(p)->likeliest[i] == (double)i);
  OK(cov_predictive_sample(p, true, 100, 1, draws, NULL));
  for (size_t i = 0; i < 100; i++) ones += draws[3 * i + 1] == 1;
  expect_near(ones / 100, cov_predictive_summary(p)->probabilities[4], 0.2);
  cov_predictive_free(p);
  assert_int_equal(cov_model_predict(model, (cov_query){at, 3}, (cov_prediction){means}, &error),
                   COV_INVALID);
  expect_text(error.message, "cov_model_predictive");
  assert_int_equal(cov_model_residuals(model, draws, NULL), COV_INVALID);

  assert_int_equal(cov_model_add(model, (cov_rows){at, &(double){3}, .count = 1}, &error),
                   COV_INVALID);
  expect_text(error.message, "from 0 to 2, but row 25 has 3");
  assert_non_null(cov_model_last_fit(model));
  OK(cov_model_set(cov_model_part(model, 0), &(size_t){0}, &(double){2}, 1, NULL));
  assert_null(cov_model_last_fit(model));
  cov_model_free(model);
}

static void experts_are_one_model_and_come_apart(void **state) {
  cov_model_spec spec = spec_of(state, jump);
  cov_model *model = NULL;
  double at = 3.9, mean = NAN, sd = NAN;
  cov_query query = {&at, 1};
  OK(cov_experts_new(&spec, &(cov_experts_spec){.count = 2}, &model, NULL));
  assert_int_equal(cov_model_predict(model, query, (cov_prediction){&mean}, NULL), COV_INVALID);
  OK(cov_model_fit(model, (cov_fit_options){0}, NULL));
  assert_int_equal(cov_model_spec_of(cov_model_part(model, 0))->rows.count, ROWS / 2);
  OK(cov_model_predict(model, query, (cov_prediction){&mean, .sd_obs = &sd}, NULL));
  assert_int_equal(cov_model_evidence(model, &(cov_evidence){0}, NULL), COV_INVALID);

  expect_report(model, "2/noise");

  char file[] = "/tmp/covary-experts-XXXXXX";
  assert_int_equal(close(mkstemp(file)), 0);
  OK(cov_model_save(model, file, (cov_save_options){0}, NULL));
  cov_experts pieces;
  for (int pass = 0; pass < 2; pass++) {
    OK(cov_experts_load(*state, file, &pieces, NULL));
    double weights[2], means[2], sds[2], features[] = {1, (at - 23.0 / 6) / (sqrt(50) / 3)};
    cov_gate_weights(pieces.gate, features, 1, weights);
    for (size_t k = 0; k < 2; k++)
      OK(cov_model_predict(pieces.models[k], query, (cov_prediction){means + k, .sd_obs = sds + k},
                           NULL));
    cov_mixture mixture = {2, weights, means, sds};
    expect_near(cov_mixture_moments(mixture).mean, mean, 1e-9);
    expect_near(cov_mixture_moments(mixture).sd, sd, 1e-9);
    expect_near(cov_mixture_judge(mixture, cov_mixture_quantile(mixture, 0.975)).z, 1.959963985,
                1e-7);
    OK(cov_experts_save(&pieces, file, NULL));
    cov_experts_free(&pieces);
  }
  unlink(file);
  cov_model_free(model);
}

/* Widths and weights range over many powers of ten, so that the modes often lie far apart. */
static void quantiles_invert_any_mixture(void **state) {
  (void)state;
  for (int trial = 1; trial <= 2000; trial++) {
    double weights[4], means[4], sds[4], total = 0, below = 0;
    size_t count = 2 + (size_t)trial % 3;
    for (size_t k = 0; k < count; k++) {
      double angle = trial * (1.7 + (double)k);
      total += weights[k] = exp(8 * sin(angle));
      means[k] = 50 * sin(3 * angle);
      sds[k] = exp(5 * cos(7 * angle));
    }
    for (size_t k = 0; k < count; k++) weights[k] /= total;
    double probability = 1 / (1 + exp(9 * cos(trial)));
    double found = cov_mixture_quantile((cov_mixture){count, weights, means, sds}, probability);
    for (size_t k = 0; k < count; k++)
      below += weights[k] * erfc((means[k] - found) / sds[k] / M_SQRT2) / 2;
    expect_near(below, probability, 1e-9);
  }
}

static void the_gates_gradient_agrees_with_differences(void **state) {
  (void)state;
  enum { EXPERTS = 3, TERMS = 2, SIZE = EXPERTS * TERMS, POINTS = 9 };
  double coefficients[SIZE], gradient[SIZE], features[POINTS * TERMS], densities[POINTS * EXPERTS];
  for (int i = 0; i < SIZE; i++) coefficients[i] = sin(3 * i + 1);
  for (int i = 0; i < POINTS * TERMS; i++) features[i] = i % TERMS ? 2 * cos(5 * i) : 1;
  for (int i = 0; i < POINTS * EXPERTS; i++) densities[i] = i % 6 == 2 ? -INFINITY : sin(i * i);
  cov_gate gate = {EXPERTS, TERMS, coefficients};
  cov_gate_rows rows = {features, densities, POINTS};
  cov_gate_objective(gate, rows, gradient);
  for (int i = 0; i < SIZE; i++) {
    coefficients[i] += 1e-5;
    double above = cov_gate_objective(gate, rows, NULL);
    coefficients[i] -= 2e-5;
    expect_near(gradient[i], (above - cov_gate_objective(gate, rows, NULL)) / 2e-5, 1e-8);
    coefficients[i] += 1e-5;
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(mixtures_follow_their_density),
                                     LIBRARY_TEST(a_mixture_of_counts_follows_its_probabilities),
                                     LIBRARY_TEST(classes_are_one_model),
                                     LIBRARY_TEST(experts_are_one_model_and_come_apart),
                                     cmocka_unit_test(quantiles_invert_any_mixture),
                                     cmocka_unit_test(the_gates_gradient_agrees_with_differences)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
