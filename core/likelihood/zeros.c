/* Zero inflation and zero truncation of any family, for inference.
 *
 * Let z be the log of the inner family's probability of a 0 at f. Truncation adds
 * h(z) = -log(1 - exp(z)) to each row's log density. Inflation by a probability p gives a 0 the log
 * density h(z) = log(p + (1 - p) exp(z)), and adds log(1 - p) to that of any other y. All the
 * derivatives then follow from the inner family's by the chain rule. */
#include "likelihood/zeros.h"

#include "likelihood/host.h"

#include <string.h>

static const cov_param_def probability_def = {.name = "zero_probability",
                                              .initial = 0.2,
                                              .min = 0,
                                              .max = 1,
                                              .search_min = 1e-6,
                                              .search_max = 0.999};

static bool is_inflated(const observations *o) { return o->family->traits.zeros == COV_INFLATED; }
static double probability_of(const observations *o) {
  return o->params[param_count_of(o->family->inner)];
}

/* Whether a row's log density has the inner family's own in it, and whether it has h(z). */
static bool has_inner(const observations *o, size_t row) {
  return !is_inflated(o) || o->y[row] > 0;
}
static bool has_outer(const observations *o, size_t row) {
  return !is_inflated(o) || o->y[row] == 0;
}

static observations inner_row(const observations *o, size_t row) {
  observations one = some_rows(o, row, 1);
  one.family = o->family->inner;
  return one;
}

static observations zero_row(const observations *o, size_t row) {
  static const double zero = 0;
  observations one = inner_row(o, row);
  one.y = &zero;
  return one;
}

/* h and its first three derivatives. */
typedef struct outer {
  double value, first, second, third;
} outer;

static outer outer_at(const observations *o, double z) {
  if (is_inflated(o)) {
    double p = probability_of(o), log_odds = z + log1p(-p) - log(p);
    double own = logistic(log_odds), other = logistic(-log_odds);
    return (outer){log(p) + softplus(log_odds), own, own * other, own * other * (other - own)};
  }
  const double nearest_one = -1e-100; /* so that the cube of the odds is finite */
  double rest = -expm1(fmin(z, nearest_one)), odds = exp(z) / rest;
  return (outer){-log(rest), odds, odds * (1 + odds), odds * (1 + odds) * (1 + 2 * odds)};
}

/* z at one f, its derivatives, and h there. */
typedef struct zero_term {
  double slope, curvature;
  outer h;
} zero_term;

static zero_term zero_term_at(const observations *o, size_t row, double f) {
  observations zero = zero_row(o, row);
  zero_term term;
  double z;
  zero.family->at_row(&zero, 0, &f, 1, (density_terms){&z, &term.slope, &term.curvature});
  term.h = outer_at(o, z + zero.family->log_constant(&zero));
  return term;
}

/* ---- The log density ---- */

static void add_outer(const observations *o, size_t row, const double *f, size_t count,
                      density_terms out) {
  observations zero = zero_row(o, row);
  double constant = zero.family->log_constant(&zero);
  double z[COV_BATCH], slope[COV_BATCH], curvature[COV_BATCH];
  bool bends = out.slope || out.curvature;
  for (size_t first = 0; first < count; first += COV_BATCH) {
    size_t size = smaller(COV_BATCH, count - first);
    zero.family->at_row(&zero, 0, f + first, size,
                        (density_terms){z, bends ? slope : NULL, bends ? curvature : NULL});
    for (size_t k = 0; k < size; k++) {
      outer h = outer_at(o, z[k] + constant);
      if (out.value) out.value[first + k] += h.value;
      if (out.slope) out.slope[first + k] += h.first * slope[k];
      if (out.curvature)
        out.curvature[first + k] += h.first * curvature[k] - h.second * slope[k] * slope[k];
    }
  }
}

static void at_row(const observations *o, size_t row, const double *f, size_t count,
                   density_terms out) {
  observations one = inner_row(o, row);
  double *arrays[] = {out.value, out.slope, out.curvature};
  for (size_t k = 0; k < 3; k++)
    if (arrays[k]) memset(arrays[k], 0, count * sizeof(double));
  if (has_inner(o, row)) one.family->at_row(&one, 0, f, count, out);
  if (has_outer(o, row)) add_outer(o, row, f, count, out);
}

static double log_density(const observations *o, const double *f) {
  double sum = 0, value;
  for (size_t i = 0; i < o->count; i++) {
    at_row(o, i, f + i, 1, (density_terms){&value});
    sum += value;
  }
  return sum;
}

