#include "kernel/prior_process.h"

#include "base/parallel.h"
#include "kernel/sources.h"

#include <string.h>

cov_status process_open(prior_process *p, const cov_kernel *kernel, cov_points like,
                        cov_error *error) {
  p->table.memory = &p->memory;
  TRY(covariance_bind(&p->cov, kernel, like, like.inputs, &p->table, error));
  params_pair_sources(&p->table);
  TRY(params_check_derived(&p->table, p->table.values, error));
  TRY(covariance_update(&p->cov, error));
  p->workers = kernel_workers_new(&p->memory, &p->cov, threads_available());
  return p->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

void process_close(prior_process *p) {
  covariance_release(&p->cov);
  arena_free(&p->memory);
}

cov_status process_load(const prior_process *p, const double *x, size_t rows, arena *memory,
                        points *loaded, cov_error *error) {
  *loaded = points_new(memory, rows, p->cov.columns);
  if (!loaded->data) return OUT_OF_MEMORY(error);
  return covariance_load(&p->cov, loaded, (incoming){x, rows, 1}, error);
}

cov_status process_matrix(const prior_process *p, const double *x, size_t rows, arena *memory,
                          matrix_view *matrix, cov_error *error) {
  points loaded;
  TRY(process_load(p, x, rows, memory, &loaded, error));
  *matrix = (matrix_view){NUMBERS(memory, rows * loaded.stride), loaded.stride};
  if (!matrix->data) return OUT_OF_MEMORY(error);
  fill_cross(&p->workers, all_terms(&p->cov), &loaded, &loaded, *matrix);
  return check_finite_kernel(matrix->data, rows * loaded.stride, error);
}

bool node_declares(const covariance *cov, const node *n, unsigned flags) {
  for (size_t i = 0; i < n->part_count; i++)
    if (!node_declares(cov, n->parts[i], flags)) return false;
  const leaf *l = n->leaf;
  if (!l) return true;
  for (size_t i = 0; i < l->setup.inputs; i++)
    if (l->columns[i] >= cov->width) return false;
  return l->def->flags & flags;
}

cov_status cov_kernel_matrix(const cov_kernel *kernel, cov_points a, cov_points b, double *matrix,
                             cov_error *error) {
  if (a.rows == 0 || b.rows == 0) return COV_OK;
  if (a.inputs != b.inputs)
    return FAIL(error, COV_INVALID, "the first points have %zu coordinates, and the second %zu",
                a.inputs, b.inputs);
  PROCESS(p);
  TRY(process_open(&p, kernel, a, error));
  points first, second;
  TRY(process_load(&p, a.x, a.rows, &p.memory, &first, error));
  TRY(process_load(&p, b.x, b.rows, &p.memory, &second, error));

  /* The caller's rows are not padded, so they are filled by way of a block that is. */
  size_t block_rows = smaller(a.rows, 1 + (1 << 17) / second.stride);
  matrix_view block = {NUMBERS(&p.memory, block_rows * second.stride), second.stride};
  if (!block.data) return OUT_OF_MEMORY(error);
  for (size_t row = 0; row < a.rows; row += block_rows) {
    points some = {first.data + row, smaller(block_rows, a.rows - row), first.stride};
    fill_cross(&p.workers, all_terms(&p.cov), &some, &second, block);
    for (size_t i = 0; i < some.count; i++)
      memcpy(matrix + (row + i) * b.rows, block.data + i * block.stride, b.rows * sizeof *matrix);
  }
  return COV_OK;
}
