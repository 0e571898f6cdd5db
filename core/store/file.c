/* The one saver and the one loader, for a model that is single or made of models. */
#include "composite/classes.h"
#include "composite/experts.h"
#include "composite/hurdle.h"
#include "composite/sharpness.h"
#include "model/average.h"
#include "store/curves.h"
#include "store/document.h"
#include "store/draws.h"
#include "store/variant.h"

#include <covary/curves.h>
#include <stdlib.h>
#include <string.h>

/* ---- Saving ---- */

/* The first class's model is the document itself. */
static cov_status write_classes(writer *w, const cov_model *m, cov_save_options options,
                                json_t *document, cov_error *error) {
  TRY(classes_check_rows(m, error));
  TRY(model_write(cov_model_part(m, 0), options, document, error));
  put(w, document, "sharpness", json_real(cov_classes_sharpness(m)));
  json_t *others = put(w, document, "other_classes", json_array());
  for (size_t k = 1; cov_model_part(m, k); k++)
    TRY(model_write(cov_model_part(m, k), options, push(w, others, json_object()), error));
  return COV_OK;
}

static cov_status write_experts(writer *w, const cov_model *m, cov_save_options options,
                                json_t *document, cov_error *error) {
  TRY(experts_check_fitted(m, error));
  cov_gate gate = experts_gate(m);
  json_t *list = put(w, document, "experts", json_array());
  for (size_t k = 0; k < gate.experts; k++) {
    const cov_model *expert = cov_model_part(m, k);
    if (covariance_function(&expert->kernel) || expert->spec.mean.curve.call)
      return FAIL(error, COV_INVALID, "expert %zu has a function, and a model file holds no code",
                  k + 1);
    json_t *entry = push(w, list, json_object());
    put(w, entry, "gate", numbers_to_json(w, gate.coefficients + k * gate.terms, gate.terms));
    TRY(model_write(expert, options, put(w, entry, "model", json_object()), error));
  }
  return COV_OK;
}

static const char *const hurdle_keys[] = {[AMOUNTS] = "amounts", [PRESENCE] = "presence"};

/* The document itself has all the rows. */
static cov_status write_hurdle(writer *w, const cov_model *m, cov_save_options options,
                               json_t *document, cov_error *error) {
  TRY(hurdle_check_rows(m, error));
  TRY(model_write(m, options, document, error));
  json_t *parts = put(w, document, "hurdle", json_object());
  for (size_t k = 0; k <= PRESENCE && cov_model_part(m, k); k++)
    TRY(model_write(cov_model_part(m, k), options, put(w, parts, hurdle_keys[k], json_object()),
                    error));
  return COV_OK;
}

