/* The Matern 5/2 as a user would write it: its value and nothing else. */
#include <covary/plugin.h>

static inline double formula(double r, const double *p) {
  (void)p;
  double z = sqrt(5) * r;
  return (1 + z + z * z / 3) * cov_exp(-z);
}
COV_PROFILE_FORMULA(evaluate, formula)

COV_PLUGIN({.name = "from_plugin",
            .summary = "Matern 5/2, by its value alone.",
            .form = COV_PROFILE,
            .evaluate = evaluate});
