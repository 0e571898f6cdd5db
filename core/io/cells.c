#include "io/cells.h"

#include "io/dates.h"
#include "io/decimal.h"

#include <covary/table.h>
#include <math.h>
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

double number_in_option(const char *word) {
  double value = NAN;
  return decimal_parse(word, '.', &value) || decimal_parse(word, ',', &value) ? value : NAN;
}

static bool is_number(const char *cell) {
  double value = 0;
  return decimal_parse_grouped(cell, '.', &value) || decimal_parse_grouped(cell, ',', &value);
}

const char *after_limit_sign(const char *cell, double *side) {
  static const char *const signs[] = {"<=", ">=", "<", ">", "≤", "≥"};
  *side = 0;
  for (size_t k = 0; k < COUNT(signs); k++) {
    size_t length = strlen(signs[k]);
    if (*cell != *signs[k] || strncmp(cell, signs[k], length) != 0) continue;
    *side = k % 2 ? 1 : -1;
    return cell + length + strspn(cell + length, " ");
  }
  return cell;
}

bool is_limit(const char *cell) {
  double side;
  const char *number = after_limit_sign(cell, &side);
  return side != 0 && is_number(number);
}

bool cov_limit_parse(const char *text, double *value, double *side) {
  return decimal_parse(after_limit_sign(text, side), '.', value);
}

const char *bare_exponent(const char *cell) {
  static const char digits[] = "0123456789";
  cell += *cell == '-' || *cell == '+';
  cell += is_digit(*cell);
  if (*cell != '.' || !is_digit(cell[1])) return NULL;
  const char *sign = cell + 1 + strspn(cell + 1, digits);
  bool has_three = (*sign == '-' || *sign == '+') && strspn(sign + 1, digits) == 3 && !sign[4];
  return has_three && sign[1] >= '1' && sign[1] <= '3' ? sign : NULL;
}

bool is_value(const char *cell) {
  double value = 0;
  written_date date;
  return is_number(cell) || date_scan(cell, &date) || clock_parse(cell, &value) ||
         bare_exponent(cell);
}

const char usual_flags[] = "*#?!†‡";

excerpt without_flags(const char *cell, const char *flags) {
  const char *start = cell + strspn(cell, flags), *end = start + strlen(start);
  while (end > start && strchr(flags, end[-1])) end--;
  excerpt bare = {{0}};
  if ((start == cell && !*end) || (size_t)(end - start) >= sizeof bare.text) return bare;
  start += strspn(start, " ");
  while (end > start && end[-1] == ' ') end--;
  if (end > start) memcpy(bare.text, start, (size_t)(end - start));
  return is_number(bare.text) ? bare : (excerpt){{0}};
}

bool is_rule(const char *cell) { return *cell && !cell[strspn(cell, "-=+_:")]; }

bool starts_with_sheet_error(const char *line) {
  static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                       "#NUM!", "#NAME?",  "#NULL!"};
  for (size_t i = 0; i < COUNT(errors); i++)
    if (strncmp(line, errors[i], strlen(errors[i])) == 0) return true;
  return false;
}

static bool starts_as_formula(const char *text) {
  text += strspn(text, "' \n");
  return *text != '\0' && strchr("=+-@\t\r", *text);
}

bool is_formula(const char *text) {
  double value = 0;
  if (!starts_as_formula(text)) return false;
  return text[strspn(text, "0123456789.eE+-")] || !decimal_parse(text, '.', &value);
}

const char *unguarded(const char *cell) {
  return cell + (*cell == '\'' && starts_as_formula(cell));
}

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
