/* The list of words, and the operators. */
#include "kernel/text/words.h"

#include <covary/spelling.h>
#include <string.h>

typedef struct word {
  const char *name;
  word_function *call;
  size_t most_arguments;
  bool gives_way; /* to a user's type of its name */
} word;

static const word words[] = {{"changepoint", word_changepoint, 3},
                             {"scale", word_map, 3},
                             {"spectral_mixture", word_spectral_mixture, 1},
                             {"warp", word_map, 3},
                             {"fixed", word_fixed, 1},
                             {"gamma", word_prior, 2},
                             {"half_cauchy", word_prior, 1},
                             {"lognormal", word_prior, 2},
                             {"loguniform", word_prior, 2},
                             {"normal", word_prior, 2},
                             {"param", word_param, 1},
                             {"uniform", word_prior, 2},
                             {"formula", word_formula, 2, true},
                             {"group", word_group, COV_MOST_INPUTS, true},
                             {"nonstationary", word_nonstationary, 2, true},
                             {"stretch", word_map, 3, true},
                             {"quasiperiodic", word_quasiperiodic, 1, true},
                             {"rotation", word_rotation, 1, true}};
enum { WORDS = sizeof words / sizeof *words };

const char *cov_kernel_word(size_t index) { return index < WORDS ? words[index].name : NULL; }

static const word *find_word(const char *name) {
  for (size_t i = 0; i < WORDS; i++)
    if (strcmp(words[i].name, name) == 0) return &words[i];
  return NULL;
}

bool is_word(const char *name) { return find_word(name); }

bool is_reserved_word(const char *name) { return is_word(name) && !find_word(name)->gives_way; }

cov_status word_unknown(interpreter *in, const char *name) {
  size_t types = 0;
  while (cov_library_at(in->library, types)) types++;
  const char **known = NEW(&in->memory, const char *, types + WORDS);
  if (!known) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < types + WORDS; i++)
    known[i] =
        i < types ? cov_type_def(cov_library_at(in->library, i))->name : words[i - types].name;
  return REFUSE(in, "unknown kernel '%.100s'; %s", name,
                cov_spelling_hint(name, known, types + WORDS).text);
}

static cov_status times_constant(interpreter *in, cov_param factor, const cov_kernel *k,
                                 cov_value *out) {
  cov_kernel *made;
  cov_arg variance = {"variance", factor};
  TRY(cov_kernel_new(cov_library_find(in->library, "constant"), &(cov_kernel_spec){&variance, 1},
                     &made, in->error));
  TRY(interpreter_keep(in, made, out));
  TRY(cov_kernel_product(k, out->kernel, &made, in->error));
  return interpreter_keep(in, made, out);
}

/* A number scales the kernel's own variances. Tied ones and those with priors keep their meaning,
 * so there it becomes a fixed factor. */
static cov_status times(interpreter *in, cov_value factor, const cov_kernel *k, cov_value *out) {
  if (!(factor.number >= 0 && isfinite(factor.number)))
    return REFUSE(in, "a kernel can be multiplied only by a positive number, not %s",
                  value_shown(in, factor));
  cov_kernel *made;
  if (cov_kernel_times(factor.number, k, &made, NULL) != COV_OK)
    return times_constant(in, (cov_param)COV_FIXED(factor.number), k, out);
  return interpreter_keep(in, made, out);
}

static cov_status combine(interpreter *in, char sign, cov_value a, cov_value b, cov_value *out) {
  if (sign == '-')
    return REFUSE(in, "kernels cannot be subtracted or negated: the result would be no covariance");
  if (sign == '^') return REFUSE(in, "a kernel has no powers; write k * k for k^2");
  if (sign != '+' && sign != '*')
    return REFUSE(in, "kernels cannot be divided; write 0.5 * k for k/2");
  if (a.kind == COV_IS_NUMBER || b.kind == COV_IS_NUMBER) {
    if (sign == '+')
      return REFUSE(in,
                    "a number cannot be added to a kernel; use constant{variance = ...} or a mean");
    return a.kind == COV_IS_NUMBER ? times(in, a, b.kernel, out) : times(in, b, a.kernel, out);
  }
  if (sign == '*' && a.kind == COV_IS_PARAM) return times_constant(in, *a.param, b.kernel, out);
  if (sign == '*' && b.kind == COV_IS_PARAM) return times_constant(in, *b.param, a.kernel, out);
  place at = {sign == '+' ? "a term of a sum" : "a factor of a product"};
  TRY(value_expect(in, at, a.kind == COV_IS_KERNEL ? b : a, COV_IS_KERNEL, false));
  cov_kernel *made;
  TRY((sign == '+' ? cov_kernel_sum : cov_kernel_product)(a.kernel, b.kernel, &made, in->error));
  return interpreter_keep(in, made, out);
}

/* With one argument, "-" negates. */
static cov_status operate(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  bool negates = *name == '-' && arguments.count == 1;
  cov_value a = negates ? value_number(-0.0) : value_item(arguments, 0);
  cov_value b = value_item(arguments, negates ? 0 : 1);
  if (a.kind == COV_IS_KERNEL || b.kind == COV_IS_KERNEL) return combine(in, *name, a, b, out);
  if (a.kind == COV_IS_PARAM || b.kind == COV_IS_PARAM)
    return operate_on_params(in, name, arguments, out);
  if (a.kind != COV_IS_NUMBER || b.kind != COV_IS_NUMBER)
    return REFUSE(in, "%s works on numbers and kernels, not on %s", name,
                  value_shown(in, a.kind == COV_IS_NUMBER ? b : a));
  double x = a.number, y = b.number;
  switch (*name) {
  case '+': *out = value_number(x + y); break;
  case '-': *out = value_number(x - y); break;
  case '*': *out = value_number(x * y); break;
  case '^': *out = value_number(pow(x, y)); break;
  default: *out = value_number(name[1] ? floor(x / y) : x / y);
  }
  return COV_OK;
}

cov_status word_call(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  if (*name && strchr("+-*/^", *name)) return operate(in, name, arguments, out);
  const word *found = find_word(name);
  if (!found || (found->gives_way && cov_library_find(in->library, name)))
    return word_type(in, name, arguments, out);
  TRY(value_check_count(in, name, arguments, found->most_arguments));
  return found->call(in, found->name, arguments, out);
}

cov_status cov_value_call(const cov_library *library, const char *name, const cov_value *arguments,
                          size_t count, cov_value **value, cov_error *error) {
  interpreter *in;
  TRY(interpreter_new(library, &in, error));
  cov_value list = {COV_IS_TABLE, .items = arguments, .count = count};
  return interpreter_finish(in, word_call(in, name, list, &in->result), value);
}
