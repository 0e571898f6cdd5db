/* The new points get a max-min order of their own. Each is conditioned on some rows and on the
 * nearest new points before it, so that means and draws come from one pass in that order. The sd is
 * the exact one given those rows alone, and so is never below the true one. */
#include "solver/vecchia/vecchia.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* Earlier points are treated as if seen with noise, of this share of their variance given the rows.
 * Taken as exact, those of a smooth kernel would pass their errors on, magnified at each step.
 * Exact means satisfy the equations whatever the share, but draws pay for it in roughness. */
static const double DOUBT_OF_MEANS = 1, DOUBT_OF_DRAWS = 1e-4;

/* A block holds rows, then earlier new points, then its target. */
typedef struct forecast {
  const vecchia *v;
  const kernel_workers *workers;
  sites at;
  size_t rows, earlier;     /* slots of each kind */
  size_t correlated;        /* of the rows' slots, those that are chosen by correlation */
  bool *cycles;             /* by term: whether it has a period */
  term_range given, wanted; /* the terms that the earlier points and the target stand for */
  double nugget;
  vectors residuals;
  /* By the target's rank. */
  uint32_t *ranks;   /* of its earlier points */
  double *weights;   /* and theirs in its mean */
  double *from_rows; /* the rest of its mean, for each of the residuals */
  double *sd;        /* given all its neighbours */
  double *explained; /* of its variance, by the rows alone */
} forecast;

/* ---- Neighbours ---- */

/* The length of a prefix of the max-min order: all at depth 0, and `shortest` at depth 1. */
static size_t prefix_length(const forecast *f, size_t shortest, double depth) {
  double site_count = (double)site_count_of(f->v);
  return (size_t)round(site_count * pow((double)shortest / site_count, depth));
}

static bool is_among(const blocks *b, size_t lane, size_t slots, uint32_t rank) {
  bool known = false;
  for (size_t i = 0; i < slots; i++) known |= b->ranks[i][lane] == rank;
  return known;
}

/* From inside a gap the nearest rows all lie in one clump on its edge. So half of the rows are the
 * nearest, and the others the nearest in ever shorter prefixes of the order, which are spread ever
 * more widely. Gives their number. */
static size_t find_rows(const forecast *f, blocks *b, size_t lane) {
  enum { LEVELS = 5 };
  const tree *t = &f->v->sites.tree;
  size_t site_count = site_count_of(f->v), rows = f->rows - f->correlated;
  size_t near = rows == site_count ? rows : rows / 2, count = 0;
  for (size_t level = 0; level <= LEVELS; level++) {
    size_t end = near + (rows - near) * level / LEVELS, seen = 0;
    if (count == end) continue;
    size_t below = prefix_length(f, near, (double)level / LEVELS);
    for (size_t i = 0; i < count; i++) seen += b->ranks[i][lane] < below;
    size_t found = tree_nearest(t, b->place, below, seen + end - count, b->found);
    for (size_t k = 0, before = count; k < found && count < end; k++)
      if (!is_among(b, lane, before, b->found[k].rank)) b->ranks[count++][lane] = b->found[k].rank;
  }
  return count;
}

/* The covariances between a target and the rows just found, in the terms that have a period. */
static void correlate(const forecast *f, blocks *b, size_t rank, size_t found, double *out) {
  const metric *m = &f->v->metric;
  pairs batch = {&f->at.x, &b->x, .runs = groups_of(found)};
  for (size_t run = 0; run < batch.runs; run++) {
    batch.first[run] = rank;
    batch.second[run] = run * COV_LANES;
  }
  for (size_t d = 0; d < m->dims; d++)
    for (size_t k = 0; k < padded(found); k++)
      column(&b->x, m->columns[d])[k] =
          column(&f->v->sites.x, m->columns[d])[b->found[smaller(k, found - 1)].rank];
  memset(out, 0, found * sizeof *out);
  for (size_t t = 0; t < b->cov->term_count; t++)
    if (f->cycles[t])
      add_scaled(out, 1, evaluate_pairs(b->cov, (term_range){t, t + 1}, &batch, b->evaluator),
                 found);
}

/* Under a period, rows whole cycles away may tell more than near ones. Adds to the `first` rows
 * those that covary most with the target, of many at every scale. Gives the number of all. */
