/* A kernel as the user wrote it, before it meets any data. */
#ifndef COVARY_KERNEL_KERNEL_H
#define COVARY_KERNEL_KERNEL_H

#include "kernel/type.h"

#include <covary/kernel.h>

enum { KINDS_OF_COMPOSITION = 2 };

struct cov_kernel {
  arena memory;
  atomic_size_t holders;
  cov_kernel_kind kind;
  size_t leaves, depth;
  bool gives_variance; /* in some leaf */
  bool gives_scale;    /* where it would be held at 1 if another factor carried the scale */
  const char *unnamed[KINDS_OF_COMPOSITION]; /* the words of those in it that have no name */

  cov_kernel **parts; /* no sum stands directly in a sum, nor a product in a product */
  size_t part_count;
  cov_function function; /* warp and scale */

  /* Leaf and changepoint. The arguments are in the order of kernel_arg_def. */
  const cov_kernel_def *def;
  cov_kernel_spec spec;
  cov_type *type; /* leaf */
};

/* The factors that a changepoint and a scale multiply their kernels by. */
extern const cov_kernel_def fade_out_def, fade_in_def, outer_product_def;

/* What a leaf or changepoint may be given: variance, length, angle, then the declared parameters.
 */
const cov_param_def *kernel_arg_def(const cov_kernel *kernel, size_t index);

/* Null if omitted. */
const cov_arg *kernel_arg(const cov_kernel *kernel, const char *name);

/* A warp, scale or stretch without a function has a list of formulas for its argument; or until it
 * meets a model's rows, a list of terms, and perhaps a number of knots. */
#define FORMULAS_ARG "formulas"
#define TERMS_ARG "terms"
#define KNOTS_ARG "knots"

static inline bool kernel_is_map(const cov_kernel *kernel) {
  return kernel->kind == COV_KERNEL_WARP || kernel->kind == COV_KERNEL_SCALE ||
         kernel->kind == COV_KERNEL_STRETCH;
}
static inline const cov_arg *kernel_formulas(const cov_kernel *kernel) {
  return kernel_is_map(kernel) ? kernel_arg(kernel, FORMULAS_ARG) : NULL;
}
static inline bool kernel_has_terms(const cov_kernel *kernel) {
  return kernel_is_map(kernel) && kernel_arg(kernel, TERMS_ARG);
}
/* What kernel text calls such a kernel. */
const char *kernel_word(const cov_kernel *kernel);
cov_status kernel_take_formulas(cov_kernel *kernel, const cov_kernel_spec *spec, cov_error *error);

bool kernel_is_rotated(const cov_kernel *kernel);

/* The factor of a product whose variance is free. The others' variances are held at 1. */
size_t kernel_carrier(const cov_kernel *product);

/* A kernel like `original`, with other parts and, for a leaf or changepoint, another spec. */
cov_status kernel_rebuild(const cov_kernel *original, cov_kernel *const *parts,
                          const cov_kernel_spec *spec, cov_kernel **kernel, cov_error *error);

/* Notes that a kernel just made is a composition whose parameters are named after `word`, which
 * must last for ever. */
void kernel_mark_unnamed(const cov_kernel *kernel, const char *word);

void kernel_release(cov_kernel **kernel);

/* Kernels made on the way to another, and freed together. */
typedef struct kernel_list {
  arena memory;
  cov_kernel **items;
  size_t count;
} kernel_list;

kernel_list kernel_list_new(size_t count);
void kernel_list_free(kernel_list *list);

#endif
