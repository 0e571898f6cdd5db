#include "base/name_words.h"

#include <stddef.h>

static bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

/* A word ends with its letters, or where a capital follows a small one. */
static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_letter(text[length]) && !(length && text[length - 1] >= 'a' && text[length] < 'a'))
    length++;
  return length;
}

static bool spells(const char *text, size_t length, const char *word) {
  size_t same = 0;
  while (same < length && (text[same] | 32) == word[same]) same++;
  return same == length && !word[same];
}

bool name_has_word(const char *name, const char *const *words) {
  while (name && *name) {
    size_t length = word_length(name);
    for (const char *const *word = words; *word; word++)
      if (spells(name, length, *word)) return true;
    name += length ? length : 1;
  }
  return false;
}
