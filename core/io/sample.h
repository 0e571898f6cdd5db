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

/* Without comments and empty rows. */
typedef struct sample {
  char separator;
  sample_row *rows;
  size_t count;
  size_t width, agreeing; /* the usual width, and the rows that have it */
  double value_share;     /* of their filled cells */
  bool *holds_values;     /* by column */
  size_t used_columns, value_columns;
} sample;

/* Samples from layout.body on, cut by layout.separator or, if that is 0, by what fits best. */
cov_status take_sample(reader *in, sample *best, cov_error *error);

/* Cuts a copy of the one line at `start`. A line that cannot be cut has no cells. */
record cut_line(reader *in, const char *start, char separator);

#endif
