/* Pathwise conditioning, or Matheron's rule (Wilson and others, 2021). If f is a draw from the
 * prior and e one of the noise, f - K A^-1 (f + e at the rows) is a draw from the posterior, less
 * its mean. Each term's prior is L z, with the rows' sites first, and L L' stands for K as well. So
 * the whole is L (z - L' v), where the model's own solver gives v. */
#include "base/normals.h"
#include "base/parallel.h"
#include "model/draws/draws.h"
#include "model/draws/prior_term.h"

#include <covary/system.h>
#include <string.h>

typedef struct pathwise {
  draw_method base;
  const cov_model *model;
  size_t rows, count; /* the terms' points are the rows, and then those to draw at */
  prior_term *terms;
  bool *asked; /* by term: the others matter at the rows alone */
  size_t term_count;
  size_t leading_values, most_values, most_read; /* for one draw: in all terms, and in any one */
} pathwise;

/* Draws that one thread makes together, side by side. */
typedef struct bundle {
  normal_stream normals;
  double *leading; /* z at the rows' sites, term after term */
  double *fields, *work, *values;
  vectors v, out;
} bundle;

static size_t numbers_of_a_draw(const pathwise *p) {
  return p->leading_values + p->most_values + p->most_read + larger(p->rows, p->count) +
         padded(p->rows);
}

static bundle bundle_new(const pathwise *p, size_t width, arena *memory) {
  return (bundle){.leading = NUMBERS(memory, p->leading_values * width),
                  .fields = NUMBERS(memory, p->most_values * width),
                  .work = NUMBERS(memory, p->most_read * width),
                  .values = NUMBERS(memory, larger(p->rows, p->count) * width)};
}

static void to_vectors(point_values from, vectors to) {
  enum { STRIP = 64 };
  for (size_t first = 0; first < from.count; first += STRIP)
    for (size_t j = 0; j < from.width; j++)
      for (size_t i = first; i < smaller(first + STRIP, from.count); i++)
        vector_at(to, j)[i] = from.data[i * from.width + j];
}

/* Sets v to f + e at the rows. */
static void draw_rows(const pathwise *p, bundle *b) {
  size_t width = b->v.count;
  point_values rows = {b->values, 0, p->rows, width};
  normals_fill(&b->normals, rows.data, p->rows * width);
  for (size_t i = 0; i < p->rows; i++) {
    double sd = sqrt(p->model->problem.noise[i]);
    EACH (j, width) rows.data[i * width + j] *= sd;
  }
  double *z = b->leading;
  for (const prior_term *t = p->terms; t < p->terms + p->term_count; t++) {
    size_t count = t->field.leading * t->rank * width;
    normals_fill(&b->normals, z, count);
    memcpy(b->fields, z, count * sizeof *z);
    sparse_root_multiply(&t->field, true, (ranked_values){b->fields, b->work, t->rank * width});
    prior_term_gather(t, b->fields, rows);
    z += count;
  }
  to_vectors(rows, b->v);
}

static cov_status divide(const pathwise *p, vectors v, cov_error *error) {
  if (p->rows == 0) return COV_OK;
  solver *s = solver_of(p->model);
  /* The solver may keep scratch of its own. */
  pthread_mutex_lock((pthread_mutex_t *)&p->model->lock);
  cov_status status =
      s->ops->divide_all ? s->ops->divide_all(s, v, error) : s->ops->whiten(s, v, NULL, error);
  if (status == COV_OK && !s->ops->divide_all) s->ops->whiten_transposed(s, v);
  pthread_mutex_unlock((pthread_mutex_t *)&p->model->lock);
  return status;
}

/* Sets `out` to L (z - L' v) at the points, or without `with_prior`, to -L L' v. */
static void draw_points(const pathwise *p, bundle *b, bool with_prior, double *by_row) {
  size_t width = b->v.count;
  for (size_t i = 0; i < p->rows; i++)
    for (size_t j = 0; j < width; j++) by_row[i * width + j] = -vector_at(b->v, j)[i];
  point_values at = {memset(b->values, 0, p->count * width * sizeof(double)), p->rows, p->count,
                     width};
  const double *z = b->leading;
  for (size_t k = 0; k < p->term_count; k++) {
    const prior_term *t = &p->terms[k];
    ranked_values fields = {b->fields, b->work, t->rank * width};
    size_t leading = t->field.leading * fields.width, all = t->field.count * fields.width;
    z += leading;
    if (!p->asked[k]) continue;
    memset(b->fields, 0, (with_prior ? leading : all) * sizeof *z);
    prior_term_scatter(t, (point_values){by_row, 0, p->rows, width}, b->fields);
    sparse_root_multiply_transposed(&t->field, fields);
    if (with_prior) {
      add_scaled(b->fields, 1, z - leading, leading);
      normals_fill(&b->normals, b->fields + leading, all - leading);
    }
    sparse_root_multiply(&t->field, false, fields);
    prior_term_gather(t, b->fields, at);
  }
  to_vectors(at, b->out);
}

