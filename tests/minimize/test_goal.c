/* The acquisition function against quadrature, and its maximum against a fine grid. */
#include "../model/api.h"

#include <covary/suggest.h>

static const double X[] = {0, 1, 2.5, 3, 5}, Y[] = {1, -0.5, 0.3, 1.2, 0};
static const cov_axis LINE = {COV_AXIS_REAL, -1, 6};

static cov_model *some_model(void **state) {
  cov_model *model = NULL;
  OK(unit_model(state, (cov_rows){X, Y, .count = 5}, COV_CONSTANT, &model, NULL));
  return model;
}

/* The logarithm of the integral of t^power phi(z - t) over t > 0, by Simpson's rule. */
static double log_moment(double z, int power) {
  const int steps = 20000;
  double width = (z < -1 ? -40 / z : z + 12) / steps, sum = 0;
  for (int i = 0; i <= steps; i++) {
    double t = i * width, weight = i % 2 ? 4 : 2 - (i == 0);
    sum += weight * pow(t, power) * exp(z * t - t * t / 2);
  }
  return log(sum * width / 3) - z * z / 2 - log(2 * M_PI) / 2;
}

static void utility_matches_quadrature_far_into_the_tail(void **state) {
  cov_model *model = some_model(state);
  const double at = 1.7, scores[] = {6, 1, 0, -2, -4.999, -5.001, -12, -60, -3000};
  double mean, sd, utility;
  OK(cov_model_predict(model, (cov_query){&at, 1}, (cov_prediction){&mean, &sd}, NULL));
  for (size_t i = 0; i < sizeof scores / sizeof *scores; i++) {
    double z = scores[i], improvement = log(sd) + log_moment(z, 1);
    cov_goal goal = {&LINE, 1, model, .best = mean + z * sd};
    OK(cov_goal_worth(&goal, &at, 1, &utility, NULL));
    expect_near(utility, improvement, 1e-7);

    cov_limit limits[] = {{model, mean + z * sd}, {model, mean - sd, .is_floor = true}};
    goal = (cov_goal){&LINE, 1, model, goal.best, .noise_sd = 0.5, limits, 2};
    OK(cov_goal_worth(&goal, &at, 1, &utility, NULL));
    expect_near(utility,
                improvement + log(1 - 0.5 / hypot(sd, 0.5)) + log_moment(z, 0) + log_moment(1, 0),
                1e-7);
  }
  cov_model_free(model);
}

static void the_maximiser_beats_a_fine_grid(void **state) {
  enum { POINTS = 20001 };
  static double grid[POINTS], worths[POINTS];
  cov_model *model = some_model(state);
  for (int i = 0; i < POINTS; i++) grid[i] = -1 + 7.0 * i / (POINTS - 1);
  for (uint64_t seed = 0; seed < 6; seed++) {
    cov_goal goal = {&LINE, 1, model, .best = -pow(3, (double)seed - 1), .seed = seed};
    double x, utility, again, most = -INFINITY;
    OK(cov_goal_worth(&goal, grid, POINTS, worths, NULL));
    for (int i = 0; i < POINTS; i++) most = fmax(most, worths[i]);
    OK(cov_goal_suggest(&goal, &x, &utility, NULL));
    OK(cov_goal_worth(&goal, &x, 1, &again, NULL));
    expect_near(utility, again, 1e-9 * fabs(again));
    assert_true(utility > most - 1e-5);
  }
  cov_model_free(model);
}

/* Far goals make steep slopes. The utility then has a peak at each end of the line. */
static void the_maximiser_reaches_a_peak_on_any_slope(void **state) {
  cov_model *model = some_model(state);
  for (int power = 3; power < 9; power++)
    for (uint64_t seed = 0; seed < 30; seed++) {
      cov_goal goal = {&LINE, 1, model, .best = -pow(3, power), .seed = seed};
      double x, utility;
      OK(cov_goal_suggest(&goal, &x, &utility, NULL));
      expect_near(x, x < 0 ? LINE.low : LINE.high, 1e-9);
    }
  cov_model_free(model);
}

