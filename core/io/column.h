/* What the steps of converting a column's cells share. */
#ifndef COVARY_IO_COLUMN_H
#define COVARY_IO_COLUMN_H

#include "io/cells.h"
#include "io/reader.h"

typedef struct converter {
  reader *in;
  cov_column *column;
  cov_column_origin *origin;
  const char **cells;
  size_t rows;
  double *numbers;
  excerpt name;
} converter;

/* How many cells are of some sort, and the row of the first. */
typedef struct finding {
  size_t count, row;
} finding;

static inline void found(finding *sort, size_t row) {
  if (sort->count++ == 0) sort->row = row;
}

static inline bool gap_at(const converter *job, size_t row) {
  return is_gap(job->cells[row], job->in->options.missing);
}

cov_status fail_at(const converter *job, size_t row, const char *complaint, cov_error *error);
/* For a cell that is not of its column's kind, such as "a number". */
cov_status fail_on_stray(const converter *job, size_t row, const char *kind, cov_error *error);

cov_status read_dates(const converter *job, cov_error *error);
void read_clocks(const converter *job);
/* Turns a column of numbers or text into dates, if every cell is one such as 20231231. */
void recognise_dates(const converter *job);

/* Tells the column's origin of any numbers that look like markers of gaps. */
void list_markers(const converter *job);

#endif
