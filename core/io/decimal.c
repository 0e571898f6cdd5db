#include "io/decimal.h"

#include "io/cells.h"

#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

enum { MOST_DIGITS = 19, MOST_FIVES = 27, LONGEST_NUMBER = 1100 };

/* Every power of five that fits in 64 bits. */
#define FOUR_FIVES(first) (first), (first)*5, (first)*25, (first)*125
static const uint64_t fives[MOST_FIVES + 1] = {FOUR_FIVES(1ULL),
                                               FOUR_FIVES(625ULL),
                                               FOUR_FIVES(625ULL * 625),
                                               FOUR_FIVES(625ULL * 625 * 625),
                                               FOUR_FIVES(625ULL * 625 * 625 * 625),
                                               FOUR_FIVES(625ULL * 625 * 625 * 625 * 625),
                                               FOUR_FIVES(625ULL * 625 * 625 * 625 * 625 * 625)};

static double two_to(int power) {
  union {
    uint64_t bits;
    double value;
  } number = {(uint64_t)(1023 + power) << 52};
  return number.value;
}

/* digits * 10^power, for |power| <= MOST_FIVES. Each way rounds only once. */
static double compose(uint64_t digits, int power) {
  if (power >= 0) return (double)((wide)digits * fives[power]) * two_to(power);
  uint64_t divisor = fives[-power];
  if (digits == 0 || (digits | divisor) >> 53 == 0)
    return (double)digits / (double)divisor * two_to(power);
  int up = __builtin_clzll(digits), down = __builtin_clzll(divisor);
  wide dividend = (wide)(digits << up) << 62;
  divisor <<= down;
  uint64_t quotient = (uint64_t)(dividend / divisor);
  /* A remainder sets the last of 62 or 63 bits, so that it breaks what would look like a tie. */
  quotient |= (wide)quotient * divisor != dividend;
  return (double)(int64_t)quotient * two_to(power + down - up - 62);
}

/* For the rare number with more digits or a larger exponent than `compose` takes. */
static bool parse_in_general(const char *text, double *value) {
  char copy[LONGEST_NUMBER + 1];
  size_t length = 0;
  for (; text[length]; length++) {
    if (length == LONGEST_NUMBER) return false;
    char c = text[length];
    copy[length] = (char)(c == ',' ? '.' : c == 'd' || c == 'D' ? 'e' : c);
  }
  copy[length] = '\0';
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  *value = strtod_l(copy, NULL, plain);
  freelocale(plain);
  return isfinite(*value);
}

static const char *skip_sign(const char *at, bool *negative) {
  static const char minus_sign[] = "\xE2\x88\x92";
  bool typeset = at[0] == minus_sign[0] && at[1] == minus_sign[1] && at[2] == minus_sign[2];
  *negative = typeset || *at == '-';
  return at + (typeset ? 3 : *at == '-' || *at == '+');
}

static const char *add_digits(const char *at, uint64_t *digits) {
  uint64_t sum = *digits;
  for (; is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
  *digits = sum;
  return at;
}

/* Whether the text is empty or an exponent. Fortran's D counts only with a sign: 1D2 is a code. */
static bool parse_exponent(const char *at, long *power) {
  if (*at == '\0') return true;
  bool negative = false, fortran = (*at == 'd' || *at == 'D') && !is_digit(at[1]);
  if (*at != 'e' && *at != 'E' && !fortran) return false;
  const char *first = skip_sign(at + 1, &negative);
  if (first > at + 2) return false;
  uint64_t size = 0;
  at = add_digits(first, &size);
  if (at == first || *at != '\0' || at - first > 9) return false;
  *power += negative ? -(long)size : (long)size;
  return true;
}

static bool parse_unsigned(const char *text, char mark, double *value) {
  uint64_t digits = 0;
  const char *at = add_digits(text, &digits);
  long count = at - text, power = 0;
  if (*at == mark) {
    const char *fraction = at + 1;
    at = add_digits(fraction, &digits);
    power = fraction - at;
    count -= power;
    if (mark == ',' && power == 0) return false;
  }
  if (count == 0) {
    *value = INFINITY;
    return same_word(text, "inf") || same_word(text, "infinity");
  }
  if (!parse_exponent(at, &power)) return false;
  for (at = text; count > MOST_DIGITS && (*at == '0' || *at == mark); at++) count -= *at == '0';
  if (count > MOST_DIGITS || labs(power) > MOST_FIVES) return parse_in_general(text, value);
  *value = compose(digits, (int)power);
  return true;
}

bool decimal_parse(const char *text, char mark, double *value) {
  bool negative = false;
  if (!parse_unsigned(skip_sign(text, &negative), mark, value)) return false;
  *value *= 1 - 2 * negative;
  return true;
}

static size_t group_mark_length(const char *at, char mark) {
  static const char *const others[] = {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"};
  if (*at == (mark == '.' ? ',' : '.')) return 1;
  for (size_t i = 0; i < COUNT(others); i++)
    if (strncmp(at, others[i], strlen(others[i])) == 0) return strlen(others[i]);
  return 0;
}

bool decimal_parse_grouped(const char *text, char mark, double *value) {
  if (decimal_parse(text, mark, value)) return true;
  char bare[64];
  bool negative = false;
  const char *first = skip_sign(text, &negative), *at = first;
  while (is_digit(*at)) at++;
  if (at == first || at - first > 3 || *first == '0' || strlen(text) >= sizeof bare) return false;
  char *to = mempcpy(bare, text, (size_t)(at - text));
  const char *group_mark = at;
  size_t length = group_mark_length(at, mark);
  for (; length && strncmp(at, group_mark, length) == 0; at += length + 3) {
    if (strspn(at + length, "0123456789") != 3) return false;
    to = mempcpy(to, at + length, 3);
  }
  memcpy(to, at, strlen(at) + 1);
  return decimal_parse(bare, mark, value);
}

/* The whole number nearest to size * 10^places, ties going to the even one. */
static uint64_t scaled(double size, int places) {
  int exponent = 0;
  wide product = (wide)(uint64_t)(frexp(size, &exponent) * 0x1p53) * fives[places];
  int shift = 53 - exponent - places;
  wide half = (wide)1 << (shift - 1);
  return (uint64_t)((product + half - 1 + (product >> shift & 1)) >> shift);
}

static number_text fixed_point(bool negative, uint64_t digits, int places) {
  for (; places > 0 && digits % 10 == 0; places--) digits /= 10;
  number_text number;
  char *end = number.text + sizeof number.text, *at = end;
  *--at = '\0';
  for (int written = 0; digits > 0 || written <= places; written++, digits /= 10) {
    if (written == places && places > 0) *--at = '.';
    *--at = (char)('0' + digits % 10);
  }
  if (negative) *--at = '-';
  memmove(number.text, at, (size_t)(end - at));
  return number;
}

number_text decimal_format(double value) {
  double size = fabs(value);
  if (value == 0) return fixed_point(signbit(value), 0, 0);
  if (size >= 1e-4 && size < 1e14) {
    int fewest = 14 - (int)floor(log10(size));
    for (int places = fewest; places <= fewest + 2; places++) {
      uint64_t digits = scaled(size, places);
      if (compose(digits, -places) == size) return fixed_point(value < 0, digits, places);
    }
  }
  return number_exact(value);
}
