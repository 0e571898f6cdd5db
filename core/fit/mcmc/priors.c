#include "fit/mcmc/priors.h"

#include "kernel/prior.h"
#include "kernel/sources.h"
#include "model/start/starts.h"

#include <gsl/gsl_statistics.h>

size_t list_sampled(const cov_model *m, cov_sampled *list) {
  size_t count = 0;
  for (size_t i = 0; i < m->params.count; i++) {
    const parameter *param = &m->params.list[i];
    const cov_param *spec = &param->spec;
    cov_sampled p = {param->name,    i,
                     spec->prior,    param->def.min,
                     param->def.max, spec->prior.kind == COV_NO_PRIOR};
    if (spec->has_min) p.min = fmax(p.min, spec->min);
    if (spec->has_max) p.max = fmin(p.max, spec->max);
    if (prior_is_positive(spec->prior)) p.min = fmax(p.min, 0);
    if (param_is_fitted(param) && p.min < p.max) list[count++] = p;
  }
  return count;
}

double sampled_quantile(const cov_sampled *p, double probability) {
  if (!p->prior.kind) return p->min + probability * (p->max - p->min);
  double below = exp(prior_log_mass(p->prior, -INFINITY, p->min));
  double within = exp(prior_log_mass(p->prior, p->min, p->max));
  return clamp(prior_quantile(p->prior, fmin(1, below + probability * within)), p->min, p->max);
}

/* The centre moves inside the bounds, as the far tail of a weak prior would be a strong one. */
static cov_prior normal(const cov_sampled *p, double centre, double sd) {
  return (cov_prior){COV_NORMAL, clamp(centre, p->min, p->max), sd};
}

static cov_prior lognormal(const cov_sampled *p, double median, double sd) {
  return (cov_prior){COV_LOGNORMAL, log(clamp(median, p->min, p->max)), sd};
}

static bool is_bounded(const cov_sampled *p) { return isfinite(p->min) && isfinite(p->max); }

static const cov_prior uniform = {COV_NO_PRIOR};

/* A prior with at least 87% of its mass between `low` and `high`. */
static cov_prior spanning(const cov_sampled *p, double low, double high) {
  if (p->min < 0) return normal(p, 0, high);
  return lognormal(p, sqrt(low) * sqrt(high), fmax(1.5, log(high / low) / 3));
}

static cov_prior shape_prior(const cov_sampled *p, const cov_param_def *def) {
  if (def->min >= 0 && isinf(def->max) && def->initial > 0) return lognormal(p, def->initial, 1.5);
  return is_bounded(p) ? uniform : normal(p, def->initial, 3 * fmax(1, fabs(def->initial)));
}

/* The cuts move together with the origin of a term, so their prior is about the middle fitted one.
 * A much wider one would let them and the kernel's variance grow together. */
static cov_prior cut_prior(const cov_model *m, const cov_sampled *p) {
  size_t last = m->observed.param_count - 1, cuts = model_family(m)->classes - 1;
  double middle = m->params.values[m->observed.slots[last - cuts / 2]];
  double away = fabs(m->params.values[p->index] - middle);
  return normal(p, middle, fmax(3, fmax(fabs(middle), away)));
}

/* A likelihood's parameter may have the units of y, so its prior reaches the fitted value. */
static cov_prior likelihood_prior(const cov_model *m, const cov_sampled *p, const param_range *sc) {
  const cov_param_def *def = &m->params.list[p->index].def;
  double fitted = m->params.values[p->index];
  if (def->role == COV_ROLE_CUT) return cut_prior(m, p);
  if (def->role == COV_ROLE_SCALE) return lognormal(p, sc->widest / 3, 1.5);
  cov_prior prior = shape_prior(p, def);
  if (prior.kind == COV_LOGNORMAL && !model_family(m)->has_noise)
    prior.b = fmax(prior.b, fabs(log(fitted) - prior.a));
  return prior;
}

/* All directions are alike, so the prior is flat over one half turn about the fitted angle. */
static void bound_angle(cov_sampled *p, double fitted) {
  if (isinf(p->min)) p->min = isinf(p->max) ? fitted - 90 : fmin(p->max - 180, fitted);
  if (isinf(p->max)) p->max = fmax(p->min + 180, fitted);
}

/* On a lattice, each period below two steps is the exact alias of one above. */
static void bound_period(cov_sampled *p, const axis *along, double fitted) {
  if (along->is_lattice && p->min == 0 && fitted > 2 * along->closest) p->min = 2 * along->closest;
}

