/* A mixture of multivariate Student-t densities that approximates the posterior. */
#ifndef COVARY_FIT_MCMC_T_MIXTURE_H
#define COVARY_FIT_MCMC_T_MIXTURE_H

#include "base/random.h"
#include "fit/mcmc/constants.h"

enum { MOST_COMPONENTS = MOST_MODES + 1 + MOST_ADDED };

typedef struct t_mixture {
  size_t size, count; /* of coordinates, and of components */
  double weights[MOST_COMPONENTS];
  /* A shape is a row-major lower triangle L, with L L' near the component's covariance. */
  double *centres[MOST_COMPONENTS], *shapes[MOST_COMPONENTS];
  double log_factors[MOST_COMPONENTS]; /* each one's weight times its normalising constant */
} t_mixture;

/* Call it after any change. It scales the weights to add up to 1. */
void t_mixture_settle(t_mixture *q);

/* log det L */
double shape_log_volume(const double *shape, size_t size);

/* z = L^-1 (u - centre) for component k, and the reverse, in place. */
void t_mixture_whiten(const t_mixture *q, size_t k, const double *u, double *z);
void t_mixture_place(const t_mixture *q, size_t k, double *z);

/* `shares` gets each component's share of the density. `work` has room for a point. */
double t_mixture_log_density(const t_mixture *q, const double *u, double *shares, double *work);

void t_mixture_draw(const t_mixture *q, gsl_rng *generator, double *u);

t_mixture t_mixture_copy(const t_mixture *q, arena *memory);

/* Weighted sums of points, and of their outer products, as one component whitens them. */
typedef struct moments {
  double weight, *sum, *squares;
} moments;

moments moments_new(size_t size, arena *memory);
void moments_add(moments *m, const t_mixture *q, size_t k, const double *u, double weight,
                 double *work);

/* Moves a component to the mean and covariance of the moments, which it destroys. They are worth so
 * many draws, and a few of those only refine the component. */
void t_mixture_refit(t_mixture *q, size_t k, moments *m, double draws);

/* An index, with chances in proportion to the weights. */
size_t pick_index(const double *weights, size_t count, gsl_rng *generator);

#endif