/* ---- Drawing ---- */

typedef struct round_of_bundles {
  const pathwise *paths;
  bundle *bundles;
  size_t count;
  double *by_row; /* as large as all the bundles' v */
  bool solved;
} round_of_bundles;

static void work_on_bundles(void *context, int thread, int threads) {
  const round_of_bundles *r = context;
  for (size_t k = (size_t)thread; k < r->count; k += (size_t)threads) {
    bundle *b = &r->bundles[k];
    if (r->solved)
      draw_points(r->paths, b, true, r->by_row + (b->v.data - r->bundles->v.data));
    else
      draw_rows(r->paths, b);
  }
}

/* A bundle's numbers depend on its place alone, and so not on the number of threads. */
static cov_status draw(const draw_method *method, uint64_t seed, vectors draws, cov_error *error) {
  const pathwise *p = (const pathwise *)method;
  size_t bytes = numbers_of_a_draw(p) * sizeof(double), stride = padded(p->rows);
  size_t width = smaller(MOST_DRAWS_TOGETHER, BYTES_OF_A_THREAD / bytes);
  width = smaller(larger(width, FEWEST_DRAWS_TOGETHER), draws.count);
  size_t threads = smaller((size_t)threads_available(), (draws.count + width - 1) / width);
  while (threads > 1 && cov_check_memory(2 * (double)(bytes * width * threads), "", NULL))
    threads--;
  TRY(cov_check_memory((double)(bytes * width), "drawing at so many points", error));
  SCRATCH(scratch);
  vectors v = {NUMBERS(&scratch, threads * width * stride), 0, stride};
  round_of_bundles r = {p, NEW(&scratch, bundle, threads),
                        .by_row = NUMBERS(&scratch, threads * width * stride)};
  for (size_t k = 0; r.bundles && k < threads; k++) r.bundles[k] = bundle_new(p, width, &scratch);
  if (!r.bundles || scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < draws.count; first += v.count) {
    TRY(cov_model_poll(p->model, (cov_progress){"drawing", first, draws.count, NAN}, error));
    v.count = smaller(threads * width, draws.count - first);
    r.count = 0;
    for (size_t j = 0; j < v.count; j += width) {
      bundle *b = &r.bundles[r.count++];
      b->normals = normals_start(seed, first + j);
      b->v = some_of(v, j, smaller(width, v.count - j));
      b->out = some_of(draws, first + j, b->v.count);
    }
    r.solved = false;
    run_shared((int)r.count, work_on_bundles, &r);
    TRY(divide(p, v, error));
    r.solved = true;
    run_shared((int)r.count, work_on_bundles, &r);
  }
  return COV_OK;
}

/* ---- Preparing ---- */

/* Adds the terms of a sum, however it is nested. */
static cov_status add_terms(pathwise *p, term_request request, bool asked, arena *memory,
                            cov_error *error) {
  const node *n = request.term;
  for (size_t i = 0; n->kind == NODE_SUM && i < n->part_count; i++) {
    request.term = n->parts[i];
    TRY(add_terms(p, request, asked, memory, error));
  }
  if (n->kind == NODE_SUM || (!asked && p->rows == 0)) return COV_OK;
  if (!asked) request.x.count = p->rows;
  prior_term *t = &p->terms[p->term_count];
  TRY(prior_term_new(&request, memory, t, error));
  p->asked[p->term_count++] = asked;
  p->leading_values += t->field.leading * t->rank;
  p->most_values = larger(p->most_values, t->field.count * t->rank);
  p->most_read = larger(p->most_read, t->field.largest * t->rank);
  return COV_OK;
}

/* Compares L L' v with K v at points spread through the query. The difference is an error in the
 * draws, and is measured against their exact variance. */
