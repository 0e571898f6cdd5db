/* Predictions of ordered classes. */
#ifndef COVARY_LIKELIHOOD_ORDERED_H
#define COVARY_LIKELIHOOD_ORDERED_H

#include "likelihood/likelihood.h"

/* For f ~ N(centre, sd^2), gives the moments of the class's number and writes the probability of
 * each class. */
response_moments ordered_moments(const likelihood *l, row_data row, double centre, double sd,
                                 double *probabilities);

#endif
