/* Blocks of covariances between functionals. The partials of b's rows are sorted into batches of
 * one kind, and each of a's partials meets each batch. Boxes then go one pair at a time. */
#include "base/parallel.h"
#include "kernel/functional/functional.h"
#include "kernel/functional/integrals.h"

#include <string.h>

typedef struct worker {
  _Alignas(64) cov_row values;
  const block_job *job;
  pair_work d;
  integrator *in;
  size_t first, step; /* its rows of a */
  /* The batch: partials of one kind, in the order of their rows. */
  cov_partial kind;
  size_t rows[COV_BATCH], count;
  double weights[COV_BATCH];
} worker;

double row_size(const points *set, size_t row, size_t inputs) {
  const cov_functional *f = functional_at(set, row);
  double size = 1;
  for (size_t i = 0; f->to && !f->average && i < inputs; i++)
    if (row_width(set, row, i) > 0) size *= row_width(set, row, i);
  return size;
}

/* Partials that differ only in their weights have the same key. */
static uint64_t key_of(cov_partial p) {
  uint64_t first = p.order > 0 ? p.inputs[0] + 1 : 0, second = p.order > 1 ? p.inputs[1] + 1 : 0;
  return (uint64_t)p.potential << 48 | larger(first, second) << 24 | smaller(first, second);
}

static cov_derivative joined(cov_partial a, cov_partial b) {
  cov_derivative both = {.of_a = a.order};
  for (size_t k = 0; k < a.order; k++) both.inputs[both.order++] = a.inputs[k];
  for (size_t k = 0; k < b.order; k++) both.inputs[both.order++] = b.inputs[k];
  return both;
}

/* ---- What is done with a pair ---- */

static double *entry(const block_job *job, size_t i, size_t j) {
  return job->matrix.data + i * job->matrix.stride + j;
}

/* A pair below the diagonal stands for its mirror image too, which cancels the 1/2. */
static inline double weight_of(const block_job *job, size_t i, size_t j) {
  if (job->task == MULTIPLY) return job->u.data[j];
  double weight = -*entry(job, i, j);
  for (size_t v = 0; v < job->u.count; v++)
    weight += vector_at(job->u, v)[i] * vector_at(job->u, v)[j];
  return i == j ? weight / 2 : weight;
}

static void end_row(const worker *w, size_t i) {
  double *gradient = w->d.e->gradient;
  for (size_t p = 0; w->job->task == MULTIPLY && p < w->d.cov->params->count; p++) {
    *entry(w->job, p, i) += gradient[p];
    gradient[p] = 0;
  }
}

/* ---- Points ---- */

/* One partial of row i, with the first `count` of the batch. */
static void meet(worker *w, size_t i, cov_partial p, size_t count) {
  const block_job *job = w->job;
  pair_work *d = &w->d;
  d->count = padded(count);
  d->along = joined(p, w->kind);
  for (size_t c = 0; c < d->cov->columns; c++) pair_work_hold(d, &d->a, c, column(job->a, c)[i]);
  cleared(d, &w->values, 1);
  if (job->task == FILL) {
    for (size_t t = job->terms.first; t < job->terms.end; t++)
      add_partials(d, d->cov->terms[t], w->values);
    double *out = entry(job, i, 0);
    for (size_t j = 0; j < count; j++) out[w->rows[j]] += p.weight * w->weights[j] * w->values[j];
    return;
  }
  for (size_t j = 0; j < count; j++)
    w->values[j] = p.weight * w->weights[j] * weight_of(job, i, w->rows[j]);
  for (size_t t = job->terms.first; t < job->terms.end; t++)
    contract_partials(d, d->cov->terms[t], w->values);
}

static void run_batch(worker *w) {
  const block_job *job = w->job;
  for (size_t c = 0; c < w->d.cov->columns; c++)
    for (size_t j = 0; j < padded(w->count); j++)
      column(&w->d.b, c)[j] = column(job->b, c)[w->rows[smaller(j, w->count - 1)]];
  size_t reached = job->shape == RECTANGLE ? w->count : 0;
  for (size_t i = w->first; i < job->a->count; i += w->step) {
    const cov_functional *f = functional_at(job->a, i);
    while (reached < w->count && w->rows[reached] <= i) reached++;
    if (f->to || reached == 0) continue;
    for (size_t k = 0; k < partial_count(f); k++)
      if (partial_at(f, k).potential == w->kind.potential) meet(w, i, partial_at(f, k), reached);
    end_row(w, i);
  }
  w->count = 0;
}

