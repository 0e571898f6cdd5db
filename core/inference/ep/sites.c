/* Where each site starts, and where its cavity says that it should be. */
#include "base/parallel.h"
#include "inference/annealing.h"
#include "inference/ep/ep.h"

#include <string.h>

/* The share of a negative precision's size that its site gets instead. It leaves the room that the
 * gradient needs to move the precision both ways. */
static const double HELD_SHARE = 1e-3;
/* Between these variances, the rule of `keep_behind_wall` comes into force. */
static const double NARROW = 1, WIDE = 3;

/* The cavity and the mean are differences of terms as large as the noise, and as the noise times
 * the slope. These limits leave them six digits and ten. */
double least_precision(const latent_posterior *p, size_t row, double slope, double variance) {
  const double faintest = 1e-10, longest_step = 1e6;
  double scale = fmax(variance, square(unit_at(p, row)));
  return faintest / scale + fabs(slope) / (longest_step * sqrt(scale));
}

static bool is_held(const perturbation *nudge, size_t row) {
  return nudge && nudge->variance[row] >= 0;
}

tilting tilting_at(const latent_posterior *p, const sites *s, const perturbation *nudge,
                   size_t row) {
  const ep *e = ep_of(p);
  double variance = e->cavity_variance[row], mean = e->mean[row] - variance * p->weights.data[row];
  if (is_held(nudge, row)) {
    if (variance > 0) mean += (mean - s->anchor[row]) * (nudge->variance[row] / variance - 1);
    variance = nudge->variance[row];
  }
  gaussian expected = {e->mean[row], variance / (1 + variance * s->precision[row])};
  return (tilting){&p->data,     row,           {mean, variance}, expected,
                   e->bend[row], e->width[row], e->coarse};
}

/* The variational Gaussian for a cavity times exp(-exp(f + shift)) has a site whose precision, and
 * whose downward slope, is its own mean of exp(f + shift). Finds that by bisection of its log. */
static double variational_rate(gaussian cavity, double shift) {
  enum { HALVINGS = 52 };
  double v = cavity.variance, centre = cavity.mean + shift;
  double high = fmin(centre + v / 2, log1p(fmax(centre, 0)) + 1), low = fmin(centre, -log(v)) - 1;
  for (int k = 0; k < HALVINGS; k++) {
    double middle = (low + high) / 2, rate = exp(middle);
    *(centre - v * rate + v / (1 + v * rate) / 2 > middle ? &low : &high) = middle;
  }
  return exp(low);
}

/* Under a log link, a run of zeros is a wall that keeps f below about 0. A wide Gaussian with the
 * tilted variance spills over that wall, and its tail makes the expected exp(f) huge just where
 * nothing was seen. The variational Gaussian does not spill, so a wide row changes over to it. Its
 * likelihood is taken to be exp(-c exp(f)), as a Poisson zero's is, with c from the tilted slope.
 */
static tilted keep_behind_wall(tilting t, tilted plain, nodes *rule) {
  gaussian cavity = t.cavity;
  double v = cavity.variance, variance = v / (1 + v * plain.precision);
  if (!(variance > NARROW && plain.slope < 0)) return plain;
  /* Multiplying a Gaussian by exp(f) moves it up by its variance. */
  t.cavity.mean += v;
  double log_expected = cavity.mean + v / 2 + tilt(&t, rule).log_mass - plain.log_mass;
  double rate = variational_rate(cavity, log(-plain.slope) - log_expected);
  double share = fmin(1, (variance - NARROW) / (WIDE - NARROW));
  plain.slope += share * (-rate - plain.slope);
  plain.precision += share * (rate - plain.precision);
  return plain;
}

/* The target is the likelihood's own slope at the mean, with a curvature that is safely large. */
static void pin_residual(const latent_posterior *p, const sites *s, size_t i) {
  ep *e = ep_of(p);
  double slope, curvature;
  p->family->at_row(&p->data, i, &e->mean[i], 1,
                    (density_terms){&e->log_mass[i], &slope, &curvature});
  double precision =
      has_heavy_tails(p->family)
          ? p->family->bounding_curvature(&p->data, p->data.noise[i], p->data.y[i] - e->mean[i])
          : hypot(curvature, slope / e->width[i]);
  precision = fmax(precision, least_precision(p, i, slope, e->cavity_variance[i]));
  e->residual[i] = slope + precision * (e->mean[i] - s->anchor[i]) - s->slope[i];
  e->residual[p->data.count + i] = precision - s->precision[i];
  e->excess[i] = 0;
}

