/* Which inputs each term of the kernel's sum depends on. */
#include "model/model.h"

#include <string.h>

static bool comes_from(const covariance *cov, size_t column, size_t input) {
  column = level_values_source(cov->level_values, column);
  if (column < cov->width) return column == input;
  if (cov->globe.present && column < cov->width + GLOBE_AXES) return globe_has(cov->globe, input);
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++)
    for (size_t i = 0; column >= d->first && column < d->first + d->outputs && i < d->inputs; i++)
      if (comes_from(cov, d->from[i], input)) return true;
  return false;
}

bool cov_model_component_uses(const cov_model *model, size_t component, size_t input) {
  const covariance *cov = &model->kernel;
  for (size_t k = 0; k < cov->leaf_count; k++) {
    const leaf *l = cov->leaves[k];
    /* The constant is handed every input, and reads none. */
    if (l->term + 1 != component || strcmp(l->def->name, "constant") == 0) continue;
    for (size_t i = 0; i < l->setup.inputs; i++)
      if (comes_from(cov, l->columns[i], input)) return true;
    if (leaf_maps_from(l, input)) return true;
  }
  return false;
}
