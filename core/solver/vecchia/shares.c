/* Under MPI, each rank visits one run of the groups of blocks, and all then get the results. */
#include "solver/vecchia/vecchia.h"

#include "base/cluster.h"
#include "base/hash.h"

/* The ranks that share the work, or null where each is quicker to do it all. */
static const cluster *sharers(const vecchia *v) {
  const cluster *c = cluster_joined();
  return c && c->size > 1 && site_count_of(v) > ROWS_WORTH_SHARING ? c : NULL;
}

void vecchia_note_rows(vecchia *v) {
  const problem *p = v->base.problem;
  if (sharers(v)) v->fingerprint = hash_points(HASH_START, &p->x, p->key_columns);
}

static cov_status visit_own(const vecchia *v, const cluster *c, block_job job, cov_error *error) {
  size_t groups = groups_of(site_count_of(v));
  return blocks_run(job, share_start(c, groups, c->rank), share_start(c, groups, c->rank + 1),
                    error);
}

static cov_status meet(const vecchia *v, block_job job, cov_status status, cov_error *why,
                       cov_error *error) {
  const params *table = job.workers->cov->params;
  uint64_t hash = hash_numbers(v->fingerprint + job.size, table->values, table->count);
  return cluster_meet(sharers(v), job.task, hash, status, why, error);
}

cov_status vecchia_make_all(const vecchia *v, block_job job, void *results, size_t group_bytes,
                            cov_error *error) {
  const cluster *c = sharers(v);
  if (!c) return blocks_run(job, 0, groups_of(site_count_of(v)), error);
  cov_error why;
  TRY(meet(v, job, visit_own(v, c, job, &why), &why, error));
  c->gather(results, groups_of(site_count_of(v)), group_bytes);
  return COV_OK;
}

cov_status vecchia_sum_all(const vecchia *v, block_job job, double *gradient, vectors sums,
                           cov_error *error) {
  const cluster *c = sharers(v);
  cov_error why;
  cov_status status =
      c ? visit_own(v, c, job, &why) : blocks_run(job, 0, groups_of(site_count_of(v)), &why);
  /* What the gradient held on entry must count once, and not once for each rank. */
  size_t count = job.workers->cov->params->count;
  if (c && c->rank > 0) memset(gradient, 0, count * sizeof *gradient);
  /* Even an interrupted run leaves sums in the evaluators. */
  if (collect_gradient(job.workers, gradient, &why) != COV_OK) status = why.status;
  if (!c) return status == COV_OK ? COV_OK : FAIL(error, status, "%s", why.message);
  TRY(meet(v, job, status, &why, error));
  for (size_t t = 1; t < sums.count; t++) {
    add_scaled(sums.data, 1, vector_at(sums, t), sums.stride);
    memset(vector_at(sums, t), 0, sums.stride * sizeof *sums.data);
  }
  c->sum(sums.data, sums.stride);
  c->sum(gradient, count);
  return COV_OK;
}
