#include "io/json.h"

#include <covary/kernel.h>
#include <math.h>
#include <string.h>

/* ---- Writing ---- */

json_t *put(writer *w, json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) == 0) return value;
  w->failed = true;
  return NULL;
}

json_t *push(writer *w, json_t *list, json_t *value) {
  if (json_array_append_new(list, value) == 0) return value;
  w->failed = true;
  return NULL;
}

void put_text(writer *w, json_t *object, const char *key, const char *text) {
  if (text) put(w, object, key, text_to_json(w, text));
}

void put_flag(writer *w, json_t *object, const char *key, bool flag) {
  if (flag) put(w, object, key, json_true());
}

void put_count(writer *w, json_t *object, const char *key, size_t count) {
  put(w, object, key, json_integer((json_int_t)count));
}

json_t *text_to_json(writer *w, const char *text) {
  json_t *json = json_string(text);
  if (json) return json;
  json = json_array();
  for (; *text; text++) push(w, json, json_integer((unsigned char)*text));
  return json;
}

json_t *texts_to_json(writer *w, const char *const *texts, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) push(w, list, text_to_json(w, texts[i]));
  return list;
}

json_t *number_to_json(double number) { return isfinite(number) ? json_real(number) : json_null(); }

json_t *numbers_to_json(writer *w, const double *numbers, size_t count) {
  json_t *list = json_array();
  for (size_t i = 0; i < count && !w->failed; i++) push(w, list, number_to_json(numbers[i]));
  return list;
}

json_t *symmetric_to_json(writer *w, const double *matrix, size_t size) {
  json_t *rows = json_array();
  for (size_t i = 0; i < size; i++) push(w, rows, numbers_to_json(w, matrix + i * size, i + 1));
  return rows;
}

json_t *param_to_json(writer *w, const cov_param *param) {
  json_t *json = json_object();
  if (param->has_value) put(w, json, "value", json_real(param->value));
  if (param->has_min) put(w, json, "min", json_real(param->min));
  if (param->has_max) put(w, json, "max", json_real(param->max));
  put_flag(w, json, "fixed", param->fixed);
  put_text(w, json, "tie", param->name);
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

/* ---- Reading ---- */

static const char *const NEWER = "so it is from a newer Covary, or damaged";

cov_status unpack(reader r, json_t *json, const char *what, const char *format, ...) {
  json_error_t why;
  va_list arguments;
  va_start(arguments, format);
  int failed = json_vunpack_ex(json, &why, JSON_STRICT, format, arguments);
  va_end(arguments);
  if (!failed) return COV_OK;
  const char *keys = strstr(why.text, ": ");
  if (keys && json_error_code(&why) == json_error_end_of_input_expected)
    return FAIL(r.error, COV_INVALID, "%s has the unknown key '%s', %s", what, keys + 2, NEWER);
  return DAMAGED(r, "in %s: %s", what, why.text);
}

cov_status read_list(reader r, json_t *json, const char *what, entry_reader *read, size_t size,
                     void *list, size_t *count) {
  if (!json) return COV_OK;
  if (!json_is_array(json)) return DAMAGED(r, "%s must be a list", what);
  *count = json_array_size(json);
  /* A spare entry of zeros ends a text. */
  char *entries = arena_alloc(r.memory, *count + 1, size);
  if (!entries) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < *count; i++)
    TRY(read(r, json_array_get(json, i), what, entries + i * size));
  memcpy(list, &entries, sizeof entries);
  return COV_OK;
}

static cov_status byte_entry(reader r, json_t *json, const char *what, void *entry) {
  json_int_t byte = json_integer_value(json);
  if (byte < 1 || byte > 255) return DAMAGED(r, "%s must be text", what);
  *(unsigned char *)entry = (unsigned char)byte;
  return COV_OK;
}

cov_status read_text(reader r, json_t *json, const char *what, const char **text) {
  size_t length;
  if (!json || json_is_array(json)) return read_list(r, json, what, byte_entry, 1, text, &length);
  *text = json_string_value(json);
  return *text ? COV_OK : DAMAGED(r, "%s must be text", what);
}

static cov_status text_entry(reader r, json_t *json, const char *what, void *entry) {
  return read_text(r, json, what, entry);
}

cov_status read_texts(reader r, json_t *json, const char *what, const char *const **texts,
                      size_t *count) {
  return read_list(r, json, what, text_entry, sizeof(char *), texts, count);
}

cov_status read_count(reader r, json_t *json, const char *what, size_t *count) {
  if (!json) return COV_OK;
  double number = json_number_value(json);
  if (!json_is_number(json) || number < 0 || number > 0x1p53 || number != floor(number))
    return DAMAGED(r, "%s must be a whole number, 0 or more", what);
  *count = (size_t)number;
  return COV_OK;
}

cov_status read_number(reader r, json_t *json, const char *what, double *number) {
  if (!json) return COV_OK;
  *number = json_is_null(json) ? NAN : json_number_value(json);
  if (json_is_number(json) || json_is_null(json)) return COV_OK;
  return DAMAGED(r, "a number is needed in %s", what);
}

cov_status read_word(reader r, const char *word, const char *what, const char *const *words,
                     size_t *index) {
  for (*index = 0; words[*index]; ++*index)
    if (strcmp(words[*index], word) == 0) return COV_OK;
  return FAIL(r.error, COV_INVALID, "%s is the unknown '%.60s', %s", what, word, NEWER);
}

static cov_status number_entry(reader r, json_t *json, const char *what, void *entry) {
  return read_number(r, json, what, entry);
}

static cov_status expect_length(reader r, const json_t *json, const char *what, size_t count) {
  if (json_is_array(json) && json_array_size(json) == count) return COV_OK;
  return DAMAGED(r, "a list of %zu numbers is needed in %s", count, what);
}

cov_status read_numbers(reader r, json_t *json, const char *what, size_t count,
                        const double **numbers) {
  if (json) TRY(expect_length(r, json, what, count));
  return read_list(r, json, what, number_entry, sizeof(double), numbers, &count);
}

cov_status read_symmetric(reader r, json_t *json, const char *what, const double **matrix,
                          size_t *size) {
  if (!json) return COV_OK;
  if (!json_is_array(json)) return DAMAGED(r, "%s must be a list", what);
  size_t n = *size = json_array_size(json);
  for (size_t i = 0; i < n; i++) TRY(expect_length(r, json_array_get(json, i), what, i + 1));
  double *full = NUMBERS(r.memory, n * n);
  if (!full) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j <= i; j++) {
      TRY(read_number(r, json_array_get(json_array_get(json, i), j), what, &full[i * n + j]));
      full[j * n + i] = full[i * n + j];
    }
  *matrix = full;
  return COV_OK;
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

cov_status read_param(reader r, json_t *json, const char *what, cov_param *param) {
  if (!json) return COV_OK;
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