static size_t find_correlated(const forecast *f, blocks *b, size_t rank, size_t lane,
                              size_t first) {
  enum { LEVELS = 7 };
  size_t each = smaller(smaller(b->size, COV_BATCH), site_count_of(f->v)), count = first;
  across *strength = b->z;
  for (size_t level = 0; level <= LEVELS; level++) {
    size_t below = prefix_length(f, each, (double)level / LEVELS);
    size_t found = tree_nearest(&f->v->sites.tree, b->place, below, each, b->found);
    cov_row values;
    correlate(f, b, rank, found, values);
    for (size_t k = 0; k < found; k++) {
      double own = fabs(values[k]);
      if (count == f->rows && !(own > strength[count - 1][lane])) continue;
      if (is_among(b, lane, count, b->found[k].rank)) continue;
      size_t slot = count < f->rows ? count++ : count - 1;
      for (; slot > first && strength[slot - 1][lane] < own; slot--) {
        strength[slot][lane] = strength[slot - 1][lane];
        b->ranks[slot][lane] = b->ranks[slot - 1][lane];
      }
      strength[slot][lane] = own;
      b->ranks[slot][lane] = b->found[k].rank;
    }
  }
  return count;
}

static void choose_slots(const forecast *f, blocks *b, size_t rank, size_t lane) {
  /* A smooth function's value is all but fixed by a few near it, and the rest would be rounding. */
  const double redundant = 1e-9;
  metric_place(&f->v->metric, &f->at.x, rank, b->place);
  size_t rows = find_rows(f, b, lane), last = b->size - 1;
  if (f->correlated) rows = find_correlated(f, b, rank, lane, rows);
  for (size_t i = 0; i < f->rows; i++) {
    if (i >= rows) b->ranks[i][lane] = 0;
    b->least[i][lane] = i < rows ? vecchia_rounding(b) : INFINITY;
  }
  size_t earlier = tree_nearest(&f->at.tree, b->place, rank, f->earlier, b->found);
  for (size_t k = 0; k < f->earlier; k++) {
    b->ranks[f->rows + k][lane] = k < earlier ? b->found[k].rank : (uint32_t)rank;
    b->least[f->rows + k][lane] = k < earlier ? redundant : INFINITY;
  }
  b->nugget[lane] = earlier > 0 && b->found[0].distance > 0 ? f->nugget : 0;
  b->ranks[last][lane] = (uint32_t)rank;
  b->least[last][lane] = vecchia_rounding(b);
}

/* ---- Conditioning ---- */

static void keep_lane(const forecast *f, const blocks *b, size_t rank, size_t lane) {
  const across *target = row_in(b, b->size - 1);
  f->sd[rank] = target[b->size - 1][lane];
  for (size_t i = 0; i < f->rows; i++) f->explained[rank] += square(target[i][lane]);
  for (size_t k = 0; k < f->residuals.count; k++) {
    double sum = 0;
    for (size_t i = 0; i < f->rows; i++)
      sum -= b->w[i][lane] * vector_at(f->residuals, k)[b->ranks[i][lane]];
    f->from_rows[rank * f->residuals.count + k] = sum;
  }
  for (size_t k = 0; k < f->earlier; k++) {
    f->ranks[rank * f->earlier + k] = b->ranks[f->rows + k][lane];
    f->weights[rank * f->earlier + k] = -b->w[f->rows + k][lane];
  }
}

static void condition_group(void *context, blocks *b, size_t group) {
  const forecast *f = context;
  size_t first = group * COV_LANES, count = f->at.x.count, last = b->size - 1;
  for (size_t l = 0; l < COV_LANES; l++) choose_slots(f, b, smaller(first + l, count - 1), l);
  vecchia_fill(f->v, b, b->ranks, f->rows);
  blocks_gather(b, f->rows, b->size, b->ranks, &f->at.x, &f->v->metric);
  blocks_fill(b, f->rows, last, f->given);
  blocks_fill(b, last, b->size, f->wanted);
  b->nugget_from = f->rows;
  blocks_factor(b);
  blocks_regress(b);
  for (size_t r = first; r < smaller(first + COV_LANES, count); r++) keep_lane(f, b, r, r - first);
}

static cov_status condition(forecast *f, arena *memory, cov_error *error) {
  size_t count = f->at.x.count;
  f->earlier = smaller(f->earlier, count - 1);
  f->ranks = NEW(memory, uint32_t, count * f->earlier);
  f->weights = NUMBERS(memory, count * f->earlier);
  f->from_rows = NUMBERS(memory, count * f->residuals.count);
  f->sd = NUMBERS(memory, count);
  f->explained = NUMBERS(memory, count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  block_job job = vecchia_job(f->v, "predicting", condition_group, f);
  job.workers = f->workers;
  job.size = f->rows + f->earlier + 1;
  return blocks_run(job, 0, groups_of(count), error);
}

/* Marks the terms that have a period, and says whether any has. */
static bool find_cycles(const covariance *cov, bool *cycles) {
  bool any = false;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    for (size_t k = 0; k < l->slot_count; k++)
      if (l->slot_defs[k]->role == COV_ROLE_PERIOD) any = cycles[l->term] = true;
  }
  return any;
}

