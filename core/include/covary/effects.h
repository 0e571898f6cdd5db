/* Random effects: the terms of a kernel that give each group an intercept, slopes, or both, as
 * `group` in kernel text makes them. The rules are in docs/reference/groups.md. */
#ifndef COVARY_EFFECTS_H
#define COVARY_EFFECTS_H

#include <covary/model.h>

/* A term with more coefficients, or more inputs that make its groups, is not listed. */
enum { COV_MOST_EFFECTS = 16 };

typedef struct cov_grouping {
  const char *label; /* null past the last, and for a model that is made of others */
  size_t component;  /* from 1 */
  size_t by[COV_MOST_EFFECTS], by_count; /* the inputs in which the rows of a group agree */
  /* Each group's coefficients: its intercept, if it has one, and then its slopes along inputs. */
  size_t count;
  bool has_intercept;
  size_t slopes[COV_MOST_EFFECTS];
} cov_grouping;

COV_API cov_grouping cov_model_grouping(const cov_model *model, size_t index);

/* The count x count covariances of the coefficients, among all groups that there could be. */
COV_API cov_status cov_model_effect_covariance(const cov_model *model, size_t index, double *matrix,
                                               cov_error *error);

/* The groups that have rows, in ascending order. All the matrices are row-major. */
typedef struct cov_effects {
  size_t groups;
  const double *keys;      /* groups x by_count: the inputs' values, or their levels from 1 */
  const double *rows;      /* how many each has */
  const double *mean, *sd; /* groups x count: the posterior of its coefficients */
} cov_effects;

COV_API cov_status cov_model_effects(const cov_model *model, size_t index, cov_effects **effects,
                                     cov_error *error);
COV_API void cov_effects_free(cov_effects *effects);

#endif
