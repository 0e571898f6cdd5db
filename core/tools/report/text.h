/* Writing reports as text. */
#ifndef COVARY_TOOLS_REPORT_TEXT_H
#define COVARY_TOOLS_REPORT_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/* The greater of a width and that of the text, in characters. */
int wider(int width, const char *text);

/* Writes text without a terminal's control characters, and pads it to a width. */
void write_plain(FILE *out, const char *text, int width);

/* Closes a stream from open_memstream, and gives its text; or null after any failure. */
char *close_text(FILE *out, char **text, bool failed);

#endif