static double log_constant(const observations *o) {
  double sum = 0, each = is_inflated(o) ? log1p(-probability_of(o)) : 0;
  for (size_t i = 0; i < o->count; i++) {
    observations one = inner_row(o, i);
    if (has_inner(o, i)) sum += each + one.family->log_constant(&one);
  }
  return sum;
}

static void slopes(const observations *o, const double *f, double *slope, double *curvature) {
  observations all = *o;
  all.family = o->family->inner;
  all.family->slopes(&all, f, slope, curvature);
  for (size_t i = 0; i < o->count; i++) {
    if (!has_inner(o, i)) slope[i] = curvature[i] = 0;
    if (has_outer(o, i)) add_outer(o, i, f + i, 1, (density_terms){NULL, slope + i, curvature + i});
  }
}

static void curvature_slopes(const observations *o, const double *f, double *out) {
  observations all = *o;
  all.family = o->family->inner;
  all.family->curvature_slopes(&all, f, out);
  for (size_t i = 0; i < o->count; i++) {
    if (!has_outer(o, i)) continue;
    observations zero = zero_row(o, i);
    zero_term z = zero_term_at(o, i, f[i]);
    double own;
    zero.family->curvature_slopes(&zero, f + i, &own);
    out[i] = (has_inner(o, i) ? out[i] : 0) + z.h.first * own +
             (3 * z.h.second * z.curvature - z.h.third * z.slope * z.slope) * z.slope;
  }
}

static void guesses(const observations *o, double *guess, double *precision) {
  observations all = *o;
  all.family = o->family->inner;
  all.family->guesses(&all, guess, precision);
}

/* ---- Derivatives by the parameters ---- */

/* Adds a multiple of the inner family's gradient at one row. */
static void add_inner_gradient(observations one, double f, double move, double variance,
                               double multiple, double *by_param) {
  double own[COV_MOST_FAMILY_PARAMS], no_noise;
  if (!one.family->gradient) return;
  one.family->gradient(&one, &f, &move, &variance, &no_noise, own);
  for (size_t k = 0; k < param_count_of(one.family); k++) by_param[k] += multiple * own[k];
}

/* The derivative by the probability of something that depends on it through h alone, and whose
 * derivative by z is given. */
static double by_probability(const observations *o, double total_weight, double by_z) {
  double p = probability_of(o);
  return (total_weight - by_z / (1 - p)) / p;
}

static void add_row_gradient(const observations *o, size_t row, double f, double move,
                             double variance, double *by_param) {
  size_t own = param_count_of(o->family->inner);
  if (has_inner(o, row)) add_inner_gradient(inner_row(o, row), f, move, variance, 1, by_param);
  if (!has_outer(o, row)) {
    by_param[own] -= 1 / (1 - probability_of(o));
    return;
  }
  zero_term z = zero_term_at(o, row, f);
  double by_z = z.h.first + move * z.h.second * z.slope -
                variance / 2 * (z.h.second * z.curvature - z.h.third * z.slope * z.slope);
  /* The inner family's gradient always has z itself once, and the second call corrects for that. */
  add_inner_gradient(zero_row(o, row), f, move * z.h.first + variance * z.h.second * z.slope,
                     variance * z.h.first, 1, by_param);
  add_inner_gradient(zero_row(o, row), f, 0, 0, by_z - 1, by_param);
  if (is_inflated(o)) by_param[own] += by_probability(o, 1, by_z);
}

/* NOLINTBEGIN(readability-non-const-parameter): these families have no noise */
static void gradient(const observations *o, const double *f, const double *move,
                     const double *variance, double *by_noise, double *by_param) {
  (void)by_noise;
  memset(by_param, 0, param_count_of(o->family) * sizeof *by_param);
  for (size_t i = 0; i < o->count; i++)
    add_row_gradient(o, i, f[i], move[i], variance[i], by_param);
}
/* NOLINTEND(readability-non-const-parameter) */

/* The sum of the squares of the rows' scores. */
static double information(const observations *o, const double *f, size_t param) {
  double sum = 0;
  for (size_t i = 0; i < o->count; i++) {
    double score[COV_MOST_FAMILY_PARAMS] = {0};
    add_row_gradient(o, i, f[i], 0, 0, score);
    sum += square(score[param]);
  }
  return sum;
}

