/* Choosing how to draw at many points, and keeping what was prepared from one batch to the next. */
#include "base/normals.h"
#include "model/draws/constants.h"
#include "model/draws/draws.h"

#include <covary/total.h>
#include <gsl/gsl_cblas.h>
#include <string.h>

typedef struct prepared {
  struct prepared *next;
  /* The sets of an average come one after another, and so take turns in their owner's place. */
  const cov_model *owner, *model;
  uint64_t query_hash;
  arena memory;
  draw_method *method; /* null if the covariance is to be factored whole */
  double *means;
  vectors trend;
} prepared;

struct cov_stream {
  arena memory;
  size_t count, drawn;
  uint64_t seed;
  prepared *prepared;
};

cov_status cov_stream_new(size_t count, uint64_t seed, cov_stream **stream, cov_error *error) {
  arena memory = {0};
  *stream = NEW(&memory, cov_stream, 1);
  if (!*stream) return OUT_OF_MEMORY(error);
  **stream = (cov_stream){memory, count, .seed = seed};
  return COV_OK;
}

void cov_stream_free(cov_stream *stream) {
  if (!stream) return;
  for (prepared *p = stream->prepared; p; p = p->next) arena_free(&p->memory);
  arena_free(&stream->memory);
}

cov_status cov_stream_next(cov_stream *stream, const cov_model *model, cov_query query, bool noisy,
                           size_t count, double *draws, cov_error *error) {
  if (count > stream->count - stream->drawn)
    return FAIL(error, COV_INVALID, "the stream has only %zu draws left",
                stream->count - stream->drawn);
  query.stream = stream;
  uint64_t seed = normals_start(stream->seed, stream->drawn).counter;
  TRY(cov_model_sample(model, query, noisy, count, seed, draws, error));
  stream->drawn += count;
  return COV_OK;
}

double stream_position(const cov_stream *stream, size_t j) {
  return ((double)(stream->drawn + j) + 0.5) / (double)stream->count;
}

cov_status target_predict(const draw_target *target, const size_t *chosen, size_t count,
                          cov_prediction out, cov_error *error) {
  size_t width = model_width(target->model);
  const cov_query *all = &target->query;
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, count * width);
  cov_functional *functionals = all->functionals ? NEW(&scratch, cov_functional, count) : NULL;
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    memcpy(x + i * width, all->x + chosen[i] * width, width * sizeof *x);
    if (functionals) functionals[i] = all->functionals[chosen[i]];
  }
  cov_query some = {x, count, .component = all->component, .functionals = functionals};
  return model_predict_gaussian(target->model, some, out, error);
}

static cov_status prepare(const draw_target *target, prepared *p, cov_error *error) {
  size_t count = target->at.count;
  const solver *s = solver_of(target->model);
  bool by_solver = s->ops->prepare_draws && !target->at.functionals;
  if (!by_solver) {
    TRY(pathwise_new(target, &p->memory, &p->method, error));
    if (!p->method && count <= MOST_EXACT_POINTS_AT_NEED) return COV_OK;
    if (!p->method) TRY(blockwise_new(target, &p->memory, &p->method, error));
  }
  p->means = NUMBERS(&p->memory, count);
  if (!p->means) return OUT_OF_MEMORY(error);
  TRY(model_predict_trend(target->model, target->query, &p->memory, p->means, &p->trend, error));
  if (!by_solver) return COV_OK;
  return s->ops->prepare_draws(s, target->terms, &target->at, &p->memory, &p->method, error);
}

/* Slopes and integrals are not hashed, and so are prepared afresh. */
static cov_status find_prepared(cov_stream *stream, const draw_target *target, prepared **found,
                                cov_error *error) {
  const cov_model *m = target->model, *owner = m->averaged_in ? m->averaged_in : m;
  uint64_t hash = hash_points(HASH_START + target->query.component, &target->at, m->mean.end);
  prepared *p = stream->prepared;
  while (p && p->owner != owner) p = p->next;
  if (!p) {
    p = NEW(&stream->memory, prepared, 1);
    if (!p) return OUT_OF_MEMORY(error);
    *p = (prepared){stream->prepared, owner};
    stream->prepared = p;
  }
  *found = p;
  if (p->model == m && p->query_hash == hash && !target->at.functionals) return COV_OK;
  arena_free(&p->memory);
  *p = (prepared){p->next, owner, .query_hash = hash};
  TRY(prepare(target, p, error));
  p->model = m;
  return COV_OK;
}

static cov_status add_trend(const prepared *p, uint64_t seed, vectors draws, cov_error *error) {
  SCRATCH(scratch);
  size_t rank = p->trend.count;
  double *z = NUMBERS(&scratch, draws.count * rank);
  if (!z) return OUT_OF_MEMORY(error);
  normal_stream normals = normals_start(seed, UINT64_MAX);
  normals_fill(&normals, z, draws.count * rank);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)draws.count, (int)draws.stride,
              (int)rank, 1, z, (int)rank, p->trend.data, (int)p->trend.stride, 1, draws.data,
              (int)draws.stride);
  return COV_OK;
}

static void stream_release(cov_stream **stream) { cov_stream_free(*stream); }

cov_status draw_at_many_points(draw_target *target, arena *memory, uint64_t seed, vectors draws,
                               bool *drawn, cov_error *error) {
  incoming rows = {target->query.x, target->query.count, 1};
  target->at = points_new(memory, rows.rows, target->model->mean.end);
  target->at.functionals = target->query.functionals;
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(model_load_points(target->model, &target->at, rows, error));
  TRY(check_errors(target->query.errors, rows, error));
  SCOPED(stream_release) cov_stream *own = NULL;
  if (!target->query.stream) TRY(cov_stream_new(draws.count, seed, &own, error));
  prepared *p;
  TRY(find_prepared(own ? own : target->query.stream, target, &p, error));
  *drawn = p->method;
  if (!p->method || draws.count == 0) return COV_OK;
  TRY(p->method->draw(p->method, seed, draws, error));
  if (p->method->lacks_trend && p->trend.count) TRY(add_trend(p, seed, draws, error));
  for (size_t j = 0; j < draws.count; j++)
    add_scaled(vector_at(draws, j), 1, p->means, target->at.count);
  return COV_OK;
}
