/* From a Gaussian belief about the latent value to what is seen. The integrands are analytic and
 * die away, so the trapezoid rule converges geometrically; the steps give about ten digits. */
#include "likelihood/laplace.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_gamma.h>

/* What a point has besides its latent value: the exposure, or the squared scale of the noise. */
static double given_at(const cov_model *m, cov_query query, size_t i) {
  if (!has_outliers(m)) return query.errors ? query.errors[i] : 1;
  double scale2 = query.errors ? square(query.errors[i]) : 0;
  if (m->noise_count == 0) return scale2;
  double level = m->noise_column == NO_COLUMN ? 1 : query.x[i * model_width(m) + m->noise_column];
  if (!(level >= 1 && level <= (double)m->noise_count)) return NAN;
  return scale2 + m->params.values[m->noise_slots[(size_t)level - 1]];
}

static double df_of(const cov_model *m) { return m->params.values[m->laplace->df_slot]; }

static cov_status check_query(const cov_model *m, cov_query query, cov_error *error) {
  cov_family family = m->spec.likelihood.family;
  if (!m->laplace) return FAIL(error, COV_INVALID, "the model's likelihood is Gaussian");
  if (family == COV_BERNOULLI && query.errors)
    return FAIL(error, COV_INVALID, "the bernoulli likelihood takes no errors");
  for (size_t i = 0; family == COV_POISSON && query.errors && i < query.count; i++)
    if (query.errors[i] < 0 || isinf(query.errors[i]))
      return FAIL(error, COV_INVALID, "the exposure at point %zu is %g", i + 1, query.errors[i]);
  return COV_OK;
}

/* ---- Moments ---- */

typedef struct moments {
  double mean, variance;
} moments;

/* The variance is summed about the median, so a small one keeps its digits. */
COV_VECTOR static moments sum_over_latent(double centre, double sd) {
  double step = 0.6 / fmax(1, sd), median = logistic(centre), first = 0, second = 0;
  int reach = (int)((8 + sd) / step);
#pragma omp simd reduction(+ : first, second)
  for (int k = -reach; k <= reach; k++) {
    double z = k * step, weight = cov_exp(-z * z / 2), off = logistic(centre + sd * z) - median;
    first += weight * off;
    second += weight * off * off;
  }
  double scale = step / sqrt(2 * M_PI);
  return (moments){median + scale * first, fmax(0, scale * second - square(scale * first))};
}

/* By parts, for a belief that is much wider than the logistic curve. */
static moments sum_over_threshold(double centre, double sd) {
  enum { REACH = 50 };
  const double step = 0.6;
  double first = 0, second = 0;
  for (int k = -REACH; k <= REACH; k++) {
    double t = k * step, p = logistic(t);
    double weight = step * p * logistic(-t) * erfc((t - centre) / sd / M_SQRT2) / 2;
    first += weight;
    second += 2 * p * weight;
  }
  return (moments){first, fmax(0, second - square(first))};
}

static moments probability(double centre, double sd) {
  if (isnan(centre + sd)) return (moments){NAN, NAN};
  moments rarer = (sd < 12 ? sum_over_latent : sum_over_threshold)(-fabs(centre), sd);
  return (moments){centre > 0 ? 1 - rarer.mean : rarer.mean, rarer.variance};
}

static moments expected_count(double centre, double sd, double exposure) {
  if (exposure == 0) return (moments){0, 0};
  double count = exposure * exp(centre + square(sd) / 2);
  return (moments){count, square(count) * expm1(square(sd))};
}

static double response_at(cov_family family, double f, double given) {
  return family == COV_BERNOULLI ? logistic(f) : family == COV_POISSON ? given * exp(f) : f;
}

static double observed_variance(const cov_model *m, moments response, double given) {
  if (m->spec.likelihood.family == COV_BERNOULLI) return response.mean * (1 - response.mean);
  if (!has_outliers(m)) return response.variance + response.mean;
  return response.variance + (df_of(m) > 2 ? given * df_of(m) / (df_of(m) - 2) : INFINITY);
}

cov_status cov_model_respond(const cov_model *model, cov_query query, cov_latent belief,
                             cov_response out, cov_error *error) {
  if (!(out.level >= 0 && out.level < 1))
    return FAIL(error, COV_INVALID, "the level of an interval is between 0 and 1");
  const double edge = gsl_cdf_ugaussian_Qinv(out.level > 0 ? (1 - out.level) / 2 : 0.025);
  cov_family family = model->spec.likelihood.family;
  TRY(check_query(model, query, error));
  for (size_t i = 0; i < query.count; i++) {
    double centre = belief.mean[i], sd = belief.sd[i], given = given_at(model, query, i);
    moments response = family == COV_BERNOULLI ? probability(centre, sd)
                       : family == COV_POISSON ? expected_count(centre, sd, given)
                                               : (moments){centre, square(sd)};
    if (out.mean) out.mean[i] = response.mean;
    if (out.sd) out.sd[i] = sqrt(response.variance);
    if (out.sd_obs) out.sd_obs[i] = sqrt(observed_variance(model, response, given));
    if (out.median) out.median[i] = response_at(family, centre, given);
    if (out.lower) out.lower[i] = response_at(family, centre - edge * sd, given);
    if (out.upper) out.upper[i] = response_at(family, centre + edge * sd, given);
  }
  return COV_OK;
}

/* ---- Densities ---- */

/* The top of l(f) - (f - centre)^2 / 2 variance, by bisection, and the curvature of l there. */
static double find_peak(const observations *one, double centre, double variance,
                        double *curvature) {
  double slope, f = centre;
  family_slopes(one, &f, &slope, curvature);
  double side = copysign(1, slope), near = 0, far = INFINITY, distance = fmin(1, sqrt(variance));
  while (!((far - near) * sqrt(*curvature + 1 / variance) < 0.1) && distance > near &&
         distance < far) {
    f = centre + side * distance;
    family_slopes(one, &f, &slope, curvature);
    *(side * slope > distance / variance ? &near : &far) = distance;
    distance = isinf(far) ? 2 * near : (near + far) / 2;
  }
  return f;
}

