/* The inside of a model of curves. */
#ifndef COVARY_COMPOSITE_CURVES_H
#define COVARY_COMPOSITE_CURVES_H

#include "composite/fits.h"
#include "model/model.h"

#include <covary/curves.h>

typedef struct curves {
  composite base; /* with no parts until it is fitted */
  cov_curves runs;
  summed_fit fit;
  arena memory; /* for the runs, and what follows */
  /* An output is its centre plus its row of `loadings` times some factors: the components' scores,
   * and then a standard normal value for each run, which stand for what those leave out. */
  double *centres;
  vectors loadings;
  double *remainders; /* by output, the variance of that last part */
} curves;

static inline curves *curves_of(const cov_model *m) { return (curves *)m->composite; }

/* ---- curves.c ---- */

/* Makes a model that has the runs' rows into one of curves, with these parts, or none. */
cov_status curves_install(cov_model *m, const cov_curves *runs, cov_model *const *parts,
                          size_t count, cov_error *error);

/* The spec of a component's model on some of the runs, or with null `rows` on all, without y. */
cov_model_spec curves_part_spec(const cov_model *m, const size_t *rows, size_t count,
                                arena *memory);

/* ---- components.c ---- */

cov_status curves_fit(cov_model *m, cov_fit_options options, cov_error *error);

/* ---- curves_predict.c ---- */

cov_status curves_check_fitted(const cov_model *m, cov_error *error);

/* From the moments of the scores at some points, one component after another, to those of whole
 * curves. It overwrites the scores' sds. */
cov_status curves_from_scores(const cov_model *m, cov_prediction scores, size_t count,
                              cov_prediction out, cov_error *error);

cov_status curves_moments(const cov_model *m, cov_query query, cov_prediction out,
                          cov_error *error);
cov_status curves_predictive(const cov_model *m, cov_query query, cov_predictive **out,
                             cov_error *error);
cov_status curves_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error);

#endif
