#include "store/document.h"

#include "io/atomic_file.h"
#include "io/decimal.h"

#include <covary/plugin.h>
#include <covary/system.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static const char FORMAT[] = "covary-model";
enum { VERSION = 1 };

json_t *document_new(void) {
  return json_pack("{ss si s{ss}}", "format", FORMAT, "version", VERSION, "notes", "written_by",
                   "Covary " COVARY_VERSION);
}

/* ---- The checksum, which is of the values, so that a file may be laid out anew ---- */

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static uint64_t hash_text(const char *text) {
  uint64_t hash = 's';
  for (; *text; text++) hash = mix(hash, (unsigned char)*text);
  return hash;
}

static uint64_t hash_value(json_t *json) {
  if (json_is_number(json)) return mix('d', (cov_bits){json_number_value(json) + 0.0}.bits);
  if (json_is_string(json)) return hash_text(json_string_value(json));
  uint64_t hash = json_is_array(json)    ? 'a'
                  : json_is_object(json) ? 'o'
                  : json_is_null(json)   ? 'n'
                  : json_is_true(json)   ? 't'
                                         : 'f';
  for (size_t i = 0; i < json_array_size(json); i++)
    hash = mix(hash, hash_value(json_array_get(json, i)));
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    const char *key = json_object_iter_key(at);
    if (strcmp(key, "notes") != 0 && strcmp(key, "checksum") != 0)
      hash += mix(hash_text(key), hash_value(json_object_iter_value(at)));
  }
  return hash;
}

static number_text checksum(json_t *document) {
  number_text digits;
  snprintf(digits.text, sizeof digits.text, "%016" PRIx64, hash_value(document));
  return digits;
}

/* ---- Writing. Jansson's own layout gives each number 17 digits and a line to itself. ---- */

static bool is_container(const json_t *json) { return json_is_array(json) || json_is_object(json); }

/* Whether its entries are small enough to share lines. */
static bool is_flat(json_t *json) {
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
    if (is_container(json_object_iter_value(at))) return false;
  size_t text = 0;
  for (size_t i = 0; i < json_array_size(json); i++) {
    if (is_container(json_array_get(json, i))) return false;
    text += json_string_length(json_array_get(json, i));
  }
  return text < 60;
}

static void print_scalar(FILE *stream, const json_t *json) {
  double number = json_real_value(json);
  if (!json_is_real(json))
    json_dumpf(json, stream, JSON_ENCODE_ANY);
  else /* "-0" would be read as an integer, which has no sign at zero */
    fputs(number == 0 && signbit(number) ? "-0.0" : decimal_format(number).text, stream);
}

/* The keys are all our own, and need no escapes. */
static void print_value(FILE *stream, json_t *json, int indent) {
  enum { PER_LINE = 8 };
  if (!is_container(json)) {
    print_scalar(stream, json);
    return;
  }
  bool is_list = json_is_array(json), flat = is_flat(json);
  size_t count = is_list ? json_array_size(json) : json_object_size(json);
  bool one_line = flat && count <= PER_LINE;
  void *at = json_object_iter(json);
  putc(is_list ? '[' : '{', stream);
  for (size_t i = 0; i < count; i++, at = json_object_iter_next(json, at)) {
    if (i > 0) putc(',', stream);
    if (!one_line && (!flat || !is_list || i % PER_LINE == 0))
      fprintf(stream, "\n%*s", indent + 2, "");
    else if (i > 0)
      putc(' ', stream);
    if (at) fprintf(stream, "\"%s\": ", json_object_iter_key(at));
    print_value(stream, at ? json_object_iter_value(at) : json_array_get(json, i), indent + 2);
  }
  if (!one_line) fprintf(stream, "\n%*s", indent, "");
  putc(is_list ? ']' : '}', stream);
}

static cov_status print_document(FILE *stream, const void *document, cov_error *error) {
  (void)error;
  print_value(stream, (json_t *)document, 0);
  putc('\n', stream);
  return COV_OK;
}

cov_status document_write(json_t *document, const char *path, cov_error *error) {
  if (json_object_set_new(document, "checksum", json_string(checksum(document).text)) != 0)
    return OUT_OF_MEMORY(error);
  return atomic_file_write(path, print_document, document, error);
}

/* ---- Reading ---- */

static size_t read_some(void *buffer, size_t size, void *stream) {
  return fread(buffer, 1, size, stream);
}

static cov_status parse(FILE *stream, json_t **document, cov_error *error) {
  struct stat about;
  if (fstat(fileno(stream), &about) == 0)
    TRY(cov_check_memory(3 * (double)about.st_size, "reading it", error));
  json_error_t why;
  *document = json_load_callback(read_some, stream, JSON_REJECT_DUPLICATES, &why);
  if (ferror(stream)) return FAIL(error, COV_IO, "%s", strerror(errno));
  if (*document) return COV_OK;
  if (json_error_code(&why) == json_error_out_of_memory) return OUT_OF_MEMORY(error);
  if (why.position == 0 && feof(stream)) return FAIL(error, COV_INVALID, "it is empty");
  if (feof(stream) && json_error_code(&why) == json_error_premature_end_of_input)
    return FAIL(error, COV_INVALID, "it is cut short, at line %d", why.line);
  return FAIL(error, COV_INVALID, "it is damaged, or not a model file: line %d is not JSON (%s)",
              why.line, why.text);
}

static cov_status open_envelope(json_t *document, cov_error *error) {
  const char *format = json_string_value(json_object_get(document, "format"));
  if (!format || strcmp(format, FORMAT) != 0)
    return FAIL(error, COV_INVALID, "it is not a model file: its \"format\" is not \"%s\"", FORMAT);
  json_int_t version = json_integer_value(json_object_get(document, "version"));
  if (version < 1) return FAIL(error, COV_INVALID, "it is damaged: it has no valid \"version\"");
  if (version > VERSION)
    return FAIL(error, COV_INVALID,
                "it is in format version %lld, from a newer Covary; this one reads up to %d",
                (long long)version, VERSION);
  const json_t *stored = json_object_get(document, "checksum");
  if (stored &&
      (!json_is_string(stored) || strcmp(json_string_value(stored), checksum(document).text) != 0))
    return FAIL(error, COV_INVALID,
                "it is damaged: its contents have changed since it was saved; if you edited it on "
                "purpose, remove its \"checksum\"");
  static const char *const envelope[] = {"format", "version", "notes", "checksum"};
  for (size_t i = 0; i < sizeof envelope / sizeof *envelope; i++)
    json_object_del(document, envelope[i]);
  return COV_OK;
}

cov_status document_read(const char *path, json_t **document, cov_error *error) {
  FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
  if (!stream) return FAIL(error, COV_IO, "%s", strerror(errno));
  cov_status status = parse(stream, document, error);
  if (stream != stdin) fclose(stream);
  return status == COV_OK ? open_envelope(*document, error) : status;
}
