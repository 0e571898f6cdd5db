/* The posterior at new points, worked through in blocks so that memory does not grow with them. */
#include "base/matrix.h"
#include "base/parallel.h"
#include "model/draws/constants.h"
#include "model/draws/draws.h"
#include "model/emulator.h"
#include "model/functionals.h"
#include "model/online.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <string.h>

struct cov_workspace {
  arena memory, work_memory;
  const cov_model *owner, *model; /* it also serves the sets that the owner averages over */
  size_t block, work_per_point, weight_count;
  kernel_workers workers;
  points at;
  double *work, *products, *prior, *explained, *emulated;
  vectors features; /* one vector over the points for each feature */
};

/* The solver and the number of weights, and so the room that they need, may change. */
static cov_status fit_work(cov_workspace *w, cov_error *error) {
  size_t needed = solver_of(w->model)->work_per_point;
  size_t weights = larger(w->model->posterior.weights.count, 1 + w->model->mean.feature_count);
  if (w->work && needed <= w->work_per_point && weights <= w->weight_count) return COV_OK;
  TRY(cov_check_memory(8 * (double)w->block * (double)(needed + 2 * weights),
                       "predicting at so many points at once", error));
  arena_free(&w->work_memory);
  w->products = NUMBERS(&w->work_memory, w->block * weights);
  w->features = (vectors){NUMBERS(&w->work_memory, w->block * (weights - 1)), 0, w->block};
  w->work = w->work_memory.failed ? NULL : NUMBERS(&w->work_memory, w->block * needed);
  w->weight_count = weights;
  w->work_per_point = needed;
  return w->work ? COV_OK : OUT_OF_MEMORY(error);
}

static void workspace_release(cov_workspace **workspace) { cov_workspace_free(*workspace); }

cov_status cov_workspace_new(const cov_model *model, size_t points_at_a_time,
                             cov_workspace **workspace, cov_error *error) {
  REFUSE_COMPOSITE(model, "a workspace", error);
  if (points_at_a_time > INT32_MAX) return FAIL(error, COV_NO_MEMORY, "too many points at a time");
  size_t block = larger(1, points_at_a_time);
  arena first = {0};
  SCOPED(workspace_release) cov_workspace *w = NEW(&first, cov_workspace, 1);
  if (!w) return OUT_OF_MEMORY(error);
  *w = (cov_workspace){.memory = first, .owner = model, .model = model, .block = block};
  arena *memory = &w->memory;
  w->workers = kernel_workers_new(memory, &model->kernel, block == 1 ? 1 : threads_available());
  w->at = points_new(memory, block, model->mean.end);
  w->prior = NUMBERS(memory, padded(block));
  w->explained = NUMBERS(memory, block);
  w->emulated = model->spec.mean.emulator ? NUMBERS(memory, block) : NULL;
  if (memory->failed) return OUT_OF_MEMORY(error);
  pthread_mutex_lock((pthread_mutex_t *)&model->lock);
  cov_status status = fit_work(w, error);
  pthread_mutex_unlock((pthread_mutex_t *)&model->lock);
  TRY(status);
  *workspace = w;
  w = NULL;
  return COV_OK;
}

void cov_workspace_free(cov_workspace *workspace) {
  if (!workspace) return;
  arena_free(&workspace->work_memory);
  arena_free(&workspace->memory);
}

static term_range terms_of(const cov_model *m, cov_query query) {
  return query.component ? (term_range){query.component - 1, query.component}
                         : all_terms(&m->kernel);
}

/* Writes the means. Leaves in w->features the vectors T^-T h - U'k, whose products with each other
 * are what the uncertain coefficients add to the covariance. A component has no h, and nor have the
 * weights of Laplace's non-concave rows, which come before U. */
