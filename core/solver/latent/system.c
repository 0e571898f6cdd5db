#include "solver/latent/system.h"

#include <float.h>
#include <lapacke.h>
#include <string.h>

/* ---- The preconditioner ---- */

lump_shares lump_shares_at(const prior *k, size_t site) {
  const double *weights = weights_of(k, site);
  double sum = 0, squares = DBL_EPSILON;
#pragma omp simd reduction(+ : sum, squares)
  for (size_t i = 0; i < k->neighbours; i++) {
    sum += weights[i];
    squares += square(weights[i]);
  }
  return (lump_shares){sum, squares, square(sum) / squares};
}

void system_prepare(sparse_system *s) {
  const prior *k = s->prior;
  for (size_t site = 0; site < k->count; site++)
    s->terms[site].lumped = fmax(0, s->terms[site].precision);
  s->log_det = 0;
  for (size_t site = k->count; site-- > 0;) {
    site_terms *t = &s->terms[site];
    double sd = k->sd[site];
    t->shrink = 1 / (1 + t->lumped * square(sd));
    t->root = sqrt(t->shrink);
    t->spread = sd * t->root;
    t->pull = t->lumped * sd * t->shrink;
    s->log_det -= log(t->shrink);
    double handed = t->lumped * t->shrink * lump_shares_at(k, site).share;
    for (size_t i = 0; i < parent_count(k, site); i++)
      s->terms[parents_of(k, site)[i]].lumped += handed * square(weights_of(k, site)[i]);
  }
}

/* ---- Sweeps ---- */

iteration iteration_new(arena *memory, size_t count) {
  size_t size = count * COV_LANES;
  return (iteration){.width = COV_LANES,
                     .residual = NUMBERS(memory, size),
                     .direction = NUMBERS(memory, size),
                     .solution = NUMBERS(memory, size),
                     .x = NUMBERS(memory, size),
                     .innovation = NUMBERS(memory, size),
                     .adjoint = NUMBERS(memory, size),
                     .lengths = NEW(memory, across, MOST_ITERATIONS),
                     .norms = NEW(memory, across, MOST_ITERATIONS + 1),
                     .mix = NEW(memory, across, MOST_ITERATIONS),
                     .kept = NEW(memory, float, KEPT_STEPS *size)};
}

/* Each loop below is compiled once for each width. */
#define WITH_WIDTH(it, call, ...)                                                                  \
  ((it)->width == COV_LANES ? call(COV_LANES, __VA_ARGS__) : call(FEW_LANES, __VA_ARGS__))

/* Left to itself, the compiler would vectorise over the neighbours and not over the lanes. */
typedef double few __attribute__((vector_size(FEW_LANES * sizeof(double)), may_alias));
enum { MOST_PARTS = COV_LANES / FEW_LANES };

/* So many neighbours are taken together, so that none waits for the one before. */
enum { TOGETHER = 5 };

/* The weights outgrow the caches, and the processor does not foresee them by itself. */
enum { SITES_AHEAD = 12, CACHE_LINE = 64 };

static inline void prefetch(const prior *k, size_t site) {
  for (size_t i = 0; i < k->neighbours; i += CACHE_LINE / sizeof *k->weights)
    __builtin_prefetch(weights_of(k, site) + i);
  for (size_t i = 0; i < k->neighbours; i += CACHE_LINE / sizeof *k->parents)
    __builtin_prefetch(parents_of(k, site) + i);
}

static inline void gather(size_t parts, const prior *k, size_t site, const few *x, few *sum) {
  const uint32_t *parents = parents_of(k, site);
  const double *weights = weights_of(k, site);
  size_t i = parent_count(k, site);
  for (size_t p = 0; p < parts; p++) sum[p] = (few){0};
  for (; i >= TOGETHER; i -= TOGETHER)
    for (size_t p = 0; p < parts; p++) {
      few some = weights[i - 1] * x[parents[i - 1] * parts + p];
      for (size_t j = 2; j <= TOGETHER; j++) some += weights[i - j] * x[parents[i - j] * parts + p];
      sum[p] += some;
    }
  while (i-- > 0)
    for (size_t p = 0; p < parts; p++) sum[p] += weights[i] * x[parents[i] * parts + p];
}

static inline void scatter(size_t parts, const prior *k, size_t site, const few *amount, few *x) {
  const uint32_t *parents = parents_of(k, site);
  const double *weights = weights_of(k, site);
  size_t i = 0, count = parent_count(k, site);
  for (; i + TOGETHER <= count; i += TOGETHER) {
    few *to[TOGETHER], sums[TOGETHER][MOST_PARTS];
    for (size_t j = 0; j < TOGETHER; j++) {
      to[j] = x + parents[i + j] * parts;
      for (size_t p = 0; p < parts; p++) sums[j][p] = to[j][p] + weights[i + j] * amount[p];
    }
    for (size_t j = 0; j < TOGETHER; j++)
      for (size_t p = 0; p < parts; p++) to[j][p] = sums[j][p];
  }
  for (; i < count; i++)
    for (size_t p = 0; p < parts; p++) x[parents[i] * parts + p] += weights[i] * amount[p];
}

