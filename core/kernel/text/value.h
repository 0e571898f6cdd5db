/* The values of kernel text, and the checks on them. */
#ifndef COVARY_KERNEL_TEXT_VALUE_H
#define COVARY_KERNEL_TEXT_VALUE_H

#include "base/arena.h"

#include <covary/expression.h>

/* One parse or call. It owns all that the values point to. */
typedef struct interpreter {
  cov_value result; /* first, so that the caller's pointer to it leads back here */
  arena memory;
  const cov_library *library;
  cov_kernel **made;
  size_t made_count, made_room;
  cov_error *error;
} interpreter;

#define REFUSE(in, ...) FAIL((in)->error, COV_INVALID, __VA_ARGS__)

cov_status interpreter_new(const cov_library *library, interpreter **in, cov_error *error);
/* Gives the caller the result, or on failure frees everything. */
cov_status interpreter_finish(interpreter *in, cov_status status, cov_value **value);

/* Takes over a kernel, and makes it the value. */
cov_status interpreter_keep(interpreter *in, cov_kernel *kernel, cov_value *out);
/* Frees the kernels made since there were `count`, but for the last, which was made from them. */
void interpreter_trim(interpreter *in, size_t count);

static inline bool value_is_list(cov_value v) {
  return v.kind == COV_IS_TABLE || v.kind == COV_IS_ARRAY;
}

static inline cov_value value_number(double number) {
  return (cov_value){COV_IS_NUMBER, .number = number};
}

/* Each gives nil where there is none. */
cov_value value_item(cov_value list, size_t index);
cov_value value_field(cov_value table, const char *key);

/* As a message shows it. */
const char *value_shown(interpreter *in, cov_value v);
/* Where a value stands, for a message. It is spelt out only if one is needed. */
typedef struct place {
  const char *call, *separator, *option;
} place;

#define PLACE(p) (p).call, (p).separator ? (p).separator : "", (p).option ? (p).option : ""

/* Checks that a value is of the kind, and not NaN; or with `is_optional`, nil. */
cov_status value_expect(interpreter *in, place at, cov_value v, cov_value_kind kind,
                        bool is_optional);
/* An option, which may be nil, of a table that has passed value_check_options. */
cov_status value_option(interpreter *in, const char *call, cov_value table, const char *key,
                        cov_value_kind kind, cov_value *out);
/* Checks that all the arguments past so many are nil. */
cov_status value_check_count(interpreter *in, const char *call, cov_value arguments, size_t most);
/* Checks that a value is nil, or a table with no other keys than these, and at most so many items
 * without. */
cov_status value_check_options(interpreter *in, const char *call, cov_value table,
                               const char *const *keys, size_t count, size_t unnamed);

#endif
