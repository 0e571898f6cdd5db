/* The solver's filter whitens each new row of [H r], and Givens rotations fold it into the
 * triangular factor of that matrix, which is recursive least squares for the mean's coefficients.
 */
#include "model/online.h"

#include "solver/online.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

typedef struct online {
  arena memory;
  size_t revision;
  double *values; /* of the parameters */

  const online_ops *ops;
  online_filter *filter; /* null until it is started */
  mean trend;            /* with centres and features of its own, which stay as they were */
  double offset;         /* taken off r, since the intercept absorbs it */
  double *triangle;      /* rank x (rank + 1): T, and then Q' r */
  double *beta;

  pthread_mutex_t
      lock; /* for the filter and this room, as predictions may come from many threads */
  points at;
  double *products, *row;
  vectors features;
} online;

void online_end(cov_model *m) {
  if (!m->online) return;
  pthread_mutex_destroy(&m->online->lock);
  arena_free(&m->online->memory);
  m->online = NULL;
}

size_t online_bytes(const cov_model *m) { return m->online ? m->online->memory.bytes : 0; }

bool online_is_current(const cov_model *m) {
  const online *o = m->online;
  return o && o->revision == m->problem.revision &&
         memcmp(o->values, m->params.values, m->params.count * sizeof *o->values) == 0;
}

/* ---- Taking in rows ---- */

static void rotate_in(online *o, double *row) {
  size_t rank = o->trend.rank;
  for (size_t k = 0; k < rank; k++) {
    double *own = o->triangle + k * (rank + 1), length = hypot(own[k], row[k]);
    if (length == 0) continue;
    double cosine = own[k] / length, sine = row[k] / length;
    for (size_t j = k; j <= rank; j++) {
      double kept = cosine * own[j] + sine * row[j];
      row[j] = cosine * row[j] - sine * own[j];
      own[j] = kept;
    }
  }
}

/* A feature that is left out may only be 0, as that of a level not yet seen is. */
static bool others_vanish(const mean *trend, const points *rows, double *room) {
  for (size_t f = 0, k = 0; f < trend->feature_count; f++) {
    if (k < trend->rank && trend->kept[k] == f) {
      k++;
      continue;
    }
    mean_evaluate_feature(trend, &trend->features[f], rows, room);
    if (dot(room, room, rows->count) != 0) return false;
  }
  return true;
}

static bool take_rows(const cov_model *m, online *o, size_t first) {
  const points *all = &m->problem.x;
  points rows = {all->data + first, all->count - first, all->stride};
  size_t rank = o->trend.rank;
  SCRATCH(scratch);
  vectors b = {NUMBERS(&scratch, (rank + 2) * rows.count), rank + 1, rows.count};
  if (!b.data || all->functionals || !others_vanish(&o->trend, &rows, b.data)) return false;
  double *residual = vector_at(b, rank), *noise = vector_at(b, rank + 1);
  const double *y = own_column(m, COLUMN_Y) + first, *known = column(&rows, m->mean.known);
  for (size_t k = 0; k < rank; k++) mean_feature(&o->trend, k, &rows, vector_at(b, k));
  for (size_t i = 0; i < rows.count; i++) {
    residual[i] = y[i] - known[i] - o->offset;
    noise[i] = noise_variance(m, &rows, i, own_column(m, COLUMN_ERROR)[first + i]);
  }
  if (!o->ops->extend(o->filter, &rows, noise, b)) return false;
  for (size_t i = 0; i < rows.count; i++) {
    for (size_t k = 0; k <= rank; k++) o->row[k] = vector_at(b, k)[i];
    rotate_in(o, o->row);
  }
  for (size_t k = rank; k-- > 0;) {
    const double *own = o->triangle + k * (rank + 1);
    o->beta[k] = (own[rank] - dot(own + k + 1, o->beta + k + 1, rank - k - 1)) / own[k];
  }
  return first_not_finite(o->beta, rank) == rank;
}

bool online_extend(cov_model *m, size_t first) {
  online *o = m->online;
  if (o->filter && !take_rows(m, o, first)) online_end(m);
  if (!m->online || !o->filter) return false;
  o->revision = m->problem.revision;
  return true;
}

static bool start_filter(cov_model *m, online *o, size_t first_new) {
  if (model_reach(m, FEATURES_CHOSEN, false, NULL) != COV_OK) return false;
  arena *memory = &o->memory;
  size_t rank = m->mean.rank, block = MOST_FORECAST_AT_ONCE;
  o->filter = o->ops->start(&m->problem, first_new, rank + 1, memory);
  if (!o->filter) return false;
  o->trend = m->mean;
  o->trend.centres = arena_copy(memory, m->mean.centres, m->mean.end, sizeof(double));
  o->trend.kept = arena_copy(memory, m->mean.kept, rank, sizeof(size_t));
  if (m->posterior.design.has_intercept)
    o->offset = own_column(m, COLUMN_Y)[0] - known_mean(&m->posterior)[0];
  o->triangle = NUMBERS(memory, rank * (rank + 1));
  o->beta = NUMBERS(memory, rank);
  o->row = NUMBERS(memory, rank + 1);
  o->at = points_new(memory, block, m->mean.end);
  o->products = NUMBERS(memory, block * (rank + 1));
  o->features = (vectors){NUMBERS(memory, block * rank), rank, block};
  return !memory->failed && take_rows(m, o, 0);
}

