/* Moments, tails and scores of one latent variable, seen through an observation model. */
#include "model/marginal.h"

#include "base/special.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_gamma.h>

observation_model observed_directly(double df) {
  return (observation_model){{family_ops(COV_GAUSSIAN)}, df};
}

/* The scale of a t whose standard deviation is 1. */
static double unit_scale(double df) { return sqrt(1 - 2 / df); }

double standard_quantile(const observation_model *seen, double probability) {
  return student_quantile(probability, seen->df) * unit_scale(seen->df);
}

/* How many sds the latent variable is from its mean, where it gives y. */
static double standardise(marginal at, double y) {
  return ((at.seen->transformed ? box_cox_apply(at.seen->transform, y) : y) - at.mean) / at.sd;
}

double marginal_tail(marginal at, double y, double side) {
  double t = side * standardise(at, y), df = at.seen->df;
  return isinf(df) ? erfc(-t / M_SQRT2) / 2 : gsl_cdf_tdist_P(t / unit_scale(df), df);
}

double marginal_observe(marginal at, double latent, bool noisy, gsl_rng *generator) {
  if (!noisy || has_gaussian_noise(at.seen) || isnan(latent)) return marginal_response(at, latent);
  return likelihood_draw(&at.seen->likelihood, at.row, latent, generator);
}

double marginal_draw(marginal at, bool noisy, gsl_rng *generator) {
  double df = at.seen->df;
  double latent = at.mean + at.sd * (isinf(df) ? gsl_ran_gaussian_ziggurat(generator, 1)
                                               : gsl_ran_tdist(generator, df) * unit_scale(df));
  return marginal_observe(at, latent, noisy, generator);
}

/* ---- Under a transform: expectations over mean + sd t, with t standard normal ---- */

typedef struct integrand {
  marginal at;
  double from; /* a value of y to measure against */
} integrand;

static double deviation_at(const integrand *f, double t) {
  return marginal_response(f->at, f->at.mean + f->at.sd * t) - f->from;
}

static double first_moment(double t, void *f) {
  return deviation_at(f, t) * gsl_ran_ugaussian_pdf(t);
}

static double second_moment(double t, void *f) {
  return square(deviation_at(f, t)) * gsl_ran_ugaussian_pdf(t);
}

/* The CRPS is twice the quantile loss, averaged over all the quantiles. */
static double quantile_loss(double t, void *f) {
  double over = deviation_at(f, t);
  return 2 * fabs(over) * gsl_cdf_ugaussian_Q(over > 0 ? t : -t) * gsl_ran_ugaussian_pdf(t);
}

static double integrate(double (*function)(double, void *), integrand *f, double from, double to) {
  if (!(to > from)) return 0;
  /* GSL has a table of this size built in, and allocates nothing for it. */
  gsl_integration_glfixed_table *nodes = gsl_integration_glfixed_table_alloc(64);
  double sum = gsl_integration_glfixed(&(gsl_function){function, f}, from, to, nodes);
  gsl_integration_glfixed_table_free(nodes);
  return sum;
}

/* Integrates in smooth pieces. The function may have a kink at `kink`, and where y reaches 0. */
static double expect(double (*function)(double, void *), integrand f, double kink) {
  const double far = 8, negligible = 3;
  box_cox transform = f.at.seen->transform;
  double power = transform.power, top = far + 2 * f.at.sd, bottom = -far;
  double edge =
      power == 0 ? -INFINITY : (log(transform.reference) - 1 / power - f.at.mean) / f.at.sd;
  if (power < 0 && edge <= negligible) return INFINITY;
  if (power < 0) top = fmin(top, negligible + (edge - negligible) / 3);
  if (power > 0) top = fmin(top, far + 2 / power);
  double zero = power > 0 ? clamp(edge, bottom, top) : bottom;
  kink = clamp(kink, zero, top);
  return integrate(function, &f, bottom, zero) + integrate(function, &f, zero, kink) +
         integrate(function, &f, kink, top);
}

