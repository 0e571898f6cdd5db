/* What the words in cells mean. */
#ifndef COVARY_IO_CELLS_H
#define COVARY_IO_CELLS_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))

static inline char lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c); }
static inline bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

/* These two ignore the case of ASCII letters. `word` and `words`, which are separated by '|', are
 * in lower case. */
bool same_word(const char *text, const char *word);
bool is_one_of(const char *text, const char *words);

/* Whether the cell is one of the user's markers, a list that may be null. */
bool is_marker(const char *cell, const char *const *markers);
/* Whether a cell marks a gap among numbers or dates. */
bool is_gap(const char *cell, const char *const *markers);
/* Whether it does so even among text, where "none" or "-" may well be a value. */
bool is_gap_in_text(const char *cell);

/* A number, date or time in any spelling that the reader knows. */
bool is_value(const char *cell);
/* What follows the sign of a limit such as "<0.4" or "> 100", or the cell itself if it has no such
 * sign. `side` gets -1 for below, 1 for above, or else 0. */
const char *after_limit_sign(const char *cell, double *side);
bool is_limit(const char *cell);
/* The number in a word that the user gave, with either decimal mark, or NaN. */
double number_in_option(const char *word);
/* Fortran drops the letter before an exponent of three digits, as in 0.4200-107. This finds the
 * sign of such an exponent, or gives null. */
const char *bare_exponent(const char *cell);

/* Such as "-----", which sets a header off. */
bool is_rule(const char *cell);
bool starts_with_sheet_error(const char *line);

/* Whether a spreadsheet would run the text, but for any apostrophes in front of it. The writer
 * adds one to such text, and `unguarded` takes one away. A number is no formula. */
bool is_formula(const char *text);
const char *unguarded(const char *cell);

/* A cell as a message quotes it: on one line, and cut short. */
typedef struct excerpt {
  char text[64];
} excerpt;
excerpt excerpt_of(const char *cell);

/* The number in a cell that has some of the flags around it, as 11.0* has. Otherwise "". */
excerpt without_flags(const char *cell, const char *flags);
/* The flag characters that can mean nothing else beside a number. */
extern const char usual_flags[];

#endif
