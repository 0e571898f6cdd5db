/* Making kernels that are warped, scaled or stretched by formulas. */
#include "formula/token.h"
#include "kernel/kernel.h"
#include "kernel/params.h"
#include "kernel/substitute.h"

#include <string.h>
#include <strings.h>

const char *kernel_word(const cov_kernel *kernel) {
  return kernel_has_terms(kernel)           ? "nonstationary"
         : kernel->kind == COV_KERNEL_WARP  ? "warp"
         : kernel->kind == COV_KERNEL_SCALE ? "scale"
                                            : "stretch";
}

static cov_status take_list(cov_kernel *kernel, const char *word, cov_arg *arg, cov_error *error) {
  size_t most =
      kernel->kind == COV_KERNEL_WARP || strcmp(arg->name, TERMS_ARG) == 0 ? COV_MOST_INPUTS : 1;
  if (!arg->list || arg->count == 0 || arg->count > most)
    return FAIL(error, COV_INVALID, "%s takes %s, not %zu", word,
                most == 1 ? "one formula" : "a list of formulas", arg->count);
  cov_param *list = arena_copy(&kernel->memory, arg->list, arg->count, sizeof *list);
  if (!list) return OUT_OF_MEMORY(error);
  arg->list = list;
  for (size_t i = 0; i < arg->count; i++) {
    if (!list[i].formula) return FAIL(error, COV_INVALID, "%s needs a formula", word);
    TRY(param_check(word, &list[i], &source_def, error));
    list[i] = param_copy(list[i], &kernel->memory);
  }
  return COV_OK;
}

cov_status kernel_take_formulas(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error) {
  size_t count = spec ? spec->arg_count : 0;
  const char *name = count && spec->args[0].name ? spec->args[0].name : "";
  bool has_terms = strcmp(name, TERMS_ARG) == 0 && kernel->kind != COV_KERNEL_WARP;
  if (has_terms ? count > 2 : count != 1 || strcmp(name, FORMULAS_ARG) != 0)
    return FAIL(error, COV_INVALID, "%s needs a function or a formula", kernel_word(kernel));
  cov_arg *args = arena_copy(&kernel->memory, spec->args, count, sizeof *args);
  if (!args) return OUT_OF_MEMORY(error);
  args[0] =
      (cov_arg){has_terms ? TERMS_ARG : FORMULAS_ARG, .list = args[0].list, .count = args[0].count};
  if (count == 2) {
    double knots = args[1].param.value;
    args[1] = (cov_arg){KNOTS_ARG, COV_VALUE(knots)};
    if (!(knots >= 2 && knots <= COV_MOST_KNOTS && knots == floor(knots)))
      return FAIL(error, COV_INVALID, "nonstationary: knots must be a whole number from 2 to %d",
                  COV_MOST_KNOTS);
  }
  kernel->spec = (cov_kernel_spec){args, count, .name = arena_string(&kernel->memory, spec->name)};
  TRY(take_list(kernel, kernel_word(kernel), &args[0], error));
  return kernel->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status wrap(cov_kernel_kind kind, const cov_kernel *k, const cov_kernel_spec *spec,
                       cov_kernel **kernel, cov_error *error) {
  cov_kernel shape = {.kind = kind, .part_count = 1}, *part = (cov_kernel *)k;
  if (!kernel_is_map(&shape))
    return FAIL(error, COV_INVALID, "only a warp, a scale or a stretch takes formulas");
  return kernel_rebuild(&shape, &part, spec, kernel, error);
}

cov_status cov_kernel_map(cov_kernel_kind kind, const cov_kernel *k, const cov_param *formulas,
                          size_t count, cov_kernel **kernel, cov_error *error) {
  cov_arg arg = {FORMULAS_ARG, .list = formulas, .count = count};
  return wrap(kind, k, &(cov_kernel_spec){&arg, 1}, kernel, error);
}

cov_status cov_kernel_nonstationary(cov_kernel_kind kind, const cov_kernel *k,
                                    cov_nonstationary how, cov_kernel **kernel, cov_error *error) {
  SCRATCH(scratch);
  cov_param *terms = NEW(&scratch, cov_param, how.term_count);
  if (!terms) return OUT_OF_MEMORY(error);
  for (size_t i = 0; how.terms && i < how.term_count; i++) terms[i].formula = how.terms[i];
  cov_arg args[] = {{TERMS_ARG, .list = terms, .count = how.term_count},
                    {KNOTS_ARG, COV_VALUE((double)how.knots)}};
  return wrap(kind, k, &(cov_kernel_spec){args, how.knots ? 2 : 1, .name = how.name}, kernel,
              error);
}

static bool mentions(const cov_param *formula, const char *name) {
  size_t length = strlen(name);
  for (token t = token_read(formula->formula, false); t.kind != TOKEN_END;) {
    token next = token_read(t.start + t.length, false);
    size_t quotes = t.kind == TOKEN_QUOTED;
    if ((quotes || t.kind == TOKEN_NAME) && !token_is(next, "(") &&
        (size_t)t.length == length + 2 * quotes && !strncasecmp(t.start + quotes, name, length)) {
      size_t k = 0;
      while (k < formula->source_count && strcasecmp(formula->sources[k].name, name) != 0) k++;
      return k == formula->source_count;
    }
    t = next;
  }
  return false;
}

bool cov_kernel_mentions(const cov_kernel *kernel, const char *name) {
  const cov_arg *given = kernel_is_map(kernel) && kernel->spec.arg_count ? kernel->spec.args : NULL;
  for (size_t i = 0; given && i < given->count; i++)
    if (mentions(&given->list[i], name)) return true;
  for (size_t i = 0; kernel->kind != COV_KERNEL_WARP && i < kernel->part_count; i++)
    if (cov_kernel_mentions(kernel->parts[i], name)) return true;
  return false;
}
