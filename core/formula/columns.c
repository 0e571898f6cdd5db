/* Formulas over named columns. */
#include "formula/parse.h"
#include "formula/token.h"

#include <covary/spelling.h>
#include <string.h>
#include <strings.h>

/* Letter case is ignored, unless that makes the name ambiguous. */
static cov_status match(const formula_scope *scope, const char *name, const char **exact,
                        cov_error *error) {
  const char *rival = NULL;
  *exact = NULL;
  for (size_t i = 0; i < scope->count; i++) {
    if (strcmp(scope->names[i], name) == 0) {
      *exact = scope->names[i];
      return COV_OK;
    }
    if (!rival && strcasecmp(scope->names[i], name) == 0)
      *(*exact ? &rival : exact) = scope->names[i];
  }
  if (!rival) return COV_OK;
  return FAIL(error, COV_INVALID, "'%s' could be '%s' or '%s'", name, *exact, rival);
}

static cov_status find_column(const formula_scope *scope, const char *name, bool is_optional,
                              const char **exact, cov_error *error) {
  TRY(match(scope, name, exact, error));
  if (*exact) return COV_OK;
  for (size_t i = 0, length = strlen(name); i < scope->count; i++)
    if (strncasecmp(scope->names[i], name, length) == 0 &&
        (size_t)token_read(scope->names[i], false).length <= length)
      return FAIL(error, COV_INVALID, "put a name such as '%s' in quotes", scope->names[i]);
  if (is_optional) return COV_OK;
  return FAIL(error, COV_INVALID, "unknown %s '%s'; %s", scope->noun, name,
              cov_spelling_hint(name, scope->names, scope->count).text);
}

static cov_status find_any(const formula_scope *scope, const char *name, bool is_optional,
                           const char **exact, cov_error *error) {
  (void)scope, (void)error;
  *exact = is_optional ? NULL : name;
  return COV_OK;
}

cov_status cov_formula_parse(const char *text, const char *const *columns, size_t count,
                             const char *noun, cov_formula **formula, cov_error *error) {
  if (!text) return FAIL(error, COV_INVALID, "the formula's text is null");
  formula_scope scope = {columns ? find_column : find_any, columns, columns ? count : 0,
                         noun ? noun : "column"};
  cov_step whole = {"variable"};
  if (match(&scope, text, &whole.variable, NULL) == COV_OK && whole.variable)
    return cov_formula_new(text, &whole, 1, formula, error);
  return formula_parse(text, &scope, formula, error);
}