cov_moments transformed_moments(marginal at) {
  if (isnan(at.mean + at.sd)) return (cov_moments){NAN, NAN};
  integrand f = {at, marginal_response(at, at.mean)};
  if (at.seen->transform.power == 0) {
    double average = f.from * exp(square(at.sd) / 2);
    return (cov_moments){average, average * sqrt(expm1(square(at.sd)))};
  }
  if (at.sd == 0) return (cov_moments){f.from, 0};
  double shift = expect(first_moment, f, -INFINITY);
  if (isinf(shift)) return (cov_moments){INFINITY, INFINITY};
  return (cov_moments){f.from + shift,
                       sqrt(fmax(0, expect(second_moment, f, -INFINITY) - square(shift)))};
}

double transformed_sd(marginal function, cov_moments observed) {
  if (function.seen->of_median) return transformed_moments(function).sd;
  if (!isfinite(observed.sd) || function.noise_sd == 0) return observed.sd;
  return fmin(observed.sd, transformed_moments(function).sd);
}

/* ---- Scores. The closed forms of the CRPS are in Jordan, Krueger and Lerch (2019). ---- */

cov_status marginal_check(marginal at, double y, size_t number, cov_error *error) {
  if (at.seen->transformed && y <= 0)
    return FAIL(error, COV_INVALID, "the transform needs a positive y, but row %zu has %g", number,
                y);
  return isnan(y) ? COV_OK : likelihood_check(&at.seen->likelihood, at.row, y, number, error);
}

static double student_log_density(double t, double df) {
  return -(df + 1) / 2 * log1p(square(t) / df) - log(df) / 2 - gsl_sf_lnbeta(0.5, df / 2);
}

double marginal_log_density(marginal at, double y) {
  const observation_model *seen = at.seen;
  if (!has_gaussian_noise(seen))
    return isfinite(y + at.mean + at.sd + at.row.noise + at.row.datum)
               ? likelihood_log_predictive(&seen->likelihood, at.row, y, at.mean, at.sd)
               : NAN;
  double t = standardise(at, y), scale = unit_scale(seen->df);
  if (isfinite(seen->df)) return student_log_density(t / scale, seen->df) - log(at.sd * scale);
  double normal = -square(t) / 2 - log(at.sd * sqrt(2 * M_PI));
  return seen->transformed ? normal + box_cox_log_jacobian(seen->transform, &y, 1, NULL) : normal;
}

static cov_verdict judge_student(marginal at, double y) {
  double df = at.seen->df, scale = at.sd * unit_scale(df), t = (y - at.mean) / scale;
  double log_density = student_log_density(t, df), tail = gsl_cdf_tdist_Q(fabs(t), df);
  double between_draws =
      sqrt(df) * exp(gsl_sf_lnbeta(0.5, df - 0.5) - 2 * gsl_sf_lnbeta(0.5, df / 2));
  double crps =
      fabs(t) * (1 - 2 * tail) + 2 * (exp(log_density) * (df + t * t) - between_draws) / (df - 1);
  return (cov_verdict){log_density - log(scale), scale * crps,
                       copysign(gsl_cdf_ugaussian_Qinv(tail), t)};
}

cov_verdict marginal_judge(marginal at, double y) {
  if (is_normal(at.seen)) return judge_normal(at.mean, at.sd, y);
  if (isnan(at.mean + at.sd + y)) return (cov_verdict){NAN, NAN, NAN};
  if (isfinite(at.seen->df)) return judge_student(at, y);
  double log_density = marginal_log_density(at, y);
  if (!has_gaussian_noise(at.seen)) return (cov_verdict){log_density, NAN, NAN};
  double t = standardise(at, y);
  return (cov_verdict){log_density, expect(quantile_loss, (integrand){at, y}, t), t};
}
