/* Formulas as lists of operations, run over columns of numbers. library.h makes kernels of them. */
#ifndef COVARY_FORMULA_H
#define COVARY_FORMULA_H

#include <covary/status.h>

/* A formula is immutable and reference-counted. */
typedef struct cov_formula cov_formula;

enum { COV_FORMULA_MOST_STEPS = 1000, COV_FORMULA_LONGEST_TEXT = 10000 };

/* The operations, by the number of their arguments:
 *   0  number variable
 *   1  negate abs sign step floor ceil sqrt cbrt exp expm1 log log1p log2 log10
 *      sin cos tan sinc asin acos atan sinh cosh tanh erf erfc lgamma softplus logistic
 *   2  add subtract multiply divide modulo power min max atan2 */
typedef struct cov_step {
  const char *operation;
  size_t argument_count;
  size_t arguments[2];  /* positions of earlier steps, from 0 */
  double number;        /* for "number": finite */
  const char *variable; /* for "variable": its name */
} cov_step;

/* Reads text such as "sqrt(dist) * x". Its variables are found among the columns, in any case, and
 * text that is just a column's name is that column. With null `columns`, any name is a variable.
 * Messages call one of them `noun`, or if that is null, a column. */
COV_API cov_status cov_formula_parse(const char *text, const char *const *columns, size_t count,
                                     const char *noun, cov_formula **formula, cov_error *error);
/* The last step gives the result. The text is only for display. Everything is copied. */
COV_API cov_status cov_formula_new(const char *text, const cov_step *steps, size_t count,
                                   cov_formula **formula, cov_error *error);
COV_API cov_formula *cov_formula_retain(const cov_formula *formula);
COV_API void cov_formula_free(cov_formula *formula);

COV_API const char *cov_formula_text(const cov_formula *formula);
/* The variables, each once, in the order in which the steps name them. Null past the end. */
COV_API const char *cov_formula_variable(const cov_formula *formula, size_t index);

/* out[j] is the formula with variable i at columns[i][j]; a NaN there gives NaN. A row's result
 * does not depend on the other rows. Allocates nothing, and may run on several threads at once. */
COV_API void cov_formula_evaluate(const cov_formula *formula, const double *const *columns,
                                  size_t rows, double *out);

#endif
