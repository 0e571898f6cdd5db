#include "solver/vecchia/blocks.h"

#include "base/parallel.h"

#include <string.h>

/* ---- Covariances ---- */

COV_VECTOR static void gather(double *restrict to, const double *from, const uint32_t *ranks,
                              size_t count) {
  for (size_t i = 0; i < count; i++) to[i] = from[ranks[i]];
}

void blocks_gather(blocks *b, size_t first, size_t end, const ranks_across *ranks,
                   const points *from, const metric *m) {
  for (size_t d = 0; d < m->needed; d++)
    gather(column(&b->x, m->columns[d]) + first * COV_LANES, column(from, m->columns[d]),
           (const uint32_t *)(ranks + first), (end - first) * COV_LANES);
}

/* A position in the lower triangle. */
typedef struct cursor {
  size_t row, column;
} cursor;

/* Sets the batch to the next entries before row `end`, and says whether there were any. */
static bool line_up(pairs *batch, cursor *next, size_t end) {
  size_t runs = 0, row = next->row, at = next->column;
  while (runs < MOST_RUNS && row < end) {
    size_t count = smaller(MOST_RUNS - runs, row + 1 - at);
    for (size_t k = 0; k < count; k++) {
      batch->first[runs + k] = row * COV_LANES;
      batch->second[runs + k] = (at + k) * COV_LANES;
    }
    runs += count;
    at += count;
    if (at > row) row++, at = 0;
  }
  *next = (cursor){row, at};
  batch->runs = runs;
  return runs > 0;
}

void blocks_fill(blocks *b, size_t first, size_t end, term_range terms) {
  pairs batch = {&b->x, &b->x, .zipped = true};
  across *to = row_in(b, first);
  for (cursor next = {first, 0}; line_up(&batch, &next, end); to += batch.runs)
    memcpy(to, evaluate_pairs(b->cov, terms, &batch, b->evaluator), batch.runs * sizeof *to);
  for (size_t i = first; i < end; i++)
    EACH_LANE (l) row_in(b, i)[i][l] += b->noise[i][l];
}

/* A pair below the diagonal stands for its mirror image too. */
COV_VECTOR static void weigh(const pairs *batch, const double *w, const double *z,
                             double *restrict weights) {
  for (size_t k = 0; k < batch->runs; k++, weights += COV_LANES) {
    size_t i = batch->first[k], j = batch->second[k];
    double share = i == j ? 0.5 : 1;
    EACH_LANE (l) weights[l] = share * (w[i + l] * z[j + l] + w[j + l] * z[i + l]);
  }
}

void blocks_contract(blocks *b, const across *w, const across *z) {
  _Alignas(64) cov_row weights;
  pairs batch = {&b->x, &b->x, .zipped = true};
  for (cursor next = {0, 0}; line_up(&batch, &next, b->size);) {
    weigh(&batch, *w, *z, weights);
    contract_pairs(b->cov, &batch, weights, b->evaluator);
  }
}

/* The block's points go side by side into the spare room after all the slots. */
points block_points(blocks *b, size_t lane) {
  size_t size = b->size;
  points own = points_part(&b->x, size * COV_LANES, size);
  for (size_t c = 0; c < b->cov->columns; c++)
    for (size_t i = 0; i < size; i++) column(&own, c)[i] = column(&b->x, c)[i * COV_LANES + lane];
  points_pad(&own, b->cov->columns);
  return own;
}

void block_contract(blocks *b, size_t lane, const across *w, const across *z) {
  size_t size = b->size;
  points own = block_points(b, lane);
  _Alignas(64) cov_row weights;
  pairs batch = {&own, &own};
  for (size_t i = 0; i < size; i++)
    for (size_t first = 0; first <= i; first += COV_LANES) {
      double *weight = weights + batch.runs * COV_LANES;
      for (size_t j = first; j < first + COV_LANES; j++)
        *weight++ = j > i ? 0 : w[i][lane] * z[j][lane] + (j < i ? w[j][lane] * z[i][lane] : 0);
      batch.first[batch.runs] = i;
      batch.second[batch.runs++] = first;
      if (batch.runs < MOST_RUNS && first + COV_LANES < size) continue;
      contract_pairs(b->cov, &batch, weights, b->evaluator);
      batch.runs = 0;
    }
}

/* ---- Algebra ---- */

/* Finishes column j in several rows at once, so that their sums overlap and share row j. */
static inline void finish_rows(const blocks *b, size_t j, size_t first, size_t count) {
  enum { MOST_ROWS = 4 };
  const across *pivot_row = row_in(b, j);
  across *rows[MOST_ROWS], sums[MOST_ROWS];
#pragma GCC unroll 4
  for (size_t r = 0; r < count; r++) {
    rows[r] = row_in(b, first + r);
    EACH_LANE (l) sums[r][l] = rows[r][j][l];
  }
  for (size_t k = 0; k < j; k++) {
#pragma GCC unroll 4
    for (size_t r = 0; r < count; r++)
      EACH_LANE (l) sums[r][l] -= rows[r][k][l] * pivot_row[k][l];
  }
#pragma GCC unroll 4
  for (size_t r = 0; r < count; r++)
    EACH_LANE (l) rows[r][j][l] = sums[r][l] * b->per_pivot[j][l];
}

