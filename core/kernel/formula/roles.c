/* Dimensional analysis: terms that are added share a unit, and the arguments of exp, sin and the
 * like have none. A unit is a list of powers: of each parameter's unit, and last of the inputs'. */
#include "kernel/formula/roles.h"

#include "formula/formula.h"
#include "kernel/type.h"

#include <string.h>
#include <strings.h>

static const double ROUNDING = 1e-9;

typedef struct analysis {
  const cov_formula *formula;
  const cov_formula_param *params;
  size_t count;      /* of the parameters, and so the index of the inputs' power in a unit */
  double *units;     /* one for each step */
  double *equations; /* the products that must be without unit */
  size_t equation_count;
  double *solved;  /* the power of the inputs' unit that each has, or NaN */
  cov_role *hints; /* what a parameter's position in the formula suggests; a shape if nothing */
} analysis;

static double *unit_of(const analysis *a, size_t step) { return a->units + step * (a->count + 1); }

/* Multiplies `out` by a unit to a power. */
static double *times(const analysis *a, double *out, const double *unit, double power) {
  for (size_t k = 0; k < a->count + 1; k++) {
    out[k] += power * unit[k];
    if (fabs(out[k]) <= ROUNDING) out[k] = 0;
  }
  return out;
}

static double *new_equation(analysis *a, const double *unit) {
  return times(a, a->equations + a->equation_count++ * (a->count + 1), unit, 1);
}

/* The name of a step's variable, or empty text. */
static const char *variable_of(const analysis *a, size_t step) {
  const formula_step *s = &a->formula->steps[step];
  return s->op == OP_VARIABLE ? a->formula->variables[s->in[0]] : "";
}

static size_t param_of(const analysis *a, size_t step) {
  size_t k = 0;
  while (k < a->count && strcmp(a->params[k].name, variable_of(a, step)) != 0) k++;
  return k;
}

/* The value of a step that is a number, a fraction or the negative of one; or else NaN. */
static double constant(const formula_step *steps, const formula_step *step) {
  double sign = step->op == OP_NEGATE ? -1 : 1;
  if (sign < 0) step = &steps[step->in[0]];
  if (step->op != OP_DIVIDE) return step->op == OP_NUMBER ? sign * step->number : NAN;
  const formula_step *above = &steps[step->in[0]], *below = &steps[step->in[1]];
  return above->op == OP_NUMBER && below->op == OP_NUMBER ? sign * above->number / below->number
                                                          : NAN;
}

static void hint_periods(analysis *a, const double *equation) {
  for (size_t k = 0; k < a->count; k++)
    if (equation[k] != 0) a->hints[k] = COV_ROLE_PERIOD;
}

static void equate(analysis *a, const formula_step *step, double *unit) {
  const double *x = unit_of(a, step->in[0]), *y = unit_of(a, step->in[1]);
  for (size_t side = 0; side < 2; side++) {
    const formula_step *zero = &a->formula->steps[step->in[side]];
    if (zero->op != OP_NUMBER || zero->number != 0) continue;
    times(a, unit, side ? x : y, 1);
    return;
  }
  if (step->op != OP_ATAN2) times(a, unit, y[a->count] != 0 ? y : x, 1);
  const double *equation = times(a, new_equation(a, x), y, -1);
  if (step->op == OP_MODULO) hint_periods(a, equation);
  for (size_t side = 0; side < 2; side++) {
    size_t k = param_of(a, step->in[side]);
    if (step->op != OP_MODULO && k < a->count && strchr(variable_of(a, step->in[1 - side]), '['))
      a->hints[k] = COV_ROLE_POSITION;
  }
}

