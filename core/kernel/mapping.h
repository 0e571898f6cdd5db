/* Warps, scales and stretches that are formulas.
 *
 * A warp's or a scale's results are derived columns. If its formula has parameters, those columns
 * hold the results at the starting values, which serve to choose starts and neighbours. Each leaf
 * that sees one then gets a mapping, which computes the present results for each batch of pairs.
 * So no solver's copy of the points ever goes out of date. */
#ifndef COVARY_KERNEL_MAPPING_H
#define COVARY_KERNEL_MAPPING_H

#include "formula/rows.h"
#include "kernel/evaluate.h"

typedef struct mapping {
  const derivation *features;
  const cov_kernel_def *def; /* the leaf's own, whose structure the mapping hides from solvers */
  size_t *output_of;         /* by input of the leaf: the formula that gives it, or NO_INPUT */
  size_t stretch;            /* the formula that multiplies the lengths, or NO_INPUT */
  size_t *slots;             /* the formulas' parameters */
  bool has_slopes;           /* a kernel of pairs can give its derivatives along the inputs */
  leaf plain;                /* the leaf as it sees the mapped points */
} mapping;

/* ---- Binding ---- */

/* The columns that a part of the expression sees. */
typedef struct view {
  const size_t *columns;
  size_t count;
  const cov_variable *variables;
  const double *sample;
} view;

/* A formula over the columns, and what it applies to: one derived column, or some leaves. */
typedef struct placed_formula {
  cov_param formula;
  size_t column, first_leaf, end_leaf;
  struct placed_formula *next;
} placed_formula;

typedef struct mapper {
  covariance *cov;
  params *table;
  const cov_variable *variables; /* of all the caller's columns, or null */
  placed_formula *moving, *stretches;
  cov_error *error;
} mapper;

/* The position that a name in a formula stands for, among so many variables, which may be null. */
cov_status mapping_find_input(const cov_variable *variables, size_t inputs, size_t count,
                              const char *name, const char *word, size_t *position,
                              cov_error *error);

/* Gives the results of a warp's or a scale's formulas new columns. */
cov_status mapping_derive(mapper *m, const cov_kernel *kernel, view seen, view *derived);
/* Notes a stretch of the leaves from `first_leaf` on. */
cov_status mapping_stretch(mapper *m, const cov_kernel *kernel, view seen, size_t first_leaf);
/* Once all are bound, gives each leaf that needs one its mapping. */
cov_status mapping_finish(mapper *m);

/* Computes a derivation's columns for the rows that are being appended. */
cov_status mapping_load(const derivation *d, points *to, incoming rows, cov_error *error);

/* ---- Evaluating ---- */

/* Follows the leaf's own update. */
void mapping_update(const leaf *l, const double *values);

/* The rows that a mapped leaf keeps for itself, and those that it needs while it is worked on. */
size_t mapping_own_rows(const leaf *l);
size_t mapping_work_rows(const leaf *l);

/* One batch of one leaf. `seen` pairs the mapped points, for the plain leaf to evaluate. */
typedef struct mapped_batch {
  const leaf *leaf;
  const pairs *batch;
  cov_row *own, *work;
  points a, b;
  pairs seen;
} mapped_batch;

/* Sets up `seen`, over the leaf's own rows. */
void mapped_open(mapped_batch *m);
/* Fills those rows with the mapped points. */
void mapped_points(const mapped_batch *m);
/* Multiplies a row of the plain leaf's results by the factor that the mapping puts in front. */
void mapped_finish(const mapped_batch *m, double *row);

/* The plain leaf's finished rows. A profile's `weighted_slope` includes the weights. */
typedef struct mapped_results {
  const double *weights, *value, *r2, *weighted_slope;
} mapped_results;

/* Adds `scale` times the weighted derivatives by the formulas' parameters to the gradient. */
void mapped_contract(const mapped_batch *m, mapped_results found, double scale, double *gradient);

#endif
