/* A first pass checks the tokens and records the numbers and variables, and a second records the
 * operations, by precedence climbing. Checkpoints know a formula by its steps, so that order must
 * stay. */
#include "formula/parse.h"

#include "formula/operation.h"
#include "formula/token.h"

#include <covary/spelling.h>
#include <jansson.h>
#include <string.h>

enum { DEEPEST_BRACKETS = 50, DEEPEST_OPERATORS = 200 };

/* ---- Words ---- */

static const char *const functions[] = {
    "abs",   "acos", "asin",     "atan", "atan2", "cbrt",  "ceil",   "cos",  "cosh",
    "deg",   "erf",  "erfc",     "exp",  "expm1", "floor", "lgamma", "log",  "log10",
    "log1p", "log2", "logistic", "max",  "min",   "pow",   "rad",    "sign", "sin",
    "sinc",  "sinh", "softplus", "sqrt", "step",  "tan",   "tanh"};
enum { FUNCTIONS = sizeof functions / sizeof *functions };

static const char *const ONLY_ARITHMETIC =
    "cannot be used: a formula is one expression of numbers, names, functions and + - * / ^ % //";

/* The message for a word or symbol that people try, but that formulas do not allow. */
static const char *refusal(token t) {
  if (token_is(t, "**")) return "is not an operator; write powers with ^";
  if (token_is_among(t, "== ~= != <= >= < > = and or not if then else true false"))
    return "cannot be used, as a formula has no conditions; use min, max, abs, sign or step "
           "(step(x) is 1 where x >= 0 and else 0, and step(-abs(x)) is 1 where x is 0)";
  bool is_keyword =
      token_is_among(t, "function end for while repeat until do goto local return nil");
  return is_keyword ? ONLY_ARITHMETIC : NULL;
}

bool formula_refuses(const char *word) { return refusal(token_read(word, false)); }

static const char *without_prefix(const char *name) {
  return strncmp(name, "math.", strlen("math.")) == 0 ? name + strlen("math.") : name;
}

static const char *find_function(const char *name) {
  for (size_t i = 0; i < FUNCTIONS; i++)
    if (strcmp(functions[i], without_prefix(name)) == 0) return functions[i];
  return NULL;
}

typedef struct word {
  token token;
  const char *name;     /* of a name or of quoted text */
  const char *function; /* if it calls one */
  size_t step;          /* if it is a number or a variable */
} word;

typedef struct parser {
  arena memory;
  const formula_scope *scope;
  word *words, *next;
  cov_step *steps;
  size_t step_count, depth;
  cov_error *error;
} parser;

#define REFUSE(p, ...) FAIL((p)->error, COV_INVALID, __VA_ARGS__)

/* A name takes in an index that follows it, as in a[1]. */
static void read_name(parser *p, word *w) {
  token *t = &w->token, open = token_read(t->start + t->length, false);
  token index = token_read(open.start + open.length, false);
  token close = token_read(index.start + index.length, false);
  if (token_is(open, "[") && token_is(close, "]") &&
      strspn(index.start, "0123456789") == (size_t)index.length) {
    w->name =
        arena_format(&p->memory, "%.*s[%.*s]", t->length, t->start, index.length, index.start);
    t->length = (int)(close.start + 1 - t->start);
  } else {
    w->name = arena_format(&p->memory, "%.*s", t->length, t->start);
  }
}

static cov_status check_token(parser *p, token t) {
  if (t.kind == TOKEN_BAD_NUMBER)
    return REFUSE(p, "'%.*s' is not a number; write * between factors", SHOWN(t));
  if (t.kind == TOKEN_OPEN_QUOTE) return REFUSE(p, "a %c is not closed", *t.start);
  if (isinf(t.number)) return REFUSE(p, "the number %.*s is too large", SHOWN(t));
  if (t.kind != TOKEN_SYMBOL || token_binding(t) || token_is_among(t, "( ) ,")) return COV_OK;
  if (token_is(t, "["))
    return REFUSE(p, "[ ] must hold a plain number and follow a name, as in a[1]");
  return REFUSE(p, "'%.*s' %s", t.length, *t.start < ' ' ? "?" : t.start,
                refusal(t) ? refusal(t) : ONLY_ARITHMETIC);
}

