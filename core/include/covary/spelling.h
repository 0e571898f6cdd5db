/* Spelling suggestions for a word that is not known. */
#ifndef COVARY_SPELLING_H
#define COVARY_SPELLING_H

#include <covary/status.h>

typedef struct cov_hint {
  char text[COV_MESSAGE_SIZE];
  bool is_near; /* the text names the nearest word, and does not list them all */
} cov_hint;

/* The edit distance between two words, ignoring case. Only the first 100 bytes count. */
COV_API double cov_spelling_distance(const char *a, const char *b);

/* The end of a message about the word: "did you mean 'x'?", or else "choose from x, y". */
COV_API cov_hint cov_spelling_hint(const char *word, const char *const *known, size_t count);

#endif
