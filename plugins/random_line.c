/* z' S z, where z is 1 and then x - center, and S is the covariance of a random intercept and its
 * slopes. The intercept has variance 1 here, and slope i has sd ratio[i]. Its correlation with the
 * intercept is cor[i], and what is left of the slopes has correlations of its own, given as partial
 * ones, so that any values between -1 and 1 make a valid S. */
#include <covary/plugin.h>

enum { MOST_SLOPES = 3 };

/* Where each list begins in p, in multiples of the inputs. */
enum { RATIO, COR, CENTER, PARTIAL };

/* The correlations of the slopes given the intercept. The partial ones are those of slopes 1 and 2,
 * of 1 and 3, and of 2 and 3 given 1 too. `slopes` are the derivatives of the last. */
typedef struct remainder_correlations {
  double between[MOST_SLOPES][MOST_SLOPES], slopes[MOST_SLOPES];
} remainder_correlations;

static inline remainder_correlations correlate(const double *partial, size_t inputs) {
  double a = inputs > 1 ? partial[0] : 0, b = inputs > 2 ? partial[1] : 0,
         given = inputs > 2 ? partial[2] : 0;
  double rest = sqrt((1 - a * a) * (1 - b * b)), c = a * b + given * rest;
  return (remainder_correlations){
      {{1, a, b}, {a, 1, c}, {b, c, 1}},
      {b - given * rest * a / (1 - a * a), a - given * rest * b / (1 - b * b), rest}};
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const size_t inputs = setup->inputs;
  const double *ratio = setup->p + RATIO * inputs, *cor = setup->p + COR * inputs,
               *center = setup->p + CENTER * inputs;
  const remainder_correlations r = correlate(setup->p + PARTIAL * inputs, inputs);
  /* At each point: the weight of the intercept, and then those of what is left of the slopes. */
  cov_row *of_a = batch->work, *of_b = batch->work + 1 + MOST_SLOPES;
  double rest[MOST_SLOPES];
  COV_EACH (j, batch) of_a[0][j] = of_b[0][j] = 1;
  for (size_t i = 0; i < inputs; i++) {
    rest[i] = sqrt((1 - cor[i]) * (1 + cor[i]));
    const double along = ratio[i] * cor[i], across = ratio[i] * rest[i], origin = center[i];
    COV_EACH (j, batch) {
      of_a[0][j] += along * (batch->a[i][j] - origin);
      of_b[0][j] += along * (batch->b[i][j] - origin);
      of_a[1 + i][j] = across * (batch->a[i][j] - origin);
      of_b[1 + i][j] = across * (batch->b[i][j] - origin);
    }
  }
  COV_EACH (j, batch) batch->value[j] = of_a[0][j] * of_b[0][j];
  for (size_t i = 0; i < inputs; i++)
    for (size_t k = 0; k < inputs; k++)
      COV_EACH (j, batch) batch->value[j] += r.between[i][k] * (of_a[1 + i][j] * of_b[1 + k][j]);
  if (!batch->gradient) return;

  for (size_t i = 0; i < inputs; i++) {
    double *by_ratio = batch->dp[RATIO * inputs + i], *by_cor = batch->dp[COR * inputs + i];
    const double *a = batch->a[i], *b = batch->b[i], origin = center[i];
    COV_EACH (j, batch) by_cor[j] = 0;
    for (size_t k = 0; k < inputs; k++)
      COV_EACH (j, batch)
        by_cor[j] +=
            r.between[i][k] * ((a[j] - origin) * of_b[1 + k][j] + (b[j] - origin) * of_a[1 + k][j]);
    COV_EACH (j, batch) {
      double by_along = (a[j] - origin) * of_b[0][j] + (b[j] - origin) * of_a[0][j],
             by_across = by_cor[j];
      by_ratio[j] = cor[i] * by_along + rest[i] * by_across;
      by_cor[j] = ratio[i] * (by_along - cor[i] / rest[i] * by_across);
    }
  }
  for (size_t pair = 0; inputs > 1 && pair < inputs; pair++) {
    double *by_partial = batch->dp[PARTIAL * inputs + pair];
    COV_EACH (j, batch) by_partial[j] = 0;
    if (pair + 1 < inputs)
      COV_EACH (j, batch)
        by_partial[j] = of_a[1][j] * of_b[2 + pair][j] + of_a[2 + pair][j] * of_b[1][j];
    if (inputs == MOST_SLOPES)
      COV_EACH (j, batch)
        by_partial[j] += r.slopes[pair] * (of_a[2][j] * of_b[3][j] + of_a[3][j] * of_b[2][j]);
  }
}

COV_SMOOTHNESS(smoothness, INFINITY)

#define CORRELATION                                                                                \
  .min = -1, .max = 1, .role = COV_ROLE_CORRELATION, .flags = COV_PER_INPUT,                       \
  .search_min = -1 + 1e-8, .search_max = 1 - 1e-8

static const cov_param_def params[] = {
    {.name = "ratio",
     .summary = "The sd of a slope, over that of the intercept",
     .initial = 1,
     .role = COV_ROLE_RATE,
     .flags = COV_PER_INPUT},
    {.name = "cor", .summary = "The correlation of a slope with the intercept", CORRELATION},
    {.name = "center",
     .summary = "Where the intercept is",
     .min = -INFINITY,
     .max = INFINITY,
     .role = COV_ROLE_POSITION,
     .flags = COV_SETTING | COV_PER_INPUT},
    {.name = "partial", .summary = "The partial correlation of two slopes", CORRELATION}};

#define SHARED                                                                                     \
  .form = COV_PAIR, .flags = COV_GIVES_GRADIENT, .params = params, .evaluate = evaluate,           \
  .smoothness = smoothness, .work_rows = 2 + 2 * MOST_SLOPES

COV_PLUGIN(
    {.name = "random_line",
     .summary = "A line whose intercept and slope are correlated; see `group`.",
     SHARED,
     .param_count = PARTIAL,
     .max_inputs = 1},
    {.name = "random_plane",
     .summary = "A plane whose intercept and two or three slopes are correlated; see `group`.",
     SHARED,
     .param_count = PARTIAL + 1,
     .min_inputs = 2,
     .max_inputs = MOST_SLOPES});
