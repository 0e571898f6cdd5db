/* Expectation propagation (Minka, 2001; Rasmussen and Williams, section 3.6). Each row's likelihood
 * is replaced by a Gaussian "site". The posterior without that site is the row's cavity, and the
 * site is right when, with the cavity, it has the mean and variance that the true likelihood would
 * give. All sites are updated at once, so a sweep is one Gaussian model with a noise for each row.
 */
#ifndef COVARY_INFERENCE_EP_EP_H
#define COVARY_INFERENCE_EP_EP_H

#include "inference/ep/tilted.h"
#include "inference/inference.h"

/* Each site's logarithm is slope (f - anchor) - precision (f - anchor)^2 / 2. The precisions follow
 * the slopes in memory, so that the two make one vector. */
typedef struct sites {
  double *slope, *precision, *anchor;
  unsigned char *turns; /* how often each has swung back, far from the fixed point */
  bool integrated; /* the mean's coefficients are uncertain, and not held at their best values */
  bool predictive; /* they serve predictions alone */
} sites;

/* Rows that conflict may take turns for ever. Such a row is pinned: its site then follows the
 * likelihood at the posterior mean, as in Laplace's method, which keeps to one mode. */
static inline bool is_pinned(const sites *s, size_t row) {
  enum { MOST_TURNS = 8 };
  return s->turns[row] >= MOST_TURNS;
}

/* See gradient.c. */
typedef struct perturbation {
  const double *variance;  /* of the unperturbed cavity at a held row, and negative at any other */
  const double *precision; /* of the unperturbed sites */
  const double *offset;    /* added to the residuals; or null */
} perturbation;

typedef struct ep {
  arena memory;
  size_t stride, revision;
  sites of_evidence, of_prediction;
  const sites *shown; /* those that the weights and all below are of; or null */
  bool warm;     /* the evidence's have settled once for these rows, and can start an iteration */
  bool afresh;   /* they owe nothing to earlier ones */
  bool inverted; /* the solver is as `inverse_diagonal` left it */
  double tolerance; /* to which the evidence's sites have settled */
  bool coarse;      /* as in `tilting` */
  double log_det;   /* of A */

  /* By row. */
  double *bend, *width;    /* as in `tilting` */
  double *mean, *variance; /* of the posterior, with the coefficients uncertain */
  double *cavity_variance; /* the cavity's mean is the posterior's, less this times alpha */
  double *log_mass;        /* the row's term of the evidence */
  double *excess;          /* see find_residuals */
  double *residual;        /* what the slopes, and then the precisions, lack of their targets */
  double *by_mean;         /* room for the gradient */
} ep;

static inline ep *ep_of(const latent_posterior *p) { return p->state; }

/* ---- cavities.c ---- */

/* Solves the Gaussian model of the sites, for the weights, the coefficients and the means. */
cov_status find_means(latent_posterior *p, const sites *s, cov_error *error);
/* The same, and the variances and cavities too. */
cov_status find_cavities(latent_posterior *p, const sites *s, cov_error *error);
/* Whether the other rows say anything of this one. */
bool has_cavity(const latent_posterior *p, size_t row);

/* ---- sites.c ---- */

/* A site with no precision would need infinite noise, so each has at least this. */
double least_precision(const latent_posterior *p, size_t row, double slope, double variance);
/* `nudge` may be null, here and below. */
tilting tilting_at(const latent_posterior *p, const sites *s, const perturbation *nudge,
                   size_t row);
/* Needs the cavities. Where no site can give a row's tilted variance, since its precision would be
 * negative, `excess` gets about how much too high the precision is left, and elsewhere 0. */
void find_residuals(latent_posterior *p, const sites *s, const perturbation *nudge);
/* Moves the anchors to the posterior means, without changing the sites. */
void move_anchors(const latent_posterior *p, sites *s);
/* Makes the evidence's sites from the rows alone. */
cov_status start_sites(latent_posterior *p, cov_error *error);

/* ---- iterate.c ---- */

typedef struct settling {
  double tolerance; /* on the sites' relative change in a sweep */
  double farthest;  /* give up at once if the first change is larger */
  const perturbation *nudge;
} settling;

/* Sweeps until the sites settle, and leaves the cavities and residuals that go with them. */
cov_status settle_sites(latent_posterior *p, sites *s, settling how, cov_error *error);

/* ---- gradient.c ---- */

cov_status ep_gradient(latent_posterior *p, double scale, bool restricted, double *gradient,
                       evidence_slopes *slopes, cov_error *error);

#endif
