/* y is f plus Student-t noise, whose squared scale is the row's noise. */
#include <covary/plugin.h>

enum { DF };

/* A large df makes t tiny and then multiplies its log1p, and a gross outlier's square may
 * overflow. */
static inline double misfit(cov_observation at, const double *p) {
  double t = fabs(at.y - at.f) / sqrt(p[DF] * at.noise);
  return -(p[DF] + 1) * (t < 1e100 ? 0.5 : 1) * cov_log1p(t < 1e100 ? t * t : t);
}
COV_DENSITY_FORMULA(log_density, misfit)

/* log gamma(a + 1/2) - log gamma(a) - log(a) / 2, with its digits at a large a too. */
static double normaliser(double a) {
  return a * log1p(0.5 / a) - 0.5 + cov_stirling_error(a + 0.5) - cov_stirling_error(a);
}

COV_VECTOR static void log_constant(const cov_likelihood_setup *setup,
                                    const cov_observations *batch) {
  double shared = normaliser(setup->p[DF] / 2);
  COV_EACH (j, batch) batch->value[j] = shared - cov_log(2 * COV_PI * batch->noise[j]) / 2;
}

/* The noise is Gaussian with an uncertain precision, whose mean given the residual is this. */
static inline double expected_precision(double df, double noise, double residual) {
  return (df + 1) / (df * noise + residual * residual);
}

COV_VECTOR static void slopes(const cov_likelihood_setup *setup, const cov_observations *batch) {
  double df = setup->p[DF], share = 2 / (df + 1);
  COV_EACH (j, batch) {
    double residual = batch->y[j] - batch->f[j];
    double weight = expected_precision(df, batch->noise[j], residual), slope = weight * residual;
    batch->slope[j] = slope;
    batch->curvature[j] = weight - share * slope * slope;
  }
}

static double bounding_curvature(const cov_likelihood_setup *setup, cov_observation at) {
  return expected_precision(setup->p[DF], at.noise, at.y - at.f);
}

/* The part of the information that the noise's scale could explain is subtracted. */
static double information(const cov_likelihood_setup *setup, size_t param) {
  double df = setup->p[param];
  double own = (cov_trigamma(df / 2) - cov_trigamma((df + 1) / 2)) / 4 -
               (df + 5) / (2 * df * (df + 1) * (df + 3));
  return fmax(0, own - 2 / (df * (df + 1) * (df + 1) * (df + 3)));
}

static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  return at.f + sqrt(at.noise) * setup->math->student(generator, setup->p[DF]);
}

static double cdf(const cov_likelihood_setup *setup, cov_observation at) {
  const double as_normal = 1e8;
  double df = setup->p[DF], t = (at.y - at.f) / sqrt(at.noise), square = t * t;
  if (df > as_normal) return erfc(-t / sqrt(2)) / 2;
  double tails = square < 1 ? 1 - setup->math->beta_cdf(square / (df + square), 0.5, df / 2)
                            : setup->math->beta_cdf(df / (df + square), df / 2, 0.5);
  return t < 0 ? tails / 2 : 1 - tails / 2;
}

static double average_variance(const cov_likelihood_setup *setup, cov_observation at, double mean,
                               double variance) {
  (void)mean, (void)variance;
  double df = setup->p[DF];
  return df > 2 ? at.noise * df / (df - 2) : INFINITY;
}

/* Integrates over the log of the noise's gamma-distributed precision, given which y is Gaussian.
 * The sum goes down to well below the precision that would explain the residual. */
static double log_predictive(const cov_likelihood_setup *setup, cov_observation at, double sd) {
  double df = setup->p[DF], square = (at.y - at.f) * (at.y - at.f);
  double shape = df / 2, width = 1 / sqrt(fmax(1, shape + 0.5)), step = 0.3 * width;
  double lowest = -50 * width - log1p(square / (df * at.noise)), top = -INFINITY, sum = 0;
  if (!(at.noise > 0)) lowest = -50 * width / fmin(1, shape);
  double highest = width * (10 + fmax(0, -log(shape)));
  for (int k = 0; highest - k * step > fmax(lowest, -1400); k++) {
    double t = highest - k * step, total = sd * sd + at.noise * exp(-t);
    double term = shape * (t - expm1(t)) - (square / total + log(total)) / 2;
    if (!isfinite(term)) continue;
    sum = term > top ? sum * exp(top - term) + 1 : sum + exp(term - top);
    top = fmax(top, term);
  }
  return top + log(sum * step * sqrt(shape) / (2 * COV_PI)) - cov_stirling_error(shape);
}

static const cov_param_def params[] = {
    {"df", "degrees of freedom; fewer give heavier tails", 4, .search_min = 1, .search_max = 1000}};

COV_LIKELIHOOD_PLUGIN(
    {.name = "student",
     .summary = "y is f plus Student-t noise, whose heavy tails discount outliers.",
     .link = COV_IDENTITY_LINK,
     .flags = COV_TAKES_NOISE | COV_HOLDS_PARAMS,
     COV_PARAMS(params),
     .log_density = log_density,
     .log_constant = log_constant,
     .slopes = slopes,
     .draw = draw,
     .cdf = cdf,
     .average_variance = average_variance,
     .log_predictive = log_predictive,
     .bounding_curvature = bounding_curvature,
     .information = information,
     .title = "Student-t",
     .detail = "`noise` as its squared scale",
     .scatter = "noise with outliers"});
