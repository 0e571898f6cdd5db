#include "model/inducing.h"

#include <string.h>

cov_status model_set_inducing(cov_model *m, const points *inducing, cov_error *error) {
  points *own = &m->problem.inducing;
  size_t columns = m->kernel.columns;
  if (own->count == 0 && inducing->count == 0) return COV_OK;
  if (!own->data) *own = points_new(&m->memory, rank_asked(&m->problem), columns);
  if (!own->data) return OUT_OF_MEMORY(error);
  own->count = inducing->count;
  for (size_t c = 0; own->count && c < columns; c++)
    memcpy(column(own, c), column(inducing, c), own->count * sizeof *own->data);
  points_pad(own, columns);
  model_set_values(m, m->params.values);
  return COV_OK;
}

points inducing_copy(const cov_model *m, const points *set, arena *memory) {
  size_t size = set->count ? m->kernel.columns * set->stride : 0;
  return (points){arena_copy(memory, set->data, size, sizeof *set->data), set->count, set->stride};
}