static void integers_are_chosen_once_each(void **state) {
  cov_model *model = some_model(state);
  const cov_axis axis = {COV_AXIS_INTEGER, -1, 2};
  double taken[5], utility, sum = 0;
  cov_goal goal = {&axis, 1, model, .taken = taken};
  for (; goal.taken_count < 4; goal.taken_count++) {
    OK(cov_goal_suggest(&goal, &taken[goal.taken_count], &utility, NULL));
    sum += pow(2, taken[goal.taken_count] + 1);
  }
  expect_near(sum, 1 + 2 + 4 + 8, 0);
  OK(cov_goal_suggest(&goal, &taken[4], &utility, NULL));
  assert_true(utility == -INFINITY);
  cov_model_free(model);
}

static void a_faulty_goal_is_refused(void **state) {
  cov_model *model = some_model(state);
  const cov_axis backwards = {COV_AXIS_REAL, 1, 0}, plane[] = {LINE, LINE};
  const cov_axis logarithmic = {COV_AXIS_REAL, 0, 1, true}, halves = {COV_AXIS_INTEGER, 0.5, 3};
  const cov_goal goals[] = {{0},          {&backwards, 1},   {&logarithmic, 1},
                            {&halves, 1}, {plane, 2, model}, {&LINE, 1, model, NAN}};
  double x[2], utility;
  for (size_t i = 0; i < sizeof goals / sizeof *goals; i++)
    assert_int_equal(cov_goal_suggest(&goals[i], x, &utility, NULL), COV_INVALID);
  cov_model_free(model);
}

/* The nearest point of the simplex is x less a constant, cut off at 0 (Held et al., 1974). */
static void a_repair_is_the_nearest_point_of_a_simplex(void **state) {
  (void)state;
  enum { PARTS = 5 };
  const char *names[PARTS] = {"a", "b", "c", "d", "e"};
  cov_axis axes[PARTS];
  for (size_t j = 0; j < PARTS; j++) axes[j] = (cov_axis){.high = 1, .name = names[j]};
  cov_formula *sum = NULL;
  OK(cov_formula_parse("a + b + c + d + e - 1", names, PARTS, NULL, &sum, NULL));
  const cov_constraint twice[] = {{sum, COV_EQUAL_TO_ZERO}, {sum, COV_EQUAL_TO_ZERO}};
  const cov_goal goal = {axes, PARTS, .constraints = twice, .constraint_count = 2};
  for (int round = 1; round <= 200; round++) {
    double start[PARTS], x[PARTS], low = -3, high = 3;
    for (size_t j = 0; j < PARTS; j++) x[j] = start[j] = sin(round * (1.7 + (double)(j * j)));
    for (int halving = 0; halving < 60; halving++) {
      double total = 0, middle = (low + high) / 2;
      for (size_t j = 0; j < PARTS; j++) total += fmax(start[j] - middle, 0);
      *(total > 1 ? &low : &high) = middle;
    }
    bool found, allowed;
    OK(cov_goal_repair(&goal, x, &found, NULL));
    OK(cov_goal_allows(&goal, x, 0, &allowed, NULL));
    assert_true(found && allowed);
    for (size_t j = 0; j < PARTS; j++) expect_near(x[j], fmax(start[j] - low, 0), 1e-13);
  }
  axes[0].name = NULL;
  assert_int_equal(cov_goal_check(&goal, NULL), COV_INVALID);
  cov_formula_free(sum);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(utility_matches_quadrature_far_into_the_tail),
                                     LIBRARY_TEST(the_maximiser_beats_a_fine_grid),
                                     LIBRARY_TEST(the_maximiser_reaches_a_peak_on_any_slope),
                                     LIBRARY_TEST(integers_are_chosen_once_each),
                                     LIBRARY_TEST(a_repair_is_the_nearest_point_of_a_simplex),
                                     LIBRARY_TEST(a_faulty_goal_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
