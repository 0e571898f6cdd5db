/* The predictive distribution at one point: a latent variable seen through an observation model,
 * or a mixture of such. */
#ifndef COVARY_MODEL_MARGINAL_H
#define COVARY_MODEL_MARGINAL_H

#include "likelihood/likelihood.h"
#include "likelihood/transform.h"

#include <covary/predictive.h>

/* How y follows from the latent variable. Only Gaussian noise goes with a t or a transform. */
typedef struct observation_model {
  likelihood likelihood;
  double df; /* of the latent variable; INFINITY if it is normal */
  bool transformed;
  box_cox transform;
  bool of_median; /* as in cov_transform */
} observation_model;

/* The observation model in which y is the latent variable itself. */
observation_model observed_directly(double df);

static inline bool has_gaussian_noise(const observation_model *seen) {
  return seen->likelihood.family->traits.gaussian;
}

static inline bool is_normal(const observation_model *seen) {
  return has_gaussian_noise(seen) && !seen->transformed && isinf(seen->df);
}

/* Gaussian noise is a part of the latent variable: with it in `sd` this is of a new observation,
 * and without, of the function. Other noise is described by `row`. */
typedef struct marginal {
  const observation_model *seen;
  double mean, sd;
  row_data row;
  double weight; /* in a mixture */
  /* For the function under a transform, which is the expected observation: the noise's sd. */
  double noise_sd;
} marginal;

/* E y, for a y whose transform is normal. Under a negative power there is none, and the first terms
 * of its series stand in. */
double box_cox_expected(box_cox transform, double latent, double noise_sd);

/* A marginal's `noise_sd`, from the latent sds of the function and of a new observation. */
static inline double noise_in_mean(const observation_model *seen, double sd, double sd_obs) {
  return seen->of_median ? 0 : sqrt(fmax(0, square(sd_obs) - square(sd)));
}

/* The function, or y, at a value of the latent variable. */
static inline double marginal_response(marginal at, double latent) {
  if (at.seen->transformed) return box_cox_expected(at.seen->transform, latent, at.noise_sd);
  return has_gaussian_noise(at.seen) ? latent
                                     : likelihood_response(&at.seen->likelihood, at.row, latent);
}

/* Under a positive Box-Cox power, a latent value below every y counts as y = 0. Under a negative
 * one, a value above every y is left out if it is over 3 sd away, and otherwise makes both moments
 * infinite. */
cov_moments transformed_moments(marginal at);

static inline response_moments marginal_moments(marginal at) {
  if (isnan(at.mean + at.sd)) return (response_moments){NAN, NAN, NAN};
  if (!at.seen->transformed)
    return likelihood_moments(&at.seen->likelihood, at.row, at.mean, at.sd);
  cov_moments own = transformed_moments(at);
  return (response_moments){own.mean, square(own.sd), square(own.sd)};
}

/* The sd of the function, given the moments of a new observation, which are infinite together. */
double transformed_sd(marginal function, cov_moments observed);

/* The latent variable's quantile, in sds from its mean. */
double standard_quantile(const observation_model *seen, double probability);

/* Under Gaussian noise, the probability below y, or with a `side` of -1, above it. */
double marginal_tail(marginal at, double y, double side);

/* The function, or with `noisy` a new y: at a value of the latent variable, and at a draw of it. */
double marginal_observe(marginal at, double latent, bool noisy, gsl_rng *generator);
double marginal_draw(marginal at, bool noisy, gsl_rng *generator);

/* Refuses a y that cannot occur, and calls its row by `number`. */
cov_status marginal_check(marginal at, double y, size_t number, cov_error *error);

/* These two are for a y that has passed. Only Gaussian noise has a CRPS and a z. */
double marginal_log_density(marginal at, double y);
cov_verdict marginal_judge(marginal at, double y);

/* E|X| for a normal X. */
static inline double normal_mean_size(double centre, double sd) {
  double z = centre / sd * M_SQRT1_2;
  return centre * erf(z) + sd * exp(-z * z) * (M_2_SQRTPI * M_SQRT1_2);
}

/* marginal_judge, for the plain case. */
static inline cov_verdict judge_normal(double centre, double sd, double y) {
  double z = (y - centre) / sd;
  return (cov_verdict){-square(z) / 2 - log(sd * sqrt(2 * M_PI)),
                       normal_mean_size(y - centre, sd) - sd * M_2_SQRTPI / 2, z};
}

/* ---- mixture.c ---- */

enum { RESPONSE_NODES = 19 };

/* The components have one family, and their weights add up to 1. */
typedef struct mixture {
  const marginal *components;
  size_t count;
  double *table; /* room for RESPONSE_NODES numbers for each, unless all are normal */
} mixture;

/* `standard` holds each component's standard_quantile at the probability. */
double mixture_quantile(mixture mix, double probability, const double *standard);
cov_verdict mixture_judge(mixture mix, double y);
double mixture_draw(mixture mix, bool noisy, gsl_rng *generator);

/* Running moments of a mixture, by West's weighted form of Welford's method. */
typedef struct mixture_sum {
  double weight, mean, scatter;
} mixture_sum;

/* `scatter` over `weight` is the variance of the values that were included. */
static inline void mixture_include(mixture_sum *sum, double weight, double value) {
  if (weight == 0) return;
  double change = value - sum->mean;
  sum->weight += weight;
  if (isinf(value) || isinf(sum->mean)) {
    sum->mean += value;
    sum->scatter = INFINITY;
    return;
  }
  sum->mean += weight / sum->weight * change;
  sum->scatter += weight * change * (value - sum->mean);
}

/* An index, drawn with these probabilities, which are `stride` bytes apart. */
size_t draw_index(const double *probabilities, size_t count, size_t stride, gsl_rng *generator);

#endif
