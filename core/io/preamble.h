/* What can be told at the top of a file before the separator of its rows is known. */
#ifndef COVARY_IO_PREAMBLE_H
#define COVARY_IO_PREAMBLE_H

#include "io/reader.h"

/* Moves layout.body past any lines such as "POINTS = 12". */
void skip_keyword_lines(reader *in);

/* Each of these reads a header that shows its own extent, and moves layout.body past it. Either
 * leaves the layout as it is if the file has no such header. */
void read_geo_eas_header(reader *in);
void read_barred_header(reader *in);

#endif