/* Sets `energy` to y'M y. */
static inline void forward(size_t width, const sparse_system *s, const iteration *it,
                           const double *y, double *energy) {
  const prior k = *s->prior;
  size_t parts = width / FEW_LANES;
  few *x = (few *)it->x, *innovations = (few *)it->innovation, *adjoint = (few *)it->adjoint;
  few energies[MOST_PARTS] = {0}, sum[MOST_PARTS];
  for (size_t site = 0; site < k.count; site++) {
    const site_terms t = s->terms[site];
    if (site + SITES_AHEAD < k.count) prefetch(&k, site + SITES_AHEAD);
    gather(parts, &k, site, x, sum);
    for (size_t p = 0, at = site * parts; p < parts; p++, at++) {
      few own = ((const few *)y)[at], value = t.shrink * sum[p] + t.spread * own;
      few innovation = t.root * own - t.pull * sum[p];
      x[at] = value;
      innovations[at] = innovation;
      adjoint[at] = t.precision * value;
      energies[p] += innovation * innovation + t.precision * value * value;
    }
  }
  memcpy(energy, energies, parts * sizeof *energies);
}

static inline void back(size_t width, const sparse_system *s, const iteration *it, double *out) {
  const prior k = *s->prior;
  size_t parts = width / FEW_LANES;
  const few *innovations = (const few *)it->innovation;
  few *adjoint = (few *)it->adjoint, by_sum[MOST_PARTS];
  for (size_t site = k.count; site-- > 0;) {
    const site_terms t = s->terms[site];
    for (size_t p = 0, at = site * parts; p < parts; p++, at++) {
      by_sum[p] = t.shrink * adjoint[at] - t.pull * innovations[at];
      ((few *)out)[at] = t.spread * adjoint[at] + t.root * innovations[at];
    }
    if (site >= SITES_AHEAD) prefetch(&k, site - SITES_AHEAD);
    scatter(parts, &k, site, by_sum, adjoint);
  }
}

COV_VECTOR static void forward_any(const sparse_system *s, const iteration *it, const double *y,
                                   double *energy) {
  WITH_WIDTH(it, forward, s, it, y, energy);
}

COV_VECTOR static void back_any(const sparse_system *s, const iteration *it, double *out) {
  WITH_WIDTH(it, back, s, it, out);
}

void sweep_forward(const sparse_system *s, iteration *it, const double *y) {
  forward_any(s, it, y, (across){0});
}

void sweep_back(const sparse_system *s, iteration *it, double *out) { back_any(s, it, out); }

/* ---- Conjugate gradients ---- */

/* y = keep y + amount x, by lane. Gives the squared lengths. */
static inline void combine(size_t width, size_t count, double *y, const double *keep,
                           const double *amount, const double *x, double *squares) {
  size_t parts = width / FEW_LANES;
  few sums[MOST_PARTS] = {0}, keeps[MOST_PARTS], amounts[MOST_PARTS];
  memcpy(keeps, keep, parts * sizeof *keeps);
  memcpy(amounts, amount, parts * sizeof *amounts);
  for (size_t at = 0; at < count * parts; at += parts)
    for (size_t p = 0; p < parts; p++) {
      few sum = keeps[p] * ((few *)y)[at + p] + amounts[p] * ((const few *)x)[at + p];
      ((few *)y)[at + p] = sum;
      sums[p] += sum * sum;
    }
  if (squares) memcpy(squares, sums, parts * sizeof *sums);
}

COV_VECTOR static void combine_any(const sparse_system *s, const iteration *it, double *y,
                                   const double *keep, const double *amount, const double *x,
                                   double *squares) {
  WITH_WIDTH(it, combine, s->prior->count, y, keep, amount, x, squares);
}

static const across ONES = {1, 1, 1, 1, 1, 1, 1, 1}, ZEROS = {0};

static void start(const sparse_system *s, iteration *it) {
  size_t bytes = s->prior->count * it->width * sizeof(double);
  memset(it->solution, 0, bytes);
  memset(it->direction, 0, bytes);
  combine_any(s, it, it->direction, ZEROS, ONES, it->residual, it->norms[0]);
  it->steps = 0;
}

/* A lane stays as it is once nothing but rounding is left of its residual. */
static bool is_spent(const iteration *it, size_t step, size_t lane) {
  return it->norms[step][lane] <= square(DBL_EPSILON) * it->norms[0][lane];
}

/* Moves the residual on, but not the solution. */
static bool take_step(const sparse_system *s, iteration *it) {
  size_t step = it->steps++;
  across energy = {0}, factor = {0};
  for (size_t l = 0; step > 0 && l < it->width; l++)
    factor[l] = is_spent(it, step, l) ? 0 : it->norms[step][l] / it->norms[step - 1][l];
  if (step > 0) combine_any(s, it, it->direction, factor, ONES, it->residual, NULL);
  forward_any(s, it, it->direction, energy);
  back_any(s, it, it->innovation);
  for (size_t l = 0; l < it->width; l++) {
    if (!is_spent(it, step, l) && !(energy[l] > 0 && isfinite(energy[l]))) return false;
    it->lengths[step][l] = is_spent(it, step, l) ? 0 : it->norms[step][l] / energy[l];
    factor[l] = -it->lengths[step][l];
  }
  combine_any(s, it, it->residual, ONES, factor, it->innovation, it->norms[step + 1]);
  return true;
}

