/* Testing that a kernel type is a valid covariance, or a likelihood a valid distribution, and that
 * it keeps the contract of plugin.h. */
#ifndef COVARY_CHECK_H
#define COVARY_CHECK_H

#include <covary/families.h>

typedef enum cov_fault {
  COV_FAULT_NONE,
  COV_FAULT_DOMAIN,         /* the declared domain holds no point */
  COV_FAULT_UNWRITTEN,      /* a required output was left alone */
  COV_FAULT_NOT_FINITE,     /* or was NaN or infinite */
  COV_FAULT_BATCH,          /* a pair's result depends on its batch, or on earlier calls */
  COV_FAULT_THREADS,        /* or on another thread */
  COV_FAULT_ASYMMETRIC,     /* k(a, b) is not k(b, a) */
  COV_FAULT_INDEFINITE,     /* a covariance matrix has a negative eigenvalue */
  COV_FAULT_NOT_STATIONARY, /* though declared so */
  COV_FAULT_DERIVATIVE,     /* a declared derivative disagrees with the values */
  COV_FAULT_MODES,          /* or the declared state-space form does */
  COV_FAULT_NOT_SEPARABLE,  /* though declared so */
  COV_FAULT_NOT_ISOTROPIC,  /* likewise */
  COV_FAULT_NOT_FRACTIONAL, /* likewise */
  COV_FAULT_SMOOTHNESS,     /* the paths are rougher than declared */
  COV_FAULT_TAILS,          /* the declared integrals disagree with the values */
  COV_FAULT_UNUSED,         /* a parameter changes no value; there is no counter-example */
  /* These are of likelihoods, whose counter-examples are in the text alone. */
  COV_FAULT_TOTAL,        /* the density does not add up to 1 */
  COV_FAULT_MOMENTS,      /* the link, or a declared moment, disagrees with it */
  COV_FAULT_DISTRIBUTION, /* or the distribution function or the predictive density does */
  COV_FAULT_DRAWS,        /* or the draws do */
  COV_FAULT_NOT_CONCAVE,  /* though declared so */
  COV_FAULT_NOT_DIAGONAL  /* a kernel, though declared so */
} cov_fault;

typedef struct cov_check_report {
  cov_fault fault;  /* the first one found */
  const char *text; /* all of the report, for a person to read */
  size_t trials;    /* the sets of parameters and points that were tried */

  /* With a fault, the counter-example: as few points as show it. */
  size_t inputs, param_count, point_count;
  const double *params; /* as cov_setup.p */
  const double *points; /* point_count x inputs, by rows; in lengths, for a profile */

  /* Without one, nanoseconds per pair. The second is 0 unless the kernel gives its gradient. */
  double value_cost, gradient_cost;
} cov_check_report;

/* Told of each trial before the kernel's code runs, in words such as "2 inputs, alpha = 0.3". */
typedef void cov_check_listener(const char *trial, void *context);

/* Tries the type on seeded points in 1, 2 and 5 dimensions, or the nearest that it allows, over the
 * search ranges of its parameters and the closed ends of their domains. A faulty kernel is not an
 * error: see `fault`. The kernel runs in this process. `listener` may be null. */
COV_API cov_status cov_type_check(const cov_type *type, cov_check_listener *listener, void *context,
                                  cov_check_report **report, cov_error *error);
/* The same for a likelihood, at several values of f and of its parameters. */
COV_API cov_status cov_family_check(cov_family family, cov_check_listener *listener, void *context,
                                    cov_check_report **report, cov_error *error);
COV_API void cov_check_report_free(cov_check_report *report);

#endif
