/* Q is the prior less A prior A', but over a short step that difference is all rounding, which a
 * filter would pile up from step to step. So each mode has a formula for Q that cancels nothing. */
#include "solver/statespace/modes.h"

#include <string.h>

const char *modes_fault(const cov_kernel_def *def, const cov_mode *list, size_t count) {
  if (count > COV_MOST_MODES) return "there are more than COV_MOST_MODES";
  for (const cov_mode *m = list; m < list + count; m++) {
    if (m->kind < COV_MODE_CONSTANT || m->kind > COV_MODE_PERIODIC)
      return "a mode has no known kind";
    if (m->kind == COV_MODE_PERIODIC && !def->harmonics) return "a periodic mode needs .harmonics";
    if (m->kind == COV_MODE_MATERN && (m->order < 1 || m->order > COV_MOST_ORDER))
      return "an order is not from 1 to COV_MOST_ORDER";
    if (mode_has_origin(m) && def->form == COV_PROFILE)
      return "a profile cannot have a walk or a line";
    if (m->multiplies && m == list) return "the first mode has none before it to multiply";
    if (!(m->variance >= 0 && m->rate >= 0 && m->damping >= 0) || isnan(m->origin))
      return "a variance, rate or damping is negative, or a number is NaN";
  }
  return NULL;
}

const char *find_harmonics(const cov_kernel_def *def, const cov_setup *setup, double *weights,
                           size_t *count) {
  memset(weights, 0, COV_MOST_HARMONICS * sizeof *weights);
  def->harmonics(setup, weights);
  double total = 0, tail = 0;
  for (size_t k = 0; k < COV_MOST_HARMONICS; k++) {
    if (!(weights[k] >= 0 && isfinite(weights[k]))) return "a harmonic is negative or not finite";
    total += weights[k];
  }
  for (*count = COV_MOST_HARMONICS; *count > 1; --*count)
    if ((tail += weights[*count - 1]) > NEGLIGIBLE_SHARE * total) break;
  return NULL;
}

size_t mode_states(const cov_mode *m) {
  if (m->kind == COV_MODE_MATERN) return m->order;
  return m->kind == COV_MODE_OSCILLATOR || m->kind == COV_MODE_LINE ? 2 : 1;
}

/* The sum of w^k / (first + k)!, times first!, to rounding for w < 1/2. */
enum { TAIL_TERMS = 14 };
static inline void tail_series(size_t first, double *series) {
  series[TAIL_TERMS - 1] = 1;
  for (size_t k = 1; k < TAIL_TERMS; k++)
    series[TAIL_TERMS - 1 - k] = series[TAIL_TERMS - k] / (double)(first + k);
}

/* ---- Matern ----
 *
 * In z, the drift F has the one eigenvalue -1, so A = exp(-z) times a polynomial. With c the last
 * column of A, Q is the integral of `drive` c c': a sum of incomplete gamma functions of 2 z. */

enum { MOST_GAMMAS = 2 * COV_MOST_ORDER - 1 };

typedef struct matern_table {
  double a[COV_MOST_ORDER][COV_MOST_ORDER][COV_MOST_ORDER]; /* by powers of z */
  double drift[COV_MOST_ORDER];                             /* the last row of F */
  double q[COV_MOST_ORDER][COV_MOST_ORDER][MOST_GAMMAS];    /* by P(1, 2z), P(2, 2z), ... */
  double prior[COV_MOST_ORDER][COV_MOST_ORDER], drive, tail[TAIL_TERMS];
} matern_table;

/* The coefficient of z^m is (F + I)^m / m!. */
static void tabulate_moves(matern_table *t, size_t order) {
  t->drift[0] = -1;
  for (size_t k = 1; k < order; k++)
    t->drift[k] = t->drift[k - 1] * (double)(order + 1 - k) / (double)k;
  for (size_t i = 0; i < order; i++) t->a[i][i][0] = 1;
  for (size_t m = 1; m < order; m++)
    for (size_t i = 0; i < order; i++)
      for (size_t k = 0; k < order; k++) {
        double sum = t->a[i][k][m - 1] + (i + 1 < order ? t->a[i + 1][k][m - 1] : 0);
        for (size_t l = 0; i + 1 == order && l < order; l++) sum += t->drift[l] * t->a[l][k][m - 1];
        t->a[i][k][m] = sum;
      }
  /* Dividing last keeps the sums above in whole numbers, so that zeros are exact. */
  double factorial = 1;
  for (size_t m = 2; m < order; m++) {
    factorial *= (double)m;
    for (size_t i = 0; i < order; i++)
      for (size_t k = 0; k < order; k++) t->a[i][k][m] /= factorial;
  }
}

