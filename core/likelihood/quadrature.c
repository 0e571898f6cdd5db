/* Averages over a Gaussian f. The integrands are analytic, so the trapezoid rule converges
 * geometrically (Trefethen and Weideman, 2014). */
#include "likelihood/host.h"

/* The longest steps: in sds, and in the variable that the rule is uniform in. */
static const double GAUSSIAN_STEP = 0.7, UNIFORM_STEP = 0.25;
/* Beyond this share of the way to the furthest end, the weights are too small to need that step. */
static const double WEIGHTY_SHARE = 0.65;
enum { MOST_NODES = 2000, NODES_AT_ONCE = 16 };

/* The rule is uniform in asinh((f - feature) / width). */
latent_rule latent_rule_for(latent_range r) {
  if (!(r.sd > 1e-9 * r.width) || !(r.high > r.low)) return (latent_rule){r, .count = 1};
  r.feature = clamp(r.feature, r.low, r.high);
  double reach = WEIGHTY_SHARE * fmax(r.feature - r.low, r.high - r.feature);
  double first = asinh((r.low - r.feature) / r.width), last = asinh((r.high - r.feature) / r.width);
  double step = fmin(UNIFORM_STEP, GAUSSIAN_STEP * r.sd / hypot(r.width, reach));
  double steps = clamp(ceil((last - first) / step), 1, MOST_NODES);
  return (latent_rule){r, first, (last - first) / steps, (size_t)steps + 1};
}

double latent_node(const latent_rule *rule, size_t k, double *log_weight) {
  const latent_range *r = &rule->range;
  *log_weight = 0;
  if (rule->count == 1) return r->centre;
  double away = r->width * sinh(rule->first + (double)k * rule->step);
  double z = (r->feature - r->centre + away) / r->sd;
  *log_weight = log(rule->step * hypot(r->width, away) / (r->sd * sqrt(2 * M_PI))) - z * z / 2;
  return r->feature + away;
}

latent_range range_for_row(const likelihood *l, row_data row, double y, double centre, double sd,
                           double reach) {
  double offset = log(row.datum), guess, precision;
  observations one = {l->family,
                      1,
                      l->params,
                      &y,
                      &row.noise,
                      &row.datum,
                      l->family->traits.log_link ? &offset : NULL};
  l->family->guesses(&one, &guess, &precision);
  double width = fmin(1 / sqrt(precision), unit_of(l->family, l->params, row.noise));
  return (latent_range){
      centre, sd, centre - reach * sd, centre + reach * sd, guess, width > 0 ? width : 1e-6 * sd};
}

/* The top of l(f) - (f - centre)^2 / 2 variance, by bisection, and the curvature of l there. */
static double find_peak(const observations *one, double centre, double variance,
                        double *curvature) {
  double slope, f = centre;
  one->family->slopes(one, &f, &slope, curvature);
  double side = copysign(1, slope), near = 0, far = INFINITY, distance = fmin(1, sqrt(variance));
  while (!((far - near) * sqrt(*curvature + 1 / variance) < 0.1) && distance > near &&
         distance < far) {
    f = centre + side * distance;
    one->family->slopes(one, &f, &slope, curvature);
    *(side * slope > distance / variance ? &near : &far) = distance;
    distance = isinf(far) ? 2 * near : (near + far) / 2;
  }
  return f;
}

/* A concave l times the Gaussian falls steadily on both sides of its peak. These steps give about
 * ten digits. */
static double integrate_concave(const observations *one, double centre, double sd) {
  const double negligible = 1e-13, most_steps = 1e6;
  const likelihood_ops *family = one->family;
  double curvature, peak = find_peak(one, centre, square(sd), &curvature), sum = 1;
  double step = fmin(0.3 * unit_of(family, one->params, *one->noise),
                     0.5 / sqrt(fmax(curvature, 0) + 1 / square(sd)));
  if (curvature * square(sd) < most_steps) step = fmax(step, sd / most_steps);
  double top = family->log_density(one, &peak) - square((peak - centre) / sd) / 2;
  for (int side = -1; side <= 1; side += 2) {
    double f[NODES_AT_ONCE], value[NODES_AT_ONCE], term = 1;
    for (size_t done = 0; term > negligible && (double)done < 20 * most_steps;
         done += NODES_AT_ONCE) {
      for (size_t k = 0; k < NODES_AT_ONCE; k++) f[k] = peak + side * (double)(done + k + 1) * step;
      family->at_row(one, 0, f, NODES_AT_ONCE, (density_terms){value});
      for (size_t k = 0; k < NODES_AT_ONCE && term > negligible; k++) {
        term = cov_exp(value[k] - square((f[k] - centre) / sd) / 2 - top);
        sum += term;
      }
    }
  }
  return top + log(sum * step / sd / sqrt(2 * M_PI));
}

/* Any other product may have peaks anywhere from the Gaussian's centre to the row's own guess. */
static double integrate_between(const observations *one, latent_range range) {
  const double furthest = 40, beyond = 8;
  double sd = range.sd,
         own = clamp(range.feature, range.centre - furthest * sd, range.centre + furthest * sd);
  range.low = fmin(range.low, own - beyond * fmin(sd, range.width));
  range.high = fmax(range.high, own + beyond * fmin(sd, range.width));
  latent_rule rule = latent_rule_for(range);
  double f[COV_BATCH], weight[COV_BATCH], value[COV_BATCH], top = -INFINITY, sum = 0;
  for (size_t first = 0; first < rule.count; first += COV_BATCH) {
    size_t count = smaller(COV_BATCH, rule.count - first);
    for (size_t k = 0; k < count; k++) f[k] = latent_node(&rule, first + k, &weight[k]);
    one->family->at_row(one, 0, f, count, (density_terms){value});
    for (size_t k = 0; k < count; k++) {
      double term = value[k] + weight[k];
      if (term > top) sum *= cov_exp(top - term), top = term;
      if (isfinite(term)) sum += cov_exp(term - top);
    }
  }
  return top + log(sum);
}

double log_predictive_by_quadrature(const likelihood *l, row_data row, double y, double centre,
                                    double sd) {
  const double reach = 8;
  const likelihood_ops *family = l->family;
  /* With no exposure, or no trials, the only possible y is 0. */
  if (row.datum == 0 && family->traits.row_data) return y == 0 ? 0 : -INFINITY;
  double offset = log(row.datum);
  observations one = {
      family, 1, l->params, &y, &row.noise, &row.datum, family->traits.log_link ? &offset : NULL};
  double constant = family->log_constant(&one);
  if (!(sd > 1e-9 * unit_of(family, l->params, row.noise)))
    return constant + family->log_density(&one, &centre);
  if (family->concave) return constant + integrate_concave(&one, centre, sd);
  return constant + integrate_between(&one, range_for_row(l, row, y, centre, sd, reach));
}
