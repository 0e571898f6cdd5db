/* A declaration's log density over many rows, with every derivative that it does not give. */
#include "likelihood/host.h"

#include <float.h>
#include <string.h>

/* Steps of differences, as shares of the distance over which the function may bend. The first is
 * for a rule of the fourth order, and the second for the sixth. */
static const double STEP = 5e-4, LONG_STEP = 0.02;
/* From the end of its domain, a parameter is differentiated this far inside. */
static const double INSIDE_END = 1e-4;
/* The fourth-order rule for a first derivative. */
static const double OFFSETS[] = {-2, -1, 1, 2}, WEIGHTS[] = {1 / 12., -8 / 12., 8 / 12., -1 / 12.};
enum { POINTS = 4 };

typedef struct aligned_row {
  _Alignas(64) cov_row at;
} aligned_row;

/* Up to a batch of observations, as a plugin sees them. */
typedef struct block {
  _Alignas(64) cov_row y, f, noise, datum, value, slope, curvature;
  const likelihood_ops *family;
  const double *params;
  size_t count;
} block;

/* ---- Loading ---- */

static size_t start_block(block *b, const observations *o, size_t left) {
  b->family = o->family;
  b->params = o->params;
  return b->count = smaller(left, COV_BATCH);
}

static inline void fill(const block *b, double *row, double value) {
  EACH (j, padded(b->count)) row[j] = value;
}

/* The lanes that are left over repeat the first, so that they too hold what is valid. */
static inline void copy(const block *b, double *row, const double *from, size_t first,
                        double otherwise) {
  if (!from) {
    fill(b, row, otherwise);
    return;
  }
  memcpy(row, from + first, b->count * sizeof *row);
  for (size_t j = b->count; j < padded(b->count); j++) row[j] = row[0];
}

static void load_rows(block *b, const observations *o, const double *f, size_t first) {
  start_block(b, o, o->count - first);
  copy(b, b->y, o->y, first, 0);
  copy(b, b->noise, o->noise, first, 0);
  copy(b, b->datum, o->datum, first, 1);
  copy(b, b->f, f, first, 0);
  if (!f || !o->offset || !o->family->traits.log_link) return;
  add_scaled(b->f, 1, o->offset + first, b->count);
  for (size_t j = b->count; j < padded(b->count); j++) b->f[j] = b->f[0];
}

static void load_row(block *b, const observations *o, size_t row, const double *f, size_t left) {
  start_block(b, o, left);
  fill(b, b->y, o->y[row]);
  fill(b, b->noise, o->noise ? o->noise[row] : 0);
  fill(b, b->datum, o->datum ? o->datum[row] : 1);
  double offset = o->offset && o->family->traits.log_link ? o->offset[row] : 0;
  EACH (j, b->count) b->f[j] = f[j] + offset;
  for (size_t j = b->count; j < padded(b->count); j++) b->f[j] = f[0] + offset;
}

static void store(const block *b, const double *row, double *out, size_t first) {
  if (out) memcpy(out + first, row, b->count * sizeof *row);
}

static double total(const block *b, const double *row) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t j = 0; j < b->count; j++) sum += row[j];
  return sum;
}

/* ---- One block ---- */

static void call(block *b, cov_batch_function *function, const double *f) {
  cov_likelihood_setup setup = setup_of(b->family, b->params);
  function(&setup, &(cov_observations){padded(b->count), b->y, f, b->noise, b->datum, b->value,
                                       b->slope, b->curvature});
}

/* Steps that are exact when added to f. */
static void choose_steps(const block *b, double share, double *step) {
  for (size_t j = 0; j < padded(b->count); j++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): loading fills all the lanes */
    double wanted = share * unit_of(b->family, b->params, b->noise[j]), size = fabs(b->f[j]);
    step[j] = size + fmax(wanted, 16 * DBL_EPSILON * size) - size;
  }
}

/* Fills the slope and the curvature at `f`, and may overwrite the value. */
static void find_slopes(block *b, const double *f) {
  const cov_likelihood_def *def = def_of(b->family);
  if (def->slopes) {
    call(b, def->slopes, f);
    return;
  }
  static const double first[] = {0, 45 / 60., -9 / 60., 1 / 60.};
  static const double second[] = {0, 270 / 180., -27 / 180., 2 / 180.};
  aligned_row step, moved, middle, slope = {0}, bend = {0};
  size_t n = padded(b->count);
  choose_steps(b, LONG_STEP, step.at);
  call(b, def->log_density, f);
  memcpy(middle.at, b->value, n * sizeof(double));
  for (int k = 1; k <= 3; k++)
    for (int side = -1; side <= 1; side += 2) {
      EACH (j, n) moved.at[j] = f[j] + side * k * step.at[j];
      call(b, def->log_density, moved.at);
      EACH (j, n) {
        slope.at[j] += side * first[k] * (b->value[j] - middle.at[j]);
        bend.at[j] -= second[k] * (b->value[j] - middle.at[j]);
      }
    }
  EACH (j, n) {
    b->slope[j] = slope.at[j] / step.at[j];
    b->curvature[j] = bend.at[j] / square(step.at[j]);
  }
}

