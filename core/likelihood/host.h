/* The host of likelihood plugins: it makes a whole likelihood_ops of a declaration. */
#ifndef COVARY_LIKELIHOOD_HOST_H
#define COVARY_LIKELIHOOD_HOST_H

#include "likelihood/likelihood.h"
#include "plugin/declared.h"
#include "plugin/file.h"

#include <covary/families.h>

/* A checked copy of a declaration. */
typedef struct hosted {
  arena memory;
  cov_likelihood_def def;
  size_t param_count;  /* in the traits, where each cut has a place */
  uint64_t identity;   /* the same for the same plugin or formula; 0 if unknown */
  plugin_file *plugin; /* which it holds open; or null */
  struct moment_cache *cache;
} hosted;

extern const cov_math host_math;
extern const cov_likelihood_def gaussian_likelihood;

static inline const cov_likelihood_def *def_of(const likelihood_ops *family) {
  return &family->hosted->def;
}

static inline cov_likelihood_setup setup_of(const likelihood_ops *family, const double *values) {
  return (cov_likelihood_setup){values, family->traits.classes, def_of(family)->data, &host_math};
}

/* ---- declare.c ---- */

/* Where a declaration comes from. */
typedef struct family_source {
  size_t param_size; /* how far apart its parameters are */
  const char *file;
  uint64_t identity;
  size_t classes;
} family_source;

/* Checks a declaration and fills the table, whose `hosted` the caller frees by host_release. */
cov_status host_declare(const cov_likelihood_def *def, family_source from, likelihood_ops *ops,
                        cov_error *error);
void host_release(const hosted *h);

/* ---- registry.c ---- */

/* Says why family_ops gives null, if it does. */
cov_status family_load(cov_family family, cov_error *error);
/* The family with that identity, or COV_NO_FAMILY. */
cov_family family_identified(uint64_t identity);
/* Numbers a declaration, unless its identity has a number already. */
cov_status family_declare(const cov_likelihood_def *def, family_source from, cov_family *family,
                          cov_error *error);
cov_status plugin_visit_families(plugin_file *file, cov_family_visitor *visit, void *context,
                                 cov_error *error);

/* ---- rows.c and point.c: the functions for inference, and for prediction ---- */

void host_inference(const cov_likelihood_def *def, likelihood_ops *ops);
void host_prediction(likelihood_ops *ops);
struct moment_cache *moment_cache_new(arena *memory);

/* The whole log density at up to COV_BATCH values of y. */
void host_log_densities(const likelihood *l, cov_observation at, const double *y, size_t count,
                        double *out);

/* ---- start.c ---- */

/* The value that lies `away` from `from`, on a scale that has no ends. */
double param_moved(const cov_param_def *def, double from, double away);
/* Moves the `open` parameters to where a fit should start: where they suit the rows if f is the
 * same at all of them. `o` has no parameters yet. */
cov_status likelihood_start(observations o, const bool *open, double *params, cov_error *error);

/* ---- outcomes.c: the distribution of y at one f, from the density alone ---- */

typedef struct outcome_moments {
  double total;          /* the integral of the density, which should be 1 */
  double mean, variance; /* the variance is infinite if its integral does not settle */
} outcome_moments;

outcome_moments outcomes_moments(const likelihood *l, cov_observation at);
/* The probability of `at.y` or less. */
double outcomes_cdf(const likelihood *l, cov_observation at);
double outcomes_quantile(const likelihood *l, cov_observation at, double probability);

/* ---- quadrature.c ---- */

/* A rule for averaging over f ~ N(centre, sd^2) from `low` to `high`, of a function that may change
 * within `width` of `feature`, and is smoother away from there. */
typedef struct latent_range {
  double centre, sd, low, high, feature, width;
} latent_range;

typedef struct latent_rule {
  latent_range range;
  double first, step;
  size_t count;
} latent_rule;

latent_rule latent_rule_for(latent_range range);
/* The k-th value of f, and the log of its weight. */
double latent_node(const latent_rule *rule, size_t k, double *log_weight);
/* The range within `reach` sds, whose feature is where the row's own y would put f. */
latent_range range_for_row(const likelihood *l, row_data row, double y, double centre, double sd,
                           double reach);

#endif
