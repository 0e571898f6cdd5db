/* The operations of formulas, each as one vector loop. */
#ifndef COVARY_FORMULA_OPERATION_H
#define COVARY_FORMULA_OPERATION_H

#include <covary/plugin.h>

/* X(constant, name, arguments, result from x, y and z). Model files hold the names, so a name never
 * changes its meaning. Those without a name arise only in compiling. */
#define OPERATIONS(X)                                                                              \
  X(NUMBER, "number", 0, 0)                                                                        \
  X(VARIABLE, "variable", 0, 0)                                                                    \
  X(ADD, "add", 2, x + y)                                                                          \
  X(SUBTRACT, "subtract", 2, x - y)                                                                \
  X(MULTIPLY, "multiply", 2, (x * y))                                                              \
  X(DIVIDE, "divide", 2, x / y)                                                                    \
  X(MODULO, "modulo", 2, modulo(x, y))                                                             \
  X(POWER, "power", 2, power(x, y))                                                                \
  X(MIN, "min", 2, x < y || isnan(x) ? x : y)                                                      \
  X(MAX, "max", 2, x > y || isnan(x) ? x : y)                                                      \
  X(ATAN2, "atan2", 2, atan2(x, y))                                                                \
  X(NEGATE, "negate", 1, -x)                                                                       \
  X(ABS, "abs", 1, fabs(x))                                                                        \
  X(SIGN, "sign", 1, x > 0 ? 1 : x < 0 ? -1 : x)                                                   \
  X(STEP, "step", 1, x >= 0 ? 1 : x < 0 ? 0 : x)                                                   \
  X(FLOOR, "floor", 1, floor(x))                                                                   \
  X(CEIL, "ceil", 1, ceil(x))                                                                      \
  X(SQRT, "sqrt", 1, sqrt(x))                                                                      \
  X(CBRT, "cbrt", 1, cbrt(x))                                                                      \
  X(EXP, "exp", 1, exp(x))                                                                         \
  X(EXPM1, "expm1", 1, expm1(x))                                                                   \
  X(LOG, "log", 1, log(x))                                                                         \
  X(LOG1P, "log1p", 1, log1p(x))                                                                   \
  X(LOG2, "log2", 1, log2(x))                                                                      \
  X(LOG10, "log10", 1, log10(x))                                                                   \
  X(SIN, "sin", 1, sin(x))                                                                         \
  X(COS, "cos", 1, cos(x))                                                                         \
  X(TAN, "tan", 1, tan(x))                                                                         \
  X(SINC, "sinc", 1, sinc(x))                                                                      \
  X(ASIN, "asin", 1, asin(x))                                                                      \
  X(ACOS, "acos", 1, acos(x))                                                                      \
  X(ATAN, "atan", 1, atan(x))                                                                      \
  X(SINH, "sinh", 1, sinh(x))                                                                      \
  X(COSH, "cosh", 1, cosh(x))                                                                      \
  X(TANH, "tanh", 1, tanh(x))                                                                      \
  X(ERF, "erf", 1, erf(x))                                                                         \
  X(ERFC, "erfc", 1, erfc(x))                                                                      \
  X(LGAMMA, "lgamma", 1, cov_log_gamma(x))                                                         \
  X(SOFTPLUS, "softplus", 1, cov_softplus(x))                                                      \
  X(LOGISTIC, "logistic", 1, cov_logistic(x))                                                      \
  X(DIGAMMA, NULL, 1, cov_digamma(x))                                                              \
  X(TRIGAMMA, NULL, 1, cov_trigamma(x))                                                            \
  X(TIMES, NULL, 2, x == 0 || y == 0 ? 0 : x * y)                                                  \
  X(QUICK_EXP, NULL, 1, quick_exp(x))                                                              \
  X(IF_ZERO, NULL, 3, x == 0 ? y : z)

typedef enum operation {
#define X(constant, name, arguments, result) OP_##constant,
  OPERATIONS(X)
#undef X
} operation;

enum { MOST_ARGUMENTS = 3 };

const char *operation_name(operation op);
size_t operation_arity(operation op);
bool operation_find(const char *name, operation *op);

/* Numbers for each lane. A uniform operand has only COV_LANES of them, all equal. */
typedef struct operand {
  const double *numbers;
  bool uniform;
} operand;

/* `count` is a multiple of COV_LANES. All operands must be readable, and `out` may be one. */
void operation_run(operation op, const operand in[MOST_ARGUMENTS], size_t count, double *out);

#endif
