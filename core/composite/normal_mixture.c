/* The calls of <covary/experts.h> on a mixture of normal distributions at one point. */
#include "model/marginal.h"

#include <covary/experts.h>

cov_moments cov_mixture_moments(cov_mixture given) {
  mixture_sum sum = {0};
  double within = 0;
  for (size_t k = 0; k < given.experts; k++) {
    mixture_include(&sum, given.weights[k], given.means[k]);
    within += given.weights[k] * square(given.sd[k]);
  }
  return (cov_moments){sum.mean, sqrt(within + sum.scatter)};
}

/* It has no components if memory has run out. */
static mixture mixture_of(cov_mixture given, arena *memory) {
  observation_model *normal = NEW(memory, observation_model, 1);
  marginal *components = NEW(memory, marginal, given.experts);
  if (memory->failed) return (mixture){0};
  *normal = observed_directly(INFINITY);
  for (size_t k = 0; k < given.experts; k++)
    components[k] = (marginal){normal, given.means[k], given.sd[k], .weight = given.weights[k]};
  return (mixture){components, given.experts};
}

double cov_mixture_quantile(cov_mixture given, double probability) {
  SCRATCH(scratch);
  double *standard = NUMBERS(&scratch, given.experts);
  mixture mix = mixture_of(given, &scratch);
  for (size_t k = 0; k < mix.count; k++)
    standard[k] = standard_quantile(mix.components->seen, probability);
  return mix.count ? mixture_quantile(mix, probability, standard) : NAN;
}

cov_verdict cov_mixture_judge(cov_mixture given, double y) {
  SCRATCH(scratch);
  mixture mix = mixture_of(given, &scratch);
  return mix.count ? mixture_judge(mix, y) : (cov_verdict){NAN, NAN, NAN};
}
