/* Answers that come from joint draws of a model's function: totals, averages and exceedance. The
 * function is the expected y, or with a query's `latent`, m + f. */
#ifndef COVARY_TOTAL_H
#define COVARY_TOTAL_H

#include <covary/mcmc.h>

/* ---- Draws in batches ---- */

/* A run of `count` draws, which need never be in memory together. From one batch to the next it
 * keeps what it has prepared for a model and its points, so the model must not change. A model that
 * averages gives each set of parameters its share of the run, one set after another. */
COV_API cov_status cov_stream_new(size_t count, uint64_t seed, cov_stream **stream,
                                  cov_error *error);
/* The next `count` of them, as cov_model_sample gives them. */
COV_API cov_status cov_stream_next(cov_stream *stream, const cov_model *model, cov_query query,
                                   bool noisy, size_t count, double *draws, cov_error *error);
COV_API void cov_stream_free(cov_stream *stream);

/* Summarises each column of a count x columns matrix of draws. The intervals have the probability
 * `level`, or for 0, 0.95. */
COV_API cov_status cov_summarise(const double *draws, size_t count, size_t columns, double level,
                                 cov_estimate *estimates, cov_error *error);

/* ---- Totals ---- */

#define COV_NO_GROUP SIZE_MAX

/* All zero gives the plain sum over all the points. */
typedef struct cov_total_options {
  const double *weights; /* by point, such as the area of its cell */
  const size_t *groups;  /* by point: below `group_count`, or COV_NO_GROUP to leave it out */
  size_t group_count;
  bool average; /* each total is divided by its weights' sum */
  bool has_threshold;
  double threshold;
  size_t draws; /* from 1,000 at many points to 10,000 at few */
  uint64_t seed;
  double level; /* 0.95 */
} cov_total_options;

/* One quantity for each group, with its joint draws as a draws x groups matrix. */
typedef struct cov_by_group {
  const cov_estimate *estimates;
  const double *draws;
} cov_by_group;

typedef struct cov_totals {
  size_t groups, draws;
  cov_by_group total;
  /* With a threshold: the probability that each total is above it, and the sum of the weights of
   * the points where the function is. */
  const double *exceeds;
  cov_by_group area;
} cov_totals;

/* The weighted sum of the function over the query's points, in each group. A point that is left
 * out, or has the weight 0, may have gaps. */
COV_API cov_status cov_model_total(const cov_model *model, cov_query query,
                                   cov_total_options options, cov_totals **totals,
                                   cov_error *error);
COV_API void cov_totals_free(cov_totals *totals);

/* ---- Exceedance at points ---- */

/* The probability at each point that the function is above the threshold. It needs no draws. */
COV_API cov_status cov_predictive_exceedance(const cov_predictive *predictive, double threshold,
                                             double *probabilities, cov_error *error);

#endif
