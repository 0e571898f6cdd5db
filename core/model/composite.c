/* What all composites share. Nothing is copied from the parts but names, so a part may change. */
#include "model/model.h"

#include <string.h>

void composite_explain(const cov_model *m, const char *what, cov_error *error) {
  const composite_ops *ops = m->composite->ops;
  error_write(error, COV_INVALID, "%s does not apply to %s, but to the model of one %s", what,
              ops->name, ops->part_name);
}

static const char *labelled(composite *c, const char *label, const char *name) {
  return label ? arena_format(&c->memory, "%s/%s", label, name) : arena_string(&c->memory, name);
}

static void name_all(composite *c, const char *const *labels) {
  size_t names = 0, coefficients = 0;
  for (size_t k = 0; k < c->count; k++) {
    names += c->parts[k]->params.count;
    coefficients += c->parts[k]->mean.feature_count;
  }
  c->param_names = NEW(&c->memory, const char *, names);
  c->coefficient_names = NEW(&c->memory, const char *, coefficients);
  for (size_t k = 0; !c->memory.failed && k < c->count; k++) {
    const cov_model *part = c->parts[k];
    for (size_t i = 0; i < part->params.count; i++)
      c->param_names[c->param_count++] = labelled(c, labels[k], part->params.list[i].name);
    for (size_t i = 0; i < part->mean.feature_count; i++)
      c->coefficient_names[c->coefficient_count++] =
          labelled(c, labels[k], part->mean.features[i].name);
  }
}

cov_status composite_attach(cov_model *m, const composite_ops *ops, size_t size,
                            cov_model *const *parts, const char *const *labels, size_t count,
                            cov_error *error) {
  SCRATCH(memory);
  composite *c = arena_alloc(&memory, 1, size);
  cov_model **own = NEW(&memory, cov_model *, count);
  if (memory.failed) return OUT_OF_MEMORY(error);
  *c = (composite){ops, memory, own, count};
  for (size_t k = 0; k < count; k++) own[k] = parts[k];
  name_all(c, labels);
  memory = c->memory;
  if (memory.failed) return OUT_OF_MEMORY(error);
  memory = (arena){0};
  for (size_t k = 0; k < count; k++) cov_model_retain(own[k]);
  composite_detach(m);
  m->composite = c;
  composite_monitor(m, m->problem.monitor);
  return COV_OK;
}

void composite_detach(cov_model *m) {
  composite *c = m->composite;
  if (!c) return;
  c->ops->release(m);
  composite_monitor(m, (cov_monitor){0});
  for (size_t k = 0; k < c->count; k++) cov_model_free(c->parts[k]);
  m->composite = NULL;
  arena_free(&c->memory);
}

cov_model *cov_model_part(const cov_model *model, size_t index) {
  const composite *c = model->composite;
  return c && index < c->count ? c->parts[index] : NULL;
}

void model_list_release(model_list *list) {
  for (size_t k = 0; k < COV_MOST_CLASSES; k++) cov_model_free(list->models[k]);
}

cov_status composite_clone_parts(const cov_model *m, model_list *clones, cov_error *error) {
  for (size_t k = 0; k < m->composite->count; k++)
    TRY(cov_model_clone(m->composite->parts[k], &clones->models[k], error));
  return COV_OK;
}

/* The part that has a parameter, whose index becomes that within the part. */
static cov_model *part_with(const composite *c, size_t *index) {
  cov_model *const *part = c->parts;
  for (; *index >= (*part)->params.count; part++) *index -= (*part)->params.count;
  return *part;
}

cov_param_info composite_param(const cov_model *m, size_t index) {
  const composite *c = m->composite;
  if (index >= c->param_count) return (cov_param_info){.value = NAN};
  const char *name = c->param_names[index];
  const cov_model *part = part_with(c, &index);
  cov_param_info info = cov_model_param(part, index);
  info.name = name;
  return info;
}

size_t composite_find_param(const cov_model *m, const char *name) {
  const composite *c = m->composite;
  size_t index = 0;
  while (index < c->param_count && strcmp(c->param_names[index], name) != 0) index++;
  return index;
}

cov_status composite_set(cov_model *m, const size_t *indices, const double *values, size_t count,
                         cov_error *error) {
  const composite *c = m->composite;
  for (size_t i = 0; i < count; i++) {
    size_t index = indices[i];
    if (index >= c->param_count)
      return FAIL(error, COV_INVALID, "there is no parameter at index %zu", index);
    const cov_model *part = part_with(c, &index);
    const parameter *param = &part->params.list[index];
    TRY(param_check_value(c->param_names[indices[i]], &param->spec, &param->def, values[i], error));
  }
  for (size_t i = 0; i < count; i++) {
    size_t index = indices[i];
    cov_model *part = part_with(c, &index);
    TRY(cov_model_set(part, &index, &values[i], 1, error));
  }
  return COV_OK;
}

cov_status composite_coefficients(const cov_model *m, cov_coefficient *coefficients,
                                  cov_error *error) {
  const composite *c = m->composite;
  for (size_t k = 0, first = 0; k < c->count; first += c->parts[k++]->mean.feature_count)
    TRY(cov_model_coefficients(c->parts[k], coefficients + first, error));
  for (size_t i = 0; i < c->coefficient_count; i++) coefficients[i].name = c->coefficient_names[i];
  return COV_OK;
}

cov_status composite_by_param(cov_model *m, cov_status (*call)(cov_model *, double *, cov_error *),
                              double *numbers, cov_error *error) {
  const composite *c = m->composite;
  for (size_t k = 0; k < c->count; numbers += c->parts[k++]->params.count)
    TRY(call(c->parts[k], numbers, error));
  return COV_OK;
}

size_t composite_bytes(const cov_model *m) {
  const composite *c = m->composite;
  size_t bytes = c ? c->memory.bytes : 0;
  for (size_t k = 0; c && k < c->count; k++) bytes += cov_model_bytes(c->parts[k]);
  return bytes;
}

void composite_monitor(cov_model *m, cov_monitor monitor) {
  for (size_t k = 0; m->composite && k < m->composite->count; k++)
    cov_model_monitor(m->composite->parts[k], monitor);
}

cov_status composite_sum_evidence(const cov_model *m, cov_evidence *sum, cov_error *error) {
  *sum = (cov_evidence){0};
  for (size_t k = 0; k < m->composite->count; k++) {
    cov_evidence one;
    TRY(cov_model_evidence(m->composite->parts[k], &one, error));
    sum->fit += one.fit;
    sum->complexity += one.complexity;
    sum->constant += one.constant;
  }
  sum->value = sum->fit + sum->complexity + sum->constant;
  return COV_OK;
}
