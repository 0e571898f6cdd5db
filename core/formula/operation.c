#include "formula/operation.h"

#include <string.h>

static const struct {
  const char *name;
  size_t arity;
} operations[] = {
#define X(constant, name, arguments, result) {name, arguments},
    OPERATIONS(X)
#undef X
};

const char *operation_name(operation op) { return operations[op].name; }

size_t operation_arity(operation op) { return operations[op].arity; }

bool operation_find(const char *name, operation *op) {
  for (size_t i = 0; name && i < sizeof operations / sizeof operations[0]; i++)
    if (operations[i].name && strcmp(operations[i].name, name) == 0) {
      *op = (operation)i;
      return true;
    }
  return false;
}

/* The remainder has the sign of y, as in Lua. */
static inline double modulo(double x, double y) {
  double rest = fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* pow alone would turn a missing value into 1, in 1^NaN and NaN^0. */
static inline double power(double x, double y) { return pow(x, y) + (isunordered(x, y) ? NAN : 0); }

static inline double sinc(double x) { return (sin(x) + (x == 0 ? 1 : 0)) / (x == 0 ? 1 : x); }

/* As cov_exp, but cut only where exp's slow path begins: the rest of a formula may magnify a small
 * result, as in exp(-x) * cosh(x). */
static inline double quick_exp(double x) {
  double least = -700, kept = x < least ? 0 : 1;
  return kept * exp(x < least ? copysign(least, x) : x);
}

/* Masking the index keeps a uniform operand in place, so one loop serves every mix of operands. */
#define LOOP(result)                                                                               \
  for (size_t i = 0; i < count; i += COV_LANES) {                                                  \
    const double *xs = x_row + (i & x_mask), *ys = y_row + (i & y_mask);                           \
    const double *zs = z_row + (i & z_mask);                                                       \
    _Pragma("omp simd") for (size_t j = 0; j < COV_LANES; j++) {                                   \
      __attribute__((unused)) double x = xs[j], y = ys[j], z = zs[j];                              \
      out[i + j] = (result);                                                                       \
    }                                                                                              \
  }

COV_VECTOR static void run(operation op, const operand *in, size_t count, double *out) {
  const double *x_row = in[0].numbers, *y_row = in[1].numbers, *z_row = in[2].numbers;
  size_t x_mask = in[0].uniform ? 0 : SIZE_MAX, y_mask = in[1].uniform ? 0 : SIZE_MAX;
  size_t z_mask = in[2].uniform ? 0 : SIZE_MAX;
  switch (op) {
#define X(constant, name, arguments, result)                                                       \
  case OP_##constant: LOOP(result) break;
    OPERATIONS(X) // NOLINT(bugprone-branch-clone): numbers and variables are never run
#undef X
  }
}

void operation_run(operation op, const operand in[MOST_ARGUMENTS], size_t count, double *out) {
  run(op, in, count, out);
}
