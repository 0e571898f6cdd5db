/* The word `group`: a random intercept for each group, and perhaps slopes. It stands for `white` on
 * the inputs that make the groups, labelled with their names, and times a line if it has slopes. */
#include "kernel/text/words.h"

enum { MOST_CORRELATED_SLOPES = 3 };

static cov_value with_key(const char *key, cov_value v) {
  v.key = key;
  return v;
}

/* One input, or a list of them, as a list. */
static cov_value as_list(const cov_value *inputs) {
  if (value_is_list(*inputs)) return *inputs;
  return (cov_value){COV_IS_TABLE, .items = inputs, .count = inputs->kind ? 1 : 0};
}

/* The label, with the names of some inputs after it. It may be null. */
static const char *extended(interpreter *in, const char *label, cov_value inputs) {
  for (size_t i = 0; i < inputs.count; i++) {
    cov_value input = value_item(inputs, i);
    const char *own =
        input.kind == COV_IS_TEXT ? input.text : arena_format(&in->memory, "x%g", input.number);
    label = label && own ? arena_format(&in->memory, "%s_%s", label, own) : own;
  }
  return label;
}

/* A kernel of that type. The label may be null, and `more`, a further option, nil. */
static cov_status make(interpreter *in, const char *type, cov_value dims, const char *label,
                       cov_value more, cov_value *out) {
  if (in->memory.failed) return OUT_OF_MEMORY(in->error);
  cov_value fields[3] = {with_key("dims", dims)};
  cov_value options = {COV_IS_TABLE, .items = fields, .named = 1};
  if (label) fields[options.named++] = (cov_value){COV_IS_TEXT, "name", .text = label};
  if (more.kind) fields[options.named++] = more;
  return word_type(in, type, (cov_value){COV_IS_TABLE, .items = &options, .count = 1}, out);
}

static cov_status join(interpreter *in, const char *sign, cov_value a, cov_value b,
                       cov_value *out) {
  cov_value both[] = {a, b};
  return word_call(in, sign, (cov_value){COV_IS_TABLE, .items = both, .count = 2}, out);
}

/* Each slope is a term of its own. */
static cov_status add_independent(interpreter *in, cov_value by, const char *label,
                                  cov_value slopes, cov_value *out) {
  for (size_t i = 0; i < slopes.count; i++) {
    cov_value input = value_item(slopes, i), groups, line, term;
    const char *own = extended(in, label, as_list(&input));
    TRY(make(in, "white", by, own, (cov_value){0}, &groups));
    TRY(make(in, "linear", input, NULL, (cov_value){0}, &line));
    TRY(join(in, "*", groups, line, &term));
    TRY(join(in, "+", *out, term, out));
  }
  return COV_OK;
}

cov_status word_group(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  static const char *const keys[] = {"correlated", "dims", "name", "slopes", "variance"};
  bool has_options = arguments.count == 1 && arguments.items[0].kind == COV_IS_TABLE;
  cov_value given = has_options ? arguments.items[0] : arguments, label, correlated;
  TRY(value_check_options(in, name, given, keys, sizeof keys / sizeof *keys, given.count));
  TRY(value_option(in, name, given, "name", COV_IS_TEXT, &label));
  TRY(value_option(in, name, given, "correlated", COV_IS_BOOLEAN, &correlated));
  cov_value dims = value_field(given, "dims"), along = value_field(given, "slopes");
  cov_value by = {COV_IS_TABLE, .items = given.items, .count = given.count};
  cov_value slopes = as_list(&along), line;
  if (dims.kind && by.count > 0) return REFUSE(in, "%s: give its inputs or dims, not both", name);
  if (dims.kind) by = as_list(&dims);
  if (by.count == 0)
    return REFUSE(in, "%s needs the input that makes the groups, as in %s{\"site\"}", name, name);
  for (size_t i = 0; i < by.count + slopes.count; i++) {
    cov_value input = i < by.count ? value_item(by, i) : value_item(slopes, i - by.count);
    if (input.kind != COV_IS_TEXT && input.kind != COV_IS_NUMBER)
      return REFUSE(
          in, "%s takes inputs by name or position, as in %s{\"site\", slopes=\"day\"}, not %s",
          name, name, value_shown(in, input));
  }
  const char *own = label.kind ? label.text : extended(in, NULL, by);
  TRY(make(in, "white", by, own, with_key("variance", value_field(given, "variance")), out));
  if (slopes.count == 0) return COV_OK;
  if (correlated.kind && !correlated.boolean) return add_independent(in, by, own, slopes, out);
  if (slopes.count > MOST_CORRELATED_SLOPES)
    return REFUSE(in, "%s: at most %d slopes can be correlated; give correlated=false", name,
                  MOST_CORRELATED_SLOPES);
  cov_value ard = {COV_IS_BOOLEAN, .key = "ard", .boolean = true};
  TRY(slopes.count == 1
          ? make(in, "random_line", slopes, extended(in, own, slopes), (cov_value){0}, &line)
          : make(in, "random_plane", slopes, arena_format(&in->memory, "%s_slopes", own), ard,
                 &line));
  return join(in, "*", *out, line, out);
}
