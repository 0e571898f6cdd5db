/* A kernel as a sum of blocks, each a product of modes, with one state for them all. */
#ifndef COVARY_STATESPACE_FORM_H
#define COVARY_STATESPACE_FORM_H

#include "kernel/evaluate.h"
#include "solver/statespace/modes.h"

enum { MOST_PARTS = 48, MOST_FACTORS = 8 };

/* One of a leaf's modes, with the leaf's variance and length taken in. */
typedef struct part {
  mode mode;
  const leaf *leaf;
  size_t number;       /* among the leaf's modes */
  bool varies[FIELDS]; /* with a free parameter; set by form_link */
} part;

typedef struct block {
  size_t term;
  size_t first, size; /* its states, of which the first is its value */
  size_t count;
  unsigned char parts[MOST_FACTORS];
} block;

/* Blocks are in order of size. */
typedef struct form {
  size_t column, size, part_count, block_count;
  part parts[MOST_PARTS];
  block blocks[MOST_STATES];
} form;

/* Finds the state-space form at the parameters' present values, or fails with a clause on why there
 * is none. With `lasting`, also fails if a fit could change its shape. The modes are not yet
 * prepared. */
cov_status form_find(form *f, const covariance *cov, bool lasting, cov_error *error);

/* The product of the block's variances, without that of factor `except`. */
double block_variance(const form *f, const block *b, size_t except);

/* d field of a part / d parameter */
typedef struct dependence {
  size_t part, param;
  mode_field field;
  double slope;
} dependence;

typedef struct links {
  dependence *list;
  size_t count;
} links;

/* All that are not 0, for the free parameters. */
cov_status form_link(form *f, const covariance *cov, arena *memory, links *found, cov_error *error);

#endif
