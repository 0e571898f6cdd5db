#include "composite/sharpness.h"

#include "model/model.h"
#include "model/predictive.h"

#include <float.h>

/* Of the normal prior on the power's logarithm. Where no row is in doubt, it alone sets a limit. */
static const double PRIOR_SD = 0.5;

/* Vector k gets the log probability of class k at each row, from the other rows. */
static cov_status leave_each_out(const cov_model *m, vectors logs, cov_error *error) {
  size_t n = model_rows(m);
  for (size_t k = 0; k < logs.count; k++) {
    const cov_model *one = m->composite->parts[k];
    SCOPED(predictive_release) cov_predictive *held = held_out_new(one, n);
    if (!held) return OUT_OF_MEMORY(error);
    TRY(observed_loo(one, held, error));
    for (size_t i = 0; i < n; i++) {
      double p = likelihood_moments(&held->seen.likelihood, held->rows[i], held->latent.mean[i],
                                    held->latent.sd[i])
                     .mean;
      vector_at(logs, k)[i] = log(p + DBL_MIN);
    }
  }
  return COV_OK;
}

/* The slope of the log score by the power. A row without a prediction has no say. */
static double score_slope(vectors logs, const double *y, size_t n, double power) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) {
    double total = 0, weighted = 0;
    for (size_t k = 0; k < logs.count; k++) {
      double share = exp(power * vector_at(logs, k)[i]);
      total += share;
      weighted += share * vector_at(logs, k)[i];
    }
    if (total > 0) sum += vector_at(logs, (size_t)y[i])[i] - weighted / total;
  }
  return sum;
}

cov_status find_sharpness(const cov_model *m, double *sharpness, cov_error *error) {
  enum { HALVINGS = 24 };
  size_t n = model_rows(m), count = m->composite->count;
  SCRATCH(scratch);
  vectors logs = {NUMBERS(&scratch, count * n), count, n};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(leave_each_out(m, logs, error));
  double low = LEAST_SHARPNESS, high = MOST_SHARPNESS;
  for (int k = 0; k < HALVINGS; k++) {
    double power = sqrt(low * high), slope = power * score_slope(logs, given_y(m), n, power);
    *(slope > log(power) / square(PRIOR_SD) ? &low : &high) = power;
  }
  *sharpness = low;
  return COV_OK;
}
