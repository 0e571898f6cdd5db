/* A random slope along calendar years has its intercept two thousand years from the rows. That
 * intercept's variance is huge and its correlation all but -1, and a fit cannot find them. Any
 * other centre gives the same family of models, so such a slope is centred on the rows. */
#ifndef COVARY_KERNEL_CENTRES_H
#define COVARY_KERNEL_CENTRES_H

#include "kernel/covariance.h"

bool is_random_slope(const cov_kernel_def *def);

/* The kernel, or a copy in which each random slope has its centre written in, and so suits any part
 * of the rows. They lie `width` apart. */
cov_status centres_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                          cov_kernel **settled, cov_error *error);

#endif
