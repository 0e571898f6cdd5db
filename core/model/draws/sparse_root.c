#include "model/draws/sparse_root.h"

#include "solver/vecchia/tree.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

/* The `size` ranks from `first` on are a linear function of `given` earlier values and of normal
 * numbers of their own. */
typedef struct root_block {
  size_t first, size, given;
  uint32_t *earlier;
  double *weights; /* size x (given + size) */
} root_block;

/* ---- The order ---- */

/* Ranks some points from coarse to fine. Each scale has as many as all before it, and is swept in
 * the tree's order, so that consecutive ranks lie together and share their neighbours. */
static cov_status order_points(const root_request *r, size_t first, size_t count, size_t *point,
                               cov_error *error) {
  SCRATCH(scratch);
  uint32_t *order = NEW(&scratch, uint32_t, count);
  if (!order) return OUT_OF_MEMORY(error);
  tree t = tree_new(&scratch, r->coordinates + first * r->dims, count, r->dims, order);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t low = 0, high = r->conditioning.anchors; low < count; low = high, high *= 2)
    for (size_t place = 0; place < count; place++)
      if (t.rank[place] >= low && t.rank[place] < high) *point++ = first + order[t.rank[place]];
  return COV_OK;
}

/* ---- The blocks ---- */

typedef struct builder {
  const root_request *request;
  const size_t *point; /* by rank */
  const double *coordinates;
  tree tree;
  neighbour *found;
  size_t *taken_by; /* by rank: one more than the first rank of the last block to read it */
  uint32_t *earlier;
  size_t *chosen;
  matrix_view matrix;
  double *nuggets;
} builder;

static void take(const builder *b, root_block *block, size_t rank) {
  if (rank >= block->first || b->taken_by[rank] == block->first + 1) return;
  b->taken_by[rank] = block->first + 1;
  b->earlier[block->given++] = (uint32_t)rank;
}

/* Adds consecutive ranks, with their neighbours, for as long as there is room. */
static root_block gather_block(const builder *b, size_t first, size_t end) {
  const root_request *r = b->request;
  root_block block = {first};
  for (size_t k = 0; k < r->conditioning.anchors; k++) {
    take(b, &block, k);
    take(b, &block, r->leading + k);
  }
  for (size_t rank = first; rank < end; rank++, block.size++) {
    size_t given = block.given, found = tree_nearest(&b->tree, b->coordinates + rank * r->dims,
                                                     rank, r->conditioning.neighbours, b->found);
    for (size_t k = 0; k < found; k++) take(b, &block, b->found[k].rank);
    if (block.given + block.size < r->conditioning.block) continue;
    block.given = given;
    break;
  }
  return block;
}

static cov_status factor_block(const builder *b, size_t count, cov_error *error) {
  const double growth = 100, most_growth = 1e6;
  const root_request *r = b->request;
  for (double times = 1; times <= most_growth; times *= growth) { /* NOLINT(*-flp30-c,*Counter) */
    TRY(r->fill(r->context, b->chosen, count, b->matrix, b->nuggets, error));
    for (size_t i = 0; i < count; i++)
      b->matrix.data[i * (b->matrix.stride + 1)] += b->nuggets[i] != 0 ? times * b->nuggets[i] : 1;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)count, b->matrix.data,
                            (int)b->matrix.stride) == 0 &&
        isfinite(b->matrix.data[(count - 1) * (b->matrix.stride + 1)]))
      return COV_OK;
  }
  return FAIL(error, COV_NOT_DEFINITE,
              "the kernel is not positive definite at these points (k:check() tests that)");
}

static cov_status find_weights(const builder *b, root_block *block, arena *memory,
                               cov_error *error) {
  size_t given = block->given, count = given + block->size, stride = b->matrix.stride;
  for (size_t i = 0; i < count; i++)
    b->chosen[i] = b->point[i < given ? b->earlier[i] : block->first + i - given];
  TRY(factor_block(b, count, error));
  double *own = b->matrix.data + given * stride;
  if (given)
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, (int)block->size,
                (int)given, 1, b->matrix.data, (int)stride, own, (int)stride);
  block->earlier = arena_copy(memory, b->earlier, given, sizeof *b->earlier);
  block->weights = NUMBERS(memory, block->size * count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < block->size; i++)
    if (b->nuggets[given + i] != 0)
      memcpy(block->weights + i * count, own + i * stride, (given + i + 1) * sizeof *own);
  return COV_OK;
}

