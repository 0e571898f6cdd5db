#include "formula/series.h"

#include "base/vector.h"

#include <float.h>
#include <string.h>

static const series zero = {INFINITY, INFINITY}, unknown = {-INFINITY, -INFINITY};

static bool is_zero(const series *x) { return x->lead == INFINITY; }
static bool is_whole(double x) { return fabs(x - rint(x)) < 1e-9; }

/* Room for the terms that lie before the end. */
static series between(double lead, double end) {
  if (!isfinite(lead) || !isfinite(end)) return unknown;
  end = fmin(end, lead + MOST_TERMS);
  return (series){lead, end, (size_t)fmax(0, ceil(end - lead - 1e-9))};
}

static series tidied(series x) {
  size_t zeros = 0;
  while (zeros < x.count && x.c[zeros] == 0) zeros++;
  x.count -= zeros;
  memmove(x.c, x.c + zeros, x.count * sizeof *x.c);
  x.lead = x.count ? x.lead + (double)zeros : x.end;
  return x;
}

series series_new(double c0, double c1, double c2, size_t terms) {
  if (c0 == 0 && c1 == 0 && c2 == 0) return zero;
  series x = tidied((series){0, 3, 3, {c0, c1, c2}});
  for (size_t i = x.count; i < 3; i++) x.c[i] = 0;
  x.count = terms;
  x.end = x.lead + (double)terms;
  return x;
}

double series_coefficient(const series *x, size_t degree) {
  double at = (double)degree - x->lead;
  if (!((double)degree < x->end)) return NAN;
  if (at < -1e-9) return 0;
  return is_whole(at) && x->lead > -1e-9 ? x->c[(size_t)rint(at)] : NAN;
}

/* ---- Arithmetic ---- */

static series scaled(series x, double factor) {
  for (size_t i = 0; i < x.count; i++) x.c[i] *= factor;
  return x;
}

static series sum(series x, series y) {
  if (x.lead > y.lead) return sum(y, x);
  if (is_zero(&y)) return x;
  double gap = y.lead - x.lead;
  series out = between(x.lead, fmin(x.end, is_whole(gap) ? y.end : y.lead));
  for (size_t i = 0; i < out.count; i++) {
    double other = (double)i > gap - 1e-9 ? y.c[i - (size_t)rint(gap)] : 0;
    /* A sum that is only rounding is set to 0, or a later division by t would magnify it. */
    out.c[i] = fabs(x.c[i] + other) < 4 * DBL_EPSILON * fabs(other) ? 0 : x.c[i] + other;
  }
  return tidied(out);
}

static series less(series x, series y) { return sum(x, scaled(y, -1)); }

static series product(series x, series y) {
  if (is_zero(&x) || is_zero(&y)) return zero;
  series out = between(x.lead + y.lead, fmin(x.lead + y.end, y.lead + x.end));
  for (size_t k = 0; k < out.count; k++)
    for (size_t i = 0; i <= k; i++) out.c[k] += x.c[i] * y.c[k - i];
  return tidied(out);
}

series series_power(const series *x, double exponent) {
  if (is_zero(x) && exponent > 0) return zero;
  if (x->count == 0)
    return exponent > 0 ? between(x->lead * exponent, x->lead * exponent) : unknown;
  series out = between(x->lead * exponent, x->lead * exponent + (x->end - x->lead));
  out.c[0] = exponent == -1 ? 1 / x->c[0] : pow(x->c[0], exponent);
  for (size_t k = 1; k < out.count; k++) {
    for (size_t i = 1; i <= k; i++)
      out.c[k] += (exponent * (double)i - (double)(k - i)) * x->c[i] * out.c[k - i];
    out.c[k] /= (double)k * x->c[0];
  }
  return tidied(out);
}

static series raised(series x, double exponent) { return series_power(&x, exponent); }
static series quotient(series x, series y) { return product(x, raised(y, -1)); }

/* ---- Functions ---- */

/* With a coefficient for each power from 0. */
static series spelt_out(series x) {
  if (is_zero(&x)) return between(0, MOST_TERMS);
  if (!(x.lead > -1e-9)) return unknown;
  series out = between(0, is_whole(x.lead) ? x.end : x.lead);
  for (size_t k = 0; k < out.count; k++) out.c[k] = series_coefficient(&x, k);
  return out;
}

static double start_of(series x) { return series_coefficient(&x, 0); }
static double sign_of(series x) { return x.count ? copysign(1, x.c[0]) : 0; }

/* f(x), from f where x starts and from the series of f'(x). */
static series from_slope(double start, series x, series slope) {
  x = spelt_out(x);
  slope = spelt_out(slope);
  series out = between(0, fmin(x.end, slope.end + 1));
  out.c[0] = start;
  for (size_t k = 1; k < out.count; k++)
    for (size_t i = 1; i <= k; i++) out.c[k] += (double)i / (double)k * x.c[i] * slope.c[k - i];
  return tidied(out);
}

/* f(x), where f'' = sign f, from f and f' where x starts. */
static series wave(series x, double sign, double start, double start_slope) {
  x = spelt_out(x);
  series out = between(0, x.end), slope = out;
  out.c[0] = start;
  slope.c[0] = start_slope;
  for (size_t k = 1; k < out.count; k++)
    for (size_t i = 1; i <= k; i++) {
      out.c[k] += (double)i / (double)k * x.c[i] * slope.c[k - i];
      slope.c[k] += sign * (double)i / (double)k * x.c[i] * out.c[k - i];
    }
  return tidied(out);
}

