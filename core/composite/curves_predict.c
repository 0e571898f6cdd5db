/* Predicting curves, whole or at single positions, from the scores of their components. */
#include "base/matrix.h"
#include "composite/curves.h"
#include "model/predictive.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <gsl/gsl_interp.h>
#include <string.h>

cov_status curves_check_fitted(const cov_model *m, cov_error *error) {
  if (!cov_model_curves(m)) return FAIL(error, COV_INVALID, "the model is not one of curves");
  return m->composite->count ? COV_OK : FAIL(error, COV_INVALID, "fit the model of curves first");
}

static cov_status check_query(const cov_model *m, cov_query query, cov_error *error) {
  TRY(curves_check_fitted(m, error));
  if (query.count && !query.x) return FAIL(error, COV_INVALID, "x is null");
  if (!query.component && !query.functionals && !query.errors && !query.workspace) return COV_OK;
  return composite_refuse(m, "a component, slope, integral, workspace or error", error);
}

static double *from(double *array, size_t first) { return array ? array + first : NULL; }

/* The scores' moments, one component after another. It has those that `wanted` has, and the mean.
 */
static cov_status predict_scores(const cov_model *m, cov_query query, cov_prediction wanted,
                                 cov_prediction *scores, arena *memory, cov_error *error) {
  size_t n = query.count, size = m->composite->count * n;
  *scores = (cov_prediction){NUMBERS(memory, size), wanted.sd ? NUMBERS(memory, size) : NULL,
                             wanted.sd_obs ? NUMBERS(memory, size) : NULL,
                             wanted.cov ? NUMBERS(memory, size * n) : NULL};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < m->composite->count; k++) {
    cov_prediction one = {scores->mean + k * n, from(scores->sd, k * n),
                          from(scores->sd_obs, k * n), from(scores->cov, k * n * n)};
    TRY(cov_model_predict(m->composite->parts[k], query, one, error));
  }
  return COV_OK;
}

/* ---- Whole curves ---- */

/* Each row of `out` becomes `base` plus the loadings times that point's scores. */
static void combine(const curves *c, const double *base, vectors loadings, const double *scores,
                    size_t count, double *out) {
  int outputs = (int)c->runs.outputs;
  for (size_t i = 0; i < count; i++)
    memcpy(out + i * c->runs.outputs, base, c->runs.outputs * sizeof *out);
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasTrans, (int)count, outputs, (int)c->base.count, 1,
              scores, (int)count, loadings.data, (int)loadings.stride, 1, out, outputs);
}

cov_status curves_from_scores(const cov_model *m, cov_prediction scores, size_t count,
                              cov_prediction out, cov_error *error) {
  const curves *c = curves_of(m);
  size_t outputs = c->runs.outputs, components = c->base.count;
  SCRATCH(scratch);
  vectors squares = {NUMBERS(&scratch, outputs * components), outputs, components};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (count == 0) return COV_OK;
  if (out.mean) combine(c, c->centres, c->loadings, scores.mean, count, out.mean);
  for (size_t j = 0; j < outputs; j++)
    EACH (k, components) vector_at(squares, j)[k] = square(vector_at(c->loadings, j)[k]);
  for (int noisy = 0; noisy <= 1; noisy++) {
    double *own = noisy ? scores.sd_obs : scores.sd, *sd = noisy ? out.sd_obs : out.sd;
    if (!sd) continue;
    EACH (i, count * components) own[i] = square(own[i]);
    combine(c, c->remainders, squares, own, count, sd);
    EACH (i, count * outputs) sd[i] = sqrt(sd[i]);
  }
  return COV_OK;
}

cov_status cov_curves_predict(const cov_model *model, cov_query query, cov_prediction out,
                              cov_error *error) {
  TRY(check_query(model, query, error));
  if (out.cov) return FAIL(error, COV_INVALID, "a covariance needs the position of each value");
  SCRATCH(scratch);
  cov_prediction scores;
  TRY(predict_scores(model, query, out, &scores, &scratch, error));
  return curves_from_scores(model, scores, query.count, out, error);
}

/* ---- Single values ---- */

/* Points that follow one another and differ only in position are of one run. */
typedef struct values {
  cov_query runs;
  size_t *run_of;
  double *centres;
  vectors loadings;
} values;

static cov_status interpolate(const curves *c, double position, size_t i, values *v,
                              cov_error *error) {
  const double *positions = c->runs.positions;
  size_t last = c->runs.outputs - 1;
  if (position < positions[0] || position > positions[last])
    return FAIL(error, COV_INVALID,
                "point %zu is at the position %g, but the curves go from %g to %g", i + 1, position,
                positions[0], positions[last]);
  size_t j = gsl_interp_bsearch(positions, position, 0, last);
  double share = (position - positions[j]) / (positions[j + 1] - positions[j]);
  const double *before = vector_at(c->loadings, j), *after = vector_at(c->loadings, j + 1);
  double *loading = vector_at(v->loadings, i);
  v->centres[i] = (1 - share) * c->centres[j] + share * c->centres[j + 1];
  EACH (k, c->loadings.stride) loading[k] = (1 - share) * before[k] + share * after[k];
  return COV_OK;
}

