/* One program on the several ranks of an MPI job. Every rank makes the same calls in the same
 * order, from one thread at a time. Once they have joined, rank 0 alone writes files. */
#ifndef COVARY_CLUSTER_H
#define COVARY_CLUSTER_H

#include <covary/status.h>

/* Joins the other ranks if an MPI launcher started this process, unless COVARY_MPI is "off".
 * Otherwise it does nothing, and loads nothing. */
COV_API cov_status cov_cluster_join(cov_error *error);

/* These are 1 and 0 in a process that has not joined. */
COV_API int cov_cluster_size(void);
COV_API int cov_cluster_rank(void);

/* Waits for all ranks, and gives each the bytes that rank 0 passed. It fails on all of them if one
 * is doing something other than `task`, a clause such as "reading the clock". */
COV_API cov_status cov_cluster_share(const char *task, void *bytes, size_t size, cov_error *error);

/* Reports why the job ends. The reason is null if it is the failure that this rank left with. */
typedef void cov_last_words(void *context, const char *reason);

/* The last call of each rank, with its exit status. If some ranks fail while others go on, one of
 * them calls `speak`, and MPI then ends the whole job: this call does not return. */
COV_API void cov_cluster_leave(int status, cov_last_words *speak, void *context);

#endif
