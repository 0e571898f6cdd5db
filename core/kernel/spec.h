#ifndef COVARY_KERNEL_SPEC_H
#define COVARY_KERNEL_SPEC_H

#include "kernel/kernel.h"

/* Checks what a leaf or changepoint was given against its `def`, and keeps a copy. */
cov_status kernel_take_spec(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error);

#endif
