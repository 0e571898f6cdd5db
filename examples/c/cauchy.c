/* A kernel as a plugin. It gives only its value: Covary works out the derivatives. */
#include <covary/plugin.h>

static inline double formula(double r, const double *p) {
  (void)p;
  return 1 / (1 + r * r);
}
COV_PROFILE_FORMULA(evaluate, formula)

COV_PLUGIN({.name = "cauchy",
            .summary = "1 / (1 + r^2): smooth functions with a long memory.",
            .form = COV_PROFILE,
            .evaluate = evaluate});
