/* The words in a column's name, such as "utm" and "East" in utmEast. */
#ifndef COVARY_BASE_NAME_WORDS_H
#define COVARY_BASE_NAME_WORDS_H

#include <stdbool.h>

/* `words` are in small letters, and end with a null. `name` may be null. */
bool name_has_word(const char *name, const char *const *words);

#endif
