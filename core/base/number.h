/* Numbers as text, whatever the locale. */
#ifndef COVARY_BASE_NUMBER_H
#define COVARY_BASE_NUMBER_H

typedef struct number_text {
  char text[32];
} number_text;

/* Reads back to exactly the same number, in 15 digits or fewer where those suffice. */
number_text number_exact(double value);

#endif
