/* What kernels and models tell of their levels. */
#include "kernel/levels.h"
#include "kernel/functional/mix.h"
#include "model/defaults.h"
#include "model/model.h"

#include <covary/levels.h>
#include <string.h>
#include <strings.h>

const cov_kernel *cov_kernel_term(const cov_kernel *kernel, size_t index) {
  if (kernel->kind != COV_KERNEL_SUM) return index == 0 ? kernel : NULL;
  return index < kernel->part_count ? kernel->parts[index] : NULL;
}

bool cov_kernel_sees_text(const cov_kernel *kernel, size_t input, const char *name) {
  const cov_kernel_spec *spec = &kernel->spec;
  bool sees = is_on_levels(kernel->def) && !spec->dims;
  for (const cov_dim *dim = spec->dims; dim && dim < spec->dims + spec->dim_count; dim++)
    sees |= dim->name ? name && strcasecmp(dim->name, name) == 0 : dim->index == input;
  for (size_t i = 0; kernel->kind != COV_KERNEL_WARP && i < kernel->part_count; i++)
    sees |= cov_kernel_sees_text(kernel->parts[i], input, name);
  return sees;
}

static const leaf *find_leaf(const cov_model *m, size_t index) {
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const leaf *l = m->kernel.leaves[i];
    /* The correlations of mixtures depend on the lag. */
    if (is_on_levels(l->def) && !leaf_is_mix(l) && index-- == 0) return l;
  }
  return NULL;
}

cov_levels cov_model_levels(const cov_model *model, size_t index) {
  const leaf *l = model->composite ? NULL : find_leaf(model, index);
  if (!l) return (cov_levels){0};
  const char *ending = strrchr(l->label, *OFFSET_ENDING);
  return (cov_levels){l->label, l->columns[0], l->setup.levels,
                      ending && strcmp(ending, OFFSET_ENDING) == 0};
}

/* The factor that the leaf's values get on their way up to this node, or NaN if it is not below. */
static double factor_of(const leaf *l, const node *n) {
  if (n->leaf) return n->leaf == l ? n->factor : NAN;
  for (size_t i = 0; i < n->part_count; i++) {
    double factor = factor_of(l, n->parts[i]);
    if (!isnan(factor)) return n->kind == NODE_SUM ? factor : factor * n->parts[1 - i]->factor;
  }
  return NAN;
}

cov_status cov_model_level_covariance(const cov_model *model, size_t index, double *matrix,
                                      cov_error *error) {
  REFUSE_COMPOSITE(model, "the covariance of levels", error);
  const leaf *l = find_leaf(model, index);
  if (!l) return FAIL(error, COV_INVALID, "the model has no kernel on levels at index %zu", index);
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  if (!levels_matrix(l, matrix)) return OUT_OF_MEMORY(error);
  double factor = factor_of(l, model->kernel.terms[l->term]);
  EACH (i, l->setup.levels * l->setup.levels) matrix[i] *= factor;
  return COV_OK;
}

void cov_correlations(const double *matrix, size_t count, double *sd, double *correlations) {
  for (size_t i = 0; i < count; i++) sd[i] = sqrt(matrix[i * count + i]);
  for (size_t i = 0; i < count; i++)
    EACH (j, count) correlations[i * count + j] = matrix[i * count + j] / (sd[i] * sd[j]);
}