static cov_prior kernel_prior(const cov_sampled *p, const cov_param_def *def,
                              const param_range *sc) {
  switch (def->role) {
  case COV_ROLE_SHAPE: return shape_prior(p, def);
  /* A trend, or an input that does not matter, has a length beyond the width of the data. */
  case COV_ROLE_LENGTH: return spanning(p, sc->finest, 10 * sc->widest);
  case COV_ROLE_POSITION:
    return is_bounded(p) ? uniform : normal(p, (sc->low + sc->high) / 2, (sc->high - sc->low) / 2);
  default: return spanning(p, sc->finest, sc->widest);
  }
}

/* A curve's parameter has no declared unit. The change that would move the curve by the whole
 * spread of y stands in for one. */
static cov_status curve_prior(const data_scales *s, cov_sampled *p, cov_error *error) {
  const cov_model *m = s->model;
  size_t n = model_rows(m), k = 0;
  while (!param_depends_on(&m->params, m->mean.slots[k], p->index)) k++;
  TRY(model_curve_slope(m, k, m->spare, error));
  const double *curve = column(&m->problem.x, m->mean.known);
  double squares = gsl_stats_tss(curve, 1, n) + (double)n * s->variance;
  double start = m->params.list[p->index].spec.value;
  double unit = sqrt(squares / dot(m->spare, m->spare, n)) /
                fabs(derived_slope(&m->params, m->mean.slots[k], p->index, m->params.values));
  if (!(unit > 0 && isfinite(unit))) unit = start != 0 ? fabs(start) : 1;
  p->prior = normal(p, start, 10 * fmax(unit, fabs(m->params.values[p->index] - start)));
  return COV_OK;
}

static cov_status choose_prior(const data_scales *s, cov_sampled *p, double *fitted,
                               cov_error *error);

/* A parameter that stands only in formulas takes its partner's prior back through the formula. The
 * median and a point one sd to either side of it give a normal or lognormal one. */
static cov_status source_prior(const data_scales *s, cov_sampled *p, double *fitted,
                               cov_error *error) {
  static const double probabilities[] = {0.5, 0.1587, 0.8413};
  const params *table = &s->model->params;
  const param_range *sc = &s->ranges[p->index];
  size_t partner = table->list[p->index].partner;
  if (is_bounded(p)) return COV_OK;
  bool is_positive = table->list[p->index].def.min >= 0 && sc->finest > 0;
  p->prior = is_positive
                 ? spanning(p, sc->finest, sc->widest)
                 : normal(p, (sc->finest + sc->widest) / 2, 1.5 * (sc->widest - sc->finest));
  if (partner == NO_PARAM || s->ranges[partner].use == USE_CURVE) return COV_OK;
  const parameter *derived = &table->list[partner];
  cov_sampled own = {derived->name, partner, uniform, derived->def.min, derived->def.max, true};
  TRY(choose_prior(s, &own, fitted, error));
  double at[3];
  for (size_t k = 0; k < 3; k++) {
    at[k] = params_solve(table, partner, sampled_quantile(&own, probabilities[k]), fitted);
    if (is_positive) at[k] = log(at[k]);
  }
  double sd = fmax(fabs(at[1] - at[0]), fabs(at[2] - at[0]));
  if (sd > 0 && isfinite(sd))
    p->prior = is_positive ? lognormal(p, exp(at[0]), sd) : normal(p, at[0], sd);
  return COV_OK;
}

static cov_status choose_prior(const data_scales *s, cov_sampled *p, double *fitted,
                               cov_error *error) {
  const cov_model *m = s->model;
  const param_range *sc = &s->ranges[p->index];
  if (is_angle(&m->params.list[p->index].def)) bound_angle(p, fitted[p->index]);
  if (is_free_period(s, p->index)) bound_period(p, &s->axes[sc->columns[0]], fitted[p->index]);
  switch (sc->use) {
  case USE_VARIANCE: p->prior = lognormal(p, sc->widest, 3); break;
  case USE_NOISE: p->prior = lognormal(p, sc->widest / 10, 3); break;
  case USE_SHAPE: p->prior = likelihood_prior(m, p, sc); break;
  case USE_KERNEL: p->prior = kernel_prior(p, &m->params.list[p->index].def, sc); break;
  case USE_SOURCE: return source_prior(s, p, fitted, error);
  default:
    if (!is_bounded(p)) TRY(curve_prior(s, p, error));
  }
  return COV_OK;
}

cov_status choose_priors(cov_model *m, cov_sampled *list, size_t count, cov_error *error) {
  SCRATCH(scratch);
  double *fitted = arena_copy(&scratch, m->params.values, m->params.count, sizeof *fitted);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  data_scales s;
  TRY(data_scales_measure(&s, m, &scratch, error));
  TRY(set_variance_ranges(&s, error));
  model_set_values(m, fitted);
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  for (cov_sampled *p = list; p < list + count; p++)
    if (p->default_prior) TRY(choose_prior(&s, p, fitted, error));
  return COV_OK;
}
