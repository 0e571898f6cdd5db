#include "store/params.h"

#include <covary/kernel.h>

json_t *param_to_json(writer *w, const cov_param *param) {
  json_t *json = json_object();
  if (param->has_value) put(w, json, "value", json_real(param->value));
  if (param->has_min) put(w, json, "min", json_real(param->min));
  if (param->has_max) put(w, json, "max", json_real(param->max));
  put_flag(w, json, "fixed", param->fixed);
  put_text(w, json, "tie", param->name);
  put_text(w, json, "formula", param->formula);
  json_t *sources = param->formula ? put(w, json, "sources", json_array()) : NULL;
  for (size_t i = 0; sources && i < param->source_count; i++)
    push(w, sources, param_to_json(w, &param->sources[i]));
  cov_prior prior = param->prior;
  if (prior.kind)
    put(w, json, "prior",
        json_pack("{ss sf sf}", "kind", cov_prior_name(prior.kind), "a", prior.a, "b", prior.b));
  return json;
}

json_t *args_to_json(writer *w, const cov_arg *args, size_t count) {
  json_t *list = json_array();
  for (const cov_arg *arg = args; arg < args + count; arg++) {
    json_t *json = push(w, list, json_object());
    put_text(w, json, "name", arg->name);
    json_t *given = put(w, json, "given", arg->list ? json_array() : param_to_json(w, &arg->param));
    for (size_t i = 0; arg->list && i < arg->count; i++)
      push(w, given, param_to_json(w, &arg->list[i]));
  }
  return list;
}

static cov_status read_prior(reader r, json_t *json, cov_prior *prior) {
  enum { MOST_KINDS = 32 };
  const char *kind, *kinds[MOST_KINDS + 1] = {0};
  for (size_t i = 0; i < MOST_KINDS; i++) kinds[i] = cov_prior_name((cov_prior_kind)i);
  size_t index;
  TRY(unpack(r, json, "a prior", "{ss sF sF}", "kind", &kind, "a", &prior->a, "b", &prior->b));
  TRY(read_word(r, kind, "a prior", kinds, &index));
  prior->kind = (cov_prior_kind)index;
  return COV_OK;
}

static cov_status source_entry(reader r, json_t *json, const char *what, void *entry) {
  if (json_object_get(json, "formula")) return DAMAGED(r, "%s has a formula in a formula", what);
  return read_param(r, json, what, entry);
}

static cov_status read_derived(reader r, json_t *json, const char *what, cov_param *param) {
  json_t *formula, *sources;
  TRY(unpack(r, json, what, "{so so}", "formula", &formula, "sources", &sources));
  TRY(read_text(r, formula, "a parameter's formula", &param->formula));
  return read_list(r, sources, what, source_entry, sizeof(cov_param), &param->sources,
                   &param->source_count);
}

cov_status read_param(reader r, json_t *json, const char *what, cov_param *param) {
  if (!json) return COV_OK;
  if (json_object_get(json, "formula")) return read_derived(r, json, what, param);
  json_t *tie = NULL, *prior = NULL;
  int fixed = 0;
  TRY(unpack(r, json, what, "{s?F s?F s?F s?b s?o s?o}", "value", &param->value, "min", &param->min,
             "max", &param->max, "fixed", &fixed, "tie", &tie, "prior", &prior));
  param->has_value = json_object_get(json, "value");
  param->has_min = json_object_get(json, "min");
  param->has_max = json_object_get(json, "max");
  param->fixed = fixed;
  TRY(read_text(r, tie, "the name of a tie", &param->name));
  return prior ? read_prior(r, prior, &param->prior) : COV_OK;
}

static cov_status param_entry(reader r, json_t *json, const char *what, void *entry) {
  return read_param(r, json, what, entry);
}

static cov_status arg_entry(reader r, json_t *json, const char *what, void *entry) {
  cov_arg *arg = entry;
  json_t *name, *given;
  TRY(unpack(r, json, what, "{so so}", "name", &name, "given", &given));
  TRY(read_text(r, name, "an argument's name", &arg->name));
  if (!json_is_array(given)) return read_param(r, given, what, &arg->param);
  return read_list(r, given, what, param_entry, sizeof(cov_param), &arg->list, &arg->count);
}

cov_status read_args(reader r, json_t *json, const char *what, const cov_arg **args,
                     size_t *count) {
  if (json_array_size(json) > COV_MOST_PARAMS) return DAMAGED(r, "%s are too many", what);
  return read_list(r, json, what, arg_entry, sizeof(cov_arg), args, count);
}