static series exponential(series x) { return wave(x, 1, exp(start_of(x)), exp(start_of(x))); }

/* The logarithm is infinite at 0, but any power of t outweighs it. */
static series logarithm(series x) {
  const double any_power = -1e-6;
  if (x.lead != 0) return between(any_power, any_power);
  return from_slope(log(start_of(x)), x, raised(x, -1));
}

static series unary(operation op, series x, size_t terms) {
  const series one = series_new(1, 0, 0, terms);
  double at = start_of(x);
  switch (op) {
  case OP_NEGATE: return scaled(x, -1);
  case OP_ABS: return scaled(x, sign_of(x));
  case OP_SIGN: return series_new(sign_of(x), 0, 0, terms);
  case OP_STEP: return sign_of(x) < 0 ? zero : one;
  case OP_FLOOR: return series_new(floor(at), 0, 0, terms);
  case OP_CEIL: return series_new(ceil(at), 0, 0, terms);
  case OP_SQRT: return raised(x, 0.5);
  case OP_CBRT: return scaled(raised(scaled(x, sign_of(x)), 1.0 / 3), sign_of(x));
  case OP_EXP:
  case OP_QUICK_EXP: return exponential(x);
  case OP_EXPM1: return from_slope(expm1(at), x, exponential(x));
  case OP_LOG: return logarithm(x);
  case OP_LOG1P: return from_slope(log1p(at), x, raised(sum(one, x), -1));
  case OP_LOG2: return scaled(logarithm(x), M_LOG2E);
  case OP_LOG10: return scaled(logarithm(x), M_LOG10E);
  case OP_SIN: return wave(x, -1, sin(at), cos(at));
  case OP_COS: return wave(x, -1, cos(at), -sin(at));
  case OP_TAN: return quotient(unary(OP_SIN, x, terms), unary(OP_COS, x, terms));
  case OP_SINC: return is_zero(&x) ? one : quotient(unary(OP_SIN, x, terms), x);
  case OP_SINH: return wave(x, 1, sinh(at), cosh(at));
  case OP_COSH: return wave(x, 1, cosh(at), sinh(at));
  case OP_TANH: return quotient(wave(x, 1, tanh(at), 1), wave(x, 1, 1, tanh(at)));
  case OP_ATAN: return from_slope(atan(at), x, raised(sum(one, product(x, x)), -1));
  case OP_ASIN: return from_slope(asin(at), x, raised(less(one, product(x, x)), -0.5));
  case OP_ACOS: return from_slope(acos(at), x, scaled(raised(less(one, product(x, x)), -0.5), -1));
  case OP_ERF:
    return from_slope(erf(at), x, scaled(exponential(scaled(product(x, x), -1)), M_2_SQRTPI));
  case OP_ERFC:
    return from_slope(erfc(at), x, scaled(exponential(scaled(product(x, x), -1)), -M_2_SQRTPI));
  case OP_LOGISTIC: return scaled(sum(one, unary(OP_TANH, scaled(x, 0.5), terms)), 0.5);
  case OP_SOFTPLUS: return from_slope(cov_softplus(at), x, unary(OP_LOGISTIC, x, terms));
  default: return unknown;
  }
}

static series binary(operation op, series x, series y, bool y_varies, size_t terms) {
  switch (op) {
  case OP_ADD: return sum(x, y);
  case OP_SUBTRACT: return less(x, y);
  case OP_MULTIPLY:
  case OP_TIMES: return product(x, y);
  case OP_DIVIDE: return quotient(x, y);
  case OP_MODULO: return less(x, product(y, unary(OP_FLOOR, quotient(x, y), terms)));
  case OP_POWER: return y_varies ? exponential(product(y, logarithm(x))) : raised(x, start_of(y));
  case OP_MIN: return sign_of(less(x, y)) < 0 ? x : y;
  case OP_MAX: return sign_of(less(x, y)) > 0 ? x : y;
  case OP_ATAN2: {
    bool steep = fabs(start_of(x)) > fabs(start_of(y));
    series ratio = steep ? scaled(quotient(y, x), -1) : quotient(x, y);
    series slope = raised(sum(series_new(1, 0, 0, terms), product(ratio, ratio)), -1);
    return from_slope(atan2(start_of(x), start_of(y)), ratio, slope);
  }
  default: return unknown;
  }
}

series series_in(const series_frame *f, place at) {
  return at.varies ? f->rows[at.index] : series_new(f->uniforms[at.index][0], 0, 0, f->terms);
}

void series_run(const program *p, size_t length, const series_frame *f) {
  for (const instruction *step = p->body; step < p->body + length; step++) {
    series x = series_in(f, step->in[0]), *out = &f->rows[step->out.index];
    if (step->op == OP_IF_ZERO)
      *out = series_in(f, step->in[is_zero(&x) ? 1 : 2]);
    else if (operation_arity(step->op) == 1)
      *out = unary(step->op, x, f->terms);
    else
      *out = binary(step->op, x, series_in(f, step->in[1]), step->in[1].varies, f->terms);
  }
}