static void tabulate(matern_table *t, size_t order) {
  tabulate_moves(t, order);
  tail_series(2 * order - 1, t->tail);
  double integrals[MOST_GAMMAS] = {0.5}; /* of z^m exp(-2 z) */
  for (size_t m = 1; m < MOST_GAMMAS; m++) integrals[m] = integrals[m - 1] * (double)m / 2;
  size_t last = order - 1;
  t->drive = 1 / (square(t->a[0][last][last]) * integrals[2 * last]);
  for (size_t i = 0; i < order; i++)
    for (size_t k = 0; k <= i; k++)
      for (size_t m = 0; m < order; m++)
        for (size_t l = 0; l < order; l++) {
          double part = t->drive * t->a[i][last][m] * t->a[k][last][l] * integrals[m + l];
          t->q[i][k][m + l] += part;
          t->prior[i][k] += part;
        }
}

/* z is capped where nothing is left of the correlation, which also serves for a fresh start. */
static inline double matern_z(const mode *m, double length) {
  double z = m->is.rate * length;
  return z < 1e3 ? z : 1e3;
}

static inline void combine(double *out, const double *weights, const strip *terms,
                           size_t term_count, size_t count) {
  double held[MOST_GAMMAS];
  memcpy(held, weights, term_count * sizeof *held);
  EACH_STEP (j, count) {
    double sum = held[0] * terms[0][j];
    for (size_t m = 1; m < term_count; m++) sum += held[m] * terms[m][j];
    out[j] = sum;
  }
}

/* gammas[m] = P(m + 1, 2 z). Only the last needs a series; the others add terms to it. */
static inline void find_gammas(const matern_table *t, size_t last, const double *z,
                               const double *decay, strip *gammas, size_t count) {
  _Alignas(64) strip terms[MOST_GAMMAS + 1], sum;
  double tail[TAIL_TERMS];
  memcpy(tail, t->tail, sizeof tail);
  EACH_STEP (j, count) sum[j] = terms[0][j] = square(decay[j]);
  for (size_t m = 1; m <= last + 1; m++) {
    strip_term(terms[m], true, 2 / (double)m, terms[m - 1], z, count);
    if (m <= last) strip_add(sum, 1, terms[m], count);
  }
  EACH_STEP (j, count) {
    double near = terms[last + 1][j] * cov_polynomial(2 * z[j], tail, TAIL_TERMS);
    gammas[last][j] = z[j] < 0.25 ? near : 1 - sum[j];
  }
  for (size_t m = last; m > 0; m--)
    EACH_STEP (j, count) gammas[m - 1][j] = gammas[m][j] + terms[m][j];
}

static inline void matern_transition(size_t order, const mode *m, intervals steps, transition out) {
  _Alignas(64) strip z, powers[COV_MOST_ORDER], gammas[MOST_GAMMAS];
  size_t count = steps.count;
  const mode held = {m->is};
  EACH_STEP (j, count) {
    z[j] = matern_z(&held, steps.length[j]);
    powers[0][j] = cov_exp(-z[j]);
  }
  for (size_t k = 1; k < order; k++) strip_term(powers[k], true, 1, powers[k - 1], z, count);
  if (out.q.data) find_gammas(m->table, 2 * order - 2, z, powers[0], gammas, count);
  for (size_t i = 0; i < order; i++)
    for (size_t k = 0; k < order; k++) {
      combine(entry(out.a, i, k), m->table->a[i][k], powers, order, count);
      if (out.q.data && k <= i)
        combine(entry(out.q, i, k), m->table->q[i][k], gammas, 2 * order - 1, count);
    }
}

