/* The words and signs of formulas and of kernel text. */
#ifndef COVARY_FORMULA_TOKEN_H
#define COVARY_FORMULA_TOKEN_H

#include <stdbool.h>
#include <stddef.h>

typedef enum token_kind {
  TOKEN_END,
  TOKEN_NUMBER,
  TOKEN_NAME, /* it may hold dots, and any letters beyond ASCII */
  TOKEN_QUOTED,
  TOKEN_SYMBOL,
  TOKEN_BAD_NUMBER, /* such as 2x */
  TOKEN_OPEN_QUOTE
} token_kind;

typedef struct token {
  token_kind kind;
  int length;
  const char *start;
  double number;
} token;

/* The arguments of "%.*s" that show a token, or the start of a long one. */
#define SHOWN(token) ((token).length < 100 ? (token).length : 100), (token).start

/* The first token of the text. With `escapes`, a backslash keeps a quote from closing. */
token token_read(const char *text, bool escapes);

bool token_is(token t, const char *word);
/* Whether the token is one of `words`, which are separated by spaces. */
bool token_is_among(token t, const char *words);

/* How tightly an operator between two operands binds, as in Lua; or 0 for any other token. */
enum { BINDS_SUM = 1, BINDS_PRODUCT, BINDS_NEGATION, BINDS_POWER };
int token_binding(token t);

/* The start of a user's text, on one line, for a message. */
typedef struct quotation {
  char text[84];
} quotation;

quotation quotation_of(const char *text);

#endif
