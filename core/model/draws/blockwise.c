/* Draws by a sparse root of the posterior covariance itself. The solver is asked only for the
 * covariances of a few hundred points at a time, so this serves any model. */
#include "base/normals.h"
#include "model/draws/draws.h"
#include "model/draws/sparse_root.h"
#include "solver/vecchia/sites.h"

#include <string.h>

typedef struct blockwise {
  draw_method base;
  const cov_model *model;
  sparse_root root;
} blockwise;

static cov_status draw(const draw_method *method, uint64_t seed, vectors draws, cov_error *error) {
  const blockwise *b = (const blockwise *)method;
  size_t count = b->root.count, most = smaller(MOST_DRAWS_TOGETHER, draws.count);
  SCRATCH(scratch);
  ranked_values values = {NUMBERS(&scratch, count * most),
                          NUMBERS(&scratch, b->root.largest * most)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  normal_stream normals = normals_start(seed, 0);
  for (size_t first = 0; first < draws.count; first += most) {
    TRY(cov_model_poll(b->model, (cov_progress){"drawing", first, draws.count, NAN}, error));
    values.width = smaller(most, draws.count - first);
    normals_fill(&normals, values.data, count * values.width);
    sparse_root_multiply(&b->root, false, values);
    for (size_t i = 0; i < count; i++)
      for (size_t j = 0; j < values.width; j++)
        vector_at(draws, first + j)[i] = values.data[b->root.rank[i] * values.width + j];
  }
  return COV_OK;
}

typedef struct posterior_blocks {
  const draw_target *target;
  double *prior; /* each point's variance */
  double *cov;
} posterior_blocks;

static cov_status fill_posterior(void *context, const size_t *chosen, size_t count,
                                 matrix_view matrix, double *nuggets, cov_error *error) {
  const posterior_blocks *p = context;
  TRY(target_predict(p->target, chosen, count, (cov_prediction){.cov = p->cov}, error));
  for (size_t i = 0; i < count; i++) {
    const double *row = p->cov + i * count;
    memcpy(matrix.data + i * matrix.stride, row, (i + 1) * sizeof *row);
    nuggets[i] = POSTERIOR_NUGGET * row[i] + POSTERIOR_ROUNDING * p->prior[chosen[i]];
  }
  return COV_OK;
}

cov_status blockwise_new(const draw_target *target, arena *memory, draw_method **method,
                         cov_error *error) {
  const cov_model *m = target->model;
  size_t count = target->at.count, most = POSTERIOR_CONDITIONING.block;
  SCRATCH(scratch);
  metric distance = metric_new(&scratch, &m->kernel, &target->at);
  size_t dims = larger(1, distance.dims);
  kernel_workers workers = kernel_workers_new(&scratch, &m->kernel, 1);
  double *coordinates = NUMBERS(&scratch, count * dims);
  posterior_blocks blocks = {target, NUMBERS(&scratch, padded(count)),
                             NUMBERS(&scratch, most * most)};
  blockwise *b = NEW(memory, blockwise, 1);
  if (scratch.failed || !b) return OUT_OF_MEMORY(error);
  fill_diagonal(&workers, target->terms, &target->at, blocks.prior);
  for (size_t i = 0; i < count; i++)
    metric_place(&distance, &target->at, i, coordinates + i * dims);
  *b = (blockwise){{draw}, m};
  root_request request = {
      coordinates,       count, dims, 0, POSTERIOR_CONDITIONING, fill_posterior, &blocks,
      m->problem.monitor};
  TRY(sparse_root_new(&request, memory, &b->root, error));
  *method = &b->base;
  return COV_OK;
}
