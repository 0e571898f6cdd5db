/* What the tests of misfit share. */
#ifndef COVARY_FIT_MISFIT_H
#define COVARY_FIT_MISFIT_H

#include <covary/misfit.h>

/* The gain in evidence that one more parameter must bring. The parameter is then at the end of its
 * range, so a right model exceeds this about once in 400 times (Self and Liang, 1987). */
static const double DECISIVE_GAIN = 4;
enum { MOST_TESTED_ROWS = 300, FEWEST_TESTED_ROWS = 20 };

/* Fits a rival of the model. One that cannot be fitted gets an evidence of NaN, and so loses. */
cov_status fit_rival(const cov_model *m, cov_model *rival, double *evidence, cov_error *error);

#endif
