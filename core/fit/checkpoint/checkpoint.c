#include "fit/checkpoint/checkpoint.h"

#include "io/atomic_file.h"
#include "io/json.h"
#include "model/inducing_json.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define FORMAT "covary-checkpoint"
enum { VERSION = 1, MOST_BYTES = 64 << 20, MOST_POINTS = 64 };

static const char *const keys[IDENTITY_PARTS] = {"data", "model", "options"};

/* ---- Writing ---- */

static cov_status print_document(FILE *stream, const void *document, cov_error *error) {
  (void)error;
  json_dumpf(document, stream, JSON_INDENT(1));
  putc('\n', stream);
  return COV_OK;
}

static size_t contenders(const checkpoint *c) { return smaller(c->count, c->pool->count); }

/* A point is stored as parameter values, since its coordinates depend on where the fit started. */
static cov_status save(const checkpoint *c, cov_error *error) {
  const params *table = &c->whole->model->params;
  SCRATCH(scratch);
  double *values = arena_copy(&scratch, table->values, table->count, sizeof *values);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  SCOPED(document_release)
  json_t *document =
      json_pack("{ss si sb}", "format", FORMAT, "version", VERSION, "searched", c->explored);
  writer w = {0};
  for (size_t k = 0; k < IDENTITY_PARTS; k++) put_text(&w, document, keys[k], c->identity.parts[k]);
  put_count(&w, document, "rows", c->rows);
  json_t *list = put(&w, document, "points", json_array());
  for (size_t i = 0; i < contenders(c); i++) {
    const optimum *at = &c->pool->points[i];
    json_t *json = push(&w, list, json_object());
    space_values(c->whole->space, table, at->u, at->scale, values);
    put(&w, json, "objective", number_to_json(at->value));
    put(&w, json, "values", numbers_to_json(&w, values, table->count));
  }
  inducing_write(&w, c->whole->model, document);
  if (w.failed) return OUT_OF_MEMORY(error);
  return atomic_file_write(c->path, print_document, document, error);
}

cov_status checkpoint_reach(checkpoint *c, bool explored, size_t rows, const pool *p,
                            cov_error *error) {
  if (!c->path) return COV_OK;
  *c = (checkpoint){c->path, c->whole, c->identity, explored, rows, p, p->count};
  return save(c, error);
}

cov_status checkpoint_note(const checkpoint *c, const optimum *improved, cov_error *error) {
  for (size_t i = 0; c && i < contenders(c); i++)
    if (improved == c->pool->points + i) return save(c, error);
  return COV_OK;
}

/* ---- Reading ---- */

static cov_status read_point(const checkpoint *c, reader r, json_t *json, pool *p) {
  const space *sp = c->whole->space;
  json_t *height, *list;
  const double *values;
  TRY(unpack(r, json, "a point", "{so so}", "objective", &height, "values", &list));
  TRY(read_numbers(r, list, "a point's values", c->whole->model->params.count, &values));
  TRY(pool_add(p, values, r.error));
  optimum *at = &p->points[p->count - 1];
  TRY(read_number(r, height, "a point's objective", &at->value));
  at->value = isnan(at->value) ? -INFINITY : at->value;
  at->scale = sp->held == NO_PARAM ? 1 : values[sp->held] / sp->held_value;
  return COV_OK;
}

static cov_status check_envelope(const checkpoint *c, const json_t *document, cov_error *error) {
  static const char *const strangers[IDENTITY_PARTS] = {
      "other data", "another model", "a fit with another method, restarts or seed"};
  const char *format = json_string_value(json_object_get(document, "format"));
  if (!format || strcmp(format, FORMAT) != 0)
    return FAIL(error, COV_INVALID, "it is damaged, or not a checkpoint");
  if (json_integer_value(json_object_get(document, "version")) != VERSION)
    return FAIL(error, COV_INVALID, "it is from another version of Covary");
  for (size_t k = 0; k < IDENTITY_PARTS; k++) {
    const char *stored = json_string_value(json_object_get(document, keys[k]));
    if (!stored || strcmp(stored, c->identity.parts[k]) != 0)
      return FAIL(error, COV_INVALID, "it belongs to %s", strangers[k]);
  }
  return COV_OK;
}

static cov_status load(checkpoint *c, pool *p, reader r) {
  FILE *stream = fopen(c->path, "re");
  if (!stream) return FAIL(r.error, COV_IO, "%s", strerror(errno));
  SCOPED(document_release) json_t *document = json_loadf(stream, 0, NULL);
  fclose(stream);
  TRY(check_envelope(c, document, r.error));
  TRY(read_count(r, json_object_get(document, "rows"), "its rows", &c->rows));
  c->explored = json_is_true(json_object_get(document, "searched"));
  const json_t *list = json_object_get(document, "points");
  c->count = json_array_size(list);
  if (c->count ? c->rows == 0 || c->rows > model_rows(c->whole->model) : c->explored)
    return DAMAGED(r, "its points and its rows do not agree");
  for (size_t i = 0; i < smaller(c->count, MOST_POINTS); i++)
    TRY(read_point(c, r, json_array_get(list, i), p));
  return inducing_read(r, json_object_get(document, "places"), c->whole->model);
}

cov_status checkpoint_open(checkpoint *c, const objective *whole, cov_fit_options options, pool *p,
                           cov_error *error) {
  *c = (checkpoint){options.checkpoint, whole, .pool = p};
  if (!c->path) return COV_OK;
  TRY(identify(whole->model, options, &c->identity, error));
  struct stat about = {0};
  bool exists = stat(c->path, &about) == 0;
  if (strcmp(c->path, "-") == 0 || (exists && !S_ISREG(about.st_mode)))
    return FAIL(error, COV_INVALID, "a checkpoint must be an ordinary file, and %s is not",
                c->path);
  cov_error why;
  cov_status status = about.st_size > MOST_BYTES ? FAIL(&why, COV_INVALID, "it is not a checkpoint")
                      : about.st_size > 0        ? load(c, p, (reader){p->memory, &why})
                                                 : COV_OK;
  if (status != COV_OK)
    return FAIL(error, status, "cannot go on from %s: %s; remove it, or name another file", c->path,
                why.message);
  /* A file that cannot be written should show now, and not after hours. */
  return save(c, error);
}
