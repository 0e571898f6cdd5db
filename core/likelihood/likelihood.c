/* The list of families, and what is worked out for one that has no closed form. */
#include "likelihood/likelihood.h"

#include <string.h>

/* The first four are in the order of cov_family. */
#define FAMILIES(X)                                                                                \
  X(gaussian)                                                                                      \
  X(bernoulli)                                                                                     \
  X(poisson)                                                                                       \
  X(student)

#define DECLARE(name) extern const likelihood_ops name##_family;
#define ADDRESS(name) &name##_family,
FAMILIES(DECLARE)
static const likelihood_ops *const families[] = {FAMILIES(ADDRESS)};

const likelihood_ops *family_ops(cov_family family) {
  return (size_t)family < sizeof families / sizeof families[0] ? families[family] : NULL;
}

const cov_family_traits *cov_family_traits_of(cov_family family) {
  return family_ops(family) ? &family_ops(family)->traits : NULL;
}

const char *cov_family_name(cov_family family) {
  return family_ops(family) ? family_ops(family)->traits.name : NULL;
}

cov_family cov_family_named(const char *name) {
  cov_family family = 0;
  while (cov_family_name(family) && strcmp(name, cov_family_name(family)) != 0) family++;
  return family;
}

/* The top of l(f) - (f - centre)^2 / 2 variance, by bisection, and the curvature of l there. */
static double find_peak(const likelihood_ops *family, const observations *one, double centre,
                        double variance, double *curvature) {
  double slope, f = centre;
  family->slopes(one, &f, &slope, curvature);
  double side = copysign(1, slope), near = 0, far = INFINITY, distance = fmin(1, sqrt(variance));
  while (!((far - near) * sqrt(*curvature + 1 / variance) < 0.1) && distance > near &&
         distance < far) {
    f = centre + side * distance;
    family->slopes(one, &f, &slope, curvature);
    *(side * slope > distance / variance ? &near : &far) = distance;
    distance = isinf(far) ? 2 * near : (near + far) / 2;
  }
  return f;
}

/* A concave l times the Gaussian falls steadily on both sides of its peak. The product is analytic,
 * so the trapezoid rule converges geometrically, and these steps give about ten digits. */
static double integrate_concave(const likelihood_ops *family, const observations *one,
                                double centre, double sd) {
  const double negligible = 1e-13, most_steps = 1e6;
  if (!(sd > 1e-9)) return family->log_density(one, &centre);
  double curvature, peak = find_peak(family, one, centre, square(sd), &curvature);
  double step = fmin(0.3, 0.5 / sqrt(curvature + 1 / square(sd))), sum = 1;
  if (curvature * square(sd) < most_steps) step = fmax(step, sd / most_steps);
  double top = family->log_density(one, &peak) - square((peak - centre) / sd) / 2;
  for (int side = -1; side <= 1; side += 2) {
    double term = 1;
    for (int k = 1; term > negligible; k++) {
      double f = peak + side * k * step;
      term = exp(family->log_density(one, &f) - square((f - centre) / sd) / 2 - top);
      sum += term;
    }
  }
  return top + log(sum * step / sd / sqrt(2 * M_PI));
}

double likelihood_log_predictive(const likelihood *l, row_data row, double y, double centre,
                                 double sd) {
  const likelihood_ops *family = l->family;
  if (family->log_predictive) return family->log_predictive(l->params, row, y, centre, sd);
  /* With no exposure, or no trials, the only possible y is 0. */
  if (row.datum == 0) return y == 0 ? 0 : -INFINITY;
  double offset = log(row.datum);
  observations one = {1, l->params, &y, &row.noise, &row.datum, &offset};
  return integrate_concave(family, &one, centre, sd) +
         (family->log_constant ? family->log_constant(&one) : 0);
}
