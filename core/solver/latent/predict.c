/* A new point's value is a weighted sum of those of some sites, plus an innovation of its own. The
 * posterior of the sites gives the sum's mean and variance. */
#include "solver/latent/latent.h"

#include "solver/vecchia/nearby.h"

#include <float.h>
#include <string.h>

size_t kriged_sites(size_t neighbours, size_t site_count) {
  return smaller(neighbours + smaller(neighbours, (size_t)2 * USUAL_NEIGHBOURS) + 1, site_count);
}

typedef struct kriging {
  const predictor *p;
  const cross_request *request;
  kriging_weights *kept;
  nearby *searches; /* by thread */
  vectors sums;     /* likewise */
} kriging;

static void choose_sites(const kriging *job, blocks *b, size_t point, size_t lane) {
  const prior *k = job->p->system->prior;
  nearby *near = &job->searches[b->thread];
  metric_place(k->metric, job->request->at, point, near->place);
  size_t found = nearby_find(near, job->request->at, point), last = b->size - 1;
  double rounding = 2 * (double)b->size * DBL_EPSILON;
  for (size_t i = 0; i < last; i++) {
    b->ranks[i][lane] = i < found ? k->site_at[near->ranks[i]] : 0;
    b->noise[i][lane] = k->nugget[b->ranks[i][lane]];
    b->least[i][lane] = i < found ? rounding : INFINITY;
  }
  b->ranks[last][lane] = (uint32_t)point;
  b->least[last][lane] = rounding;
}

/* The posterior variance of the weighted sum. */
COV_VECTOR static double variance_of_sum(const kriging *job, const blocks *b, size_t lane) {
  size_t width = job->p->width;
  double *sums = memset(vector_at(job->sums, (size_t)b->thread), 0, width * sizeof *sums);
  for (size_t i = 0; i + 1 < b->size; i++) {
    const double *row = job->p->spread + b->ranks[i][lane] * width;
    double weight = b->w[i][lane];
    EACH (c, width) sums[c] += weight * row[c];
  }
  return dot(sums, sums, width);
}

static void keep_lane(const kriging *job, const blocks *b, size_t point, size_t lane) {
  const cross_request *r = job->request;
  vectors means = job->p->means;
  size_t last = b->size - 1;
  for (size_t c = 0; r->products && c < means.count; c++) {
    double sum = 0;
    for (size_t i = 0; i < last; i++) sum -= b->w[i][lane] * vector_at(means, c)[b->ranks[i][lane]];
    r->products[point * means.count + c] = sum;
  }
  double explained = 0;
  for (size_t i = 0; i < last; i++) explained += square(row_in(b, last)[i][lane]);
  if (r->explained) r->explained[point] = explained - variance_of_sum(job, b, lane);
  if (!job->kept) return;
  job->kept->explained[point] = explained;
  for (size_t i = 0; i < last; i++) {
    job->kept->sites[point * last + i] = b->ranks[i][lane];
    job->kept->weights[point * last + i] = -b->w[i][lane];
  }
}

static void krige_group(void *context, blocks *b, size_t group) {
  const kriging *job = context;
  const prior *k = job->p->system->prior;
  const points *at = job->request->at;
  size_t first = group * COV_LANES, last = b->size - 1;
  for (size_t l = 0; l < COV_LANES; l++) choose_sites(job, b, smaller(first + l, at->count - 1), l);
  blocks_gather(b, 0, last, b->ranks, &k->x, k->metric);
  blocks_gather(b, last, b->size, b->ranks, at, k->metric);
  blocks_fill(b, 0, last, all_terms(b->cov));
  blocks_fill(b, last, b->size, job->request->terms);
  blocks_factor(b);
  blocks_regress(b);
  for (size_t point = first; point < smaller(first + COV_LANES, at->count); point++)
    keep_lane(job, b, point, point - first);
}

cov_status latent_krige(const predictor *p, const cross_request *request, kriging_weights *kept,
                        arena *memory, cov_error *error) {
  const prior *k = p->system->prior;
  size_t threads = (size_t)request->workers->size, count = request->at->count;
  kriging job = {p,
                 request,
                 kept,
                 NEW(memory, nearby, threads),
                 {NUMBERS(memory, threads * p->width), threads, p->width}};
  for (size_t t = 0; job.searches && t < threads; t++)
    job.searches[t] =
        nearby_new(memory, k->sites, k->metric, k->count, kernel_worker(request->workers, (int)t),
                   kriged_sites(k->neighbours, k->count));
  if (!job.searches || memory->failed) return OUT_OF_MEMORY(error);
  size_t size = nearby_most(job.searches);
  if (kept)
    *kept = (kriging_weights){size, NEW(memory, uint32_t, count * size),
                              NUMBERS(memory, count * size), NUMBERS(memory, count)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  block_job run = {request->workers, k->problem->monitor, "predicting",
                   size + 1,         krige_group,         &job};
  return blocks_run(run, 0, groups_of(count), error);
}
