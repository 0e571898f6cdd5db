#ifndef COVARY_BASE_MEMORY_H
#define COVARY_BASE_MEMORY_H

#include <covary/system.h>

/* As cov_check_memory, where so many processes on this machine each want `bytes`. */
cov_status check_shared_memory(double bytes, int sharers, const char *what, cov_error *error);

/* The threads whose buffers take at most half of what ulimit leaves. */
int threads_within_limit(void);

/* ScaLAPACK loads the shared OpenBLAS, which would hang if ulimit left it too little. */
cov_status check_room_for_second_blas(cov_error *error);

#endif
