/* A layer maps the variances u and v of the two points, and their covariance k, to
 *
 *   u' = bias + weight u / 2,   k' = bias + weight (sqrt(u v) sin t + (pi - t) k) / (2 pi),
 *
 * where cos t = k / sqrt(u v). The bracket is stationary in t, so the derivatives hold t fixed and
 * stay finite at equal and opposite points. */
#include <covary/plugin.h>

enum { WEIGHT, BIAS, DEPTH };
enum { FIRST, SECOND, SCALE, COSINE, ANGLE, ROWS };

/* At any layer a point's variance is `offset` + `gain` |x|^2 / inputs. */
typedef struct variance_map {
  double offset, gain;
} variance_map;

static inline void multiply_inputs(size_t inputs, const cov_batch *batch) {
  double *first = batch->work[FIRST], *second = batch->work[SECOND], *dot = batch->dp[WEIGHT];
  const double share = 1 / (double)inputs;
  COV_EACH (j, batch) first[j] = second[j] = dot[j] = 0;
  for (size_t i = 0; i < inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i];
    COV_EACH (j, batch) {
      first[j] += a[j] * a[j] * share;
      second[j] += b[j] * b[j] * share;
      dot[j] += a[j] * b[j] * share;
    }
  }
}

static inline double variance(variance_map map, const cov_batch *batch, size_t point, size_t j) {
  return map.offset + map.gain * batch->work[point][j];
}

/* Finds sqrt(u v), cos t and pi - t. A point without variance is taken as parallel to the other. */
static inline void find_angles(variance_map map, const cov_batch *batch) {
  COV_EACH (j, batch) {
    double scale = sqrt(variance(map, batch, FIRST, j)) * sqrt(variance(map, batch, SECOND, j));
    double cosine = batch->value[j] / scale;
    cosine = cosine < 1 ? cosine : 1;
    batch->work[SCALE][j] = scale;
    batch->work[COSINE][j] = cosine > -1 ? cosine : -1;
  }
  COV_EACH (j, batch) batch->work[ANGLE][j] = acos(-batch->work[COSINE][j]);
}

static inline double sine_term(const cov_batch *batch, size_t j) {
  double cosine = batch->work[COSINE][j];
  return batch->work[SCALE][j] * sqrt((1 - cosine) * (1 + cosine));
}

static inline void advance_gradient(double weight, variance_map map, const variance_map *slopes,
                                    const cov_batch *batch) {
  COV_EACH (j, batch) {
    double term = sine_term(batch, j), angle = batch->work[ANGLE][j];
    double by_u = 0.5 * term / variance(map, batch, FIRST, j);
    double by_v = 0.5 * term / variance(map, batch, SECOND, j);
    by_u = term > 0 ? by_u : 0;
    by_v = term > 0 ? by_v : 0;
    for (size_t k = WEIGHT; k <= BIAS; k++)
      batch->dp[k][j] = weight / (2 * COV_PI) *
                        (angle * batch->dp[k][j] + by_u * variance(slopes[k], batch, FIRST, j) +
                         by_v * variance(slopes[k], batch, SECOND, j));
    batch->dp[WEIGHT][j] += (term + angle * batch->value[j]) * (0.5 / COV_PI);
    batch->dp[BIAS][j] += 1;
  }
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const double weight = setup->p[WEIGHT], bias = setup->p[BIAS], half = weight / 2;
  multiply_inputs(setup->inputs, batch);
  COV_EACH (j, batch) {
    batch->value[j] = bias + weight * batch->dp[WEIGHT][j];
    batch->dp[BIAS][j] = 1;
  }
  variance_map map = {bias, weight}, slopes[] = {[WEIGHT] = {0, 1}, [BIAS] = {1, 0}};
  for (int layer = 0; layer < setup->p[DEPTH]; layer++) {
    find_angles(map, batch);
    if (batch->gradient) advance_gradient(weight, map, slopes, batch);
    COV_EACH (j, batch) {
      double bracket = sine_term(batch, j) + batch->work[ANGLE][j] * batch->value[j];
      batch->value[j] = bias + half / COV_PI * bracket;
    }
    slopes[WEIGHT] = (variance_map){map.offset / 2 + half * slopes[WEIGHT].offset,
                                    map.gain / 2 + half * slopes[WEIGHT].gain};
    slopes[BIAS].offset = 1 + half * slopes[BIAS].offset;
    map = (variance_map){bias + half * map.offset, half * map.gain};
  }
}

static double smoothness(const cov_setup *setup) { return setup->p[DEPTH] > 0 ? 1.5 : INFINITY; }

static const cov_param_def params[] = {
    [WEIGHT] = {.name = "weight",
                .summary = "The variance of a layer's weights, times its width",
                .initial = 1,
                .search_min = 1e-4,
                .search_max = 1e3},
    [BIAS] = {.name = "bias",
              .summary = "The variance of the biases",
              .initial = 1,
              .flags = COV_MIN_ALLOWED,
              .search_min = 1e-6,
              .search_max = 1e4},
    [DEPTH] = {.name = "depth",
               .summary = "Hidden layers",
               .initial = 1,
               .max = 64,
               .flags = COV_INTEGER | COV_MIN_ALLOWED | COV_MAX_ALLOWED}};

COV_PLUGIN({.name = "nngp",
            .summary = "An infinitely wide ReLU network with `depth` hidden layers: functions that "
                       "bend among the data and continue in straight lines.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .work_rows = ROWS,
            .smoothness = smoothness});
