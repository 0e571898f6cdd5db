/* What the parts of the MPI module share. */
#ifndef COVARY_MODULES_MPI_PARTS_H
#define COVARY_MODULES_MPI_PARTS_H

#include "base/cluster_module.h"

#include <mpi.h>

COV_API extern cluster covary_cluster;

/* A duplicate of MPI_COMM_WORLD, so that our messages never mix with the program's. */
extern MPI_Comm everyone;

cov_status meet(const char *task, uint64_t fingerprint, cov_status status, cov_error *why);
void broadcast(void *bytes, size_t size);
void sum(double *numbers, size_t count);
void gather(void *items, size_t count, size_t item_bytes);
/* Returns if all the ranks have come to their end, and otherwise ends the job. */
void part(int status, cov_last_words *speak, void *context);

void open_grid(void);
size_t factor(distributed_matrix a);
void solve(distributed_matrix l, bool transposed, distributed_matrix b);
void invert_triangle(distributed_matrix l);
void square_triangle(distributed_matrix w);
void multiply_rows(distributed_matrix c, distributed_matrix out);

#endif
