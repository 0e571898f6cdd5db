#include "kernel/substitute.h"

#include "base/number.h"
#include "formula/token.h"
#include "kernel/params.h"

#include <covary/formula.h>
#include <string.h>

static token after(token t) { return token_read(t.start + t.length, false); }

/* A name takes in an index that follows it, as in a[1]. */
static token with_index(token t) {
  if (t.kind == TOKEN_NAME && token_is(after(t), "["))
    t.length = (int)(after(after(after(t))).start + 1 - t.start);
  return t;
}

const char *name_in_formula(const char *name, arena *memory) {
  token t = token_read(name, false);
  if (t.kind == TOKEN_NAME && token_is(t, name) && !token_is_among(t, "pi math.pi")) return name;
  for (const char *quote = "`'\""; *quote; quote++)
    if (!strchr(name, *quote)) return arena_format(memory, "%c%s%c", *quote, name, *quote);
  return NULL;
}

cov_status formula_list_variables(const char *text, arena *memory, const char ***names,
                                  size_t *count, cov_error *error) {
  cov_formula *formula;
  TRY(cov_formula_parse(text, NULL, 0, NULL, &formula, error));
  for (*count = 0; cov_formula_variable(formula, *count);) ++*count;
  *names = NEW(memory, const char *, *count);
  for (size_t i = 0; *names && i < *count; i++)
    (*names)[i] = arena_string(memory, cov_formula_variable(formula, i));
  cov_formula_free(formula);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

const cov_param *param_source(const cov_param *derived, const char *name) {
  for (size_t i = 0; i < derived->source_count; i++)
    if (strcmp(derived->sources[i].name, name) == 0) return &derived->sources[i];
  return NULL;
}

/* How tightly the loosest operator outside all brackets binds. */
static int loosest_binding(const char *text) {
  int loosest = BINDS_POWER + 1, depth = 0;
  for (token t = token_read(text, false); t.kind != TOKEN_END; t = after(t)) {
    depth += token_is(t, "(") - token_is(t, ")");
    if (depth == 0 && token_binding(t) && token_binding(t) < loosest) loosest = token_binding(t);
  }
  return loosest;
}

/* `left` and `right` say how tightly the operators on either side of the text bind. */
static bool needs_brackets(const char *text, int left, int right) {
  int own = loosest_binding(text);
  return own <= left || own < right || (own == right && own == BINDS_POWER);
}

static bool say_the_same(const cov_param *a, const cov_param *b) {
  return strcmp(a->name, b->name) == 0 && a->has_value == b->has_value && a->value == b->value &&
         a->has_min == b->has_min && a->min == b->min && a->has_max == b->has_max &&
         a->max == b->max && a->fixed == b->fixed && a->prior.kind == b->prior.kind &&
         a->prior.a == b->prior.a && a->prior.b == b->prior.b;
}

typedef struct rewriting {
  arena *memory;
  char *text;
  size_t length;
  cov_param *sources;
  size_t source_count;
  cov_error *error;
} rewriting;

static cov_status append(rewriting *r, const char *text, size_t length) {
  if (r->length + length > COV_FORMULA_LONGEST_TEXT)
    return FAIL(r->error, COV_INVALID, "a formula of parameters can have at most %d bytes",
                COV_FORMULA_LONGEST_TEXT);
  memcpy(r->text + r->length, text, length);
  r->length += length;
  return COV_OK;
}

/* Two mentions of one name that differ are both kept, and are tied when they meet a model. */
static void add_source(rewriting *r, const cov_param *source) {
  for (size_t i = 0; i < r->source_count; i++)
    if (say_the_same(&r->sources[i], source)) return;
  r->sources[r->source_count++] = *source;
}

static cov_status put_meaning(rewriting *r, const cov_param *meaning, int left, int right) {
  const char *text = meaning->formula;
  for (size_t i = 0; text && i < meaning->source_count; i++) add_source(r, &meaning->sources[i]);
  if (!text && meaning->name) {
    add_source(r, meaning);
    text = name_in_formula(meaning->name, r->memory);
    if (!text)
      return FAIL(r->error, COV_INVALID, "a name in a formula cannot hold all three quotes");
  } else if (!text) {
    if (!meaning->fixed || !meaning->has_value)
      return FAIL(r->error, COV_INVALID,
                  "a parameter in a formula needs a name, as in param{4, name = \"P\"}");
    if (!isfinite(meaning->value))
      return FAIL(r->error, COV_INVALID, "a number in a formula must be finite");
    text = arena_string(r->memory, number_exact(meaning->value).text);
    if (!text) return OUT_OF_MEMORY(r->error);
  }
  size_t brackets = needs_brackets(text, left, right);
  TRY(append(r, "(", brackets));
  TRY(append(r, text, strlen(text)));
  return append(r, ")", brackets);
}

static const cov_param *meaning_of(token t, const cov_arg *meanings, size_t count) {
  if (t.kind == TOKEN_QUOTED)
    t.start++, t.length -= 2;
  else if (t.kind != TOKEN_NAME || token_is(after(t), "("))
    return NULL;
  for (size_t i = 0; i < count; i++)
    if (token_is(t, meanings[i].name)) return &meanings[i].param;
  return NULL;
}

static cov_status check_formula(const char *text, cov_error *error) {
  cov_formula *formula;
  TRY(cov_formula_parse(text, NULL, 0, NULL, &formula, error));
  cov_formula_free(formula);
  return COV_OK;
}

cov_status param_substitute(const char *text, const cov_arg *meanings, size_t count, arena *memory,
                            cov_param *out, cov_error *error) {
  TRY(check_formula(text, error));
  size_t room = count;
  for (size_t i = 0; i < count; i++) room += meanings[i].param.source_count;
  SCRATCH(scratch);
  rewriting r = {memory, NEW(&scratch, char, COV_FORMULA_LONGEST_TEXT + 1),
                 0,      NEW(memory, cov_param, room),
                 0,      error};
  if (!r.text || !r.sources) return OUT_OF_MEMORY(error);
  int left = 0;
  bool wants_operand = true;
  for (token t; (t = with_index(token_read(text, false))).kind != TOKEN_END;) {
    const cov_param *meaning = meaning_of(t, meanings, count);
    TRY(append(&r, text, (size_t)(t.start - text) + (meaning ? 0 : (size_t)t.length)));
    if (meaning) TRY(put_meaning(&r, meaning, left, token_binding(after(t))));
    /* A negation may stand in an exponent, so it counts as binding like a power. */
    left = wants_operand && token_is(t, "-") ? BINDS_POWER : token_binding(t);
    wants_operand = t.kind == TOKEN_SYMBOL && !token_is(t, ")");
    text = t.start + t.length;
  }
  *out = (cov_param){.formula = arena_string(memory, r.text),
                     .sources = r.sources,
                     .source_count = r.source_count};
  return memory->failed ? OUT_OF_MEMORY(error) : check_formula(out->formula, error);
}