/* Which of  l + constant + move * slope - variance / 2 * curvature  to differentiate. */
typedef struct terms {
  bool density, constant;
  const double *move, *variance; /* both or neither */
} terms;

/* out += weight * the terms */
static void add_terms(block *b, terms t, double weight, double *out) {
  const cov_likelihood_def *def = def_of(b->family);
  cov_batch_function *parts[] = {t.density ? def->log_density : NULL,
                                 t.constant ? def->log_constant : NULL};
  for (size_t k = 0; k < 2; k++) {
    if (!parts[k]) continue;
    call(b, parts[k], b->f);
    add_scaled(out, weight, b->value, b->count);
  }
  if (!t.move) return;
  find_slopes(b, b->f);
  EACH (j, b->count)
    out[j] += weight * (t.move[j] * b->slope[j] - t.variance[j] / 2 * b->curvature[j]);
}

/* How far a parameter is from the ends of its domain, or a cut from its neighbours. */
static double room_for(const block *b, size_t k) {
  const cov_param_def *defs = b->family->traits.params;
  double value = b->params[k], room = fmin(value - defs[k].min, defs[k].max - value);
  if (defs[k].role != COV_ROLE_CUT) return isinf(room) ? fmax(1, fabs(value)) : room;
  room = 1;
  for (size_t other = 0; other < b->family->hosted->param_count; other++)
    if (defs[other].role == COV_ROLE_CUT && b->params[other] != value)
      room = fmin(room, fabs(b->params[other] - value));
  return room;
}

static void by_parameter(block *b, terms t, size_t k, double *out) {
  const double *given = b->params;
  double params[COV_MOST_FAMILY_PARAMS], middle = given[k], step = STEP * room_for(b, k);
  if (!(step > 0)) {
    step = INSIDE_END / 4;
    middle += middle <= b->family->traits.params[k].min ? INSIDE_END : -INSIDE_END;
  }
  step = fabs(middle) + step - fabs(middle);
  memcpy(params, given, b->family->hosted->param_count * sizeof *params);
  memset(out, 0, b->count * sizeof *out);
  b->params = params;
  for (size_t i = 0; i < POINTS && step > 0; i++) {
    params[k] = middle + OFFSETS[i] * step;
    add_terms(b, t, WEIGHTS[i] / step, out);
  }
  b->params = given;
}

static void by_own_noise(block *b, terms t, double *out) {
  aligned_row given;
  size_t n = padded(b->count);
  memcpy(given.at, b->noise, n * sizeof(double));
  memset(out, 0, b->count * sizeof *out);
  for (size_t i = 0; i < POINTS; i++) {
    EACH (j, n) b->noise[j] = given.at[j] * (1 + OFFSETS[i] * STEP);
    add_terms(b, t, WEIGHTS[i] / STEP, out);
  }
  memcpy(b->noise, given.at, n * sizeof(double));
  EACH (j, b->count) out[j] /= given.at[j];
}

/* ---- All the rows ---- */

static double sum_over_rows(const observations *o, cov_batch_function *function, const double *f) {
  block b;
  double sum = 0;
  for (size_t first = 0; function && first < o->count; first += COV_BATCH) {
    load_rows(&b, o, f, first);
    call(&b, function, b.f);
    sum += total(&b, b.value);
  }
  return sum;
}

static double log_density(const observations *o, const double *f) {
  return sum_over_rows(o, def_of(o->family)->log_density, f);
}

static double log_constant(const observations *o) {
  return sum_over_rows(o, def_of(o->family)->log_constant, NULL);
}

static void slopes(const observations *o, const double *f, double *slope, double *curvature) {
  block b;
  for (size_t first = 0; first < o->count; first += COV_BATCH) {
    load_rows(&b, o, f, first);
    find_slopes(&b, b.f);
    store(&b, b.slope, slope, first);
    store(&b, b.curvature, curvature, first);
  }
}

