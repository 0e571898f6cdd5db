/* The words that make priors and parameters. */
#include "kernel/prior.h"
#include "kernel/text/words.h"

#include <string.h>

cov_status value_give_param(interpreter *in, cov_value_kind kind, cov_param param, cov_value *out) {
  *out = (cov_value){kind, .param = arena_copy(&in->memory, &param, 1, sizeof param)};
  return out->param ? COV_OK : OUT_OF_MEMORY(in->error);
}

cov_status word_prior(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  cov_prior_kind kind = COV_NORMAL;
  while (strcmp(cov_prior_name(kind), name) != 0) kind++;
  const char *keys[] = {cov_prior_argument(kind, 0), cov_prior_argument(kind, 1)};
  size_t count = (size_t)prior_arity(kind);
  cov_value given = value_item(arguments, 0).kind == COV_IS_TABLE ? arguments.items[0] : arguments;
  TRY(value_check_count(in, name, arguments, given.items == arguments.items ? count : 1));
  TRY(value_check_options(in, name, given, keys, count, count));
  double numbers[2] = {0};
  for (size_t i = 0; i < count; i++) {
    cov_value v = value_item(given, i).kind ? value_item(given, i) : value_field(given, keys[i]);
    TRY(value_expect(in, (place){name, ": ", keys[i]}, v, COV_IS_NUMBER, false));
    numbers[i] = v.number;
  }
  return value_give_param(in, COV_IS_PRIOR, (cov_param){.prior = {kind, numbers[0], numbers[1]}},
                          out);
}

/* With a list for its value, a list of parameters that share the rest. */
static cov_status make(interpreter *in, cov_param param, cov_value v, bool may_be_list,
                       cov_value *out) {
  if (!value_is_list(v) || !may_be_list) {
    TRY(value_expect(in, (place){"a parameter's value"}, v, COV_IS_NUMBER, true));
    param.has_value = v.kind;
    param.value = v.kind ? v.number : 0;
    return value_give_param(in, COV_IS_PARAM, param, out);
  }
  if (v.count == 0) return REFUSE(in, "a parameter's value must be a number, or a list of them");
  cov_value *items = NEW(&in->memory, cov_value, v.count);
  if (!items) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < v.count; i++) {
    cov_value item = value_item(v, i);
    cov_param own = value_is_list(item) ? (cov_param){.fixed = true} : param;
    if (own.name) own.name = arena_format(&in->memory, "%s[%zu]", own.name, i + 1);
    TRY(make(in, own, item, param.fixed, &items[i]));
  }
  *out = (cov_value){COV_IS_TABLE, .items = items, .count = v.count};
  return COV_OK;
}

cov_status word_param(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  static const char *const keys[] = {"fixed", "max", "min", "name", "prior", "value"};
  cov_value given = value_item(arguments, 0), fixed, max, min, label;
  TRY(value_expect(in, (place){"param: the argument"}, given, COV_IS_TABLE, false));
  TRY(value_check_options(in, name, given, keys, sizeof keys / sizeof *keys, 1));
  TRY(value_option(in, name, given, "fixed", COV_IS_BOOLEAN, &fixed));
  TRY(value_option(in, name, given, "max", COV_IS_NUMBER, &max));
  TRY(value_option(in, name, given, "min", COV_IS_NUMBER, &min));
  TRY(value_option(in, name, given, "name", COV_IS_TEXT, &label));
  cov_value prior = value_field(given, "prior"), v = value_field(given, "value");
  if (prior.kind && prior.kind != COV_IS_PRIOR)
    return REFUSE(in, "param: the prior must be one such as lognormal(0, 1); there are gamma, "
                      "half_cauchy, lognormal, loguniform, normal, uniform");
  if (v.kind && value_item(given, 0).kind) return REFUSE(in, "param: the value is given twice");
  cov_param param = {.has_min = min.kind && min.number != -INFINITY,
                     .has_max = max.kind && max.number != INFINITY,
                     .fixed = fixed.kind && fixed.boolean,
                     .name = label.kind ? label.text : NULL};
  if (param.has_min) param.min = min.number;
  if (param.has_max) param.max = max.number;
  if (prior.kind) param.prior = prior.param->prior;
  return make(in, param, v.kind ? v : value_item(given, 0), true, out);
}

cov_status word_fixed(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  cov_value v = value_item(arguments, 0);
  if (!value_is_list(v))
    TRY(value_expect(in, (place){name, ": the value"}, v, COV_IS_NUMBER, false));
  return make(in, (cov_param){.fixed = true}, v, true, out);
}

/* `index` is its position in a list, from 1, or 0. */
static cov_status to_param(interpreter *in, place at, size_t index, cov_value v, cov_param *param) {
  if (v.kind == COV_IS_PARAM || v.kind == COV_IS_NUMBER) {
    *param = v.kind == COV_IS_PARAM ? *v.param : (cov_param)COV_VALUE(v.number);
    return COV_OK;
  }
  if (index) at.option = arena_format(&in->memory, "%s[%zu]", at.option, index);
  if (v.kind == COV_IS_PRIOR)
    return REFUSE(in, "%s%s%s: put a prior inside param, as in param{prior = %s(...)}", PLACE(at),
                  cov_prior_name(v.param->prior.kind));
  return REFUSE(in, "%s%s%s must be a number, fixed(...) or param{...}, not %s", PLACE(at),
                value_shown(in, v));
}

cov_status cov_value_param(cov_value value, const char *what, cov_param *param, cov_error *error) {
  interpreter in = {.error = error};
  cov_status status = to_param(&in, (place){what}, 0, value, param);
  arena_free(&in.memory);
  return status;
}

cov_status value_to_arg(interpreter *in, const char *call, const char *key, cov_value v,
                        cov_arg *arg) {
  place at = {call, ".", key};
  *arg = (cov_arg){key};
  if (!value_is_list(v)) return to_param(in, at, 0, v, &arg->param);
  if (v.kind == COV_IS_TABLE && v.named)
    return REFUSE(in, "%s.%s: for bounds or a prior, write param{...}", call, key);
  cov_param *list = NEW(&in->memory, cov_param, v.count);
  if (!list) return OUT_OF_MEMORY(in->error);
  for (size_t i = 0; i < v.count; i++) TRY(to_param(in, at, i + 1, value_item(v, i), &list[i]));
  *arg = (cov_arg){key, .list = list, .count = v.count};
  return COV_OK;
}
