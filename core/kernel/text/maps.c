/* The words warp, scale, stretch and nonstationary. */
#include "kernel/text/words.h"

#include <string.h>

static size_t length_of(cov_value v) { return v.kind == COV_IS_TABLE ? v.count : 1; }

static cov_value entry_of(cov_value v, size_t i) {
  return v.kind == COV_IS_TABLE ? value_item(v, i) : v;
}

cov_status word_map(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  cov_value k = value_item(arguments, 0), f = value_item(arguments, 1);
  cov_kernel_kind kind = strcmp(name, "warp") == 0    ? COV_KERNEL_WARP
                         : strcmp(name, "scale") == 0 ? COV_KERNEL_SCALE
                                                      : COV_KERNEL_STRETCH;
  TRY(value_expect(in, (place){name, ": the first argument"}, k, COV_IS_KERNEL, false));
  cov_kernel *made;
  if (f.kind == COV_IS_FUNCTION && kind != COV_KERNEL_STRETCH) {
    TRY(value_check_count(in, name, arguments, 2));
    TRY((kind == COV_KERNEL_WARP ? cov_kernel_warp : cov_kernel_scale)(k.kernel, *f.function, &made,
                                                                       in->error));
    return interpreter_keep(in, made, out);
  }
  if (f.kind != COV_IS_TEXT && f.kind != COV_IS_PARAM && f.kind != COV_IS_TABLE)
    return REFUSE(in, "%s: the second argument must be %s formula, not %s", name,
                  kind == COV_KERNEL_STRETCH ? "a" : "a function or a", value_shown(in, f));
  if (f.kind == COV_IS_TABLE && f.named)
    return REFUSE(in, "%s: the parameters follow the formulas, in a table of their own", name);
  cov_param *formulas = NEW(&in->memory, cov_param, length_of(f));
  if (!formulas) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < length_of(f); i++)
    TRY(value_to_formula(in, name, entry_of(f, i), value_item(arguments, 2), &formulas[i]));
  TRY(cov_kernel_map(kind, k.kernel, formulas, length_of(f), &made, in->error));
  return interpreter_keep(in, made, out);
}

static cov_status vary(interpreter *in, cov_kernel_kind kind, cov_value terms,
                       cov_nonstationary how, cov_value *k) {
  if (!terms.kind) return COV_OK;
  how.term_count = length_of(terms);
  const char **texts = NEW(&in->memory, const char *, how.term_count);
  if (!texts) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < how.term_count; i++) {
    TRY(value_expect(in, (place){"nonstationary: a term"}, entry_of(terms, i), COV_IS_TEXT, false));
    texts[i] = entry_of(terms, i).text;
  }
  how.terms = texts;
  cov_kernel *made;
  TRY(cov_kernel_nonstationary(kind, k->kernel, how, &made, in->error));
  return interpreter_keep(in, made, k);
}

cov_status word_nonstationary(interpreter *in, const char *name, cov_value arguments,
                              cov_value *out) {
  static const char *const keys[] = {"knots", "length", "name", "variance"};
  cov_value given = value_item(arguments, 1), knots, label;
  *out = value_item(arguments, 0);
  TRY(value_expect(in, (place){name, ": the first argument"}, *out, COV_IS_KERNEL, false));
  TRY(value_check_options(in, name, given, keys, sizeof keys / sizeof *keys, 0));
  TRY(value_option(in, name, given, "knots", COV_IS_NUMBER, &knots));
  TRY(value_option(in, name, given, "name", COV_IS_TEXT, &label));
  cov_nonstationary how = {.name = label.kind ? label.text : NULL};
  /* A number that is no count of knots becomes one that is refused. */
  if (knots.kind)
    how.knots =
        knots.number >= 1 && knots.number <= COV_MOST_KNOTS && knots.number == floor(knots.number)
            ? (size_t)knots.number
            : 1;
  cov_value length = value_field(given, "length"), variance = value_field(given, "variance");
  if (!length.kind && !variance.kind)
    length = variance = (cov_value){COV_IS_TEXT, .text = "smooth"};
  TRY(vary(in, COV_KERNEL_STRETCH, length, how, out));
  return vary(in, COV_KERNEL_SCALE, variance, how, out);
}
