/* A kernel bound to columns and to a parameter list, ready to evaluate. */
#ifndef COVARY_KERNEL_COVARIANCE_H
#define COVARY_KERNEL_COVARIANCE_H

#include "kernel/kernel.h"
#include "kernel/params.h"
#include "kernel/points.h"

#define NO_PARAM SIZE_MAX

/* One plugin's kernel on some columns. */
typedef struct leaf {
  const cov_kernel_def *def;
  const cov_kernel *source;
  const char *label;
  size_t index, term; /* its place among the leaves, and the term of the whole that it is in */
  const size_t *columns;
  /* Places in the parameter list. `lengths` has one for each input, and `slots` one for each of
   * the setup's p, with NO_PARAM for a setting. */
  size_t variance, *lengths, *slots, slot_count;
  const cov_param_def **slot_defs;
  bool isotropic;
  cov_setup setup;
  double *p, *per_length;
} leaf;

typedef enum node_kind { NODE_LEAF, NODE_SUM, NODE_PRODUCT } node_kind;

/* The node's covariance is `factor` times the values in its row of scratch. Keeping the two apart
 * saves a pass over the values for each variance. */
typedef struct node {
  node_kind kind;
  double factor;
  size_t row;
  struct node **parts; /* a product has two */
  size_t part_count;
  leaf *leaf;
} node;

/* Columns that a warp or a scale computes from others. */
typedef struct derivation {
  cov_function function;
  const char *name;
  const size_t *from;
  size_t inputs, first, outputs;
} derivation;

typedef struct covariance {
  const params *params;
  node **terms; /* of the outermost sum, as the user wrote it */
  size_t term_count;
  leaf **leaves;
  size_t leaf_count;
  derivation *derivations;
  size_t derivation_count;
  size_t width, columns;    /* the columns that the caller gives, and those with the derived ones */
  size_t shared_rows, rows; /* of scratch: those that leaves use in turn, and all */
  double cost;              /* rough nanoseconds for a pair */
} covariance;

/* Adds the kernel's parameters to `table`, and allocates from its arena. Of the `width` columns,
 * the kernel sees the first `sample.inputs`. A warp is tried on the first sample point, if there is
 * one, to count its outputs. The kernel must outlive the result. */
cov_status covariance_bind(covariance *cov, const cov_kernel *kernel, cov_points sample,
                           size_t width, params *table, cov_error *error);

/* Takes up the parameter list's present values. */
cov_status covariance_update(covariance *cov, cov_error *error);
void covariance_release(covariance *cov);

/* The kernel again, with the parameters' present values written in. */
cov_status covariance_to_kernel(const covariance *cov, const cov_kernel *kernel,
                                cov_kernel **fitted, cov_error *error);

/* Appends row-major points, with their derived columns, if all are finite and where the kernel is
 * valid. Messages call them by `numbers`, or without those, count from `first_number`. */
typedef struct incoming {
  const double *x;
  size_t rows, first_number;
  const size_t *numbers;
} incoming;
cov_status covariance_load(const covariance *cov, points *to, incoming rows, cov_error *error);

static inline size_t incoming_number(incoming rows, size_t row) {
  return rows.numbers ? rows.numbers[row] : rows.first_number + row;
}

#endif
