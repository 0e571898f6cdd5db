/* What the parts of the MPI module share. */
#ifndef COVARY_MODULES_MPI_PARTS_H
#define COVARY_MODULES_MPI_PARTS_H

#include "base/cluster_module.h"

#include <mpi.h>

COV_API extern cluster covary_cluster;

/* A copy of the world, so that no message of ours meets one of the program's. */
extern MPI_Comm everyone;

cov_status meet(const char *task, uint64_t fingerprint, cov_status status, cov_error *why);
void broadcast(void *bytes, size_t size);
void sum(double *numbers, size_t count);
void gather(void *items, size_t count, size_t item_bytes);
/* Returns if all the ranks have come to their end, and otherwise ends the job. */
void part(int status, cov_last_words *speak, void *context);

void open_grid(void);
size_t factor(sheet a);
void solve(sheet l, bool transposed, sheet b);
void invert_triangle(sheet l);
void square_triangle(sheet w);
void multiply_rows(sheet c, sheet out);

#endif
