/* Hypervolumes against a count of cells, and their expected gain against sampling. */
#include "../model/api.h"

#include <covary/suggest.h>
#include <gsl/gsl_randist.h>

enum { SIDE = 5, MOST_ROWS = 12 };

/* Whole values make many ties, and some lie on or beyond the reference point. */
static void the_hypervolume_is_the_count_of_dominated_cells(void **state) {
  (void)state;
  gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
  const double reference[] = {SIDE, SIDE, SIDE, SIDE};
  for (size_t round = 0; round < 600; round++) {
    size_t objectives = 1 + round % 4, count = 1 + gsl_rng_uniform_int(generator, MOST_ROWS);
    double values[MOST_ROWS * 4] = {0}, volume, cells = 0;
    for (size_t i = 0; i < count * objectives; i++)
      values[i] = (double)gsl_rng_uniform_int(generator, SIDE + 2);
    for (size_t cell = 0; cell < (size_t)pow(SIDE, (double)objectives); cell++) {
      bool is_dominated = false;
      for (size_t i = 0; i < count; i++) {
        size_t k = 0;
        for (size_t rest = cell; k < objectives; k++, rest /= SIDE)
          if (values[i * objectives + k] > (double)(rest % SIDE)) break;
        is_dominated |= k == objectives;
      }
      cells += is_dominated;
    }
    OK(cov_front_hypervolume((cov_front){values, count, objectives, reference}, &volume, NULL,
                             NULL));
    expect_near(volume, cells, 0);
  }
  gsl_rng_free(generator);
}

static void the_reference_point_lies_just_beyond_the_pareto_set(void **state) {
  (void)state;
  const double values[] = {0, 30, 90, 90, 10, 10, 10, 11}, partly[] = {NAN, 40};
  double reference[2], volume;
  bool is_optimal[4];
  OK(cov_front_pareto((cov_front){values, 4, 2}, is_optimal, NULL));
  assert_true(is_optimal[0] && !is_optimal[1] && is_optimal[2] && !is_optimal[3]);
  OK(cov_front_hypervolume((cov_front){values, 4, 2}, &volume, reference, NULL));
  expect_near(volume, 11 * 2 + 1 * 20, 1e-12);
  OK(cov_front_hypervolume((cov_front){values, 4, 2, partly}, &volume, reference, NULL));
  expect_near(reference[0], 11, 1e-12);
  expect_near(reference[1], 40, 0);
  assert_int_equal(cov_front_pareto((cov_front){partly, 1, 2}, is_optimal, NULL), COV_INVALID);
  assert_int_equal(cov_front_pareto((cov_front){values, 1, 5}, is_optimal, NULL), COV_INVALID);
}

enum { ROWS = 5, OBJECTIVES = 3 };
/* The last is where a point is to be added. */
static const double X[] = {0, 1, 2.5, 3, 5, 1.6};
static const double Y[OBJECTIVES][ROWS] = {
    {1, -0.5, 0.3, 1.2, 0}, {-1, 0.4, -0.2, -0.6, 1}, {0.5, 0.1, 0.9, -1, -0.3}};
static const double REFERENCE[] = {2, 1.5, 1.8};
static const cov_axis LINE = {COV_AXIS_REAL, -1, 6};

/* The mean gain over joint draws. A front that is not drawn has the values given. */
static double sampled_gain(cov_model **models, const double *known) {
  enum { DRAWS = 20000 };
  static double draws[OBJECTIVES][DRAWS][ROWS + 1];
  for (size_t k = 0; k < OBJECTIVES; k++)
    OK(cov_model_sample(models[k], (cov_query){X, ROWS + 1}, false, DRAWS, k, draws[k][0], NULL));
  double sum = 0;
  for (size_t d = 0; d < DRAWS; d++) {
    double values[(ROWS + 1) * OBJECTIVES], before, after;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
      values[i] =
          known && i / OBJECTIVES < ROWS ? known[i] : draws[i % OBJECTIVES][d][i / OBJECTIVES];
    OK(cov_front_hypervolume((cov_front){values, ROWS, OBJECTIVES, REFERENCE}, &before, NULL,
                             NULL));
    OK(cov_front_hypervolume((cov_front){values, ROWS + 1, OBJECTIVES, REFERENCE}, &after, NULL,
                             NULL));
    sum += after - before;
  }
  return sum / DRAWS;
}

static void the_expected_gain_matches_sampling(void **state) {
  cov_model *models[OBJECTIVES];
  double means[ROWS * OBJECTIVES], worth, sum = 0;
  for (size_t k = 0; k < OBJECTIVES; k++) {
    OK(unit_model(state, (cov_rows){X, Y[k], .count = ROWS}, COV_CONSTANT, &models[k], NULL));
    for (size_t i = 0; i < ROWS; i++)
      OK(cov_model_predict(models[k], (cov_query){X + i, 1},
                           (cov_prediction){means + i * OBJECTIVES + k}, NULL));
  }
  cov_goal goal = {&LINE, 1, .objectives = (const cov_model **)models,
                   .front = {means, ROWS, OBJECTIVES, REFERENCE}};
  OK(cov_goal_worth(&goal, X + ROWS, 1, &worth, NULL));
  expect_near(worth, log(sampled_gain(models, means)), 0.06);

  goal.front_points = X;
  const int seeds = 200;
  for (goal.seed = 0; goal.seed < (uint64_t)seeds; goal.seed++) {
    OK(cov_goal_worth(&goal, X + ROWS, 1, &worth, NULL));
    sum += exp(worth) / seeds;
  }
  expect_near(log(sum), log(sampled_gain(models, NULL)), 0.08);
  /* Whatever its value, a point of the front adds nothing to it. */
  OK(cov_goal_worth(&goal, X + 1, 1, &worth, NULL));
  assert_true(exp(worth) < 0.02 * sum);
  for (size_t k = 0; k < OBJECTIVES; k++) cov_model_free(models[k]);
}

/* Against a front of one point and a far reference, the gain is that of either objective alone. */
static void the_gain_holds_far_into_the_tail(void **state) {
  cov_model *model = NULL;
  OK(unit_model(state, (cov_rows){X, Y[0], .count = ROWS}, COV_CONSTANT, &model, NULL));
  const cov_model *twice[] = {model, model};
  const double scores[] = {-4, -6, -7, -8.5, -12, -60, -3000}, far = 1e4;
  double mean, sd, both, alone;
  OK(cov_model_predict(model, (cov_query){X + ROWS, 1}, (cov_prediction){&mean, &sd}, NULL));
  for (size_t i = 0; i < sizeof scores / sizeof *scores; i++) {
    const double best[] = {mean + scores[i] * sd, mean + scores[i] * sd};
    const double reference[] = {mean + far, mean + far};
    cov_goal goal = {&LINE, 1, .objectives = twice, .front = {best, 1, 2, reference}};
    OK(cov_goal_worth(&goal, X + ROWS, 1, &both, NULL));
    OK(cov_goal_worth(&(cov_goal){&LINE, 1, model, best[0]}, X + ROWS, 1, &alone, NULL));
    expect_near(both, alone + log(2 * far), 1e-5);
  }
  cov_model_free(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LIBRARY_TEST(the_hypervolume_is_the_count_of_dominated_cells),
      LIBRARY_TEST(the_reference_point_lies_just_beyond_the_pareto_set),
      LIBRARY_TEST(the_expected_gain_matches_sampling),
      LIBRARY_TEST(the_gain_holds_far_into_the_tail)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
