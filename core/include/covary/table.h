/* Tables of named columns, read from and written to delimited text. The rules are in
 * docs/reference/files.md. */
#ifndef COVARY_TABLE_H
#define COVARY_TABLE_H

#include <covary/status.h>
#include <stdio.h>

enum { COV_MAX_COLUMNS = 100000, COV_MAX_LINE_BYTES = 16 << 20 };

typedef enum cov_column_kind {
  COV_COLUMN_NUMBERS,
  COV_COLUMN_DATES, /* days since 1970-01-01 */
  COV_COLUMN_TEXT
} cov_column_kind;

typedef struct cov_column {
  const char *name;
  cov_column_kind kind;
  const double *numbers;    /* unless text; NaN marks a gap */
  const char *const *texts; /* if text; UTF-8, and "" marks a gap */
  size_t position;          /* in the file that it was read from, from 1 */
} cov_column;

typedef enum cov_header { COV_HEADER_DETECT, COV_HEADER_PRESENT, COV_HEADER_ABSENT } cov_header;
typedef enum cov_date_order { COV_DATES_DETECT, COV_DATES_DMY, COV_DATES_MDY } cov_date_order;

/* Zero or null leaves a choice to the reader. Lists end with a null. A column is given by its
 * name, as cov_find_column matches it, or else by its position in digits. */
typedef struct cov_read_options {
  const char *const *columns; /* read only these, in this order */
  const char *const *text;    /* keep these columns as text, whatever they hold */
  const char *const *missing; /* more words or numbers that mark a gap */
  const char *encoding;       /* a name that iconv knows; UTF-8 by default */
  const char *comment;        /* what starts a comment line: "#" by default, "" for nothing */
  char separator;             /* ' ' stands for any run of spaces and tabs */
  char decimal;               /* '.' or ',' */
  cov_header header;
  cov_date_order dates;
  int century;              /* years of two digits fall in the hundred that start with this one */
  size_t skip;              /* lines to pass over at the top */
  bool fill;                /* a short row ends in gaps, instead of being an error */
  const char *const *names; /* for a file that names no columns, and has just so many */
  bool all_text;            /* as if `text` listed every column */
  const char *contents;     /* the file's bytes, if they are at hand; the path then only names it */
  size_t size;              /* of the contents */
  const char *const *keep_value; /* numbers that are data, though they look like markers of gaps */
  const char *const *numbers;    /* columns that stay numbers, though they look like 20231231 */
  const char *flags;             /* characters to drop from numbers, as the * of 11.0* */
  size_t header_rows;            /* the header is so many rows, and the first holds the names */
  bool *lacks_column;            /* is set if reading fails because one of `columns` is not there */
  const char *crs;               /* for a GIS file: the coordinate system to give its places in */
} cov_read_options;

/* How a file is spelt, for those who would add rows to it. */
typedef struct cov_dialect {
  char separator;            /* '\n' if there is one column */
  bool has_point, has_comma; /* some number near the top can be read with only that decimal mark */
  size_t width;              /* the cells in a row, whichever of them were read */
} cov_dialect;

/* A number such as -999 that repeats far outside the others in its column. */
typedef struct cov_marker {
  double value;
  const char *message; /* says where it is, and names the options that settle it */
} cov_marker;

/* What the file tells of a column besides its values. */
typedef struct cov_column_origin {
  bool is_index; /* row labels, as pandas and R write them: no input unless it is asked for */
  /* Of dates such as 20231231 or 2023-W52, the same cells as numbers or text. A model that was
   * fitted to them in that form needs them so. Null for any other column. */
  const cov_column *undated;
  /* A new model must not be made of a column that has any. */
  const cov_marker *markers;
  size_t marker_count;
  /* It holds numbers, and limits such as <0.4. It is text, so that no limit can pass for a
   * measurement, and cov_limit_parse reads each cell that is not a gap. */
  bool has_limits;
  /* It holds the first or the second coordinate of a GIS file's places, in the system `crs`. That
   * is null if the file names none. */
  bool is_east, is_north;
  const char *crs;
} cov_column_origin;

typedef struct cov_table cov_table;

/* Reads a file, or standard input for "-". `options` may be null. */
COV_API cov_status cov_table_read(const char *path, const cov_read_options *options,
                                  cov_table **table, cov_error *error);
COV_API void cov_table_free(cov_table *table);

/* What these return lives as long as the table. */
COV_API size_t cov_table_rows(const cov_table *table);
COV_API size_t cov_table_width(const cov_table *table);
COV_API const cov_column *cov_table_columns(const cov_table *table);
COV_API const cov_column_origin *cov_table_origins(const cov_table *table); /* by column */
/* The line of the file, from 1, on which each row starts. */
COV_API const size_t *cov_table_lines(const cov_table *table);
COV_API cov_dialect cov_table_dialect(const cov_table *table);
/* What the reader skipped or decided, to be shown to the user. Ends with a null. */
COV_API const char *const *cov_table_notes(const cov_table *table);

/* Counts the columns that answer to a name, and gives the index of the first. An exact match
 * hides those that differ in case, surrounding spaces or '_' for a space, and these hide those
 * that go on with a unit or remark: "depth (m)", "V, in ppm". Last come those that start a
 * description: "V in ppm", "V variable, in ppm", "V ppm", "V   grade". */
COV_API size_t cov_find_column(const cov_column *columns, size_t width, const char *name,
                               size_t *index);

/* Fails for a path whose ending promises another format than text, such as .tif or .xlsx. */
COV_API cov_status cov_table_check_path(const char *path, cov_error *error);

/* Writes CSV whose numbers read back exactly, to standard output for "-". A failure leaves an
 * existing file as it was. There is no header if the first column's name is null. A path that ends
 * in .tsv or .tab gets tabs, and one that cov_table_check_path refuses is an error. */
COV_API cov_status cov_table_write(const char *path, const cov_column *columns, size_t width,
                                   size_t rows, cov_error *error);

/* Writes one cell of text, so that it reads back as it is from a file with that separator. */
COV_API void cov_cell_write(FILE *stream, const char *text, char separator);

/* Writes any bytes. As with cov_table_write, a failure leaves an existing file as it was. */
COV_API cov_status cov_file_write(const char *path, const void *bytes, size_t size,
                                  cov_error *error);

/* Reads a number, or a limit such as "<0.4" or ">= 100". `side` gets -1 if the true value lies
 * below, 1 if it lies above, and 0 for a plain number, as cov_rows takes them in `censored`. */
COV_API bool cov_limit_parse(const char *text, double *value, double *side);

/* The days since 1970 of a date that can be read only one way, such as an ISO date or time. */
COV_API bool cov_date_parse(const char *text, double *days);

typedef struct cov_date_text {
  char text[40];
} cov_date_text;

/* ISO 8601, with the time of day unless it is midnight. Outside the years 0 to 9999, the number. */
COV_API cov_date_text cov_date_format(double days);

#endif
