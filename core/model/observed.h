/* A model's likelihood: its parameters, and what each row has besides y. */
#ifndef COVARY_MODEL_OBSERVED_H
#define COVARY_MODEL_OBSERVED_H

#include "likelihood/likelihood.h"
#include "likelihood/transform.h"

#include <covary/validate.h>

typedef struct observed_state {
  size_t slots[COV_MOST_FAMILY_PARAMS],
      param_count;                       /* the family's parameters in the model's list */
  double values[COV_MOST_FAMILY_PARAMS]; /* as the inference last saw them */
  size_t datum_column, offset_column;    /* either may be NO_COLUMN */
} observed_state;

static inline bool param_is_given(const cov_param *p) {
  return p->has_value || p->fixed || !param_is_plain(p);
}

/* ---- observed.c ---- */

/* Chooses the family and the inference. */
cov_status observed_start(cov_model *m, cov_error *error);
cov_status observed_bind_params(cov_model *m, cov_error *error);
void observed_bind_columns(cov_model *m);
/* Moves row data that a caller gave as `errors` to `row_data`. */
cov_rows observed_sort_rows(const cov_model *m, cov_rows rows);
/* Checks rows that are about to be appended, and fills their entries in the family's columns. */
cov_status observed_load(cov_model *m, cov_rows rows, cov_error *error);

/* The likelihood at the present parameter values. */
likelihood model_likelihood(const cov_model *m);
/* For a model that has a transform. */
box_cox model_transform(const cov_model *m);

/* By row, the errors or else the row data, as they were given; zeros if neither was. Model files,
 * checkpoints and cov_model_rows have one place for both. */
const double *model_errors_or_row_data(const cov_model *m);

/* Refuses errors or row data that the family cannot take. */
cov_status model_check_row_data(const cov_model *m, cov_query query, cov_error *error);
/* The row data of one point of a query. The noise is NaN if the point lacks its level, and leaves
 * out the factor of noise that varies. */
row_data model_row_data(const cov_model *m, const cov_query *query, size_t point);

/* For a fit. Numbers on the scale of f that stand in for y, from which to take starting values. */
const double *model_latent_guesses(const cov_model *m, double *room);
/* About the negative second derivative of the evidence by a parameter of the family; else 0. Needs
 * the evidence to be known. */
double model_family_information(const cov_model *m, size_t param);
/* As the inference's `false_peak`; negative if it has none. */
double model_false_peak(const cov_model *m, size_t *row);

/* ---- cuts.c ---- */

/* Widens the standard errors of the coefficients of a model with ordered classes. */
cov_status allow_for_cuts(const cov_model *m, cov_coefficient *coefficients, cov_error *error);

/* ---- held_out.c ---- */

/* Rows that are left out together, and all the others. */
typedef struct split {
  const size_t *rows, *others;
  size_t size;
} split;

/* Some of the model's rows, or with null `rows` all, as a query of the latent function at the
 * model's own values. */
cov_status model_query_rows(const cov_model *m, const size_t *rows, size_t size, arena *memory,
                            cov_query *query, cov_error *error);

/* A prediction of so many of the model's rows, for the caller to fill in and finish. Under Gaussian
 * noise, its latent `sd` and `sd_obs` are one array. Null if memory has run out. */
cov_predictive *held_out_new(const cov_model *m, size_t count);
/* Scores a prediction of these rows, or with null `rows`, of all. */
cov_status held_out_judge(const cov_model *m, const cov_predictive *held, const size_t *rows,
                          cov_held_out out, cov_error *error);

/* These two fill in such a prediction where the inference is not exact. */
cov_status observed_loo(const cov_model *m, cov_predictive *held, cov_error *error);
cov_status observed_hold_out(const cov_model *m, split left, cov_predictive *held,
                             cov_error *error);

#endif
