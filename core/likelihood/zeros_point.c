/* Zero inflation and zero truncation of any family, for prediction at one point. */
#include "likelihood/zeros.h"

#include "likelihood/host.h"

static likelihood inner_of(const likelihood *l) {
  likelihood inner = *l;
  inner.family = l->family->inner;
  return inner;
}

/* ---- Inflation: a mixture of 0 and the inner family ---- */

static double share_of_inner(const likelihood *l) {
  return 1 - l->params[param_count_of(l->family->inner)];
}

static double inflated_response(const likelihood *l, row_data row, double f) {
  likelihood inner = inner_of(l);
  return share_of_inner(l) * likelihood_response(&inner, row, f);
}

static response_moments inflated_moments(const likelihood *l, row_data row, double centre,
                                         double sd) {
  likelihood inner = inner_of(l);
  response_moments own = likelihood_moments(&inner, row, centre, sd);
  double share = share_of_inner(l);
  return (response_moments){share * own.mean, square(share) * own.variance,
                            share * (own.observed_variance + (1 - share) * square(own.mean))};
}

static double inflated_log_predictive(const likelihood *l, row_data row, double y, double centre,
                                      double sd) {
  likelihood inner = inner_of(l);
  double share = share_of_inner(l), own = likelihood_log_predictive(&inner, row, y, centre, sd);
  return y == 0 ? log1p(share * expm1(own)) : log(share) + own;
}

static cumulative inflated_cdf(const likelihood *l, row_data row, double y, double centre,
                               double sd) {
  likelihood inner = inner_of(l);
  cumulative own = likelihood_cdf(&inner, row, y, centre, sd);
  double share = share_of_inner(l);
  return (cumulative){(y > 0) * (1 - share) + share * own.below, 1 - share + share * own.through};
}

static double inflated_draw(const likelihood *l, row_data row, double f, gsl_rng *generator) {
  likelihood inner = inner_of(l);
  double own = likelihood_draw(&inner, row, f, generator);
  return isnan(own) || gsl_rng_uniform(generator) < share_of_inner(l) ? own : 0;
}

void predict_as_inflated(likelihood_ops *ops) {
  ops->response = inflated_response;
  ops->moments = inflated_moments;
  ops->log_predictive = inflated_log_predictive;
  ops->cdf = inflated_cdf;
  ops->draw = inflated_draw;
}

/* ---- Truncation: the inner family, given that y is above 0 ---- */

static const double REACH = 7; /* of an average over f, in sds */
/* Where a y above 0 is rarer than this, dividing by its probability would lose all digits. The
 * truncated distribution has long reached its limit there, so f is raised until it is not. */
static const double RAREST = 1e-8;

/* The probability of a y above 0, at an f that may be raised. */
static double presence_at(const likelihood *inner, row_data row, double *f) {
  enum { MOST_STEPS = 100 };
  double presence = -expm1(likelihood_log_predictive(inner, row, 0, *f, 0));
  for (int step = 0; presence < RAREST && step < MOST_STEPS; step++) {
    *f += 1 + log(RAREST / fmax(presence, square(RAREST)));
    presence = -expm1(likelihood_log_predictive(inner, row, 0, *f, 0));
  }
  return presence;
}

static double truncated_response(const likelihood *l, row_data row, double f) {
  if (row.datum == 0) return 0;
  likelihood inner = inner_of(l);
  double presence = presence_at(&inner, row, &f);
  return likelihood_response(&inner, row, f) / presence;
}

static response_moments truncated_moments(const likelihood *l, row_data row, double centre,
                                          double sd) {
  const double width = 2;
  if (row.datum == 0) return (response_moments){0, 0, 0};
  if (isnan(centre + sd + row.datum)) return (response_moments){NAN, NAN, NAN};
  likelihood inner = inner_of(l);
  /* The square of exp(f) has its weight this far up. */
  double tilt = l->family->traits.log_link ? 2 * square(sd) : 0;
  latent_rule rule = latent_rule_for((latent_range){
      centre, sd, centre - REACH * sd, centre + REACH * sd + tilt, -log(row.datum), width});
  double median = truncated_response(l, row, centre), total = 0, first = 0, second = 0, scatter = 0;
  for (size_t k = 0; k < rule.count; k++) {
    double weight, f = latent_node(&rule, k, &weight), presence = presence_at(&inner, row, &f);
    weight = exp(weight);
    if (weight == 0) continue;
    response_moments own = likelihood_moments(&inner, row, f, 0);
    double mean = own.mean / presence, off = mean - median;
    total += weight, first += weight * off, second += weight * square(off);
    scatter += weight * fmax(0, own.observed_variance / presence - (1 - presence) * square(mean));
  }
  first /= total;
  double variance = fmax(0, second / total - square(first));
  return (response_moments){median + first, variance, variance + scatter / total};
}

static cumulative truncated_cdf(const likelihood *l, row_data row, double y, double centre,
                                double sd) {
  if (isnan(y + centre + sd + row.datum)) return (cumulative){NAN, NAN};
  if (y == 0 || row.datum == 0) return (cumulative){y > 0, row.datum == 0};
  likelihood inner = inner_of(l);
  latent_rule rule = latent_rule_for(range_for_row(l, row, y, centre, sd, REACH));
  double total = 0, below = 0, through = 0;
  for (size_t k = 0; k < rule.count; k++) {
    double weight, f = latent_node(&rule, k, &weight), presence = presence_at(&inner, row, &f);
    weight = exp(weight);
    cumulative own = likelihood_cdf(&inner, row, y, f, 0);
    total += weight;
    below += weight * fmax(0, 1 - (1 - own.below) / presence);
    through += weight * fmax(0, 1 - (1 - own.through) / presence);
  }
  return (cumulative){below / total, through / total};
}

/* By rejection, or where nearly all draws would be rejected, by bisection on the log of y. */
static double truncated_draw(const likelihood *l, row_data row, double f, gsl_rng *generator) {
  enum { HALVINGS = 50 };
  const double too_rare = 0.01, least = 1e-30;
  if (row.datum == 0) return 0;
  likelihood inner = inner_of(l);
  double presence = presence_at(&inner, row, &f), y = 0;
  while (!(presence < too_rare) && y == 0) y = likelihood_draw(&inner, row, f, generator);
  if (y != 0) return y;
  bool is_whole = l->family->traits.discrete;
  double wanted = 1 - presence * gsl_rng_uniform_pos(generator), low = least, high = 1;
  while (high < 1 / least && likelihood_cdf(&inner, row, high, f, 0).through < wanted)
    low = high, high *= 2;
  for (int k = 0; k < HALVINGS && !(is_whole && high - low <= 1); k++) {
    double middle = is_whole ? floor((low + high) / 2) : sqrt(low * high);
    *(likelihood_cdf(&inner, row, middle, f, 0).through < wanted ? &low : &high) = middle;
  }
  return high;
}

void predict_as_truncated(likelihood_ops *ops) {
  ops->response = truncated_response;
  ops->moments = truncated_moments;
  ops->log_predictive = log_predictive_by_quadrature;
  ops->cdf = truncated_cdf;
  ops->draw = truncated_draw;
}
