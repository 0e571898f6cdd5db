/* Finding the other ranks, and keeping in step with them. */
#ifndef COVARY_BASE_CLUSTER_H
#define COVARY_BASE_CLUSTER_H

#include "base/cluster_module.h"
#include "base/error.h"

/* On fewer rows than this, each rank is quicker to do all the work itself. */
enum { ROWS_WORTH_SHARING = 1000 };

/* The ranks that this process has joined, or null. */
const cluster *cluster_joined(void);

/* The joined ranks or, without a launcher, a cluster of one. A failure says what to install. */
cov_status cluster_open(const cluster **opened, cov_error *error);

/* The cluster's `meet`, which also passes on a failure with its message in `why`. */
cov_status cluster_meet(const cluster *c, const char *task, uint64_t fingerprint, cov_status status,
                        cov_error *why, cov_error *error);

#endif
