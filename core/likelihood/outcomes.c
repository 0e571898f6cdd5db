/* The distribution of y at one f, from its density alone. It is summed or integrated over panels
 * that double in width on both sides of the mode, in a variable t that has no ends: y, its log or
 * its logit. A probability of exactly 0 is taken apart, since it may be a mode of its own. */
#include "likelihood/host.h"

#include <float.h>
#include <gsl/gsl_integration.h>

enum { NODES = 16, SCAN = 48, MOST_PANELS = 100 };
static const double NEGLIGIBLE = 1e-11; /* a panel's share of the mass, and of the variance */
static const double FLAT = 1e-6;        /* a fall of the log density that counts as none */
static const double FURTHEST_LOG = 700, NEAREST_TO_ZERO = -290, NEAREST_TO_ONE = 36,
                    LARGEST_COUNT = 1e15;

typedef struct outcomes {
  const likelihood *l;
  cov_observation at;
  cov_support support;
  bool discrete;
  double low, high; /* the ends of t. Whole numbers lie in the middles of unit intervals */
  double zero;      /* the probability that is taken apart */
  double mode, width;
} outcomes;

/* Sums of the probability times the powers of y less the mode's. */
typedef struct sums {
  double mass, first, second;
} sums;

static double y_at(const outcomes *o, double t) {
  if (o->discrete) return round(t);
  return o->support == COV_REALS ? t : o->support == COV_PROPORTIONS ? logistic(t) : exp(t);
}

static double t_at(const outcomes *o, double y) {
  if (o->discrete) return floor(y) + 0.5;
  return o->support == COV_REALS ? y : o->support == COV_PROPORTIONS ? log(y / (1 - y)) : log(y);
}

/* The log density of t. */
static void evaluate(const outcomes *o, const double *t, size_t count, double *y, double *out) {
  for (size_t j = 0; j < count; j++) y[j] = y_at(o, t[j]);
  host_log_densities(o->l, o->at, y, count, out);
  for (size_t j = 0; j < count; j++) {
    if (o->support == COV_PROPORTIONS) out[j] -= softplus(t[j]) + softplus(-t[j]);
    if (o->support == COV_POSITIVE || o->support == COV_NONNEGATIVE) out[j] += t[j];
    if (isnan(out[j])) out[j] = -INFINITY;
  }
}

static double within(const outcomes *o, double t) {
  return o->discrete ? clamp(round(t), o->low + 0.5, o->high - 0.5) : clamp(t, o->low, o->high);
}

/* Scans ever further from a first guess, and then closes in on the best point. */
static double find_mode(const outcomes *o, double guess, double unit) {
  enum { MOST_ROUNDS = 40 };
  double t[SCAN], y[SCAN], value[SCAN];
  size_t count = SCAN, best = 0;
  for (size_t j = 0; j < SCAN; j++) t[j] = within(o, guess + unit * sinh((double)j - SCAN / 2.0));
  for (int round = 0;; round++) {
    evaluate(o, t, count, y, value);
    best = count / 2;
    for (size_t j = 0; j < count; j++)
      if (value[j] > value[best]) best = j;
    size_t before = best, after = best;
    while (before > 0 && t[before] == t[best]) before--;
    while (after + 1 < count && t[after] == t[best]) after++;
    double low = t[before], high = t[after];
    bool flat = value[best] - fmin(value[before], value[after]) < FLAT && round > 0;
    if (flat || round == MOST_ROUNDS || !(high - low > (o->discrete ? 2 : 0))) return t[best];
    count = NODES;
    for (size_t j = 0; j < count; j++)
      t[j] = within(o, low + (high - low) * (double)j / (NODES - 1));
  }
}

/* The least distance at which the density has fallen well, on either side. */
static double find_width(const outcomes *o, double unit) {
  if (o->discrete) return NODES;
  double t[SCAN + 1], y[SCAN + 1], value[SCAN + 1];
  t[SCAN] = o->mode;
  for (int j = 0; j < SCAN; j++)
    t[j] = within(o, o->mode + ldexp(j % 2 ? unit : -unit, j / 2 * 2 - SCAN / 2));
  evaluate(o, t, SCAN + 1, y, value);
  int j = 0;
  while (j < SCAN - 1 && value[j] > value[SCAN] - 1) j++;
  return ldexp(unit, j / 2 * 2 - SCAN / 2 - 1);
}

static outcomes outcomes_of(const likelihood *l, cov_observation at) {
  const cov_family_traits *traits = &l->family->traits;
  outcomes o = {l, at, traits->support, traits->discrete, -FURTHEST_LOG, FURTHEST_LOG};
  double unit = 1, guess = clamp(at.f, -FURTHEST_LOG, FURTHEST_LOG);
  if (o.support == COV_REALS) {
    o.low = -DBL_MAX, o.high = DBL_MAX;
    unit = unit_of(l->family, l->params, at.noise);
    guess = traits->log_link ? exp(guess) : at.f;
  }
  if (o.support == COV_PROPORTIONS) o.low = NEAREST_TO_ZERO, o.high = NEAREST_TO_ONE;
  if (o.discrete) {
    double last = o.support == COV_COUNTS      ? LARGEST_COUNT
                  : o.support == COV_SUCCESSES ? at.datum
                  : o.support == COV_BINARY    ? 1
                                               : (double)traits->classes - 1;
    o.low = 0.5, o.high = last + 0.5;
    guess = fmin(last, o.support == COV_COUNTS ? exp(guess) : last * logistic(guess));
  }
  if (o.discrete || o.support == COV_NONNEGATIVE) {
    host_log_densities(l, at, &(double){0}, 1, &o.zero);
    o.zero = exp(o.zero);
  }
  bool few = o.discrete && o.high < 2 * NODES;
  o.mode = few ? o.low : find_mode(&o, guess, unit) + (o.discrete ? 0.5 : 0);
  o.width = find_width(&o, unit);
  return o;
}