static void curvature_slopes(const observations *o, const double *f, double *out) {
  block b;
  aligned_row step, moved, sum;
  for (size_t first = 0; first < o->count; first += COV_BATCH) {
    load_rows(&b, o, f, first);
    choose_steps(&b, def_of(o->family)->slopes ? STEP : LONG_STEP / 2, step.at);
    fill(&b, sum.at, 0);
    for (size_t i = 0; i < POINTS; i++) {
      EACH (j, padded(b.count)) moved.at[j] = b.f[j] + OFFSETS[i] * step.at[j];
      find_slopes(&b, moved.at);
      add_scaled(sum.at, WEIGHTS[i], b.curvature, b.count);
    }
    EACH (j, b.count) out[first + j] = sum.at[j] / step.at[j];
  }
}

/* The link of y, with half a count added where that would be infinite. */
COV_VECTOR static void guess_by_link(block *b) {
  const cov_likelihood_def *def = def_of(b->family);
  size_t n = padded(b->count);
  const double *y = b->y, *trials = b->datum;
  double *f = b->f, last = (double)b->family->traits.classes - 1;
  bool is_plain =
      def->link == COV_IDENTITY_LINK || (def->support == COV_REALS && def->link != COV_LOG_LINK);
  /* NOLINTBEGIN(bugprone-branch-clone): it cannot tell loops apart behind their pragmas */
  if (is_plain)
    EACH (j, n) f[j] = y[j];
  else if (def->support == COV_BINARY)
    EACH (j, n) f[j] = 4 * y[j] - 2;
  else if (def->support == COV_ORDERED)
    EACH (j, n) f[j] = cov_log((y[j] + 0.5) / (last - y[j] + 0.5));
  else if (def->support == COV_SUCCESSES)
    EACH (j, n) f[j] = cov_log((y[j] + 0.5) / (trials[j] - y[j] + 0.5));
  else if (def->support == COV_PROPORTIONS)
    EACH (j, n) f[j] = cov_log(y[j] / (1 - y[j]));
  else if (def->support == COV_POSITIVE)
    EACH (j, n) f[j] = cov_log(y[j]);
  else
    EACH (j, n) f[j] = cov_log(fmax(y[j], 0) + 0.5);
  /* NOLINTEND(bugprone-branch-clone) */
}

static void guesses(const observations *o, double *guess, double *precision) {
  cov_row_function *own = def_of(o->family)->guess;
  cov_likelihood_setup setup = setup_of(o->family, o->params);
  block b;
  for (size_t first = 0; first < o->count; first += COV_BATCH) {
    load_rows(&b, o, NULL, first);
    for (size_t j = 0; own && j < padded(b.count); j++)
      b.f[j] =
          j < b.count ? own(&setup, (cov_observation){b.y[j], 0, b.noise[j], b.datum[j]}) : b.f[0];
    if (!own) guess_by_link(&b);
    store(&b, b.f, guess, first);
    if (guess && o->offset && o->family->traits.log_link)
      add_scaled(guess + first, -1, o->offset + first, b.count);
    if (!precision) continue;
    find_slopes(&b, b.f);
    for (size_t j = 0; j < b.count; j++)
      precision[first + j] = b.curvature[j] > 0 && isfinite(b.curvature[j])
                                 ? b.curvature[j]
                                 : 1 / square(unit_of(o->family, o->params, b.noise[j]));
  }
}

static void gradient(const observations *o, const double *f, const double *move,
                     const double *variance, double *by_noise, double *by_param) {
  size_t count = o->family->hosted->param_count;
  block b;
  aligned_row part;
  memset(by_param, 0, count * sizeof *by_param);
  for (size_t first = 0; first < o->count; first += COV_BATCH) {
    load_rows(&b, o, f, first);
    terms t = {true, true, move + first, variance + first};
    for (size_t k = 0; k < count; k++) {
      by_parameter(&b, t, k, part.at);
      by_param[k] += total(&b, part.at);
    }
    if (!o->family->traits.has_noise) continue;
    by_own_noise(&b, t, part.at);
    store(&b, part.at, by_noise, first);
  }
}

static void constant_gradient(const observations *o, double *by_noise, double *by_param) {
  const terms t = {.constant = true};
  block b;
  aligned_row part;
  for (size_t first = 0; def_of(o->family)->log_constant && first < o->count; first += COV_BATCH) {
    load_rows(&b, o, NULL, first);
    for (size_t k = 0; k < o->family->hosted->param_count; k++) {
      by_parameter(&b, t, k, part.at);
      by_param[k] += total(&b, part.at);
    }
    if (!o->family->traits.has_noise) continue;
    by_own_noise(&b, t, part.at);
    add_scaled(by_noise + first, 1, part.at, b.count);
  }
}

