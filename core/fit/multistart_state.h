/* What the stages of a multi-start optimisation share. */
#ifndef COVARY_FIT_MULTISTART_STATE_H
#define COVARY_FIT_MULTISTART_STATE_H

#include "fit/checkpoint/checkpoint.h"
#include "fit/constants.h"
#include "fit/workers.h"
#include "model/start/starts.h"

typedef struct period_scan {
  periodogram_request range; /* without a series */
  double step;               /* of the lattice that the rows lie on, or nearly; or 0 */
  bool has_peaks;
  peaks of_data;
} period_scan;

typedef struct multistart {
  data_scales *scales;
  objective *whole;
  const double *start; /* the caller's values */
  cov_fit_options options;
  pool *pool; /* between stages, distinct local maxima with the best (the incumbent) first */
  arena memory;
  gsl_rng *generator;
  size_t *shuffled; /* the rows; each sample is the first so many */
  proxy_use proxy;
  double *before_proxy; /* the incumbent from before a proxy that must be checked; or null */
  bool period_in_doubt; /* so later rungs try many periods too */
  workers workers;      /* on the present rung */
  checkpoint saved;
  double *values; /* by parameter, as are the rest: the start that is being made */
  bool *given;    /* every start keeps the caller's value */
  bool *kept;     /* this start keeps the value that it has */
  period_scan *periods;
} multistart;

static inline const cov_model *fitted_model(const multistart *s) { return s->whole->model; }
static inline size_t param_count(const multistart *s) { return fitted_model(s)->params.count; }
static inline const parameter *param_of(const multistart *s, size_t index) {
  return &fitted_model(s)->params.list[index];
}

bool on_first_rung(const multistart *s);
bool has_all_rows(const multistart *s);
bool on_last_rung(const multistart *s);

/* How many starts beyond the usual ones the rung can take to their maxima. */
size_t affordable_starts(const multistart *s);

/* The power of a length in a parameter's unit; or 0 if it is no length, or may not be varied. */
double length_power(const multistart *s, size_t index);

/* Sets the values to those of a point; or with none, to the caller's. */
void load_values(multistart *s, const optimum *from);

static inline void load_incumbent(multistart *s) { load_values(s, &s->pool->points[0]); }

/* Keeps all the parameters but the open ones of one term. */
void keep_other_terms(multistart *s, size_t term);

/* Replaces the values that are not kept, and adds the result to the pool. */
cov_status add_proposal(multistart *s, proposal how, cov_error *error);

/* Optimises the points of the pool from `first` on. */
cov_status advance(multistart *s, size_t first, stopping limit, cov_error *error);

/* Leaves in the pool at most `count` distinct maxima. Each is below the incumbent by no more than a
 * rival's margin plus `lag` for each row. */
void keep_maxima(multistart *s, size_t count, double lag);

/* Drops each maximum that no valley parts from a higher one. With `may_slide`, the way to the
 * incumbent may first follow a flat ridge, which costs an evaluation or two for each coordinate. */
cov_status merge_ridges(multistart *s, bool may_slide, cov_error *error);

/* Of the starts from `first` on, the best `stepped` take a few steps, and the best `finishers` of
 * those are taken near their maxima, and join the others in the pool. */
cov_status race(multistart *s, size_t first, size_t stepped, size_t finishers, cov_error *error);

/* Puts the first worker's model at a point, and gives its weights, A^-1 (y - mean). These are its
 * leave-one-out residuals over their variances. Null if the point has no evidence. */
cov_status find_weights(multistart *s, const double *u, const double **weights, cov_error *error);

/* ---- The stages. Each makes starts, and races them. ---- */

typedef cov_status multistart_stage(multistart *s, cov_error *error);

multistart_stage draw_starts, draw_more_starts, try_periods, scan_positions, follow_residuals,
    lower_noise, restore_noise, switch_inputs, swap_terms, offer_trends;

/* Adds to the rivals the maxima at other periods than those that the user gave. */
cov_status find_aliases(multistart *s, cov_error *error);

#endif