/* Whole numbers are summed one by one while a batch holds them. */
static sums integrate(const outcomes *o, double from, double to) {
  double t[COV_BATCH], weight[COV_BATCH], y[COV_BATCH], value[COV_BATCH];
  if (!(to > from)) return (sums){0};
  bool each = o->discrete && to - from <= COV_BATCH;
  size_t count = each ? (size_t)(to - from) : o->discrete ? 4 * NODES : NODES;
  /* GSL has tables of these sizes built in, and allocates nothing for them. */
  gsl_integration_glfixed_table *gauss = each ? NULL : gsl_integration_glfixed_table_alloc(count);
  for (size_t j = 0; j < count; j++) {
    t[j] = from + 0.5 + (double)j, weight[j] = 1;
    if (!each) gsl_integration_glfixed_point(from, to, j, &t[j], &weight[j], gauss);
  }
  if (gauss) gsl_integration_glfixed_table_free(gauss);
  evaluate(o, t, count, y, value);
  sums s = {0};
  double centre = y_at(o, o->mode);
  for (size_t j = 0; j < count; j++) {
    double mass = weight[j] * exp(value[j]), off = y[j] - centre;
    if (mass == 0) continue;
    s.mass += mass, s.first += mass * off, s.second += mass * off * off;
  }
  return s;
}

/* The panels in rising order. */
typedef struct panels {
  double edges[2 * MOST_PANELS + 1], mass[2 * MOST_PANELS];
  size_t first, end;
  sums all;
  bool settled;
} panels;

static void lay_panels(const outcomes *o, panels *p) {
  double centre = y_at(o, o->mode);
  p->all = (sums){o->zero, -o->zero * centre, o->zero * centre * centre};
  p->edges[p->first = p->end = MOST_PANELS] = o->mode;
  p->settled = true;
  for (int side = 1; side >= -1; side -= 2) {
    double edge = o->mode;
    sums own = {0};
    for (int k = 0;; k++) {
      double next = clamp(o->mode + side * ldexp(o->width, k), o->low, o->high);
      if (next == edge) break;
      sums s = integrate(o, fmin(edge, next), fmax(edge, next));
      p->mass[side > 0 ? p->end++ : --p->first] = s.mass;
      p->edges[side > 0 ? p->end : p->first] = edge = next;
      p->all.mass += s.mass, p->all.first += s.first, p->all.second += s.second;
      own.mass += s.mass, own.second += s.second;
      if (s.mass <= NEGLIGIBLE * own.mass && s.second <= NEGLIGIBLE * own.second) break;
      if (k + 1 < MOST_PANELS) continue;
      p->settled = false;
      break;
    }
  }
}

outcome_moments outcomes_moments(const likelihood *l, cov_observation at) {
  outcomes o = outcomes_of(l, at);
  panels p;
  lay_panels(&o, &p);
  double shift = p.all.first / p.all.mass;
  return (outcome_moments){p.all.mass, y_at(&o, o.mode) + shift,
                           p.settled ? fmax(0, p.all.second / p.all.mass - square(shift))
                                     : INFINITY};
}

double outcomes_cdf(const likelihood *l, cov_observation at) {
  cov_support support = l->family->traits.support;
  if (support != COV_REALS && at.y < 0) return 0;
  outcomes o;
  if (l->family->traits.discrete && at.y < COV_BATCH) {
    o = (outcomes){l, at, support, true};
    return fmin(1, integrate(&o, -0.5, t_at(&o, at.y)).mass);
  }
  o = outcomes_of(l, at);
  panels p;
  lay_panels(&o, &p);
  double t = t_at(&o, at.y), sum = o.zero;
  for (size_t k = p.first; k < p.end && p.edges[k] < t; k++)
    sum += p.edges[k + 1] <= t ? p.mass[k] : integrate(&o, p.edges[k], t).mass;
  return fmin(1, sum / p.all.mass);
}

double outcomes_quantile(const likelihood *l, cov_observation at, double probability) {
  enum { HALVINGS = 30 };
  outcomes o = outcomes_of(l, at);
  panels p;
  lay_panels(&o, &p);
  if (!(p.all.mass > 0)) return NAN;
  double left = probability * p.all.mass - o.zero;
  if ((left < 0 && o.zero > 0) || p.first == p.end) return 0;
  size_t k = p.first;
  while (k + 1 < p.end && left >= p.mass[k]) left -= p.mass[k++];
  double low = p.edges[k], high = p.edges[k + 1];
  for (int i = 0; o.discrete ? high - low > 1 : i < HALVINGS; i++) {
    double middle = low + (o.discrete ? floor((high - low) / 2) : (high - low) / 2);
    double mass = integrate(&o, low, middle).mass;
    if (mass > left)
      high = middle;
    else
      low = middle, left -= mass;
  }
  return y_at(&o, (low + high) / 2);
}
