#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  (void)setup;
  COV_EACH (j, batch) batch->value[j] = 1;
}

COV_PLUGIN({.name = "constant",
            .summary = "Constant, 1: an unknown offset that all points share.",
            .form = COV_PAIR,
            .flags = COV_GIVES_GRADIENT | COV_STATIONARY,
            .evaluate = evaluate});
