/* Quantiles, moments and scores of Student's t, and of a normal variable transformed back. */
#include "base/special.h"
#include "likelihood/transform.h"
#include "model/model.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_integration.h>
#include <gsl/gsl_sf_gamma.h>

double law_transform(cov_law law, double y) {
  return law.transformed ? box_cox_apply((box_cox){law.power, law.reference}, y) : y;
}

double law_restore(cov_law law, double z) {
  return law.transformed ? box_cox_invert((box_cox){law.power, law.reference}, z) : z;
}

/* The scale of a t whose standard deviation is 1. */
static double unit_scale(double df) { return sqrt(1 - 2 / df); }

void cov_law_quantiles(cov_law law, double probability, const double *means, const double *sd,
                       size_t count, double *quantiles) {
  double standard = student_quantile(probability, law.df) * unit_scale(law.df);
  for (size_t i = 0; i < count; i++) quantiles[i] = law_restore(law, means[i] + standard * sd[i]);
}

/* ---- Expectations over z = mean + sd t, with t standard normal ---- */

typedef struct integrand {
  cov_law law;
  cov_moments z;
  double from; /* a value of y to measure against */
} integrand;

static double deviation_at(const integrand *f, double t) {
  return law_restore(f->law, f->z.mean + f->z.sd * t) - f->from;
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

/* In pieces that are smooth, if the function is so but at `kink` and where y reaches 0. */
static double expect(double (*function)(double, void *), integrand f, double kink) {
  const double far = 8, negligible = 3;
  double power = f.law.power, top = far + 2 * f.z.sd, bottom = -far;
  double edge = power == 0 ? -INFINITY : (log(f.law.reference) - 1 / power - f.z.mean) / f.z.sd;
  if (power < 0 && edge <= negligible) return INFINITY;
  if (power < 0) top = fmin(top, negligible + (edge - negligible) / 3);
  if (power > 0) top = fmin(top, far + 2 / power);
  double zero = power > 0 ? clamp(edge, bottom, top) : bottom;
  kink = clamp(kink, zero, top);
  return integrate(function, &f, bottom, zero) + integrate(function, &f, zero, kink) +
         integrate(function, &f, kink, top);
}

cov_moments cov_law_moments(cov_law law, cov_moments z) {
  if (!law.transformed || isnan(z.mean + z.sd)) return z;
  double median = law_restore(law, z.mean);
  if (z.sd == 0) return (cov_moments){median, 0};
  if (law.power == 0) {
    double average = median * exp(square(z.sd) / 2);
    return (cov_moments){average, average * sqrt(expm1(square(z.sd)))};
  }
  integrand f = {law, z, median};
  double shift = expect(first_moment, f, -INFINITY);
  if (isinf(shift)) return (cov_moments){INFINITY, INFINITY};
  return (cov_moments){median + shift,
                       sqrt(fmax(0, expect(second_moment, f, -INFINITY) - square(shift)))};
}

/* ---- Scores ---- */

static cov_verdict judge_student(double df, cov_moments z, double y) {
  double scale = z.sd * unit_scale(df), t = (y - z.mean) / scale;
  double log_beta = gsl_sf_lnbeta(0.5, df / 2), tail = gsl_cdf_tdist_Q(fabs(t), df);
  double log_density = -(df + 1) / 2 * log1p(square(t) / df) - log(df) / 2 - log_beta;
  double between_draws = sqrt(df) * exp(gsl_sf_lnbeta(0.5, df - 0.5) - 2 * log_beta);
  double crps =
      fabs(t) * (1 - 2 * tail) + 2 * (exp(log_density) * (df + t * t) - between_draws) / (df - 1);
  return (cov_verdict){log_density - log(scale), scale * crps,
                       copysign(gsl_cdf_ugaussian_Qinv(tail), t)};
}

cov_verdict cov_law_judge(cov_law law, cov_moments z, double y) {
  if (isnan(z.mean + z.sd + y)) return (cov_verdict){NAN, NAN, NAN};
  if (isfinite(law.df)) return judge_student(law.df, z, y);
  double at = law_transform(law, y), t = (at - z.mean) / z.sd;
  cov_scores normal = cov_score(&at, &z.mean, &z.sd, 1);
  if (!law.transformed) return (cov_verdict){normal.log_score, normal.crps, t};
  return (cov_verdict){normal.log_score + law.power * log(y / law.reference) - log(y),
                       expect(quantile_loss, (integrand){law, z, y}, t), t};
}
