/* A kernel bound to columns and to a parameter list, ready to evaluate. */
#ifndef COVARY_KERNEL_COVARIANCE_H
#define COVARY_KERNEL_COVARIANCE_H

#include "kernel/globe.h"
#include "kernel/kernel.h"
#include "kernel/level_values.h"
#include "kernel/params.h"
#include "kernel/points.h"

#define NO_INPUT SIZE_MAX

/* One plugin's kernel on some columns. */
typedef struct leaf {
  const cov_kernel_def *def;
  const cov_kernel *source;
  const char *label;
  size_t index, term; /* its index among the leaves, and the term of the whole that it is in */
  const size_t *columns;
  size_t sphere; /* the first of three inputs that stand for longitude and latitude, or NO_INPUT */
  /* Indices in the parameter list. `lengths` has one for each input, and `slots` one for each of
   * the setup's p, with NO_PARAM for a setting. */
  size_t variance, *lengths, *slots, slot_count;
  const cov_param_def **slot_defs;
  cov_entry *entries; /* by slot, for a kernel on levels */
  size_t along;       /* for a mix: the column of its process's derivative, or NO_INPUT */
  bool isotropic;
  cov_setup setup;
  double *p, *per_length;
  /* With an angle, a profile's first two lengths lie along axes turned anticlockwise by it. */
  size_t angle;
  double cosine, sine;
  /* Or null. With this, the leaf reads more than its `columns`, as mapping.h describes. */
  struct mapping *mapping;
} leaf;

/* Whether its mapping is computed from a column, and whether a column is a feature of that. */
bool leaf_maps_from(const leaf *l, size_t index);
bool leaf_has_feature(const leaf *l, size_t index);

static inline bool leaf_is_rotated(const leaf *l) { return l->angle != NO_PARAM; }

static inline bool leaf_on_sphere(const leaf *l, size_t input) {
  return input >= l->sphere && input - l->sphere < GLOBE_AXES;
}

/* An input's entry in a list such as the lengths, which has one for longitude and latitude. */
static inline size_t leaf_entry(const leaf *l, size_t input) {
  return input < l->sphere ? input : input - smaller(input - l->sphere, GLOBE_AXES - 1);
}

static inline size_t leaf_entries(const leaf *l) { return leaf_entry(l, l->setup.inputs - 1) + 1; }

/* Whether an argument has a parameter for each entry. */
static inline bool leaf_lists(const leaf *l, const cov_param_def *def, const cov_arg *given) {
  if (given && given->list) return true;
  if (def == &length_def && kernel_is_rotated(l->source)) return true;
  return l->source->spec.ard && def->flags & COV_PER_INPUT;
}

/* Turns a point of a profile, or the difference of two, to the axes that its lengths lie along.
 * Scaled by per_length, distance is then Euclidean. */
static inline void leaf_rotate(const leaf *l, double *x) {
  if (!leaf_is_rotated(l)) return;
  double along = l->cosine * x[0] + l->sine * x[1];
  x[1] = l->cosine * x[1] - l->sine * x[0];
  x[0] = along;
}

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

/* A balanced tree of products of two. Check the arena afterwards. */
node *node_product(arena *memory, node **factors, size_t count);

/* Columns that a warp or a scale computes from others. */
typedef struct derivation {
  cov_function function;
  const char *name;
  const size_t *from;
  size_t inputs, first, outputs;
  const struct row_formulas *formulas; /* in place of the function */
  const leaf *of_leaf;                 /* if the columns are the features of its mapping */
} derivation;

/* Whether a step along a column changes the kernel in a way that only the derivation knows. */
bool derivation_depends_on(const derivation *d, size_t index);

typedef struct covariance {
  const params *params;
  node **terms; /* of the outermost sum, as the user wrote it */
  size_t term_count;
  leaf **leaves;
  size_t leaf_count;
  derivation *derivations;
  size_t derivation_count;
  level_values *level_values;
  globe globe;              /* its Cartesian coordinates are the first derived columns */
  size_t inputs;            /* the leading columns, which the kernel may see */
  size_t width, columns;    /* the columns that the caller gives, and those with the derived ones */
  size_t shared_rows, rows; /* of scratch: those that leaves use in turn, and all */
  double cost;              /* rough nanoseconds for a pair */
} covariance;

/* Adds the kernel's parameters to `table`, and allocates from its arena. Of the `width` columns,
 * the kernel sees the first `sample.inputs`. A warp is tried on the first sample point, if there is
 * one, to count its outputs. The kernel must outlive the result. */
cov_status covariance_bind(covariance *cov, const cov_kernel *kernel, cov_points sample,
                           size_t width, params *table, cov_error *error);

/* The first derivation that calls the user's function, or null. */
static inline const derivation *covariance_function(const covariance *cov) {
  for (size_t i = 0; i < cov->derivation_count; i++)
    if (cov->derivations[i].function.call) return &cov->derivations[i];
  return NULL;
}

/* Takes up the parameter list's present values. */
cov_status covariance_update(covariance *cov, cov_error *error);
void covariance_release(covariance *cov);

/* The kernel again, with the parameters' present values written in. */
cov_status covariance_to_kernel(const covariance *cov, const cov_kernel *kernel,
                                cov_kernel **fitted, cov_error *error);

/* Gives a kernel again, with something that the rows decide written in. `next` runs through the
 * leaves in the order in which they were bound. */
typedef cov_status kernel_writer(const cov_kernel *kernel, cov_points rows, size_t width,
                                 leaf *const **next, cov_kernel **settled, cov_error *error);
/* Binds the kernel to the rows for such a writer. With none, it gives the kernel as it is. */
cov_status covariance_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                             kernel_writer *write, cov_kernel **settled, cov_error *error);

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
