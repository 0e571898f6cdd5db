/* How one observation y depends on the latent value f at its row, as the engine sees it.
 *
 * host.c fills a likelihood_ops from a plugin's declaration, and supplies what that leaves out. A
 * family may also wrap another. None knows a kernel, solver or model. */
#ifndef COVARY_LIKELIHOOD_LIKELIHOOD_H
#define COVARY_LIKELIHOOD_LIKELIHOOD_H

#include "base/random.h"
#include "base/vector.h"

#include <covary/family.h>

/* A family with values for its parameters. It may be copied, and outlives the model. */
typedef struct likelihood {
  const struct likelihood_ops *family;
  double params[COV_MOST_FAMILY_PARAMS];
} likelihood;

/* What one row has besides y and f. A family may have both. */
typedef struct row_data {
  double noise; /* the squared scale of the noise, in a family that has noise */
  double datum; /* the family's own, such as an exposure; 1 if none was given */
} row_data;

/* Many rows, by column. The columns that the family has no use for are null. */
typedef struct observations {
  const struct likelihood_ops *family; /* the one whose function is called */
  size_t count;
  const double *params;
  const double *y, *noise, *datum;
  const double *offset; /* under a log link, the log of the datum or else 0, which is added to f */
} observations;

/* The response is the expected y given f, or the centre of y where it has no mean. */
typedef struct response_moments {
  double mean, variance;    /* of the response */
  double observed_variance; /* of a new y */
} response_moments;

/* Where to put a number for each value of f. What is null is not computed. */
typedef struct density_terms {
  double *value, *slope, *curvature;
} density_terms;

/* The probability that a new observation is below y, and that it is y or below. */
typedef struct cumulative {
  double below, through;
} cumulative;

/* The log density of a row's y given f is l plus a constant, which does not depend on f. The slope
 * is l' and the curvature is -l''. Every function is there unless it is called optional. */
typedef struct likelihood_ops {
  cov_family_traits traits;
  /* Refuses a y that cannot occur, and calls its row by `number`. */
  cov_status (*check)(const struct likelihood_ops *family, double y, double datum, size_t number,
                      cov_error *error);

  /* ---- For inference: all the rows, each at its own f ---- */
  /* The sums of l and of the constants. */
  double (*log_density)(const observations *o, const double *f);
  double (*log_constant)(const observations *o);
  void (*slopes)(const observations *o, const double *f, double *slope, double *curvature);
  /* d curvature / d f */
  void (*curvature_slopes)(const observations *o, const double *f, double *out);
  /* A finite estimate of f from each row alone, to start an iteration from. `precision`, which may
   * be null, gets a positive number: about the curvature there. */
  void (*guesses)(const observations *o, double *guess, double *precision);
  /* Optional: for a family with noise or parameters. Differentiates  l + constant + move * slope -
   * variance / 2 * curvature  with f held: by each row's noise, and summed over the rows, by each
   * parameter. `by_noise` may be `variance` itself, and is left alone in a family without noise. */
  void (*gradient)(const observations *o, const double *f, const double *move,
                   const double *variance, double *by_noise, double *by_param);
  /* About the rows' Fisher information on a parameter, from which a fit takes its steps and judges
   * whether the data determine it. */
  double (*information)(const observations *o, const double *f, size_t param);

  /* ---- For inference: one row, at many values of f, as in quadrature ---- */
  void (*at_row)(const observations *o, size_t row, const double *f, size_t count,
                 density_terms out);
  /* Adds the derivatives of the sum of weight[k] l(f[k]): by the row's noise to *by_noise, in a
   * family that has noise, and by each parameter to `by_param`. */
  void (*row_gradient)(const observations *o, size_t row, const double *f, const double *weight,
                       size_t count, double *by_noise, double *by_param);
  /* Adds those of all the rows' constants, with an entry of `by_noise` for each row. */
  void (*constant_gradient)(const observations *o, double *by_noise, double *by_param);

  size_t scale;           /* the parameter, from 1, that gives f its unit; or 0 */
  bool concave;           /* the curvature is never negative */
  bool starts_from_guess; /* since a Newton step from afar would overshoot */
  /* l is y f less the expected y, but for a constant. */
  bool linear_in_rate;
  /* Optional: for noise with heavy tails. The curvature of a parabola that touches l at this
   * residual y - f and lies below it, were the squared scale `noise`. */
  double (*bounding_curvature)(const observations *o, double noise, double residual);
  /* Optional: why a coefficient of the mean may have no finite estimate, as a clause. */
  const char *separation;

  /* ---- For prediction ---- */
  /* The expected y given f: the inverse link. It must rise with f. */
  double (*response)(const likelihood *l, row_data row, double f);
  /* These three are for f ~ N(centre, sd^2), where sd may be 0. */
  response_moments (*moments)(const likelihood *l, row_data row, double centre, double sd);
  /* The log of the predictive probability or density of y. */
  double (*log_predictive)(const likelihood *l, row_data row, double y, double centre, double sd);
  cumulative (*cdf)(const likelihood *l, row_data row, double y, double centre, double sd);
  /* A new y. */
  double (*draw)(const likelihood *l, row_data row, double f, gsl_rng *generator);

  const struct hosted *hosted;        /* the declaration that the host works from; or null */
  const struct likelihood_ops *inner; /* the family that this one wraps; or null */
} likelihood_ops;

