#include "tools/study/torus.h"

#include "base/fft.h"
#include "base/parallel.h"
#include "base/random.h"

#include <covary/system.h>
#include <float.h>

static size_t line_count(const torus *t) { return t->sizes[0] * t->sizes[1]; }
static double cell_count(const torus *t) { return (double)(line_count(t) * t->sizes[LAST_AXIS]); }
static double field_bytes(const torus *t) { return 8 * (double)(line_count(t) * t->stride); }

void torus_release(torus *t) {
  fft_release(&t->plan);
  arena_free(&t->memory);
  *t = (torus){0};
}

/* The next even number whose only factors are 2, 3 and 5. */
static size_t quick_size(double least) {
  if (least <= 1) return 1;
  size_t best = SIZE_MAX;
  for (size_t fives = 2; (double)fives < 5 * least; fives *= 5)
    for (size_t size = fives; (double)size < 5 * least; size *= 3) {
      size_t doubled = size;
      while ((double)doubled < least) doubled *= 2;
      best = smaller(best, doubled);
    }
  return best;
}

cov_status torus_size(torus *t, const double least[AXES], double most_cells, cov_error *error) {
  torus_release(t);
  double cells = least[0] * least[1] * least[2];
  if (!(cells <= fmin(most_cells, 1 << 30)))
    return FAIL(error, COV_INVALID, "the embedding would need %.3g cells, and may have %.3g", cells,
                fmin(most_cells, 1 << 30));
  int sizes[AXES];
  for (size_t a = 0; a < AXES; a++) sizes[a] = (int)(t->sizes[a] = quick_size(least[a]));
  t->stride = 2 * (t->sizes[LAST_AXIS] / 2 + 1);
  /* FFTW aborts if it finds no room for its own tables, which on one long axis are large. */
  TRY(cov_check_memory(1.5 * field_bytes(t) + 24 * (double)t->stride, "the embedding", error));
  t->field = NUMBERS(&t->memory, line_count(t) * t->stride);
  t->roots = NUMBERS(&t->memory, line_count(t) * t->stride / 2);
  if (t->memory.failed) return OUT_OF_MEMORY(error);
  /* A plan chosen by timing would change the draws' rounding from run to run. */
  fft_lock();
  t->plan = fftw_plan_dft_r2c(AXES, sizes, t->field, (fftw_complex *)t->field, FFTW_ESTIMATE);
  fft_unlock();
  return t->plan ? COV_OK : OUT_OF_MEMORY(error);
}

/* ---- The covariance ---- */

static double lag_of(size_t index, size_t size) {
  return 2 * index <= size ? (double)index : -(double)(size - index);
}

typedef struct filling {
  const torus *t;
  covariogram *covariance;
  const void *context;
} filling;

static void fill_share(void *context, int thread, int threads) {
  const filling *f = context;
  const size_t *sizes = f->t->sizes, length = sizes[LAST_AXIS];
  size_t pieces = (length + MOST_LAGS - 1) / MOST_LAGS, total = pieces * line_count(f->t);
  size_t end = total * (size_t)(thread + 1) / (size_t)threads;
  double last[MOST_LAGS];
  for (size_t piece = total * (size_t)thread / (size_t)threads; piece < end; piece++) {
    size_t line = piece / pieces, first = piece % pieces * MOST_LAGS;
    lags at = {{lag_of(line / sizes[1], sizes[0]), lag_of(line % sizes[1], sizes[1])},
               last,
               smaller(MOST_LAGS, length - first)};
    for (size_t i = 0; i < at.count; i++) last[i] = lag_of(first + i, length);
    f->covariance(f->context, thread, at, f->t->field + line * f->t->stride + first);
  }
}

void torus_fill(torus *t, covariogram *covariance, const void *context, int threads) {
  run_shared(threads_for(5 * cell_count(t), threads), fill_share,
             &(filling){t, covariance, context});
}

double torus_kink(const torus *t, size_t axis) {
  const size_t apart[AXES] = {t->sizes[1] * t->stride, t->stride, 1};
  size_t one = (axis + 1) % AXES, other = (axis + 2) % AXES;
  double kink = 0;
  for (size_t i = 0; t->sizes[axis] > 1 && i < t->sizes[one]; i++)
    for (size_t j = 0; j < t->sizes[other]; j++) {
      const double *seam =
          t->field + i * apart[one] + j * apart[other] + t->sizes[axis] / 2 * apart[axis];
      kink = fmax(kink, fabs(*seam - *(seam - apart[axis])));
    }
  return kink;
}

/* From 1 within the grid to 0 at the seam, with every derivative continuous. */
static double window(size_t index, size_t size, size_t levels) {
  double beyond = fabs(lag_of(index, size)) - (double)(levels - 1);
  if (beyond <= 0) return 1;
  double share = beyond / ((double)size / 2 - (double)(levels - 1));
  return share < 1 ? 1 / (1 + exp(2 / (1 - share) - 2 / share)) : 0;
}

