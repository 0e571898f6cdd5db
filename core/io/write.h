/* CSV in pieces, for tables that are never whole in memory. */
#ifndef COVARY_IO_WRITE_H
#define COVARY_IO_WRITE_H

#include <covary/table.h>
#include <stdio.h>

typedef struct csv_table {
  const cov_column *columns; /* there is no header if the first has no name */
  size_t width, rows;
  bool *with_time; /* by column: other programs want all of a column's dates in one form */
  char separator;
} csv_table;

/* A tab if the path's ending promises tabs, and otherwise a comma. */
char separator_for(const char *path);

void csv_table_write(FILE *stream, const csv_table *table);

#endif
