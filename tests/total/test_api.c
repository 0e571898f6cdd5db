/* Streams of draws, totals and sensitivity through the C API. */
#include "../model/api.h"

enum { ROWS = 12, POINTS = 1600, DRAWS = 70 };

/* A model of 3 a + b. */
static cov_model *plane(void **state, const char *text) {
  double x[2 * ROWS], y[ROWS];
  cov_random_uniform(x, sizeof x / sizeof *x, 1);
  for (size_t i = 0; i < ROWS; i++) y[i] = 3 * x[2 * i] + x[2 * i + 1];
  cov_kernel *kernel = NULL;
  OK(cov_kernel_parse(*state, text, &kernel, NULL));
  cov_model *model = NULL;
  OK(cov_model_new(&(cov_model_spec){kernel, 2, .rows = {x, y, .count = ROWS},
                                     .noise = {.variance = COV_FIXED(1e-3)}, .library = *state},
                   &model, NULL));
  cov_kernel_free(kernel);
  return model;
}

static void a_stream_follows_its_points_and_ends(void **state) {
  static double x[2 * POINTS], draws[DRAWS * POINTS], means[POINTS], sd[POINTS];
  static cov_estimate estimates[POINTS];
  cov_model *model = plane(state, "matern32{length=1, variance=1}");
  cov_stream *stream = NULL;
  OK(cov_stream_new((size_t)2 * DRAWS, 1, &stream, NULL));
  cov_query query = {x, POINTS};
  for (uint64_t seed = 2; seed < 4; seed++) {
    cov_random_uniform(x, sizeof x / sizeof *x, seed);
    OK(cov_stream_next(stream, model, query, false, DRAWS, draws, NULL));
    OK(cov_summarise(draws, DRAWS, POINTS, 0, estimates, NULL));
    OK(cov_model_predict(model, query, (cov_prediction){means, sd}, NULL));
    for (size_t i = 0; i < POINTS; i++) assert_true(fabs(estimates[i].mean - means[i]) < sd[i]);
  }
  assert_int_equal(cov_stream_next(stream, model, query, false, 1, draws, NULL), COV_INVALID);
  cov_stream_free(stream);
  cov_model_free(model);
}

static void totals_and_indices_of_a_plane(void **state) {
  cov_model *model = plane(state, "linear{variance=100}");
  const double x[] = {0, 1, 1, 0, NAN, 0, 1, 1}, weights[] = {1, 2, 1, 3};
  size_t groups[] = {1, 0, COV_NO_GROUP, 1};
  cov_total_options options = {weights, groups, 2, .has_threshold = true, .threshold = 2};
  cov_totals *t = NULL;
  OK(cov_model_total(model, (cov_query){x, 4}, options, &t, NULL));
  assert_true(fabs(t->total.estimates[0].mean - 6) + fabs(t->total.estimates[1].mean - 13) < 0.01);
  assert_true(t->area.estimates[1].mean == 3 && t->exceeds[0] == 1);
  cov_totals_free(t);
  groups[0] = 2;
  assert_int_equal(cov_model_total(model, (cov_query){x, 4}, options, &t, NULL), COV_INVALID);

  cov_input inputs[] = {{{COV_UNIFORM, 0, 1}}, {{COV_UNIFORM, 0, 1}}};
  cov_uncertain uncertain = {inputs, .draws = 32, .points = 1024};
  cov_index first[2], total[2];
  OK(cov_model_sobol(model, uncertain, first, total, NULL));
  assert_true(fabs(first[0].value - 0.9) + fabs(total[1].value - 0.1) < 0.01);
  inputs[1].distribution.kind = COV_NO_PRIOR;
  assert_int_equal(cov_model_sobol(model, uncertain, first, total, NULL), COV_INVALID);
  cov_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(a_stream_follows_its_points_and_ends),
                                     LIBRARY_TEST(totals_and_indices_of_a_plane)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
