#include "io/cells.h"

#include "io/dates.h"
#include "io/decimal.h"

#include <string.h>

static bool same_start(const char *text, const char *word, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (lower(text[i]) != word[i]) return false;
  return true;
}

bool same_word(const char *text, const char *word) {
  return same_start(text, word, strlen(word) + 1);
}

bool is_one_of(const char *text, const char *words) {
  for (const char *end = NULL;; words = end + 1) {
    end = strchrnul(words, '|');
    if (same_start(text, words, (size_t)(end - words)) && text[end - words] == '\0') return true;
    if (*end == '\0') return false;
  }
}

bool is_marker(const char *cell, const char *const *markers) {
  for (; markers && *markers; markers++)
    if (strcmp(cell, *markers) == 0) return true;
  return false;
}

bool is_gap_in_text(const char *cell) {
  return (lower(*cell) == 'n' || *cell == '#' || *cell == '<') &&
         is_one_of(cell, "na|n/a|nan|null|#n/a|<na>");
}

bool is_gap(const char *cell, const char *const *markers) {
  if (is_marker(cell, markers)) return true;
  if (is_digit(*cell)) return false;
  return cell[strspn(cell, "*-?.")] == '\0' || is_gap_in_text(cell) ||
         is_one_of(cell, "none|nil|missing|nat|-nan|n.a.|#na|\\n|–|—");
}

bool is_value(const char *cell) {
  double value = 0;
  written_date date;
  return decimal_parse_grouped(cell, '.', &value) || decimal_parse_grouped(cell, ',', &value) ||
         date_scan(cell, &date) || clock_parse(cell, &value);
}

bool is_unit(const char *cell) {
  if (strpbrk(cell, "([")) return *cell == '(' || *cell == '[';
  return strpbrk(cell, "/%^") || strstr(cell, "°") ||
         is_one_of(cell, "m|km|cm|mm|nm|ft|s|ms|sec|min|days|yr|kg|mg|ml|degc|deg|degrees|rad|pa|"
                         "hpa|kpa|mpa|bar|mbar|ppm|ppb|mv|kw|hz|unit|units|utc|yyyy-mm-dd");
}

bool starts_with_sheet_error(const char *line) {
  static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                       "#NUM!", "#NAME?",  "#NULL!"};
  for (size_t i = 0; i < COUNT(errors); i++)
    if (strncmp(line, errors[i], strlen(errors[i])) == 0) return true;
  return false;
}

bool is_formula(const char *text) {
  text += strspn(text, "' \n");
  return *text != '\0' && strchr("=+-@\t\r", *text);
}

const char *unguarded(const char *cell) { return cell + (*cell == '\'' && is_formula(cell)); }

excerpt excerpt_of(const char *cell) {
  excerpt shown = {{0}};
  const size_t room = sizeof shown.text - sizeof "...";
  size_t length = strnlen(cell, room);
  while (length > 0 && (cell[length] & 0xC0) == 0x80) length--;
  for (size_t i = 0; i < length; i++)
    shown.text[i] = (char)((unsigned char)cell[i] < ' ' ? ' ' : cell[i]);
  if (cell[length]) memcpy(shown.text + length, "...", sizeof "...");
  return shown;
}
