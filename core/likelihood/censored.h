/* Gaussian noise, where some values of y are only limits (Tobin, 1958). */
#ifndef COVARY_LIKELIHOOD_CENSORED_H
#define COVARY_LIKELIHOOD_CENSORED_H

#include "likelihood/likelihood.h"

/* It predicts as the Gaussian family does. For inference, each row's datum is its side: -1 if the
 * true value lies below y, 1 if it lies above, and 0 if it is y. */
cov_status censored_family(const likelihood_ops **family, cov_error *error);

/* The log of the standard normal's probability below t. */
double log_normal_cdf(double t);

#endif
