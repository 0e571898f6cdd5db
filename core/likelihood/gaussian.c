/* y is f plus normal noise. Exact inference needs no derivatives, so it gives none. */
#include "likelihood/likelihood.h"

static double response(const double *params, row_data row, double f) {
  (void)params, (void)row;
  return f;
}

static response_moments moments(const double *params, row_data row, double centre, double sd) {
  (void)params;
  return (response_moments){centre, square(sd), square(sd) + row.noise};
}

static double log_predictive(const double *params, row_data row, double y, double centre,
                             double sd) {
  (void)params;
  double variance = square(sd) + row.noise;
  return -(square(y - centre) / variance + log(2 * M_PI * variance)) / 2;
}

static double draw(const double *params, row_data row, double f, gsl_rng *generator) {
  (void)params;
  return f + gsl_ran_gaussian_ziggurat(generator, sqrt(row.noise));
}

const likelihood_ops gaussian_family = {.traits = {.name = "gaussian",
                                                   .title = "Gaussian",
                                                   .detail = "`noise` as its variance",
                                                   .scatter = "noise",
                                                   .gaussian = true,
                                                   .has_noise = true},
                                        .response = response,
                                        .moments = moments,
                                        .log_predictive = log_predictive,
                                        .draw = draw};
