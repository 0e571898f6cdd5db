#include "store/curves.h"

#include "composite/curves.h"
#include "store/variant.h"

#include <covary/system.h>

cov_status curves_write(writer *w, const cov_model *m, cov_save_options options, json_t *document,
                        cov_error *error) {
  const double bytes_per_number = 48;
  const cov_curves *runs = cov_model_curves(m);
  size_t size = model_rows(m) * runs->outputs;
  TRY(cov_check_memory(bytes_per_number * (double)size, "saving the curves", error));
  TRY(model_write(m, options, document, error));
  json_t *json = put(w, document, "curves", json_object());
  if (runs->names) put(w, json, "names", texts_to_json(w, runs->names, runs->outputs));
  put(w, json, "positions", numbers_to_json(w, runs->positions, runs->outputs));
  put(w, json, "values", numbers_to_json(w, runs->values, size));
  json_t *list = put(w, json, "components", json_array());
  for (size_t k = 0; cov_model_part(m, k); k++)
    TRY(model_write(cov_model_part(m, k), options, push(w, list, json_object()), error));
  return COV_OK;
}

cov_status curves_read(reader r, const cov_library *library, json_t *document,
                       const cov_load_options *options, cov_model **model) {
  SCOPED(document_release) json_t *json = json_incref(json_object_get(document, "curves"));
  json_t *names = NULL, *positions, *values, *list;
  TRY(unpack(r, json, "the curves", "{s?o so so so}", "names", &names, "positions", &positions,
             "values", &values, "components", &list));
  json_object_del(document, "curves");
  TRY(model_read(library, document, options, model, r.error));
  cov_curves runs = {json_array_size(positions)};
  size_t named = runs.outputs, count = json_array_size(list);
  TRY(read_texts(r, names, "the outputs' names", &runs.names, &named));
  if ((names && named != runs.outputs) || count > COV_MOST_COMPONENTS || !(*model)->spec.covariates)
    return DAMAGED(r, "its curves have the wrong number of names, components or columns");
  TRY(read_numbers(r, positions, "the positions", runs.outputs, &runs.positions));
  TRY(read_numbers(r, values, "the curves", model_rows(*model) * runs.outputs, &runs.values));
  SCOPED(model_list_release) model_list parts = {0};
  for (size_t k = 0; k < count; k++)
    TRY(model_read(library, json_array_get(list, k), options, &parts.models[k], r.error));
  return curves_install(*model, &runs, parts.models, count, r.error);
}
