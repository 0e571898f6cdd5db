/* A mixture of experts in a model file. */
#include "store/document.h"
#include "store/response.h"

#include <covary/experts.h>
#include <stdlib.h>
#include <string.h>

cov_status cov_experts_save(const cov_experts *experts, const char *path, cov_error *error) {
  SCOPED(document_release) json_t *document = document_new();
  writer w = {0};
  cov_gate gate = experts->gate;
  json_t *list = put(&w, document, "experts", json_array());
  for (size_t k = 0; k < gate.experts; k++) {
    json_t *entry = push(&w, list, json_object());
    put(&w, entry, "gate", numbers_to_json(&w, gate.coefficients + k * gate.terms, gate.terms));
    TRY(model_write(experts->models[k], (cov_save_options){0},
                    put(&w, entry, "model", json_object()), error));
  }
  return w.failed ? OUT_OF_MEMORY(error) : document_write(document, path, error);
}

static cov_status read_expert(reader r, const cov_library *library, json_t *json, size_t k,
                              cov_experts *experts) {
  cov_gate *gate = &experts->gate;
  json_t *numbers, *model;
  const double *coefficients;
  TRY(unpack(r, json, "an expert", "{so so}", "gate", &numbers, "model", &model));
  if (k == 0) {
    gate->terms = json_array_size(numbers);
    gate->coefficients = calloc(gate->experts * gate->terms + 1, sizeof(double));
    if (!gate->coefficients) return OUT_OF_MEMORY(r.error);
  }
  TRY(read_numbers(r, numbers, "the gate", gate->terms, &coefficients));
  TRY(model_read(library, model, &(cov_load_options){0}, &experts->models[k], r.error));
  const cov_model_spec *spec = &experts->models[k]->spec;
  size_t inputs = experts->models[0]->spec.inputs, linear = 1 + inputs;
  if (gate->terms != linear && gate->terms != linear * (linear + 1) / 2)
    return DAMAGED(r, "the gate does not suit the inputs");
  if (spec->inputs != inputs || spec->covariates || spec->rows.errors || spec_is_shaped(spec) ||
      spec->likelihood.family || spec->rows.count == 0)
    return DAMAGED(r, "expert %zu is not a plain model of the same inputs as the others", k + 1);
  memcpy(gate->coefficients + k * gate->terms, coefficients, gate->terms * sizeof(double));
  return COV_OK;
}

static cov_status load(const cov_library *library, const char *path, cov_experts *experts,
                       cov_error *error) {
  SCOPED(document_release) json_t *document = NULL;
  TRY(document_read(path, &document, error));
  SCRATCH(scratch);
  reader r = {&scratch, error};
  json_t *list;
  TRY(unpack(r, document, "it", "{so}", "experts", &list));
  size_t count = json_array_size(list);
  if (count < 2 || count > COV_MOST_EXPERTS) return DAMAGED(r, "it has %zu experts", count);
  experts->gate.experts = count;
  for (size_t k = 0; k < count; k++)
    TRY(read_expert(r, library, json_array_get(list, k), k, experts));
  return COV_OK;
}

cov_status cov_experts_load(const cov_library *library, const char *path, cov_experts *experts,
                            cov_error *error) {
  *experts = (cov_experts){0};
  cov_error cause = {0};
  cov_status status = load(library, path, experts, &cause);
  return status == COV_OK ? COV_OK : explain_loading(path, status, &cause, error);
}

void cov_experts_free(cov_experts *experts) {
  for (size_t k = 0; k < COV_MOST_EXPERTS; k++) cov_model_free(experts->models[k]);
  free(experts->gate.coefficients);
  *experts = (cov_experts){0};
}
