/* Each family's default inference, against a long run of sampling on the latent values. */
#include "../model/api.h"
#include "likelihood/likelihood.h"

#include <covary/families.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_randist.h>

enum { ROWS = 12, DRAWS = 12000 };

static const double NOISE = 0.3, SPAN = 4;

typedef struct problem {
  cov_family family;
  double variance, level; /* of the prior, whose length is 1 */
  likelihood truth;
  double x[ROWS], y[ROWS], noise[ROWS], datum[ROWS], offset[ROWS];
  double root[ROWS * ROWS]; /* of the prior's covariance */
} problem;

typedef struct belief {
  double mean[ROWS], sd[ROWS], rate[ROWS]; /* the last is the mean of exp(f) */
  double cov[ROWS * ROWS];
} belief;

static void factor(double *matrix) {
  gsl_matrix_view view = gsl_matrix_view_array(matrix, ROWS, ROWS);
  assert_int_equal(gsl_linalg_cholesky_decomp1(&view.matrix), 0);
}

static void draw_normal(const double *root, gsl_rng *generator, double *out) {
  for (size_t i = 0; i < ROWS; i++) out[i] = gsl_ran_gaussian_ziggurat(generator, 1);
  for (size_t i = ROWS; i-- > 0;) out[i] = dot(root + i * ROWS, out, i + 1);
}

/* v' (L L')^-1 v */
static double distance(const double *root, const double *v) {
  double z[ROWS];
  for (size_t i = 0; i < ROWS; i++) z[i] = (v[i] - dot(root + i * ROWS, z, i)) / root[i * ROWS + i];
  return dot(z, z, ROWS);
}

static void make_rows(problem *p, gsl_rng *generator) {
  cov_family family = p->family;
  if (cov_family_traits_of(family)->ordered) OK(cov_family_for_classes(family, 3, &family, NULL));
  /* A table starts with its traits. */
  p->truth.family = (const likelihood_ops *)cov_family_traits_of(family);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS; k++)
    p->truth.params[k] = p->truth.family->traits.params[k].initial;
  for (size_t k = 0; p->truth.family->traits.ordered && k < 2; k++)
    p->truth.params[k] = 2 * (double)k - 1;
  for (size_t i = 0; i < ROWS; i++) {
    p->x[i] = SPAN * (double)i / ROWS;
    p->noise[i] = p->truth.family->traits.has_noise ? NOISE : 0;
    p->datum[i] = 1;
    for (size_t j = 0; j <= i; j++) {
      double r = sqrt(3) * (p->x[i] - p->x[j]);
      p->root[i * ROWS + j] = p->variance * (1 + r) * exp(-r);
    }
    double f = p->level + sqrt(p->variance) * sin(2 * p->x[i]);
    p->y[i] = likelihood_draw(&p->truth, (row_data){p->noise[i], 1}, f, generator);
  }
  factor(p->root);
}

static belief infer(void **state, const problem *p, const char *inference) {
  const cov_arg args[] = {{"variance", COV_VALUE(p->variance)}, {"length", COV_VALUE(1)}};
  cov_kernel *kernel = NULL;
  OK(cov_kernel_new(cov_library_find(*state, "matern32"), &(cov_kernel_spec){args, 2}, &kernel,
                    NULL));
  const cov_family_traits *traits = &p->truth.family->traits;
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = 1,
                         .rows = {p->x, p->y, NULL, ROWS},
                         .mean = {COV_NO_TREND, .value = p->level},
                         .likelihood.family = p->family,
                         .inference = inference};
  if (traits->has_noise) spec.noise.variance = (cov_param)COV_VALUE(NOISE);
  for (size_t k = 0; traits->ordered && k < 3; k++) spec.likelihood.classes[k] = &"abc"[k];
  for (size_t k = 0; traits->params[k].name; k++)
    spec.likelihood.params[k] = (cov_param)COV_VALUE(p->truth.params[k]);
  cov_model *model = NULL;
  cov_error error;
  if (cov_model_new(&spec, &model, &error) != COV_OK) fail_msg("%s", error.message);
  belief b;
  OK(cov_model_predict(model, (cov_query){p->x, ROWS, .latent = true},
                       (cov_prediction){b.mean, b.sd, .cov = b.cov}, NULL));
  for (size_t i = 0; i < ROWS; i++) b.rate[i] = exp(b.mean[i] + square(b.sd[i]) / 2);
  cov_model_free(model);
  cov_kernel_free(kernel);
  return b;
}

/* The log of the posterior over the Gaussian `near`, at that one's mean plus `off`. */
static double log_ratio(const problem *p, const belief *near, const double *off) {
  double f[ROWS], process[ROWS];
  for (size_t i = 0; i < ROWS; i++) process[i] = (f[i] = near->mean[i] + off[i]) - p->level;
  observations o = {p->truth.family, ROWS, p->truth.params, p->y, p->noise, p->datum, p->offset};
  return o.family->log_density(&o, f) + (distance(near->cov, off) - distance(p->root, process)) / 2;
}

