/* Reads kernel text by precedence climbing, and evaluates it on the way. The grammar is that of
 * Lua's expressions, with only numbers, text, tables, calls and arithmetic. */
#include "formula/token.h"
#include "kernel/text/words.h"

#include <stdlib.h>
#include <string.h>

/* Room for a kernel of the greatest depth, with its options; and for one of the greatest size. */
enum { DEEPEST = 2 * COV_MOST_DEPTH, MOST_KERNELS_MADE = 5 * COV_MOST_LEAVES };

typedef struct parser {
  interpreter *in;
  const char *text;
  token next;
  size_t depth, kernels_made;
  cov_value *entries; /* of the tables and calls that are still open */
  size_t entry_count, entry_room;
} parser;

/* Out of line, since its buffer would otherwise be in every frame of the recursion. */
__attribute__((noinline)) static void quote_text(const parser *p, cov_status status) {
  cov_error *error = p->in->error;
  if (error)
    error_write(error, status, "in the kernel '%s': %s", quotation_of(p->text).text,
                error->message);
}

#define MISREAD(p, ...) (quote_text(p, REFUSE((p)->in, __VA_ARGS__)), COV_INVALID)

static token after(token t) { return token_read(t.start + t.length, true); }

static bool accept(parser *p, const char *symbol) {
  if (!token_is(p->next, symbol)) return false;
  p->next = after(p->next);
  return true;
}

static cov_status has_no_place(parser *p, token t) {
  return MISREAD(
      p, "'%.*s' has no place; write kernel names, numbers, + and *, as in se{length=2} + ou",
      (unsigned char)*t.start < ' ' ? 1 : t.length, (unsigned char)*t.start < ' ' ? "?" : t.start);
}

static cov_status unexpected(parser *p) {
  token t = p->next;
  if (t.kind == TOKEN_END) return MISREAD(p, "it ends too soon");
  if (t.kind == TOKEN_OPEN_QUOTE) return MISREAD(p, "a quote is not closed");
  if (t.kind == TOKEN_BAD_NUMBER)
    return MISREAD(p, "'%.*s' is not a number; write * between factors", SHOWN(t));
  if (t.kind == TOKEN_QUOTED) return MISREAD(p, "unexpected text in quotes");
  if (t.kind == TOKEN_SYMBOL && !token_is_among(t, "( ) { } , = + - * / // ^ **"))
    return has_no_place(p, t);
  return MISREAD(p, "unexpected '%.*s'", SHOWN(t));
}

