/* Means and sds come from the solver's predictor, point by point. For correlations and draws, the
 * new points get a max-min order of their own, and each is conditioned on some rows and on the
 * nearest new points before it. */
#include "base/normals.h"
#include "solver/vecchia/kriging.h"
#include "solver/vecchia/nearby.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* Earlier points are treated as if seen with noise, of this share of their variance given the rows.
 * Taken as exact, those of a smooth kernel would pass their errors on, magnified at each step. */
static const double DOUBT = 1e-4;

/* A block holds rows, then earlier new points, then its target. */
typedef struct forecast {
  const vecchia *v;
  term_range terms;
  nearby *searches; /* by thread */
  sites at;
  size_t rows, earlier; /* slots of each kind */
  /* By the target's rank. */
  uint32_t *ranks;   /* of its earlier points */
  double *weights;   /* and theirs in its mean */
  double *sd;        /* given all its neighbours */
  double *explained; /* of its variance, by the rows alone */
} forecast;

/* ---- Conditioning ---- */

static void choose_slots(const forecast *f, blocks *b, size_t rank, size_t lane) {
  /* A smooth function's value is all but fixed by a few near it, and the rest would be rounding. */
  const double redundant = 1e-9;
  nearby *near = &f->searches[b->thread];
  metric_place(&f->v->metric, &f->at.x, rank, near->place);
  size_t rows = nearby_find(near, &f->at.x, rank), last = b->size - 1;
  for (size_t i = 0; i < f->rows; i++) {
    b->ranks[i][lane] = i < rows ? near->ranks[i] : 0;
    b->least[i][lane] = i < rows ? vecchia_rounding(b) : INFINITY;
  }
  size_t earlier = tree_nearest(&f->at.tree, near->place, rank, f->earlier, b->found);
  for (size_t k = 0; k < f->earlier; k++) {
    b->ranks[f->rows + k][lane] = k < earlier ? b->found[k].rank : (uint32_t)rank;
    b->least[f->rows + k][lane] = k < earlier ? redundant : INFINITY;
  }
  b->nugget[lane] = earlier > 0 && b->found[0].distance > 0 ? DOUBT : 0;
  b->ranks[last][lane] = (uint32_t)rank;
  b->least[last][lane] = vecchia_rounding(b);
}

static void keep_lane(const forecast *f, const blocks *b, size_t rank, size_t lane) {
  const across *target = row_in(b, b->size - 1);
  f->sd[rank] = target[b->size - 1][lane];
  for (size_t i = 0; i < f->rows; i++) f->explained[rank] += square(target[i][lane]);
  for (size_t k = 0; k < f->earlier; k++) {
    f->ranks[rank * f->earlier + k] = b->ranks[f->rows + k][lane];
    f->weights[rank * f->earlier + k] = -b->w[f->rows + k][lane];
  }
}

static void condition_group(void *context, blocks *b, size_t group) {
  const forecast *f = context;
  size_t first = group * COV_LANES, count = f->at.x.count;
  for (size_t l = 0; l < COV_LANES; l++) choose_slots(f, b, smaller(first + l, count - 1), l);
  vecchia_fill(f->v, b, b->ranks, f->rows);
  blocks_gather(b, f->rows, b->size, b->ranks, &f->at.x, &f->v->metric);
  blocks_fill(b, f->rows, b->size, f->terms);
  b->nugget_from = f->rows;
  blocks_factor(b);
  blocks_regress(b);
  for (size_t r = first; r < smaller(first + COV_LANES, count); r++) keep_lane(f, b, r, r - first);
}

static cov_status condition(forecast *f, const kernel_workers *workers, const points *at,
                            arena *memory, cov_error *error) {
  const vecchia *v = f->v;
  size_t count = at->count, site_count = site_count_of(v);
  size_t neighbours = v->size < site_count ? v->size - 1 : larger(site_count, USUAL_NEIGHBOURS);
  f->searches = NEW(memory, nearby, (size_t)workers->size);
  for (int i = 0; f->searches && i < workers->size; i++)
    f->searches[i] = nearby_new(memory, &v->sites, &v->metric, site_count,
                                kernel_worker(workers, i), 2 * neighbours);
  f->at = sites_new(memory, workers->cov, &v->metric, at, workers->cov->columns);
  f->earlier = smaller(neighbours, count - 1);
  f->ranks = NEW(memory, uint32_t, count * f->earlier);
  f->weights = NUMBERS(memory, count * f->earlier);
  f->sd = NUMBERS(memory, count);
  f->explained = NUMBERS(memory, count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  f->rows = nearby_most(f->searches);
  block_job job = vecchia_job(v, "predicting", condition_group, f);
  job.workers = workers;
  job.size = f->rows + f->earlier + 1;
  return blocks_run(job, 0, groups_of(count), error);
}

/* ---- Means and covariances ---- */

/* The correlations are those of the draws, and the variances those that go with the means. */
static cov_status find_covariances(const vecchia *v, const cross_request *r, cov_error *error) {
  size_t count = r->at->count;
  SCRATCH(scratch);
  forecast f = {v, r->terms};
  TRY(condition(&f, r->workers, r->at, &scratch, error));
  double *joint = NUMBERS(&scratch, count * count), *scale = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  const matrix_view out = r->posterior;
  for (size_t i = 0; i < count; i++) {
    double *row = joint + i * count, variance = square(f.sd[i]);
    size_t first = i * f.earlier, end = first + smaller(i, f.earlier), point = f.at.row[i];
    for (size_t k = first; k < end; k++)
      add_scaled(row, f.weights[k], joint + f.ranks[k] * count, i);
    for (size_t k = first; k < end; k++) variance += f.weights[k] * row[f.ranks[k]];
    row[i] = variance;
    double wanted = out.data[point * out.stride + point] - r->explained[point];
    scale[i] = variance > 0 && wanted > 0 ? sqrt(wanted / variance) : 0;
    for (size_t j = 0; j <= i; j++) {
      size_t other = f.at.row[j];
      joint[j * count + i] = row[j];
      out.data[larger(point, other) * out.stride + smaller(point, other)] =
          i == j ? wanted : scale[i] * scale[j] * row[j];
    }
  }
  return COV_OK;
}

/* Where every row has all those before it for neighbours, W'W is A^-1 itself. */
static cov_status subtract_exactly(const vecchia *v, const cross_request *r, cov_error *error) {
  size_t n = site_count_of(v), count = r->at->count, stride = padded(n);
  points site_count = points_part(&v->sites.x, 0, n);
  SCRATCH(scratch);
  double *c = NUMBERS(&scratch, count * stride), *whitened = NUMBERS(&scratch, count * stride);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (n == 0) return COV_OK;
  fill_cross(r->workers, r->terms, r->at, &site_count, (matrix_view){c, stride});
  for (size_t i = 0; i < count; i++)
    for (size_t rank = 0; rank < n; rank++)
      for (size_t k = 0; k < v->size; k++)
        whitened[i * stride + rank] += weight_at(v, rank, k) * c[i * stride + rank_at(v, rank, k)];
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)count, (int)n, -1, whitened,
              (int)stride, 1, r->posterior.data, (int)r->posterior.stride);
  return COV_OK;
}