static bool has_converged(const iteration *it, double tolerance) {
  for (size_t l = 0; l < it->width; l++)
    if (!(it->norms[it->steps][l] <= square(tolerance) * it->norms[0][l])) return false;
  return true;
}

static bool conjugate_gradients(const sparse_system *s, iteration *it, double tolerance) {
  for (start(s, it); !has_converged(it, tolerance);) {
    if (it->steps == MOST_ITERATIONS || !take_step(s, it)) return false;
    combine_any(s, it, it->solution, ONES, it->lengths[it->steps - 1], it->direction, NULL);
  }
  return true;
}

bool system_solve(const sparse_system *s, iteration *it, double tolerance) {
  memset(it->innovation, 0, s->prior->count * it->width * sizeof(double));
  sweep_back(s, it, it->residual);
  bool solved = conjugate_gradients(s, it, tolerance);
  sweep_forward(s, it, it->solution);
  return solved;
}

cov_status iteration_failure(cov_error *error) {
  return FAIL(error, COV_INVALID,
              "the iteration for the latent values does not converge at these parameter values");
}

/* ---- Lanczos's method ---- */

/* Lanczos's vectors are the residuals at unit length, and in their basis M is a tridiagonal matrix
 * whose entries follow from the steps' lengths (Saad, 2003, section 6.7.3). */
static cov_status integrate_lane(iteration *it, size_t lane, double *log_det, cov_error *error) {
  size_t size = 0;
  while (size < it->steps && !is_spent(it, size, lane)) size++;
  for (size_t j = 0; j < it->steps; j++) it->mix[j][lane] = 0;
  if (size == 0) return COV_OK;
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, size), *beside = NUMBERS(&scratch, size);
  double *basis = NUMBERS(&scratch, size * size), *work = NUMBERS(&scratch, 2 * size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < size; j++) {
    double ratio = it->norms[j + 1][lane] / it->norms[j][lane], length = it->lengths[j][lane];
    values[j] += 1 / length;
    if (j + 1 < size) values[j + 1] = ratio / length;
    beside[j] = -sqrt(ratio) / length;
  }
  if (LAPACKE_dstev_work(LAPACK_COL_MAJOR, 'V', (int)size, values, beside, basis, (int)size,
                         work) != 0 ||
      !(values[0] > 0))
    return iteration_failure(error);
  double first_norm = it->norms[0][lane];
  for (size_t e = 0; e < size; e++) {
    const double *vector = basis + e * size;
    *log_det += first_norm * square(vector[0]) * log(values[e]);
    for (size_t j = 0; j < size; j++) it->mix[j][lane] += vector[j] * vector[0] / sqrt(values[e]);
  }
  for (size_t j = 0; j < size; j++) it->mix[j][lane] *= sqrt(first_norm / it->norms[j][lane]);
  return COV_OK;
}

COV_VECTOR static void keep_residual(const sparse_system *s, const iteration *it) {
  size_t size = s->prior->count * COV_LANES;
  float *kept = it->kept + it->steps * size;
  EACH (i, size) kept[i] = (float)it->residual[i];
}

cov_status lanczos(const sparse_system *s, iteration *it, double tolerance, double *log_det,
                   cov_error *error) {
  for (start(s, it); !has_converged(it, tolerance);) {
    if (it->steps < KEPT_STEPS) keep_residual(s, it);
    if (it->steps == MOST_ITERATIONS || !take_step(s, it)) return iteration_failure(error);
  }
  *log_det = 0;
  for (size_t l = 0; l < COV_LANES; l++) TRY(integrate_lane(it, l, log_det, error));
  return COV_OK;
}

COV_VECTOR static void add_kept(size_t count, const float *kept, const double *restrict mix,
                                double *restrict sum) {
  for (size_t at = 0; at < count * COV_LANES; at += COV_LANES)
    EACH_LANE (l) sum[at + l] += mix[l] * kept[at + l];
}

bool root_from_kept(const sparse_system *s, iteration *it) {
  size_t count = s->prior->count;
  if (it->steps > KEPT_STEPS) return false;
  for (size_t j = 0; j < it->steps; j++)
    add_kept(count, it->kept + j * count * COV_LANES, it->mix[j], it->solution);
  return true;
}

void root_by_repeating(const sparse_system *s, iteration *it) {
  size_t steps = it->steps;
  start(s, it);
  for (size_t j = 0; j < steps; j++) {
    if (j > 0) take_step(s, it);
    combine_any(s, it, it->solution, ONES, it->mix[j], it->residual, NULL);
  }
}
