#include "solver/groups/block.h"

#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

enum {
  SMALL_PRODUCT = 200, /* in multiplications */
  SMALL_TRIANGLE = 12  /* in rows */
};

static bool is_row_major(block a) { return a.across == 1 && a.down >= a.columns; }
static int step_of(block a) { return (int)(is_row_major(a) ? a.down : a.across); }

static enum CBLAS_TRANSPOSE turn_of(block a) { return is_row_major(a) ? CblasNoTrans : CblasTrans; }

static void multiply(block c, bool adds, double scale, block a, block b) {
  if (c.rows * c.columns * a.columns > SMALL_PRODUCT) {
    cblas_dgemm(CblasRowMajor, turn_of(a), turn_of(b), (int)c.rows, (int)c.columns, (int)a.columns,
                scale, a.data, step_of(a), b.data, step_of(b), adds, c.data, (int)c.down);
    return;
  }
  for (size_t i = 0; i < c.rows; i++)
    for (size_t j = 0; j < c.columns; j++) {
      double sum = 0, *entry = block_at(c, i, j);
      for (size_t k = 0; k < a.columns; k++) sum += *block_at(a, i, k) * *block_at(b, k, j);
      *entry = scale * sum + (adds ? *entry : 0);
    }
}

void block_product(block c, double scale, block a, block b) { multiply(c, false, scale, a, b); }
void block_add_product(block c, double scale, block a, block b) { multiply(c, true, scale, a, b); }

/* To LAPACK, which is column-major, the triangles are upper ones. */
size_t block_factor(block a, double *work) {
  const double rounding = 16 * DBL_EPSILON;
  size_t size = a.rows;
  for (size_t i = 0; i < size; i++) work[i] = *block_at(a, i, i);
  if (size > SMALL_TRIANGLE)
    LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, a.data, (int)a.down);
  for (size_t i = 0; i < size; i++) {
    double *row = block_at(a, i, 0);
    if (size <= SMALL_TRIANGLE) {
      block_solve(block_part(a, 0, 0, i, i), 0, row);
      row[i] = sqrt(row[i] - dot(row, row, i));
    }
    if (!(row[i] > 0 && square(row[i]) > rounding * work[i])) return i;
    for (size_t j = i + 1; j < size; j++) row[j] = 0;
  }
  return size;
}

void block_invert_lower(block a) {
  if (a.rows > SMALL_TRIANGLE) {
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)a.rows, a.data, (int)a.down);
    return;
  }
  for (size_t i = 0; i < a.rows; i++) {
    double *row = block_at(a, i, 0);
    row[i] = 1 / row[i];
    for (size_t j = 0; j < i; j++) {
      double sum = 0;
      for (size_t k = j; k < i; k++) sum += row[k] * *block_at(a, k, j);
      row[j] = -sum * row[i];
    }
  }
}

double *buffer_reserve(buffer *b, size_t count) {
  if (b->data && count <= b->room) return b->data;
  size_t room = larger(count, 2 * b->room);
  arena memory = {0};
  double *data = NUMBERS(&memory, room);
  if (!data) return NULL;
  if (b->data) memcpy(data, b->data, b->room * sizeof *data);
  arena_free(&b->memory);
  *b = (buffer){memory, data, room};
  return data;
}

void buffer_free(buffer *b) { arena_free(&b->memory); }