/* d A / d log rate = z F A, where all rows of F but the last only move those of A up. */
static inline void matern_slope(const mode *m, intervals steps, matrices a, transition out) {
  _Alignas(64) strip z, driven;
  size_t order = m->is.order, last = order - 1, count = steps.count;
  const mode held = {m->is};
  EACH_STEP (j, count) z[j] = matern_z(&held, steps.length[j]);
  for (size_t i = 0; i < order; i++) {
    for (size_t k = 0; k < order; k++) {
      if (i > 0) strip_term(entry(out.a, i - 1, k), true, 1, z, entry(a, i, k), count);
      strip_term(entry(out.a, last, k), i == 0, m->table->drift[i], z, entry(a, i, k), count);
    }
    if (!out.q.data) continue;
    strip_term(driven, true, m->table->drive, z, entry(a, i, last), count);
    for (size_t k = 0; k <= i; k++)
      strip_term(entry(out.q, i, k), true, 1, driven, entry(a, k, last), count);
  }
}

/* ---- Oscillator ----
 *
 * With x = rate length, damping g and h^2 = 1 - g^2, let c = exp(-g x) cos(h x) and
 * s = exp(-g x) sin(h x) / h. Then A = [c + g s, s; -s, c - g s], and the prior is I. */

/* Q[0][0] has cancelled to its third order in x. In u = 2 g x and v^2 = -4 h^2 x^2, it is
 * 4 x^2 u exp(-u) times the sum over k of (u^2k + u^(2k-2) v^2 + ... + v^2k) (1 / (2k + 3)! +
 * u / (2k + 4)!). These are the two series in y^2, where y = 2 x max(1, g) bounds u and v. */
static void tabulate_oscillator(mode *m) {
  double g = m->is.damping, reach = fmax(1, g), u2 = square(g / reach);
  double v2 = (g - 1) / reach * ((g + 1) / reach), power = 1, sum = 1, factorial = 6;
  for (size_t k = 0; k < OSCILLATOR_TERMS; k++) {
    m->series[0][OSCILLATOR_TERMS - 1 - k] = sum / factorial;
    m->series[1][OSCILLATOR_TERMS - 1 - k] = sum / (factorial *= (double)(2 * k + 4));
    factorial *= (double)(2 * k + 5);
    sum = sum * v2 + (power *= u2);
  }
}

static inline double oscillator_x(const mode *m, double length) {
  double x = m->is.rate * length;
  return x < INFINITY ? x : 0;
}

static inline bool is_fresh(const mode *m, double length) {
  return !(m->is.rate * length < INFINITY);
}

/* Above critical damping, the growth of cosh and sinh is cancelled against the decay. */
static inline void swing(const mode *m, intervals steps, const double *tail, double *c, double *s,
                         double *decay) {
  const double g = m->is.damping, h = sqrt(fabs(1 - g)) * sqrt(1 + g), per_h = 1 / h;
  const double turns = h / (2 * M_PI), slow_rate = 1 / (g + h);
  if (g < 1) {
    EACH_STEP (j, steps.count) {
      double x = oscillator_x(m, steps.length[j]), left = cov_exp(-g * x);
      decay[j] = is_fresh(m, steps.length[j]) ? 0 : left;
      c[j] = decay[j] * cov_cos_turns(turns * x);
      s[j] = decay[j] * cov_sin_turns(turns * x) * per_h;
    }
    return;
  }
  EACH_STEP (j, steps.count) {
    double x = oscillator_x(m, steps.length[j]), left = cov_exp(-slow_rate * x);
    double slow = is_fresh(m, steps.length[j]) ? 0 : left, gap = cov_exp(-h * x), w = 2 * h * x;
    double near = x * gap * gap * cov_polynomial(w, tail, TAIL_TERMS);
    decay[j] = slow * gap;
    c[j] = 0.5 * slow * (1 + gap * gap);
    s[j] = slow * (w < 0.5 ? near : 0.5 * (1 - gap * gap) * per_h);
  }
}

