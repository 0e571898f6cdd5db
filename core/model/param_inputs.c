/* Which inputs a length, a period or a position is measured along. */
#include "model/model.h"

#include <covary/report.h>
#include <string.h>

typedef struct tracing {
  const covariance *cov;
  bool *uses; /* by input */
  cov_measure measure;
} tracing;

static void trace_column(tracing *t, size_t index) {
  const covariance *cov = t->cov;
  index = level_values_source(cov->level_values, index);
  if (index < cov->inputs) t->uses[index] = true;
  if (cov->globe.present && index >= cov->width && index < cov->width + GLOBE_AXES)
    t->uses[cov->globe.lon] = t->uses[cov->globe.lat] = t->measure.on_sphere = true;
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++) {
    if (index < d->first || index >= d->first + d->outputs) continue;
    t->measure.is_warped |= strcmp(d->name, "warp") == 0;
    for (size_t i = 0; i < d->inputs; i++) trace_column(t, d->from[i]);
  }
}

static void trace_leaf(tracing *t, const leaf *l, size_t param) {
  size_t inputs = l->setup.inputs;
  for (size_t i = 0; l->def->form == COV_PROFILE && i < inputs; i++) {
    bool is_turned = leaf_is_rotated(l) && i < 2;
    if (l->lengths[i] == param || (is_turned && l->lengths[1 - i] == param))
      trace_column(t, l->columns[i]);
  }
  for (size_t k = 0, place = 0; k < l->slot_count; k++) {
    place = k > 0 && l->slot_defs[k] == l->slot_defs[k - 1] ? place + 1 : 0;
    for (size_t i = 0; l->slots[k] == param && i < inputs; i++)
      if (i == place || !(l->slot_defs[k]->flags & COV_PER_INPUT)) trace_column(t, l->columns[i]);
  }
}

cov_measure cov_model_param_measure(const cov_model *model, size_t index, bool *inputs) {
  for (size_t k = 0; model->composite && k < model->composite->count; k++) {
    const cov_model *part = model->composite->parts[k];
    if (index < cov_model_param_count(part)) return cov_model_param_measure(part, index, inputs);
    index -= cov_model_param_count(part);
  }
  memset(inputs, 0, model->spec.inputs * sizeof *inputs);
  if (model->composite || index >= model->params.count) return (cov_measure){0};
  cov_role role = model->params.list[index].def.role;
  bool is_plain = role == COV_ROLE_PERIOD || role == COV_ROLE_POSITION;
  tracing t = {&model->kernel, inputs, {is_plain ? 1 : (int)role_length_power(role)}};
  for (size_t i = 0; t.measure.power && i < model->kernel.leaf_count; i++)
    trace_leaf(&t, model->kernel.leaves[i], index);
  return t.measure;
}
