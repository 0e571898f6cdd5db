/* What the stages of reading a table share: its layout, then its rows, then each column. */
#ifndef COVARY_IO_READER_H
#define COVARY_IO_READER_H

#include "base/arena.h"
#include "io/source.h"

#include <covary/gis.h>

enum { MOST_NOTES = 40 };

struct cov_table {
  arena memory;
  source file; /* which text cells point into */
  size_t rows, width;
  cov_column *columns;
  cov_column_origin *origins;
  size_t *lines;
  cov_dialect dialect;
  size_t note_count;
  const char *notes[MOST_NOTES + 1];
};

typedef struct layout {
  char *body; /* the first line after the header */
  char separator;
  size_t width;
  const char **names;     /* "" where the header has none; null without a header */
  char *const *nulls;     /* by column, what the header says marks a gap; or null */
  const bool *holds_text; /* by column, as judged from the top; null if that is not known */
  bool starts_with_text;  /* the first column is not one of numbers or dates */
  bool has_decimal_point, has_decimal_comma; /* some number can be read only that way */
} layout;

typedef struct reader {
  cov_read_options options;
  const char *comment;
  cov_table *table;
  arena scratch;
  layout layout;
  bool used_decimal_comma;
} reader;

void note(reader *in, const char *format, ...) __attribute__((format(printf, 2, 3)));
static inline const char *plural(size_t count) { return count == 1 ? "" : "s"; }

/* Fills in->layout from the top of the file. */
cov_status find_layout(reader *in, cov_error *error);

/* Every column of the file, under a name of its own. Null if memory runs out. */
cov_column *name_columns(reader *in);
/* The index among those of a column that the user asked for. */
cov_status find_asked(const cov_column *all, size_t width, const char *name, size_t *index,
                      cov_error *error);

/* Gives each of the table's columns its cells as `texts`, and the table its rows and lines. */
cov_status collect_rows(reader *in, cov_error *error);

/* The same two stages for a GIS file. Its coordinates need no converting. */
cov_status find_gis_layout(reader *in, cov_gis_file *file, cov_error *error);
cov_status collect_gis_rows(reader *in, const cov_gis_file *file, cov_error *error);

/* How many columns at the start hold the labels of the rows. */
size_t count_index_columns(const layout *shape);

/* What the user has said of a column. */
typedef struct column_wishes {
  bool text, numbers;
} column_wishes;

/* Turns the cells of the table's column j into numbers, dates or text with gaps. */
cov_status convert_column(reader *in, size_t j, column_wishes wishes, cov_error *error);

#endif
