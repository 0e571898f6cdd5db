#include "tools/suggest/constraint.h"

#include "base/vector.h"
#include "formula/formula.h"

#include <string.h>

/* Whether the steps add inputs and multiply them by constants, and do nothing else with them. */
static bool is_linear(const cov_formula *formula) {
  bool varies[COV_FORMULA_MOST_STEPS] = {0};
  for (size_t i = 0; i < formula->step_count; i++) {
    const formula_step *step = &formula->steps[i];
    bool first = operation_arity(step->op) > 0 && varies[step->in[0]];
    bool second = operation_arity(step->op) > 1 && varies[step->in[1]];
    bool keeps_lines = step->op == OP_ADD || step->op == OP_SUBTRACT || step->op == OP_NEGATE ||
                       (step->op == OP_MULTIPLY && first != second) ||
                       (step->op == OP_DIVIDE && !second);
    if ((first || second) && !keeps_lines) return false;
    varies[i] = first || second || step->op == OP_VARIABLE;
  }
  return true;
}

static void evaluate(constraint *c, size_t rows) {
  cov_formula_evaluate(c->formula, (const double *const *)c->columns, rows, c->results);
}

/* So large a power of two swamps the intercept, and leaves each coefficient as it was written. */
static void find_coefficients(constraint *c) {
  const double large = 0x1p300;
  size_t count = c->input_count;
  for (size_t k = 0; k < count; k++) c->columns[k][k] = large;
  evaluate(c, count + 1);
  c->intercept = c->results[count];
  for (size_t k = 0; k < count; k++) c->slopes[k] = (c->results[k] - c->intercept) / large;
  c->is_linear = first_not_finite(c->results, count + 1) > count;
}

static size_t axis_named(const cov_goal *goal, const char *name) {
  size_t j = 0;
  while (j < goal->inputs && !(goal->axes[j].name && strcmp(goal->axes[j].name, name) == 0)) j++;
  return j;
}

cov_status constraint_open(constraint *c, const cov_constraint *given, const cov_goal *goal,
                           arena *memory, cov_error *error) {
  if (!given->formula || given->relation > COV_EQUAL_TO_ZERO)
    return FAIL(error, COV_INVALID, "a constraint needs a formula and a relation");
  size_t count = given->formula->variable_count, rows = 2 * count + 1;
  *c = (constraint){.formula = given->formula,
                    .relation = given->relation,
                    .inputs = NEW(memory, size_t, count),
                    .input_count = count,
                    .slopes = NUMBERS(memory, count),
                    .columns = NEW(memory, double *, count),
                    .results = NUMBERS(memory, rows)};
  double *cells = NUMBERS(memory, count * rows);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) {
    const char *name = cov_formula_variable(c->formula, k);
    c->columns[k] = cells + k * rows;
    c->inputs[k] = axis_named(goal, name);
    if (c->inputs[k] == goal->inputs)
      return FAIL(error, COV_INVALID, "a constraint has '%.80s', which names no axis", name);
  }
  if (is_linear(c->formula)) find_coefficients(c);
  return COV_OK;
}

/* Central differences also serve formulas with corners, such as those of min and abs. */
static void find_tangent(constraint *c, const double *v, const double *low, const double *high,
                         const double *scales) {
  const double share = 1e-6, least_share = 1e-12;
  size_t count = c->input_count;
  for (size_t k = 0; k < count; k++) {
    size_t j = c->inputs[k];
    double reach = fmin(scales[j], fabs(v[j]) + share * scales[j]);
    double step = fmax(share * reach, least_share * fabs(v[j]));
    for (size_t row = 0; row <= 2 * count; row++) c->columns[k][row] = v[j];
    c->columns[k][2 * k] = fmax(v[j] - step, low[j]);
    c->columns[k][2 * k + 1] = fmin(v[j] + step, high[j]);
  }
  evaluate(c, 2 * count + 1);
  c->intercept = c->value = c->results[2 * count];
  for (size_t k = 0; k < count; k++) {
    double slope = (c->results[2 * k + 1] - c->results[2 * k]) /
                   (c->columns[k][2 * k + 1] - c->columns[k][2 * k]);
    c->slopes[k] = isfinite(slope) ? slope : 0;
    c->intercept -= c->slopes[k] * v[c->inputs[k]];
  }
}

void constraint_linearise(constraint *c, const double *v, const double *low, const double *high,
                          const double *scales) {
  /* An input of 0 that was reached from afar has rounding too. */
  const double least_share = 1e-3;
  if (c->is_linear)
    c->value = c->intercept;
  else
    find_tangent(c, v, low, high, scales);
  c->size = fabs(c->intercept), c->range = 0;
  for (size_t k = 0; k < c->input_count; k++) {
    size_t j = c->inputs[k];
    if (c->is_linear) c->value += c->slopes[k] * v[j];
    c->size += fabs(c->slopes[k]) * (fabs(v[j]) + least_share * scales[j]);
    c->range += fabs(c->slopes[k]) * scales[j];
  }
  if (!isfinite(c->size)) c->size = 0;
}

double constraint_rounding(const constraint *c) { return (c->is_linear ? 2e-15 : 1e-13) * c->size; }

bool constraint_is_met(const constraint *c, double slack) {
  double rounding = constraint_rounding(c);
  if (c->relation == COV_EQUAL_TO_ZERO)
    return fabs(c->value) <= rounding + slack * fmin(c->size, c->range);
  return c->relation == COV_BELOW_ZERO ? c->value < -rounding : c->value <= rounding;
}
