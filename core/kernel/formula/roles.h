/* What the parameters of a kernel's formula measure. */
#ifndef COVARY_KERNEL_FORMULA_ROLES_H
#define COVARY_KERNEL_FORMULA_ROLES_H

#include <covary/library.h>

/* A role for each parameter. A frequency, or one in other units, is left as a shape. */
cov_status roles_infer(const cov_formula *formula, const cov_formula_param *params, size_t count,
                       cov_role *roles, cov_error *error);

#endif