static cov_status measure_error(const pathwise *p, const draw_target *target,
                                const kernel_workers *workers, double *share, cov_error *error) {
  SCRATCH(scratch);
  size_t stride = padded(p->rows), columns = workers->cov->columns, chosen[PROBE_POINTS];
  bundle b = bundle_new(p, PROBE_DRAWS, &scratch);
  b.normals = normals_start(0, 0);
  b.v = (vectors){NUMBERS(&scratch, PROBE_DRAWS * stride), PROBE_DRAWS, stride};
  b.out = (vectors){NUMBERS(&scratch, PROBE_DRAWS * p->count), PROBE_DRAWS, p->count};
  double *by_row = NUMBERS(&scratch, PROBE_DRAWS * stride), sd[PROBE_POINTS];
  double *variance = NUMBERS(&scratch, COV_LANES);
  points probe = points_new(&scratch, 1, columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  draw_rows(p, &b);
  TRY(divide(p, b.v, error));
  draw_points(p, &b, false, by_row);
  for (size_t k = 0; k < PROBE_POINTS; k++) chosen[k] = spread_index(k, p->count);
  TRY(target_predict(target, chosen, PROBE_POINTS, (cov_prediction){.sd = sd}, error));
  *share = 0;
  for (size_t k = 0; k < PROBE_POINTS; k++) {
    points_pick(&probe, &target->at, &chosen[k], 1, columns);
    fill_diagonal(workers, target->terms, &probe, variance);
    fill_cross(workers, target->terms, &probe, &p->model->problem.x, (matrix_view){by_row, stride});
    double wrong = PRIOR_NUGGET * *variance;
    for (size_t j = 0; j < PROBE_DRAWS; j++)
      wrong += square(vector_at(b.out, j)[chosen[k]] + dot(by_row, vector_at(b.v, j), p->rows)) /
               PROBE_DRAWS;
    if (wrong != 0) *share += wrong / square(sd[k]) / PROBE_POINTS;
  }
  return COV_OK;
}

/* The rule needs the true A^-1, all of K in the kernel, and noise that can be drawn row by row. */
static bool applies(const draw_target *target) {
  const problem *of = &target->model->problem;
  return !solver_of(target->model)->ops->approximate && !of->noise_cov && !of->negative_noise &&
         !of->x.functionals && !target->at.functionals && !target->model->spec.mean.emulator;
}

cov_status pathwise_new(const draw_target *target, arena *memory, draw_method **method,
                        cov_error *error) {
  *method = NULL;
  if (!applies(target)) return COV_OK;
  const cov_model *m = target->model;
  const covariance *cov = &m->kernel;
  size_t rows = model_rows(m), count = target->at.count;
  SCRATCH(scratch);
  kernel_workers workers = kernel_workers_new(&scratch, cov, threads_available());
  points all = points_new(&scratch, rows + count, cov->columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c < cov->columns; c++) {
    if (rows) memcpy(column(&all, c), column(&m->problem.x, c), rows * sizeof(double));
    memcpy(column(&all, c) + rows, column(&target->at, c), count * sizeof(double));
  }
  all.count = rows + count;
  points_pad(&all, cov->columns);
  for (size_t k = 0; k < sizeof PRIOR_CONDITIONING / sizeof *PRIOR_CONDITIONING; k++) {
    pathwise *p = NEW(memory, pathwise, 1);
    if (!p) return OUT_OF_MEMORY(error);
    *p = (pathwise){{draw, true},
                    m,
                    rows,
                    count,
                    NEW(memory, prior_term, cov->leaf_count),
                    NEW(memory, bool, cov->leaf_count)};
    if (memory->failed) return OUT_OF_MEMORY(error);
    for (size_t t = 0; t < cov->term_count; t++) {
      term_request request = {&workers, cov->terms[t],         all,
                              rows,     PRIOR_CONDITIONING[k], m->problem.monitor};
      TRY(add_terms(p, request, t >= target->terms.first && t < target->terms.end, memory, error));
    }
    double share;
    TRY(measure_error(p, target, &workers, &share, error));
    if (share <= PATHWISE_TOLERANCE) {
      *method = &p->base;
      break;
    }
    arena_free(memory);
    if (!(share <= PATHWISE_HOPELESS)) break;
  }
  return COV_OK;
}
