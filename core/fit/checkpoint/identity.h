/* What a checkpoint must have in common with a fit to be of use to it. */
#ifndef COVARY_FIT_CHECKPOINT_IDENTITY_H
#define COVARY_FIT_CHECKPOINT_IDENTITY_H

#include "model/model.h"

#include <covary/fit.h>

enum { ITS_DATA, ITS_MODEL, ITS_OPTIONS, IDENTITY_PARTS };

typedef struct identity {
  char parts[IDENTITY_PARTS][17]; /* a hash of each, in hexadecimal */
} identity;

/* Hashes what defines a fit. That excludes the free parameters' present values, and the choice
 * among exact solvers. */
cov_status identify(const cov_model *m, cov_fit_options options, identity *found, cov_error *error);

#endif
