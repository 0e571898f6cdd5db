/* Three variants of a Gaussian process that keep all its algebra: the Student-t process, whose
 * overall scale is integrated out; a Box-Cox transform of y; and noise that varies with the inputs
 * (heteroscedastic noise). */
#ifndef COVARY_MODEL_VARIANT_H
#define COVARY_MODEL_VARIANT_H

#include "base/random.h"
#include "model/marginal.h"
#include "model/mean.h"

#include <covary/validate.h>
#include <stdatomic.h>

/* A second model, of the logarithm of the noise's variance. It never changes, so copies share it.
 */
typedef struct noise_process {
  atomic_size_t owners;
  cov_model *model;
  double level;   /* what it predicts where the noise is just the parameter `noise` */
  double penalty; /* what not knowing the noise in advance takes from the evidence */
} noise_process;

typedef struct variant_state {
  size_t df, power;    /* parameters, or NO_PARAM */
  size_t given_column; /* y as it was given; the model works on COLUMN_Y */
  double power_used;   /* in COLUMN_Y; NaN if it may be any */
  /* Each row's noise as a multiple of `noise`; then that which the other rows expect of it. */
  size_t factor_column;
  noise_process *process; /* null until a fit has learnt it */
} variant_state;

static inline bool spec_is_variant(const cov_model_spec *spec) {
  return spec->process.student || spec->transform.kind || spec->noise.kernel;
}

/* ---- variant.c ---- */

/* Adds the parameters, and the columns after the model's others. */
cov_status variant_bind(cov_model *m, cov_rows first, cov_error *error);
/* A parameter's bounds for a value that is set or stored, which may be wider than a fit's. */
cov_param variant_settable(const cov_model *m, size_t index);
/* Checks rows that are about to be appended, and fills their entries in the variant's columns. */
cov_status variant_load(cov_model *m, cov_rows rows, incoming added, cov_error *error);
/* Brings COLUMN_Y up to date, from this row on or, if the power has changed, throughout. */
void variant_update(cov_model *m, size_t first);

/* These four are for the covariance `scale` times A, and need the evidence to be known. With
 * `restricted`, the mean's coefficients are integrated out. */
cov_evidence variant_evidence(const cov_model *m, double scale, bool restricted);
/* The multiple of A at which a Gaussian process has the same gradient. */
double variant_scale(const cov_model *m, double scale, bool restricted);
cov_status variant_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                            cov_error *error);
/* The scale with the highest evidence. */
double variant_best_scale(const cov_model *m, bool restricted);

/* d COLUMN_Y / d power, at each row. */
void variant_power_slope(const cov_model *m, double *slope);

/* ---- forecast.c ---- */

/* The observation model of its predictions. A Student-t process needs the evidence to be known. */
observation_model model_observation(const cov_model *m);
/* What the Student-t process multiplies a Gaussian one's variances by; otherwise 1. */
double variant_widening(const cov_model *m);
/* A draw of what it multiplies their deviations by. */
double variant_draw_scale(const cov_model *m, gsl_rng *generator);

/* Some rows that are left out together, and by how much they raise the misfit. */
typedef struct left_rows {
  size_t count;
  double misfit;
} left_rows;

/* Turns the Gaussian process's prediction of one's COLUMN_Y into point i of `held`. */
void variant_hold_out(const cov_model *m, size_t row, left_rows left, cov_moments gaussian,
                      cov_predictive *held, size_t i);

/* ---- noise.c ---- */

/* A model with the noise's kernel and this one's inputs. */
cov_status noise_second_new(const cov_model *m, cov_rows rows, cov_mean trend, cov_model **second,
                            cov_error *error);

/* Takes over the model, unless it fails. */
cov_status noise_process_new(cov_model **second, double level, double penalty,
                             noise_process **process, cov_error *error);
noise_process *noise_process_retain(noise_process *process);
void noise_process_release(noise_process **process);

/* The mean of a lognormal factor. Where the data say only that the noise is small, the logarithm's
 * variance is huge, though all the uncertainty is downwards. So the variance is capped at 4. */
static inline double mean_factor(double logarithm, double variance) {
  return exp(logarithm + clamp(variance, 0, 4) / 2);
}

/* The noise as a multiple of `noise` at some of a model's points: its median, unless that is null,
 * and its mean. Both are 1 until the noise has been learnt. */
cov_status noise_factors(const cov_model *m, const double *x, size_t count, double *medians,
                         double *means, cov_error *error);

#endif