/* Check the arena afterwards. */
static forecast forecast_new(const vecchia *v, const kernel_workers *c, term_range terms,
                             const points *at, arena *memory) {
  size_t site_count = site_count_of(v);
  size_t neighbours = v->size < site_count ? v->size - 1 : larger(site_count, USUAL_NEIGHBOURS);
  size_t rows = smaller(2 * neighbours, site_count);
  bool *cycles = NEW(memory, bool, c->cov->term_count);
  size_t correlated = cycles && find_cycles(c->cov, cycles) ? smaller(rows, site_count - rows) : 0;
  return (forecast){.v = v,
                    .workers = c,
                    .at = sites_new(memory, c->cov, &v->metric, at, c->cov->columns),
                    .rows = rows + correlated,
                    .correlated = correlated,
                    .cycles = cycles,
                    .earlier = neighbours,
                    .nugget = DOUBT_OF_DRAWS,
                    .given = terms,
                    .wanted = terms};
}

/* Adds to each target's `width` values the part that comes from those of its earlier points. The
 * two arrays may be one. */
static void pass_on(const forecast *f, const double *earlier, double *values, size_t width) {
  for (size_t r = 0; r < f->at.x.count; r++)
    for (size_t k = r * f->earlier; k < r * f->earlier + smaller(r, f->earlier); k++)
      add_scaled(values + r * width, f->weights[k], earlier + f->ranks[k] * width, width);
}

/* ---- Means and variances ---- */

static cov_status find_residuals(vecchia *v, vectors weights, vectors *residuals,
                                 cov_error *error) {
  pthread_mutex_lock(&v->lock);
  if (!v->residuals.data) v->residuals = vecchia_multiply(v, weights, &v->residual_memory);
  *residuals = v->residuals;
  pthread_mutex_unlock(&v->lock);
  return residuals->data ? COV_OK : OUT_OF_MEMORY(error);
}

/* A component is conditioned on the whole function at the earlier points, so that the components'
 * means add up to the whole's. */
static cov_status find_means(forecast f, const cross_request *r, cov_error *error) {
  size_t width = r->weights.count;
  SCRATCH(scratch);
  f.earlier = (f.earlier + 1) / 2;
  f.nugget = DOUBT_OF_MEANS;
  f.given = f.wanted = all_terms(r->workers->cov);
  TRY(find_residuals((vecchia *)f.v, r->weights, &f.residuals, error));
  TRY(condition(&f, &scratch, error));
  const double *whole = f.from_rows;
  pass_on(&f, whole, f.from_rows, width);
  if (r->terms.end - r->terms.first < r->workers->cov->term_count) {
    f.wanted = r->terms;
    TRY(condition(&f, &scratch, error));
    pass_on(&f, whole, f.from_rows, width);
  }
  for (size_t rank = 0; rank < r->at->count; rank++) {
    size_t i = f.at.row[rank];
    memcpy(r->products + i * width, f.from_rows + rank * width, width * sizeof(double));
    if (r->explained) r->explained[i] = f.explained[rank];
  }
  return COV_OK;
}

/* The correlations are those of the draws, and the variances those that go with the means. */
static cov_status find_covariances(forecast f, const cross_request *r, cov_error *error) {
  size_t count = r->at->count;
  SCRATCH(scratch);
  TRY(condition(&f, &scratch, error));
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
  SCRATCH(scratch);
  forecast f = forecast_new(v, request->workers, request->terms, request->at, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(find_means(f, request, error));
  if (!request->posterior.data) return COV_OK;
  return v->size >= site_count_of(v) ? subtract_exactly(v, request, error)
                                     : find_covariances(f, request, error);
}

/* ---- Draws ---- */

cov_status vecchia_draw(const solver *s, term_range terms, const points *at, gsl_rng *generator,
                        vectors draws, cov_error *error) {
  SCRATCH(scratch);
  kernel_workers own =
      kernel_workers_new(&scratch, s->problem->workers.cov, s->problem->workers.size);
  forecast f = forecast_new((const vecchia *)s, &own, terms, at, &scratch);
  double *values = NUMBERS(&scratch, at->count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(condition(&f, &scratch, error));
  for (size_t j = 0; j < draws.count; j++) {
    for (size_t r = 0; r < at->count; r++)
      values[r] = f.sd[r] * gsl_ran_gaussian_ziggurat(generator, 1);
    pass_on(&f, values, values, 1);
    for (size_t r = 0; r < at->count; r++) vector_at(draws, j)[f.at.row[r]] = values[r];
  }
  return COV_OK;
}