static void add_trend(const cov_model *m, cov_workspace *w, bool whole, double *means) {
  size_t count = w->at.count, rank = m->mean.rank, width = m->posterior.weights.count,
         nonconcave = width - 1 - rank;
  const double *known = column(&w->at, m->mean.known);
  for (size_t i = 0; means && i < count; i++)
    means[i] = w->products[i * width] + (whole ? known[i] : 0);
  w->features.count = nonconcave + rank;
  memset(w->features.data, 0, nonconcave * w->features.stride * sizeof(double));
  vectors trend = some_of(w->features, nonconcave, rank);
  for (size_t k = 0; k < rank; k++) {
    double *h = vector_at(trend, k), pivot = m->posterior.triangle[k * rank + k];
    if (whole)
      mean_feature(&m->mean, k, &w->at, h);
    else
      memset(h, 0, count * sizeof *h);
    if (means) add_scaled(means, m->posterior.beta[k], h, count);
    for (size_t j = 0; j < k; j++)
      add_scaled(h, -m->posterior.triangle[k * rank + j], vector_at(trend, j), count);
    EACH (i, count) h[i] /= pivot;
  }
  for (size_t k = 0; k < w->features.count; k++)
    for (size_t i = 0; i < count; i++)
      vector_at(w->features, k)[i] -= w->products[i * width + 1 + k];
  const double *shifts = solver_of(m)->coefficient_shifts;
  for (size_t k = 0; shifts && means && k < w->features.count; k++)
    add_scaled(means, shifts[k], vector_at(w->features, k), count);
}

static double noise_at(const cov_model *m, const points *at, cov_query query, size_t i) {
  return noise_variance(m, at, i, query.errors ? query.errors[i] : 0);
}

static cov_status write_deviations(const cov_model *m, cov_workspace *w, cov_query query,
                                   size_t first, cov_prediction out, cov_error *error) {
  const double beyond_rounding = 1e-3;
  fill_diagonal(&w->workers, terms_of(m, query), &w->at, w->prior);
  if (w->emulated && !query.component) add_scaled(w->prior, 1, w->emulated, query.count);
  for (size_t i = 0; i < query.count; i++) {
    double variance = w->prior[i] - w->explained[i];
    if (!(variance >= -beyond_rounding * w->prior[i] && isfinite(variance)))
      return FAIL(error, COV_NOT_DEFINITE,
                  "the variance at point %zu is %g: the kernel is not positive definite there "
                  "(k:check() tests that)",
                  first + i + 1, variance);
    for (size_t k = 0; k < w->features.count; k++) variance += square(vector_at(w->features, k)[i]);
    variance = fmax(0, variance);
    if (out.sd) out.sd[i] = sqrt(variance);
    if (out.sd_obs) out.sd_obs[i] = sqrt(variance + noise_at(m, &w->at, query, i));
  }
  return COV_OK;
}

/* The query and the results are those of one block, which begins at point `first` of the whole. */
static cov_status predict_block(const cov_model *m, cov_workspace *w, cov_query query, size_t first,
                                cov_prediction out, matrix_view joint, cov_error *error) {
  incoming rows = {query.x, query.count, first + 1};
  w->at.count = 0;
  w->at.functionals = query.functionals;
  TRY(model_load_points(m, &w->at, rows, error));
  TRY(check_errors(query.errors, rows, error));
  bool deviations = out.sd || out.sd_obs || joint.data;
  if (joint.data) fill_lower(&w->workers, terms_of(m, query), &w->at, 0, joint);
  cross_request request = {.workers = &w->workers,
                           .terms = terms_of(m, query),
                           .at = &w->at,
                           .weights = m->posterior.weights,
                           .products = w->products,
                           .explained = deviations ? w->explained : NULL,
                           .posterior = joint,
                           .work = w->work};
  TRY(query.functionals                 ? model_cross_functionals(m, &request, error)
      : w->emulated && !query.component ? emulator_cross(m, &request, w->emulated, error)
                                        : solver_of(m)->ops->cross(solver_of(m), &request, error));
  size_t bad = first_not_finite(w->products, query.count * m->posterior.weights.count);
  if (bad < query.count * m->posterior.weights.count)
    return FAIL(error, COV_INVALID, "the kernel%s is not finite at point %zu",
                query.functionals ? "'s slope or integral" : "",
                first + bad / m->posterior.weights.count + 1);
  add_trend(m, w, query.component == 0, out.mean);
  if (joint.data && w->features.count)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)query.count, (int)w->features.count, 1,
                w->features.data, (int)w->features.stride, 1, joint.data, (int)joint.stride);
  return deviations ? write_deviations(m, w, query, first, out, error) : COV_OK;
}

