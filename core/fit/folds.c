/* Dividing rows into folds for cross-validation. */
#include "base/arena.h"

#include <covary/random.h>
#include <covary/validate.h>
#include <stdlib.h>

enum { USUAL_FOLDS = 10 };

cov_status cov_folds_at_random(size_t rows, size_t count, uint64_t seed, size_t *folds,
                               cov_error *error) {
  if (count == 0) count = rows < USUAL_FOLDS ? rows : USUAL_FOLDS;
  if (count < 2 || count > rows)
    return FAIL(error, COV_INVALID, "folds must be from 2 to the %zu rows, not %zu", rows, count);
  for (size_t i = 0; i < rows; i++) folds[i] = (i + 1) % count;
  cov_random_shuffle(folds, rows, sizeof *folds, seed);
  return COV_OK;
}

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

cov_status cov_folds_by_label(const double *labels, size_t rows, size_t *folds, cov_error *error) {
  size_t gaps = 0, count = 0;
  for (size_t i = 0; i < rows; i++) gaps += isnan(labels[i]) != 0;
  if (gaps) return FAIL(error, COV_INVALID, "%zu of the rows have no fold", gaps);
  if (rows == 0) return COV_OK;
  SCRATCH(scratch);
  double *distinct = arena_copy(&scratch, labels, rows, sizeof *distinct);
  if (!distinct) return OUT_OF_MEMORY(error);
  qsort(distinct, rows, sizeof *distinct, ascending);
  for (size_t i = 0; i < rows; i++)
    if (count == 0 || distinct[i] != distinct[count - 1]) distinct[count++] = distinct[i];
  for (size_t i = 0; i < rows; i++) {
    const double *own = bsearch(&labels[i], distinct, count, sizeof *distinct, ascending);
    folds[i] = (size_t)(own - distinct);
  }
  return COV_OK;
}
