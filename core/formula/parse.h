/* Reading a formula's text. */
#ifndef COVARY_FORMULA_PARSE_H
#define COVARY_FORMULA_PARSE_H

#include "base/arena.h"

#include <covary/formula.h>

/* The variables that a formula may use. */
typedef struct formula_scope {
  /* Gives a variable's exact name, or fails with what to tell the user. If `is_optional`, it gives
   * null for a name that has nothing to do with any variable. */
  cov_status (*find)(const struct formula_scope *scope, const char *name, bool is_optional,
                     const char **exact, cov_error *error);
  const char *const *names;
  size_t count;
  const char *noun; /* what messages call one of the names */
} formula_scope;

cov_status formula_parse(const char *text, const formula_scope *scope, cov_formula **formula,
                         cov_error *error);

/* Whether a word is one of Lua's that people try in formulas. */
bool formula_refuses(const char *word);

#endif
