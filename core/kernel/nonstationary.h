/* A variance or a length whose logarithm is linear in some terms. The terms are standardised over a
 * model's first rows, and the result is a scale or a stretch with an ordinary formula. */
#ifndef COVARY_KERNEL_NONSTATIONARY_H
#define COVARY_KERNEL_NONSTATIONARY_H

#include "kernel/kernel.h"

/* The same kernel, with formulas in place of its terms. `rows.variables` has `width` entries. */
cov_status nonstationary_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                                cov_kernel **settled, cov_error *error);

#endif