cov_status any_model_write(const cov_model *model, cov_save_options options, json_t *document,
                           cov_error *error) {
  writer w = {0};
  TRY(cov_model_experts(model)      ? write_experts(&w, model, options, document, error)
      : cov_model_has_hurdle(model) ? write_hurdle(&w, model, options, document, error)
      : cov_model_curves(model)     ? curves_write(&w, model, options, document, error)
      : model->composite            ? write_classes(&w, model, options, document, error)
                                    : model_write(model, options, document, error));
  return w.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_model_save(const cov_model *model, const char *path, cov_save_options options,
                          cov_error *error) {
  SCOPED(document_release) json_t *document = document_new();
  TRY(any_model_write(model, options, document, error));
  return document_write(document, path, error);
}

/* ---- Loading ---- */

typedef struct source {
  reader r;
  const cov_library *library;
  const cov_load_options *options;
  json_t *document;
} source;

static cov_status read_classes(source s, cov_model **model) {
  SCOPED(document_release)
  json_t *others = json_incref(json_object_get(s.document, "other_classes"));
  size_t count = 1 + json_array_size(others);
  if (count < 2 || count > COV_MOST_CLASSES) return DAMAGED(s.r, "it has %zu classes", count);
  json_t *power = json_object_get(s.document, "sharpness");
  double sharpness = power ? json_number_value(power) : 1;
  if (!(sharpness >= LEAST_SHARPNESS && sharpness <= MOST_SHARPNESS))
    return DAMAGED(s.r, "the sharpness is not from %g to %g", LEAST_SHARPNESS, MOST_SHARPNESS);
  json_object_del(s.document, "sharpness");
  json_object_del(s.document, "other_classes");
  SCOPED(model_list_release) model_list parts = {0};
  for (size_t k = 0; k < count; k++)
    TRY(model_read(s.library, k ? json_array_get(others, k - 1) : s.document, s.options,
                   &parts.models[k], s.r.error));
  return classes_assemble(parts.models, count, sharpness, model, s.r.error);
}

static cov_status read_experts(source s, cov_model **model) {
  json_t *list, *numbers, *expert;
  TRY(unpack(s.r, s.document, "it", "{so}", "experts", &list));
  size_t count = json_array_size(list);
  if (count < 2 || count > COV_MOST_EXPERTS) return DAMAGED(s.r, "it has %zu experts", count);
  size_t terms = json_array_size(json_object_get(json_array_get(list, 0), "gate"));
  SCOPED(model_list_release) model_list owned = {0};
  cov_experts parts = {.gate = {count, terms, NUMBERS(s.r.memory, count * terms)}};
  if (!parts.gate.coefficients) return OUT_OF_MEMORY(s.r.error);
  for (size_t k = 0; k < count; k++) {
    const double *coefficients;
    TRY(unpack(s.r, json_array_get(list, k), "an expert", "{so so}", "gate", &numbers, "model",
               &expert));
    TRY(read_numbers(s.r, numbers, "the gate", terms, &coefficients));
    memcpy(parts.gate.coefficients + k * terms, coefficients, terms * sizeof(double));
    TRY(model_read(s.library, expert, s.options, &owned.models[k], s.r.error));
    parts.models[k] = owned.models[k];
  }
  return experts_assemble(&parts, model, s.r.error);
}

static cov_status read_single(source s, cov_model **model) {
  TRY(model_read(s.library, s.document, s.options, model, s.r.error));
  return cov_model_has_hurdle(*model) ? DAMAGED(s.r, "its hurdle has no parts") : COV_OK;
}

static cov_status read_run(source s, cov_model **model) {
  SCOPED(document_release) json_t *run = json_incref(json_object_get(s.document, "posterior"));
  json_object_del(s.document, "posterior");
  TRY(read_single(s, model));
  return s.options->draws ? draws_read(s.r, run, *model, s.options->draws) : COV_OK;
}

static cov_status read_hurdle(source s, cov_model **model) {
  SCOPED(document_release) json_t *json = json_incref(json_object_get(s.document, "hurdle"));
  json_t *own[2] = {NULL, NULL};
  TRY(unpack(s.r, json, "the hurdle", "{so s?o}", hurdle_keys[AMOUNTS], &own[AMOUNTS],
             hurdle_keys[PRESENCE], &own[PRESENCE]));
  json_object_del(s.document, "hurdle");
  SCOPED(model_list_release) model_list parts = {0};
  for (size_t k = 0; k <= PRESENCE && own[k]; k++)
    TRY(model_read(s.library, own[k], s.options, &parts.models[k], s.r.error));
  TRY(model_read(s.library, s.document, s.options, model, s.r.error));
  return hurdle_assemble(*model, parts.models, s.r.error);
}

cov_status any_model_read(const cov_library *library, json_t *document,
                          const cov_load_options *options, cov_model **model, cov_error *error) {
  SCRATCH(scratch);
  source s = {{&scratch, error}, library, options, document};
  if (options->draws) *options->draws = NULL;
  if (json_object_get(document, "posterior")) return read_run(s, model);
  if (json_object_get(document, "experts")) return read_experts(s, model);
  if (json_object_get(document, "other_classes")) return read_classes(s, model);
  if (json_object_get(document, "hurdle")) return read_hurdle(s, model);
  if (json_object_get(document, "curves"))
    return curves_read(s.r, library, document, options, model);
  return read_single(s, model);
}

static cov_status load(const cov_library *library, const char *path,
                       const cov_load_options *options, cov_model **model, cov_error *error) {
  SCOPED(document_release) json_t *document = NULL;
  TRY(document_read(path, &document, error));
  return any_model_read(library, document, options, model, error);
}

cov_status cov_model_load(const cov_library *library, const char *path, cov_load_options options,
                          cov_model **model, cov_error *error) {
  cov_model *made = NULL;
  cov_error cause = {0};
  cov_status status = load(library, path, &options, &made, &cause);
  if (status == COV_OK) {
    average_share_budget(made);
    *model = made;
    return COV_OK;
  }
  cov_model_free(made);
  if (status == COV_CANCELLED) return FAIL(error, status, "%s", cause.message);
  /* The message may quote the file, whose control characters must not reach a terminal. */
  for (char *at = cause.message; *at; at++)
    if ((unsigned char)*at < ' ' || *at == 0x7f) *at = '?';
  return FAIL(error, status, "cannot load %s: %s", strcmp(path, "-") ? path : "standard input",
              cause.message);
}

/* ---- A mixture of experts, taken apart ---- */

cov_status cov_experts_save(const cov_experts *experts, const char *path, cov_error *error) {
  if (experts->gate.experts < 2 || experts->gate.experts > COV_MOST_EXPERTS)
    return FAIL(error, COV_INVALID, "there can be from 2 to %d experts", COV_MOST_EXPERTS);
  SCOPED(model_release) cov_model *whole = NULL;
  TRY(experts_assemble(experts, &whole, error));
  return cov_model_save(whole, path, (cov_save_options){0}, error);
}

cov_status cov_experts_load(const cov_library *library, const char *path, cov_experts *experts,
                            cov_error *error) {
  *experts = (cov_experts){0};
  SCOPED(model_release) cov_model *whole = NULL;
  TRY(cov_model_load(library, path, (cov_load_options){0}, &whole, error));
  if (!cov_model_experts(whole))
    return FAIL(error, COV_INVALID, "%s holds no mixture of experts", path);
  cov_gate gate = experts_gate(whole);
  size_t size = gate.experts * gate.terms * sizeof(double);
  experts->gate = (cov_gate){gate.experts, gate.terms, malloc(size)};
  if (!experts->gate.coefficients) return OUT_OF_MEMORY(error);
  memcpy(experts->gate.coefficients, gate.coefficients, size);
  for (size_t k = 0; k < gate.experts; k++)
    experts->models[k] = cov_model_retain(cov_model_part(whole, k));
  return COV_OK;
}

void cov_experts_free(cov_experts *experts) {
  for (size_t k = 0; k < COV_MOST_EXPERTS; k++) cov_model_free(experts->models[k]);
  free(experts->gate.coefficients);
  *experts = (cov_experts){0};
}
