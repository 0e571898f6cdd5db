/* Finding the cause when A is not positive definite. */
#include "model/functionals.h"
#include "model/model.h"

#include <stdio.h>
#include <string.h>

static bool same_inputs(const cov_model *m, size_t a, size_t b) {
  if (!cov_functional_is_value(functional_at(&m->problem.x, a)) ||
      !cov_functional_is_value(functional_at(&m->problem.x, b)))
    return false;
  for (size_t c = 0; c < m->spec.inputs; c++)
    if (column(&m->problem.x, c)[a] != column(&m->problem.x, c)[b]) return false;
  return true;
}

static bool noiseless(const cov_model *m, size_t row) {
  size_t size = m->problem.noise_cov_size;
  return m->problem.noise[row] == 0 && (row >= size || m->problem.noise_cov[row * size + row] == 0);
}

/* The kernel between one row and those up to it. */
static const double *covariances_of(const cov_model *m, size_t row) {
  const points *x = &m->problem.x;
  points one = points_part(x, row, 1), earlier = points_part(x, 0, row + 1);
  fill_cross(&m->problem.workers, all_terms(&m->kernel), &one, &earlier, (matrix_view){m->spare});
  return m->spare;
}

/* A kernel that did not come with Covary may be no valid covariance at all. */
static const char *doubtful_kernel(const cov_model *m) {
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const cov_type *type = m->kernel.leaves[i]->source->type;
    if (type && !type->bundled) return type->def.name;
  }
  return NULL;
}

/* Whether an input lies so far from a leaf's `center` that rounding swamps its spread. If so, gives
 * the middle of the input. */
static bool is_off_center(const cov_model *m, const leaf *l, double *middle) {
  const double far = 100;
  for (size_t k = 0, input = 0; k < l->slot_count && input < l->setup.inputs; k++) {
    if (strcmp(l->slot_defs[k]->name, "center") != 0) continue;
    const double *x = column(&m->problem.x, l->columns[input++]);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < m->problem.x.count; i++) low = fmin(low, x[i]), high = fmax(high, x[i]);
    *middle = low / 2 + high / 2;
    if (high > low && fabs(*middle - l->p[k]) > far * (high - low)) return true;
  }
  return false;
}

cov_status model_explain_failure(const cov_model *m, cov_error *error) {
  if (!error) return COV_NOT_DEFINITE;
  const char *lead = "the covariance matrix is not positive definite";
  const char *advice = "allow noise (let `noise` be fitted, or give a larger one)";
  size_t row = solver_of(m)->failed_row, number = row_number(m, row);
  if (!model_family(m)->has_noise)
    return FAIL(error, COV_NOT_DEFINITE,
                "%s at row %zu: the kernel's variance is too large for the precision of the data, "
                "or the kernel is not valid",
                lead, number);
  const cov_functional *of = functional_at(&m->problem.x, row);
  if (!cov_functional_is_value(of) && !of->noisy)
    advice = "give the observation errors, or larger ones";
  const double *k = covariances_of(m, row);
  size_t bad = first_not_finite(k, row + 1);
  if (bad <= row && (of->to || functional_at(&m->problem.x, bad)->to))
    return FAIL(error, COV_NOT_DEFINITE,
                "the integral of the kernel between rows %zu and %zu does not converge",
                row_number(m, bad), number);
  if (bad <= row)
    return FAIL(error, COV_NOT_DEFINITE, "%s: the kernel is %s between rows %zu and %zu", lead,
                not_finite_name(k[bad]), row_number(m, bad), number);
  for (size_t other = 0; noiseless(m, row) && other < row; other++)
    if (noiseless(m, other) && same_inputs(m, other, row))
      return FAIL(error, COV_NOT_DEFINITE,
                  "%s: rows %zu and %zu have the same input and no noise; %s, or remove one", lead,
                  row_number(m, other), number, advice);
  if (k[row] == 0 && noiseless(m, row))
    return FAIL(error, COV_NOT_DEFINITE, "%s: row %zu has no variance and no noise; %s", lead,
                number, advice);
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const leaf *l = m->kernel.leaves[i];
    double middle;
    if (is_off_center(m, l, &middle))
      return FAIL(error, COV_NOT_DEFINITE,
                  "%s: the inputs of %s lie so far from its center that rounding hides the rest; "
                  "give it one among them, such as center=%.12g%s",
                  lead, l->label, middle, noiseless(m, row) ? ", and allow noise" : "");
  }
  char check[160] = "";
  if (doubtful_kernel(m))
    snprintf(check, sizeof check, ", and use k:check() to see whether %s is a valid kernel",
             doubtful_kernel(m));
  return FAIL(error, COV_NOT_DEFINITE, "%s: it is numerically singular%s at row %zu; %s%s", lead,
              *check ? " or indefinite" : "", number, advice, check);
}
