/* The top rows of a file, from which its layout is judged. */
#ifndef COVARY_IO_SAMPLE_H
#define COVARY_IO_SAMPLE_H

#include "io/reader.h"
#include "io/scanner.h"

typedef struct sample_row {
  record cut; /* the cells are copies; `start` and `end` point into the file */
  bool after_blank;
  bool is_broken; /* could not be cut into cells */
  size_t filled;
  size_t values, words; /* values anywhere; other things than gaps in columns of values */
} sample_row;

/* A sample leaves out comments and empty rows. */
typedef struct sample {
  char separator;
  sample_row *rows;
  size_t count;
  size_t width, agreeing;          /* the usual width, and the rows that have it */
  double value_share;              /* of their filled cells */
  bool *holds_values, *holds_text; /* by column; one of gaps holds neither */
  bool has_remarks;                /* most rows go on past the width */
  size_t used_columns, value_columns;
} sample;

/* Samples from layout.body on, cut by layout.separator or, if that is 0, by what fits best. */
cov_status take_sample(reader *in, sample *best, cov_error *error);

/* A scanner of the file's own text, from a line's start on. */
scanner scanner_from(const reader *in, char *start, char *end, char separator);

/* Whether a cell is neither a gap nor a value, with or without a flag. */
bool is_text_cell(const reader *in, const char *cell);

/* Between blanks, "time (s) depth (m)" is two names, if that gives the width. */
void join_units(reader *in, record *row, size_t width);

/* A trimmed copy of the line at `start`. */
char *copy_line(reader *in, const char *start);

/* Cuts a copy of the one line at `start`. A line that cannot be cut has no cells. */
record cut_line(reader *in, const char *start, char separator);

#endif