/* Runs the partials that have this key, and gives the next key. */
static uint64_t run_kind(worker *w, uint64_t key) {
  uint64_t next = UINT64_MAX;
  for (size_t j = 0; j < w->job->b->count; j++) {
    const cov_functional *f = functional_at(w->job->b, j);
    for (size_t k = 0; !f->to && k < partial_count(f); k++) {
      cov_partial p = partial_at(f, k);
      if (key_of(p) > key && key_of(p) < next) next = key_of(p);
      if (key_of(p) != key) continue;
      w->kind = p;
      w->rows[w->count] = j;
      w->weights[w->count] = p.weight;
      if (++w->count == COV_BATCH) run_batch(w);
    }
  }
  if (w->count) run_batch(w);
  return next;
}

/* ---- Single pairs ---- */

static void run_pair(worker *w, size_t i, size_t j) {
  const block_job *job = w->job;
  const covariance *cov = w->d.cov;
  const cov_functional *f = functional_at(job->a, i), *g = functional_at(job->b, j);
  for (size_t c = 0; c < cov->columns; c++) {
    double a = column(job->a, c)[i], b = column(job->b, c)[j];
    bool input = c < cov->inputs;
    w->in->extents[c] =
        (extent){a, f->to && input ? f->to[c] : a, b, g->to && input ? g->to[c] : b};
  }
  double sizes = row_size(job->a, i, cov->inputs) * row_size(job->b, j, cov->inputs), sum = 0;
  double weight = job->task == FILL ? 0 : weight_of(job, i, j);
  for (size_t k = 0; k < partial_count(f); k++)
    for (size_t n = 0; n < partial_count(g); n++) {
      cov_partial p = partial_at(f, k), q = partial_at(g, n);
      double scale = sizes * p.weight * q.weight;
      w->d.along = joined(p, q);
      for (size_t t = job->terms.first; p.potential == q.potential && t < job->terms.end; t++)
        sum += scale * average_term(w->in, cov->terms[t], scale * weight);
    }
  if (job->task == FILL) *entry(job, i, j) = sum;
}

static bool has_boxes(const points *set) {
  for (size_t i = 0; set->functionals && i < set->count; i++)
    if (set->functionals[i].to) return true;
  return false;
}

static size_t end_of_row(const block_job *job, size_t i) {
  return job->shape == RECTANGLE ? job->b->count : i + 1;
}

static void run_pairs(worker *w) {
  const block_job *job = w->job;
  for (size_t i = w->first; i < job->a->count; i += w->step) {
    for (size_t j = job->shape == DIAGONAL ? i : 0; j < end_of_row(job, i); j++)
      if (job->shape == DIAGONAL || functional_at(job->a, i)->to || functional_at(job->b, j)->to)
        run_pair(w, i, j);
    end_row(w, i);
  }
}

/* Threads take rows in turn, since their costs differ, and always the same rows, so that sums are
 * reproducible. */
static void run_share(void *context, int thread, int threads) {
  const block_job *job = context;
  SCRATCH(scratch);
  evaluator *e = &job->workers->evaluators[thread];
  worker w = {.job = job,
              .d = pair_work_new(&scratch, job->workers->cov, e, job->b),
              .first = job->first + (size_t)thread,
              .step = (size_t)threads};
  if (job->shape == DIAGONAL || has_boxes(job->a) || has_boxes(job->b))
    w.in = integrator_new(&scratch, &w.d);
  for (size_t i = w.first; job->task == FILL && i < job->a->count; i += w.step)
    for (size_t j = job->shape == DIAGONAL ? i : 0; j < end_of_row(job, i); j++)
      *entry(job, i, j) = scratch.failed ? NAN : 0;
  e->failed |= scratch.failed && job->task != FILL;
  if (scratch.failed) return;
  for (uint64_t key = 0; job->shape != DIAGONAL && key != UINT64_MAX;) key = run_kind(&w, key);
  if (w.in) run_pairs(&w);
}

void functionals_run(block_job job) {
  double count =
      (double)(job.a->count - job.first) * (job.shape == DIAGONAL ? 100 : (double)job.b->count);
  double cost = job.workers->cov->cost * (has_boxes(job.a) || has_boxes(job.b) ? 200 : 3);
  run_shared(threads_for(count * cost, job.workers->size), run_share, &job);
}
