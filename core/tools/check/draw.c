/* Random parameters and points, biased towards the corners where kernels go wrong. */
#include "kernel/type.h"
#include "tools/check/trial.h"

#include <gsl/gsl_randist.h>

double rounded(double value, int digits) {
  double places = digits - 1 - floor(log10(fabs(value)));
  if (!(fabs(places) <= 22)) return value; /* larger powers of ten are inexact */
  double unit = pow(10, fabs(places));
  return places >= 0 ? round(value * unit) / unit : round(value / unit) * unit;
}

/* Even on a log scale, where there is one. */
static double between(gsl_rng *random, double low, double high) {
  if (low > 0) return exp(gsl_ran_flat(random, log(low), log(high)));
  return gsl_ran_flat(random, low, high);
}

/* A fit takes a shape over its declared range, and anything else near the scale of the data. */
static double propose(const cov_param_def *def, gsl_rng *random) {
  double low = def->search_min, high = def->search_max, chance = gsl_rng_uniform(random);
  if (def->role != COV_ROLE_SHAPE && def->role != COV_ROLE_CORRELATION) {
    low = fmax(def->min, def->role == COV_ROLE_POSITION ? -4 : 0.05);
    high = fmin(def->max, def->role == COV_ROLE_POSITION ? 4 : 20);
    if (!(low < high)) return between(random, def->search_min, def->search_max);
  }
  if (def->flags & COV_INTEGER) high = fmin(high, def->initial + 8);
  if (chance < 0.1) return def->flags & COV_MIN_ALLOWED ? def->min : low;
  if (chance < 0.2) return def->flags & COV_MAX_ALLOWED ? def->max : high;
  double near =
      def->initial == 0 ? gsl_ran_flat(random, -2, 2) : def->initial * between(random, 0.2, 5);
  bool use_near = chance < 0.6 && low < near && near < high;
  return rounded(use_near ? near : between(random, low, high), 3);
}

/* Products of random vectors, and singular, since a user's matrix may be. */
static void draw_matrix(trial *t, gsl_rng *random) {
  enum { RANK = MATRIX_SIZE - 2 };
  double vectors[MATRIX_SIZE][RANK];
  for (size_t i = 0; i < MATRIX_SIZE; i++) {
    for (size_t k = 0; k < RANK; k++) vectors[i][k] = round(gsl_ran_flat(random, -3, 3));
    for (size_t j = 0; j <= i; j++) {
      double dot = 0;
      for (size_t k = 0; k < RANK; k++) dot += vectors[i][k] * vectors[j][k];
      t->matrix[i * MATRIX_SIZE + j] = t->matrix[j * MATRIX_SIZE + i] = dot;
    }
  }
}

void draw_parameters(trial *t, gsl_rng *random) {
  for (size_t k = 0; k < t->places; k++) {
    const cov_param_def *def = t->owners[k];
    if (t->def->entries && def->flags & COV_SETTING) continue;
    double value = t->number == 0 ? def->initial : propose(def, random);
    if (def->flags & COV_INTEGER) value = round(value);
    t->p[k] = param_def_admits(def, value) ? value : def->initial;
  }
  draw_matrix(t, random);
}

/* Takes a number from -1 to 1 into the domain. */
static double place(const trial *t, double unit) {
  cov_domain domain = t->domain;
  double x = unit * (domain.integer ? 4 * fmax(1, t->spread) : t->spread);
  if (isfinite(domain.min) && isfinite(domain.max))
    x = domain.min * (1 - fabs(unit)) + domain.max * fabs(unit);
  else if (isfinite(domain.min))
    x = domain.min + fabs(x);
  else if (isfinite(domain.max))
    x = domain.max - fabs(x);
  return fmin(fmax(domain.integer ? round(x) : x, domain.min), domain.max) + 0.0; /* never -0 */
}

/* Coordinates are short binary fractions: they print exactly, and shift without rounding. Every
 * third trial takes them from a coarse lattice, where ties and equal distances are common. */
void draw_points(trial *t, gsl_rng *random) {
  enum { ANY, REPEATED, CLOSE, OPPOSITE, ORIGIN, EDGE, SPECIAL };
  t->spread = t->number == 0 ? 2 : exp2(round(gsl_ran_flat(random, -2.5, 3.5)));
  double steps = t->number % 3 == 2 ? 4 : 64;
  for (size_t i = 0; i < t->inputs; i++) {
    double units[POINTS];
    for (size_t j = 0; j < POINTS; j++)
      units[j] = round(gsl_ran_flat(random, -steps, steps)) / steps;
    double *special = units + POINTS - SPECIAL;
    special[REPEATED] = special[ANY];
    special[CLOSE] = special[ANY] - copysign(0x1p-12, special[ANY]);
    special[OPPOSITE] = -special[ANY];
    special[ORIGIN] = 0;
    special[EDGE] = 1;
    for (size_t j = 0; j < POINTS; j++) t->points[j * t->inputs + i] = place(t, units[j]);
  }
}