/* Unless it is declared, the sum of the squares of the rows' scores. */
static double information(const observations *o, const double *f, size_t param) {
  cov_likelihood_setup setup = setup_of(o->family, o->params);
  const cov_likelihood_def *def = def_of(o->family);
  if (def->information) return (double)o->count * def->information(&setup, param);
  block b;
  aligned_row score;
  double sum = 0;
  for (size_t first = 0; first < o->count; first += COV_BATCH) {
    load_rows(&b, o, f, first);
    by_parameter(&b, (terms){true, true}, param, score.at);
    sum += dot(score.at, score.at, b.count);
  }
  return sum;
}

/* ---- One row ---- */

static void at_row(const observations *o, size_t row, const double *f, size_t count,
                   density_terms out) {
  block b;
  for (size_t first = 0; first < count; first += COV_BATCH) {
    load_row(&b, o, row, f + first, count - first);
    if (out.slope || out.curvature) find_slopes(&b, b.f);
    store(&b, b.slope, out.slope, first);
    store(&b, b.curvature, out.curvature, first);
    if (out.value) call(&b, def_of(o->family)->log_density, b.f);
    store(&b, b.value, out.value, first);
  }
}

/* A value of f that has no weight may have no finite density either. */
static double weighted_total(const block *b, const double *weight, const double *row) {
  double sum = 0;
  for (size_t j = 0; j < b->count; j++) sum += weight[j] == 0 ? 0 : weight[j] * row[j];
  return sum;
}

static void row_gradient(const observations *o, size_t row, const double *f, const double *weight,
                         size_t count, double *by_noise, double *by_param) {
  const terms t = {.density = true};
  block b;
  aligned_row part;
  for (size_t first = 0; o->family->gradient && first < count; first += COV_BATCH) {
    load_row(&b, o, row, f + first, count - first);
    for (size_t k = 0; k < o->family->hosted->param_count; k++) {
      by_parameter(&b, t, k, part.at);
      by_param[k] += weighted_total(&b, weight + first, part.at);
    }
    if (!o->family->traits.has_noise) continue;
    by_own_noise(&b, t, part.at);
    *by_noise += weighted_total(&b, weight + first, part.at);
  }
}

/* For a density that is symmetric about f, the parabola's curvature is the slope over the
 * residual. */
static double bounding_curvature(const observations *o, double noise, double residual) {
  const double as_good_as_zero = 1e-3;
  cov_row_function *own = def_of(o->family)->bounding_curvature;
  cov_likelihood_setup setup = setup_of(o->family, o->params);
  if (own) return own(&setup, (cov_observation){residual, 0, noise, 1});
  double slope, curvature;
  at_row(&(observations){o->family, 1, o->params, &residual, &noise}, 0, &(double){0}, 1,
         (density_terms){NULL, &slope, &curvature});
  if (square(residual) < square(as_good_as_zero) * noise) return fmax(curvature, 1e-3 / noise);
  return fmax(fabs(slope / residual), fmax(curvature, DBL_MIN));
}

void host_log_densities(const likelihood *l, cov_observation at, const double *y, size_t count,
                        double *out) {
  block b;
  start_block(&b, &(observations){l->family, count, l->params}, count);
  copy(&b, b.y, y, 0, 0);
  fill(&b, b.f, at.f);
  fill(&b, b.noise, at.noise);
  fill(&b, b.datum, at.datum);
  memset(out, 0, count * sizeof *out);
  add_terms(&b, (terms){true, true}, 1, out);
}

void host_inference(const cov_likelihood_def *def, likelihood_ops *ops) {
  bool has_noise = ops->traits.has_noise;
  ops->log_density = log_density;
  ops->log_constant = log_constant;
  ops->slopes = slopes;
  ops->curvature_slopes = curvature_slopes;
  ops->guesses = guesses;
  if (has_noise || def->param_count) ops->gradient = gradient;
  ops->information = information;
  ops->at_row = at_row;
  ops->row_gradient = row_gradient;
  ops->constant_gradient = constant_gradient;
  ops->concave = def->flags & COV_CONCAVE;
  ops->linear_in_rate = def->flags & COV_LINEAR_IN_RATE && def->link == COV_LOG_LINK;
  ops->starts_from_guess = def->support < COV_BINARY;
  if (has_noise && !ops->concave) ops->bounding_curvature = bounding_curvature;
}
