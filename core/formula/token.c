#include "formula/token.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c & 0x80;
}

static const char *word_end(const char *at) {
  while (is_letter(*at) || is_digit(*at) || *at == '.') at++;
  return at;
}

static token read_number(const char *start) {
  const char *end = start + strspn(start, DIGITS ".");
  bool has_sign = (*end == 'e' || *end == 'E') && (end[1] == '+' || end[1] == '-');
  end = word_end(has_sign && is_digit(end[2]) ? end + 2 : end);
  char *taken;
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), users = uselocale(plain);
  double number = strtod(start, &taken);
  uselocale(users);
  freelocale(plain);
  return (token){taken == end ? TOKEN_NUMBER : TOKEN_BAD_NUMBER, (int)(end - start), start, number};
}

static token read_quoted(const char *start, bool escapes) {
  const char *at = start + 1;
  while (*at && *at != *start) at += escapes && *at == '\\' && at[1] ? 2 : 1;
  return *at ? (token){TOKEN_QUOTED, (int)(at + 1 - start), start}
             : (token){TOKEN_OPEN_QUOTE, 1, start};
}

token token_read(const char *text, bool escapes) {
  const char *at = text + strspn(text, " \t\n\v\f\r");
  if (!*at) return (token){TOKEN_END, 0, at};
  if (is_digit(at[*at == '.'])) return read_number(at);
  if (is_letter(*at)) return (token){TOKEN_NAME, (int)(word_end(at) - at), at};
  if (strchr("'\"`", *at)) return read_quoted(at, escapes);
  token pair = {TOKEN_SYMBOL, at[1] ? 2 : 1, at};
  return token_is_among(pair, "// ** == ~= != <= >=") ? pair : (token){TOKEN_SYMBOL, 1, at};
}

bool token_is(token t, const char *word) {
  return strncmp(t.start, word, (size_t)t.length) == 0 && !word[t.length];
}

bool token_is_among(token t, const char *words) {
  while (*words) {
    size_t length = strcspn(words, " ");
    if (length == (size_t)t.length && memcmp(words, t.start, length) == 0) return true;
    words += length + (words[length] != '\0');
  }
  return false;
}

int token_binding(token t) {
  if (token_is_among(t, "+ -")) return BINDS_SUM;
  if (token_is_among(t, "* / // %")) return BINDS_PRODUCT;
  return token_is(t, "^") ? BINDS_POWER : 0;
}

quotation quotation_of(const char *text) {
  quotation shown = {0};
  const size_t longest = sizeof shown.text - sizeof "...";
  size_t length = strnlen(text, longest);
  /* A cut must not split a character. */
  while (length > 0 && (text[length] & 0xC0) == 0x80) length--;
  for (size_t i = 0; i < length; i++)
    shown.text[i] = (char)((unsigned char)text[i] < ' ' ? ' ' : text[i]);
  if (text[length]) memcpy(shown.text + length, "...", sizeof "...");
  return shown;
}