/* Null if there is no such family. */
const likelihood_ops *family_ops(cov_family family);

/* Numbers a copy of the table, which lasts until the process ends, as must all that it points to.
 * A table with the same bytes, padding included, gets the same number again. */
cov_status family_keep(const likelihood_ops *ops, cov_family *family, cov_error *error);

static inline bool has_heavy_tails(const likelihood_ops *family) {
  return family->bounding_curvature;
}

/* The distance in f over which the log density may bend, unless its curvature says less. */
static inline double unit_of(const likelihood_ops *family, const double *values, double noise) {
  return family->traits.has_noise ? sqrt(noise) : family->scale ? values[family->scale - 1] : 1;
}

static inline bool is_categorical(const likelihood_ops *family) {
  return family->traits.support >= COV_SUCCESSES;
}

/* Some of the rows. */
static inline observations some_rows(const observations *o, size_t first, size_t count) {
  return (observations){o->family,
                        count,
                        o->params,
                        o->y + first,
                        o->noise ? o->noise + first : NULL,
                        o->datum ? o->datum + first : NULL,
                        o->offset ? o->offset + first : NULL};
}

/* ---- One point, at which f ~ N(centre, sd^2) ---- */

static inline cov_status likelihood_check(const likelihood *l, row_data row, double y,
                                          size_t number, cov_error *error) {
  return l->family->check(l->family, y, row.datum, number, error);
}

/* At f = centre + z sd, this is the response's quantile for the standard normal quantile z. */
static inline double likelihood_response(const likelihood *l, row_data row, double f) {
  return l->family->response(l, row, f);
}

static inline response_moments likelihood_moments(const likelihood *l, row_data row, double centre,
                                                  double sd) {
  return l->family->moments(l, row, centre, sd);
}

/* These two are for a y that has passed the check. */
static inline double likelihood_log_predictive(const likelihood *l, row_data row, double y,
                                               double centre, double sd) {
  return l->family->log_predictive(l, row, y, centre, sd);
}

static inline cumulative likelihood_cdf(const likelihood *l, row_data row, double y, double centre,
                                        double sd) {
  return l->family->cdf(l, row, y, centre, sd);
}

static inline double likelihood_draw(const likelihood *l, row_data row, double f,
                                     gsl_rng *generator) {
  return l->family->draw(l, row, f, generator);
}

/* A `log_predictive` for any family, by quadrature over its `at_row`. */
double log_predictive_by_quadrature(const likelihood *l, row_data row, double y, double centre,
                                    double sd);

static inline double logistic(double x) { return cov_logistic(x); }

/* log(1 + exp(x)) */
static inline double softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

#endif
