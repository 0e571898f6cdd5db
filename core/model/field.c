/* Recognising rows that are the components of a vector field. */
#include <covary/model.h>

cov_field_kind cov_model_field(const cov_model *model, size_t *space, size_t *count) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  const cov_functional *rows = cov_model_functionals(model);
  *count = 0;
  if (!rows) return COV_NO_FIELD;
  signed char along[COV_MOST_INPUTS] = {0};
  bool is_turned = false;
  for (const cov_functional *f = rows; f < rows + spec->rows.count; f++) {
    if (!f->noisy || f->count == 0) return COV_NO_FIELD;
    if (f->count > 1 && f->partials[0].potential == f->partials[1].potential) return COV_NO_FIELD;
    for (const cov_partial *p = f->partials; p < f->partials + f->count; p++) {
      if (p->order != 1 || fabs(p->weight) != 1) return COV_NO_FIELD;
      along[p->inputs[0]] = (signed char)p->weight;
      is_turned |= p->weight < 0;
    }
  }
  for (size_t j = 0; j < spec->inputs; j++)
    if (along[j]) space[(*count)++] = j;
  if (*count < 2) return COV_NO_FIELD;
  /* In a plane, the order of the axes decides the potential's sign. */
  if (*count == 2 && along[space[1]] < 0) {
    size_t first = space[0];
    space[0] = space[1];
    space[1] = first;
  }
  return is_turned ? COV_DIVERGENCE_FREE : COV_CURL_FREE;
}
