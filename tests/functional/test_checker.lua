-- The checker finds faults in what a plugin declares for slopes and integrals.
local T = require "testing"

T.file("faulty.c", [[
#include <covary/plugin.h>

/* exp(-rate r2), and each kernel's data say which part of it is 1% off. */
enum { NONE, THIRD, BY_RATE, AT_ZERO, TWICE };
static double off(const cov_setup *setup,
                  int part) { return *(int *)setup->data == part ? 1.01 : 1; }

static void derivative(const cov_setup *setup, const cov_batch *batch,
                       const cov_derivative *which) {
  double rate = setup->p[0], order = which->order;
  for (size_t j = 0; j < batch->count; j++) {
    double r2 = batch->r2[j], value = pow(-rate, order) * exp(-rate * r2);
    batch->value[j] = value * (order == 3 ? off(setup, THIRD) : order && !r2 ? off(setup,
                                                                                   AT_ZERO) : 1);
    batch->dp[0][j] = batch->value[j] * (order / rate - r2) * off(setup, BY_RATE);
  }
}
static void bell(const cov_setup *setup, const cov_batch *batch) {
  derivative(setup, batch, &(cov_derivative){0});
}
static inline double decay(double r, const double *p) { return (void)p, exp(-r); }
COV_PROFILE_FORMULA(rough, decay)
static cov_tails tails(const cov_setup *setup, double r) {
  return (cov_tails){exp(-r), exp(-r), exp(-r) * off(setup, TWICE)};
}
static inline double line(cov_pair x, const double *p) { return (void)p,
                                                        cov_a(x, 0) * cov_b(x, 0); }
COV_PAIR_FORMULA(lines, line)
static void swapped(const cov_setup *setup, const cov_batch *batch, const cov_derivative *which) {
  for (size_t j = 0; setup && j < batch->count; j++)
    batch->value[j] = which->order > 1 ? 1 : (which->of_a ? batch->a : batch->b)[0][j];
}
COV_SMOOTHNESS(smooth, INFINITY)
static const cov_param_def params[] = {{.name = "rate", .initial = 1}};

#define BELL(name, part) \
  {name, "", COV_PROFILE, COV_PARAMS(params), bell, .data = &(int){part}, .derivative = derivative}
COV_PLUGIN(BELL("sound", NONE), BELL("third", THIRD), BELL("by_rate", BY_RATE),
           BELL("at_zero", AT_ZERO),
           {"boast", "", COV_PROFILE, .evaluate = rough, .smoothness = smooth},
           {"tail", "", COV_PROFILE, .evaluate = rough, .data = &(int){TWICE}, .tails = tails},
           {"swap", "", COV_PAIR, .evaluate = lines, .max_inputs = 1, .derivative = swapped});
]])

T.test("each fault is named", function()
  local covary = T.quote(T.program)
  T.contains(T.run(covary .. " plugin build faulty.c 2>&1"), "Built")
  T.contains(T.run(covary .. " plugin check faulty.so"), "sound: passed",
             "third: FAILED, wrong derivative\n  derivative 3 in r2",
             "by_rate: FAILED, wrong derivative\n  for derivative 1 in r2, the derivative for rate",
             "at_zero: FAILED, wrong derivative", "needs a limit",
             "boast: FAILED, wrong smoothness", "give about 0.5",
             "tail: FAILED, wrong tails",
             "swap: FAILED, wrong derivative\n  the derivative along b[1]")
end)

T.done()