static cov_status split(parser *p, const char *text) {
  int depth = 0;
  word *w = p->words;
  for (; (w->token = token_read(text, false)).kind != TOKEN_END; w++) {
    TRY(check_token(p, w->token));
    if (w->token.kind == TOKEN_NAME) read_name(p, w);
    if (w->token.kind == TOKEN_QUOTED)
      w->name = arena_format(&p->memory, "%.*s", w->token.length - 2, w->token.start + 1);
    depth += token_is(w->token, "(") - token_is(w->token, ")");
    if (depth < 0) return REFUSE(p, "a ')' has no '(' before it");
    if (depth > DEEPEST_BRACKETS) return REFUSE(p, "it nests more than %d deep", DEEPEST_BRACKETS);
    text = w->token.start + w->token.length;
  }
  if (depth > 0) return REFUSE(p, "a '(' is not closed");
  if (w == p->words) return REFUSE(p, "it is empty");
  return p->memory.failed ? OUT_OF_MEMORY(p->error) : COV_OK;
}

/* ---- Steps ---- */

static bool same_step(const cov_step *a, const cov_step *b) {
  return a->arguments[0] == b->arguments[0] && a->arguments[1] == b->arguments[1] &&
         a->number == b->number && strcmp(a->operation, b->operation) == 0 &&
         (!a->variable || strcmp(a->variable, b->variable) == 0);
}

/* The step's position, after adding it if it is new. One past the limit marks too many. */
static size_t record(parser *p, cov_step step) {
  for (size_t i = 0; i < p->step_count; i++)
    if (same_step(&p->steps[i], &step)) return i;
  if (p->step_count <= COV_FORMULA_MOST_STEPS) p->steps[p->step_count++] = step;
  return p->step_count - 1;
}

static size_t number(parser *p, double value) {
  return record(p, (cov_step){"number", .number = value});
}

static size_t unary(parser *p, const char *name, size_t x) {
  return record(p, (cov_step){name, 1, {x}});
}

static size_t binary(parser *p, const char *name, size_t x, size_t y) {
  return record(p, (cov_step){name, 2, {x, y}});
}

/* ---- Names ---- */

static cov_status resolve_function(parser *p, word *w) {
  w->function = w->token.kind == TOKEN_NAME ? find_function(w->name) : NULL;
  if (w->function) return COV_OK;
  const char *name = without_prefix(w->name), *variable = NULL;
  TRY(p->scope->find(p->scope, w->name, true, &variable, p->error));
  if (variable || strcmp(name, "pi") == 0)
    return REFUSE(p, "'%s' is not a function; write * between factors", w->name);
  if (refusal(w->token)) return REFUSE(p, "'%s' %s", w->name, refusal(w->token));
  return REFUSE(p, "unknown function '%s'; %s", w->name,
                cov_spelling_hint(strcmp(name, "ln") ? name : "log", functions, FUNCTIONS).text);
}

static cov_status resolve_value(parser *p, word *w) {
  bool is_pi = w->token.kind == TOKEN_NAME && strcmp(without_prefix(w->name), "pi") == 0;
  const char *variable = NULL;
  cov_status status = p->scope->find(p->scope, w->name, is_pi, &variable, p->error);
  if (is_pi && !(variable && strcmp(variable, "pi") == 0))
    w->step = number(p, M_PI);
  else if (status == COV_OK)
    w->step = record(p, (cov_step){"variable", .variable = variable});
  else if (find_function(w->name))
    return REFUSE(p, "'%s' is a function; write %s(...)", w->name, w->name);
  else
    return refusal(w->token) ? REFUSE(p, "'%s' %s", w->name, refusal(w->token)) : status;
  return COV_OK;
}

static cov_status resolve(parser *p) {
  for (word *w = p->words; w->token.kind != TOKEN_END; w++) {
    if (w->token.kind == TOKEN_NUMBER) w->step = number(p, w->token.number);
    if (w->name) TRY(token_is(w[1].token, "(") ? resolve_function(p, w) : resolve_value(p, w));
  }
  return COV_OK;
}

/* ---- Grammar ---- */

static cov_status unexpected(parser *p) {
  token t = p->next->token;
  if (p->next == p->words) return REFUSE(p, "it cannot start with '%.*s'", SHOWN(t));
  token before = p->next[-1].token;
  if (t.kind == TOKEN_END) return REFUSE(p, "it ends too soon, after '%.*s'", SHOWN(before));
  if (token_is(t, "(")) return REFUSE(p, "write * between factors");
  return REFUSE(p, "unexpected '%.*s' after '%.*s'", SHOWN(t), SHOWN(before));
}

static bool accept(parser *p, const char *symbol) {
  if (!token_is(p->next->token, symbol)) return false;
  p->next++;
  return true;
}