static inline void oscillator_transition(const mode *given, intervals steps, transition out) {
  const mode m = *given;
  const double g = m.is.damping, reach = 2 * fmax(1, g);
  double tail[TAIL_TERMS];
  memcpy(tail, m.table->tail, sizeof tail);
  _Alignas(64) strip c, decay;
  double *s = entry(out.a, 0, 1);
  swing(&m, steps, tail, c, s, decay);
  EACH_STEP (j, steps.count) {
    entry(out.a, 0, 0)[j] = c[j] + g * s[j];
    entry(out.a, 1, 0)[j] = -s[j];
    entry(out.a, 1, 1)[j] = c[j] - g * s[j];
  }
  if (!out.q.data) return;
  EACH_STEP (j, steps.count) {
    double x = oscillator_x(&m, steps.length[j]), u = 2 * g * x, y2 = square(reach * x);
    double left = square(decay[j]), gs = g * s[j];
    bool fresh = is_fresh(&m, steps.length[j]);
    double near = left * u * cov_polynomial(u, tail, TAIL_TERMS);
    double lost = (fresh ? 1 : u) < 0.5 ? near : 1 - left;
    double third = 4 * x * x * u * left *
                   (cov_polynomial(y2, m.series[0], OSCILLATOR_TERMS) +
                    u * cov_polynomial(y2, m.series[1], OSCILLATOR_TERMS));
    entry(out.q, 0, 0)[j] = (fresh ? 1 : y2) < 1 ? third : lost - 2 * gs * (c[j] + gs);
    entry(out.q, 1, 0)[j] = 2 * gs * s[j];
    entry(out.q, 1, 1)[j] = lost + 2 * gs * (c[j] - gs);
  }
}

/* d A[0][0] / d g is (s - x c) / h^2. For small h x that is x^2 s (1 - h x cot h x) / (h x)^2. */
static inline double bend(double x, double c, double s, double h2, double per_h2) {
  static const double series[] = {4.0 / 18243225, 1382.0 / 638512875, 2.0 / 93555, 1.0 / 4725,
                                  2.0 / 945,      1.0 / 45,           1.0 / 3};
  double y = h2 * x * x, near = x * x * s * cov_polynomial(y, series, 7);
  return fabs(y) < 0.05 ? near : (s - x * c) * per_h2;
}

static inline void oscillator_slope(const mode *given, mode_field field, intervals steps,
                                    matrices a, transition out) {
  const mode m = {given->is};
  const double g = m.is.damping, h2 = (1 - g) * (1 + g), per_h2 = 1 / h2;
  const double *first = entry(a, 0, 0), *s = entry(a, 0, 1), *last = entry(a, 1, 1);
  double *d_first = entry(out.a, 0, 0), *d_s = entry(out.a, 0, 1), *d_last = entry(out.a, 1, 1);
  if (field == BY_LOG_RATE)
    EACH_STEP (j, steps.count) {
      double x = oscillator_x(&m, steps.length[j]);
      d_first[j] = -x * s[j];
      d_s[j] = x * last[j];
      d_last[j] = d_first[j] - 2 * g * d_s[j];
    }
  else
    EACH_STEP (j, steps.count) {
      double x = oscillator_x(&m, steps.length[j]);
      d_first[j] = bend(x, 0.5 * (first[j] + last[j]), s[j], h2, per_h2);
      d_s[j] = g * d_first[j] - x * s[j];
      d_last[j] = d_first[j] - 2 * s[j] - 2 * g * d_s[j];
    }
  strip_scale(entry(out.a, 1, 0), -1, d_s, steps.count);
  if (!out.q.data) return;
  double *q00 = entry(out.q, 0, 0), *q10 = entry(out.q, 1, 0), *q11 = entry(out.q, 1, 1);
  if (field == BY_LOG_RATE)
    EACH_STEP (j, steps.count) {
      q00[j] = -4 * g * d_first[j] * s[j];
      q10[j] = 4 * g * d_s[j] * s[j];
      q11[j] = 4 * g * d_s[j] * last[j];
    }
  else
    EACH_STEP (j, steps.count) {
      q00[j] = -2 * (first[j] * d_first[j] + s[j] * d_s[j]);
      q10[j] = 2 * s[j] * (s[j] + 2 * g * d_s[j]);
      q11[j] = -2 * (last[j] * d_last[j] + s[j] * d_s[j]);
    }
}

/* ---- Constant, walk and line ---- */

