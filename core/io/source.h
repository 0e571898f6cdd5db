/* A whole file as text in memory. */
#ifndef COVARY_IO_SOURCE_H
#define COVARY_IO_SOURCE_H

#include "base/error.h"

#include <covary/table.h>

/* UTF-8 without a byte-order mark or NUL. Every line ends in '\n', and a NUL follows the last. */
typedef struct source {
  char *text;
  size_t size;
  /* Lines are numbered as grep does it. So where a stray CR has ended one in a file of LFs, the
   * next goes by the same number. These are the starts of such lines, and a null; or null. */
  char **unnumbered;
} source;

/* Reads standard input for "-". Free the source even after a failure. */
cov_status source_load(source *file, const char *path, const cov_read_options *options,
                       cov_error *error);
void source_free(source *file);

size_t count_lines(const char *start, const char *end);
/* The number of the line that holds a place in the text. */
size_t source_line(const source *file, const char *at);
/* The start of the line after the one at `line`, or the text's end. */
char *next_line(char *line);

#endif
