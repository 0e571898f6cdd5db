/* The words that take a table of options: the kernel types, changepoint and spectral_mixture. */
#include "kernel/kernel.h"
#include "kernel/params.h"
#include "kernel/text/words.h"

#include <stdlib.h>
#include <string.h>

static bool is_whole(cov_value v) {
  return v.kind == COV_IS_NUMBER && v.number == floor(v.number) && fabs(v.number) < 1e18;
}

static cov_status read_dims(interpreter *in, const char *call, cov_value v, cov_kernel_spec *spec) {
  if (!v.kind) return COV_OK;
  spec->dim_count = value_is_list(v) ? v.count : 1;
  cov_dim *dims = NEW(&in->memory, cov_dim, spec->dim_count);
  if (!dims) return OUT_OF_MEMORY(in->error);
  spec->dims = dims;
  for (size_t i = 0; i < spec->dim_count; i++) {
    cov_value dim = value_is_list(v) ? value_item(v, i) : v;
    if (dim.kind == COV_IS_TEXT)
      dims[i].name = dim.text;
    else if (!is_whole(dim))
      return REFUSE(in, "%s: an entry of dims must be a whole number or text, not %s", call,
                    value_shown(in, dim));
    else if (dim.number < 1)
      return REFUSE(in, "%s: dims count inputs from 1, so there is no input %g", call, dim.number);
    else
      dims[i].index = (size_t)dim.number - 1;
  }
  return COV_OK;
}

static cov_status read_row(interpreter *in, place at, cov_value row, size_t index,
                           bool may_be_fixed, const cov_kernel_spec *spec, double *out) {
  if (row.kind == COV_IS_ARRAY && !row.columns && !spec->matrix_is_fixed) {
    memcpy(out, row.numbers, row.count * sizeof *out);
    return COV_OK;
  }
  for (size_t j = 0; j < spec->matrix_size; j++) {
    cov_value entry = value_is_list(row) ? value_item(row, j) : row;
    if (spec->matrix_is_fixed ? entry.kind != COV_IS_PARAM || !entry.param->fixed
                              : entry.kind != COV_IS_NUMBER)
      return REFUSE(in, "%s%s%s takes numbers%s, but row %zu has %s", PLACE(at),
                    may_be_fixed ? ", or fixed{...} around all of them" : "", index + 1,
                    value_shown(in, entry));
    out[j] = spec->matrix_is_fixed ? entry.param->value : entry.number;
  }
  return COV_OK;
}

/* A `cov` may have been through `fixed`. */
static cov_status read_matrix(interpreter *in, place at, cov_value v, bool may_be_fixed,
                              cov_kernel_spec *spec) {
  if (!v.kind) return COV_OK;
  if (!value_is_list(v))
    return REFUSE(in, "%s%s%s must be an array or a list of numbers, not %s", PLACE(at),
                  value_shown(in, v));
  size_t size = v.count;
  for (size_t i = 0; i < size; i++) {
    size_t width = value_is_list(value_item(v, i)) ? value_item(v, i).count : 1;
    if (width != size)
      return REFUSE(in, "%s%s%s must be square, not %zu x %zu", PLACE(at), size, width);
  }
  spec->matrix_size = size;
  if (v.kind == COV_IS_ARRAY) {
    spec->matrix = v.numbers;
    return COV_OK;
  }
  double *matrix = NUMBERS(&in->memory, size * size);
  if (!matrix) return OUT_OF_MEMORY(in->error);
  spec->matrix = matrix;
  spec->matrix_is_fixed = may_be_fixed && value_item(value_item(v, 0), 0).kind == COV_IS_PARAM;
  for (size_t i = 0; i < size; i++)
    TRY(read_row(in, at, value_item(v, i), i, may_be_fixed, spec, matrix + i * size));
  return COV_OK;
}