static inline void prior_of(const mode *m, mode_field field, intervals steps, matrices out) {
  const double origin = m->is.origin, *end = steps.end;
  size_t count = steps.count;
  bool value = field == BY_VARIANCE;
  for (size_t i = 0; i < mode_states(&m->is); i++)
    for (size_t k = 0; k <= i; k++) {
      double level = m->is.kind == COV_MODE_MATERN ? m->table->prior[i][k] : i == k;
      strip_fill(entry(out, i, k), value ? level : 0, count);
    }
  if (m->is.kind < COV_MODE_WALK) return;
  double *first_order = entry(out, m->is.kind == COV_MODE_LINE, 0);
  EACH_STEP (j, count) first_order[j] = value ? end[j] - origin : -1;
  if (m->is.kind == COV_MODE_LINE)
    EACH_STEP (j, count) entry(out, 0, 0)[j] = (value ? 1 : 2) * first_order[j] * (end[j] - origin);
}

/* A constant, a line or a walk keeps its state. Only a walk adds to it, except at a fresh start. */
static inline void lasting_transition(const mode *m, mode_field field, intervals steps,
                                      transition out) {
  const double *length = steps.length, kept = field == BY_VARIANCE;
  const double growth = m->is.kind == COV_MODE_WALK ? kept : 0;
  if (out.q.data) prior_of(m, field, steps, out.q);
  for (size_t i = 0; i < mode_states(&m->is); i++)
    for (size_t k = 0; k < mode_states(&m->is); k++) {
      const double level = i == k ? kept : 0, slope = i < k ? kept : 0;
      double *a = entry(out.a, i, k);
      EACH_STEP (j, steps.count) a[j] = length[j] < INFINITY ? level + slope * length[j] : 0;
      if (!out.q.data || k > i) continue;
      double *q = entry(out.q, i, k);
      EACH_STEP (j, steps.count) q[j] = length[j] < INFINITY ? growth * length[j] : q[j];
    }
}

/* ---- Any mode ---- */

void mode_prepare(mode *m, matern_tables tables, arena *memory) {
  if (m->is.kind == COV_MODE_OSCILLATOR) tabulate_oscillator(m);
  /* An oscillator's envelope decays as a first-order Matern does, and so shares its series. */
  size_t order = m->is.kind == COV_MODE_MATERN ? m->is.order : 1;
  if (!tables[order] && (tables[order] = NEW(memory, matern_table, 1)))
    tabulate(tables[order], order);
  m->table = tables[order];
}

COV_VECTOR static void any_transition(const mode *m, intervals steps, transition out) {
  if (m->is.kind == COV_MODE_OSCILLATOR)
    oscillator_transition(m, steps, out);
  else if (m->is.kind != COV_MODE_MATERN)
    lasting_transition(m, BY_VARIANCE, steps, out);
  else
    switch (m->is.order) {
    case 1: matern_transition(1, m, steps, out); break;
    case 2: matern_transition(2, m, steps, out); break;
    case 3: matern_transition(3, m, steps, out); break;
    default: matern_transition(m->is.order, m, steps, out);
    }
}

COV_VECTOR static void any_slope(const mode *m, mode_field field, intervals steps, matrices a,
                                 transition out) {
  if (m->is.kind == COV_MODE_OSCILLATOR)
    oscillator_slope(m, field, steps, a, out);
  else if (m->is.kind == COV_MODE_MATERN)
    matern_slope(m, steps, a, out);
  else
    lasting_transition(m, field, steps, out);
}

void mode_transition(const mode *m, intervals steps, transition out) {
  any_transition(m, steps, out);
}

void mode_slope(const mode *m, mode_field field, intervals steps, matrices a, transition out) {
  any_slope(m, field, steps, a, out);
}

void mode_prior(const mode *m, mode_field field, intervals steps, matrices out) {
  prior_of(m, field, steps, out);
}

void mode_scale_by_prior(const mode *m, intervals steps, double *product) {
  int powers = m->is.kind == COV_MODE_LINE ? 2 : m->is.kind == COV_MODE_WALK;
  while (powers-- > 0)
    EACH_STEP (j, steps.count) product[j] *= steps.end[j] - m->is.origin;
}