void torus_taper(torus *t, const lattice *grid) {
  const size_t *sizes = t->sizes, length = sizes[LAST_AXIS];
  double far = t->field[(sizes[0] / 2 * sizes[1] + sizes[1] / 2) * t->stride + length / 2];
  double *along = t->roots;
  for (size_t k = 0; 2 * k <= length; k++)
    along[k] = window(k, length, grid->axes[LAST_AXIS].levels);
  for (size_t line = 0; line < line_count(t); line++) {
    double *c = t->field + line * t->stride;
    double across = window(line / sizes[1], sizes[0], grid->axes[0].levels) *
                    window(line % sizes[1], sizes[1], grid->axes[1].levels);
    for (size_t k = 0; k < length; k++)
      c[k] += (1 - across * along[smaller(k, length - k)]) * (far - c[k]);
  }
}

bool torus_factor(torus *t) {
  /* The transform rounds each eigenvalue by a few epsilon times the norm of the covariances.
   * Leaving out the negative ones changes no covariance by more than their sum over the cells. */
  double squares = 0, negative = 0, cells = cell_count(t), variance = t->field[0];
  double per_variance = variance > 0 ? 1 / variance : 1;
  for (size_t line = 0; line < line_count(t); line++) {
    double *c = t->field + line * t->stride;
    EACH (k, t->sizes[LAST_AXIS]) c[k] *= per_variance;
    squares += dot(c, c, t->sizes[LAST_AXIS]);
  }
  fftw_execute(t->plan);
  for (size_t i = 0; i < line_count(t) * t->stride / 2; i++) {
    double share = t->field[2 * i] / cells;
    negative -= 2 * fmin(share, 0);
    t->roots[i] = sqrt(fmax(share, 0) * variance);
  }
  return isfinite(squares) && negative <= 8 * DBL_EPSILON * sqrt(squares);
}

/* ---- Draws ---- */

/* The eigenvalues are symmetric, so the real Hartley transform diagonalises the covariance too: a
 * draw takes one normal for each cell, and one transform of real numbers. */
typedef struct drawing {
  const torus *t;
  size_t count;
  uint64_t seed;
  draw_taker *take;
  const void *context;
  double **fields;
  gsl_rng **generators;
} drawing;

/* Each block of cells has random numbers of its own, so that the threads make no difference. */
enum { BLOCK = 1 << 16 };

static size_t block_count(const torus *t) { return ((size_t)cell_count(t) + BLOCK - 1) / BLOCK; }

static void excite_block(const drawing *d, size_t draw, size_t block, gsl_rng *generator,
                         double *cells) {
  const torus *t = d->t;
  const size_t *sizes = t->sizes, length = sizes[LAST_AXIS], half = t->stride / 2;
  random_seed(generator, d->seed, draw * block_count(t) + block);
  size_t end = smaller((block + 1) * BLOCK, line_count(t) * length);
  size_t cell = block * BLOCK;
  for (size_t line = cell / length, k = cell % length; cell < end; line++, k = 0) {
    size_t opposite = opposite_line(t, line / sizes[1], line % sizes[1]);
    for (; k < length && cell < end; k++, cell++)
      cells[line * t->stride + k] =
          gsl_ran_gaussian_ziggurat(generator, 1) *
          t->roots[k < half ? line * half + k : opposite * half + length - k];
  }
}

/* `generator` has just served the last block. */
static void finish_draw(const drawing *d, size_t draw, gsl_rng *generator, double *cells) {
  double extra[AXES];
  for (size_t a = 0; a < AXES; a++) extra[a] = gsl_ran_gaussian_ziggurat(generator, 1);
  fftw_execute_dft_r2c(d->t->plan, cells, (fftw_complex *)cells);
  d->take(d->context, draw, (field){d->t, cells}, extra);
}

static void share_draws(void *context, int thread, int threads) {
  const drawing *d = context;
  for (size_t draw = (size_t)thread; draw < d->count; draw += (size_t)threads) {
    for (size_t block = 0; block < block_count(d->t); block++)
      excite_block(d, draw, block, d->generators[thread], d->fields[thread]);
    finish_draw(d, draw, d->generators[thread], d->fields[thread]);
  }
}

/* The first thread ends with the last block. */
static void share_blocks(void *context, int thread, int threads) {
  const drawing *d = context;
  size_t blocks = block_count(d->t);
  for (size_t block = 0; block < blocks; block++)
    if ((blocks - 1 - block) % (size_t)threads == (size_t)thread)
      excite_block(d, 0, block, d->generators[thread], d->t->field);
}

cov_status torus_draw(const torus *t, size_t count, uint64_t seed, draw_taker *take,
                      const void *context, cov_error *error) {
  int most = (int)smaller(count > 1 ? count : block_count(t), 1024);
  int threads = threads_for(20 * cell_count(t) * (double)count, most);
  while (count > 1 && threads > 1 && cov_check_memory(threads * field_bytes(t), "", NULL))
    threads /= 2;
  SCRATCH(scratch);
  drawing d = {t,
               count,
               seed,
               take,
               context,
               NEW(&scratch, double *, (size_t)threads),
               NEW(&scratch, gsl_rng *, (size_t)threads)};
  for (int i = 0; !scratch.failed && i < threads; i++) {
    d.fields[i] = i > 0 && count > 1 ? NUMBERS(&scratch, line_count(t) * t->stride) : t->field;
    d.generators[i] = random_new(&scratch, seed, 0);
  }
  if (scratch.failed) return OUT_OF_MEMORY(error);
  run_shared(threads, count > 1 ? share_draws : share_blocks, &d);
  if (count == 1) finish_draw(&d, 0, d.generators[0], t->field);
  return COV_OK;
}
