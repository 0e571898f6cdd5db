/* Cutting text into rows of cells, in place. */
#ifndef COVARY_IO_SCANNER_H
#define COVARY_IO_SCANNER_H

#include "base/error.h"

#include <csv.h>

enum { BLANKS = ' ', NO_SEPARATOR = '\n' };

typedef struct record {
  char *start, *end; /* of its text; `end` is just past the last '\n' */
  size_t line;
  bool is_comment;  /* then it has no cells, and its text is untouched */
  bool is_enclosed; /* has quotes enough for every cell */
  size_t width;
  char **cells; /* trimmed and unquoted; the list lasts until the next record is read */
} record;

/* Set the first five fields and perhaps the sixth, and zero the rest. The text must end in '\n'. */
typedef struct scanner {
  char *at, *end;
  size_t line; /* at `at` */
  char separator;
  const char *comment;
  char **unnumbered; /* as in a source; only those after `at` */
  char **cells;
  size_t capacity;
  struct csv_parser parser;
} scanner;

/* Reads the next record while `at < end`. After a failure it can go on with the next line. */
cov_status scanner_next(scanner *scan, record *row, cov_error *error);
void scanner_free(scanner *scan);

/* Strips blanks, no-break spaces among them, and ends the text with a NUL. */
char *trim(char *start, char *end);

size_t count_filled(const record *row);

#endif
