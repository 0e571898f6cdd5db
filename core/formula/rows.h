/* Formulas of a row's inputs and of some parameters, to be run many times as those change. What
 * depends on the inputs alone is set apart as features, which are computed once for each row. */
#ifndef COVARY_FORMULA_ROWS_H
#define COVARY_FORMULA_ROWS_H

#include "base/arena.h"

#include <covary/formula.h>
#include <covary/plugin.h>

typedef struct row_formulas {
  size_t inputs, params, outputs, features;
  size_t work_rows, steps; /* of one run */
  struct row_programs *programs;
} row_formulas;

/* `names` has those of the inputs, then those of the parameters, and holds every variable of the
 * texts. `starts` has a value for each parameter. `f` gives the first three counts. */
cov_status row_formulas_compile(row_formulas *f, const char *const *texts, const char *const *names,
                                const double *starts, arena *memory, cov_error *error);

/* Fills columns, but for null ones, with the outputs at the starting values, and then the features.
 * False if memory ran out. */
bool row_formulas_load(const row_formulas *f, const double *const *inputs, size_t rows,
                       double *const *out);

/* Parameter k gets values[places[k]]. */
void row_formulas_set(const row_formulas *f, const double *values, const size_t *places);

/* A run gives either the outputs, or for each parameter, the derivative of a weighted sum of them.
 * The caller fills the row of each feature, and for derivatives, then that of each weight. */
typedef struct row_run {
  const row_formulas *formulas;
  bool derivatives;
  cov_row *work;
  size_t count; /* a multiple of COV_LANES */
} row_run;

double *row_run_argument(row_run run, size_t index);
void row_run_execute(row_run run);
/* A result, which is written to `room` if it is the same in all rows. */
const double *row_run_result(row_run run, size_t index, double *room);

#endif
