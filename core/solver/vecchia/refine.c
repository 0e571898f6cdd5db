/* What twice the neighbours would change in the evidence, from an even sample of the rows. */
#include "solver/vecchia/kriging.h"

enum { MOST_SAMPLED = 4096 };

typedef struct comparison {
  const vecchia *v;
  const double *residual;
  size_t count;
  double *gains; /* by target */
} comparison;

static size_t target_of(const comparison *c, size_t index) {
  return (2 * smaller(index, c->count - 1) + 1) * site_count_of(c->v) / (2 * c->count);
}

static void compare(void *context, blocks *b, size_t group) {
  const comparison *c = context;
  const vecchia *v = c->v;
  size_t first = group * COV_LANES;
  for (size_t l = 0; l < COV_LANES; l++)
    vecchia_find_neighbours(v, b, target_of(c, first + l), l, b->ranks);
  vecchia_factor(v, b, b->ranks);
  blocks_regress(b);
  for (size_t l = 0; l < COV_LANES; l++) {
    size_t r = target_of(c, first + l);
    /* How far the row lies from its prediction, in standard deviations. */
    double per_sd = weight_at(v, r, v->size - 1), finer_per_sd = b->per_pivot[b->size - 1][l];
    double miss = 0, finer_miss = 0;
    for (size_t i = 0; i < v->size; i++) miss += weight_at(v, r, i) * c->residual[rank_at(v, r, i)];
    for (size_t i = 0; i < b->size; i++)
      finer_miss += finer_per_sd * b->w[i][l] * c->residual[b->ranks[i][l]];
    c->gains[first + l] = log(finer_per_sd / per_sd) + (square(miss) - square(finer_miss)) / 2;
  }
}

cov_status vecchia_refine(const solver *s, vectors weights, cov_quality *quality,
                          cov_error *error) {
  const vecchia *v = (const vecchia *)s;
  size_t n = site_count_of(v), count = smaller(n, MOST_SAMPLED), neighbours = v->size - 1;
  TRY(vecchia_prepare(v, weights, true, error));
  *quality = v->tuned->quality;
  quality->neighbours = neighbours;
  quality->rows = count;
  if (neighbours + 1 >= n) return COV_OK;
  SCRATCH(scratch);
  comparison c = {v, vecchia_multiply(v, some_of(weights, 0, 1), &scratch).data, count,
                  NUMBERS(&scratch, padded(count))};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  block_job job = vecchia_job(v, "doubling the neighbours", compare, &c);
  job.size = smaller(2 * neighbours + 1, n);
  TRY(blocks_run(job, 0, groups_of(count), error));
  if (first_not_finite(c.gains, count) < count)
    return FAIL(error, COV_NOT_DEFINITE,
                "with twice the neighbours the covariance matrix is numerically singular");
  double scatter = 0, unsampled = 1 - (double)count / (double)n;
  for (size_t i = 0; i < count; i++) quality->evidence += c.gains[i] / (double)count;
  for (size_t i = 0; i < count; i++) scatter += square(c.gains[i] - quality->evidence);
  quality->evidence_error = sqrt(scatter * unsampled) / (double)count;
  /* The repeats' own part is exact. */
  double share = (double)n / (double)rows_of(v);
  quality->evidence *= share;
  quality->evidence_error *= share;
  return COV_OK;
}