/* A new row changes every other row's Gaussian term under any other likelihood. The Student-t
 * process and noise that varies need more of the posterior than is kept here, and reserved room is
 * a promise to allocate nothing. */
static bool can_go_online(const cov_model *m) {
  return m->posterior.method->exact && !m->spec.process.student && !m->spec.noise.kernel &&
         !m->plan.reserved;
}

/* Any solver that could serve will do. The one in use may be the dense one, whose O(n^2) for a row
 * beats a whole pass of a large filter over thousands of rows. */
static const online_ops *find_ops(const plan *p) {
  for (const candidate *c = p->candidates; c < p->candidates + p->count; c++)
    if (c->ops->online && isfinite(c->cost)) return c->ops->online;
  return NULL;
}

void online_restart(cov_model *m, size_t first, bool was_current) {
  online_end(m);
  const online_ops *ops = can_go_online(m) ? find_ops(&m->plan) : NULL;
  if (!ops) return;
  SCRATCH(memory);
  online *o = NEW(&memory, online, 1);
  double *values = arena_copy(&memory, m->params.values, m->params.count, sizeof *values);
  if (memory.failed || !values) return;
  *o = (online){memory, m->problem.revision, values, ops};
  memory = (arena){0};
  pthread_mutex_init(&o->lock, NULL);
  m->online = o;
  if (was_current && !start_filter(m, o, first)) o->filter = NULL;
}

/* ---- Predicting ---- */

/* With F = C A^-1 [H r] and g = h - F's first part, the mean gains g' beta and the variance
 * |T^-T g|^2. A component has no h. */
static bool predict_block(const cov_model *m, online *o, cov_query query, size_t first,
                          cov_prediction out) {
  size_t count = smaller(MOST_FORECAST_AT_ONCE, query.count - first), rank = o->trend.rank;
  incoming rows = {query.x + first * model_width(m), count, first + 1};
  const double *errors = query.errors ? query.errors + first : NULL;
  bool whole = query.component == 0;
  term_range terms =
      whole ? all_terms(&m->kernel) : (term_range){query.component - 1, query.component};
  double variances[MOST_FORECAST_AT_ONCE];
  o->at.count = 0;
  if (model_load_points(m, &o->at, rows, NULL) != COV_OK ||
      check_errors(errors, rows, NULL) != COV_OK ||
      !o->ops->forecast(o->filter, terms, &o->at, o->products, variances))
    return false;
  for (size_t k = 0; k < rank; k++) mean_feature(&o->trend, k, &o->at, vector_at(o->features, k));
  for (size_t i = 0; i < count; i++) {
    const double *f = o->products + i * (rank + 1);
    double *g = o->row, known = whole ? column(&o->at, m->mean.known)[i] + o->offset : 0;
    for (size_t k = 0; k < rank; k++) g[k] = (whole ? vector_at(o->features, k)[i] : 0) - f[k];
    double centre = known + f[rank] + dot(g, o->beta, rank);
    cblas_dtrsv(CblasRowMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)rank, o->triangle,
                (int)rank + 1, g, 1);
    double variance = variances[i] + dot(g, g, rank);
    if (!isfinite(centre + variance)) return false;
    variance = fmax(0, variance);
    if (out.mean) out.mean[first + i] = centre;
    if (out.sd) out.sd[first + i] = sqrt(variance);
    if (out.sd_obs)
      out.sd_obs[first + i] = sqrt(variance + noise_variance(m, &o->at, i, errors ? errors[i] : 0));
  }
  return true;
}

bool online_predict(const cov_model *m, cov_query query, cov_prediction out) {
  online *o = m->online;
  if (!o || !o->filter || out.cov || !query.x || query.functionals ||
      query.component > m->kernel.term_count)
    return false;
  if (model_reach(m, NOTHING_KNOWN, false, NULL) != COV_OK || !online_is_current(m)) return false;
  /* For many points, the usual way is no slower, and can be interrupted. */
  if (query.count > larger(model_rows(m), MOST_FORECAST_AT_ONCE)) return false;
  bool served = true;
  pthread_mutex_lock(&o->lock);
  for (size_t first = 0; served && first < query.count; first += MOST_FORECAST_AT_ONCE)
    served = predict_block(m, o, query, first, out);
  pthread_mutex_unlock(&o->lock);
  return served;
}
