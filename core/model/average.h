/* The sets of parameters that a fitted model's predictions average over. core/fit/average chooses
 * them; this layer keeps them and predicts with them. */
#ifndef COVARY_MODEL_AVERAGE_H
#define COVARY_MODEL_AVERAGE_H

#include "model/model.h"

#include <covary/average.h>

enum { MOST_SETS = 32 };

/* Rows of values, with one for each of a model's parameters. */
typedef struct value_rows {
  const double *values;
  size_t count;
} value_rows;

/* Decides whether to average about these maxima, and puts any sets in `memory`. */
typedef cov_status set_chooser(const cov_model *m, value_rows maxima, arena *memory,
                               cov_average *chosen, cov_error *error);

typedef struct average {
  arena memory;
  value_rows maxima; /* the fit's, the best first */
  pthread_mutex_t lock;
  set_chooser *choose; /* null once `chosen` is known */
  cov_average chosen;
  size_t sharers;                /* of the budget: the parts of a whole, or else 1 */
  cov_model *members[MOST_SETS]; /* the model at each set, once a prediction has needed them */
} average;

/* ---- average.c ---- */

/* Replaces the model's average by one that `choose` will decide, or without that, by `chosen`. The
 * first of the maxima must be the model's present values. Everything is copied. */
cov_status average_attach(cov_model *m, value_rows maxima, set_chooser *choose, cov_average chosen,
                          cov_error *error);
cov_status average_copy(const cov_model *from, cov_model *to, cov_error *error);
/* Makes the parts of a model that has any share one budget. */
void average_share_budget(cov_model *whole);
void average_detach(cov_model *m);
size_t average_bytes(const cov_model *m);

/* A copy of the model that has these values, no fit and no monitor. */
cov_status model_at_values(const cov_model *m, const double *values, cov_model **copy,
                           cov_error *error);

/* Gives the model's average, with its members, if the query is to be averaged; otherwise null. */
cov_status average_for(const cov_model *m, cov_query query, const average **sets, cov_error *error);

/* ---- averaged.c: the public calls of these names, for a query that is to be averaged ---- */

cov_status averaged_predict(const cov_model *m, const average *sets, cov_query query,
                            cov_prediction out, cov_error *error);
cov_status averaged_predictive(const cov_model *m, const average *sets, cov_query query,
                               cov_predictive **predictive, cov_error *error);
cov_status averaged_sample(const cov_model *m, const average *sets, cov_query query, bool noisy,
                           size_t count, uint64_t seed, double *draws, cov_error *error);

/* ---- forecast.c ---- */

/* Whether the query's mean is that of an exponential, which has no finite average over the sets. */
bool query_is_skewed(const cov_model *m, cov_query query);

/* The distribution at the model's own values, without the moments of its summary. `cov` gets the
 * latent process's covariance, unless it is null. */
cov_status model_component(const cov_model *m, cov_query query, double *cov,
                           cov_predictive **predictive, cov_error *error);

/* ---- held_out.c ---- */

/* As observed_hold_out, for a caller that keeps `rest`, the model of the other rows. */
cov_status observed_from_others(const cov_model *m, const cov_model *rest, split left,
                                cov_predictive *held, cov_error *error);

#endif
