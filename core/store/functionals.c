#include "store/functionals.h"

static json_t *partial_to_json(writer *w, const cov_partial *p) {
  json_t *json = json_object();
  put(w, json, "weight", json_real(p->weight));
  json_t *along = put(w, json, "along", json_array());
  for (size_t k = 0; k < p->order; k++) push(w, along, json_integer((json_int_t)p->inputs[k] + 1));
  if (p->potential) put_count(w, json, "potential", p->potential);
  return json;
}

json_t *functionals_to_json(writer *w, const cov_functional *list, size_t count, size_t inputs) {
  json_t *all = json_array();
  for (const cov_functional *f = list; f < list + count; f++) {
    json_t *json = push(w, all, json_object());
    json_t *partials = f->count ? put(w, json, "partials", json_array()) : NULL;
    for (size_t k = 0; k < f->count; k++) push(w, partials, partial_to_json(w, &f->partials[k]));
    if (f->to) put(w, json, "to", numbers_to_json(w, f->to, inputs));
    put_flag(w, json, "average", f->average);
    put_flag(w, json, "noisy", f->noisy);
  }
  return all;
}

static cov_status read_partial(reader r, json_t *json, const char *what, void *entry) {
  cov_partial *p = entry;
  json_t *along, *potential = NULL;
  TRY(unpack(r, json, what, "{sF so s?o}", "weight", &p->weight, "along", &along, "potential",
             &potential));
  p->order = json_array_size(along);
  if (!json_is_array(along) || p->order > 2)
    return DAMAGED(r, "a derivative is along a list of up to 2 inputs");
  for (size_t k = 0; k < p->order; k++) {
    TRY(read_count(r, json_array_get(along, k), "a derivative's input", &p->inputs[k]));
    if (p->inputs[k]-- == 0) return DAMAGED(r, "inputs count from 1");
  }
  return read_count(r, potential, "a potential's number", &p->potential);
}

cov_status read_functionals(reader r, json_t *json, size_t inputs, cov_rows *rows) {
  if (!json) return COV_OK;
  if (!json_is_array(json) || json_array_size(json) != rows->count)
    return DAMAGED(r, "the functionals must be a list with an entry for each row");
  cov_functional *list = NEW(r.memory, cov_functional, rows->count);
  if (!list) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < rows->count; i++) {
    json_t *partials = NULL, *to = NULL;
    int average = 0, noisy = 0;
    TRY(unpack(r, json_array_get(json, i), "a functional", "{s?o s?o s?b s?b}", "partials",
               &partials, "to", &to, "average", &average, "noisy", &noisy));
    list[i] = (cov_functional){.average = average, .noisy = noisy};
    TRY(read_list(r, partials, "a functional's partials", read_partial, sizeof(cov_partial),
                  &list[i].partials, &list[i].count));
    TRY(read_numbers(r, to, "a box's corner", inputs, &list[i].to));
  }
  rows->functionals = list;
  return COV_OK;
}