static cov_status locate(const cov_model *m, cov_query query, values *v, arena *memory,
                         cov_error *error) {
  TRY(check_query(m, query, error));
  const curves *c = curves_of(m);
  size_t count = query.count, width = model_width(m) - 1, factors = c->loadings.stride;
  TRY(cov_check_memory(8 * (double)count * (double)factors, "so many values of curves", error));
  double *x = NUMBERS(memory, count * width);
  *v = (values){query, NEW(memory, size_t, count), NUMBERS(memory, count),
                (vectors){NUMBERS(memory, count * factors), count, factors}};
  if (memory->failed) return OUT_OF_MEMORY(error);
  size_t runs = 0;
  for (size_t i = 0; i < count; i++) {
    const double *point = query.x + i * (width + 1);
    if (isnan(point[width]) && !query.skip_gaps)
      return FAIL(error, COV_INVALID, "point %zu has no position", i + 1);
    if (!runs || memcmp(point, x + (runs - 1) * width, width * sizeof *x) != 0)
      memcpy(x + runs++ * width, point, width * sizeof *x);
    v->run_of[i] = runs - 1;
    TRY(interpolate(c, point[width], i, v, error));
  }
  v->runs.x = x;
  v->runs.count = runs;
  return COV_OK;
}

/* The loadings of the points from `first` on that are of one run. */
static vectors run_from(const values *v, size_t first) {
  size_t end = first;
  while (end < v->loadings.count && v->run_of[end] == v->run_of[first]) end++;
  return some_of(v->loadings, first, end - first);
}

/* What the components leave out is shared within a run, and independent between runs. */
static void fill_covariance(const cov_model *m, const values *v, const double *of_scores,
                            double *work, double *cov) {
  size_t count = v->loadings.count, runs = v->runs.count, components = m->composite->count;
  size_t width = model_width(m) - 1, stride = v->loadings.stride;
  for (size_t i = 0, a = 0; a < runs; a++) {
    vectors left = run_from(v, i);
    memcpy(work, left.data, left.count * stride * sizeof *work);
    for (size_t j = 0, b = 0; b <= a; b++) {
      vectors right = run_from(v, j);
      bool same = memcmp(v->runs.x + a * width, v->runs.x + b * width, width * sizeof *work) == 0;
      for (size_t r = 0; r < left.count; r++)
        for (size_t k = 0; k < components; k++)
          work[r * stride + k] = vector_at(left, r)[k] * of_scores[(k * runs + a) * runs + b];
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)left.count, (int)right.count,
                  (int)(same ? stride : components), 1, work, (int)stride, right.data, (int)stride,
                  0, cov + i * count + j, (int)count);
      j += right.count;
    }
    i += left.count;
  }
  matrix_mirror(cov, count);
}

static double sd_of_value(const cov_model *m, const values *v, const double *of_scores, size_t i) {
  size_t components = m->composite->count;
  const double *loading = vector_at(v->loadings, i), *rest = loading + components;
  double variance = dot(rest, rest, model_rows(m));
  for (size_t k = 0; k < components; k++)
    variance += square(loading[k] * of_scores[k * v->runs.count + v->run_of[i]]);
  return sqrt(variance);
}

cov_status curves_moments(const cov_model *m, cov_query query, cov_prediction out,
                          cov_error *error) {
  SCRATCH(scratch);
  values v;
  cov_prediction scores;
  TRY(locate(m, query, &v, &scratch, error));
  double *work = NUMBERS(&scratch, out.cov ? query.count * v.loadings.stride : 0);
  TRY(predict_scores(m, v.runs, out, &scores, &scratch, error));
  for (size_t i = 0; i < query.count; i++) {
    double value = v.centres[i];
    for (size_t k = 0; k < m->composite->count; k++)
      value += vector_at(v.loadings, i)[k] * scores.mean[k * v.runs.count + v.run_of[i]];
    if (out.mean) out.mean[i] = value;
    if (out.sd) out.sd[i] = sd_of_value(m, &v, scores.sd, i);
    if (out.sd_obs) out.sd_obs[i] = sd_of_value(m, &v, scores.sd_obs, i);
  }
  if (out.cov) fill_covariance(m, &v, scores.cov, work, out.cov);
  return COV_OK;
}

/* A sum of many components is taken to be normal, though each is a mixture over its parameters. */
cov_status curves_predictive(const cov_model *m, cov_query query, cov_predictive **out,
                             cov_error *error) {
  size_t count = query.count;
  SCOPED(predictive_release) cov_predictive *p = predictive_new(count, 0);
  if (!p) return OUT_OF_MEMORY(error);
  p->latent = (cov_prediction){NUMBERS(&p->memory, count), NUMBERS(&p->memory, count),
                               NUMBERS(&p->memory, count)};
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  p->seen = observed_directly(INFINITY);
  TRY(curves_moments(m, query, p->latent, error));
  TRY(predictive_finish_single(p, error));
  *out = p;
  p = NULL;
  return COV_OK;
}

cov_status curves_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error) {
  SCRATCH(scratch);
  values v;
  TRY(locate(m, query, &v, &scratch, error));
  size_t components = m->composite->count, runs = v.runs.count;
  double *scores = NUMBERS(&scratch, components * count * runs);
  double *factors = NUMBERS(&scratch, v.loadings.stride);
  gsl_rng *generator = random_new(&scratch, seed, 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < components; k++)
    TRY(cov_model_sample(m->composite->parts[k], v.runs, noisy, count,
                         seed * COV_MOST_COMPONENTS + k, scores + k * count * runs, error));
  for (size_t j = 0; j < count; j++)
    for (size_t i = 0; i < query.count; i++) {
      bool is_new_run = i == 0 || v.run_of[i] != v.run_of[i - 1];
      for (size_t k = 0; is_new_run && k < v.loadings.stride; k++)
        factors[k] = k < components ? scores[(k * count + j) * runs + v.run_of[i]]
                                    : gsl_ran_gaussian_ziggurat(generator, 1);
      *draws++ = v.centres[i] + dot(factors, vector_at(v.loadings, i), v.loadings.stride);
    }
  return COV_OK;
}