static void find_residual(const latent_posterior *p, const sites *s, const perturbation *nudge,
                          size_t i, nodes *rule) {
  ep *e = ep_of(p);
  tilting t = tilting_at(p, s, nudge, i);
  tilted found = tilt(&t, rule);
  if (s->predictive && p->family->traits.log_link && p->data.y[i] == 0)
    found = keep_behind_wall(t, found, rule);
  double v = t.cavity.variance, wanted = found.precision;
  double precision = fmax(wanted, -HELD_SHARE * wanted), own = s->precision[i];
  precision = fmax(precision, least_precision(p, i, found.slope, v));
  if (is_held(nudge, i)) precision = nudge->precision[i];
  double excess = (precision - wanted) * (1 + precision * v) / (1 + wanted * v);
  double from_anchor = t.cavity.mean - s->anchor[i] + v * found.slope;
  e->residual[i] = found.slope + precision * from_anchor - s->slope[i];
  e->residual[p->data.count + i] = precision - own - (is_held(nudge, i) ? excess : 0);
  e->excess[i] = p->family->concave ? 0 : excess;
  e->log_mass[i] = found.log_mass + (v * square(p->weights.data[i]) + log1p(v * own)) / 2;
  if (is_pinned(s, i)) pin_residual(p, s, i);
}

typedef struct sweep {
  const latent_posterior *posterior;
  const sites *sites;
  const perturbation *nudge;
} sweep;

static void sweep_share(void *context, int thread, int threads) {
  const sweep *w = context;
  size_t n = w->posterior->data.count, end = n * (size_t)(thread + 1) / (size_t)threads;
  nodes rule;
  for (size_t i = n * (size_t)thread / (size_t)threads; i < end; i++)
    find_residual(w->posterior, w->sites, w->nudge, i, &rule);
}

void find_residuals(latent_posterior *p, const sites *s, const perturbation *nudge) {
  const double cost_of_a_row = 300;
  size_t n = p->data.count;
  run_shared(threads_for(cost_of_a_row * (double)n, problem_of(p)->workers.size), sweep_share,
             &(sweep){p, s, nudge});
  if (nudge && nudge->offset) add_scaled(ep_of(p)->residual, 1, nudge->offset, 2 * n);
}

void move_anchors(const latent_posterior *p, sites *s) {
  ep *e = ep_of(p);
  size_t n = p->data.count;
  EACH (i, n) {
    double distance = e->mean[i] - s->anchor[i];
    s->slope[i] -= s->precision[i] * distance;
    e->residual[i] -= e->residual[n + i] * distance;
    s->anchor[i] = e->mean[i];
  }
}

/* The sites become the parabolas that bound the likelihood at the anchors. */
static cov_status follow_bounds(latent_posterior *p, cov_error *error) {
  sites *s = &ep_of(p)->of_evidence;
  for (size_t i = 0; i < p->data.count; i++) {
    s->slope[i] = s->precision[i] * (p->data.y[i] - s->anchor[i]);
    s->precision[i] = fmax(s->precision[i], least_precision(p, i, s->slope[i], 0));
  }
  TRY(find_means(p, s, error));
  move_anchors(p, s);
  return COV_OK;
}

cov_status start_sites(latent_posterior *p, cov_error *error) {
  sites *s = &ep_of(p)->of_evidence;
  size_t n = p->data.count;
  memset(s->turns, 0, n);
  if (has_heavy_tails(p->family)) {
    double level = robust_level(p);
    EACH (i, n) s->anchor[i] = known_mean(p)[i] + level;
    return narrow_noise(p, (annealing){s->anchor, s->precision, follow_bounds}, error);
  }
  p->family->guesses(&p->data, s->anchor, s->precision);
  memset(s->slope, 0, n * sizeof *s->slope);
  return COV_OK;
}
