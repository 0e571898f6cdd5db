/* How one observation y depends on the latent value f at its row.
 *
 * Each family is one file that fills a likelihood_ops, and one line in likelihood.c. It knows no
 * kernel, solver or model. */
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

/* What one row has besides y and f. */
typedef struct row_data {
  double noise; /* the squared scale of the noise, in a family that has noise */
  double datum; /* the family's own, such as an exposure; 1 if none was given */
} row_data;

/* Many rows, by column. The columns that the family has no use for are null. */
typedef struct observations {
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

/* With l the log density of a row's y given f, the slope is l' and the curvature is -l''. */
typedef struct likelihood_ops {
  cov_family_traits traits;
  /* Optional. Refuses a y that cannot occur, and calls its row by `number`. */
  cov_status (*check)(double y, double datum, size_t number, cov_error *error);

  /* ---- For inference ---- */
  /* The sum of l over the rows is the sum of these two. The second is optional, and holds the
   * terms that do not depend on f. */
  double (*log_density)(const observations *o, const double *f);
  double (*log_constant)(const observations *o);
  void (*slopes)(const observations *o, const double *f, double *slope, double *curvature);
  /* d curvature / d f */
  double (*curvature_slope)(const observations *o, size_t row, double f);
  /* A finite estimate of f from one row alone, to start the iteration from. */
  double (*guess)(const observations *o, size_t row);
  /* Optional: the curvature at the guess, where a Newton step from afar would overshoot. */
  double (*guess_precision)(const observations *o, size_t row);
  /* Only for noise with heavy tails, whose l is not concave: the curvature of a parabola that
   * touches l at this residual y - f and lies below it, were the squared scale `noise`. */
  double (*bounding_curvature)(const observations *o, double noise, double residual);
  /* For a family with noise or parameters. Differentiates l + move * slope - variance / 2 *
   * curvature with f held: by each row's noise, and summed over the rows, by each parameter.
   * `by_noise` may be `variance` itself. */
  void (*gradient)(const observations *o, const double *f, const double *move,
                   const double *variance, double *by_noise, double *by_param);
  /* For a family with parameters: about the rows' Fisher information on one, from which a fit takes
   * its steps and judges whether the data determine it. */
  double (*information)(const observations *o, const double *f, size_t param);
  /* l is y f less the expected y, but for a constant. So averaging it over a Gaussian f does no
   * more than to raise the offset. */
  bool linear_in_rate;
  /* Optional: why a coefficient of the mean may have no finite estimate, as a clause. */
  const char *separation;

  /* ---- For prediction ---- */
  /* The expected y given f: the inverse link. It must rise with f. */
  double (*response)(const double *params, row_data row, double f);
  /* For f ~ N(centre, sd^2), as is the next. */
  response_moments (*moments)(const double *params, row_data row, double centre, double sd);
  /* Optional if l is concave: the log of the predictive probability or density of y. */
  double (*log_predictive)(const double *params, row_data row, double y, double centre, double sd);
  /* A new y. */
  double (*draw)(const double *params, row_data row, double f, gsl_rng *generator);
} likelihood_ops;

/* Null if there is no such family. */
const likelihood_ops *family_ops(cov_family family);

static inline bool has_heavy_tails(const likelihood_ops *family) {
  return family->bounding_curvature;
}

/* ---- One point, at which f ~ N(centre, sd^2) ---- */

static inline cov_status likelihood_check(const likelihood *l, row_data row, double y,
                                          size_t number, cov_error *error) {
  return l->family->check ? l->family->check(y, row.datum, number, error) : COV_OK;
}

/* At f = centre + z sd, this is the response's quantile for the standard normal quantile z. */
static inline double likelihood_response(const likelihood *l, row_data row, double f) {
  return l->family->response(l->params, row, f);
}

static inline response_moments likelihood_moments(const likelihood *l, row_data row, double centre,
                                                  double sd) {
  return l->family->moments(l->params, row, centre, sd);
}

/* For a y that has passed the check. */
double likelihood_log_predictive(const likelihood *l, row_data row, double y, double centre,
                                 double sd);

static inline double likelihood_draw(const likelihood *l, row_data row, double f,
                                     gsl_rng *generator) {
  return l->family->draw(l->params, row, f, generator);
}

/* ---- For the families ---- */

static inline double logistic(double x) {
  double e = cov_exp(-fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

/* log(1 + exp(x)) */
static inline double softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

#endif