/* All the points as one block. Leaves the workspace for the caller to read and free. */
static cov_status predict_jointly(const cov_model *m, cov_query query, cov_prediction out,
                                  cov_workspace **workspace, cov_error *error) {
  size_t count = query.count;
  TRY(cov_check_memory(16 * square((double)count), "the covariance of so many points", error));
  TRY(cov_workspace_new(m, count, workspace, error));
  SCRATCH(scratch);
  matrix_view joint = {NUMBERS(&scratch, count * padded(count)), padded(count)};
  if (!joint.data) return OUT_OF_MEMORY(error);
  TRY(predict_block(m, *workspace, query, 0, out, joint, error));
  for (size_t i = 0; i < count; i++) {
    memcpy(out.cov + i * count, joint.data + i * joint.stride, (i + 1) * sizeof(double));
    out.cov[i * count + i] = fmax(0, out.cov[i * count + i]);
  }
  matrix_mirror(out.cov, count);
  return COV_OK;
}

static cov_status prepare(const cov_model *m, cov_query query, bool deviations, cov_error *error) {
  if (query.component > m->kernel.term_count)
    return FAIL(error, COV_INVALID, "there is no component %zu: the kernel is a sum of %zu",
                query.component, m->kernel.term_count);
  return model_reach(m, WEIGHTS_KNOWN, deviations, error);
}

/* Enough points for the triangular solve to run at full speed, in about 16 MB or, for a large
 * model, a few hundredths of its own size. */
static size_t block_size(const cov_model *m, cov_query query) {
  const solver_ops *ops = solver_of(m)->ops;
  const size_t count = query.count;
  if (ops->predicts_at_once || (ops->shortcut && query.functionals)) return count;
  size_t fitting = (2 << 20) / (solver_of(m)->work_per_point + m->columns);
  return smaller(count, smaller(2048, larger(512, fitting)));
}

static double *from(const double *array, size_t first) {
  return array ? (double *)array + first : NULL;
}

static cov_query block_of(const cov_model *m, cov_query query, size_t first, size_t most) {
  query.x = from(query.x, first * model_width(m));
  query.errors = from(query.errors, first);
  if (query.functionals) query.functionals += first;
  query.count = smaller(most, query.count - first);
  return query;
}

cov_status model_predict_plain(const cov_model *model, cov_query query, cov_prediction out,
                               cov_error *error) {
  if (!model_family(model)->gaussian && out.sd_obs)
    return FAIL(error, COV_INVALID, "the latent function and its components have no sd_obs");
  return model_predict_gaussian(model, query, out, error);
}

cov_status model_predict_gaussian(const cov_model *model, cov_query query, cov_prediction out,
                                  cov_error *error) {
  if (online_predict(model, query, out)) return COV_OK;
  TRY(prepare(model, query, out.sd || out.sd_obs || out.cov, error));
  if (query.count == 0) return COV_OK;
  SCOPED(workspace_release) cov_workspace *own = NULL;
  if (out.cov) return predict_jointly(model, query, out, &own, error);
  if (solver_of(model)->ops->predicts_at_once) query.workspace = NULL;
  if (!query.workspace) TRY(cov_workspace_new(model, block_size(model, query), &own, error));
  cov_workspace *w = query.workspace ? query.workspace : own;
  if (w->owner != model && w->owner != model->averaged_in)
    return FAIL(error, COV_INVALID, "the workspace is another model's");
  w->model = model;
  w->workers.cov = &model->kernel;
  TRY(fit_work(w, error));

  for (size_t first = 0; first < query.count; first += w->block) {
    cov_progress progress = {"predicting", first, query.count, NAN};
    if (first > 0) TRY(monitor_poll(model->problem.monitor, progress, error));
    cov_query block = block_of(model, query, first, w->block);
    cov_prediction part = {from(out.mean, first), from(out.sd, first), from(out.sd_obs, first)};
    TRY(predict_block(model, w, block, first, part, (matrix_view){0}, error));
  }
  return COV_OK;
}