static void row_gradient(const observations *o, size_t row, const double *f, const double *weight,
                         size_t count, double *by_noise, double *by_param) {
  observations one = inner_row(o, row), zero = zero_row(o, row);
  const likelihood_ops *inner = one.family;
  if (has_inner(o, row)) inner->row_gradient(&one, 0, f, weight, count, by_noise, by_param);
  if (!has_outer(o, row)) return;
  double constant = inner->log_constant(&zero), by_z[COV_BATCH], total = 0, total_by_z = 0;
  for (size_t first = 0; first < count; first += COV_BATCH) {
    size_t size = smaller(COV_BATCH, count - first);
    inner->at_row(&zero, 0, f + first, size, (density_terms){by_z});
    for (size_t k = 0; k < size; k++) {
      by_z[k] = weight[first + k] * outer_at(o, by_z[k] + constant).first;
      total += weight[first + k], total_by_z += by_z[k];
    }
    inner->row_gradient(&zero, 0, f + first, by_z, size, by_noise, by_param);
  }
  double of_constant[COV_MOST_FAMILY_PARAMS] = {0};
  inner->constant_gradient(&zero, by_noise, of_constant);
  for (size_t k = 0; k < param_count_of(inner); k++) by_param[k] += total_by_z * of_constant[k];
  if (is_inflated(o)) by_param[param_count_of(inner)] += by_probability(o, total, total_by_z);
}

static void constant_gradient(const observations *o, double *by_noise, double *by_param) {
  for (size_t i = 0; i < o->count; i++) {
    if (!has_inner(o, i)) continue;
    observations one = inner_row(o, i);
    one.family->constant_gradient(&one, by_noise, by_param);
    if (is_inflated(o)) by_param[param_count_of(one.family)] -= 1 / (1 - probability_of(o));
  }
}

/* ---- Making one ---- */

static cov_status check(const likelihood_ops *family, double y, double datum, size_t number,
                        cov_error *error) {
  if (y == 0 && family->traits.zeros == COV_TRUNCATED)
    return FAIL(error, COV_INVALID, "the amounts of a hurdle are above 0, but row %zu has 0",
                number);
  return y == 0 ? COV_OK : family->inner->check(family->inner, y, datum, number, error);
}

static void wrap(likelihood_ops *ops, cov_zeros zeros) {
  if (zeros == COV_INFLATED) ops->traits.params[param_count_of(ops)] = probability_def;
  /* Truncation keeps an exponential family in its natural parameter so, and thus concave. */
  ops->concave = zeros == COV_TRUNCATED && ops->linear_in_rate;
  ops->linear_in_rate = false;
  ops->hosted = NULL;
  if (zeros == COV_TRUNCATED) ops->separation = "it alone can fit some amounts that are all 1";
  ops->log_density = log_density;
  ops->log_constant = log_constant;
  ops->slopes = slopes;
  ops->curvature_slopes = curvature_slopes;
  ops->guesses = guesses;
  ops->gradient = param_count_of(ops) ? gradient : NULL;
  ops->information = information;
  ops->at_row = at_row;
  ops->row_gradient = row_gradient;
  ops->constant_gradient = constant_gradient;
  (zeros == COV_INFLATED ? predict_as_inflated : predict_as_truncated)(ops);
}

static cov_status admit(const likelihood_ops *base, cov_zeros zeros, cov_error *error) {
  const cov_family_traits *traits = &base->traits;
  bool is_positive = traits->support == COV_POSITIVE || traits->support == COV_PROPORTIONS;
  if (traits->zeros) return FAIL(error, COV_INVALID, "the zeros are accounted for already");
  if (zeros == COV_INFLATED && param_count_of(base) == COV_MOST_FAMILY_PARAMS)
    return FAIL(error, COV_INVALID, "the %s likelihood has too many parameters", traits->name);
  if (has_own_zeros(traits) || (zeros == COV_HURDLE && (is_positive || traits->gaussian)))
    return COV_OK;
  if (is_positive || traits->gaussian)
    return FAIL(error, COV_INVALID,
                "the %s likelihood has no zeros of its own to inflate; give zeros=\"hurdle\"%s",
                traits->name, is_positive ? "" : " with a transform, or a likelihood for counts");
  return FAIL(error, COV_INVALID,
              "the %s likelihood cannot go with `zeros`, which is for counts and amounts",
              traits->name);
}

cov_status family_with_zeros(cov_family base, cov_zeros zeros, cov_family *family,
                             cov_error *error) {
  TRY(family_load(base, error));
  const likelihood_ops *inner = family_ops(base);
  TRY(admit(inner, zeros, error));
  likelihood_ops ops;
  memcpy(&ops, inner, sizeof ops);
  ops.inner = inner;
  ops.check = check;
  ops.traits.zeros = zeros;
  ops.traits.base = base;
  if (zeros != COV_HURDLE) wrap(&ops, zeros);
  return family_keep(&ops, family, error);
}

cov_status cov_family_inflated(cov_family base, cov_family *family, cov_error *error) {
  return family_with_zeros(base, COV_INFLATED, family, error);
}