static int alphabetically(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool takes_rotate(const cov_kernel *shape) {
  for (size_t k = 0; k < shape->def->param_count; k++)
    if (strcmp(shape->def->params[k].name, "rotate") == 0) return false;
  return shape->type && cov_type_is_rotatable(shape->type);
}

static cov_status check_options(interpreter *in, const char *call, const cov_kernel *shape,
                                cov_value given) {
  const char *keys[MOST_TYPE_PARAMS + 10] = {"dims", "name"};
  size_t count = 2;
  for (size_t i = 0; kernel_arg_def(shape, i); i++) keys[count++] = kernel_arg_def(shape, i)->name;
  if (shape->type) keys[count++] = "ard";
  if (takes_rotate(shape)) keys[count++] = "rotate";
  if (shape->def->flags & COV_TAKES_MATRIX) keys[count++] = "matrix";
  if (shape->def->from_matrix) keys[count++] = "cov";
  qsort(keys, count, sizeof *keys, alphabetically);
  return value_check_options(in, call, given, keys, count, 0);
}

/* `shape` gives the kind and the type. */
static cov_status read_spec(interpreter *in, const char *call, const cov_kernel *shape,
                            cov_value given, cov_kernel_spec *spec) {
  if (!given.kind) return COV_OK;
  TRY(check_options(in, call, shape, given));
  cov_value name, ard, rotate = {0};
  TRY(value_option(in, call, given, "name", COV_IS_TEXT, &name));
  TRY(value_option(in, call, given, "ard", COV_IS_BOOLEAN, &ard));
  if (takes_rotate(shape)) TRY(value_option(in, call, given, "rotate", COV_IS_BOOLEAN, &rotate));
  cov_arg *args = NEW(&in->memory, cov_arg, given.named);
  if (!args) return OUT_OF_MEMORY(in->error);
  *spec =
      (cov_kernel_spec){args, .name = name.kind ? name.text : NULL, .ard = ard.kind && ard.boolean};
  const cov_param_def *def;
  for (size_t i = 0; (def = kernel_arg_def(shape, i)); i++) {
    cov_value v = value_field(given, def->name);
    if (is_angle(def) && v.kind && rotate.kind && !rotate.boolean)
      return REFUSE(in, "%s has an angle, so rotate cannot be false", call);
    if (v.kind)
      TRY(value_to_arg(in, call, def->name, v, &args[spec->arg_count++]));
    else if (is_angle(def) && rotate.kind && rotate.boolean)
      args[spec->arg_count++] = (cov_arg){def->name};
  }
  TRY(read_dims(in, call, value_field(given, "dims"), spec));
  const char *key = shape->def->from_matrix && value_field(given, "cov").kind ? "cov" : "matrix";
  return read_matrix(in, (place){call, ".", key}, value_field(given, key), *key == 'c', spec);
}

cov_status word_type(interpreter *in, const char *name, cov_value arguments, cov_value *out) {
  TRY(value_check_count(in, name, arguments, 1));
  const cov_type *type = cov_library_find(in->library, name);
  if (!type) return word_unknown(in, name);
  cov_kernel shape = {.kind = COV_KERNEL_LEAF, .def = &type->def, .type = (cov_type *)type}, *made;
  cov_kernel_spec spec = {0};
  TRY(read_spec(in, name, &shape, value_item(arguments, 0), &spec));
  TRY(cov_kernel_new(type, &spec, &made, in->error));
  return interpreter_keep(in, made, out);
}

cov_status word_changepoint(interpreter *in, const char *name, cov_value arguments,
                            cov_value *out) {
  cov_value before = value_item(arguments, 0), after = value_item(arguments, 1);
  TRY(value_expect(in, (place){name, ": the first argument"}, before, COV_IS_KERNEL, false));
  TRY(value_expect(in, (place){name, ": the second argument"}, after, COV_IS_KERNEL, false));
  cov_kernel shape = {.kind = COV_KERNEL_CHANGEPOINT, .def = &fade_in_def}, *made;
  cov_kernel_spec spec = {0};
  TRY(read_spec(in, name, &shape, value_item(arguments, 2), &spec));
  TRY(cov_kernel_changepoint(before.kernel, after.kernel, &spec, &made, in->error));
  return interpreter_keep(in, made, out);
}

static cov_value table_of(const cov_value *items, size_t count, size_t named) {
  return (cov_value){COV_IS_TABLE, .items = items, .count = count, .named = named};
}

static cov_value keyed(const char *key, cov_value v) {
  v.key = key;
  return v;
}

/* Term i of a spectral mixture: a Gaussian bump in the spectrum. */
static cov_status bump(interpreter *in, cov_value given, size_t i, cov_value *out) {
  cov_value fields[] = {keyed("variance", value_item(value_field(given, "variances"), i)),
                        keyed("length", value_item(value_field(given, "lengths"), i)),
                        keyed("dims", value_field(given, "dims")),
                        keyed("ard", value_field(given, "ard")),
                        keyed("period", value_item(value_field(given, "periods"), i))};
  cov_value envelope = table_of(fields, 0, 4), wave = table_of(fields + 2, 0, 3), factors[2];
  TRY(word_type(in, "se", table_of(&envelope, 1, 0), &factors[0]));
  TRY(word_type(in, "cosine", table_of(&wave, 1, 0), &factors[1]));
  return word_call(in, "*", table_of(factors, 2, 0), out);
}

cov_status word_spectral_mixture(interpreter *in, const char *name, cov_value arguments,
                                 cov_value *out) {
  static const char *const keys[] = {"periods", "lengths", "variances", "ard", "count", "dims"};
  enum { LISTS = 3 };
  cov_value given = value_item(arguments, 0).kind == COV_IS_TABLE ? arguments.items[0] : arguments;
  TRY(value_check_options(in, name, given, keys, sizeof keys / sizeof *keys, 1));
  cov_value count = given.count ? value_item(given, 0) : value_field(given, "count"), list;
  if (count.kind && !(is_whole(count) && count.number >= 0))
    return REFUSE(in, "%s: the count must be a whole number, 0 or more, not %s", name,
                  value_shown(in, count));
  for (size_t k = 0; k < LISTS; k++) {
    TRY(value_option(in, name, given, keys[k], COV_IS_TABLE, &list));
    if (list.kind && !count.kind) count = value_number((double)list.count);
    if (list.kind && count.number != (double)list.count)
      return REFUSE(in, "%s: %s has %zu entries for %g terms", name, keys[k], list.count,
                    count.number);
  }
  if (!count.kind || count.number == 0)
    return REFUSE(in, "%s needs a count of terms, or their periods", name);
  size_t mark = in->made_count;
  TRY(bump(in, given, 0, out));
  for (size_t i = 1; i < (size_t)count.number; i++) {
    cov_value terms[2] = {*out};
    TRY(bump(in, given, i, &terms[1]));
    TRY(word_call(in, "+", table_of(terms, 2, 0), out));
    interpreter_trim(in, mark);
  }
  return COV_OK;
}