cov_status model_predict_trend(const cov_model *m, cov_query query, arena *memory, double *means,
                               vectors *trend, cov_error *error) {
  SCOPED(workspace_release) cov_workspace *w = NULL;
  TRY(cov_workspace_new(m, block_size(m, query), &w, error));
  size_t rank = m->posterior.weights.count - 1;
  *trend = (vectors){NUMBERS(memory, rank * query.count), rank, query.count};
  if (!trend->data) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < query.count; first += w->block) {
    if (first > 0)
      TRY(cov_model_poll(m, (cov_progress){"drawing", first, query.count, NAN}, error));
    cov_query block = block_of(m, query, first, w->block);
    TRY(predict_block(m, w, block, first, (cov_prediction){means + first}, (matrix_view){0},
                      error));
    for (size_t k = 0; k < rank; k++)
      memcpy(vector_at(*trend, k) + first, vector_at(w->features, k), block.count * sizeof *means);
  }
  return COV_OK;
}

/* Zero-mean draws, by factoring the posterior covariance. */
static cov_status draw_from_covariance(const cov_model *m, cov_query query, double *means,
                                       gsl_rng *generator, vectors draws, cov_workspace **w,
                                       cov_error *error) {
  size_t size = query.count;
  TRY(cov_check_memory(16 * square((double)size),
                       "sampling exactly at so many points, without approximate = true,", error));
  SCRATCH(scratch);
  cov_prediction posterior = {.mean = means, .cov = NUMBERS(&scratch, size * size)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(predict_jointly(m, query, posterior, w, error));
  double *scale = (*w)->prior;
  for (size_t i = 0; i < size; i++) scale[i] = fmax(scale[i], posterior.cov[i * size + i]);
  return matrix_draw(posterior.cov, scale, size, draws.count, generator, draws.data, error);
}

/* The same by the solver's own means, to which the uncertain coefficients add their part. */
static cov_status draw_by_solver(const cov_model *m, cov_query query, double *means,
                                 gsl_rng *generator, vectors draws, cov_workspace **w,
                                 cov_error *error) {
  TRY(cov_workspace_new(m, query.count, w, error));
  TRY(predict_block(m, *w, query, 0, (cov_prediction){means}, (matrix_view){0}, error));
  const solver *s = solver_of(m);
  TRY(s->ops->draw(s, terms_of(m, query), &(*w)->at, generator, draws, error));
  for (size_t j = 0; j < draws.count; j++)
    for (size_t k = 0; k < (*w)->features.count; k++)
      add_scaled(vector_at(draws, j), gsl_ran_gaussian_ziggurat(generator, 1),
                 vector_at((*w)->features, k), query.count);
  return COV_OK;
}

cov_status model_sample_plain(const cov_model *model, cov_query query, bool noisy, size_t count,
                              uint64_t seed, double *draws, cov_error *error) {
  size_t size = query.count;
  TRY(prepare(model, query, true, error));
  if (size == 0) return COV_OK;
  SCRATCH(scratch);
  double *means = NUMBERS(&scratch, size);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  SCOPED(workspace_release) cov_workspace *w = NULL;
  vectors all = {draws, count, size};
  bool by_solver = solver_of(model)->ops->draw && !query.functionals, drawn = false;
  draw_target target = {model, query, terms_of(model, query)};
  bool may_approximate = query.stream && size > MOST_EXACT_POINTS;
  if (!by_solver && (may_approximate || solver_of(model)->ops->prepare_draws))
    TRY(draw_at_many_points(&target, &scratch, seed, all, &drawn, error));
  if (!drawn)
    TRY((by_solver ? draw_by_solver : draw_from_covariance)(model, query, means, generator, all, &w,
                                                            error));
  const points *at = drawn ? &target.at : &w->at;
  for (double *draw = draws; count-- > 0; draw += size) {
    if (!drawn) add_scaled(draw, 1, means, size);
    for (size_t i = 0; noisy && i < size; i++)
      draw[i] += gsl_ran_gaussian_ziggurat(generator, sqrt(noise_at(model, at, query, i)));
  }
  return COV_OK;
}