/* z holds what is left of each slot's variance. */
COV_VECTOR static void factor(const blocks *b) {
  size_t size = b->size;
  across *left = b->z;
  for (size_t j = 0; j < size; j++)
    EACH_LANE (l) left[j][l] = row_in(b, j)[j][l];
  for (size_t j = 0; j < size; j++) {
    for (size_t i = j; j == b->nugget_from && i + 1 < size; i++)
      EACH_LANE (l) left[i][l] *= 1 + b->nugget[l];
    double *diagonal = row_in(b, j)[j];
    EACH_LANE (l) {
      bool kept = left[j][l] > b->least[j][l] * fabs(diagonal[l]);
      double pivot = sqrt(left[j][l]), per_pivot = 1 / pivot;
      b->per_pivot[j][l] = kept ? per_pivot : 0;
      diagonal[l] = kept ? pivot : 0;
    }
    size_t i = j + 1;
    for (; i + 4 <= size; i += 4) finish_rows(b, j, i, 4);
    if (i + 2 <= size) finish_rows(b, j, i, 2), i += 2;
    if (i < size) finish_rows(b, j, i, 1);
    for (i = j + 1; i < size; i++)
      EACH_LANE (l) left[i][l] -= square(row_in(b, i)[j][l]);
  }
}

void blocks_factor(blocks *b) { factor(b); }

COV_VECTOR static void solve_transposed(const blocks *b, across *restrict v) {
  for (size_t i = b->size - 1; i-- > 0;) {
    const across *row = row_in(b, i);
    across solved;
    EACH_LANE (l) v[i][l] = solved[l] = v[i][l] * b->per_pivot[i][l];
    for (size_t j = 0; j < i; j++)
      EACH_LANE (l) v[j][l] -= solved[l] * row[j][l];
  }
}

void blocks_regress(blocks *b) {
  size_t last = b->size - 1;
  for (size_t j = 0; j <= last; j++)
    EACH_LANE (l) b->w[j][l] = j < last ? -row_in(b, last)[j][l] : 1;
  solve_transposed(b, b->w);
}

COV_VECTOR static void solve_lower(const blocks *b, across *restrict v) {
  for (size_t i = 0; i + 1 < b->size; i++) {
    const across *row = row_in(b, i);
    across sum;
    EACH_LANE (l) sum[l] = v[i][l];
    for (size_t j = 0; j < i; j++)
      EACH_LANE (l) sum[l] -= row[j][l] * v[j][l];
    EACH_LANE (l) v[i][l] = sum[l] * b->per_pivot[i][l];
  }
}

void blocks_solve(blocks *b) {
  solve_lower(b, b->z);
  solve_transposed(b, b->z);
  memset(b->z[b->size - 1], 0, sizeof(across));
}

/* ---- Sharing the groups among threads ---- */

static blocks blocks_new(arena *memory, const kernel_workers *c, int thread, size_t size) {
  return (blocks){.cov = c->cov,
                  .evaluator = c->evaluators + thread,
                  .thread = thread,
                  .size = size,
                  .nugget_from = size,
                  .x = points_new(memory, size * (COV_LANES + 1), c->cov->columns),
                  .matrix = NEW(memory, across, size * (size + 1) / 2),
                  .noise = NEW(memory, across, size),
                  .least = NEW(memory, across, size),
                  .per_pivot = NEW(memory, across, size),
                  .w = NEW(memory, across, size),
                  .z = NEW(memory, across, size),
                  .ranks = NEW(memory, ranks_across, size),
                  .found = NEW(memory, neighbour, size),
                  .place = NUMBERS(memory, c->cov->columns)};
}

typedef struct stretch {
  const block_job *job;
  blocks *each;
  size_t first, count;
} stretch;

static void visit_share(void *context, int thread, int threads) {
  const stretch *s = context;
  size_t end = s->count * (size_t)(thread + 1) / (size_t)threads;
  for (size_t i = s->count * (size_t)thread / (size_t)threads; i < end; i++)
    s->job->visit(s->job->context, &s->each[thread], s->first + i);
}

cov_status blocks_run(block_job job, size_t first, size_t end, cov_error *error) {
  const double nanoseconds_between_polls = 5e7;
  double size = (double)job.size;
  double cost = COV_LANES * size * size * (job.workers->cov->cost + size / 100);
  int threads = threads_for(cost * (double)(end - first), job.workers->size);
  SCRATCH(scratch);
  stretch s = {&job, NEW(&scratch, blocks, (size_t)threads)};
  for (int i = 0; s.each && i < threads; i++)
    s.each[i] = blocks_new(&scratch, job.workers, i, job.size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  size_t most = (size_t)threads * (size_t)(1 + nanoseconds_between_polls / cost);
  for (s.first = first; s.first < end; s.first += s.count) {
    cov_progress progress = {job.task, s.first * COV_LANES, end * COV_LANES, NAN};
    if (s.first > first) TRY(monitor_poll(job.monitor, progress, error));
    s.count = smaller(most, end - s.first);
    run_shared(threads, visit_share, &s);
  }
  return COV_OK;
}