cov_status vecchia_cross(const solver *s, const cross_request *request, cov_error *error) {
  const vecchia *v = (const vecchia *)s;
  TRY(vecchia_prepare(v, request->weights, false, error));
  TRY(predictor_krige(v, &v->tuned->predictor, request, error));
  if (!request->posterior.data) return COV_OK;
  return v->size >= site_count_of(v) ? subtract_exactly(v, request, error)
                                     : find_covariances(v, request, error);
}

/* ---- Draws ---- */

/* By rank, the factors that give draws the predictor's sds in place of those given a few rows. */
static cov_status find_scales(const forecast *f, const kernel_workers *workers, double *scales,
                              cov_error *error) {
  const predictor *p = &f->v->tuned->predictor;
  size_t count = f->at.x.count;
  for (size_t r = 0; r < count; r++) scales[r] = 1;
  if (p->inducing.rank == 0) return COV_OK;
  SCRATCH(scratch);
  cross_request request = {workers, f->terms, &f->at.x,
                           .products = NUMBERS(&scratch, count * p->residuals.count),
                           .explained = NUMBERS(&scratch, count)};
  double *prior = NUMBERS(&scratch, padded(count));
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(predictor_krige(f->v, p, &request, error));
  fill_diagonal(workers, f->terms, &f->at.x, prior);
  for (size_t r = 0; r < count; r++)
    scales[r] = sqrt(clamp((prior[r] - request.explained[r]) / (prior[r] - f->explained[r]), 0, 1));
  return COV_OK;
}

typedef struct sequence {
  draw_method base;
  forecast f;
  double *scales;
} sequence;

COV_VECTOR static void follow_neighbours(const forecast *f, double *values, size_t width) {
  for (size_t r = 0; r < f->at.x.count; r++) {
    double *own = values + r * width;
    EACH (j, width) own[j] *= f->sd[r];
    for (size_t k = r * f->earlier; k < r * f->earlier + smaller(r, f->earlier); k++)
      add_scaled(own, f->weights[k], values + f->ranks[k] * width, width);
  }
}

/* Several draws are made side by side, so that each weight is read once for them all. */
static cov_status draw(const draw_method *method, uint64_t seed, vectors draws, cov_error *error) {
  const sequence *s = (const sequence *)method;
  size_t count = s->f.at.x.count, most = smaller((size_t)2 * COV_LANES, draws.count);
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, count * most);
  if (!values) return OUT_OF_MEMORY(error);
  normal_stream normals = normals_start(seed, 0);
  for (size_t first = 0; first < draws.count; first += most) {
    size_t width = smaller(most, draws.count - first);
    normals_fill(&normals, values, count * width);
    follow_neighbours(&s->f, values, width);
    for (size_t r = 0; r < count; r++)
      for (size_t j = 0; j < width; j++)
        vector_at(draws, first + j)[s->f.at.row[r]] = s->scales[r] * values[r * width + j];
  }
  return COV_OK;
}

cov_status vecchia_prepare_draws(const solver *s, term_range terms, const points *at, arena *memory,
                                 draw_method **method, cov_error *error) {
  kernel_workers own =
      kernel_workers_new(memory, s->problem->workers.cov, s->problem->workers.size);
  sequence *made = NEW(memory, sequence, 1);
  double *scales = NUMBERS(memory, at->count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  *made = (sequence){{draw, true}, {(const vecchia *)s, terms}, scales};
  TRY(condition(&made->f, &own, at, memory, error));
  TRY(find_scales(&made->f, &own, scales, error));
  *method = &made->base;
  return COV_OK;
}