/* For a concave l, whose product with the belief falls steadily on both sides of its peak. */
static double log_concave_density(const observations *one, double centre, double sd) {
  const double negligible = 1e-13, most_steps = 1e6;
  if (!(sd > 1e-9)) return family_log_likelihood(one, &centre) + family_log_constant(one);
  double curvature, peak = find_peak(one, centre, square(sd), &curvature);
  double step = fmin(0.3, 0.5 / sqrt(curvature + 1 / square(sd))), sum = 1;
  if (curvature * square(sd) < most_steps) step = fmax(step, sd / most_steps);
  double top = family_log_likelihood(one, &peak) - square((peak - centre) / sd) / 2;
  for (int side = -1; side <= 1; side += 2) {
    double term = 1;
    for (int k = 1; term > negligible; k++) {
      double f = peak + side * k * step;
      term = exp(family_log_likelihood(one, &f) - square((f - centre) / sd) / 2 - top);
      sum += term;
    }
  }
  return top + log(sum * step / sd / sqrt(2 * M_PI)) + family_log_constant(one);
}

/* Over the log of the noise's gamma-distributed precision, given which y is Gaussian. The sum goes
 * down to well below the precision that would explain the residual. */
static double log_student_density(double df, double scale2, double residual, double variance) {
  double shape = df / 2, width = 1 / sqrt(fmax(1, shape + 0.5)), step = 0.3 * width;
  double lowest = -50 * width - log1p(square(residual) / (df * scale2)), sum = -INFINITY;
  if (!(scale2 > 0)) lowest = -50 * width / fmin(1, shape);
  double highest = width * (10 + fmax(0, -log(shape)));
  for (int k = 0; highest - k * step > fmax(lowest, -1400); k++) {
    double t = highest - k * step, total = variance + scale2 * exp(-t);
    double term = shape * (t - expm1(t)) - (square(residual) / total + log(total)) / 2;
    if (isfinite(term)) sum = term + (isinf(sum) ? 0 : softplus(sum - term));
  }
  return sum + log(step * sqrt(shape) / (2 * M_PI * gsl_sf_gammastar(shape)));
}

cov_status cov_model_log_density(const cov_model *model, cov_query query, cov_latent belief,
                                 const double *y, double *out, cov_error *error) {
  cov_family family = model->spec.likelihood.family;
  TRY(check_query(model, query, error));
  for (size_t i = 0; i < query.count; i++) {
    double centre = belief.mean[i], sd = belief.sd[i], given = given_at(model, query, i);
    out[i] = NAN;
    if (!isfinite(y[i] + centre + sd + given)) continue;
    TRY(check_observed(family, y[i], i + 1, error));
    if (has_outliers(model))
      out[i] = log_student_density(df_of(model), given, y[i] - centre, square(sd));
    else if (given == 0)
      out[i] = y[i] == 0 ? 0 : -INFINITY;
    else
      out[i] =
          log_concave_density(&(observations){family, 1, y + i, &(double){log(given)}}, centre, sd);
  }
  return COV_OK;
}

/* ---- Predictions and draws ---- */

/* Under the Poisson likelihood, the exposures are no concern of the latent function. */
static cov_query latent_query(const cov_model *m, cov_query query) {
  query.latent = true;
  if (!has_outliers(m)) query.errors = NULL;
  return query;
}

cov_status laplace_predict(const cov_model *m, cov_query query, cov_prediction out,
                           cov_error *error) {
  if (out.cov && !has_outliers(m))
    return FAIL(error, COV_INVALID, "under the %s likelihood, only the latent function has a cov",
                cov_family_name(m->spec.likelihood.family));
  if (has_outliers(m) && !out.sd_obs)
    return cov_model_predict(m, latent_query(m, query), out, error);
  SCRATCH(scratch);
  cov_prediction belief = {out.mean ? out.mean : NUMBERS(&scratch, query.count),
                           out.sd ? out.sd : NUMBERS(&scratch, query.count), .cov = out.cov};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_predict(m, latent_query(m, query), belief, error));
  return cov_model_respond(m, query, (cov_latent){belief.mean, belief.sd},
                           (cov_response){out.mean, out.sd, out.sd_obs}, error);
}

static double observe(const cov_model *m, double response, double given, gsl_rng *generator) {
  const double largest_unsigned = 1e9; /* beyond it a count is Gaussian to four digits */
  if (has_outliers(m)) return response + sqrt(given) * gsl_ran_tdist(generator, df_of(m));
  if (m->spec.likelihood.family == COV_BERNOULLI) return gsl_ran_bernoulli(generator, response);
  if (response < largest_unsigned) return gsl_ran_poisson(generator, response);
  return round(response + sqrt(response) * gsl_ran_gaussian_ziggurat(generator, 1));
}

cov_status laplace_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                          uint64_t seed, double *draws, cov_error *error) {
  TRY(check_query(m, query, error));
  TRY(cov_model_sample(m, latent_query(m, query), false, count, seed, draws, error));
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 1);
  if (!generator) return OUT_OF_MEMORY(error);
  for (double *draw = draws; count-- > 0; draw += query.count)
    for (size_t i = 0; i < query.count; i++) {
      double given = given_at(m, query, i);
      draw[i] = response_at(m->spec.likelihood.family, draw[i], given);
      if (noisy) draw[i] = observe(m, draw[i], given, generator);
    }
  return COV_OK;
}
