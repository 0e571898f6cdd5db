/* The kernels of a rotating star, which are compositions of others. */
#include "kernel/kernel.h"
#include "kernel/params.h"
#include "kernel/substitute.h"
#include "kernel/text/words.h"

#include <string.h>

enum { MOST_OPTIONS = 5 };

typedef struct composition {
  interpreter *in;
  const char *label;
  cov_value dims;
  cov_arg options[MOST_OPTIONS]; /* each is named LABEL.OPTION, unless the user has named it */
  size_t count;
} composition;

/* The keys end with "dims" and "name". */
static cov_status read_options(composition *c, const char *word, cov_value given,
                               const char *const *keys, size_t count) {
  interpreter *in = c->in;
  cov_value name;
  TRY(value_check_options(in, word, given, keys, count, 0));
  TRY(value_option(in, word, given, "name", COV_IS_TEXT, &name));
  c->label = name.kind ? name.text : word;
  c->dims = value_field(given, "dims");
  for (; c->count < count - 2; c->count++) {
    const char *key = keys[c->count];
    cov_arg *option = &c->options[c->count];
    *option = (cov_arg){key};
    if (value_field(given, key).kind)
      TRY(value_to_arg(in, word, key, value_field(given, key), option));
    if (option->list) return REFUSE(in, "%s.%s is one number, not a list", word, key);
    if (option->param.formula) continue;
    const char *own = arena_format(&in->memory, "%s.%s", c->label, key);
    if (!own) return OUT_OF_MEMORY(in->error);
    TRY(param_check(own, &option->param, &variance_def, in->error));
    if (!option->param.name) option->param.name = own;
  }
  return COV_OK;
}

static cov_status make_part(const composition *c, const char *type, const cov_arg *args,
                            size_t count, cov_value *out) {
  cov_value fields[MOST_OPTIONS] = {c->dims};
  fields[0].key = "dims";
  for (size_t i = 0; i < count; i++)
    fields[1 + i] = (cov_value){COV_IS_PARAM, args[i].name, .param = &args[i].param};
  cov_value options = {COV_IS_TABLE, .items = fields, .named = 1 + count};
  return word_type(c->in, type, (cov_value){COV_IS_TABLE, .items = &options, .count = 1}, out);
}

static cov_status join(const composition *c, const char *word, const char *sign,
                       const cov_value parts[2], cov_value *out) {
  TRY(word_call(c->in, sign, (cov_value){COV_IS_TABLE, .items = parts, .count = 2}, out));
  if (strcmp(c->label, word) == 0) kernel_mark_unnamed(out->kernel, word);
  return COV_OK;
}

/* Two oscillators that ring at the period and at half of it, with the parameters of celerite2's
 * RotationTerm (Foreman-Mackey, 2018). Damping slows an oscillator, so each is set faster. */
cov_status word_rotation(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  static const char *const keys[] = {"sigma", "period", "Q0", "dQ", "f", "dims", "name"};
  enum { Q0 = 2, DQ, F };
  static const char *const formulas[2][3] = {
      {"sigma^2 / (1 + f)", "period * sqrt(1 - 1 / (1 + 2 * (Q0 + dQ))^2)", "0.5 + Q0 + dQ"},
      {"sigma^2 * f / (1 + f)", "period / 2 * sqrt(1 - 1 / (1 + 2 * Q0)^2)", "0.5 + Q0"}};
  composition c = {in};
  TRY(read_options(&c, name, value_item(arguments, 0), keys, sizeof keys / sizeof *keys));
  for (size_t k = Q0; k <= F; k++) c.options[k].param.has_min |= !c.options[k].param.formula;
  /* A harmonic that could be the stronger would make twice the period fit as well. */
  cov_param *f = &c.options[F].param;
  if (!f->has_max && !f->formula && !f->fixed && !f->prior.kind && f->value <= 1 && f->min < 1)
    f->has_max = true, f->max = 1;
  cov_value parts[2];
  for (size_t i = 0; i < 2; i++) {
    cov_arg args[] = {{"variance"}, {"period"}, {"quality"}};
    for (size_t k = 0; k < 3; k++)
      TRY(param_substitute(formulas[i][k], c.options, c.count, &in->memory, &args[k].param,
                           in->error));
    TRY(make_part(&c, "sho", args, 3, &parts[i]));
  }
  return join(&c, name, "+", parts, out);
}

/* A pattern that repeats while it slowly changes (Haywood et al., 2014). */
cov_status word_quasiperiodic(interpreter *in, const char *name, cov_value arguments,
                              cov_value *out) {
  static const char *const keys[] = {"variance", "length", "period", "smoothness", "dims", "name"};
  composition c = {in};
  TRY(read_options(&c, name, value_item(arguments, 0), keys, sizeof keys / sizeof *keys));
  c.options[3].name = "length";
  cov_value parts[2];
  TRY(make_part(&c, "se", c.options, 2, &parts[0]));
  TRY(make_part(&c, "periodic", c.options + 2, 2, &parts[1]));
  return join(&c, name, "*", parts, out);
}