/* The character that a backslash stands for, and moves past it; or a negative number. */
static long read_escape(const char **at) {
  static const char letters[] = "abfnrtv\\\"'\n", meanings[] = "\a\b\f\n\r\t\v\\\"'\n";
  const char *letter = strchr(letters, **at);
  if (letter) return ++*at, meanings[letter - letters];
  bool is_hex = **at == 'x';
  char digits[4] = {0};
  size_t count = strspn(*at += is_hex, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
  size_t most = is_hex ? 2 : 3;
  if (count > most) count = most;
  memcpy(digits, *at, count);
  *at += count;
  return count ? strtol(digits, NULL, is_hex ? 16 : 10) : -1;
}

static cov_status read_text(parser *p, cov_value *out) {
  char *text = NEW(&p->in->memory, char, (size_t)p->next.length);
  if (!text) return OUT_OF_MEMORY(p->in->error);
  *out = (cov_value){COV_IS_TEXT, .text = text};
  for (const char *at = p->next.start + 1; at < p->next.start + p->next.length - 1;) {
    long code = (unsigned char)*at++;
    if (code == '\\') code = read_escape(&at);
    if (code == 0) return MISREAD(p, "text cannot hold a zero byte");
    if (code < 0 || code > 255) return MISREAD(p, "a backslash in quotes must be doubled");
    *text++ = (char)code;
  }
  p->next = after(p->next);
  return COV_OK;
}

static cov_status expression(parser *p, int binding, cov_value *out);

static cov_status push(parser *p, cov_value entry) {
  if (p->entry_count == p->entry_room) {
    cov_value *more = reallocarray(p->entries, 2 * p->entry_room + 16, sizeof *more);
    if (!more) return OUT_OF_MEMORY(p->in->error);
    p->entries = more;
    p->entry_room = 2 * p->entry_room + 16;
  }
  p->entries[p->entry_count++] = entry;
  return COV_OK;
}

/* The entries up to a closing bracket: a table's, or the arguments of `call`. */
static cov_status entries(parser *p, const char *call, cov_value *out) {
  const char *close = call ? ")" : "}";
  size_t first = p->entry_count;
  *out = (cov_value){COV_IS_TABLE};
  while (!accept(p, close)) {
    const char *key = NULL;
    if (p->next.kind == TOKEN_NAME && token_is(after(p->next), "=")) {
      if (call) return MISREAD(p, "options go in braces, as in %s{%.*s=...}", call, SHOWN(p->next));
      key = arena_format(&p->in->memory, "%.*s", SHOWN(p->next));
      p->next = after(after(p->next));
    }
    cov_value entry;
    TRY(expression(p, 0, &entry));
    entry.key = key;
    if (entry.kind || !key) TRY(push(p, entry));
    out->count += !key;
    if (!accept(p, ",") && !token_is(p->next, close)) return unexpected(p);
  }
  cov_value *items = NEW(&p->in->memory, cov_value, p->entry_count - first);
  if (p->in->memory.failed) return OUT_OF_MEMORY(p->in->error);
  for (size_t i = first, unnamed = 0; i < p->entry_count; i++)
    items[p->entries[i].key ? out->count + out->named++ : unnamed++] = p->entries[i];
  out->items = items;
  p->entry_count = first;
  return COV_OK;
}

/* `mark` is how many kernels there were before the arguments were read. */
static cov_status apply(parser *p, const char *name, cov_value arguments, size_t mark,
                        cov_value *out) {
  TRY(word_call(p->in, name, arguments, out));
  if (out->kind != COV_IS_KERNEL) return COV_OK;
  interpreter_trim(p->in, mark);
  if (++p->kernels_made <= MOST_KERNELS_MADE) return COV_OK;
  return MISREAD(p, "it has more than %d kernels and operations on them", MOST_KERNELS_MADE);
}

/* What a script writes before the same names is passed over. */
static token without_prefixes(token name) {
  token prefix = name;
  prefix.length = (int)strcspn(name.start, ".");
  if (prefix.length >= name.length - 1 || !token_is_among(prefix, "gp kernels K math")) return name;
  name.start += prefix.length + 1;
  name.length -= prefix.length + 1;
  return name;
}

static cov_status named(parser *p, cov_value *out) {
  token t = without_prefixes(without_prefixes(p->next));
  if (memchr(t.start, '.', (size_t)t.length)) return has_no_place(p, token_read(".", false));
  p->next = after(p->next);
  const char *name = arena_format(&p->in->memory, "%.*s", SHOWN(t));
  if (!name) return OUT_OF_MEMORY(p->in->error);
  bool is_type = cov_library_find(p->in->library, name);
  if (!is_type && token_is_among(t, "pi true false nil")) {
    *out = token_is(t, "pi")    ? value_number(M_PI)
           : token_is(t, "nil") ? (cov_value){0}
                                : (cov_value){COV_IS_BOOLEAN, .boolean = token_is(t, "true")};
    return COV_OK;
  }
  if (!is_type && !is_word(name)) return word_unknown(p->in, name);
  size_t mark = p->in->made_count;
  cov_value options, arguments = {COV_IS_TABLE, .items = &options};
  if (accept(p, "(")) {
    TRY(entries(p, name, &arguments));
  } else if (accept(p, "{")) {
    TRY(entries(p, NULL, &options));
    arguments.count = 1;
  }
  return apply(p, name, arguments, mark, out);
}

static cov_status term(parser *p, cov_value *out) {
  token t = p->next;
  if (t.kind == TOKEN_NAME) return named(p, out);
  if (t.kind == TOKEN_QUOTED && *t.start != '`') return read_text(p, out);
  if (accept(p, "{")) return entries(p, NULL, out);
  if (accept(p, "(")) {
    TRY(expression(p, 0, out));
    return accept(p, ")") ? COV_OK : unexpected(p);
  }
  if (accept(p, "-")) {
    cov_value operand;
    TRY(expression(p, BINDS_NEGATION, &operand));
    return word_call(p->in, "-", (cov_value){COV_IS_TABLE, .items = &operand, .count = 1}, out);
  }
  if (t.kind != TOKEN_NUMBER) return unexpected(p);
  p->next = after(t);
  *out = value_number(t.number);
  return COV_OK;
}

/* Reads on while the operators bind more tightly than `binding`. */
static cov_status expression(parser *p, int binding, cov_value *out) {
  if (++p->depth > DEEPEST) return MISREAD(p, "it nests more than %d deep", DEEPEST);
  size_t mark = p->in->made_count;
  TRY(term(p, out));
  while (token_binding(p->next) > binding) {
    token sign = p->next;
    /* In Lua that would begin a comment. */
    if (strncmp(sign.start, "--", 2) == 0) sign.length = 2;
    if (token_is_among(sign, "% --")) return has_no_place(p, sign);
    char name[3] = {0};
    memcpy(name, sign.start, (size_t)sign.length);
    p->next = after(sign);
    cov_value operands[2] = {*out};
    /* A power binds from the right. */
    TRY(expression(p, token_binding(sign) - token_is(sign, "^"), &operands[1]));
    TRY(apply(p, name, (cov_value){COV_IS_TABLE, .items = operands, .count = 2}, mark, out));
  }
  p->depth--;
  return COV_OK;
}

static cov_status read_all(parser *p) {
  if (strnlen(p->text, COV_LONGEST_KERNEL_TEXT + 1) > COV_LONGEST_KERNEL_TEXT)
    return MISREAD(p, "it is longer than %d bytes", COV_LONGEST_KERNEL_TEXT);
  p->next = token_read(p->text, true);
  TRY(expression(p, 0, &p->in->result));
  if (token_is(p->next, ",")) return MISREAD(p, "it must be one expression");
  return p->next.kind == TOKEN_END ? COV_OK : unexpected(p);
}

cov_status cov_value_parse(const cov_library *library, const char *text, cov_value **value,
                           cov_error *error) {
  parser p = {.text = text ? text : ""};
  TRY(interpreter_new(library, &p.in, error));
  cov_status status = read_all(&p);
  free(p.entries);
  return interpreter_finish(p.in, status, value);
}

cov_status cov_kernel_parse(const cov_library *library, const char *text, cov_kernel **kernel,
                            cov_error *error) {
  cov_value *value;
  TRY(cov_value_parse(library, text, &value, error));
  quotation shown = quotation_of(text);
  cov_status status = value_expect((interpreter *)value, (place){"'", shown.text, "'"}, *value,
                                   COV_IS_KERNEL, false);
  if (status == COV_OK) *kernel = cov_kernel_retain(value->kernel);
  cov_value_free(value);
  return status;
}