static cov_status apply(parser *p, token f, const size_t *x, size_t count, size_t *step) {
  bool many = token_is_among(f, "min max"), two = token_is_among(f, "atan2 pow");
  bool either = token_is_among(f, "log atan");
  if (many ? count < 2 : two ? count != 2 : count == 0 || count > (either ? 2U : 1U))
    return REFUSE(p, "%s takes %s, not %zu", f.start,
                  many     ? "2 or more arguments"
                  : two    ? "2 arguments"
                  : either ? "1 or 2 arguments"
                           : "1 argument",
                  count);
  if (token_is_among(f, "rad deg")) {
    *step = binary(p, "multiply", x[0], number(p, token_is(f, "rad") ? M_PI / 180 : 180 / M_PI));
  } else if (count == 1) {
    *step = unary(p, f.start, x[0]);
  } else if (token_is(f, "log")) {
    size_t above = unary(p, "log", x[0]);
    *step = binary(p, "divide", above, unary(p, "log", x[1]));
  } else {
    const char *name = many ? f.start : token_is(f, "pow") ? "power" : "atan2";
    *step = x[0];
    for (size_t i = 1; i < count; i++) *step = binary(p, name, *step, x[i]);
  }
  return COV_OK;
}

static cov_status expression(parser *p, int binding, size_t *step);

static cov_status call(parser *p, const char *function, size_t *step) {
  SCRATCH(scratch);
  size_t *arguments = NEW(&scratch, size_t, strlen(p->next->token.start)), count = 0;
  if (!arguments) return OUT_OF_MEMORY(p->error);
  p->next++;
  for (bool more = !token_is(p->next->token, ")"); more; more = accept(p, ","))
    TRY(expression(p, 0, &arguments[count++]));
  if (!accept(p, ")")) return unexpected(p);
  return apply(p, token_read(function, false), arguments, count, step);
}

static cov_status term(parser *p, size_t *step) {
  if (accept(p, "-")) {
    TRY(expression(p, BINDS_NEGATION, step));
    *step = unary(p, "negate", *step);
    return COV_OK;
  }
  if (accept(p, "(")) {
    TRY(expression(p, 0, step));
    return accept(p, ")") ? COV_OK : unexpected(p);
  }
  const word *w = p->next;
  if (!w->name && w->token.kind != TOKEN_NUMBER) return unexpected(p);
  p->next++;
  *step = w->step;
  return w->function ? call(p, w->function, step) : COV_OK;
}

/* Reads on while the operators bind more tightly than `binding`. */
static cov_status expression(parser *p, int binding, size_t *step) {
  static const char *const names[] = {['+'] = "add",    ['-'] = "subtract", ['*'] = "multiply",
                                      ['/'] = "divide", ['%'] = "modulo",   ['^'] = "power"};
  if (++p->depth > DEEPEST_OPERATORS) return REFUSE(p, "it nests too deep");
  TRY(term(p, step));
  while (token_binding(p->next->token) > binding) {
    token sign = p->next++->token;
    size_t right = 0;
    /* A power binds from the right. */
    TRY(expression(p, token_binding(sign) - token_is(sign, "^"), &right));
    *step = binary(p, names[(int)*sign.start], *step, right);
    if (token_is(sign, "//")) *step = unary(p, "floor", *step);
  }
  p->depth--;
  return COV_OK;
}

static cov_status read_steps(parser *p, const char *text) {
  size_t length = strlen(text), result = 0;
  if (length > COV_FORMULA_LONGEST_TEXT)
    return REFUSE(p, "it is longer than %d bytes", COV_FORMULA_LONGEST_TEXT);
  p->next = p->words = NEW(&p->memory, word, length + 1);
  p->steps = NEW(&p->memory, cov_step, COV_FORMULA_MOST_STEPS + 1);
  if (p->memory.failed) return OUT_OF_MEMORY(p->error);
  TRY(split(p, text));
  TRY(resolve(p));
  TRY(expression(p, 0, &result));
  if (p->next->token.kind != TOKEN_END) return unexpected(p);
  if (p->step_count > COV_FORMULA_MOST_STEPS)
    return REFUSE(p, "it has more than %d steps", COV_FORMULA_MOST_STEPS);
  return COV_OK;
}

cov_status formula_parse(const char *text, const formula_scope *scope, cov_formula **formula,
                         cov_error *error) {
  json_t *storable = json_string(text);
  if (!storable) return FAIL(error, COV_INVALID, "formula '?': it is not UTF-8 text");
  json_decref(storable);
  cov_error why;
  parser p = {.scope = scope, .error = &why};
  cov_status status = read_steps(&p, text);
  if (status == COV_OK)
    status = cov_formula_new(text, p.steps, p.step_count, formula, error);
  else
    error_write(error, status, "formula '%s': %s", quotation_of(text).text, why.message);
  arena_free(&p.memory);
  return status;
}
