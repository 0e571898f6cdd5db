/* The posterior's log determinant and variances, by stochastic Lanczos quadrature (Ubaru, Chen and
 * Saad, 2017) with probes that never change, so that the results are smooth and repeatable.
 *
 * Each site has a random sign in just one probe, and sites that are near each other are in
 * different ones (Tang and Saad, 2012). The error then comes from distant pairs alone, and there is
 * none if the probes are as many as the sites. */
#ifndef COVARY_LATENT_PROBES_H
#define COVARY_LATENT_PROBES_H

#include "solver/latent/system.h"

typedef struct probe_set {
  size_t group_count; /* of COV_LANES */
  int16_t *signs;     /* by site: its probe's number, from 1, with its sign */
} probe_set;

/* Large data get `least`, and small data more. Check the arena afterwards. */
probe_set probe_set_new(arena *memory, const prior *k, size_t least);

/* Room for iterations on several threads. */
typedef struct iterations {
  iteration *each;
  int count;
} iterations;

/* Gives log det M. */
cov_status probes_log_det(const probe_set *z, const sparse_system *s, iterations room,
                          double *log_det, cov_error *error);

/* Sets the derivatives of that estimate plus the preconditioner's log determinant. Those by the
 * precisions are the posterior variances. The arrays must start as zeros. */
cov_status probes_differentiate(const probe_set *z, const sparse_system *s, iterations room,
                                prior_slopes slopes, double *by_precision, cov_error *error);

/* Sets a row of group_count * COV_LANES numbers for each site. The products of two rows add up to
 * about the posterior covariance of two sites, if those are near each other. It gives log det M
 * too, to fewer digits. */
cov_status probes_spread(const probe_set *z, const sparse_system *s, iterations room, double *rows,
                         double *log_det, cov_error *error);

#endif
