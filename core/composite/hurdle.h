/* What the parts of a hurdle share, and what the loader needs of one. */
#ifndef COVARY_COMPOSITE_HURDLE_H
#define COVARY_COMPOSITE_HURDLE_H

#include "model/model.h"

#include <covary/zeros.h>

enum { AMOUNTS, PRESENCE };

/* Makes a hurdle of the plain model that has all its rows. It retains the parts, of which the
 * second may be null. */
cov_status hurdle_assemble(cov_model *m, cov_model *const parts[2], cov_error *error);

/* Fails if a part's rows have been changed on their own. */
cov_status hurdle_check_rows(const cov_model *m, cov_error *error);

/* The hurdle on some of its rows, which are in ascending order. */
cov_status hurdle_subset(const cov_model *m, const size_t *rows, size_t count, cov_model **subset,
                         cov_error *error);

/* Without a process of presence, the rows of each output are counted. */
typedef struct tally {
  double present, absent;
} tally;

typedef struct tallies {
  tally *by_output;
  size_t count, column; /* the column of outputs is NO_COLUMN if there is just one */
} tallies;

cov_status hurdle_tally(const cov_model *m, arena *memory, tallies *found, cov_error *error);

/* ---- hurdle_predict.c: these are among the composite_ops ---- */

cov_status hurdle_predictive(const cov_model *m, cov_query query, cov_predictive **predictive,
                             cov_error *error);
cov_status hurdle_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error);
cov_status hurdle_loo(cov_model *m, cov_held_out out, cov_error *error);
cov_status hurdle_cv(const cov_model *m, const size_t *folds, const cov_fit_options *refit,
                     cov_held_out out, cov_error *error);

#endif
