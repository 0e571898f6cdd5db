/* Families that treat the zeros of another in a way of their own. */
#ifndef COVARY_LIKELIHOOD_ZEROS_H
#define COVARY_LIKELIHOOD_ZEROS_H

#include "likelihood/likelihood.h"

#include <covary/zeros.h>

/* Whether the family gives exactly 0 with some probability, among larger amounts. */
static inline bool has_own_zeros(const cov_family_traits *traits) {
  return !traits->binary && !traits->ordered &&
         (traits->discrete || traits->support == COV_NONNEGATIVE);
}

/* The family that treats its zeros in this way. That of a hurdle only admits rows and describes
 * them, since the parts do the work. */
cov_status family_with_zeros(cov_family base, cov_zeros zeros, cov_family *family,
                             cov_error *error);

/* The probability of inflation follows the inner family's parameters, and so has this index. */
static inline size_t param_count_of(const likelihood_ops *family) {
  size_t count = 0;
  while (count < COV_MOST_FAMILY_PARAMS && family->traits.params[count].name) count++;
  return count;
}

/* ---- zeros_point.c: each fills in the functions for prediction ---- */

void predict_as_inflated(likelihood_ops *ops);
void predict_as_truncated(likelihood_ops *ops);

#endif
