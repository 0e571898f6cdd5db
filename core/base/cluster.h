/* Finding the other ranks, and keeping in step with them. */
#ifndef COVARY_BASE_CLUSTER_H
#define COVARY_BASE_CLUSTER_H

#include "base/cluster_module.h"
#include "base/error.h"

/* Each rank is quicker to work out a smaller sample of the rows for itself. */
enum { ROWS_WORTH_SHARING = 1000 };

/* The ranks that this process has joined, or null. */
const cluster *cluster_joined(void);

/* Those, or without a launcher, a cluster of one. The failure says what to install. */
cov_status cluster_open(const cluster **opened, cov_error *error);

/* The cluster's `meet`, which also passes on a failure with its message in `why`. */
cov_status cluster_meet(const cluster *c, const char *task, uint64_t fingerprint, cov_status status,
                        cov_error *why, cov_error *error);

#endif
