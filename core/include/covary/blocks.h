/* Folds for cross-validation that hold out whole blocks of space. */
#ifndef COVARY_BLOCKS_H
#define COVARY_BLOCKS_H

#include <covary/model.h>

/* What is zero is chosen, and written back. */
typedef struct cov_blocks {
  /* A block's side, in the inputs' unit, or in km on the sphere. By default it is the range, or as
   * much less as leaves five blocks, and one for each fold that is asked for. */
  double size;
  size_t inputs[2], input_count; /* by default the coordinates, or the only input of numbers */
  size_t folds;                  /* by default 10, or one for each block if they are fewer */
  uint64_t seed;

  /* Where the kernel's variogram reaches 95% of its sill; or NaN if the size was given. */
  double range;
  size_t count; /* of the blocks that have rows */
} cov_blocks;

/* Gives each row's fold, for cov_model_cv. */
COV_API cov_status cov_folds_by_blocks(const cov_model *model, cov_blocks *blocks, size_t *folds,
                                       cov_error *error);

#endif
