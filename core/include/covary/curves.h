/* Emulators of simulators that give a whole curve or field in each run.
 *
 * A fit finds the outputs' principal components and a model of each one's scores (Higdon et al.,
 * 2008). Those are the parts, as composite.h describes. The rows are the runs, and the whole has
 * one more column than its parts: the position of an output. So the usual calls predict and draw
 * single values, at any positions, and those below deal in whole curves. */
#ifndef COVARY_CURVES_H
#define COVARY_CURVES_H

#include <covary/fit.h>
#include <covary/predictive.h>

enum { COV_MOST_CURVE_OUTPUTS = 10000000, COV_MOST_COMPONENTS = 40, COV_FEWEST_RUNS = 3 };

#define COV_POSITION "position" /* the name of the last column */

typedef struct cov_curves {
  size_t outputs;
  const double *values;     /* runs x outputs, row-major */
  const char *const *names; /* of the outputs; or null */
  /* Rising. Between two, a prediction is interpolated. Null gives 1, 2 and so on. */
  const double *positions;
} cov_curves;

/* The spec is that of each component's model, whose y is not read. Its noise must be plain, and may
 * be absent. Everything is copied. */
COV_API cov_status cov_curves_new(const cov_model_spec *spec, const cov_curves *curves,
                                  cov_model **model, cov_error *error);

/* A model's runs, which always have positions; or null if it is not of curves. */
COV_API const cov_curves *cov_model_curves(const cov_model *model);

/* A model like this one, not yet fitted, of other runs. Their points lack the position. */
COV_API cov_status cov_curves_like(const cov_model *model, const double *x, const double *values,
                                   size_t count, cov_model **made, cov_error *error);

/* An ordinary model of one output, not yet fitted. */
COV_API cov_status cov_curves_output(const cov_model *model, size_t index, cov_model **made,
                                     cov_error *error);

/* The share of the standardised outputs' variance that a component has. */
COV_API double cov_curves_share(const cov_model *model, size_t component);

/* Whole curves, at points that lack the position. Each array has query.count x outputs numbers, and
 * `cov` must be null. What the components leave out counts in both sds. */
COV_API cov_status cov_curves_predict(const cov_model *model, cov_query query, cov_prediction out,
                                      cov_error *error);

/* Predicts each run from those of the other folds, or with null `folds` from all the others.
 * `means` and `sd`, which is that of an observation, have runs x outputs numbers. With `refit`, the
 * components are found again for each fold; otherwise this is as cov_model_cv of each part. */
COV_API cov_status cov_curves_cv(const cov_model *model, const size_t *folds,
                                 const cov_fit_options *refit, double *means, double *sd,
                                 cov_error *error);

#endif
