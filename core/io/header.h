/* The rows of a header besides its names, and names that are spelt unlike the table's rows. */
#ifndef COVARY_IO_HEADER_H
#define COVARY_IO_HEADER_H

#include "io/reader.h"
#include "io/scanner.h"

/* How many of a row's cells are of each sort. A very long row is judged by its start. */
typedef struct wording {
  size_t filled, values;
  size_t units, known_units, likely_units; /* see is_unit, is_known_unit and may_be_unit */
  size_t types, likely_types;
  size_t dashes, nulls;
  size_t asked; /* that the user has named */
  bool is_rule, has_long_dash, repeats;
} wording;

wording wording_of(const reader *in, const record *row);

bool holds_types(wording row);
/* Whether a row is of units or types, whatever stands above it. */
bool is_plainly_description(wording row);
/* Such as "null null" or "-999 -999". */
bool holds_nulls(wording row);
/* As "Data from the lab" or "made by: me", but not "Time Depth" or "time depth". */
bool is_prose(const record *row, char separator);
/* Whether some cell has several words, and no unit in brackets. */
bool has_phrases(const record *row);
/* Whether a row is one of units or types, given that the row above it could be the names. */
bool describes(wording row, const record *names, wording above, char separator);

/* The text of a line after whatever sign makes a comment of it, and any label such as "Units:". */
const char *uncommented(const reader *in, const char *line);

/* Names that stand above the line at `start`, in a comment or with any separator. */
typedef struct names_above {
  record names; /* has no cells if there are none; `start` points into the file */
  record nulls;
  bool is_described; /* has rows of units or types under it */
  bool is_doubtful;  /* the line could also be a remark that happens to have so many words */
} names_above;

names_above find_names_above(reader *in, const char *start, char separator, size_t width);

/* Gives the layout its names from a header, after `offset` columns that have none. */
void take_names(reader *in, const record *header, size_t offset);
/* Has each column's cell in the row mark a gap in that column. */
void take_nulls(reader *in, const record *row);

#endif
