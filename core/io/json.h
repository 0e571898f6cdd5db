/* Text, numbers and matrices, to and from the JSON of model files and checkpoints. */
#ifndef COVARY_IO_JSON_H
#define COVARY_IO_JSON_H

#include "base/arena.h"

#include <jansson.h>

static inline void document_release(json_t **document) { json_decref(*document); }

/* ---- Writing ---- */

/* A document is built without a check at each step: `failed` stays set once memory has run out. */
typedef struct writer {
  bool failed;
} writer;

/* These two take the value, and lend it back; they give null on failure. */
json_t *put(writer *w, json_t *object, const char *key, json_t *value);
json_t *push(writer *w, json_t *list, json_t *value);
/* Null text and a false flag are left out. */
void put_text(writer *w, json_t *object, const char *key, const char *text);
void put_flag(writer *w, json_t *object, const char *key, bool flag);
void put_count(writer *w, json_t *object, const char *key, size_t count);

/* A list of bytes, if it is not UTF-8. */
json_t *text_to_json(writer *w, const char *text);
json_t *texts_to_json(writer *w, const char *const *texts, size_t count);
/* A JSON null, if it is not finite. */
json_t *number_to_json(double number);
json_t *numbers_to_json(writer *w, const double *numbers, size_t count);
/* The rows of the lower triangle. */
json_t *symmetric_to_json(writer *w, const double *matrix, size_t size);

/* ---- Reading ---- */

/* What is read lasts as long as both the memory and the document. */
typedef struct reader {
  arena *memory;
  cov_error *error;
} reader;

#define DAMAGED(r, ...) FAIL((r).error, COV_INVALID, "it is damaged: " __VA_ARGS__)

/* In each of these, `what` names the part of the file for a message. */

/* As json_unpack, but a key that the format does not name is an error. */
cov_status unpack(reader r, json_t *json, const char *what, const char *format, ...);
/* An absent value leaves the result as it is, in all of the rest. */
cov_status read_text(reader r, json_t *json, const char *what, const char **text);
cov_status read_count(reader r, json_t *json, const char *what, size_t *count);
/* A JSON null is NaN. */
cov_status read_number(reader r, json_t *json, const char *what, double *number);
/* The position of a word in a list that ends with a null. */
cov_status read_word(reader r, const char *word, const char *what, const char *const *words,
                     size_t *index);

/* A list, of which `read` turns each entry into `size` bytes. */
typedef cov_status entry_reader(reader r, json_t *json, const char *what, void *entry);
cov_status read_list(reader r, json_t *json, const char *what, entry_reader *read, size_t size,
                     void *list, size_t *count);

cov_status read_texts(reader r, json_t *json, const char *what, const char *const **texts,
                      size_t *count);
cov_status read_numbers(reader r, json_t *json, const char *what, size_t count,
                        const double **numbers);
cov_status read_symmetric(reader r, json_t *json, const char *what, const double **matrix,
                          size_t *size);

#endif
