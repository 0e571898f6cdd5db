#include "inference/annealing.h"

#include <gsl/gsl_statistics.h>

double robust_level(const latent_posterior *p) {
  if (!p->design.has_intercept) return 0;
  const double *known = known_mean(p);
  EACH (i, p->data.count) p->spare[i] = p->data.y[i] - known[i];
  return gsl_stats_median(p->spare, 1, p->data.count);
}

void bounding_precisions(const latent_posterior *p, const double *f, double least_scale,
                         double *precision) {
  const observations *o = &p->data;
  for (size_t i = 0; i < o->count; i++)
    precision[i] =
        p->family->bounding_curvature(o, fmax(o->noise[i], square(least_scale)), o->y[i] - f[i]);
}

cov_status narrow_noise(latent_posterior *p, annealing a, cov_error *error) {
  enum { MOST_STAGES = 12 };
  size_t n = p->data.count;
  double finest = INFINITY;
  for (size_t i = 0; i < n; i++) {
    p->spare[i] = fabs(p->data.y[i] - a.f[i]);
    finest = fmin(finest, unit_at(p, i));
  }
  double scale = gsl_stats_median(p->spare, 1, n);
  double ratio = fmax(3, pow(scale / finest, 1.0 / MOST_STAGES));
  do {
    bounding_precisions(p, a.f, scale, a.precision);
    TRY(a.follow(p, error));
    scale /= ratio;
  } while (scale > finest);
  return COV_OK;
}
