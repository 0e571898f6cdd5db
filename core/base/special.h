/* Special functions, over the ranges where GSL's own lose their digits or fail to converge. */
#ifndef COVARY_BASE_SPECIAL_H
#define COVARY_BASE_SPECIAL_H

/* log gamma(a + x) - log gamma(a) */
double log_gamma_ratio(double a, double x);

/* The quantile of the gamma distribution with a rate of 1, for probabilities from 0.05 to 0.95. */
double gamma_quantile(double probability, double shape);

/* The quantile of Student's t with a scale of 1. An infinite df gives the normal's. */
double student_quantile(double probability, double df);

/* The probability that a chi-squared variable exceeds x. */
double chi_square_tail(double x, double freedom);

#endif
