/* The gate: a softmax of the features, fitted so that the mixture predicts well. */
#include "base/error.h"
#include "base/vector.h"

#include <covary/experts.h>
#include <nlopt.h>

/* The prior standard deviations of the gate's coefficients. They let it pass from one expert to the
 * next within a fifth of the inputs' spread, and anywhere among them. */
static const double SLOPE_SD = 20, CONSTANT_SD = 100;

/* Applies the softmax in place, and returns the log-sum-exp. */
static double normalise(double *logs, size_t count) {
  double top = -INFINITY, sum = 0;
  for (size_t k = 0; k < count; k++) top = fmax(top, logs[k]);
  for (size_t k = 0; k < count; k++) sum += logs[k] = exp(logs[k] - top);
  for (size_t k = 0; k < count; k++) logs[k] /= sum;
  return top + log(sum);
}

static void find_logits(cov_gate gate, const double *features, double *logits) {
  for (size_t k = 0; k < gate.experts; k++)
    logits[k] = dot(gate.coefficients + k * gate.terms, features, gate.terms);
}

void cov_gate_weights(cov_gate gate, const double *features, size_t count, double *weights) {
  for (size_t i = 0; i < count; i++) {
    find_logits(gate, features + i * gate.terms, weights + i * gate.experts);
    normalise(weights + i * gate.experts, gate.experts);
  }
}

double cov_gate_objective(cov_gate gate, cov_gate_rows rows, double *gradient) {
  if (gate.experts > COV_MOST_EXPERTS) return NAN;
  double value = 0, before[COV_MOST_EXPERTS], after[COV_MOST_EXPERTS];
  for (size_t j = 0; j < gate.experts * gate.terms; j++) {
    double variance = square(j % gate.terms ? SLOPE_SD : CONSTANT_SD);
    value -= square(gate.coefficients[j]) / variance / 2;
    if (gradient) gradient[j] = -gate.coefficients[j] / variance;
  }
  for (size_t i = 0; i < rows.count; i++) {
    const double *features = rows.features + i * gate.terms;
    find_logits(gate, features, before);
    for (size_t k = 0; k < gate.experts; k++)
      after[k] = before[k] + rows.log_densities[i * gate.experts + k];
    value += normalise(after, gate.experts) - normalise(before, gate.experts);
    for (size_t k = 0; gradient && k < gate.experts; k++)
      add_scaled(gradient + k * gate.terms, after[k] - before[k], features, gate.terms);
  }
  return value;
}

typedef struct gate_fit {
  cov_gate gate;
  cov_gate_rows rows;
} gate_fit;

static double objective(unsigned size, const double *coefficients, double *gradient,
                        void *context) {
  (void)size;
  const gate_fit *fit = context;
  cov_gate trial = {fit->gate.experts, fit->gate.terms, (double *)coefficients};
  return cov_gate_objective(trial, fit->rows, gradient);
}

static void optimiser_release(nlopt_opt *optimiser) { nlopt_destroy(*optimiser); }

cov_status cov_gate_fit(cov_gate gate, cov_gate_rows rows, cov_error *error) {
  double value = cov_gate_objective(gate, rows, NULL);
  if (!isfinite(value))
    return FAIL(error, COV_INVALID, "the gate cannot be fitted: no expert can explain some row");
  SCOPED(optimiser_release)
  nlopt_opt optimiser = nlopt_create(NLOPT_LD_LBFGS, (unsigned)(gate.experts * gate.terms));
  if (!optimiser) return OUT_OF_MEMORY(error);
  gate_fit fit = {gate, rows};
  nlopt_set_max_objective(optimiser, objective, &fit);
  nlopt_set_vector_storage(optimiser, 20);
  nlopt_set_ftol_abs(optimiser, 1e-7);
  nlopt_set_maxeval(optimiser, 500);
  nlopt_result result = nlopt_optimize(optimiser, gate.coefficients, &value);
  if (result == NLOPT_INVALID_ARGS)
    return FAIL(error, COV_INVALID, "the gate needs L-BFGS, and this NLopt was built without it");
  /* However else NLopt stops, it leaves the best point that it found. */
  return result == NLOPT_OUT_OF_MEMORY ? OUT_OF_MEMORY(error) : COV_OK;
}
