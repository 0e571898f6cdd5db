/* A kernel as a sum of blocks, each a product of modes, with one state for them all. */
#ifndef COVARY_STATESPACE_FORM_H
#define COVARY_STATESPACE_FORM_H

#include "base/differences.h"
#include "kernel/evaluate.h"
#include "solver/statespace/modes.h"

enum { MOST_PARTS = 128, MOST_BLOCKS = 128, MOST_FACTORS = 8 };

/* A factor that does not move with time, but says how each row loads on copies of the state that
 * the other factors make. Only the general filter takes these. */
typedef enum loading {
  NO_LOADING,
  HARMONICS, /* a copy for each sine and cosine */
  LEVELS,    /* correlated copies, of which a row sees that of its level */
  MIXTURE,   /* the value and the slope, with weights by level */
  SCALE,     /* a column, less the mode's origin */
  FADE       /* a logistic function of a column, with the mode's origin and rate */
} loading;

/* One of a leaf's modes, with the leaf's variance and length taken in. */
typedef struct part {
  mode mode;
  const leaf *leaf;
  size_t number;       /* among the leaf's modes */
  bool varies[FIELDS]; /* with a free parameter; set by form_link */
  loading loading;     /* if there is one, the mode only holds its numbers */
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
  part parts[MOST_PARTS + 1]; /* the general filter adds a constant */
  block blocks[MOST_BLOCKS];
} form;

/* Finds the state-space form at the parameters' present values, or fails with a clause on why there
 * is none. With `lasting`, also fails if a fit could change its shape. The modes are not yet
 * prepared. */
cov_status form_find(form *f, const covariance *cov, bool lasting, cov_error *error);

/* The same for the general filter: it allows loadings, which the sizes leave out, and MOST_STATES
 * is the limit for each block and not for all. */
cov_status form_find_general(form *f, const covariance *cov, bool lasting, cov_error *error);

/* How many levels a leaf's one input has, or 0 if it is not known to hold levels. */
size_t leaf_levels(const leaf *l);

/* The leaf's setup at the present parameters, in p, but with entry `varied`, if any, at x. */
cov_setup leaf_setup(const covariance *cov, const leaf *l, size_t varied, double x, double *p);

/* The derivatives of `count` values by entry `varied` of a leaf's p. `of` need not say where, or
 * with what step, to take them. */
void leaf_slopes(const covariance *cov, const leaf *l, size_t varied, differences of,
                 double *slopes);

static inline bool is_free(const covariance *cov, size_t param) {
  return param != NO_PARAM && !cov->params->list[param].spec.fixed;
}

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
