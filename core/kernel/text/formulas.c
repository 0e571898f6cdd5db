/* The words and operators that make formulas of parameters. */
#include "kernel/params.h"
#include "kernel/substitute.h"
#include "kernel/text/words.h"

#include <string.h>

/* An entry of the table of a formula's parameters. One without a name takes its key for that. */
static cov_status read_meaning(interpreter *in, const char *call, cov_value entry, bool has_key,
                               cov_arg *meaning) {
  if (entry.kind == COV_IS_PRIOR) entry.kind = COV_IS_PARAM;
  TRY(value_to_arg(in, call, has_key ? entry.key : "params", entry, meaning));
  cov_param *param = &meaning->param;
  if (meaning->list) return REFUSE(in, "%s: each parameter is one number, not a list", call);
  if (!has_key) meaning->name = param->name;
  if (!meaning->name || !*meaning->name)
    return REFUSE(in, "%s: each parameter needs a name, as in {a = 1}", call);
  if (!param->formula && !param->name) param->name = meaning->name;
  return COV_OK;
}

cov_status value_to_formula(interpreter *in, const char *call, cov_value v, cov_value given,
                            cov_param *formula) {
  if (v.kind == COV_IS_PARAM)
    return param_substitute("p", &(cov_arg){"p", *v.param}, 1, &in->memory, formula, in->error);
  TRY(value_expect(in, (place){call, ": the formula"}, v, COV_IS_TEXT, false));
  TRY(value_expect(in, (place){call, ": the parameters"}, given, COV_IS_TABLE, true));
  size_t count = given.kind ? given.count + given.named : 0;
  cov_arg *meanings = NEW(&in->memory, cov_arg, count);
  if (!meanings) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < count; i++)
    TRY(read_meaning(in, call, given.items[i], i >= given.count, &meanings[i]));
  TRY(param_substitute(v.text, meanings, count, &in->memory, formula, in->error));
  /* What else was said of a name, in a second entry, counts too. */
  cov_param *sources = NEW(&in->memory, cov_param, formula->source_count + count);
  if (!sources) return OUT_OF_MEMORY(in->error);
  formula->sources = memcpy(sources, formula->sources, formula->source_count * sizeof *sources);
  for (size_t i = 0; i < count; i++) {
    size_t first = 0;
    while (strcmp(meanings[first].name, meanings[i].name) != 0) first++;
    if (first < i && meanings[i].param.name && param_source(formula, meanings[i].param.name))
      sources[formula->source_count++] = meanings[i].param;
  }
  return COV_OK;
}

cov_status word_formula(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  cov_param formula;
  TRY(value_to_formula(in, name, value_item(arguments, 0), value_item(arguments, 1), &formula));
  return value_give_param(in, COV_IS_PARAM, formula, out);
}

cov_status operate_on_params(interpreter *in, const char *sign, cov_value operands,
                             cov_value *out) {
  cov_arg meanings[] = {{"a"}, {"b"}};
  for (size_t i = 0; i < 2 && i < operands.count; i++) {
    cov_value v = operands.items[i];
    if (v.kind != COV_IS_PARAM && v.kind != COV_IS_NUMBER)
      return REFUSE(in, "%s works on numbers, parameters and kernels, not on %s", sign,
                    value_shown(in, v));
    meanings[i].param = v.kind == COV_IS_PARAM ? *v.param : (cov_param)COV_FIXED(v.number);
  }
  const char *text = operands.count == 1 ? arena_format(&in->memory, "%sa", sign)
                     : *sign == '^'      ? "a^b"
                                         : arena_format(&in->memory, "a %s b", sign);
  if (!text) return OUT_OF_MEMORY(in->error);
  cov_param formula;
  TRY(param_substitute(text, meanings, 2, &in->memory, &formula, in->error));
  return value_give_param(in, COV_IS_PARAM, formula, out);
}