/* Elliptical slice sampling (Murray, Adams and MacKay, 2010). Its target is the exact posterior
 * whichever Gaussian gives the ellipses; one that is near makes it mix faster. */
static belief sample(const problem *p, belief near, gsl_rng *generator) {
  for (size_t k = 0; k < (size_t)ROWS * ROWS; k++) near.cov[k] *= 1.2;
  factor(near.cov);
  belief found = {0};
  double at[ROWS] = {0}, other[ROWS], next[ROWS], value = log_ratio(p, &near, at);
  for (size_t draw = 0; draw < DRAWS; draw++) {
    draw_normal(near.cov, generator, other);
    double least = value + log(gsl_rng_uniform_pos(generator));
    double angle = gsl_ran_flat(generator, 0, 2 * M_PI), ends[] = {angle - 2 * M_PI, angle};
    do {
      for (size_t i = 0; i < ROWS; i++) next[i] = cos(angle) * at[i] + sin(angle) * other[i];
      value = log_ratio(p, &near, next);
      ends[angle > 0] = angle;
      angle = gsl_ran_flat(generator, ends[0], ends[1]);
    } while (!(value > least));
    for (size_t i = 0; i < ROWS; i++) {
      double f = near.mean[i] + (at[i] = next[i]);
      found.mean[i] += f / DRAWS;
      found.sd[i] += square(f) / DRAWS;
      found.rate[i] += exp(f) / DRAWS;
    }
  }
  for (size_t i = 0; i < ROWS; i++) found.sd[i] = sqrt(found.sd[i] - square(found.mean[i]));
  return found;
}

/* Root mean squares over the rows: the first two in exact sds, and the last of the logarithm. */
typedef struct errors {
  double mean, sd, rate;
} errors;

static errors errors_of(belief b, const belief *exact) {
  errors e = {0};
  for (size_t i = 0; i < ROWS; i++) {
    e.mean += square((b.mean[i] - exact->mean[i]) / exact->sd[i]) / ROWS;
    e.sd += square(b.sd[i] / exact->sd[i] - 1) / ROWS;
    e.rate += square(log(b.rate[i] / exact->rate[i])) / ROWS;
  }
  return (errors){sqrt(e.mean), sqrt(e.sd), sqrt(e.rate)};
}

typedef struct comparison {
  errors usual, ep, laplace;
} comparison;

static comparison compare(void **state, cov_family family, double variance, double level) {
  problem p = {family, variance, level};
  gsl_rng *generator = gsl_rng_alloc(gsl_rng_mt19937);
  make_rows(&p, generator);
  belief ep = infer(state, &p, "ep"), exact = sample(&p, ep, generator);
  gsl_rng_free(generator);
  comparison c = {errors_of(infer(state, &p, NULL), &exact), errors_of(ep, &exact),
                  errors_of(infer(state, &p, "laplace"), &exact)};
  print_message("%-18s variance %-4g EP %.3f %.3f %6.3f, Laplace %.3f %.3f %6.3f\n",
                cov_family_name(family), variance, c.ep.mean, c.ep.sd, c.ep.rate, c.laplace.mean,
                c.laplace.sd, c.laplace.rate);
  return c;
}

/* Sampling itself leaves errors of about 0.02. */
static void the_default_is_near_the_exact_posterior(void **state) {
  for (cov_family family = COV_BERNOULLI; family < COV_BUNDLED_FAMILIES; family++) {
    comparison c = compare(state, family, 4, 0);
    double usual = hypot(c.usual.mean, c.usual.sd), laplace = hypot(c.laplace.mean, c.laplace.sd);
    assert_true(hypot(c.ep.mean, c.ep.sd) < 0.07);
    assert_true(usual < (family == COV_STUDENT_NOISE ? 0.25 : 0.07) && usual <= laplace);
  }
}

static void classes_far_apart_are_not_underrated(void **state) {
  comparison c = compare(state, COV_BERNOULLI, 100, 0);
  assert_true(c.usual.mean < 0.1 && c.usual.sd < 0.1 && c.laplace.mean > 0.4);
}

/* The errors are of the logarithm, so Laplace's expected values are many times too large. */
static void the_expected_value_is_right_among_zeros(void **state) {
  const cov_family families[] = {COV_POISSON, COV_NEGATIVE_BINOMIAL, COV_TWEEDIE};
  for (size_t k = 0; k < sizeof families / sizeof *families; k++) {
    comparison c = compare(state, families[k], 36, -2);
    assert_true(c.usual.rate < 0.3 && c.laplace.rate > 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(the_default_is_near_the_exact_posterior),
                                     LIBRARY_TEST(classes_far_apart_are_not_underrated),
                                     LIBRARY_TEST(the_expected_value_is_right_among_zeros)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
