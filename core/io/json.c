#include "io/json.h"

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
