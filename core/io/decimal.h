/* Numbers to and from text: exactly rounded, whatever the locale, and quick for everyday sizes. */
#ifndef COVARY_IO_DECIMAL_H
#define COVARY_IO_DECIMAL_H

#include "base/number.h"

#include <stdbool.h>

/* Whether all of the text is one number, with `mark` ('.' or ',') before its decimals. */
bool decimal_parse(const char *text, char mark, double *value);

/* The same, but also with thousands set apart by the other mark, spaces or apostrophes. */
bool decimal_parse_grouped(const char *text, char mark, double *value);

/* As number_exact. */
number_text decimal_format(double value);

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

#endif
