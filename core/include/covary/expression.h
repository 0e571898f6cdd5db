/* Kernel text, such as "se{length = 2} + ou * periodic{period = fixed(7)}".
 *
 * A program needs only cov_kernel_parse. The rest lets a binding hand over its own language's
 * values, so that a call means there just what it means in text. */
#ifndef COVARY_EXPRESSION_H
#define COVARY_EXPRESSION_H

#include <covary/kernel.h>

enum { COV_LONGEST_KERNEL_TEXT = 32 << 20 };

/* Reads what cov_kernel_text writes, unless the kernel holds a function. */
COV_API cov_status cov_kernel_parse(const cov_library *library, const char *text,
                                    cov_kernel **kernel, cov_error *error);

typedef enum cov_value_kind {
  COV_IS_NIL,
  COV_IS_BOOLEAN,
  COV_IS_NUMBER,
  COV_IS_TEXT,
  COV_IS_TABLE,
  COV_IS_ARRAY,
  COV_IS_PRIOR,
  COV_IS_PARAM,
  COV_IS_KERNEL,
  COV_IS_FUNCTION,
  COV_IS_OTHER /* of no use here; `text` names it for messages, as in "a model" */
} cov_value_kind;

typedef struct cov_value {
  cov_value_kind kind;
  const char *key; /* its name in a table */
  union {
    bool boolean;
    double number;
    const char *text;
    const struct cov_value *items; /* of a table: `count` without a key, then `named` with one */
    const double *numbers;         /* of an array: `count`, or so many rows of `columns` */
    const cov_param *param;        /* for a prior too, which it holds */
    const cov_kernel *kernel;
    const cov_function *function;
  };
  size_t count;
  union {
    size_t named, columns;
  };
} cov_value;

/* The value of any expression of kernel text, such as "fixed(0.1)", for the caller to free. */
COV_API cov_status cov_value_parse(const cov_library *library, const char *text, cov_value **value,
                                   cov_error *error);
/* Calls a kernel type, one of the words below, or an operator such as "+". The result may point to
 * the text of the arguments. */
COV_API cov_status cov_value_call(const cov_library *library, const char *name,
                                  const cov_value *arguments, size_t count, cov_value **value,
                                  cov_error *error);
/* A number or a parameter, as a parameter. `what` names it in the refusal of anything else. */
COV_API cov_status cov_value_param(cov_value value, const char *what, cov_param *param,
                                   cov_error *error);
COV_API void cov_value_free(cov_value *value);

/* The words of kernel text besides the library's types, such as "fixed"; and then null. */
COV_API const char *cov_kernel_word(size_t index);

#endif