cov_status sparse_root_new(const root_request *request, arena *memory, sparse_root *root,
                           cov_error *error) {
  enum { BLOCKS_BETWEEN_POLLS = 64 };
  size_t count = request->count, leading = request->leading, dims = request->dims;
  size_t most = request->conditioning.block, neighbours = request->conditioning.neighbours;
  TRY(cov_check_memory(8 * (double)count * (double)(most + 2 * dims), "drawing at so many points",
                       error));
  SCRATCH(scratch);
  size_t *point = NEW(&scratch, size_t, count);
  double *coordinates = NUMBERS(&scratch, count * dims);
  root_block *blocks = NEW(&scratch, root_block, count);
  *root = (sparse_root){count, leading, NEW(memory, uint32_t, count), .largest = most};
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  TRY(order_points(request, 0, leading, point, error));
  TRY(order_points(request, leading, count - leading, point + leading, error));
  for (size_t rank = 0; rank < count; rank++) {
    root->rank[point[rank]] = (uint32_t)rank;
    memcpy(coordinates + rank * dims, request->coordinates + point[rank] * dims,
           dims * sizeof *coordinates);
  }
  builder b = {request,
               point,
               coordinates,
               tree_of_ranked(&scratch, coordinates, count, dims),
               NEW(&scratch, neighbour, neighbours),
               NEW(&scratch, size_t, count),
               NEW(&scratch, uint32_t, most + neighbours),
               NEW(&scratch, size_t, most),
               {NUMBERS(&scratch, most * (padded(most) + COV_LANES)), padded(most) + COV_LANES},
               NUMBERS(&scratch, most)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < count; first += blocks[root->block_count++].size) {
    if ((root->block_count + 1) % BLOCKS_BETWEEN_POLLS == 0)
      TRY(monitor_poll(request->monitor, (cov_progress){"drawing", first, count, NAN}, error));
    blocks[root->block_count] = gather_block(&b, first, first < leading ? leading : count);
    TRY(find_weights(&b, &blocks[root->block_count], memory, error));
    root->leading_blocks += first < leading;
  }
  root->blocks = arena_copy(memory, blocks, root->block_count, sizeof *blocks);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* ---- Products ---- */

void sparse_root_multiply(const sparse_root *root, bool leading_only, ranked_values values) {
  size_t width = values.width, bytes = width * sizeof(double);
  const root_block *end = root->blocks + (leading_only ? root->leading_blocks : root->block_count);
  for (const root_block *b = root->blocks; b < end; b++) {
    double *own = values.data + b->first * width;
    for (size_t k = 0; k < b->given; k++)
      memcpy(values.work + k * width, values.data + b->earlier[k] * width, bytes);
    memcpy(values.work + b->given * width, own, b->size * bytes);
    int count = (int)(b->given + b->size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)b->size, (int)width, count, 1,
                b->weights, count, values.work, (int)width, 0, own, (int)width);
  }
}

void sparse_root_multiply_transposed(const sparse_root *root, ranked_values values) {
  size_t width = values.width;
  for (size_t index = root->leading_blocks; index-- > 0;) {
    const root_block *b = &root->blocks[index];
    double *own = values.data + b->first * width;
    int count = (int)(b->given + b->size);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, count, (int)width, (int)b->size, 1,
                b->weights, count, own, (int)width, 0, values.work, (int)width);
    for (size_t k = 0; k < b->given; k++)
      add_scaled(values.data + b->earlier[k] * width, 1, values.work + k * width, width);
    memcpy(own, values.work + b->given * width, b->size * width * sizeof *own);
  }
}
