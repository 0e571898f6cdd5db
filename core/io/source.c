#include "io/source.h"

#include <covary/system.h>
#include <covary/table.h>
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { ENDING = 2 }; /* room for a last '\n' and the NUL */

void source_free(source *file) {
  free(file->text);
  free(file->unnumbered);
  *file = (source){0};
}

size_t count_lines(const char *start, const char *end) {
  size_t count = 0;
  /* A count that fits in a byte lets the compiler compare many bytes at once. */
  enum { STRETCH = 240 };
  for (; end - start >= STRETCH; start += STRETCH) {
    unsigned char found = 0;
    for (size_t i = 0; i < STRETCH; i++) found += start[i] == '\n';
    count += found;
  }
  for (; start < end; start++) count += *start == '\n';
  return count;
}

size_t source_line(const source *file, const char *at) {
  size_t line = count_lines(file->text, at) + 1;
  for (char **start = file->unnumbered; start && *start && *start <= at; start++) line--;
  return line;
}

char *next_line(char *line) { return *line ? strchr(line, '\n') + 1 : line; }

static cov_status reserve(source *file, size_t capacity, cov_error *error) {
  TRY(cov_check_memory((double)capacity, "reading it", error));
  char *text = realloc(file->text, capacity + ENDING);
  if (!text) return OUT_OF_MEMORY(error);
  file->text = text;
  return COV_OK;
}

/* Stops a stream that has no end and no lines long before it fills the memory. */
static bool ends_in_endless_line(const source *file) {
  const size_t span = 4 * (size_t)COV_MAX_LINE_BYTES; /* four bytes a character in UTF-32 */
  if (file->size <= span) return false;
  const char *tail = file->text + file->size - span;
  return !memchr(tail, '\n', span) && !memchr(tail, '\r', span);
}

static cov_status read_stream(source *file, FILE *stream, cov_error *error) {
  struct stat about;
  bool sized = fstat(fileno(stream), &about) == 0 && S_ISREG(about.st_mode);
  for (size_t capacity = sized ? (size_t)about.st_size + 1 : 1 << 16;; capacity *= 2) {
    TRY(reserve(file, capacity, error));
    file->size += fread(file->text + file->size, 1, capacity - file->size, stream);
    if (ferror(stream)) return FAIL(error, COV_IO, "%s", strerror(errno));
    if (file->size < capacity) return COV_OK;
    if (ends_in_endless_line(file))
      return FAIL(error, COV_INVALID, "a line is longer than %d MB", COV_MAX_LINE_BYTES >> 20);
  }
}

static bool is_ascii(const source *file) {
  unsigned char bits = 0;
  for (size_t i = 0; i < file->size; i++) bits |= (unsigned char)file->text[i];
  return bits < 0x80;
}

static cov_status decode(source *file, const char *encoding, cov_error *error) {
  SCOPED(source_free) source raw = *file;
  *file = (source){0};
  size_t unread = raw.size, room = 4 * raw.size;
  TRY(reserve(file, room, error));
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1)
    return FAIL(error, COV_INVALID, "unknown encoding '%s'; `iconv -l` lists them", encoding);
  char *from = raw.text, *to = file->text;
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  file->size = (size_t)(to - file->text);
  if (unread == 0) return COV_OK;
  return FAIL(error, COV_INVALID,
              "line %zu is not %s text; name the file's encoding, as in encoding=\"windows-1252\" "
              "or encoding=\"UTF-16\", or save it as CSV in UTF-8",
              count_lines(file->text, to) + 1, encoding);
}

/* Makes room to list the lines that follow a stray CR, from the first such CR on. */
static cov_status expect_strays(source *file, const char *written, const char *unread,
                                cov_error *error) {
  const char *end = file->text + file->size;
  size_t strays = 0, feeds = count_lines(file->text, written) + count_lines(unread, end);
  for (const char *at = unread; at < end; at++) {
    size_t run = strspn(at, "\r");
    if (at[run] != '\n') strays += run;
    at += run;
  }
  /* Where CRs are the most, they are the file's way of ending lines. */
  if (strays >= feeds) return COV_OK;
  file->unnumbered = calloc(strays + 1, sizeof *file->unnumbered);
  return file->unnumbered ? COV_OK : OUT_OF_MEMORY(error);
}

static cov_status unify_line_ends(source *file, cov_error *error) {
  static const char mark[] = "\xEF\xBB\xBF";
  char *from = file->text, *to = from, *end = from + file->size;
  *end = '\0';
  if (file->size >= strlen(mark) && memcmp(from, mark, strlen(mark)) == 0) from += strlen(mark);
  for (size_t strays = 0; from < end;) {
    char *stop = memchr(from, '\r', (size_t)(end - from));
    size_t length = (size_t)((stop ? stop : end) - from);
    if (to != from) memmove(to, from, length);
    to += length;
    if (!stop) break;
    for (from = stop; *from == '\r';) from++;
    if (*from == '\n') continue;
    if (strays == 0) TRY(expect_strays(file, to, stop, error));
    for (; stop < from; stop++, strays++) {
      *to++ = '\n';
      if (file->unnumbered) file->unnumbered[strays] = to;
    }
  }
  if (to > file->text && to[-1] != '\n') *to++ = '\n';
  *to = '\0';
  file->size = (size_t)(to - file->text);
  return COV_OK;
}

static cov_status read_path(source *file, const char *path, cov_error *error) {
  FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
  if (!stream) return FAIL(error, COV_IO, "%s", strerror(errno));
  cov_status status = read_stream(file, stream, error);
  if (stream != stdin) fclose(stream);
  return status;
}

static cov_status copy_contents(source *file, const char *contents, size_t size, cov_error *error) {
  TRY(reserve(file, size, error));
  memcpy(file->text, contents, size);
  file->size = size;
  return COV_OK;
}

cov_status source_load(source *file, const char *path, const cov_read_options *options,
                       cov_error *error) {
  TRY(options->contents ? copy_contents(file, options->contents, options->size, error)
                        : read_path(file, path, error));
  const char *encoding = options->encoding;
  if (encoding || !is_ascii(file)) TRY(decode(file, encoding ? encoding : "UTF-8", error));
  TRY(unify_line_ends(file, error));
  const char *nul = memchr(file->text, '\0', file->size);
  if (!nul) return COV_OK;
  return FAIL(error, COV_INVALID,
              "line %zu holds a NUL byte, so this is not UTF-8 text; save it as CSV, or name its "
              "encoding, as in encoding=\"UTF-16LE\"",
              source_line(file, nul));
}