static void analyse(analysis *a, size_t index) {
  const formula_step *steps = a->formula->steps, *step = &steps[index];
  double *unit = unit_of(a, index);
  if (step->op == OP_VARIABLE)
    unit[param_of(a, index)] = strcmp(variable_of(a, index), "dot") == 0 ? 2 : 1;
  if (operation_arity(step->op) == 0) return;
  const double *x = unit_of(a, step->in[0]), *y = unit_of(a, step->in[1]);
  double exponent = constant(steps, &steps[step->in[1]]);
  switch (step->op) {
  case OP_SIGN:
  case OP_STEP: break;
  case OP_NEGATE:
  case OP_ABS: times(a, unit, x, 1); break;
  case OP_SQRT: times(a, unit, x, 1.0 / 2); break;
  case OP_CBRT: times(a, unit, x, 1.0 / 3); break;
  case OP_MULTIPLY: times(a, times(a, unit, x, 1), y, 1); break;
  case OP_DIVIDE: times(a, times(a, unit, x, 1), y, -1); break;
  case OP_POWER:
    if (isfinite(exponent)) {
      times(a, unit, x, exponent);
      break;
    }
    new_equation(a, y);
    /* In r^p / length^p, the second power does not show the length to be without unit. */
    if (x[a->count] != 0) new_equation(a, x);
    break;
  case OP_SIN:
  case OP_COS:
  case OP_TAN: hint_periods(a, new_equation(a, x)); break;
  default: operation_arity(step->op) == 2 ? equate(a, step, unit) : (void)new_equation(a, x);
  }
}

/* Solves each equation that has one unknown, until none is left. */
static void solve(analysis *a) {
  for (bool progress = true; progress;) {
    progress = false;
    for (size_t e = 0; e < a->equation_count; e++) {
      const double *powers = a->equations + e * (a->count + 1);
      size_t unknown = 0, unknowns = 0;
      double sum = powers[a->count];
      for (size_t k = 0; k < a->count; k++) {
        if (!isnan(a->solved[k]))
          sum += powers[k] * a->solved[k];
        else if (powers[k] != 0)
          unknown = k, unknowns++;
      }
      if (unknowns != 1 || !isfinite(sum / powers[unknown])) continue;
      a->solved[unknown] = -sum / powers[unknown];
      progress = true;
    }
  }
}

static cov_role role_by_name(const char *name) {
  if (strcasestr(name, "period") || strcasestr(name, "wavelength")) return COV_ROLE_PERIOD;
  bool is_l = (*name == 'l' || *name == 'L') && !name[1 + strspn(name + 1, "0123456789")];
  return is_l || strcasestr(name, "length") || strcasestr(name, "range") ||
                 strncasecmp(name, "ell", strlen("ell")) == 0
             ? COV_ROLE_LENGTH
             : COV_ROLE_SHAPE;
}

static double power_of(cov_role role) {
  if (role == COV_ROLE_PERIOD || role == COV_ROLE_POSITION) return 1;
  return role == COV_ROLE_DOT ? 2 : role_length_power(role);
}

static cov_role role_of(const analysis *a, size_t k, bool uses_dot) {
  double power = round(a->solved[k]);
  cov_role hint = a->hints[k], named = role_by_name(a->params[k].name);
  if (!(fabs(a->solved[k] - power) < ROUNDING)) return COV_ROLE_SHAPE;
  if (power == 1) return hint ? hint : named ? named : COV_ROLE_LENGTH;
  if (power == 2) return uses_dot ? COV_ROLE_DOT : COV_ROLE_SQUARED_LENGTH;
  if (hint == COV_ROLE_PERIOD) return COV_ROLE_SHAPE;
  return power == -1 ? COV_ROLE_RATE : power == -2 ? COV_ROLE_SQUARED_RATE : COV_ROLE_SHAPE;
}

cov_status roles_infer(const cov_formula *formula, const cov_formula_param *params, size_t count,
                       cov_role *roles, cov_error *error) {
  SCRATCH(scratch);
  analysis a = {formula,
                params,
                count,
                .units = NUMBERS(&scratch, formula->step_count * (count + 1)),
                .equations = NUMBERS(&scratch, 2 * formula->step_count * (count + 1)),
                .solved = NUMBERS(&scratch, count),
                .hints = NEW(&scratch, cov_role, count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  bool uses_dot = false;
  for (size_t i = 0; i < formula->step_count; i++) {
    analyse(&a, i);
    uses_dot |= strcmp(variable_of(&a, i), "dot") == 0;
  }
  for (size_t k = 0; k < count; k++)
    a.solved[k] = params[k].has_role ? power_of(params[k].role) : NAN;
  solve(&a);
  for (size_t k = 0; k < count; k++) {
    if (!isnan(a.solved[k]) || !role_by_name(params[k].name)) continue;
    a.solved[k] = 1;
    solve(&a);
  }
  for (size_t k = 0; k < count; k++)
    roles[k] = params[k].has_role ? params[k].role : role_of(&a, k, uses_dot);
  return COV_OK;
}
