/* Vecchia's approximation for likelihoods other than the Gaussian. One class or one small count
 * says so little that a few neighbouring rows cannot stand for all the rest. So each site is
 * conditioned on its neighbours' latent values, and the rows come in afterwards, all together, by
 * iteration (Kündig and Sigrist, 2025). */
#ifndef COVARY_LATENT_LATENT_H
#define COVARY_LATENT_LATENT_H

#include "solver/latent/probes.h"

#include <pthread.h>

/* What predictions are made from. Its arrays go by the sites of its own prior. */
typedef struct predictor {
  arena memory;
  const sparse_system *system; /* the solver's own, or one with more neighbours */
  vectors means;               /* K times each of the model's weights */
  double *spread;              /* as from probes_spread; null until an sd is wanted */
  size_t width;
  double log_det; /* of I + K W, by the probes of the spread */
} predictor;

typedef struct latent_state {
  solver base;

  /* These last until the rows or the metric change. Arrays go by site, unless they say. */
  arena order_memory;
  bool ordered, conditioned;
  size_t revision;
  metric metric;
  sites sites;
  uint32_t *site_of;  /* by row */
  double *ordered_at; /* by parameter: the values at which the neighbours were found */
  double *values;     /* by parameter: those at which the prior was conditioned */
  double *variance;   /* the kernel's */
  double *total;      /* of the rows' precisions */
  double *pulls;      /* room for the right-hand sides of a solve */
  prior prior;
  sparse_system system;
  probe_set probes;
  iterations room;
  double tolerance; /* of a solve */
  bool stalled;     /* in `divide`, which cannot fail */

  /* The derivatives of the log determinant, once they are asked for. */
  arena slope_memory;
  prior_slopes slopes;
  double *by_precision;

  /* The first prediction makes these. */
  pthread_mutex_t lock;
  predictor own, finer; /* the second serves if it has a system */
  bool is_judged;
  cov_quality quality; /* what tuning or judging has found */
} latent_state;

static inline size_t site_count(const latent_state *s) { return s->prior.count; }

/* Sets each site's entry to the sum of its rows' entries. */
void latent_add_up(const latent_state *s, const double *by_row, double *by_site);

/* ---- tune.c ---- */

/* Gives the predictor in use, which has its spread if asked. The weights are as for `cross`. */
cov_status latent_predictor(const solver *base, vectors weights, bool with_spread,
                            const predictor **made, cov_error *error);
void latent_forget_predictors(latent_state *s);
cov_status latent_refine(const solver *base, vectors weights, cov_quality *quality,
                         cov_error *error);

/* ---- predict.c ---- */

/* How each point's value follows from those of some sites. The arrays go by point. */
typedef struct kriging_weights {
  size_t size;     /* of a point's row in the next two */
  uint32_t *sites; /* unused ones have no weight */
  double *weights;
  double *explained; /* of its variance, were the sites' values known */
} kriging_weights;

/* Fills the request's `products` and `explained`, and the weights unless they are null. Each
 * point's depend on that point alone. */
cov_status latent_krige(const predictor *p, const cross_request *request, kriging_weights *kept,
                        arena *memory, cov_error *error);

/* How many sites a point is kriged from, where each site has so many neighbours. */
size_t kriged_sites(size_t neighbours, size_t site_count);

/* ---- joint.c ---- */

cov_status latent_cross(const solver *base, const cross_request *request, cov_error *error);
cov_status latent_prepare_draws(const solver *base, term_range terms, const points *at,
                                arena *memory, draw_method **method, cov_error *error);

#endif
